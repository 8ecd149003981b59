#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include <heddle/data/view_traits.hpp>
#include <heddle/detail/box.hpp>
#include <heddle/detail/flat_vector.hpp>
#include <heddle/detail/interval_tree.hpp>
#include <heddle/record/operation.hpp>
#include <heddle/sync/timeline.hpp>

// What variables and executables share. All mutable fields here are guarded by `registry::mutex`,
// which is never held while waiting for a launch or running a closure.

namespace heddle::detail {

enum class var_kind : std::uint8_t { parameter, view, token, temporary };

/// The erased type of a variable's value.
struct value_type {
  const operation_type* storage;
  void (*copy)(void* to, const void* from);
  memory_range (*memory)(const void* value);  // null without `view_traits::memory`
  std::size_t (*length)(const void* value);   // null unless the view can be sliced
};

struct tenant;

/// Says that launches `since` to `until` of one executable use a range of memory.
struct claim : interval {
  static constexpr launch_number still_bound = ~launch_number{0};

  tenant* owner = nullptr;  // null while the claim is not in the registry
  launch_number since = 0;
  launch_number until = still_bound;
  std::uint32_t slot = 0;
  bool exact = false;
};

/// One executable's subscription to one variable.
struct subscription {
  tenant* owner = nullptr;
  subscription* next = nullptr;
  subscription** link = nullptr;
  std::uint32_t slot = 0;
  bool changed = false;
};

/// Another executable whose launches conflict with this one's.
struct rival {
  tenant* other = nullptr;
  std::size_t conflicts = 0;   // pairs of conflicting claims that are both still bound
  launch_number through = 0;   // its last launch under a conflicting claim that has ended
  launch_number followed = 0;  // its last launch that this executable already follows
};

/// An executable as its variables see it.
struct tenant {
  std::shared_ptr<timeline> line;
  launch_number issued = 0;
  flat_vector<std::uint32_t> changed_slots;  // has room for every slot, so `set` cannot fail
  std::atomic<bool> any_changed{false};
  flat_vector<rival> rivals;
};

struct registry {
  std::mutex mutex;
  interval_tree claims;
  interval_tree device_buffers;
  /// Stands in for an address where a variable has none; no real address has the top bit set.
  std::atomic<std::uint64_t> next_identity{std::uint64_t{1} << 63U};
  std::atomic<std::uint32_t> next_builder{1};
};

/// Never destroyed, so that static variables and executables can outlive everything else.
HEDDLE_SHARED_STATE inline registry& the_registry() noexcept {
  union immortal {
    constexpr immortal() : value{} {}
    ~immortal() {}  // NOLINT(modernize-use-equals-default): a default one would be deleted
    registry value;
  };
  static immortal instance;
  return instance.value;
}

struct var_state : std::enable_shared_from_this<var_state> {
  var_state(std::string_view var_name, var_kind its_kind, const value_type* its_type)
      : name{var_name}, kind{its_kind}, type{its_type} {}

  const std::string name;
  const var_kind kind;
  const value_type* const type;  // null for a token

  const void* value = nullptr;  // null while unset
  std::uint64_t identity = the_registry().next_identity.fetch_add(1, std::memory_order_relaxed);
  subscription* subscribers = nullptr;
  flat_vector<launch_ref> earlier_uses;  // launches over memory that the variable once held

  /// The addresses by which launches that use this variable are ordered. May be empty.
  [[nodiscard]] interval_tree::query extent() const {
    if (kind == var_kind::token) return {identity, identity + 1};
    if (kind != var_kind::view || value == nullptr) return {0, 0};
    if (type->memory == nullptr) return {identity, identity + 1};
    return addresses(type->memory(value));
  }

  static interval_tree::query addresses(const memory_range& range) noexcept {
    const auto first = reinterpret_cast<std::uintptr_t>(range.data);
    if (range.bytes == 0) return {0, 0};
    return {first, first + range.bytes};
  }

  void notify() const noexcept {
    for (subscription* entry = subscribers; entry != nullptr; entry = entry->next) {
      if (entry->changed) continue;
      entry->changed = true;
      entry->owner->changed_slots.push_back(entry->slot);
      entry->owner->any_changed.store(true, std::memory_order_release);
    }
  }
};

template <class T>
constexpr value_type describe_value() {
  value_type type{&storage_type<T>,
                  [](void* to, const void* from) { ::new (to) T(*static_cast<const T*>(from)); },
                  nullptr, nullptr};
  if constexpr (located_view<T>) {
    type.memory = [](const void* value) -> memory_range {
      return view_traits<T>::memory(*static_cast<const T*>(value));
    };
  }
  if constexpr (sliceable_view<T>) {
    type.length = [](const void* value) -> std::size_t {
      return view_traits<T>::size(*static_cast<const T*>(value));
    };
  }
  return type;
}

template <class T>
inline constexpr value_type value_type_of = describe_value<T>();

}  // namespace heddle::detail
