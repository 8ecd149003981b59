#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <heddle/heddle.hpp>

namespace example {

/// A variable together with the buffer that it views.
template <class T>
class array : public heddle::var<std::span<T>> {
public:
  array(heddle::backend where, std::string_view name, std::size_t count = 0)
      : variable{name}, where_{where} {
    reset(count);
  }

  /// Replaces the contents with `count` zeroed elements.
  void reset(std::size_t count) { adopt({where_, count}); }

  void assign(std::span<const T> values) { adopt({where_, values}); }

  [[nodiscard]] std::vector<T> to_vector() const {
    this->wait();  // a buffer's copies do not wait for launches
    return memory_.to_vector();
  }

  // NOLINTNEXTLINE(performance-noexcept-swap): swapping variables may allocate
  friend void swap(array& left, array& right) {
    swap(static_cast<variable&>(left), static_cast<variable&>(right));
    std::swap(left.memory_, right.memory_);
  }

private:
  using variable = heddle::var<std::span<T>>;

  /// The old buffer's destructor waits for the launches that still use it.
  void adopt(heddle::buffer<T> fresh) {
    this->set(fresh.view());
    std::swap(memory_, fresh);
  }

  heddle::backend where_;
  heddle::buffer<T> memory_;
};

}  // namespace example
