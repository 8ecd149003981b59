// Uses every entry header that needs no CUDA toolkit, and the parts of heddle that depend most on
// the system: threads, atomics, clocks, aligned memory and exceptions that cross threads.

#include <heddle/analysis.hpp>
#include <heddle/check.hpp>
#include <heddle/dot.hpp>
#include <heddle/heddle.hpp>
#include <heddle/profile.hpp>
#include <heddle/reduce.hpp>

#include <cstddef>
#include <exception>
#include <iostream>
#include <span>
#include <stdexcept>

namespace client {

using floats = std::span<float>;
using const_floats = std::span<const float>;

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error{what};
}

void solve(heddle::backend where) {
  constexpr std::size_t n = 50'000;
  heddle::buffer<float> xs{where, n};
  heddle::buffer<float> sums{where, 1};
  heddle::buffer<int> counts{where, 1};
  heddle::var<float> a{"a", 2.0F};
  const heddle::var<floats> x{"x", xs.view()};
  const heddle::var<floats> sum{"sum", sums.view()};
  const heddle::var<std::span<int>> count{"count", counts.view()};

  heddle::builder b{"solve"};
  b.task("start", x.write(), count.write(), [](heddle::recorder& r, floats to, std::span<int> c) {
    r.fill(to, 1.0F);
    r.fill(c, 0);
  });
  b.task("count", count.accumulate(), [](heddle::recorder& r, std::span<int> c) {
    r.for_each(n, [=] HEDDLE_HD(std::size_t) { heddle::atomic_add(c[0], 1); });
  });
  b.if_then("if", count.read(), [&](heddle::builder& body) {
    body.map("scale", a.read(), x.read_write(), [] HEDDLE_HD(float by, float& v) { v *= by; });
  });
  b.task("sum", x.read(), sum.write(), [](heddle::recorder& r, const_floats from, floats to) {
    r.reduce(to, from, 0.0F, heddle::plus{});
  });
  const heddle::graph g = b.build();

  heddle::executable step{g, where, {.threads = 4, .profile = true}};
  step.run();
  a.set(3.0F);
  step.run();
  require(sums.to_vector()[0] == 3.0F * n, "the sum is wrong");
  require(counts.to_vector()[0] == int{n}, "the count is wrong");

  require(heddle::check(g, where).empty(), "check finds a false declaration");
  require(g.find<float>("a")->get() == 3.0F, "find gives another variable");
  require(!heddle::profile_of(step).tasks.empty(), "the profile is empty");
  require(heddle::min_interval(heddle::loop_carried(g)) > 0, "no hazard crosses launches");
  require(heddle::parse_dot(heddle::to_dot(g)).node_count() >= g.task_count(), "DOT lacks a task");
}

void fail_in_a_task(heddle::backend where) {
  heddle::builder b{"fail"};
  b.host("throw", [] { throw std::logic_error{"on purpose"}; });
  bool thrown = false;
  try {
    heddle::executable{b.build(), where}.run();
  } catch (const heddle::task_error&) {
    thrown = true;
  }
  require(thrown, "a task's exception is lost");
}

}  // namespace client

int main() {
  try {
    const heddle::backend where = heddle::best_backend();
    std::cout << "backend: " << where.name() << '\n';
    client::solve(where);
    client::fail_in_a_task(where);
    return 0;
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
  }
}
