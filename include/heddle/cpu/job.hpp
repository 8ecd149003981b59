#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>

#include <heddle/cpu/dispatcher.hpp>
#include <heddle/cpu/thread_pool.hpp>
#include <heddle/execute/engine.hpp>

namespace heddle::detail {

/// Items that wait for a numbered launch to start, in the order of those numbers.
template <class Item>
class backlog {
public:
  void reserve_more(std::size_t count) {
    if (2 * head_ >= entries_.size()) {
      entries_.erase_range(0, head_);
      head_ = 0;
    }
    if (entries_.capacity() - entries_.size() < count)
      entries_.reserve(2 * entries_.size() + count);
  }

  void push(launch_number launch, const Item& item) { entries_.push_back({launch, item}); }

  /// The next item of a launch up to `launch`, or null.
  [[nodiscard]] Item* pop(launch_number launch) noexcept {
    if (head_ == entries_.size() || entries_[head_].launch > launch) return nullptr;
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

/// One CPU executable's queue of launches, and the threads that work on it: pool workers, and
/// whoever waits for it. A thread needs a seat to work, which bounds their number.
class cpu_job final : public crew, public thread_pool::client {
public:
  explicit cpu_job(std::uint32_t threads)
      : threads_{threads}, pool_{thread_pool::shared()}, seats_(threads) {}

  /// Before the first launch.
  void prepare(const engine& source, bool keeps_priorities) {
    pool_.reserve(threads_);
    work_ = box{new dispatcher{*this, source.declared(), source.plan(), threads_, source.options(),
                               keeps_priorities}};
  }

  [[nodiscard]] const dispatcher& work() const noexcept { return *work_; }

  /// Makes the launches that are not yet submitted use the present operations of `tasks`.
  HEDDLE_NOINLINE void patch(const engine& source, std::span<const std::uint32_t> tasks) {
    const std::lock_guard lock{mutex_};
    const bool idle = known_reached(submitted_);
    if (idle) apply_patches(submitted_ + 1);
    if (!idle) patches_.reserve_more(tasks.size());
    for (const std::uint32_t task : tasks) {
      const patch_entry entry{source.plan().place_of[task],
                              source.is_on(task) ? source.operations_of(task) : nullptr};
      if (idle) work_->set_operations(entry.place, entry.chain);
      if (!idle) patches_.push(submitted_ + 1, entry);
    }
  }

  /// A caller that waits starts the launch itself, so no other thread is troubled.
  HEDDLE_NOINLINE void submit(launch_number launch, std::span<const launch_ref> follows,
                              caller after) {
    std::unique_lock lock{mutex_};
    std::exception_ptr failure;
    try {
      if (!follows.empty()) follows_.reserve_more(follows.size());
      for (const launch_ref& other : follows) follows_.push(launch, other);
    } catch (...) {
      failure = std::current_exception();
      // It counts as done once all before it are.
      lock.unlock();
      wait_for(launch - 1);
      lock.lock();
      completed_.store(launch);
    }
    submitted_ = launch;
    const bool offer = !failure && !running_ && (after == caller::goes_on || sleepers_.load() != 0);
    if (offer) startable_.store(true);
    if (sleepers_.load() != 0) changed_.notify_all();
    lock.unlock();
    if (failure) std::rethrow_exception(failure);
    if (offer) call_for_help(1);
  }

  /// After the last launch. From then on no thread looks at the graph.
  void close() noexcept {
    closed_.store(true);
    pool_.withdraw(*this);
    for (spinner pace; guests_.load() != 0;) pace.spin_or_doze();
  }

  void call_for_help(std::uint32_t count) noexcept override {
    std::uint32_t staff = staff_.load();
    if (staff >= threads_) return;
    const std::uint32_t idle = idle_.load();
    if (count <= idle) return;
    std::uint32_t more = 0;
    do {
      if (staff >= threads_) return;
      more = std::min(count - idle, threads_ - staff);
    } while (!staff_.compare_exchange_weak(staff, staff + more));
    pool_.request(*this, more);
    wake_sleepers();
  }

  [[nodiscard]] bool short_handed() const noexcept override { return staff_.load() < threads_; }

  void launch_finished() noexcept override {
    const std::lock_guard lock{mutex_};
    running_ = false;
    if (completed_.fetch_add(1) + 1 < submitted_) startable_.store(true);
    if (sleepers_.load() != 0) changed_.notify_all();
  }

  void serve() noexcept override {
    // Workers fill the seats from the top, which leaves seat 0 to a caller.
    for (std::uint32_t seat = threads_; seat-- > 0;) {
      if (!seats_[seat].exchange(true)) return sit(seat, forever);
    }
    staff_.fetch_sub(1);
    if (has_free_seat() && has_work()) call_for_help(1);
  }

private:
  static constexpr launch_number forever = ~launch_number{0};

  struct patch_entry {
    std::uint32_t place;
    const operation* chain;
  };

  bool poll(launch_number /*launch*/) override { return false; }

  HEDDLE_NOINLINE void block(launch_number launch) override {
    guests_.fetch_add(1);
    while (completed_.load() < launch) {
      std::uint32_t seat = 0;
      while (seat < threads_ && seats_[seat].exchange(true)) ++seat;
      if (seat < threads_) {
        staff_.fetch_add(1);
        sit(seat, launch);
      }
      if (!known_reached(launch)) sleep_until_useful(launch);
    }
    guests_.fetch_sub(1);
  }

  void sleep_until_useful(launch_number launch) noexcept {
    std::unique_lock lock{mutex_};
    if (!running_ && !known_reached(submitted_)) startable_.store(true);
    sleepers_.fetch_add(1);
    changed_.wait(lock, [&] {
      return known_reached(launch) || (submitted_ != 0 && has_free_seat() && has_work());
    });
    sleepers_.fetch_sub(1);
  }

  void wake_sleepers() noexcept {
    if (sleepers_.load() == 0) return;
    const std::lock_guard lock{mutex_};
    changed_.notify_all();
  }

  [[nodiscard]] bool has_free_seat() const noexcept {
    for (std::uint32_t seat = 0; seat < threads_; ++seat) {
      if (!seats_[seat].load()) return true;
    }
    return false;
  }

  [[nodiscard]] bool has_work() const noexcept { return startable_.load() || work_->has_work(); }

  /// Works until `until` is reached, or there has been nothing to do for a while.
  HEDDLE_NOINLINE void sit(std::uint32_t seat, launch_number until) noexcept {
    if (until != forever) try_start(seat, until);
    while (!known_reached(until) && (has_work() || await_work(seat, until))) {
      if (startable_.load()) try_start(seat, until);
      const presence inside{*this};
      if (!known_reached(until)) work_->step(seat, until);
    }
    seats_[seat].store(false);
    staff_.fetch_sub(1);
    if (!has_work()) return;
    call_for_help(1);
    wake_sleepers();
  }

  /// A worker stays for a moment after a launch, since the next one often comes at once.
  bool await_work(std::uint32_t seat, launch_number until) noexcept {
    const auto should_leave = [&] {
      if (until != forever) return known_reached(until);
      return closed_.load(std::memory_order_relaxed) || pool_.in_demand() ||
             (seat == 0 && threads_ > 1 && !running_.load(std::memory_order_relaxed));
    };
    // Others look at the count only while there are empty seats.
    const bool counted = staff_.load(std::memory_order_relaxed) < threads_;
    if (counted) idle_.fetch_add(1);
    bool found = false;
    for (spinner pace; !found && !should_leave() && pace.spin();) found = has_work();
    if (counted) idle_.fetch_sub(1);
    return found;
  }

  void apply_patches(launch_number launch) noexcept {
    while (const patch_entry* entry = patches_.pop(launch)) {
      work_->set_operations(entry->place, entry->chain);
    }
  }

  HEDDLE_NOINLINE void try_start(std::uint32_t seat, launch_number until) noexcept {
    std::unique_lock lock{mutex_};
    const launch_number launch = completed_.load(std::memory_order_relaxed) + 1;
    if (running_ || launch > submitted_ || launch > until) return;
    running_ = true;
    if (startable_.load(std::memory_order_relaxed)) startable_.store(false);
    apply_patches(launch);
    bool safe = true;
    while (launch_ref* const entry = follows_.pop(launch)) {
      const launch_ref other = std::move(*entry);
      lock.unlock();
      try {
        if (const auto line = other.line.lock()) line->wait_for(other.launch);
      } catch (...) {
        note_failure(std::current_exception());
        safe = false;
      }
      lock.lock();
    }
    lock.unlock();
    const presence inside{*this};
    safe ? work_->start(seat) : launch_finished();
  }

  const std::uint32_t threads_;
  thread_pool& pool_;
  flat_vector<std::atomic<bool>> seats_;
  box<dispatcher> work_;

  alignas(cache_line) std::atomic<bool> startable_{false};  // a launch waits for any thread
  std::atomic<bool> closed_{false};
  alignas(cache_line) std::atomic<std::uint32_t> staff_{0};  // threads in a seat, or sent for
  std::atomic<std::uint32_t> idle_{0};
  std::atomic<std::uint32_t> sleepers_{0};
  std::atomic<std::uint32_t> guests_{0};

  alignas(cache_line) std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> running_{false};
  launch_number submitted_ = 0;
  backlog<patch_entry> patches_;
  backlog<launch_ref> follows_;
};

}  // namespace heddle::detail
