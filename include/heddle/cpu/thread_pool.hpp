#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include <heddle/cpu/spin.hpp>
#include <heddle/detail/format.hpp>
#include <heddle/error.hpp>
#include <heddle/platform/config.hpp>
#include <heddle/platform/system.hpp>

namespace heddle::detail {

/// The cores that this thread may run on.
[[nodiscard]] inline std::uint32_t core_count() noexcept {
  if (const std::uint32_t allowed = allowed_core_count(); allowed != 0) return allowed;
  return std::max(1U, std::thread::hardware_concurrency());
}

/// The process's worker threads. They sleep until a client asks for some of them.
class thread_pool {
public:
  class client {
  public:
    /// Works until there is nothing to do. Called once for each thread that was requested.
    virtual void serve() noexcept = 0;

  protected:
    ~client() = default;

  private:
    friend thread_pool;
    client* next_ = nullptr;
    std::uint32_t wanted_ = 0;
    std::atomic<std::uint32_t> visitors_{0};
  };

  /// Never destroyed, so that static executables can use it to the end.
  HEDDLE_SHARED_STATE static thread_pool& shared() {
    static auto* const pool = new thread_pool;
    return *pool;
  }

  /// Makes sure of `threads` workers. Beyond that, clients add workers up to the number of cores.
  HEDDLE_COLD HEDDLE_NOINLINE void reserve(std::uint32_t threads) {
    const std::lock_guard lock{mutex_};
    const std::uint32_t target =
        std::max(threads, std::min(workers_ + threads, std::max(2U, core_count())));
    try {
      for (; workers_ < target; ++workers_) std::thread{[this] { work(); }}.detach();
    } catch (const std::system_error& cause) {
      if (workers_ < threads) fail<error>("cannot start {} threads: {}", threads, cause.what());
    }
  }

  HEDDLE_NOINLINE void request(client& asking, std::uint32_t count) noexcept {
    std::unique_lock lock{mutex_};
    if (asking.wanted_ == 0) {
      client** end = &queue_;
      while (*end != nullptr) end = &(*end)->next_;
      asking.next_ = nullptr;
      *end = &asking;
    }
    asking.wanted_ += count;
    lock.unlock();
    wanted_.fetch_add(count);
    for (std::uint32_t i = 0; i < count; ++i) wake_.notify_one();
  }

  /// Whether a client waits for a thread.
  [[nodiscard]] bool in_demand() const noexcept {
    return wanted_.load(std::memory_order_relaxed) > 0;
  }

  /// Returns once no worker is in the client, or will enter it.
  HEDDLE_COLD HEDDLE_NOINLINE void withdraw(client& leaving) noexcept {
    for (spinner pace;; pace.spin_or_doze()) {
      const std::lock_guard lock{mutex_};
      if (leaving.wanted_ != 0) {
        client** at = &queue_;
        while (*at != &leaving) at = &(*at)->next_;
        *at = leaving.next_;
        wanted_.fetch_sub(std::exchange(leaving.wanted_, 0U));
      }
      if (leaving.visitors_.load() == 0 && leaving.wanted_ == 0) return;
    }
  }

private:
  [[noreturn]] void work() noexcept {
    for (;;) {
      std::unique_lock lock{mutex_};
      wake_.wait(lock, [this] { return queue_ != nullptr; });
      client& asking = *queue_;
      if (--asking.wanted_ == 0) queue_ = asking.next_;
      wanted_.fetch_sub(1);
      asking.visitors_.fetch_add(1);
      lock.unlock();
      asking.serve();
      asking.visitors_.fetch_sub(1);
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  client* queue_ = nullptr;
  std::uint32_t workers_ = 0;
  alignas(cache_line) std::atomic<std::int64_t> wanted_{0};
};

}  // namespace heddle::detail
