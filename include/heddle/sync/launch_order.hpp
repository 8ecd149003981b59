#pragma once

#include <cstddef>
#include <mutex>
#include <string_view>

#include <heddle/detail/array_view.hpp>
#include <heddle/sync/registry.hpp>

namespace heddle::detail {

/// Numbers one executable's launches, and finds the launches of other executables that each must
/// follow. Both happen in one step under the registry's lock, so all executables agree on the order
/// of conflicting launches, and no two wait for each other. One thread at a time may use it.
class launch_order {
public:
  /// `graph_name` is for messages, and outlives this.
  launch_order(subscriber& self, std::string_view graph_name) noexcept
      : self_{self}, graph_name_{graph_name} {}

  /// Gives the next launch its number, and fills `predecessors`. Throws `usage_error` if the
  /// calling thread is inside a task that the launch would have to wait for.
  HEDDLE_NOINLINE launch_number begin_launch() {
    predecessors_.clear();
    predecessors_.reserve(conflict_count_);  // so that it rarely allocates under the lock
    const std::lock_guard lock{the_registry().mutex};
    conflict_count_ = self_.conflicts.size();
    for (const conflict& entry : self_.conflicts) {
      const std::shared_ptr<timeline>& theirs = entry.other->progress;
      const launch_number needed = last_conflicting(entry);
      if (needed <= entry.last_followed || theirs->known_reached(needed)) continue;
      if (theirs->is_running_here()) {
        fail<usage_error>(
            "a task cannot launch graph \"{}\", which must wait for that task's graph",
            graph_name_);
      }
      predecessors_.push_back({theirs, needed});
    }
    for (conflict& entry : self_.conflicts) entry.last_followed = last_conflicting(entry);
    return ++self_.issued;
  }

  /// What the launch that was begun last must follow, besides this executable's earlier launches.
  [[nodiscard]] array_view<const launch_ref> predecessors() const noexcept { return predecessors_; }

  /// Says that the launch that was begun last may not have followed anything.
  HEDDLE_COLD void launch_failed() noexcept {
    const std::lock_guard lock{the_registry().mutex};
    for (conflict& entry : self_.conflicts) entry.last_followed = 0;
  }

private:
  static launch_number last_conflicting(const conflict& entry) noexcept {
    return entry.open_pairs != 0 ? entry.other->issued : entry.last_closed;
  }

  subscriber& self_;
  std::string_view graph_name_;
  flat_vector<launch_ref> predecessors_;
  std::size_t conflict_count_ = 0;  // at the last launch
};

}  // namespace heddle::detail
