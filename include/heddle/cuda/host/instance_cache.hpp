#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <heddle/cuda/host/instance.hpp>

namespace heddle::detail {

/// The executable graphs of one executable. There is one, unless views take turns in a way that
/// changes many nodes: then each turn gets its own, up to a limit, and the patches stop.
class instance_cache {
public:
  static constexpr std::size_t capacity = 4;

  instance_cache(lowering& lower, std::size_t limit) noexcept : lower_{lower}, limit_{limit} {}

  /// Null before the first update, and after one that failed.
  [[nodiscard]] const instance* current() const noexcept {
    return ready_ ? kept_[0].get() : nullptr;
  }

  /// Keeps the current graph from being launched before the next update.
  void invalidate() noexcept { ready_ = false; }

  HEDDLE_NOINLINE void update(std::span<const std::uint32_t> tasks, cudaStream_t upload_stream,
                              update_report& report) {
    ready_ = false;
    ++clock_;
    while (count_ > 1 && idle_for(count_ - 1) > longest_idle) drop(count_ - 1);
    for (std::size_t at = 0; at < count_; ++at) kept_[at]->note_changes(tasks);
    const char* reason =
        lower_.source().has_been_updated() ? "the last update failed" : "this is the first update";
    for (std::size_t at = count_; at-- > 0;) {
      if (!kept_[at]->outlives_its_memory()) continue;
      drop(at);
      reason = "a copy or a capture named memory that may have been freed";
    }
    if (count_ != 0) reason = reuse(report);
    if (reason != nullptr) {
      kept_[count_] = box<instance>{new instance{lower_, upload_stream}};
      bring_to_front(count_++);
      report = {update_step::instantiate, report.tasks, kept_[0]->node_count(), reason};
    }
    kept_[0]->last_used = clock_;
    kept_[0]->layout = layout();
    ready_ = true;
  }

private:
  static constexpr std::uint64_t longest_idle = 64;  // updates

  [[nodiscard]] std::uint64_t idle_for(std::size_t at) const noexcept {
    return clock_ - kept_[at]->last_used;
  }

  [[nodiscard]] std::uint64_t layout() const noexcept { return lower_.source().bound().layout(); }

  void bring_to_front(std::size_t at) noexcept {
    for (; at != 0; --at) kept_[at].swap(kept_[at - 1]);
  }

  void drop(std::size_t at) noexcept {
    for (--count_; at != count_; ++at) kept_[at].swap(kept_[at + 1]);
    kept_[at] = {};
  }

  struct candidate {
    std::size_t index;
    std::size_t cost;
  };

  /// The graph that last ran over this very memory, or else the one that needs the fewest edits.
  /// Leaves its edits in `edits_`.
  candidate nearest() {
    for (std::size_t at = 0; at < count_; ++at) {
      if (kept_[at]->layout != layout()) continue;
      const std::size_t cost = kept_[at]->compare(edits_, instance::unreachable);
      if (cost != instance::unreachable) return {at, cost};
    }
    const std::size_t limit = count_ == 1 ? instance::unreachable : instance::few_nodes;
    candidate best{0, kept_[0]->compare(edits_, limit)};
    if (count_ == 1 || best.cost != instance::unreachable) return best;
    for (std::size_t at = count_; at-- > 0 && best.cost != 0;) {
      const std::size_t cost = kept_[at]->compare(trial_, best.cost);
      if (cost == instance::unreachable) continue;
      best = {at, cost};
      edits_.swap(trial_);
    }
    return best;
  }

  /// Updates a kept graph, or gives the reason for making another.
  const char* reuse(update_report& report) {
    constexpr const char* reshaped = "a task's operations changed in number, kind or shape";
    candidate best = nearest();
    if (best.cost == instance::unreachable) {
      while (count_ != 0) drop(0);
      return reshaped;
    }
    // What differs over the same memory, such as a time step, would differ in another graph too.
    if (best.cost > instance::few_nodes && kept_[best.index]->layout != layout()) {
      const bool came_back = report.tasks != 0 && 2 * lower_.source().bound().novelty() < best.cost;
      const bool again = std::exchange(came_back_before_, came_back);
      if (came_back && count_ > 1 && idle_for(count_ - 1) > capacity) {
        best.index = count_ - 1;
        if (kept_[best.index]->compare(edits_, instance::unreachable) == instance::unreachable) {
          drop(best.index);
          return reshaped;
        }
      } else if (came_back && (again || count_ > 1) && count_ < limit_) {
        return "views take turns, so each turn gets an executable graph of its own";
      }
    }
    bring_to_front(best.index);
    if (best.index != 0) report.reason = "a kept executable graph already has these values";
    const char* obstacle = nullptr;
    try {
      obstacle = kept_[0]->update(edits_, report);
    } catch (...) {
      drop(0);
      throw;
    }
    if (obstacle != nullptr) drop(0);
    return obstacle;
  }

  lowering& lower_;
  std::size_t limit_;
  box<instance> kept_[capacity];  // the latest first
  std::size_t count_ = 0;
  std::uint64_t clock_ = 0;
  bool ready_ = false;
  bool came_back_before_ = false;
  flat_vector<node_edit> edits_;
  flat_vector<node_edit> trial_;
};

}  // namespace heddle::detail
