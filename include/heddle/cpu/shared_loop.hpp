#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <utility>

#include <heddle/cpu/spin.hpp>
#include <heddle/detail/flat_vector.hpp>
#include <heddle/record/operation.hpp>

namespace heddle::detail {

/// One loop at a time, spread over the seats of a job. Each seat starts on the same part at every
/// launch, so that its data stays in its cache, and then helps with the other parts.
class shared_loop {
public:
  explicit shared_loop(std::uint32_t seats) : seats_{seats}, parts_(seats) {}

  [[nodiscard]] bool wants_help() const noexcept { return open_.load(); }

  /// Does items `first` to the end. `call_helpers()` is called once others can join in.
  template <class CallHelpers>
  void run(const operation& op, std::uint64_t first, std::uint32_t seat, CallHelpers call_helpers) {
    const std::uint64_t chunk = chunk_size(op.count - first);
    // While another loop is being shared, the idle threads are busy with that one.
    while (taken_.exchange(true, std::memory_order_acquire)) {
      const std::uint64_t last = std::min(op.count, first + chunk);
      op.type->run(op, std::exchange(first, last), last);
      if (first == op.count) return;
    }
    open(op, first, chunk);
    call_helpers();
    work(seat);
    for (spinner pace; helpers_.load() != 0;) pace.spin_or_doze();
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    taken_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
  }

  /// `still_wanted()` is asked once the loop can no longer end unnoticed.
  template <class StillWanted>
  void help(std::uint32_t seat, StillWanted still_wanted) noexcept {
    helpers_.fetch_add(1);
    if (open_.load() && still_wanted()) work(seat);
    helpers_.fetch_sub(1);
  }

private:
  struct alignas(cache_line) part {
    std::atomic<std::uint64_t> next{0};
    std::uint64_t last = 0;
  };

  /// Whole cache lines and vectors where there are enough items.
  [[nodiscard]] std::uint64_t chunk_size(std::uint64_t items) const noexcept {
    const std::uint64_t share = items / ((items > (1U << 20U) ? 64U : 16U) * seats_) + 1;
    return share < 256 ? share : (share + 63) / 64 * 64;
  }

  void open(const operation& op, std::uint64_t first, std::uint64_t chunk) noexcept {
    op_ = &op;
    chunk_ = chunk;
    failed_.store(false, std::memory_order_relaxed);
    const std::uint64_t chunks = (op.count - first + chunk - 1) / chunk;
    for (std::uint32_t at = 0; at < seats_; ++at) {
      parts_[at].next.store(first + chunks * at / seats_ * chunk, std::memory_order_relaxed);
      parts_[at].last = std::min(op.count, first + chunks * (at + 1) / seats_ * chunk);
    }
    open_.store(true);
  }

  HEDDLE_NOINLINE void work(std::uint32_t seat) noexcept {
    try {
      for (std::uint32_t step = 0; step < seats_; ++step) {
        part& mine = parts_[(seat + step) % seats_];
        while (mine.next.load(std::memory_order_relaxed) < mine.last &&
               !failed_.load(std::memory_order_relaxed)) {
          const std::uint64_t first = mine.next.fetch_add(chunk_, std::memory_order_relaxed);
          if (first < mine.last) op_->type->run(*op_, first, std::min(mine.last, first + chunk_));
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    open_.store(false);
  }

  const std::uint32_t seats_;
  flat_vector<part> parts_;
  alignas(cache_line) std::atomic<bool> open_{false};
  std::atomic<bool> taken_{false};
  std::atomic<bool> failed_{false};
  std::atomic<std::uint32_t> helpers_{0};
  const operation* op_ = nullptr;
  std::uint64_t chunk_ = 1;
  std::exception_ptr failure_;
};

}  // namespace heddle::detail
