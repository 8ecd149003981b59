#include <heddle/heddle.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "support/common.hpp"

using namespace support;

namespace {

std::string refusal(heddle::executable& step) {
  return message_of<heddle::usage_error>([&] { step.run(); });
}

}  // namespace

TEST_CASE("an unset variable is named with its task and source line") {
  const heddle::var<int> gain{"gain"};
  const int_array x{"x", 1};
  heddle::builder b;
  const int line = __LINE__ + 1;
  b.task("scale", gain.read(), x.view.read_write(), add_to);
  heddle::cpu_executable step{b.build()};
  CHECK(refusal(step) == "task \"scale\" (mistakes.cpp:" + std::to_string(line) +
                             ") uses variable \"gain\", which is not set");
  gain.set(3);
  step.run();
  CHECK(x.first() == 3);
}

TEST_CASE("two variables over overlapping memory are refused if one is written") {
  int_array x{"x", 8};
  const ints all = x.memory.view();
  const heddle::var<ints> y{"y", all.last(4)};
  const heddle::var<ints> reader{"reader", all.first(4)};
  x.view.set(all.first(4));
  heddle::builder b;
  b.task("copy", x.view.read(), y.write(), successor);
  b.task("look", reader.read());
  heddle::cpu_executable step{b.build()};
  step.run();

  y.set(all.subspan(3, 4));
  for (int attempt = 0; attempt < 2; ++attempt) {
    CHECK_THAT(refusal(step), ContainsSubstring("\"y\"") && ContainsSubstring("overlap"));
  }
  // Mended through the other variables.
  int_array elsewhere{"elsewhere", 4};
  x.view.set(elsewhere.memory.view());
  reader.set(elsewhere.memory.view());
  step.run();
  CHECK(x.values() == std::vector{0, 0, 0, 1, 1, 1, 1, 1});
}

TEST_CASE("may_alias allows the overlap") {
  int_array x{"x", 2};
  const heddle::var<ints> y{"y", x.memory.view()};
  heddle::builder b;
  b.task("one", x.view.read_write(), increment);
  b.task("two", y.read_write(), increment);
  b.may_alias(x.view, y);
  heddle::cpu_executable{b.build()}.run();
  CHECK(x.first() == 2);
}

TEST_CASE("a slice past the end of a rebound view is named") {
  int_array x{"x", 8};
  heddle::builder b;
  b.task("tail", x.view.slice(4, 4).write(), fill_ones);
  heddle::cpu_executable step{b.build()};
  x.view.set(x.memory.view().first(6));
  CHECK_THAT(refusal(step), ContainsSubstring("\"tail\"") && ContainsSubstring("[4, 8)") &&
                                ContainsSubstring("\"x\", which has 6"));
  x.view.set(x.memory.view());
  step.run();
  CHECK(x.values().back() == 1);
  CHECK_THROWS_AS(x.view.slice(static_cast<std::size_t>(-1), 2), heddle::usage_error);
}

TEST_CASE("slices from both ends that meet in a short view never race") {
  int_array x{"x", 8};
  heddle::builder b;
  const auto head = b.task("head", x.view.slice(0, 2).read_write(), increment);
  const auto tail = b.task("tail", x.view.slice(heddle::from_end{2}, 2).read_write(), increment);
  heddle::cpu_executable step{b.build()};
  x.view.set(x.memory.view().first(3));
  CHECK_THAT(refusal(step), ContainsSubstring("\"head\"") && ContainsSubstring("\"tail\""));

  const heddle::graph rebuilt = b.build();
  CHECK(rebuilt.precedes(head, tail));
  heddle::cpu_executable{rebuilt}.run();
  CHECK(x.values()[1] == 2);
}

TEST_CASE("a copy between unequal sizes, or a map over them, names both variables") {
  const int_array from{"from", 3};
  const int_array to{"to", 4};
  heddle::builder b;
  SECTION("copy") {
    b.task("move", from.view.read(), to.view.write(),
           [](heddle::recorder& r, const_ints in, ints out) { r.copy(out, in); });
  }
  SECTION("map") {
    b.map("move", from.view.read(), to.view.write(), [](int in, int& out) { out = in; });
  }
  heddle::cpu_executable step{b.build()};
  CHECK_THAT(refusal(step), ContainsSubstring("\"move\"") && ContainsSubstring("\"from\"") &&
                                ContainsSubstring("\"to\""));
  to.view.set(to.view.get().first(3));
  CHECK_NOTHROW(step.run());
}

