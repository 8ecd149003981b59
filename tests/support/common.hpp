#pragma once

#include <heddle/heddle.hpp>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace support {

using ints = std::span<int>;
using const_ints = std::span<const int>;
using Catch::Matchers::ContainsSubstring;

/// A variable with memory of its own.
struct int_array {
  int_array(std::string_view name, std::size_t size, heddle::backend where = heddle::cpu_backend(),
            heddle::memory kind = heddle::memory::device)
      : memory{where, size, kind}, view{name, memory.view()} {}

  [[nodiscard]] std::vector<int> values() const { return memory.to_vector(); }
  [[nodiscard]] int first() const { return values().front(); }

  heddle::buffer<int> memory;
  heddle::var<ints> view;
};

/// The message of the `Error` that `action` throws, or a text that says that it did not.
template <class Error = heddle::usage_error, class Action>
std::string message_of(Action action) {
  try {
    action();
  } catch (const Error& failure) {
    return failure.what();
  }
  return "nothing was thrown";
}

/// Waits for a condition. The limit only keeps a broken build from hanging.
template <class Condition>
bool eventually(Condition condition) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds{60};
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::microseconds{50});
  }
  return true;
}

/// Holds tasks back until the test lets them go.
class gate {
public:
  void pass() {
    ++arrivals_;
    eventually([this] { return open_.load(); });
  }
  void open() { open_ = true; }
  [[nodiscard]] bool reached(int count = 1) const {
    return eventually([&] { return arrivals_ >= count; });
  }

private:
  std::atomic<int> arrivals_{0};
  std::atomic<bool> open_{false};
};

struct add_value {
  HEDDLE_HD void operator()(std::size_t i) const { to[i] += value; }
  ints to;
  int value;
};

struct add_view {
  HEDDLE_HD void operator()(std::size_t i) const { to[i] += from[i] + 1; }
  ints to;
  const_ints from;
};

/// to += value
inline void add_to(heddle::recorder& r, int value, ints to) {
  r.for_each(to.size(), add_value{to, value});
}

/// to += 1
inline void increment(heddle::recorder& r, ints to) { add_to(r, 1, to); }

/// to = 1
inline void fill_ones(heddle::recorder& r, ints to) { r.fill(to, 1); }

/// to = from + 1
inline void successor(heddle::recorder& r, const_ints from, ints to) {
  r.fill(to, 0);
  r.for_each(to.size(), add_view{to, from});
}

}  // namespace support
