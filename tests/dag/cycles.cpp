#include <set>

#include <heddle/dag/components.hpp>
#include <heddle/dag/cycles.hpp>
#include <heddle/dag/paths.hpp>

#include "support.hpp"

namespace dag_test {

TEST_CASE("find_cycle gives a simple cycle exactly when there is one") {
  int cyclic = 0;
  for (std::uint32_t seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    const dag g = random_dag(seed, {.nodes = 14, .cyclic = true, .carried = true});
    const matrix joined = direct(g, mask_for(seed));
    auto cycle = find_cycle(g, mask_for(seed));
    REQUIRE(cycle.has_value() == has_cycle(joined));
    if (!cycle) continue;
    ++cyclic;
    REQUIRE(std::set<node_id>(cycle->begin(), cycle->end()).size() == cycle->size());
    cycle->push_back(cycle->front());
    REQUIRE(is_path(joined, *cycle));
  }
  CHECK(cyclic > 50);
}

TEST_CASE("a cycle error spells out the path") {
  dag g{"step"};
  const node_id produce = g.add_node("produce");
  const node_id convert = g.add_node("convert");
  const node_id consume = g.add_node("consume");
  g.add_edge(produce, convert, {.kinds = edge_kind::raw, .variables = {"now"}});
  g.add_edge(convert, consume, {.kinds = edge_kind::raw, .variables = {"next"}});
  g.add_edge(consume, produce, {.kinds = edge_kind::control});
  CHECK_THROWS_MATCHES(
      levels(g), heddle::cycle_error,
      Catch::Matchers::Message("graph \"step\" has a cycle: produce -(RAW now)-> "
                               "convert -(RAW next)-> consume -(control)-> produce"));
  CHECK(levels(g, edge_kind::data) == std::vector<std::uint32_t>{0, 1, 2});

  dag ring = chain(1000);
  ring.add_edge(node_id{999}, node_id{0});
  CHECK_THROWS_MATCHES(levels(ring), heddle::cycle_error,
                       says("24 -(data)-> ... 950 more ... 975"));
}

TEST_CASE("strong components are the classes of mutual reachability, in order") {
  for (std::uint32_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const dag g = random_dag(seed, {.nodes = 14, .cyclic = true, .carried = true});
    const matrix reach = closure(direct(g, mask_for(seed), true));
    const std::vector<node_list> components = strong_components(g, mask_for(seed));
    std::vector<std::size_t> home(g.node_count(), components.size());
    for (std::size_t at = 0; at < components.size(); ++at) {
      REQUIRE_FALSE(components[at].empty());
      for (const node_id node : components[at]) {
        REQUIRE(std::exchange(home[to_index(node)], at) == components.size());
      }
    }
    for (std::size_t a = 0; a < home.size(); ++a) {
      REQUIRE(home[a] < components.size());
      for (std::size_t b = 0; b < home.size(); ++b) {
        REQUIRE((home[a] == home[b]) == (a == b || (reach[a][b] && reach[b][a])));
        if (reach[a][b]) REQUIRE(home[a] <= home[b]);
      }
    }
  }
}

TEST_CASE("back edges break every cycle, and each is needed") {
  for (std::uint32_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    const dag g = random_dag(seed, {.density = 3, .cyclic = true, .carried = true});
    const edge_kind mask = mask_for(seed);
    const dag carried = carry_back_edges(g, mask);
    const matrix rest = direct(carried, mask);
    REQUIRE_FALSE(has_cycle(rest));
    std::vector<edge> expected(g.edges().begin(), g.edges().end());
    for (const heddle::edge_id id : back_edges(g, mask)) {
      edge& link = expected[to_index(id)];
      REQUIRE(std::exchange(link.distance, 1) == 0);
      matrix restored = rest;
      restored[to_index(link.from)][to_index(link.to)] = true;
      REQUIRE(has_cycle(restored));
    }
    REQUIRE(std::ranges::equal(carried.edges(), expected));
  }
}

TEST_CASE("the back edge of a loop is the one into its entry") {
  dag g = chain(3);
  const heddle::edge_id again = g.add_edge(node_id{2}, node_id{0});
  CHECK(back_edges(g) == std::vector{again});
  g.add_edge(g.add_node("entry"), node_id{1});
  CHECK(back_edges(g) == std::vector{heddle::edge_id{0}});
}

}  // namespace dag_test
