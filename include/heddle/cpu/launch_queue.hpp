#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

#include <heddle/cpu/indices.hpp>
#include <heddle/cpu/operation_runner.hpp>
#include <heddle/cpu/spin.hpp>
#include <heddle/detail/array_view.hpp>
#include <heddle/detail/flat_vector.hpp>
#include <heddle/sync/timeline.hpp>

namespace heddle::detail {

/// A first-in, first-out queue of items that are each for the start of a launch. It reuses its
/// memory, so a steady stream of launches does not allocate.
template <class Item>
class launch_items {
public:
  /// Makes sure that the next `count` pushes do not throw.
  void reserve_more(std::size_t count) {
    if (2 * head_ >= entries_.size()) {
      entries_.erase_range(0, head_);
      head_ = 0;
    }
    if (entries_.capacity() - entries_.size() < count) {
      entries_.reserve(2 * entries_.size() + count);
    }
  }

  void push(launch_number launch, const Item& item) {
    HEDDLE_ASSERT(entries_.empty() || entries_.back().launch <= launch);
    entries_.push_back({launch, item});
  }

  [[nodiscard]] bool has_item_for(launch_number launch) const noexcept {
    return head_ != entries_.size() && entries_[head_].launch <= launch;
  }

  /// The next item of a launch up to `launch`, or null. It is valid until the next `reserve_more`.
  [[nodiscard]] Item* pop(launch_number launch) noexcept {
    if (!has_item_for(launch)) return nullptr;
    return &entries_[head_++].item;
  }

private:
  struct entry {
    launch_number launch;
    Item item;
  };

  flat_vector<entry> entries_;
  std::size_t head_ = 0;
};

/// A node's new operations. Null makes it do nothing.
struct operation_patch {
  position_index position;
  const operation* chain;
};

/// The launches of one executable that are submitted and have not ended. They run one at a time, in
/// order, so two counts say which they are. With each goes what must happen at its start: patches
/// to the operation table, and waits for launches of other executables.
///
/// Any thread may call any member. One mutex guards all changes, and the atomics are for threads
/// that poll without it. Threads that can neither go on nor help sleep here. A sleeper counts
/// itself before it tests its condition, and a thread that makes the condition true reads that
/// count afterwards. Both are sequentially consistent, so no wake-up is lost, and none is paid for
/// while nobody sleeps.
class launch_queue {
public:
  /// `completed` is the timeline's count of launches that have ended. Only this queue changes it.
  explicit launch_queue(std::atomic<launch_number>& completed) noexcept : completed_{completed} {}

  /// Whether a launch waits for any thread to start it.
  [[nodiscard]] bool has_startable() const noexcept { return startable_.load(); }

  /// A hint only.
  [[nodiscard]] bool is_running() const noexcept {
    return running_.load(std::memory_order_relaxed);
  }

  /// Applies `patch_of(task)` for each task, in time for the next launch to be submitted and not
  /// before the earlier ones have ended. If it throws, it applies none.
  template <class PatchOf>
  void patch(operation_table& chains, array_view<const task_index> tasks, PatchOf patch_of) {
    const std::lock_guard lock{mutex_};
    const launch_number next = submitted_ + 1;
    const bool idle = has_ended(submitted_);
    if (idle) {
      apply_patches(chains, next);  // those that are still queued are older
    } else {
      patches_.reserve_more(tasks.size());
    }
    for (const task_index task : tasks) {
      const operation_patch change = patch_of(task);
      if (idle) {
        chains[change.position] = change.chain;
      } else {
        patches_.push(next, change);
      }
    }
  }

  /// Adds the next launch, and says whether a worker should be requested to start it. None is
  /// needed if the caller is about to wait, and so starts the launch itself. If it throws, it adds
  /// nothing.
  [[nodiscard]] bool submit(launch_number launch, array_view<const launch_ref> follows,
                            bool caller_waits) {
    const std::lock_guard lock{mutex_};
    HEDDLE_ASSERT(launch == submitted_ + 1);
    if (!follows.empty()) add_follows(launch, follows);
    submitted_ = launch;
    const bool needs_worker = !running_ && (!caller_waits || sleepers_.load() != 0);
    if (needs_worker) startable_.store(true);
    notify_sleepers();
    return needs_worker;
  }

