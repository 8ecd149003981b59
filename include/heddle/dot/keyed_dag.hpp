#pragma once

#include <string>
#include <vector>

#include <heddle/dag/dag.hpp>

namespace heddle::detail {

/// A graph that was read, and the identifier that each node has in the text.
struct keyed_dag {
  dag graph;
  std::vector<std::string> keys;
};

}  // namespace heddle::detail