TEST_CASE("a task id from another builder is refused") {
  heddle::builder mine{"mine"};
  heddle::builder theirs;
  const auto own = mine.task("own");
  const auto foreign = theirs.task("foreign");
  CHECK_THAT(message_of<heddle::usage_error>([&] { mine.precede(own, foreign); }),
             ContainsSubstring("another builder"));
  heddle::cpu_executable step{mine.build()};
  CHECK_THROWS_AS(step.enable(foreign, false), heddle::usage_error);
  CHECK_THROWS_AS(step.enable(heddle::task_id{}, false), heddle::usage_error);
}

TEST_CASE("a task that is refused leaves its closure with the caller") {
  heddle::builder mine;
  heddle::builder theirs;
  const auto foreign = theirs.temporary<int>("foreign", 1);
  const auto resource = std::make_shared<int>(0);
  std::function<void(std::span<int>)> closure = [resource](std::span<int>) {};
  CHECK_THROWS_AS(mine.host("refused", foreign.write(), std::move(closure)), heddle::usage_error);
  closure = nullptr;
  CHECK(resource.use_count() == 1);
}

TEST_CASE("a launch from inside a task or a closure of the same executable is refused") {
  std::optional<heddle::cpu_executable> step;
  bool misbehave = true;
  const auto relaunch = [&] {
    if (misbehave) step->launch();
  };
  heddle::builder b;
  SECTION("task") { b.host("again", relaunch); }
  SECTION("closure") {
    b.task("again", [&](heddle::recorder&) { relaunch(); });
  }
  step.emplace(b.build());
  CHECK_THAT(refusal(*step), ContainsSubstring("\"again\"") && ContainsSubstring("from inside"));
  misbehave = false;
  CHECK_NOTHROW(step->run());
}

TEST_CASE("a task cannot wait for its own launch, even through another executable") {
  const int_array x{"x", 1};
  heddle::builder inner;
  inner.task("inner", x.view.write(), fill_ones);
  heddle::cpu_executable other{inner.build()};
  heddle::builder b;
  SECTION("variable") {
    b.host("outer", x.view.write(), [&](ints) { x.view.wait(); });
  }
  SECTION("executable") {
    b.host("outer", x.view.write(), [&](ints) { other.run(); });
  }
  heddle::cpu_executable step{b.build()};
  CHECK_THAT(refusal(step), ContainsSubstring("\"outer\"") && ContainsSubstring("a task cannot"));
}

TEST_CASE("the CPU refuses a device-only body by task name") {
  heddle::builder b;
  b.task("gpu",
         [](heddle::recorder& r) { r.for_each(1, heddle::device_only([](std::size_t) {})); });
  heddle::cpu_executable step{b.build()};
  CHECK_THAT(refusal(step), ContainsSubstring("\"gpu\"") && ContainsSubstring("CUDA only"));
}

TEST_CASE("bad counts and options are refused") {
  const heddle::var<int> n{"n", -1};
  heddle::builder b;
  const auto task = b.task("loop", n.read(), [](heddle::recorder& r, int count) {
    r.for_each(static_cast<std::size_t>(count), [](std::size_t) {});
  });
  b.task("other");
  const heddle::graph g = b.build();
  heddle::cpu_executable step{g};
  CHECK_THAT(refusal(step), ContainsSubstring("negative count -1"));
  CHECK_THROWS_AS((heddle::cpu_executable{g, {.threads = -2}}), heddle::usage_error);
  CHECK_THAT(message_of<heddle::usage_error>([&] { heddle::cpu_executable{g, {.order = {task}}}; }),
             ContainsSubstring("leaves out task \"other\""));

  const heddle::executable taken = std::move(step);
  CHECK_THAT(refusal(step), ContainsSubstring("moved from"));  // NOLINT(bugprone-use-after-move)
}
