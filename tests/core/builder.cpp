#include <heddle/heddle.hpp>

#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include "support/common.hpp"

using namespace support;

TEST_CASE("an empty graph and empty tasks run, and keep order") {
  heddle::cpu_executable nothing{heddle::builder{}.build()};
  nothing.run();
  CHECK(nothing.done());

  std::vector<int> seen;
  heddle::builder b;
  const auto late = b.host("late", [&] { seen.push_back(2); });
  const auto between = b.task("between", [](heddle::recorder&) {});
  const auto early = b.host("early", [&] { seen.push_back(1); });
  b.precede(early, between);
  b.precede(between, late);
  heddle::cpu_executable{b.build()}.run();
  CHECK(seen == std::vector{1, 2});
}

TEST_CASE("a graph does not change when its builder goes on") {
  heddle::builder b;
  b.task("one");
  const heddle::graph first = b.build();
  const auto later = b.task("two");
  CHECK(first.task_count() == 1);
  CHECK(b.build().task_count() == 2);
  CHECK_THAT(
      message_of<heddle::usage_error>([&] { static_cast<void>(first.precedes(later, later)); }),
      ContainsSubstring("was built before"));
}

TEST_CASE("an executable outlives its builder, graph and variables, and frees its closures") {
  heddle::buffer<int> memory{heddle::cpu_backend(), 2};
  auto amount = std::make_shared<int>(5);
  const std::weak_ptr<int> watcher = amount;
  std::optional<heddle::cpu_executable> step;
  {
    const heddle::var<ints> x{"x", memory.view()};
    heddle::builder b;
    b.task("add", x.read_write(), [amount = std::move(amount)](heddle::recorder& r, ints to) {
      r.for_each(to.size(), [=](std::size_t i) { to[i] += *amount; });
    });
    step.emplace(b.build());
  }
  step->launch();
  step.reset();
  CHECK(memory.to_vector() == std::vector{5, 5});
  CHECK(watcher.expired());
}

TEST_CASE("a body that throws leaves the builder as it was") {
  const int_array flag{"flag", 1};
  heddle::builder b;
  b.task("kept");
  const auto fails = [](heddle::builder& body) {
    body.task("lost");
    throw std::runtime_error{"no"};
  };
  CHECK_THROWS_AS(b.if_then("if", flag.view.read(), fails), std::runtime_error);
  CHECK_THROWS_AS(b.group("group", fails), std::runtime_error);
  CHECK(b.build().task_count() == 1);
}

TEST_CASE("an included graph has hazards across the boundary, and its own temporaries") {
  const int_array x{"x", 3};
  heddle::builder part{"part"};
  const auto scratch = part.temporary<int>("scratch", 3);
  const auto out = part.task("out", x.view.read(), scratch.write(), successor);
  const auto back = part.task("back", scratch.read(), x.view.write(), successor);
  const heddle::graph twice_more = part.build();

  heddle::builder b;
  const auto init = b.task("init", x.view.write(), fill_ones);
  const heddle::inclusion first = b.include(twice_more);
  const heddle::inclusion second = b.include(twice_more);
  const heddle::graph g = b.build();
  CHECK(g.precedes(init, first[out]));
  CHECK(g.precedes(first[back], second[out]));

  heddle::cpu_executable step{g};
  step.run();
  CHECK(x.first() == 5);
  CHECK(step.temporaries().sum == 2 * step.temporaries().used);
  step.enable(second[back], false);
  step.run();
  CHECK(x.first() == 3);
}

TEST_CASE("a graph with control flow can be included in a body") {
  const int_array x{"x", 1};
  const int_array count{"count", 1};
  heddle::builder part{"part"};
  part.task("start", count.view.write(), [](heddle::recorder& r, ints to) { r.fill(to, 3); });
  part.while_loop("inner", count.view.read(), [&](heddle::builder& body) {
    body.task("work", x.view.read_write(), increment);
    body.task("down", count.view.read_write(),
              [](heddle::recorder& r, ints to) { add_to(r, -1, to); });
  });
  const int_array always{"always", 1};
  heddle::builder b;
  b.task("arm", always.view.write(), fill_ones);
  b.while_loop("outer", always.view.read(),
               [&](heddle::builder& body) { body.include(part.build()); }, {.max_iterations = 4});
  heddle::cpu_executable{b.build()}.run();
  CHECK(x.first() == 12);
}

TEST_CASE("a variable is found by name") {
  const heddle::var<int> gain{"gain", 1};
  const heddle::var<int> twin{"twin", 1};
  const heddle::var<int> other_twin{"twin", 1};
  heddle::builder b;
  b.task("use", gain.read(), twin.read(), other_twin.read());
  const heddle::graph g = b.build();
  g.find<int>("gain")->set(7);
  CHECK(gain.get() == 7);
  CHECK_FALSE(g.find<int>("absent").has_value());
  CHECK_THROWS_AS(g.find<float>("gain"), heddle::usage_error);
  CHECK_THROWS_AS(g.find<int>("twin"), heddle::usage_error);
}
