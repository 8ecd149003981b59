#pragma once

// Measures of the longest paths. Each takes linear time, sees the edges of distance 0 that are in
// `mask`, and throws `cycle_error` if those form a cycle.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include <heddle/dag/adjacency.hpp>
#include <heddle/dag/dag.hpp>
#include <heddle/dag/path_lengths.hpp>

namespace heddle {

/// For each node, the number of tasks on the longest path that leads to it. Throws `cycle_error`.
[[nodiscard]] inline std::vector<std::uint32_t> levels(const dag& g,
                                                       edge_kind mask = edge_kind::all) {
  std::vector<std::uint32_t> found;
  found.reserve(g.node_count());
  for (const double level : detail::path_lengths{g, mask}.before(detail::level_weights(g))) {
    found.push_back(static_cast<std::uint32_t>(level));
  }
  return found;
}

/// For each node, how long it can be delayed without making the span longer. It is exactly 0 on the
/// critical path. Throws `cycle_error`.
[[nodiscard]] inline std::vector<double> slack(const dag& g, edge_kind mask = edge_kind::all) {
  const detail::path_lengths paths{g, mask};
  const detail::by_node<double> onward = paths.onward(detail::cost_weights(g));
  const double span = detail::largest_or_zero(onward);
  // The usual span - before - onward would leave rounding errors on the critical path. So a node's
  // slack is its parent's, plus what its own path onward lacks beside that parent's heaviest child.
  detail::by_node<double> found(g.node_count());
  for (const node_id node : detail::node_ids(g.node_count())) found[node] = span - onward[node];
  for (const node_id from : paths.sorted()) {
    double heaviest = 0;
    for (const node_id to : paths.successors()[from]) heaviest = std::max(heaviest, onward[to]);
    for (const node_id to : paths.successors()[from]) {
      found[to] = std::min(found[to], found[from] + (heaviest - onward[to]));
    }
  }
  return {found.begin(), found.end()};
}

/// A path of the greatest total cost, from a node without parents to one without children. Ties go
/// to the lowest id. Throws `cycle_error`.
[[nodiscard]] inline std::vector<node_id> critical_path(const dag& g,
                                                        edge_kind mask = edge_kind::all) {
  const detail::path_lengths paths{g, mask};
  const detail::by_node<double> onward = paths.onward(detail::cost_weights(g));
  const detail::by_node<std::uint32_t> parents = detail::in_degrees(paths.successors());
  std::vector<node_id> sources;
  for (const node_id node : detail::node_ids(g.node_count())) {
    if (parents[node] == 0) sources.push_back(node);
  }
  const auto lighter = [&](node_id a, node_id b) { return onward[a] < onward[b]; };
  std::vector<node_id> path;
  std::span<const node_id> candidates = sources;
  while (!candidates.empty()) {
    path.push_back(*std::max_element(candidates.begin(), candidates.end(), lighter));
    candidates = paths.successors()[path.back()];
  }
  return path;
}

/// How much parallelism a graph has.
struct work_span {
  double work = 0;         ///< The sum of all costs.
  double span = 0;         ///< The cost of the critical path.
  double parallelism = 0;  ///< Work over span, or 0 if the span is 0.
};

/// The time on one worker, and on any number of them. Throws `cycle_error`.
[[nodiscard]] inline work_span work_and_span(const dag& g, edge_kind mask = edge_kind::all) {
  const detail::by_node<double> costs = detail::cost_weights(g);
  work_span found;
  for (const double cost : costs) found.work += cost;
  found.span = detail::largest_or_zero(detail::path_lengths{g, mask}.onward(costs));
  if (found.span > 0) found.parallelism = found.work / found.span;
  return found;
}

}  // namespace heddle
