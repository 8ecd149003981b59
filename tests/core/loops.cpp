#include <heddle/analysis.hpp>
#include <heddle/heddle.hpp>

#include <vector>

#include "support/common.hpp"
#include "support/programs.hpp"

using namespace support;

TEST_CASE("a graph launched repeatedly has loop-carried edges") {
  const heddle::var<ints> state{"state"};
  const heddle::var<ints> force{"force"};
  heddle::builder b;
  const auto forces = b.task("forces", state.read(), force.write());
  const auto move = b.task("move", force.read(), state.read_write());
  const heddle::dag loop = heddle::loop_carried(b.build());
  REQUIRE(loop.edges(move, forces).size() == 1);
  CHECK(loop.edges()[to_index(loop.edges(move, forces)[0])].distance == 1);
  CHECK(heddle::has_any(loop.kinds(move, forces), heddle::edge_kind::raw));
  CHECK(heddle::min_interval(loop) == 2);
}

TEST_CASE("loop-carried edges give the order of the graph declared twice") {
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    dice roll{seed};
    const auto views = unset_views(3);
    std::vector<std::vector<use>> tasks(1 + roll.below(9));
    for (auto& uses : tasks)
      uses = {random_use(roll, 3, seed % 2 == 0), random_use(roll, 3, false)};
    heddle::builder once;
    heddle::builder twice;
    std::vector<heddle::task_id> ids;
    ids.reserve(2 * tasks.size());
    for (const auto& uses : tasks) declare(once, "t", uses, views);
    for (std::size_t at = 0; at < 2 * tasks.size(); ++at) {
      ids.push_back(declare(twice, "t", tasks[at % tasks.size()], views));
    }
    const heddle::graph unrolled = twice.build();
    const heddle::dag loop = heddle::loop_carried(once.build());
    for (std::size_t from = 0; from < tasks.size(); ++from) {
      std::vector<std::vector<bool>> reached(2, std::vector<bool>(loop.node_count()));
      reached[0][from] = true;
      for (std::size_t round = 0; round < 2 * loop.node_count(); ++round) {
        for (const heddle::edge& each : loop.edges()) {
          for (std::size_t pass = 0; pass + each.distance < 2; ++pass) {
            if (reached[pass][to_index(each.from)])
              reached[pass + each.distance][to_index(each.to)] = true;
          }
        }
      }
      for (std::size_t to = 0; to < tasks.size(); ++to) {
        CAPTURE(seed, from, to);
        REQUIRE(reached[1][to] == unrolled.precedes(ids[from], ids[tasks.size() + to]));
      }
    }
  }
}

TEST_CASE("a while body is analysed alone, and with its conditions chosen") {
  const heddle::var<ints> go{"go"};
  const heddle::var<ints> rough{"rough"};
  const heddle::var<ints> u{"u"};
  heddle::builder b;
  const auto outside = b.task("outside", u.write());
  const auto loop = b.while_loop("solve", go.read(), [&](heddle::builder& body) {
    body.if_then("refine?", rough.read(), [&](heddle::builder& then) {
      then.task("coarse", u.read_write());
      then.task("fine", u.read_write());
    });
    body.task("smooth", u.read_write());
  });
  const heddle::graph g = b.build();
  const heddle::dag body = heddle::loop_carried(g, loop);
  CHECK_FALSE(body.find("outside").has_value());
  CHECK(heddle::min_interval(heddle::choice_free_subgraph(body, {{"refine?", "1"}})) == 4);
  CHECK(heddle::min_interval(heddle::choice_free_subgraph(body, {{"refine?", "0"}})) == 2);
  CHECK_THROWS_AS(heddle::loop_carried(g, outside), heddle::usage_error);
}

TEST_CASE("an executable takes an order") {
  std::vector<int> seen;
  const heddle::token chain;
  heddle::builder b;
  b.host("short", [&] { seen.push_back(0); });
  b.host("long 1", chain.write(), [&] { seen.push_back(1); });
  b.host("long 2", chain.write(), [&] { seen.push_back(2); });
  const heddle::graph g = b.build();
  const auto plan = heddle::order(g.structure(), heddle::order_by::critical_path);
  heddle::cpu_executable{g, {.order = plan, .serial = true}}.run();
  CHECK(seen == std::vector{1, 0, 2});
}
