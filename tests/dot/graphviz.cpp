#include <sstream>

#include <heddle/dag/transitive_reduction.hpp>

#include "support.hpp"
#include "support/shell.hpp"

namespace dag_test {
namespace {

/// Random DOT that mixes scopes, defaults, ports and the spellings of a name.
class dot_generator {
public:
  explicit dot_generator(std::uint32_t seed) : engine_{seed} {}

  std::string graph() {
    text_ = pick({"digraph {\n", "DIGRAPH \"g\" {\r\n", "strict digraph g {"});
    statements(0);
    return text_ + "}\n";
  }

private:
  std::size_t below(std::size_t bound) { return engine_() % bound; }
  std::string pick(const std::vector<std::string>& choices) {
    return choices[below(choices.size())];
  }

  void node() {
    const std::string digits = std::to_string(below(12));
    text_ += pick({"n" + digits, "\"n" + digits + "\"", "\"n\" + \"" + digits + "\""});
    text_ += pick({"", "", "", ":p", ":p:sw"});
  }

  void attributes() {
    text_ += pick({" [u=", " [v=", " [u=9; v="});
    text_ += std::to_string(below(9)) + "]";
  }

  void operand(int depth) {
    if (depth < 3 && below(4) == 0) {
      text_ += pick({"{", "subgraph {", "subgraph s {", "SubGraph t {"});
      statements(depth + 1);
      text_ += "}";
      return;
    }
    node();
    if (below(6) != 0) return;
    text_ += ", ";
    node();
  }

  void statements(int depth) {
    for (std::size_t left = below(depth == 0 ? 10 : 3); left > 0; --left) {
      if (below(4) == 0) {
        text_ += pick({"node", "edge"});
        attributes();
      } else {
        operand(depth);
        for (std::size_t arrows = below(3); arrows > 0; --arrows) {
          text_ += pick({" -> ", "->", " /* -> x */ ->\n"});
          operand(depth);
        }
        if (below(3) == 0) attributes();
      }
      text_ += pick({";", "\n", " // }\n"});
    }
  }

  std::mt19937 engine_;
  std::string text_;
};

std::vector<std::string> sorted_lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream{text};
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  std::ranges::sort(lines);
  return lines;
}

std::vector<std::string> listing_by_heddle(const dag& g) {
  std::string text;
  const auto finish_line = [&](auto id) {
    text += " " + attribute_of(g, id, "u") + " " + attribute_of(g, id, "v") + "\n";
  };
  for (std::size_t at = 0; at < g.node_count(); ++at) {
    text += g.name(node_at(at));
    finish_line(node_at(at));
  }
  for (std::size_t at = 0; at < g.edges().size(); ++at) {
    text += g.name(g.edges()[at].from) + ">" + g.name(g.edges()[at].to);
    finish_line(edge_at(at));
  }
  return sorted_lines(text);
}

std::vector<std::string> listing_by_graphviz(const std::string& text) {
  const shell::result listed = shell::run(R"(gvpr -q '
    N { printf("%s %s %s\n", name, aget($, "u"), aget($, "v")) }
    E { printf("%s>%s %s %s\n", tail.name, head.name, aget($, "u"), aget($, "v")) }')",
                                          text);
  REQUIRE(listed.status == 0);
  return sorted_lines(listed.out);
}

}  // namespace

TEST_CASE("the reader sees the nodes, edges and attributes that Graphviz sees") {
  shell::need_graphviz();
  for (std::uint32_t seed = 0; seed < 100; ++seed) {
    const std::string text = dot_generator{seed}.graph();
    CAPTURE(seed, text);
    const dag g = parse_dot(text);
    std::size_t nodes = 0;
    std::size_t edges = 0;
    std::istringstream{shell::run("gc -n -e", text).out} >> nodes >> edges;
    REQUIRE(g.node_count() == nodes);
    REQUIRE(g.edges().size() == edges);
    REQUIRE(listing_by_heddle(g) == listing_by_graphviz(text));
    REQUIRE(listing_by_heddle(g) == listing_by_graphviz(to_dot(g)));
  }
}

TEST_CASE("generated texts survive a round trip") {
  for (std::uint32_t seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    require_round_trip(parse_dot(dot_generator{seed}.graph()));
  }
}

TEST_CASE("find_cycle agrees with acyclic") {
  shell::need_graphviz();
  for (std::uint32_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    const dag g = random_dag(seed, {.nodes = 40, .cyclic = true});
    // acyclic ignores self edges.
    const bool self_edge =
        std::ranges::any_of(g.edges(), [](const edge& link) { return link.from == link.to; });
    const int status = shell::run("acyclic -n", to_dot(g)).status;
    REQUIRE((status == 0 || status == 1));
    REQUIRE(find_cycle(g).has_value() == (self_edge || status == 1));
  }
}

TEST_CASE("transitive_reduction agrees with tred") {
  shell::need_graphviz();
  const auto pairs = [](const dag& g) {
    std::vector<std::string> lines = listing_by_heddle(g);
    lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
    return lines;
  };
  for (std::uint32_t seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    const dag g = random_dag(seed, {.nodes = seed < 20 ? 50U : 2000U, .density = 4});
    REQUIRE(pairs(transitive_reduction(g)) == pairs(parse_dot(shell::run("tred", to_dot(g)).out)));
  }
}

}  // namespace dag_test
