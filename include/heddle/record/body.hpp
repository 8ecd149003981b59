#pragma once

#include <atomic>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

#include <heddle/platform/compiler.hpp>
#include <heddle/platform/config.hpp>

// The callables that loops run: where each can run, and when two are the same.

namespace heddle {
namespace detail {

#if defined(__NVCC__) && defined(__CUDACC_EXTENDED_LAMBDA__)
template <class F>
inline constexpr bool is_device_lambda = __nv_is_extended_device_lambda_closure_type(F);
template <class F>
inline constexpr bool is_dual_lambda = __nv_is_extended_host_device_lambda_closure_type(F);
#else
template <class F>
inline constexpr bool is_device_lambda = false;
template <class F>
inline constexpr bool is_dual_lambda = false;
#endif

/// heddle's own composite bodies carry this tag, and say where they run and how they compare.
struct composite_body {};

template <class F>
concept composite = requires { requires std::is_same_v<typename F::body_tag, composite_body>; };

template <class F>
constexpr bool runs_on_host() {
  if constexpr (composite<F>) {
    return F::on_host;
  } else {
    return !is_device_lambda<F>;
  }
}

template <class F>
constexpr bool runs_on_device() {
  if constexpr (composite<F>) {
    return F::on_device;
  } else {
    return !std::is_pointer_v<F>;  // a host function's address means nothing on the device
  }
}

#if defined(__CUDACC__)
/// nvcc rejects a call of a host function only in a function that is `__device__` alone. Anywhere
/// else it leaves the call out of the kernel. Its error quotes this function's name.
template <class F, class... Args>
__device__ decltype(auto) mark_the_body_HEDDLE_HD_or_wrap_it_in_host_only(const F& body,
                                                                          Args&&... args) {
  return body(static_cast<Args&&>(args)...);
}
#endif

/// Calls a user's body. All code that may run on the device calls bodies through this.
HEDDLE_ANY_SIDE
template <class F, class... Args>
HEDDLE_HD decltype(auto) call_body(const F& body, Args&&... args) {
#if defined(__CUDA_ARCH__)
  if constexpr (runs_on_device<F>()) {
    return mark_the_body_HEDDLE_HD_or_wrap_it_in_host_only(body, static_cast<Args&&>(args)...);
  } else
#endif
  {
    return body(static_cast<Args&&>(args)...);
  }
}

/// nvcc wraps a host-and-device lambda as its captures followed by a pointer to a heap copy of
/// them. That layout is not documented, so it is checked once per type: two live copies must
/// differ in the last word and nowhere else. If they do not, the lambda counts as changed.
template <class F>
bool only_last_word_varies(const F& sample) {
  constexpr std::size_t captures = sizeof(F) - sizeof(void*);
  alignas(F) unsigned char room[2][sizeof(F)] = {};
  keep_stores(room);  // the zeroes in the padding
  const F* const first = ::new (room[0]) F(sample);
  const F* second = nullptr;
  try {
    second = ::new (room[1]) F(sample);
  } catch (...) {
    first->~F();
    throw;
  }
  const bool as_expected =
      std::memcmp(room[0], room[1], captures) == 0 && std::memcmp(room[0], room[1], sizeof(F)) != 0;
  second->~F();
  first->~F();
  return as_expected;
}

/// Whether two values are known to behave alike.
template <class F>
bool same_value(const F& left, const F& right) {
  const void* const left_bytes = std::addressof(left);
  const void* const right_bytes = std::addressof(right);
  if constexpr (composite<F>) {
    return F::same(left, right);
  } else if constexpr (std::is_empty_v<F>) {
    return true;
  } else if constexpr (is_dual_lambda<F>) {
    static const bool comparable = only_last_word_varies(left);
    return comparable && std::memcmp(left_bytes, right_bytes, sizeof(F) - sizeof(void*)) == 0;
  } else if constexpr (std::is_trivially_copyable_v<F>) {
    return std::memcmp(left_bytes, right_bytes, sizeof(F)) == 0;
  } else {
    return false;
  }
}

template <class F, bool OnHost>
struct one_sided {
  using body_tag = composite_body;
  static constexpr bool on_host = OnHost;
  static constexpr bool on_device = !OnHost;
  static bool same(const one_sided& left, const one_sided& right) {
    return same_value(left.body, right.body);
  }

  HEDDLE_ANY_SIDE
  template <class... Args>
  HEDDLE_HD decltype(auto) operator()(Args&&... args) const {
    if constexpr (OnHost) {
      return body(static_cast<Args&&>(args)...);
    } else {
      return detail::call_body(body, static_cast<Args&&>(args)...);
    }
  }

  F body;
};

}  // namespace detail

/// Wraps a body that only the CUDA backend can run. The CPU backend refuses it by task name.
template <class F>
[[nodiscard]] detail::one_sided<F, false> device_only(F body) {
  return {std::move(body)};
}

/// Wraps a body that only the CPU backend can run. The CUDA backend refuses it by task name.
template <class F>
[[nodiscard]] detail::one_sided<F, true> host_only(F body) {
  return {std::move(body)};
}

inline namespace HEDDLE_COMPILER_NAMESPACE {

/// Adds atomically, on either backend, and returns the old value. It orders no other memory.
template <class T>
HEDDLE_HD T atomic_add(T& target, std::type_identity_t<T> value) {
  static_assert(
      std::is_arithmetic_v<T> && !std::is_const_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
      "heddle: atomic_add needs a writable integer or floating value of 4 or 8 bytes");
#if defined(__CUDA_ARCH__)
  using word = std::conditional_t<std::is_floating_point_v<T>, T,
                                  std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>>;
  const auto addend = static_cast<word>(value);
  // A map may hand its function a copy of an element, which no other thread sees.
  if (__isLocal(&target)) {
    return std::exchange(target, static_cast<T>(static_cast<word>(target) + addend));
  }
  // nvcc warns of an atomic on such a copy even where it cannot be reached, so both branches keep
  // it from tracing the address. The first still lets it pick the instruction for global memory.
  void* address = &target;
  if (__isGlobal(address)) {
    std::size_t global = __cvta_generic_to_global(address);
    asm("" : "+l"(global));
    return static_cast<T>(atomicAdd(static_cast<word*>(__cvta_global_to_generic(global)), addend));
  }
  asm("" : "+l"(address));
  return static_cast<T>(atomicAdd(static_cast<word*>(address), addend));
#else
  return std::atomic_ref<T>{target}.fetch_add(value, std::memory_order_relaxed);
#endif
}

template <class T>
HEDDLE_HD T atomic_add(T* target, std::type_identity_t<T> value) {
  return atomic_add(*target, value);
}

}  // namespace HEDDLE_COMPILER_NAMESPACE
}  // namespace heddle
