#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <heddle/dag/buckets.hpp>
#include <heddle/dag/dag.hpp>

namespace heddle::detail {

/// For each node, the indices of the nodes that its edges lead to.
using adjacency = buckets<std::uint32_t>;

/// Whether the edge orders two nodes within one iteration.
[[nodiscard]] constexpr bool orders(const edge& link, edge_kind mask) noexcept {
  return link.distance == 0 && has_any(link.kinds, mask);
}

/// Distinct, ascending successors over the edges that `keep` accepts.
template <class Keep>
[[nodiscard]] adjacency adjacency_if(const dag& g, Keep keep) {
  const auto produce = [&](auto put) {
    for (std::size_t from = 0; from < g.node_count(); ++from) {
      std::size_t last = no_index;
      for (const edge_id id : g.out_edges(node_at(from))) {
        const edge& link = g.edges()[to_index(id)];
        if (to_index(link.to) == last || !keep(link)) continue;
        last = to_index(link.to);
        put(from, narrow_index(last));
      }
    }
  };
  return {g.node_count(), produce};
}

[[nodiscard]] inline adjacency ordering_adjacency(const dag& g, edge_kind mask) {
  return adjacency_if(g, [mask](const edge& link) { return orders(link, mask); });
}

[[nodiscard]] inline adjacency reversed(const adjacency& next) {
  const auto produce = [&](auto put) {
    for (std::uint32_t from = 0; from < next.size(); ++from) {
      for (const std::uint32_t to : next[from]) put(to, from);
    }
  };
  return {next.size(), produce};
}

[[nodiscard]] inline std::vector<std::uint32_t> in_degrees(const adjacency& next) {
  std::vector<std::uint32_t> degrees(next.size());
  for (const std::uint32_t to : next.values()) ++degrees[to];
  return degrees;
}

/// A breadth-first topological order. It leaves out the nodes on or after a cycle.
[[nodiscard]] inline std::vector<std::uint32_t> sort_topologically(const adjacency& next) {
  std::vector<std::uint32_t> waiting = in_degrees(next);
  std::vector<std::uint32_t> sorted;
  sorted.reserve(next.size());
  for (std::uint32_t node = 0; node < next.size(); ++node) {
    if (waiting[node] == 0) sorted.push_back(node);
  }
  for (std::size_t at = 0; at < sorted.size(); ++at) {
    for (const std::uint32_t to : next[sorted[at]]) {
      if (--waiting[to] == 0) sorted.push_back(to);
    }
  }
  return sorted;
}

[[nodiscard]] inline std::vector<std::uint32_t> positions_in(
    const std::vector<std::uint32_t>& sequence) {
  std::vector<std::uint32_t> positions(sequence.size());
  for (std::uint32_t at = 0; at < sequence.size(); ++at) positions[sequence[at]] = at;
  return positions;
}

}  // namespace heddle::detail
