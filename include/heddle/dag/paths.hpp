#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <heddle/dag/adjacency.hpp>
#include <heddle/dag/cycles.hpp>
#include <heddle/dag/dag.hpp>

namespace heddle {
namespace detail {

/// Longest paths over the dependencies of one iteration. Throws `cycle_error` if they form a cycle.
class path_lengths {
public:
  path_lengths(const dag& g, edge_kind mask)
      : next_{ordering_adjacency(g, mask)}, sorted_{sort_or_throw(g, next_, mask)} {}

  [[nodiscard]] const adjacency& next() const noexcept { return next_; }

  /// The heaviest path that leads to each node, without the node's own weight.
  [[nodiscard]] std::vector<double> before(const std::vector<double>& weights) const {
    std::vector<double> length(weights.size());
    for (const std::uint32_t from : sorted_) {
      for (const std::uint32_t to : next_[from]) {
        length[to] = std::max(length[to], length[from] + weights[from]);
      }
    }
    return length;
  }

  /// The heaviest path that starts at each node, with the node's own weight.
  [[nodiscard]] std::vector<double> onward(const std::vector<double>& weights) const {
    std::vector<double> length(weights.size());
    for (std::size_t at = sorted_.size(); at-- > 0;) {
      const std::uint32_t from = sorted_[at];
      for (const std::uint32_t to : next_[from]) length[from] = std::max(length[from], length[to]);
      length[from] += weights[from];
    }
    return length;
  }

private:
  adjacency next_;
  std::vector<std::uint32_t> sorted_;
};

[[nodiscard]] inline std::vector<double> cost_weights(const dag& g) {
  std::vector<double> weights(g.node_count());
  for (std::size_t at = 0; at < weights.size(); ++at) weights[at] = g.cost(node_at(at));
  return weights;
}

[[nodiscard]] inline std::vector<double> level_weights(const dag& g) {
  std::vector<double> weights(g.node_count());
  for (std::size_t at = 0; at < weights.size(); ++at)
    weights[at] = g.synthetic(node_at(at)) ? 0 : 1;
  return weights;
}

[[nodiscard]] inline double largest_or_zero(const std::vector<double>& values) {
  return values.empty() ? 0 : *std::max_element(values.begin(), values.end());
}

}  // namespace detail

/// For each node, the number of tasks on the longest path that leads to it.
[[nodiscard]] inline std::vector<std::uint32_t> levels(const dag& g,
                                                       edge_kind mask = edge_kind::all) {
  std::vector<std::uint32_t> found;
  found.reserve(g.node_count());
  for (const double level : detail::path_lengths{g, mask}.before(detail::level_weights(g))) {
    found.push_back(static_cast<std::uint32_t>(level));
  }
  return found;
}

/// For each node, how long it can be delayed without making the span longer.
[[nodiscard]] inline std::vector<double> slack(const dag& g, edge_kind mask = edge_kind::all) {
  const detail::path_lengths paths{g, mask};
  const std::vector<double> costs = detail::cost_weights(g);
  const std::vector<double> onward = paths.onward(costs);
  const double span = detail::largest_or_zero(onward);
  // Summed from the gaps to each parent's heaviest child, so that rounding leaves a node of the
  // critical path at exactly 0.
  std::vector<double> found(costs.size());
  for (std::size_t at = 0; at < found.size(); ++at) found[at] = span - onward[at];
  for (const std::uint32_t from : detail::sort_topologically(paths.next())) {
    double heaviest = 0;
    for (const std::uint32_t to : paths.next()[from]) heaviest = std::max(heaviest, onward[to]);
    for (const std::uint32_t to : paths.next()[from]) {
      found[to] = std::min(found[to], found[from] + (heaviest - onward[to]));
    }
  }
  return found;
}

/// A path of the greatest total cost, from a node without parents to one without children.
[[nodiscard]] inline std::vector<node_id> critical_path(const dag& g,
                                                        edge_kind mask = edge_kind::all) {
  const detail::path_lengths paths{g, mask};
  const std::vector<double> onward = paths.onward(detail::cost_weights(g));
  const std::vector<std::uint32_t> parents = detail::in_degrees(paths.next());
  std::vector<std::uint32_t> sources;
  for (std::uint32_t node = 0; node < parents.size(); ++node) {
    if (parents[node] == 0) sources.push_back(node);
  }
  const auto lighter = [&](std::uint32_t a, std::uint32_t b) { return onward[a] < onward[b]; };
  std::vector<node_id> path;
  for (std::span<const std::uint32_t> choices = sources; !choices.empty();) {
    const std::uint32_t node = *std::max_element(choices.begin(), choices.end(), lighter);
    path.push_back(node_id{node});
    choices = paths.next()[node];
  }
  return path;
}

struct work_span {
  double work = 0;         ///< The sum of all costs.
  double span = 0;         ///< The cost of the critical path.
  double parallelism = 0;  ///< Work over span, or 0 if the span is 0.
};

[[nodiscard]] inline work_span work_and_span(const dag& g, edge_kind mask = edge_kind::all) {
  const std::vector<double> costs = detail::cost_weights(g);
  work_span found;
  for (const double cost : costs) found.work += cost;
  found.span = detail::largest_or_zero(detail::path_lengths{g, mask}.onward(costs));
  if (found.span > 0) found.parallelism = found.work / found.span;
  return found;
}

}  // namespace heddle
