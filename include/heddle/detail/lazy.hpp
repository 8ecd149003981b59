#pragma once

#include <atomic>

namespace heddle::detail {

/// A value derived on first use, safely from several threads. Threads that race each make one and
/// all but the first discard theirs. A copy starts empty.
template <class T>
class lazy_value {
public:
  lazy_value() = default;
  lazy_value(const lazy_value& /*other*/) noexcept {}
  lazy_value(lazy_value&& other) noexcept : value_{other.value_.exchange(nullptr)} {}
  ~lazy_value() { reset(); }

  lazy_value& operator=(const lazy_value& other) noexcept {
    if (this != &other) reset();
    return *this;
  }
  lazy_value& operator=(lazy_value&& other) noexcept {
    delete value_.exchange(other.value_.exchange(nullptr));
    return *this;
  }

  template <class Make>
  [[nodiscard]] const T& get(Make make) const {
    const T* known = value_.load(std::memory_order_acquire);
    if (known != nullptr) return *known;
    const T* const made = new T{make()};
    if (value_.compare_exchange_strong(known, made)) return *made;
    delete made;
    return *known;
  }

  void reset() noexcept {
    if (value_.load(std::memory_order_relaxed) != nullptr) delete value_.exchange(nullptr);
  }

private:
  mutable std::atomic<const T*> value_{nullptr};
};

}  // namespace heddle::detail
