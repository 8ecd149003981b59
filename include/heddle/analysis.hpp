#pragma once

#include <heddle/core/loop_carried.hpp>
#include <heddle/dag/choices.hpp>
#include <heddle/dag/components.hpp>
#include <heddle/dag/cycles.hpp>
#include <heddle/dag/dag.hpp>
#include <heddle/dag/feeder.hpp>
#include <heddle/dag/makespan.hpp>
#include <heddle/dag/order.hpp>
#include <heddle/dag/recurrence.hpp>
#include <heddle/dag/reduction.hpp>
#include <heddle/dag/timing.hpp>
