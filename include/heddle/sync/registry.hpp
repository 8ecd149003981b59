#pragma once

// What all variables and executables of a process share. `registry::mutex` guards every mutable
// field here. It is never held while waiting for a launch or while running a closure.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include <heddle/detail/flat_vector.hpp>
#include <heddle/detail/graph_indices.hpp>
#include <heddle/detail/interval_tree.hpp>
#include <heddle/sync/timeline.hpp>

namespace heddle::detail {

struct subscriber;

/// Says that the launches `since` to `until` of one executable use a range of memory.
struct claim : interval {
  static constexpr launch_number no_end = ~launch_number{0};

  /// Whether the variable still holds this range, so that later launches will use it too.
  [[nodiscard]] bool is_open() const noexcept { return until == no_end; }

  subscriber* owner = nullptr;  // null while the claim is not in the registry
  launch_number since = 0;
  launch_number until = no_end;
  variable_index variable = variable_index::none;
  bool exact = false;  // see `memory_range::exact`
};

/// One executable's entry in the list of one variable's subscribers.
struct subscription {
  subscriber* owner = nullptr;
  subscription* next = nullptr;
  subscription** link = nullptr;  // the pointer that leads here; null if this is in no list
  variable_index variable = variable_index::none;
  bool changed = false;  // whether the variable is in its owner's `changed_variables`
};

/// What one executable knows of another whose launches must not overlap with its own.
struct conflict {
  subscriber* other = nullptr;
  std::size_t open_pairs = 0;       // pairs of conflicting claims that are both open
  launch_number last_closed = 0;    // its last launch under a conflicting claim that is closed
  launch_number last_followed = 0;  // its last launch that this executable follows already
};

/// An executable, as variables and other executables see it.
struct subscriber {
  std::shared_ptr<timeline> progress;
  launch_number issued = 0;                       // its latest launch
  flat_vector<variable_index> changed_variables;  // has room for all, so that `set` cannot fail
  std::atomic<bool> any_changed{false};           // may be read without the lock
  flat_vector<conflict> conflicts;
};

struct registry {
  std::mutex mutex;
  interval_tree claims;          // every node is a `claim`
  interval_tree device_buffers;  // the buffers that the host cannot reach
  /// Stands in for an address where a variable has none; no real address has the top bit set.
  std::atomic<std::uint64_t> next_identity{std::uint64_t{1} << 63U};
  std::atomic<std::uint32_t> next_builder{1};

  /// As `interval_tree::next`.
  [[nodiscard]] claim* next_claim(address_range range, overlaps which,
                                  const claim* after = nullptr) const noexcept {
    return static_cast<claim*>(claims.next(range, which, after));
  }
};

/// Holds an object whose destructor never runs. As a template, it is initialised at compile time
/// where the standard library's mutex allows that, and on first use elsewhere.
template <class T>
union never_destroyed {
  constexpr never_destroyed() : value{} {}
  ~never_destroyed() {}  // NOLINT(modernize-use-equals-default): a default one would be deleted
  T value;
};

/// Never destroyed, so that static variables and executables can outlive everything else.
HEDDLE_SHARED_STATE inline registry& the_registry() noexcept {
  static never_destroyed<registry> instance;
  return instance.value;
}

}  // namespace heddle::detail
