#include <heddle/dag/choices.hpp>
#include <heddle/dag/recurrence.hpp>
#include <heddle/dot/read.hpp>

#include "support.hpp"

namespace dag_test {

TEST_CASE("the choice-free subgraph holds what the values leave active") {
  // Bit i says whether the term holds for the values p = i % 2 and q = i / 2.
  const std::vector<std::pair<std::string, unsigned>> terms{
      {"", 15}, {"p=0", 5}, {"p=1", 10}, {"q=1", 12}, {"p=1 && q=0", 2}, {" q = 1&&p=0 ", 4}};
  for (std::uint32_t seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    std::mt19937 engine{seed};
    const unsigned values = seed % 4;
    const dag plain = random_dag(seed, {.density = 4, .cyclic = true, .carried = true});
    dag g;
    std::vector<bool> active;
    std::vector<std::string> expected;
    for (std::size_t at = 0; at < plain.node_count(); ++at) {
      const auto& [when, truth] = terms[engine() % terms.size()];
      g.add_node(plain.name(node_at(at)), {.when = when});
      active.push_back(((truth >> values) & 1U) != 0);
      if (active.back()) expected.push_back(g.name(node_at(at)));
    }
    for (const edge& link : plain.edges()) {
      const auto& [when, truth] = terms[engine() % terms.size()];
      g.add_edge(link.from, link.to, {.when = when});
      if (((truth >> values) & 1U) != 0 && active[to_index(link.from)] &&
          active[to_index(link.to)]) {
        expected.push_back(names_of(g, {link.from, link.to}));
      }
    }
    const dag chosen = choice_free_subgraph(
        g, {{"q", std::to_string(values / 2)}, {"p", std::to_string(values % 2)}});
    std::vector<std::string> found;
    found.reserve(expected.size());
    for (std::size_t at = 0; at < chosen.node_count(); ++at) {
      found.push_back(chosen.name(node_at(at)) + chosen.when(node_at(at)));
    }
    for (const edge& link : chosen.edges()) found.push_back(names_of(chosen, {link.from, link.to}));
    REQUIRE(found == expected);
  }
}

TEST_CASE("each branch of a loop has its own interval") {
  const dag g = heddle::parse_dot(R"(digraph {
    subgraph cluster { slow [cost=8, when="path=long"]; quick [when="path=short"] }
    head -> {slow quick} -> tail; tail -> head [distance=1] })");
  const dag quick = choice_free_subgraph(g, {{"path", "short"}});
  CHECK(min_interval(quick) == 3);
  CHECK(names_of(quick, quick.subgraphs()[0].members) == "quick");
  CHECK(min_interval(choice_free_subgraph(g, {{"path", "long"}})) == 10);
}

TEST_CASE("a condition may have any name, and needs a value only where it matters") {
  const std::string odd = " a=b && \\x41\n";
  dag g;
  g.add_node("inner", {.when = "deep=1 && " + heddle::when_term(odd, "=&")});
  CHECK(choice_free_subgraph(g, {{odd, "=&"}, {"deep", "1"}}).node_count() == 1);
  CHECK(choice_free_subgraph(g, {{odd, "other"}}).node_count() == 0);
  CHECK_THROWS_MATCHES(choice_free_subgraph(g, {{odd, "=&"}}), heddle::usage_error,
                       says("task \"inner\" depends on condition \"deep\""));
  CHECK_THROWS_MATCHES(choice_free_subgraph(g, {{"deep", "1"}, {"deep", "2"}}), heddle::usage_error,
                       says("two values"));
}

}  // namespace dag_test
