#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <heddle/dag/adjacency.hpp>
#include <heddle/dag/components.hpp>
#include <heddle/dag/dag.hpp>
#include <heddle/dag/node_heap.hpp>
#include <heddle/dag/paths.hpp>
#include <heddle/dag/preferences.hpp>

namespace heddle {

/// Which of the ready nodes goes next. Ties go to the lowest id.
enum class order_by : std::uint8_t {
  declaration,    ///< The lowest id.
  topological,    ///< The one that became ready last, which keeps a chain together.
  asap,           ///< The lowest level.
  alap,           ///< The one with the most levels after it.
  critical_path,  ///< The one with the costliest path ahead.
  mixed,          ///< ALAP, with recurrences ASAP and loop-carried targets before their sources.
};

namespace detail {

/// Takes ready nodes by the smallest `key(node, number placed so far)`. A synthetic node goes as
/// soon as it is ready, as the edges that it stands for would not hold anything up.
template <class Key>
[[nodiscard]] std::vector<node_id> list_order(const dag& g, const adjacency& next, Key key) {
  std::vector<std::uint32_t> waiting = in_degrees(next);
  std::vector<node_id> placed;
  placed.reserve(waiting.size());
  node_heap tasks;
  node_heap joins;
  const auto offer = [&](std::uint32_t node) {
    if (g.synthetic(node_id{node})) {
      joins.push(0, node);
    } else {
      tasks.push(key(node, placed.size()), node);
    }
  };
  for (std::uint32_t node = 0; node < waiting.size(); ++node) {
    if (waiting[node] == 0) offer(node);
  }
  while (!tasks.empty() || !joins.empty()) {
    const std::uint32_t node = joins.empty() ? tasks.pop() : joins.pop();
    placed.push_back(node_id{node});
    for (const std::uint32_t to : next[node]) {
      if (--waiting[to] == 0) offer(to);
    }
  }
  return placed;
}

[[nodiscard]] inline std::vector<node_id> highest_first(const dag& g, const adjacency& next,
                                                        std::span<const double> priority) {
  return list_order(g, next, [&](std::uint32_t node, std::size_t) { return -priority[node]; });
}

[[nodiscard]] inline std::vector<node_id> mixed_order(const dag& g, const path_lengths& paths,
                                                      edge_kind mask) {
  const std::vector<double> weights = level_weights(g);
  const std::vector<double> earliest = paths.before(weights);
  std::vector<double> priority = paths.onward(weights);
  const double depth = largest_or_zero(priority);
  for (const edge_id id : recurrent_edges(g, mask)) {
    const std::size_t node = to_index(g.edges()[to_index(id)].from);
    // The half puts it ahead of the other nodes of its level.
    priority[node] = depth - earliest[node] + 0.5;
  }
  const adjacency targets_first = reversed(adjacency_if(g, [mask](const edge& link) {
    return link.distance != 0 && link.from != link.to && has_any(link.kinds, mask);
  }));
  if (targets_first.values().empty()) return highest_first(g, paths.next(), priority);
  return highest_first(g, preference_merger{paths.next(), targets_first}.merge(), priority);
}

}  // namespace detail

/// Every node once, each after its parents. Throws `cycle_error` if there is no such order.
[[nodiscard]] inline std::vector<node_id> order(const dag& g, order_by rule,
                                                edge_kind mask = edge_kind::all) {
  const detail::path_lengths paths{g, mask};
  const detail::adjacency& next = paths.next();
  switch (rule) {
    case order_by::declaration:
      return detail::list_order(g, next, [](std::uint32_t, std::size_t) { return 0.0; });
    case order_by::topological:
      return detail::list_order(
          g, next, [](std::uint32_t, std::size_t placed) { return -static_cast<double>(placed); });
    case order_by::asap: {
      const std::vector<double> level = paths.before(detail::level_weights(g));
      return detail::list_order(g, next, [&](std::uint32_t at, std::size_t) { return level[at]; });
    }
    case order_by::alap:
      return detail::highest_first(g, next, paths.onward(detail::level_weights(g)));
    case order_by::critical_path:
      return detail::highest_first(g, next, paths.onward(detail::cost_weights(g)));
    case order_by::mixed:
      return detail::mixed_order(g, paths, mask);
  }
  detail::fail<usage_error>("{} is no value of order_by", static_cast<int>(rule));
}

/// As above; of the ready nodes, the one with the highest priority goes next.
[[nodiscard]] inline std::vector<node_id> order(const dag& g, std::span<const double> priorities,
                                                edge_kind mask = edge_kind::all) {
  if (priorities.size() != g.node_count()) {
    detail::fail<usage_error>(R"(graph "{}" has {} nodes, but {} priorities were given)", g.name(),
                              g.node_count(), priorities.size());
  }
  for (std::size_t at = 0; at < priorities.size(); ++at) {
    if (std::isnan(priorities[at])) {
      detail::fail<usage_error>(R"(the priority of task "{}" is not a number)",
                                detail::excerpt(g.name(detail::node_at(at))));
    }
  }
  return detail::highest_first(g, detail::path_lengths{g, mask}.next(), priorities);
}

}  // namespace heddle
