#include <heddle/dot.hpp>
#include <heddle/heddle.hpp>

#include <string>

#include "support/common.hpp"
#include "support/shell.hpp"

using namespace support;

namespace {

std::string rendered(const std::string& dot) {
  shell::need_graphviz();
  const shell::result drawn = shell::run("dot -Tsvg", dot);
  CHECK(drawn.status == 0);
  CHECK(drawn.err.empty());
  return drawn.out;
}

}  // namespace

TEST_CASE("the picture has edge kinds and variables, reduced or in full") {
  const heddle::var<ints> x{"x"};
  const heddle::var<ints> y{"y"};
  heddle::builder b{"step"};
  const auto first = b.task("first", x.write());
  const auto second = b.task("second", x.read(), y.write());
  b.task("third", x.read(), y.read());
  const heddle::graph g = b.build();

  const heddle::dag reduced = heddle::parse_dot(heddle::to_dot(g));
  CHECK(reduced.node_count() == 3);
  CHECK(reduced.edge_count() == 2);
  CHECK(reduced.kinds(first, second) == heddle::edge_kind::raw);
  CHECK(heddle::parse_dot(heddle::to_dot(g, {.all_edges = true})).edge_count() == 3);
  const heddle::dag with_variables = heddle::parse_dot(heddle::to_dot(g, {.variables = true}));
  CHECK(with_variables.successors(*with_variables.find("x")).size() == 2);
  CHECK_THAT(rendered(heddle::to_dot(g)), ContainsSubstring("RAW y"));
}

TEST_CASE("any name is drawn as text") {
  const std::string name = "say \"hi\" \\N <b>&amp;\nzwölf\\";
  const heddle::var<ints> x{name};
  heddle::builder b{name};
  b.group(name, [&](heddle::builder& group) { group.task(name, x.write()); });
  b.while_loop(name, x.read(), [&](heddle::builder& body) { body.task(name, x.write()); });
  const heddle::graph g = b.build();
  const std::string dot = heddle::to_dot({g, g}, {.variables = true});
  CHECK(heddle::parse_dot(dot).name(heddle::node_id{0}) == name);
  CHECK_THAT(rendered(dot),
             ContainsSubstring(">say &quot;hi&quot; \\N &lt;b&gt;&amp;amp;</text>") &&
                 ContainsSubstring(">zwölf\\</text>"));
}

TEST_CASE("several graphs are clusters that share their variables' nodes") {
  const heddle::var<ints> x{"x"};
  heddle::builder one{"one"};
  heddle::builder two{"two"};
  one.task("task", x.write());
  two.task("task", x.read());
  const heddle::dag both =
      heddle::parse_dot(heddle::to_dot({one.build(), two.build()}, {.variables = true}));
  CHECK(both.subgraphs().size() == 2);
  CHECK(both.node_count() == 3);
}

TEST_CASE("a builder's cycle is drawn in red") {
  heddle::builder b;
  const auto one = b.task("one");
  const auto two = b.task("two");
  const auto apart = b.task("apart");
  b.precede(one, two);
  b.precede(two, one);
  const heddle::dag drawn = heddle::parse_dot(heddle::to_dot(b));
  CHECK(heddle::find_attribute(drawn.attributes(heddle::node_id{one}), "penwidth") != nullptr);
  CHECK(heddle::find_attribute(drawn.attributes(heddle::node_id{apart}), "penwidth") == nullptr);
  CHECK_THAT(rendered(heddle::to_dot(b)), ContainsSubstring("#c0262d"));
}

TEST_CASE("an executable's picture lists operations, and shows what is disabled") {
  const int_array x{"x", 5};
  const int_array y{"y", 5};
  heddle::builder b;
  const auto task = b.task("next", x.view.read(), y.view.write(), successor);
  heddle::cpu_executable step{b.build()};
  step.enable(task, false);
  CHECK_THAT(rendered(heddle::to_dot(step)), ContainsSubstring("fill 5") &&
                                                 ContainsSubstring("for_each 5") &&
                                                 ContainsSubstring("disabled"));
}
