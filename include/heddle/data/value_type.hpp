#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <typeinfo>

#include <heddle/data/view_traits.hpp>
#include <heddle/platform/compiler.hpp>

namespace heddle::detail {

enum class var_kind : std::uint8_t { parameter, view, token, temporary };

/// The type of a variable's value, as a table of functions. With it, all code that handles values
/// is compiled once and not for each type.
struct value_type {
  std::size_t size;
  std::size_t alignment;
  const std::type_info* identity;  // see `type_info_of`
  void (*copy)(void* to, const void* from);
  void (*move)(void* to, void* from) = nullptr;         // null if a copy does as well
  void (*destroy)(void* value) noexcept = nullptr;      // null if there is nothing to do
  memory_range (*memory)(const void* value) = nullptr;  // null without `view_traits::memory`
  std::size_t (*length)(const void* value) = nullptr;   // null unless the view can be sliced

  /// Each shared library may have its own table for one type.
  [[nodiscard]] bool is_same_as(const value_type& other) const noexcept {
    return this == &other || (size == other.size && same_type(identity, other.identity));
  }
};

template <class T>
void destroy_object(void* object) noexcept {
  static_cast<T*>(object)->~T();
}

template <class T>
constexpr value_type describe_value() {
  value_type type{sizeof(T), alignof(T), type_info_of<T>(),
                  [](void* to, const void* from) { ::new (to) T(*static_cast<const T*>(from)); }};
  if constexpr (!std::is_trivially_copyable_v<T>) {
    type.move = [](void* to, void* from) {
      ::new (to) T(static_cast<T&&>(*static_cast<T*>(from)));
    };
  }
  if constexpr (!std::is_trivially_destructible_v<T>) type.destroy = &destroy_object<T>;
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
