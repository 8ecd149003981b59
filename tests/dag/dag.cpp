#include <array>
#include <limits>
#include <thread>

#include <heddle/dag/dag.hpp>

#include "support.hpp"

namespace dag_test {

TEST_CASE("queries agree with the list of edges") {
  for (std::uint32_t seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    const dag g = random_dag(seed, {.density = 5, .cyclic = true, .carried = true});
    const edge_kind mask = mask_for(seed);
    const matrix joined = direct(g, mask, true);
    std::size_t pairs = 0;
    for (std::size_t a = 0; a < g.node_count(); ++a) {
      node_list after;
      node_list before;
      for (std::size_t b = 0; b < g.node_count(); ++b) {
        if (joined[a][b]) after.push_back(node_at(b));
        if (joined[b][a]) before.push_back(node_at(b));
        REQUIRE(has_any(g.kinds(node_at(a), node_at(b)), mask) == joined[a][b]);
      }
      pairs += after.size();
      REQUIRE(g.successors(node_at(a), mask) == after);
      REQUIRE(g.predecessors(node_at(a), mask) == before);
    }
    REQUIRE(g.edge_count(mask) == pairs);
  }
}

TEST_CASE("parallel edges count once and merge their kinds and variables") {
  dag g = chain(2);
  const node_id a{0};
  const node_id b{1};
  g.add_edge(a, b, {.kinds = edge_kind::raw, .variables = {"x", "y"}});
  g.add_edge(a, b, {.kinds = edge_kind::control, .variables = {"z", "x"}});
  CHECK(g.edges().size() == 3);
  CHECK(g.edges(a, b).size() == 3);
  CHECK(g.edge_count() == 1);
  CHECK(g.edge_count(edge_kind::war) == 0);
  CHECK(g.kinds(a, b) == (edge_kind::unstated | edge_kind::raw | edge_kind::control));
  CHECK(g.kinds(b, a) == edge_kind::none);
  CHECK(g.variables(a, b) == std::vector<std::string>{"x", "y", "z"});
}

TEST_CASE("queries follow changes, copies and moves") {
  dag g = chain(3);
  REQUIRE(g.edge_count() == 2);
  REQUIRE_FALSE(g.find("late"));
  dag copy = g;
  const node_id late = g.add_node("late");
  g.add_node("late");
  CHECK(g.find("late") == late);
  CHECK(g.successors(late).empty());
  g.add_edge(late, node_id{0});
  CHECK(g.edge_count() == 3);
  CHECK(copy.edge_count() == 2);
  copy = g;
  CHECK(copy.edge_count() == 3);
  g = chain(2);
  CHECK(g.edge_count() == 1);
  const dag moved = std::move(copy);
  CHECK(moved.predecessors(node_id{0}) == node_list{late});
}

// NOLINTBEGIN(bugprone-use-after-move): that use is what is tested.
TEST_CASE("a graph that was moved from is empty and usable") {
  dag g = chain(3);
  g.set_attribute({"rankdir", "LR"});
  const dag taken = std::move(g);
  CHECK(taken.name() == "chain");
  CHECK(g.name().empty());
  CHECK(g.attributes().empty());
  CHECK(g.subgraphs().empty());
  CHECK(g.edges().empty());
  CHECK(g.edge_count() == 0);
  CHECK_FALSE(g.find("0"));
  CHECK_THROWS_MATCHES(g.cost(node_id{0}), heddle::usage_error, says("has no node 0"));
  CHECK(dag{g}.node_count() == 0);

  CHECK(g.add_node("fresh") == node_id{0});
  CHECK(g.find("fresh") == node_id{0});
  CHECK_FALSE(dag{}.find("fresh"));
  dag& same = g;
  g = same;
  g = std::move(same);
  CHECK(g.node_count() == 1);
}
// NOLINTEND(bugprone-use-after-move)

TEST_CASE("an attribute set on one node leaves equal nodes alone") {
  dag g;
  const node_id a = g.add_node("a", {.attributes = {{"color", "red"}}});
  const node_id b = g.add_node("b", {.attributes = {{"color", "red"}}});
  g.set_attribute(a, {"color", "blue"});
  CHECK(g.attributes(a) == heddle::attribute_list{{"color", "blue"}});
  CHECK(g.attributes(b) == heddle::attribute_list{{"color", "red"}});
}

TEST_CASE("several threads may make the first query", "[threads]") {
  const dag g = chain(2000);
  std::array<std::size_t, 4> answers{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(answers.size());
    for (std::size_t& answer : answers) {
      threads.emplace_back([&g, &answer] { answer = g.edge_count() + to_index(*g.find("7")); });
    }
  }
  for (const std::size_t answer : answers) CHECK(answer == 1999 + 7);
}

TEST_CASE("a dag refuses bad input and stays as it was") {
  using heddle::usage_error;
  dag g = chain(2);
  const node_id a{0};
  CHECK_THROWS_MATCHES(g.name(node_id{2}), usage_error, says("has no node 2"));
  CHECK_THROWS_MATCHES(g.when(heddle::edge_id{1}), usage_error, says("has no edge 1"));
  CHECK_THROWS_MATCHES(g.add_edge(a, node_id{9}), usage_error, says("has no node 9"));
  CHECK_THROWS_MATCHES(g.add_edge(a, a, {.kinds = edge_kind::none}), usage_error, says("no kind"));
  CHECK_THROWS_MATCHES(g.add_node("x", {.cost = -1}), usage_error, says("\"x\" has cost -1"));
  CHECK_THROWS_MATCHES(g.set_cost(a, std::numeric_limits<double>::quiet_NaN()), usage_error,
                       says("has cost nan"));
  CHECK_THROWS_MATCHES(g.add_node("x", {.when = "a=1 && b"}), usage_error, says("condition=value"));
  CHECK_THROWS_MATCHES(g.set_attribute(a, {"cost", "2"}), usage_error, says("\"cost\" cannot"));
  CHECK_THROWS_MATCHES(g.add_subgraph({.parent = heddle::subgraph_id{0}}), usage_error,
                       says("has no subgraph 0"));
  CHECK_THROWS_MATCHES(g.add_subgraph({.members = {node_id{5}}}), usage_error, says("no node 5"));
  CHECK(g.node_count() == 2);
  CHECK(g.edges().size() == 1);
  CHECK(g.subgraphs().empty());
}

}  // namespace dag_test
