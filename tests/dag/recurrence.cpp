#include <cmath>

#include <heddle/dag/recurrence.hpp>

#include "support.hpp"

namespace dag_test {
namespace {

/// Walks every simple cycle from its lowest node. Below 0 if there is none.
double largest_ratio(const dag& g, edge_kind mask) {
  struct walk {
    node_list nodes;
    double distance;
  };
  std::vector<walk> walks;
  walks.reserve(g.node_count());
  for (std::size_t at = 0; at < g.node_count(); ++at) walks.push_back({{node_at(at)}, 0});
  double best = -1;
  while (!walks.empty()) {
    const walk current = walks.back();
    walks.pop_back();
    for (const edge& link : g.edges()) {
      if (link.from != current.nodes.back() || !has_any(link.kinds, mask)) continue;
      if (link.to == current.nodes.front()) {
        best = std::max(best, cost_of(g, current.nodes) / (current.distance + link.distance));
      } else if (link.to > current.nodes.front() &&
                 std::ranges::count(current.nodes, link.to) == 0) {
        walks.push_back({current.nodes, current.distance + link.distance});
        walks.back().nodes.push_back(link.to);
      }
    }
  }
  return best;
}

}  // namespace

TEST_CASE("the critical cycle has the largest ratio of all cycles") {
  int loops = 0;
  for (std::uint32_t seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    const dag g = random_dag(seed, {.density = 5, .carried = true});
    const edge_kind mask = mask_for(seed);
    const double expected = largest_ratio(g, mask);
    REQUIRE(min_interval(g, mask) == std::max(expected, 0.0));
    const auto cycle = critical_cycle(g, mask);
    REQUIRE(cycle.has_value() == (expected >= 0));
    if (!cycle) continue;
    ++loops;
    std::uint64_t distance = 0;
    REQUIRE(cycle->edges.size() == cycle->nodes.size());
    for (std::size_t at = 0; at < cycle->nodes.size(); ++at) {
      const edge& link = g.edges()[to_index(cycle->edges[at])];
      REQUIRE(link.from == cycle->nodes[at]);
      REQUIRE(link.to == cycle->nodes[(at + 1) % cycle->nodes.size()]);
      REQUIRE(has_any(link.kinds, mask));
      distance += link.distance;
    }
    REQUIRE(cycle->distance == distance);
    REQUIRE(cycle->cost == cost_of(g, cycle->nodes));
    if (expected > 0) REQUIRE(cycle->throughput == static_cast<double>(distance) / cycle->cost);
  }
  CHECK(loops > 300);
}

TEST_CASE("the recurrence bound holds for inexact costs of any scale") {
  for (std::uint32_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    dag g = random_dag(seed, {.density = 5, .carried = true});
    const double scale = std::vector{1e-30, 0.1, 1e30}[seed % 3];
    for (std::size_t at = 0; at < g.node_count(); ++at) {
      g.set_cost(node_at(at), scale * (1 + 1e-7 * g.cost(node_at(at))));
    }
    const double expected = std::max(largest_ratio(g, edge_kind::all), 0.0);
    REQUIRE(std::abs(min_interval(g) - expected) <= 1e-13 * expected);
  }
}

TEST_CASE("many equally critical cycles along a two-way chain do not slow the search") {
  constexpr std::size_t length = 40'000;
  dag g = chain(length);
  for (std::size_t at = 1; at < length; ++at) {
    g.add_edge(node_at(at), node_at(at - 1), {.distance = 1});
    if (at % 9000 < 2) g.set_cost(node_at(at), 5);
  }
  CHECK(min_interval(g) == 10);
}

TEST_CASE("a free cycle has infinite throughput, and one of distance 0 is an error") {
  dag g;
  const node_id only = g.add_node("only", {.cost = 0});
  g.add_edge(only, only, {.distance = 2});
  CHECK(std::isinf(critical_cycle(g).value().throughput));
  g.add_edge(only, only);
  CHECK_THROWS_MATCHES(min_interval(g), heddle::cycle_error, says("only -(data)-> only"));
}

}  // namespace dag_test
