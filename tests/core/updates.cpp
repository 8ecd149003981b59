#include <heddle/heddle.hpp>

#include <memory>
#include <stdexcept>
#include <vector>

#include "support/common.hpp"

using namespace support;
using heddle::update_step;

TEST_CASE("a closure runs at the first update, and again only when its variables change") {
  const heddle::var<int> a{"a", 2};
  const int_array x{"x", 1};
  const int_array y{"y", 1};
  int recordings = 0;
  int others = 0;
  heddle::builder b;
  b.task("uses a", a.read(), x.view.read_write(), [&](heddle::recorder& r, int value, ints to) {
    ++recordings;
    add_to(r, value, to);
  });
  b.task("other", y.view.read_write(), [&](heddle::recorder& r, ints to) {
    ++others;
    increment(r, to);
  });
  heddle::cpu_executable step{b.build()};
  CHECK(recordings == 0);
  step.run();
  CHECK(step.last_update().step == update_step::instantiate);
  step.run();
  CHECK(step.last_update().step == update_step::none);
  CHECK(recordings == 1);

  a.set(9);
  a.set(10);
  step.run();
  CHECK(step.last_update().step == update_step::patch);
  CHECK(step.last_update().tasks == 1);
  CHECK(step.last_update().nodes == 1);
  CHECK(x.first() == 14);

  a.touch();
  const heddle::update_report touched = step.update();
  CHECK(touched.tasks == 1);
  CHECK(touched.step == update_step::none);
  CHECK(recordings == 3);
  CHECK(others == 1);
}

TEST_CASE("one set reaches every executable") {
  const heddle::var<int> a{"a", 1};
  const int_array x{"x", 1};
  heddle::builder b;
  b.task("add", a.read(), x.view.read_write(), add_to);
  heddle::cpu_executable first{b.build()};
  heddle::cpu_executable second{b.build()};
  first.run();
  second.run();
  a.set(10);
  first.run();
  second.run();
  CHECK(x.first() == 22);
}

TEST_CASE("a closure that throws leaves its task due") {
  const heddle::var<int> a{"a", 1};
  const int_array x{"x", 1};
  bool broken = false;
  heddle::builder b;
  b.task("early", a.read(), x.view.read_write(), add_to);
  b.task("fragile", a.read(), x.view.read_write(), [&](heddle::recorder& r, int value, ints to) {
    add_to(r, value, to);
    if (broken) throw std::domain_error{"out of range"};
  });
  heddle::cpu_executable step{b.build()};
  step.run();
  broken = true;
  a.set(10);
  for (int attempt = 0; attempt < 2; ++attempt) {
    CHECK_THAT(message_of<heddle::task_error>([&] { step.run(); }),
               ContainsSubstring("\"fragile\"") && ContainsSubstring("out of range"));
  }
  broken = false;
  step.run();
  CHECK(x.first() == 22);
}

TEST_CASE("a body that cannot be compared counts as changed, and the old one is destroyed") {
  const heddle::var<int> a{"a", 0};
  const auto shared = std::make_shared<int>(0);
  heddle::builder b;
  b.task("holds", a.read(), [&shared](heddle::recorder& r, int) {
    r.for_each(1, [shared](std::size_t) { ++*shared; });
  });
  heddle::cpu_executable step{b.build()};
  for (int i = 0; i < 5; ++i) {
    a.touch();
    step.run();
    CHECK(shared.use_count() == 2);
  }
  CHECK(step.last_update().step == update_step::patch);
  CHECK(*shared == 5);
}

TEST_CASE("a disabled task keeps order, and gets the values that it missed") {
  const heddle::var<int> a{"a", 1};
  const int_array x{"x", 1};
  heddle::builder b;
  const auto task = b.task("add", a.read(), x.view.read_write(), add_to);
  heddle::cpu_executable step{b.build()};
  step.enable(task, false);
  step.run();
  a.set(5);
  step.run();
  CHECK(x.first() == 0);
  step.enable(task, true);
  step.run();
  CHECK(x.first() == 5);
}
