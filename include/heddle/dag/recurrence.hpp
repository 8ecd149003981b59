#pragma once

// How fast a loop can go: the bound that its loop-carried dependencies set.

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include <heddle/dag/adjacency.hpp>
#include <heddle/dag/cycle_ratio.hpp>
#include <heddle/dag/cycles.hpp>
#include <heddle/dag/dag.hpp>

namespace heddle {

/// A cycle through loop-carried edges.
struct recurrence {
  std::vector<node_id> nodes{};  ///< Each once.
  std::vector<edge_id> edges{};  ///< `edges[i]` leads from `nodes[i]` to the next node.
  double cost = 0;               ///< The sum over the nodes.
  std::uint64_t distance = 0;    ///< The sum over the edges.
  double interval = 0;           ///< Cost over distance.
  double throughput = 0;         ///< Distance over cost; infinite if the cost is 0.
};

/// The cycle with the largest ratio of cost to distance, from its lowest node; nothing if there is
/// no cycle. One of distance 0 throws `cycle_error`.
[[nodiscard]] inline std::optional<recurrence> critical_cycle(const dag& g,
                                                              edge_kind mask = edge_kind::all) {
  detail::sort_or_throw(g, detail::ordering_adjacency(g, mask), mask);
  recurrence found{.edges = detail::cycle_ratio_search{g, mask}.find()};
  if (found.edges.empty()) return std::nullopt;
  for (const edge_id id : found.edges) {
    const edge& each = detail::edge_of(g, id);
    found.nodes.push_back(each.from);
    found.cost += g.cost(each.from);
    found.distance += each.distance;
  }
  const auto distance = static_cast<double>(found.distance);
  found.interval = found.cost / distance;
  found.throughput =
      found.cost > 0 ? distance / found.cost : std::numeric_limits<double>::infinity();
  return found;
}

/// The least time between the starts of iterations that any number of workers can sustain: the
/// interval of `critical_cycle`, or 0 if there is none. It throws as that does.
[[nodiscard]] inline double min_interval(const dag& g, edge_kind mask = edge_kind::all) {
  const std::optional<recurrence> cycle = critical_cycle(g, mask);
  return cycle ? cycle->interval : 0;
}

}  // namespace heddle
