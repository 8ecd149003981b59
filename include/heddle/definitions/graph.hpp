#pragma once

// The definitions that variables and a `graph` need.

#include <heddle/data/access_impl.hpp>
#include <heddle/data/var_impl.hpp>
#include <heddle/definitions/dag.hpp>
#include <heddle/derive/graph_impl.hpp>
