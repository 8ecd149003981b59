#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <system_error>
#include <thread>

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

/// The process's worker threads. They sleep until a client requests some of them, and clients are
/// served in the order of their requests. Any thread may call any member.
///
/// The queue is a list that is linked through the clients, so a request never allocates. One mutex
/// guards it. A worker counts itself into its client before it lets go of that mutex, and counts
/// itself out as its last access to the client, so `withdraw` knows when a client may be destroyed.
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
    std::uint32_t requested_ = 0;            // it is in the queue unless this is zero
    std::atomic<std::uint32_t> serving_{0};  // workers in `serve`
  };

  /// Never destroyed, so that static executables can use it to the end.
  HEDDLE_SHARED_STATE static thread_pool& shared() {
    static auto* const pool = new thread_pool;
    return *pool;
  }

  /// Makes sure of `threads` workers, or throws `error`. Beyond that, each client adds as many as
  /// it can use, up to the number of cores.
  HEDDLE_COLD HEDDLE_NOINLINE void reserve(std::uint32_t threads) {
    const std::lock_guard lock{mutex_};
    const std::uint32_t shared_limit = std::max(2U, core_count());
    const std::uint32_t target = std::max(threads, std::min(workers_ + threads, shared_limit));
    try {
      for (; workers_ < target; ++workers_) std::thread{[this] { work(); }}.detach();
    } catch (const std::system_error& cause) {
      if (workers_ < threads) fail<error>("cannot start {} threads: {}", threads, cause.what());
    }
  }

  /// Has `count` workers call `serve`, each as soon as it is free. It does not wait for them.
  HEDDLE_NOINLINE void request(client& asking, std::uint32_t count) noexcept {
    HEDDLE_ASSERT(count != 0);
    std::unique_lock lock{mutex_};
    if (asking.requested_ == 0) {
      asking.next_ = nullptr;
      link_to(nullptr) = &asking;
    }
    asking.requested_ += count;
    lock.unlock();
    requested_.fetch_add(count);
    for (std::uint32_t woken = 0; woken < count; ++woken) wake_.notify_one();
  }

  /// Whether some client waits for a worker. A hint only.
  [[nodiscard]] bool has_requests() const noexcept {
    return requested_.load(std::memory_order_relaxed) > 0;
  }

  /// Cancels the client's requests, and waits until no worker is in it. A worker that is still
  /// there may make a new request, so both are repeated.
  HEDDLE_COLD HEDDLE_NOINLINE void withdraw(client& leaving) noexcept {
    for (spinner wait;; wait.spin_or_sleep()) {
      const std::lock_guard lock{mutex_};
      if (leaving.requested_ != 0) {
        link_to(&leaving) = leaving.next_;
        requested_.fetch_sub(leaving.requested_);
        leaving.requested_ = 0;
      }
      if (leaving.serving_.load() == 0) return;
    }
  }

private:
  /// The pointer in the queue that points to `target`. Null gives the end of the queue.
  [[nodiscard]] client*& link_to(const client* target) noexcept {
    client** link = &queue_;
    while (*link != target) link = &(*link)->next_;
    return *link;
  }

  [[noreturn]] void work() noexcept {
    for (;;) {
      std::unique_lock lock{mutex_};
      wake_.wait(lock, [this] { return queue_ != nullptr; });
      client& asking = *queue_;
      --asking.requested_;
      if (asking.requested_ == 0) queue_ = asking.next_;
      requested_.fetch_sub(1);
      asking.serving_.fetch_add(1);
      lock.unlock();
      asking.serve();
      asking.serving_.fetch_sub(1);
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  client* queue_ = nullptr;
  std::uint32_t workers_ = 0;
  /// The sum over all clients. It is raised outside the lock, so it can be negative for a moment.
  alignas(cache_line) std::atomic<std::int64_t> requested_{0};
};

}  // namespace heddle::detail
