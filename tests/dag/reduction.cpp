#include <heddle/dag/transitive_reduction.hpp>

#include "support.hpp"

namespace dag_test {

TEST_CASE("reduction removes exactly the pairs that a longer path joins") {
  for (std::uint32_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const dag g = random_dag(seed, {.nodes = 12, .density = 5, .carried = true});
    const edge_kind mask = mask_for(seed);
    matrix expected = direct(g, mask);
    for (const node_list& path : all_paths(expected)) {
      if (path.size() > 2) expected[to_index(path.front())][to_index(path.back())] = false;
    }
    const dag reduced = transitive_reduction(g, mask);
    REQUIRE(direct(reduced, mask) == expected);

    const edge_kind other = mask == edge_kind::data ? edge_kind::control : edge_kind::data;
    if (mask != edge_kind::all) REQUIRE(direct(reduced, other) == direct(g, other));
    const auto carried = [](const edge& link) { return link.distance != 0; };
    REQUIRE(std::ranges::count_if(reduced.edges(), carried) ==
            std::ranges::count_if(g.edges(), carried));
  }
}

TEST_CASE("reduction finds short and long implied edges across batches") {
  constexpr std::size_t length = 3000;
  dag g = chain(length);
  for (std::size_t at = 2; at < length; ++at) {
    g.add_edge(node_at(at % 2 == 0 ? at - 2 : at / 3), node_at(at));
  }
  const node_id side = g.add_node("side");
  g.add_edge(side, node_at(length / 2));
  g.add_edge(side, node_at(length - 1));
  const dag reduced = transitive_reduction(g);
  CHECK(reduced.edge_count() == length);
  CHECK(reduced.successors(side) == node_list{node_at(length / 2)});
}

TEST_CASE("reduction keeps self edges and attributes, and refuses other cycles") {
  dag g = chain(2);
  const node_id last = g.add_node("last", {.cost = 3, .when = "c=1", .attributes = {{"a", "b"}}});
  g.add_edge(node_id{0}, last);
  g.add_edge(node_id{1}, last, {.variables = {"x"}});
  g.add_edge(last, last);
  g.add_subgraph({.name = "cluster", .members = {last}});
  const dag reduced = transitive_reduction(g);
  CHECK(reduced.predecessors(last) == node_list{node_id{1}, last});
  CHECK(reduced.variables(node_id{1}, last) == std::vector<std::string>{"x"});
  CHECK(reduced.cost(last) == 3);
  CHECK(reduced.when(last) == "c=1");
  CHECK(reduced.attributes(last) == g.attributes(last));
  CHECK(reduced.subgraphs()[0].members == node_list{last});
  g.add_edge(last, node_id{1});
  CHECK_THROWS_AS(transitive_reduction(g), heddle::cycle_error);
}

}  // namespace dag_test
