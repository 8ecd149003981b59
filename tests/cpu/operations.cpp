#include <heddle/execute/engine.hpp>
#include <heddle/heddle.hpp>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <numeric>
#include <vector>

#include "support/common.hpp"

using namespace support;

namespace {

template <class Closure>
void run_task(Closure closure, int threads = 3) {
  heddle::builder b;
  b.task("task", closure);
  heddle::cpu_executable{b.build(), {.threads = threads}}.run();
}

template <class T>
void expect_fill(const T& value) {
  for (const std::size_t size : {0U, 5U, 140'001U}) {
    std::vector<T> data(size + 1);
    run_task([&](heddle::recorder& r) { r.fill(std::span{data}.first(size), value); });
    CHECK(static_cast<std::size_t>(std::count(data.begin(), data.end(), value)) == size);
  }
}

}  // namespace

TEST_CASE("for_each visits each index once, in one to three dimensions", "[threads]") {
  for (const auto [planes, rows, columns] :
       {std::array<std::size_t, 3>{1, 1, 1}, {3, 0, 2}, {2, 3, 5}, {7, 131, 149}}) {
    std::vector<int> visits(planes * rows * columns);
    int* const at = visits.data();
    const std::array sizes{planes, rows, columns};
    run_task([&](heddle::recorder& r) {
      r.for_each(visits.size(), [=](std::size_t i) { at[i] += 1; });
      r.for_each(sizes[0] * sizes[1], sizes[2],
                 [=](std::size_t j, std::size_t i) { at[j * sizes[2] + i] += 10; });
      r.for_each(sizes[0], sizes[1], sizes[2], [=](std::size_t k, std::size_t j, std::size_t i) {
        at[(k * sizes[1] + j) * sizes[2] + i] += 100;
      });
    });
    CHECK(visits == std::vector<int>(visits.size(), 111));
  }
}

TEST_CASE("a loop reaches indices past 2^32") {
  // Running them all takes minutes without optimisation, so the last rows are run by themselves.
  constexpr std::uint64_t count = (std::uint64_t{1} << 33U) + 6;
  std::vector<std::uint64_t> seen;
  heddle::builder b;
  b.task("huge", [&seen](heddle::recorder& r) {
    r.for_each(count, [&seen](std::size_t i) { seen.push_back(i); });
    r.for_each(count / 2, 2, [&seen](std::size_t j, std::size_t i) { seen.push_back(2 * j + i); });
  });
  heddle::cpu_executable step{b.build()};
  step.update();
  const heddle::detail::recorded_graph& recorded = heddle::detail::engine_of(step).recorded();
  const heddle::detail::task_index huge{0};
  for (const auto* op = recorded.operations_of(huge); op != nullptr; op = op->next) {
    op->type->run(*op, op->count - 1, op->count);
  }
  CHECK(seen == std::vector{count - 1, count - 1});
}

TEST_CASE("fill takes any trivially copyable type") {
  expect_fill<char>('x');
  expect_fill<std::int16_t>(-2);
  expect_fill(1.5F);
  expect_fill(2.5);
  expect_fill(std::array<char, 3>{1, 2, 3});
}

TEST_CASE("a task's operations run in sequence", "[threads]") {
  std::vector<int> from(200'000);
  std::vector<int> to(from.size());
  long total = 0;
  run_task([&](heddle::recorder& r) {
    r.fill(std::span{from}, 2);
    r.copy(std::span{to}, std::span{from});
    increment(r, to);
    r.host([&] { total = std::accumulate(to.begin(), to.end(), 0L); });
  });
  CHECK(total == 600'000);
}

TEST_CASE("accumulations run together and lose nothing", "[threads]") {
  const int_array sum{"sum", 1};
  heddle::builder b;
  for (int task = 0; task < 40; ++task) {
    b.task("add", sum.view.accumulate(), [](heddle::recorder& r, ints to) {
      r.for_each(500, [=](std::size_t) { heddle::atomic_add(to[0], 1); });
    });
  }
  heddle::cpu_executable{b.build(), {.threads = 4}}.run();
  CHECK(sum.first() == 20'000);
}

TEST_CASE("a reduction gives the same bits with any number of threads", "[threads]") {
  for (const std::size_t size : {0U, 1U, 255U, 257U, 300'007U}) {
    std::vector<float> terms(size);
    for (std::size_t i = 0; i < size; ++i) terms[i] = 1.0F / static_cast<float>(i % 97 + 1);
    std::array<float, 3> sums{};
    std::size_t largest = 0;
    for (std::size_t at = 0; at < 3; ++at) {
      run_task(
          [&](heddle::recorder& r) {
            r.reduce(std::span{&sums[at], 1}, std::span{terms}, 1.0F, heddle::plus{});
            r.transform_reduce(std::span{&largest, 1}, size, 0, heddle::maximum{},
                               [](std::size_t i) { return i + 1; });
          },
          static_cast<int>(2 * at + 1));
      CHECK(std::bit_cast<std::uint32_t>(sums[at]) == std::bit_cast<std::uint32_t>(sums[0]));
      CHECK(largest == size);
    }
    const double exact = std::accumulate(terms.begin(), terms.end(), 1.0);
    CHECK(std::abs(sums[0] - exact) <= 1e-4 * exact);
  }
}

TEST_CASE("a switch takes no case for a value out of range") {
  std::int8_t selector = 0;
  const heddle::var<std::span<std::int8_t>> which{"which", std::span{&selector, 1}};
  std::vector<int> taken;
  const auto arm = [&taken](int number) {
    return [&taken, number](heddle::builder& body) {
      body.host("case", [&taken, number] { taken.push_back(number); });
    };
  };
  heddle::builder b;
  b.switch_on("switch", which.read(), arm(0), arm(1));
  heddle::cpu_executable step{b.build()};
  for (const int value : {1, -1, 2, 0}) {
    selector = static_cast<std::int8_t>(value);
    step.run();
  }
  CHECK(taken == std::vector{1, 0});
}
