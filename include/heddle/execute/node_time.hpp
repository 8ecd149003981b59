#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <heddle/execute/options.hpp>

namespace heddle::detail {

/// When one node of a launch ran, in seconds from the launch's start.
struct node_time {
  double start = 0;
  double duration = 0;  // of all its runs
  std::uint64_t runs = 0;
  std::uint32_t lane = 0;
};

/// Holds a named range open, if the user gave hooks.
class named_range {
public:
  named_range(const range_hooks& hooks, std::string_view name) noexcept {
    if (hooks.push != nullptr) open(hooks, name);
  }
  named_range(const named_range&) = delete;
  named_range& operator=(const named_range&) = delete;

  ~named_range() {
    if (pop_ != nullptr) pop_();
  }

private:
  void open(const range_hooks& hooks, std::string_view name) noexcept {
    char terminated[256] = {};
    name.copy(terminated, sizeof terminated - 1);
    hooks.push(terminated);
    pop_ = hooks.pop;
  }

  void (*pop_)() noexcept = nullptr;
};

}  // namespace heddle::detail
