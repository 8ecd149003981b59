#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>

#include <heddle/cpu/dispatcher.hpp>
#include <heddle/cpu/launch_queue.hpp>
#include <heddle/cpu/thread_pool.hpp>
#include <heddle/cpu/worker_slots.hpp>
#include <heddle/cpu/worker_source.hpp>
#include <heddle/detail/array_view.hpp>
#include <heddle/sync/timeline.hpp>

namespace heddle::detail {

/// The timeline of one CPU executable, and the loop that its threads run.
///
/// Two kinds of thread work here: workers of the pool, which come on request, and callers that wait
/// for a launch. Each takes a worker slot, and then starts launches from the `launch_queue` and
/// runs batches of the `dispatcher`. It leaves when it has been idle for a while or, if it is a
/// caller, when its launch has ended. So `run()` on a chain of tasks involves no other thread.
///
/// Variables and other executables may hold the timeline for longer than the graph lives. Only
/// threads in `serve` or `block` look at the graph, and `close` waits for those.
class cpu_executor final : public timeline, public worker_source, public thread_pool::client {
public:
  explicit cpu_executor(std::uint32_t threads)
      : timeline{processor::host},
        pool_{thread_pool::shared()},
        slots_{threads},
        launches_{completed_} {}

  /// Starts the threads and makes the plans, before the first patch. The graph must live until
  /// `close`.
  void prepare(const declarations& declared, const schedule& nodes,
               const executable_options& options, bool keeps_order) {
    pool_.reserve(slots_.size());
    dispatcher_ =
        std::make_unique<dispatcher>(*this, *this, slots_, declared, nodes, options, keeps_order);
  }

  /// Needs `prepare`.
  [[nodiscard]] dispatcher& get_dispatcher() noexcept { return *dispatcher_; }

  /// Makes the launches that are not yet submitted use `patch_of(task)` for each of `tasks`.
  template <class PatchOf>
  void patch(array_view<const task_index> tasks, PatchOf patch_of) {
    launches_.patch(dispatcher_->chains(), tasks, patch_of);
  }

  /// Queues the next launch, to start after `follows`. If that throws, the launch counts as ended.
  void submit(launch_number launch, array_view<const launch_ref> follows, bool caller_waits) {
    try {
      if (launches_.submit(launch, follows, caller_waits)) request_workers(1);
    } catch (...) {
      wait_for(launch - 1);
      launches_.skip(launch);
      throw;
    }
  }

  /// Waits until all threads have left. Call it once the last launch has ended.
  void close() noexcept {
    closed_.store(true);
    pool_.withdraw(*this);
    spinner wait;
    while (waiting_callers_.load() != 0) wait.spin_or_sleep();
  }

  void request_workers(std::uint32_t count) noexcept override {
    const std::uint32_t reserved = slots_.reserve(count);
    if (reserved == 0) return;
    pool_.request(*this, reserved);
    // All of the pool's workers may be busy, so callers that wait get their chance too.
    launches_.wake_sleepers();
  }

  void serve() noexcept override {
    const worker_slot slot = slots_.take_for_worker();
    if (slot != worker_slot::none) {
      work_in(slot, forever);
    } else if (can_help()) {
      // A slot has come free since, and its thread may have counted on this one.
      request_workers(1);
    }
  }

private:
  /// The launch that a pool worker works until.
  static constexpr launch_number forever = ~launch_number{0};

  /// The count of ended launches is always up to date, so there is nothing more to ask.
  bool poll(launch_number /*launch*/) override { return false; }

  HEDDLE_NOINLINE void block(launch_number launch) override {
    // `close` reads this count after the last launch has ended, and both accesses here are
    // sequentially consistent: it waits for this thread, or this thread skips the loop.
    waiting_callers_.fetch_add(1);
    while (completed_.load() < launch) {
      const worker_slot slot = slots_.take_for_caller();
      if (slot != worker_slot::none) work_in(slot, launch);
      if (!known_reached(launch)) launches_.sleep(launch, [this] { return can_help(); });
    }
    waiting_callers_.fetch_sub(1);
  }

  [[nodiscard]] bool has_work() const noexcept {
    return launches_.has_startable() || dispatcher_->has_work();
  }

  [[nodiscard]] bool can_help() const noexcept { return slots_.has_free_slot() && has_work(); }

  /// Works until the launch `until` has ended, or there has been nothing to do for a while. Then it
  /// releases the slot.
  HEDDLE_NOINLINE void work_in(worker_slot slot, launch_number until) noexcept {
    // A launch whose caller said that it would wait is not announced as startable.
    if (until != forever) try_start(slot, until);
    while (!known_reached(until) && (has_work() || spin_for_work(slot, until))) {
      if (launches_.has_startable()) try_start(slot, until);
      const running_guard inside{*this};
      if (!known_reached(until) && dispatcher_->work(slot, until)) launches_.end_running();
    }
    slots_.release(slot);
    if (!has_work()) return;
    request_workers(1);
    launches_.wake_sleepers();
  }

  /// Polls for a short time, since the next batch or launch often comes sooner than a sleeping
  /// thread could wake. Says whether there is work.
  [[nodiscard]] bool spin_for_work(worker_slot slot, launch_number until) noexcept {
    const worker_slots::idle_guard idle{slots_};
    spinner wait;
    while (!should_leave(slot, until) && wait.spin()) {
      if (has_work()) return true;
    }
    return false;
  }

  /// Whether an idle thread should stop polling at once.
  [[nodiscard]] bool should_leave(worker_slot slot, launch_number until) const noexcept {
    if (until != forever) return known_reached(until);
    if (closed_.load(std::memory_order_relaxed) || pool_.has_requests()) return true;
    // Between launches, slot 0 is kept free for the next caller that waits.
    return slot == worker_slot{} && slots_.size() > 1 && !launches_.is_running();
  }

  /// Starts the next launch, if it is ready to and not after `until`, and works on it. A launch
  /// does not run at all if waiting for one that it follows has failed.
  HEDDLE_NOINLINE void try_start(worker_slot slot, launch_number until) noexcept {
    bool may_run = true;
    const auto await = [&](const launch_ref& other) {
      if (!try_wait_for(other)) may_run = false;
    };
    if (!launches_.try_start(until, dispatcher_->chains(), await)) return;
    const running_guard inside{*this};
    if (!may_run || dispatcher_->start(slot)) launches_.end_running();
  }

  /// False if the wait threw. The exception is kept for the next `wait` on this executable.
  [[nodiscard]] bool try_wait_for(const launch_ref& other) noexcept {
    try {
      if (const auto its_timeline = other.source.lock()) its_timeline->wait_for(other.launch);
      return true;
    } catch (...) {
      note_failure(std::current_exception());
      return false;
    }
  }

  thread_pool& pool_;
  std::unique_ptr<dispatcher> dispatcher_;
  std::atomic<bool> closed_{false};
  worker_slots slots_;
  launch_queue launches_;
  alignas(cache_line) std::atomic<std::uint32_t> waiting_callers_{0};  // threads in `block`
};

}  // namespace heddle::detail
