#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <heddle/dag/adjacency.hpp>
#include <heddle/dag/cycles.hpp>
#include <heddle/dag/dag.hpp>
#include <heddle/dag/subset.hpp>

namespace heddle {
namespace detail {

/// Tarjan's algorithm.
class component_finder {
public:
  explicit component_finder(const adjacency& next)
      : next_{&next}, low_(next.size(), no_index), component_(next.size(), no_index) {}

  /// The component of each node. Every edge leads to the same number or a higher one.
  [[nodiscard]] std::vector<std::uint32_t> find() && {
    for (std::size_t root = next_->size(); root-- > 0;) {
      if (low_[root] == no_index) enter(narrow_index(root));
      while (!path_.empty()) step();
    }
    for (std::uint32_t& number : component_) number = count_ - 1 - number;
    return std::move(component_);
  }

private:
  struct visit {
    std::uint32_t node;
    std::uint32_t number;
    std::uint32_t cursor;
  };

  void enter(std::uint32_t node) {
    low_[node] = visited_++;
    path_.push_back({node, low_[node], 0});
    open_.push_back(node);
  }

  void step() {
    visit& top = path_.back();
    const auto targets = (*next_)[top.node];
    // The cursor stays on an edge while its target is searched, and then takes in the result.
    for (; top.cursor < targets.size(); ++top.cursor) {
      const std::uint32_t to = targets[top.cursor];
      if (low_[to] == no_index) {
        enter(to);
        return;
      }
      if (component_[to] == no_index) low_[top.node] = std::min(low_[top.node], low_[to]);
    }
    if (low_[top.node] == top.number) {
      for (; component_[top.node] == no_index; open_.pop_back()) component_[open_.back()] = count_;
      ++count_;
    }
    path_.pop_back();
  }

  const adjacency* next_;
  std::vector<std::uint32_t> low_;
  std::vector<std::uint32_t> component_;
  std::vector<std::uint32_t> open_;
  std::vector<visit> path_;
  std::uint32_t visited_ = 0;
  std::uint32_t count_ = 0;
};

/// Components over the edges in `mask`, loop-carried ones included.
[[nodiscard]] inline std::vector<std::uint32_t> component_numbers(const dag& g, edge_kind mask) {
  const adjacency next =
      adjacency_if(g, [mask](const edge& link) { return has_any(link.kinds, mask); });
  return component_finder{next}.find();
}

/// The edges in `mask` that lie on a cycle, loop-carried ones included.
[[nodiscard]] inline std::vector<edge_id> recurrent_edges(const dag& g, edge_kind mask) {
  const std::vector<std::uint32_t> component = component_numbers(g, mask);
  std::vector<edge_id> found;
  for (std::size_t at = 0; at < g.edges().size(); ++at) {
    const edge& link = g.edges()[at];
    if (has_any(link.kinds, mask) &&
        component[to_index(link.from)] == component[to_index(link.to)]) {
      found.push_back(edge_at(at));
    }
  }
  return found;
}

}  // namespace detail

/// The strongly connected components, loop-carried edges included, in topological order. Each node
/// is in exactly one, and the nodes of each are ascending.
[[nodiscard]] inline std::vector<std::vector<node_id>> strong_components(
    const dag& g, edge_kind mask = edge_kind::all) {
  const std::vector<std::uint32_t> component = detail::component_numbers(g, mask);
  std::vector<std::vector<node_id>> found;
  for (std::uint32_t node = 0; node < component.size(); ++node) {
    if (component[node] >= found.size()) found.resize(std::size_t{component[node]} + 1);
    found[component[node]].push_back(node_id{node});
  }
  return found;
}

/// The edges of distance 0 that close a cycle in a depth-first search, which starts from the nodes
/// without parents. Without them the graph has no cycle.
[[nodiscard]] inline std::vector<edge_id> back_edges(const dag& g,
                                                     edge_kind mask = edge_kind::all) {
  const detail::adjacency next = detail::ordering_adjacency(g, mask);
  const std::vector<std::uint32_t> parents = detail::in_degrees(next);
  std::vector<std::uint32_t> roots;
  for (const bool sources : {true, false}) {
    for (std::uint32_t node = 0; node < parents.size(); ++node) {
      if ((parents[node] == 0) == sources) roots.push_back(node);
    }
  }
  std::vector<edge_id> found;
  detail::search_back_steps(next, roots, [&](std::uint32_t from, std::uint32_t to) {
    for (const edge_id id : g.edges(node_id{from}, node_id{to})) {
      if (detail::orders(g.edges()[to_index(id)], mask)) found.push_back(id);
    }
    return true;
  });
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
