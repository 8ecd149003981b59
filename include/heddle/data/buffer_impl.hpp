#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

#include <heddle/data/allocation.hpp>
#include <heddle/data/buffer.hpp>
#include <heddle/sync/pending_launches.hpp>

namespace heddle::detail {

/// The memory of a `buffer`. If the host cannot reach it, it is listed in the registry, so that a
/// backend on the host can refuse it instead of crashing on it.
class buffer_storage {
public:
  buffer_storage(const backend_table& table, memory kind, std::size_t bytes)
      : table_{table},
        memory_{source_of(table, kind), bytes},
        is_listed_{table.runs_on == processor::device && kind == memory::device && bytes != 0} {
    listing_.range = address_range::of(memory_.data(), bytes);
    if (!is_listed_) return;
    const std::lock_guard lock{the_registry().mutex};
    the_registry().device_buffers.insert(listing_);
  }

  buffer_storage(const buffer_storage&) = delete;
  buffer_storage& operator=(const buffer_storage&) = delete;

  ~buffer_storage() {
    try {
      pending_launches users;
      {
        const std::lock_guard lock{the_registry().mutex};
        if (is_listed_) the_registry().device_buffers.erase(listing_);
        users.add_users_of(listing_.range);
      }
      users.wait();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the executable reports a failed launch
    }
  }

  [[nodiscard]] void* data() const noexcept { return memory_.data(); }

  void copy(void* to, const void* from) const {
    table_.copy(to, from, memory_.bytes(), memory_.device());
  }

private:
  const backend_table& table_;
  allocation memory_;
  interval listing_;
  bool is_listed_;
};

HEDDLE_NOINLINE HEDDLE_ENTRY untyped_buffer::untyped_buffer(backend where, memory kind,
                                                            std::size_t count,
                                                            std::size_t element_size)
    : size_{count} {
  if (count > static_cast<std::size_t>(PTRDIFF_MAX) / element_size) {
    fail<usage_error>("a buffer of {} elements of {} bytes is too large", count, element_size);
  }
  storage_ = new buffer_storage{table_of(where), kind, count * element_size};
  data_ = storage_->data();
}

HEDDLE_ENTRY untyped_buffer::untyped_buffer(untyped_buffer&& other) noexcept { swap(other); }

HEDDLE_ENTRY untyped_buffer& untyped_buffer::operator=(untyped_buffer&& other) noexcept {
  untyped_buffer taken{std::move(other)};
  swap(taken);
  return *this;
}

HEDDLE_NOINLINE HEDDLE_ENTRY untyped_buffer::~untyped_buffer() { delete storage_; }

HEDDLE_ENTRY void untyped_buffer::copy(void* to, const void* from, std::size_t count) const {
  if (count != size_) {
    fail<usage_error>("cannot copy between a buffer of {} elements and a range of {}", size_,
                      count);
  }
  if (count != 0) storage_->copy(to, from);
}

HEDDLE_ENTRY void untyped_buffer::swap(untyped_buffer& other) noexcept {
  std::swap(storage_, other.storage_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
}

}  // namespace heddle::detail
