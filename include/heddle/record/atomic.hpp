#pragma once

#include <atomic>
#include <type_traits>

#include <heddle/platform/config.hpp>
#include <heddle/platform/nvcc.hpp>

namespace heddle {
inline namespace HEDDLE_COMPILER_NAMESPACE {

/// Adds atomically, on either backend, and returns the old value. It orders no other memory, and
/// does not throw. It is for the bodies of tasks that name the target with `accumulate()`.
template <class T>
HEDDLE_HD T atomic_add(T& target, std::type_identity_t<T> value) {
  static_assert(
      std::is_arithmetic_v<T> && !std::is_const_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
      "heddle: atomic_add needs a writable integer or floating value of 4 or 8 bytes");
#if HEDDLE_DEVICE_PASS
  return detail::atomic_add_on_device<T>(target, value);
#else
  return std::atomic_ref<T>{target}.fetch_add(value, std::memory_order_relaxed);
#endif
}

/// The same, through a pointer.
template <class T>
HEDDLE_HD T atomic_add(T* target, std::type_identity_t<T> value) {
  return heddle::atomic_add(*target, value);
}

}  // namespace HEDDLE_COMPILER_NAMESPACE
}  // namespace heddle
