#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace heddle {

/// How `parse_dot` reads. Input past a limit gets a `parse_error` that names it, before the excess
/// is built.
struct parse_options {
  /// The node attribute that gives the cost.
  std::string cost_attribute = "cost";
  /// The size of the text.
  std::size_t max_bytes = std::size_t{1} << 30U;
  /// Distinct nodes.
  std::uint32_t max_nodes = 4'000'000;
  /// Counted after subgraphs at the ends of edges are expanded, and before `strict` merges any.
  std::uint32_t max_edges = 16'000'000;
  /// Subgraphs inside subgraphs.
  std::uint32_t max_depth = 1000;
  /// On one node, edge or graph.
  std::uint32_t max_attributes = 1000;
  /// About the bytes copied as attributes are applied to each node, edge and subgraph.
  std::uint64_t max_expansion = std::uint64_t{1} << 31U;
};

}  // namespace heddle
