#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <type_traits>
#include <vector>

#include <heddle/data/allocation.hpp>
#include <heddle/data/backend.hpp>
#include <heddle/data/uses.hpp>

namespace heddle {
namespace detail {

/// The memory of a `buffer`. Device memory is listed in the registry, so that the CPU backend can
/// refuse it instead of crashing on it.
class buffer_storage {
public:
  buffer_storage(backend where, memory kind, std::size_t count, std::size_t element_size)
      : table_{table_of(where)},
        memory_{source_of(table_, kind), checked_bytes(count, element_size)},
        listed_{table_.is_cuda && kind == memory::device && count != 0} {
    if (!listed_) return;
    listing_.first = range().first;
    listing_.last = range().last;
    const std::lock_guard lock{the_registry().mutex};
    the_registry().device_buffers.insert(listing_);
  }

  buffer_storage(const buffer_storage&) = delete;
  buffer_storage& operator=(const buffer_storage&) = delete;

  HEDDLE_NOINLINE ~buffer_storage() {
    try {
      flat_vector<launch_ref> uses;
      {
        const std::lock_guard lock{the_registry().mutex};
        if (listed_) the_registry().device_buffers.erase(listing_);
        note_uses(uses, range());
      }
      wait_for_all(uses);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the executable reports a failed launch
    }
  }

  [[nodiscard]] void* data() const noexcept { return memory_.data(); }
  [[nodiscard]] std::size_t bytes() const noexcept { return memory_.bytes(); }
  void copy(void* to, const void* from) const { table_.copy(to, from, bytes(), memory_.device()); }

private:
  static std::size_t checked_bytes(std::size_t count, std::size_t element_size) {
    if (count > static_cast<std::size_t>(PTRDIFF_MAX) / element_size) {
      fail<usage_error>("a buffer of {} elements of {} bytes is too large", count, element_size);
    }
    return count * element_size;
  }

  [[nodiscard]] interval_tree::query range() const noexcept {
    return var_state::addresses({data(), bytes()});
  }

  const backend_table& table_;
  allocation memory_;
  interval listing_;
  bool listed_;
};

}  // namespace detail

/// Owns `size()` zeroed elements. Construction and copies are complete on return, and do not wait
/// for launches. The destructor waits for launches that use the memory through a variable, and
/// CUDA may make it wait for all other work on the device too.
template <class T>
class buffer {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= detail::allocation_alignment,
                "heddle: a buffer holds trivially copyable elements, aligned to at most 256 bytes");

public:
  buffer() = default;

  buffer(backend where, std::size_t count, memory kind = memory::device)
      : storage_{new detail::buffer_storage{where, kind, count, sizeof(T)}} {}

  buffer(backend where, std::span<const T> values, memory kind = memory::device)
      : buffer{where, values.size(), kind} {
    copy_from(values);
  }

  [[nodiscard]] std::size_t size() const noexcept {
    return storage_ ? storage_->bytes() / sizeof(T) : 0;
  }
  [[nodiscard]] T* data() noexcept { return elements(); }
  [[nodiscard]] const T* data() const noexcept { return elements(); }
  [[nodiscard]] std::span<T> view() noexcept { return {data(), size()}; }
  [[nodiscard]] std::span<const T> view() const noexcept { return {data(), size()}; }

  void copy_from(std::span<const T> values) {
    if (matches(values.size())) storage_->copy(data(), values.data());
  }

  void copy_to(std::span<T> values) const {
    if (matches(values.size())) storage_->copy(values.data(), data());
  }

  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<T> values(size());
    copy_to(values);
    return values;
  }

private:
  [[nodiscard]] T* elements() const noexcept {
    return storage_ ? static_cast<T*>(storage_->data()) : nullptr;
  }

  /// Throws unless the sizes agree, and says whether there is anything to copy.
  [[nodiscard]] bool matches(std::size_t count) const {
    if (count != size()) {
      detail::fail<usage_error>("cannot copy between a buffer of {} elements and a range of {}",
                                size(), count);
    }
    return count != 0;
  }

  detail::box<detail::buffer_storage> storage_;
};

}  // namespace heddle
