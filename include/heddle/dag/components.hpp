#pragma once

// The loops of a graph that may have cycles. Nothing here throws for a cycle.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <heddle/dag/adjacency.hpp>
#include <heddle/dag/back_edge_search.hpp>
#include <heddle/dag/component_finder.hpp>
#include <heddle/dag/dag.hpp>
#include <heddle/dag/subset.hpp>

namespace heddle {

/// The strongly connected components, loop-carried edges included, in topological order. Each node
/// is in exactly one, and the nodes of each are ascending. It takes linear time.
[[nodiscard]] inline std::vector<std::vector<node_id>> strong_components(
    const dag& g, edge_kind mask = edge_kind::all) {
  const detail::by_node<std::uint32_t> component = detail::component_numbers(g, mask);
  std::vector<std::vector<node_id>> found;
  for (const node_id node : detail::node_ids(g.node_count())) {
    if (component[node] >= found.size()) found.resize(std::size_t{component[node]} + 1);
    found[component[node]].push_back(node);
  }
  return found;
}

/// The edges of distance 0 that close a cycle in a depth-first search, ascending. The search starts
/// from the nodes without parents, so it enters a loop where a run would. Without these edges the
/// graph has no cycle.
[[nodiscard]] inline std::vector<edge_id> back_edges(const dag& g,
                                                     edge_kind mask = edge_kind::all) {
  const detail::adjacency successors = detail::ordering_adjacency(g, mask);
  detail::back_edge_search search{successors};
  std::vector<edge_id> found;
  const auto search_from = [&](node_id root) {
    search.start_at(root);
    for (auto back = search.next(); back.to != detail::no_node; back = search.next()) {
      for (const edge_id id : g.edges(back.from, back.to)) {
        if (detail::is_ordering(detail::edge_of(g, id), mask)) found.push_back(id);
      }
    }
  };
  const detail::by_node<std::uint32_t> parents = detail::in_degrees(successors);
  for (const node_id node : detail::node_ids(g.node_count())) {
    if (parents[node] == 0) search_from(node);
  }
  for (const node_id node : detail::node_ids(g.node_count())) search_from(node);
  std::sort(found.begin(), found.end());
  return found;
}

/// A copy, with the same ids, in which each of `back_edges(g, mask)` has distance 1.
[[nodiscard]] inline dag carry_back_edges(const dag& g, edge_kind mask = edge_kind::all) {
  const std::vector<edge_id> back = back_edges(g, mask);
  return detail::edited_copy(g, detail::keep_unchanged, [&](edge_id id, edge_options& options) {
    if (std::binary_search(back.begin(), back.end(), id)) options.distance = 1;
    return true;
  });
}

}  // namespace heddle
