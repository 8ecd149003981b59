#pragma once

// The analyses of a `dag`, and `loop_carried`, which makes one of a `graph`; see docs/analysis.md.

#include <heddle/dag/choices.hpp>
#include <heddle/dag/components.hpp>
#include <heddle/dag/cycles.hpp>
#include <heddle/dag/dag.hpp>
#include <heddle/dag/feeder.hpp>
#include <heddle/dag/makespan.hpp>
#include <heddle/dag/order.hpp>
#include <heddle/dag/paths.hpp>
#include <heddle/dag/recurrence.hpp>
#include <heddle/dag/transitive_reduction.hpp>
#include <heddle/inspect/loop_carried.hpp>
#include <heddle/platform/config.hpp>

#if HEDDLE_HEADER_ONLY && HEDDLE_READS_HOST_CODE
#include <heddle/definitions/graph.hpp>
#endif
