#pragma once

#include <string>
#include <vector>

#include <heddle/dag/dag.hpp>

namespace heddle {

/// The graph as DOT text, from which `parse_dot` gives it back with the same node and edge ids.
/// Throws `usage_error` for an HTML attribute with unbalanced `<` and `>`. It only reads the graph.
[[nodiscard]] std::string to_dot(const dag& g);

/// The identifier that `to_dot` gives each node, by node id and without quotes. They are distinct,
/// and each is one line of valid UTF-8. One follows from the node's name and from how many earlier
/// nodes have that name ("sweep", "sweep#2"), so it is the same in every run.
[[nodiscard]] std::vector<std::string> dot_identifiers(const dag& g);

}  // namespace heddle