  /// Counts a launch that could not be submitted as ended. All earlier ones must have ended.
  HEDDLE_COLD void skip(launch_number launch) noexcept {
    const std::lock_guard lock{mutex_};
    HEDDLE_ASSERT(launch == submitted_ + 1 && has_ended(submitted_));
    completed_.store(launch);
    submitted_ = launch;
    notify_sleepers();
  }

  /// Makes the next launch the running one, unless one is running or it comes after `until`. It
  /// then applies that launch's patches, and calls `await(other)`, without the lock, for each
  /// launch that it follows. After a true result, some thread must call `end_running`.
  template <class Await>
  [[nodiscard]] bool try_start(launch_number until, operation_table& chains, Await await) noexcept {
    std::unique_lock lock{mutex_};
    const launch_number launch = completed_.load(std::memory_order_relaxed) + 1;
    if (running_ || launch > submitted_ || launch > until) return false;
    running_ = true;
    if (startable_.load(std::memory_order_relaxed)) startable_.store(false);
    apply_patches(chains, launch);
    if (follows_.has_item_for(launch)) await_follows(lock, launch, await);
    return true;
  }

  /// The caller holds a worker slot, so it starts the next launch itself or requests a worker.
  HEDDLE_NOINLINE void end_running() noexcept {
    const std::lock_guard lock{mutex_};
    HEDDLE_ASSERT(running_);
    running_ = false;
    const launch_number ended = completed_.fetch_add(1) + 1;
    if (ended < submitted_) startable_.store(true);
    notify_sleepers();
  }

  /// Sleeps until `launch` has ended or `can_help()`. Whoever makes that true calls
  /// `wake_sleepers`.
  template <class CanHelp>
  void sleep(launch_number launch, CanHelp can_help) noexcept {
    std::unique_lock lock{mutex_};
    // This thread may have been expected to start a launch, and have found no free slot.
    if (!running_ && !has_ended(submitted_)) startable_.store(true);
    sleepers_.fetch_add(1);
    changed_.wait(lock, [&] { return has_ended(launch) || (submitted_ != 0 && can_help()); });
    sleepers_.fetch_sub(1);
  }

  void wake_sleepers() noexcept {
    if (sleepers_.load() == 0) return;
    // The lock keeps the signal from falling between a sleeper's test and its sleep.
    const std::lock_guard lock{mutex_};
    changed_.notify_all();
  }

private:
  [[nodiscard]] bool has_ended(launch_number launch) const noexcept {
    return completed_.load(std::memory_order_acquire) >= launch;
  }

  // The rest need the lock. What most launches do without is kept out of line.

  void notify_sleepers() noexcept {
    if (sleepers_.load() != 0) changed_.notify_all();
  }

  void apply_patches(operation_table& chains, launch_number launch) noexcept {
    while (const operation_patch* const change = patches_.pop(launch)) {
      chains[change->position] = change->chain;
    }
  }

  HEDDLE_NOINLINE void add_follows(launch_number launch, array_view<const launch_ref> follows) {
    follows_.reserve_more(follows.size());
    for (const launch_ref& other : follows) follows_.push(launch, other);
  }

  template <class Await>
  HEDDLE_NOINLINE void await_follows(std::unique_lock<std::mutex>& lock, launch_number launch,
                                     Await await) noexcept {
    while (launch_ref* const entry = follows_.pop(launch)) {
      const launch_ref other = std::move(*entry);
      lock.unlock();
      await(other);
      lock.lock();
    }
  }

  // Idle threads poll this cache line.
  alignas(cache_line) std::atomic<bool> startable_{false};

  alignas(cache_line) std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<launch_number>& completed_;
  std::atomic<bool> running_{false};
  std::atomic<std::uint32_t> sleepers_{0};
  launch_number submitted_ = 0;
  launch_items<operation_patch> patches_;
  launch_items<launch_ref> follows_;
};

}  // namespace heddle::detail
