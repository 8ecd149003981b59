#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <heddle/dag/adjacency.hpp>
#include <heddle/dag/dag.hpp>

namespace heddle {
namespace detail {

/// Depth-first search from `roots` in turn. It calls `on_back(from, to)` for each step to a node on
/// the current path, and stops when that returns false.
template <class OnBack>
void search_back_steps(const adjacency& next, std::span<const std::uint32_t> roots,
                       OnBack on_back) {
  std::vector<std::uint32_t> cursor(next.size(), no_index);
  std::vector<bool> on_path(next.size());
  std::vector<std::uint32_t> path;
  const auto enter = [&](std::uint32_t node) {
    if (cursor[node] != no_index) return;
    cursor[node] = 0;
    on_path[node] = true;
    path.push_back(node);
  };
  for (const std::uint32_t root : roots) {
    for (enter(root); !path.empty();) {
      const std::uint32_t from = path.back();
      if (cursor[from] == next[from].size()) {
        on_path[from] = false;
        path.pop_back();
        continue;
      }
      const std::uint32_t to = next[from][cursor[from]++];
      if (on_path[to] && !on_back(from, to)) return;
      enter(to);
    }
  }
}

/// `start` must lie on a cycle.
[[nodiscard]] inline std::vector<node_id> shortest_cycle_through(const adjacency& next,
                                                                 std::uint32_t start) {
  std::vector<std::uint32_t> parent(next.size(), no_index);
  std::vector<std::uint32_t> queue{start};
  for (std::size_t at = 0; parent[start] == no_index; ++at) {
    const std::uint32_t from = queue[at];
    for (const std::uint32_t to : next[from]) {
      if (parent[to] != no_index) continue;
      parent[to] = from;
      queue.push_back(to);
    }
  }
  std::vector<node_id> backwards;
  for (std::uint32_t node = parent[start]; node != start; node = parent[node]) {
    backwards.push_back(node_id{node});
  }
  backwards.push_back(node_id{start});
  return {backwards.rbegin(), backwards.rend()};
}

[[nodiscard]] inline std::optional<std::vector<node_id>> find_cycle_in(const adjacency& next) {
  std::vector<std::uint32_t> roots(next.size());
  for (std::uint32_t node = 0; node < roots.size(); ++node) roots[node] = node;
  std::uint32_t start = no_index;
  search_back_steps(next, roots, [&](std::uint32_t /*from*/, std::uint32_t to) {
    start = to;
    return false;
  });
  if (start == no_index) return std::nullopt;
  return shortest_cycle_through(next, start);
}

/// Such as "RAW x y, control".
[[nodiscard]] inline std::string describe_edge(const dag& g, edge_id id) {
  const edge_kind kinds = g.edges()[to_index(id)].kinds;
  std::string out;
  const auto add = [&](edge_kind kind, const char* separator, const char* word) {
    if (has_any(kinds, kind)) out.append(out.empty() ? "" : separator).append(word);
  };
  add(edge_kind::raw, "+", "RAW");
  add(edge_kind::war, "+", "WAR");
  add(edge_kind::waw, "+", "WAW");
  add(edge_kind::unstated, "+", "data");
  for (const std::string& name : g.variables(id))
    out.append(out.empty() ? "" : " ") += excerpt(name);
  add(edge_kind::control, ", ", "control");
  return out;
}

/// Such as `graph "g" has a cycle: a -(RAW x)-> b -(control)-> a`. A long cycle loses its middle.
[[nodiscard]] inline std::string describe_cycle(const dag& g, const std::vector<node_id>& cycle,
                                                edge_kind mask = edge_kind::all) {
  constexpr std::size_t shown_at_each_end = 25;
  std::string out = text(R"(graph "{}" has a cycle: )", excerpt(g.name()));
  for (std::size_t at = 0; at < cycle.size(); ++at) {
    if (at == shown_at_each_end && cycle.size() > 2 * shown_at_each_end) {
      append(out, "... {} more ... ", cycle.size() - 2 * shown_at_each_end);
      at = cycle.size() - shown_at_each_end;
    }
    std::string reasons;
    for (const edge_id id : g.edges(cycle[at], cycle[(at + 1) % cycle.size()])) {
      if (!orders(g.edges()[to_index(id)], mask)) continue;
      reasons.append(reasons.empty() ? "" : ", ") += describe_edge(g, id);
    }
    append(out, "{} -({})-> ", excerpt(g.name(cycle[at])), reasons);
  }
  return out + excerpt(g.name(cycle.front()));
}

/// A topological order of `next`, which holds edges of `g`; throws `cycle_error` if there is none.
[[nodiscard]] inline std::vector<std::uint32_t> sort_or_throw(const dag& g, const adjacency& next,
                                                              edge_kind mask) {
  std::vector<std::uint32_t> sorted = sort_topologically(next);
  if (sorted.size() == next.size()) return sorted;
  throw cycle_error{describe_cycle(g, find_cycle_in(next).value_or(std::vector<node_id>{}), mask)};
}

}  // namespace detail

/// The nodes of a cycle, each once: every node has an edge to the next, and the last to the first.
/// A self edge is a cycle of one node. Loop-carried edges form no cycle.
[[nodiscard]] inline std::optional<std::vector<node_id>> find_cycle(
    const dag& g, edge_kind mask = edge_kind::all) {
  return detail::find_cycle_in(detail::ordering_adjacency(g, mask));
}

}  // namespace heddle
