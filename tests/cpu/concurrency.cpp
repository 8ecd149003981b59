#include <heddle/heddle.hpp>

#include <atomic>
#include <optional>
#include <thread>
#include <vector>

#include "support/common.hpp"

using namespace support;

TEST_CASE("set and launch do not wait for a launch in flight, or disturb it", "[threads]") {
  const heddle::var<int> value{"value", 1};
  const heddle::token order;
  gate held;
  std::vector<int> seen;
  heddle::builder b;
  b.host("hold", order.write(), [&] { held.pass(); });
  b.host("note", order.write(), value.read(), [&](int v) { seen.push_back(v); });
  heddle::cpu_executable step{b.build()};
  step.launch();
  REQUIRE(held.reached());
  for (int v = 2; v <= 4; ++v) {
    value.set(v);
    step.launch();
  }
  value.set(5);
  CHECK_FALSE(step.done());
  held.open();
  step.wait();
  CHECK(seen == std::vector{1, 2, 3, 4});
}

TEST_CASE("being in use follows the memory through swap and set", "[threads]") {
  int_array x{"x", 1};
  int_array y{"y", 1};
  int_array spare{"spare", 1};
  gate held;
  heddle::builder b;
  b.host("hold", x.view.write(), [&](ints to) {
    held.pass();
    to[0] = 7;
  });
  heddle::cpu_executable step{b.build()};
  step.launch();
  CHECK(x.view.busy());
  CHECK_FALSE(y.view.busy());
  swap(x.view, y.view);
  CHECK_FALSE(x.view.busy());
  CHECK(heddle::busy(x.view, y.view));
  y.view.set(spare.memory.view());
  CHECK_FALSE(y.view.busy());
  held.open();
  y.view.wait();
  CHECK(x.first() == 7);
}

TEST_CASE("conflicting launches run in order, also across a swap, and others do not", "[threads]") {
  const int_array x{"x", 1};
  const int_array y{"y", 1};
  const int_array out{"out", 1};
  const int_array apart{"apart", 1};
  gate held;
  heddle::builder slow;
  slow.host("write x", x.view.write(), [&](ints to) {
    held.pass();
    to[0] = 7;
  });
  heddle::builder reader;
  reader.task("read y", y.view.read(), out.view.write(), successor);
  heddle::builder unrelated;
  unrelated.task("apart", apart.view.write(), fill_ones);
  heddle::cpu_executable first{slow.build()};
  heddle::cpu_executable second{reader.build()};

  first.launch();
  second.run();
  CHECK(out.first() == 1);
  swap(x.view, y.view);
  second.launch();
  heddle::cpu_executable{unrelated.build()}.run();
  CHECK_FALSE(second.done());
  held.open();
  second.wait();
  CHECK(out.first() == 8);
}

TEST_CASE("executables on several threads share variables", "[threads]") {
  const int_array counter{"counter", 3};
  const heddle::var<int> one{"one", 1};
  heddle::builder b;
  b.task("add", one.read(), counter.view.read_write(), add_to);
  const heddle::graph g = b.build();
  heddle::cpu_executable common{g};
  {
    std::vector<std::jthread> threads;
    threads.reserve(6);
    for (int thread = 0; thread < 6; ++thread) {
      threads.emplace_back([&, thread] {
        for (int round = 0; round < 10; ++round) {
          heddle::cpu_executable own{g, {.threads = 1 + thread}};
          for (int launch = 0; launch < 10; ++launch) {
            own.launch();
            one.set(1);
            launch % 2 == 0 ? common.launch() : common.run();
            if (launch == thread && counter.view.busy()) counter.view.wait();
          }
        }
      });
    }
  }
  common.wait();
  CHECK(counter.values() == std::vector<int>(3, 1200));
}

TEST_CASE("a buffer's and an executable's destructors wait for the launch", "[threads]") {
  std::optional<int_array> x{std::in_place, "x", 100};
  std::atomic<bool> finished{false};
  gate held;
  heddle::builder b;
  b.host("hold", x->view.write(), [&](ints to) {
    held.pass();
    to[99] = 1;
    finished = true;
  });
  std::optional<heddle::cpu_executable> step{std::in_place, b.build()};
  step->launch();
  REQUIRE(held.reached());
  const std::jthread opener{[&] {
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
    held.open();
  }};
  SECTION("buffer") { x.reset(); }
  SECTION("executable") { step.reset(); }
  CHECK(finished);
}

TEST_CASE("a task may run another executable", "[threads]") {
  std::atomic<int> count{0};
  heddle::builder inner;
  for (int task = 0; task < 4; ++task) inner.host("count", [&] { ++count; });
  const heddle::graph nested = inner.build();
  heddle::builder b;
  for (int task = 0; task < 8; ++task)
    b.host("outer", [&] { heddle::cpu_executable{nested}.run(); });
  heddle::cpu_executable step{b.build(), {.threads = 4}};
  for (int launch = 0; launch < 20; ++launch) step.launch();
  step.wait();
  CHECK(count == 640);
}

TEST_CASE("each of several threads gets the report of its own update", "[threads]") {
  constexpr int rounds = 2000;
  const heddle::var<int> value{"value", 0};
  std::size_t closure_runs = 0;  // the update lock guards it
  heddle::builder b;
  b.task("count", value.read(), [&closure_runs](heddle::recorder&, int) { ++closure_runs; });
  heddle::cpu_executable step{b.build()};
  std::atomic<std::size_t> reported{0};
  const auto keep_updating = [&] {
    for (int round = 0; round < rounds; ++round) {
      if (round % 2 == 0) value.touch();
      reported += step.update().tasks;
    }
  };
  std::thread other{keep_updating};
  keep_updating();
  other.join();
  CHECK(reported == closure_runs);
}
