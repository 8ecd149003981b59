#include <heddle/heddle.hpp>

#include <array>
#include <vector>

#include "support/common.hpp"
#include "support/programs.hpp"

using namespace support;

namespace {

struct twice_plus_one {
  void operator()(int in, int& out) const { out = (out + 2 * in + 1) % 1000; }
};

auto link_map(heddle::builder& b, const char* name, const int_array& from, const int_array& to) {
  return b.map(name, from.view.read(), to.view.read_write(), twice_plus_one{});
}

}  // namespace

TEST_CASE("fused maps are one operation, with partial update and enable intact") {
  const heddle::var<int> gain{"gain", 2};
  const int_array x{"x", 300};
  const int_array y{"y", 300};
  const int_array shorter{"shorter", 7};
  heddle::builder b;
  const auto set = b.map("set", gain.read(), x.view.write(), [](int g, int& out) { out = g; });
  const auto add = link_map(b, "add", x, y);
  const auto apart = b.map("apart", shorter.view.read_write(), [](int& value) { ++value; });
  b.fuse(add, apart, set);
  const heddle::graph g = b.build();
  REQUIRE(g.fusions()[0].applied);
  CHECK(g.fusions()[0].reason.empty());
  CHECK(g.precedes(set, add));

  heddle::cpu_executable step{g};
  step.run();
  CHECK(step.last_update().nodes == 1);
  gain.set(10);
  step.run();
  CHECK(step.last_update().step == heddle::update_step::patch);
  CHECK(y.values() == std::vector<int>(300, 26));
  CHECK(shorter.values() == std::vector<int>(7, 2));

  step.enable(set, false);
  gain.set(0);
  step.run();
  CHECK(y.first() == 47);
}

TEST_CASE("a path that leaves the set and comes back cancels the fusion") {
  const int_array x{"x", 2};
  const int_array y{"y", 2};
  const int_array z{"z", 2};
  const int_array w{"w", 2};
  heddle::builder b;
  const auto first = link_map(b, "first", x, y);
  const auto middle = b.task("middle");
  const auto last = link_map(b, "last", z, w);
  b.precede(first, middle);
  b.precede(middle, last);
  b.fuse(first, last);
  const heddle::graph g = b.build();
  CHECK_FALSE(g.fusions()[0].applied);
  CHECK_THAT(g.fusions()[0].reason, ContainsSubstring("first -> middle -> last"));
}

TEST_CASE("a path through another fusion cancels the later one") {
  const std::array<int_array, 6> v{{{"a", 1}, {"b", 1}, {"c", 1}, {"d", 1}, {"e", 1}, {"f", 1}}};
  heddle::builder b;
  const auto a1 = link_map(b, "a1", v[0], v[1]);
  const auto b1 = link_map(b, "b1", v[3], v[4]);
  const auto b2 = link_map(b, "b2", v[1], v[2]);
  const auto a2 = link_map(b, "a2", v[4], v[5]);
  b.fuse(a1, a2);
  b.fuse(b1, b2);
  const heddle::graph g = b.build();
  CHECK(g.fusions()[0].applied);
  CHECK_FALSE(g.fusions()[1].applied);
  CHECK_THAT(g.fusions()[1].reason, ContainsSubstring("b1 -> a2") && ContainsSubstring("-> b2"));
}

TEST_CASE("overlapping but unequal slices cancel a fusion") {
  const int_array x{"x", 8};
  const int_array y{"y", 4};
  heddle::builder b;
  const auto write = b.map("write", y.view.read(), x.view.slice(0, 4).write(), twice_plus_one{});
  const auto read = b.map("read", x.view.slice(1, 4).read(), y.view.write(), twice_plus_one{});
  b.fuse(write, read);
  const heddle::graph g = b.build();
  CHECK_THAT(g.fusions()[0].reason, ContainsSubstring("overlapping but unequal slices of \"x\""));
  heddle::cpu_executable{g}.run();
  CHECK(y.values() == std::vector{3, 3, 3, 1});
}

TEST_CASE("random fusion requests never change the result") {
  std::size_t applied = 0;
  std::size_t cancelled = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    dice roll{seed};
    const std::array<int_array, 5> v{{{"a", 3}, {"b", 3}, {"c", 3}, {"d", 3}, {"e", 3}}};
    std::array<int, 5> expected{};
    heddle::builder b;
    std::vector<decltype(link_map(b, "", v[0], v[0]))> tasks;
    while (tasks.size() < 8) {
      const std::size_t from = roll.below(5);
      const std::size_t to = (from + 1 + roll.below(4)) % 5;
      tasks.push_back(link_map(b, "map", v[from], v[to]));
      twice_plus_one{}(expected[from], expected[to]);
    }
    for (int request = 0; request < 3; ++request) {
      const std::size_t one = roll.below(8);
      b.fuse(tasks[one], tasks[(one + 1 + roll.below(7)) % 8]);
    }
    const heddle::graph g = b.build();
    for (const heddle::fusion& each : g.fusions()) ++(each.applied ? applied : cancelled);
    heddle::cpu_executable{g, {.threads = 1}}.run();
    CAPTURE(seed);
    for (std::size_t at = 0; at < 5; ++at)
      REQUIRE(v[at].values() == std::vector<int>(3, expected[at]));
  }
  CHECK(applied > 50);
  CHECK(cancelled > 50);
}

TEST_CASE("a fusion gives way to an earlier one with which it would make a cycle") {
  const int_array x{"x", 4};
  const int_array y{"y", 4};
  const int_array z{"z", 4};
  const int_array w{"w", 4};
  const int_array input{"input", 4};
  heddle::builder b;
  const auto make_x = link_map(b, "make x", input, x);
  const auto make_y = link_map(b, "make y", input, y);
  const auto use_x = link_map(b, "use x", x, z);
  const auto use_y = link_map(b, "use y", y, w);
  b.fuse(make_x, use_y);
  b.fuse(make_y, use_x);
  const heddle::graph g = b.build();
  CHECK(g.fusions()[0].applied);
  CHECK(
      g.fusions()[1].reason ==
      "a path leaves the fused tasks and comes back: make y -> use y (fused with) make x -> use x");
}
