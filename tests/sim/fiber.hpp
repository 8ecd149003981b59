#pragma once

#include <cstddef>

// Elsewhere each switch goes through ucontext, which makes a system call.
#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace sim::detail {

/// A call stack that can be suspended and continued. The sanitizers are told of each switch.
class fiber {
public:
  using entry_point = void (*)(void* data);

  /// Stands for the stack of the calling thread.
  fiber();
  /// Has a stack of its own, on which the first switch to it calls `entry`. That never returns.
  fiber(entry_point entry, void* data);
  fiber(const fiber&) = delete;
  fiber& operator=(const fiber&) = delete;
  /// Drops the stack without unwinding it. The fiber must not be the running one.
  ~fiber();

  /// Suspends this fiber, which must be the running one, and continues `next`.
  void switch_to(fiber& next);

private:
  static void start();
  void finish_switch();

  entry_point entry_ = nullptr;
  void* data_ = nullptr;
  void* mapping_ = nullptr;
#ifdef __x86_64__
  void* stack_pointer_ = nullptr;
#else
  ucontext_t context_{};
#endif
  fiber* previous_ = nullptr;
  const void* stack_ = nullptr;
  std::size_t stack_bytes_ = 0;
  void* asan_state_ = nullptr;
  void* tsan_state_ = nullptr;
};

}  // namespace sim::detail
