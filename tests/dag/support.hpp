#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_exception.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <heddle/dag/dag.hpp>

// Seeded random graphs, and brute-force answers that use nothing but the list of edges.
namespace dag_test {

using heddle::dag;
using heddle::edge;
using heddle::edge_kind;
using heddle::node_id;
using heddle::detail::edge_at;
using heddle::detail::node_at;
using node_list = std::vector<node_id>;
using matrix = std::vector<std::vector<bool>>;

inline auto says(const std::string& part) {
  return Catch::Matchers::MessageMatches(Catch::Matchers::ContainsSubstring(part));
}

struct shape {
  std::uint32_t nodes = 9;    // At most.
  std::uint32_t density = 2;  // Edges for each node, at most.
  bool cyclic = false;        // Whether edges of distance 0 may form cycles.
  bool carried = false;
};

/// Ids are shuffled, so that their order is not topological.
inline dag random_dag(std::uint32_t seed, shape limits = {}) {
  std::mt19937 engine{seed};
  const auto below = [&](std::uint32_t bound) {
    return static_cast<std::uint32_t>(engine() % bound);
  };
  const std::uint32_t count = 1 + below(limits.nodes);
  dag g{"random"};
  node_list rank;
  for (std::uint32_t at = 0; at < count; ++at) {
    rank.push_back(g.add_node("n" + std::to_string(at), {.cost = 0.5 * below(9)}));
    std::swap(rank.back(), rank[below(at + 1)]);
  }
  const std::vector kinds{edge_kind::data, edge_kind::raw, edge_kind::war | edge_kind::waw,
                          edge_kind::control, edge_kind::raw | edge_kind::control};
  for (std::uint32_t left = below(limits.density * count + 1); left > 0; --left) {
    std::uint32_t from = below(count);
    std::uint32_t to = below(count);
    const std::uint32_t distance = limits.carried && below(3) == 0 ? 1 + below(3) : 0;
    if (distance == 0 && !limits.cyclic) {
      if (from == to) continue;
      if (from > to) std::swap(from, to);
    }
    g.add_edge(rank[from], rank[to], {.kinds = kinds[below(5)], .distance = distance});
  }
  return g;
}

inline edge_kind mask_for(std::uint32_t seed) {
  return std::vector{edge_kind::all, edge_kind::data, edge_kind::all, edge_kind::control}[seed % 4];
}

inline dag chain(std::size_t length) {
  dag g{"chain"};
  for (std::size_t at = 0; at < length; ++at) {
    g.add_node(std::to_string(at));
    if (at > 0) g.add_edge(node_at(at - 1), node_at(at));
  }
  return g;
}

inline matrix direct(const dag& g, edge_kind mask, bool with_carried = false) {
  matrix joined(g.node_count(), std::vector<bool>(g.node_count()));
  for (const edge& link : g.edges()) {
    if (has_any(link.kinds, mask) && (with_carried || link.distance == 0)) {
      joined[to_index(link.from)][to_index(link.to)] = true;
    }
  }
  return joined;
}

inline matrix closure(matrix reach) {
  for (std::size_t via = 0; via < reach.size(); ++via) {
    for (std::vector<bool>& row : reach) {
      for (std::size_t to = 0; row[via] && to < reach.size(); ++to) {
        if (reach[via][to]) row[to] = true;
      }
    }
  }
  return reach;
}

inline bool has_cycle(const matrix& joined) {
  const matrix reach = closure(joined);
  for (std::size_t at = 0; at < reach.size(); ++at) {
    if (reach[at][at]) return true;
  }
  return false;
}

/// Every path of an acyclic graph, single nodes included.
inline std::vector<node_list> all_paths(const matrix& joined) {
  std::vector<node_list> paths;
  paths.reserve(joined.size());
  for (std::size_t at = 0; at < joined.size(); ++at) paths.push_back({node_at(at)});
  for (std::size_t at = 0; at < paths.size(); ++at) {
    for (std::size_t to = 0; to < joined.size(); ++to) {
      if (!joined[to_index(paths[at].back())][to]) continue;
      node_list longer = paths[at];
      longer.push_back(node_at(to));
      paths.push_back(std::move(longer));
    }
  }
  return paths;
}

inline double cost_of(const dag& g, const node_list& nodes) {
  double sum = 0;
  for (const node_id node : nodes) sum += g.cost(node);
  return sum;
}

inline bool is_path(const matrix& joined, const node_list& nodes) {
  return std::ranges::adjacent_find(nodes, [&](node_id a, node_id b) {
           return !joined[to_index(a)][to_index(b)];
         }) == nodes.end();
}

inline std::string names_of(const dag& g, const node_list& nodes) {
  std::string text;
  for (const node_id node : nodes) text.append(text.empty() ? "" : " ") += g.name(node);
  return text;
}

}  // namespace dag_test
