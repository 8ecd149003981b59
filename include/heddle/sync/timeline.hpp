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

namespace heddle::detail {

/// Launches of one executable are numbered from 1.
using launch_number = std::uint64_t;

/// How far one executable's launches have come. Any thread may ask.
class timeline {
public:
  timeline() = default;
  timeline(const timeline&) = delete;
  timeline& operator=(const timeline&) = delete;
  virtual ~timeline() = default;

  [[nodiscard]] bool known_reached(launch_number launch) const noexcept {
    return completed_.load(std::memory_order_acquire) >= launch;
  }

  [[nodiscard]] bool reached(launch_number launch) { return known_reached(launch) || poll(launch); }

  void wait_for(launch_number launch) {
    if (known_reached(launch)) return;
    if (runs_here()) fail<usage_error>("a task cannot wait for the launch that it is part of");
    block(launch);
  }

  /// Makes later work on a backend's stream follow `launch`.
  virtual void order_stream(void* /*stream*/, launch_number launch) { wait_for(launch); }

  /// Asks that the latest launch stay observable by itself while later ones are issued.
  virtual void checkpoint() {}

  /// Keeps the first failure until it is taken.
  void note_failure(std::exception_ptr failure) noexcept {
    const std::lock_guard lock{failure_mutex_};
    if (!failed_.exchange(true)) failure_ = std::move(failure);
  }

  [[nodiscard]] std::exception_ptr take_failure() noexcept {
    if (!failed_.load(std::memory_order_acquire)) return nullptr;
    const std::lock_guard lock{failure_mutex_};
    failed_ = false;
    return std::exchange(failure_, nullptr);
  }

  /// Marks the current thread as running this executable's tasks.
  class presence {
  public:
    explicit presence(const timeline& owner) noexcept : owner_{&owner}, outer_{innermost()} {
      innermost() = this;
    }
    presence(const presence&) = delete;
    presence& operator=(const presence&) = delete;
    ~presence() { innermost() = outer_; }

  private:
    friend timeline;
    const timeline* owner_;
    const presence* outer_;
  };

  [[nodiscard]] bool runs_here() const noexcept {
    for (const presence* frame = innermost(); frame != nullptr; frame = frame->outer_) {
      if (frame->owner_ == this) return true;
    }
    return false;
  }

protected:
  /// Both may be called for a launch that has its number but is still being submitted.
  virtual bool poll(launch_number launch) = 0;
  virtual void block(launch_number launch) = 0;

  std::atomic<launch_number> completed_{0};

private:
  HEDDLE_SHARED_STATE static const presence*& innermost() noexcept {
    static thread_local const presence* frame = nullptr;
    return frame;
  }

  std::mutex failure_mutex_;
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

/// A launch to wait for. It does not keep a destroyed executable's resources alive.
struct launch_ref {
  std::weak_ptr<timeline> line;
  launch_number launch = 0;
};

}  // namespace heddle::detail
