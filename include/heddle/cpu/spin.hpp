#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>

#include <heddle/platform/compiler.hpp>

namespace heddle::detail {

inline constexpr std::size_t cache_line = 64;

using nanoseconds = std::int64_t;

[[nodiscard]] inline nanoseconds clock_now() noexcept {
  return std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

/// Paces a busy wait, and says when it has gone on long enough to sleep instead.
class spinner {
public:
  /// False once patience has run out.
  bool spin() noexcept {
    constexpr nanoseconds before_yielding = 20'000;
    constexpr nanoseconds patience = 200'000;
    if (++turns_ % 64 != 0) {
      relax_processor();
      return true;
    }
    const nanoseconds now = clock_now();
    if (turns_ == 64) since_ = now;
    // With more threads than cores, the one that is awaited may need this core.
    if (now - since_ > before_yielding) std::this_thread::yield();
    return now - since_ < patience;
  }

  /// For waits that nobody signals.
  void spin_or_doze() noexcept {
    if (!dozing_) dozing_ = !spin();
    if (dozing_) std::this_thread::sleep_for(std::chrono::microseconds{50});
  }

private:
  std::uint64_t turns_ = 0;
  nanoseconds since_ = 0;
  bool dozing_ = false;
};

class spin_lock {
public:
  void lock() noexcept {
    for (spinner pace; locked_.exchange(true, std::memory_order_acquire);) {
      while (locked_.load(std::memory_order_relaxed)) pace.spin_or_doze();
    }
  }

  void unlock() noexcept { locked_.store(false, std::memory_order_release); }

private:
  std::atomic<bool> locked_{false};
};

}  // namespace heddle::detail
