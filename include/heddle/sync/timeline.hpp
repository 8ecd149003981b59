#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include <heddle/detail/format.hpp>
#include <heddle/error.hpp>
#include <heddle/platform/config.hpp>
#include <heddle/sync/processor.hpp>

namespace heddle::detail {

/// Launches of one executable are numbered from 1, and finish in that order.
using launch_number = std::uint64_t;

/// How far one executable's launches have come. Each backend has its own way to find out. Any
/// thread may call any member.
class timeline {
public:
  explicit timeline(processor where) noexcept : where_{where} {}
  timeline(const timeline&) = delete;
  timeline& operator=(const timeline&) = delete;
  virtual ~timeline() = default;

  /// Where the launches run.
  [[nodiscard]] processor runs_on() const noexcept { return where_; }

  /// Whether the launch has been seen to finish. It does not ask the backend.
  [[nodiscard]] bool known_reached(launch_number launch) const noexcept {
    return completed_.load(std::memory_order_acquire) >= launch;
  }

  /// Whether the launch has finished. It may ask the backend, and does not wait.
  [[nodiscard]] bool reached(launch_number launch) { return known_reached(launch) || poll(launch); }

  /// Waits until the launch has finished. Throws `usage_error` in one of its own tasks.
  HEDDLE_NOINLINE void wait_for(launch_number launch) {
    if (known_reached(launch)) return;
    if (is_running_here()) {
      fail<usage_error>("a task cannot wait for the launch that it is part of");
    }
    block(launch);
  }

  /// Asks that the latest launch stay observable by itself while later ones are issued.
  virtual void checkpoint() {}

  /// Keeps the first failure until it is taken.
  HEDDLE_COLD void note_failure(std::exception_ptr failure) noexcept {
    const std::lock_guard lock{failure_mutex_};
    if (failed_) return;
    failure_ = std::move(failure);
    failed_ = true;
  }

  /// Throws the kept failure, if there is one, and forgets it.
  void rethrow_failure() {
    if (failed_.load(std::memory_order_acquire)) take_and_rethrow();
  }

  /// While it lives, the current thread counts as running this executable's tasks. Guards nest,
  /// since a task may run another executable.
  class running_guard {
  public:
    explicit running_guard(const timeline& owner) noexcept : owner_{&owner}, outer_{innermost()} {
      innermost() = this;
    }
    running_guard(const running_guard&) = delete;
    running_guard& operator=(const running_guard&) = delete;
    ~running_guard() { innermost() = outer_; }

  private:
    friend timeline;
    const timeline* owner_;
    const running_guard* outer_;
  };

  /// Whether the current thread is inside one of this executable's tasks.
  [[nodiscard]] bool is_running_here() const noexcept {
    for (const running_guard* guard = innermost(); guard != nullptr; guard = guard->outer_) {
      if (guard->owner_ == this) return true;
    }
    return false;
  }

protected:
  /// The backend's side of `reached` and `wait_for`. Both advance `completed_`, and both may be
  /// called for a launch that has its number but is still being submitted.
  virtual bool poll(launch_number launch) = 0;
  virtual void block(launch_number launch) = 0;

  std::atomic<launch_number> completed_{0};

private:
  HEDDLE_SHARED_STATE static const running_guard*& innermost() noexcept {
    static thread_local const running_guard* guard = nullptr;
    return guard;
  }

  HEDDLE_COLD void take_and_rethrow() {
    std::exception_ptr failure;
    {
      const std::lock_guard lock{failure_mutex_};
      failure = std::exchange(failure_, nullptr);
      failed_ = false;
    }
    if (failure) std::rethrow_exception(failure);  // another thread may have been first
  }

  processor where_;
  std::mutex failure_mutex_;
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

/// A launch to wait for. It does not keep a destroyed executable's resources alive: an expired
/// `source` means that the launch is over.
struct launch_ref {
  std::weak_ptr<timeline> source;
  launch_number launch = 0;
};

}  // namespace heddle::detail
