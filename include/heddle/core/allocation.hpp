#pragma once

#include <cstddef>
#include <cstring>
#include <new>
#include <utility>

#include <heddle/core/backend.hpp>
#include <heddle/detail/pages.hpp>

namespace heddle::detail {

inline void* allocate_host(std::size_t bytes) {
  void* const data = ::operator new(bytes, std::align_val_t{allocation_alignment});
  prefer_huge_pages(data, bytes);
  return std::memset(data, 0, bytes);
}

inline void deallocate_host(void* data) noexcept {
  ::operator delete(data, std::align_val_t{allocation_alignment});
}

/// Owns zeroed bytes from a backend.
class allocation {
public:
  allocation() = default;

  allocation(const backend_table& table, memory where, std::size_t bytes)
      : table_{&table},
        where_{where},
        data_{bytes == 0 ? nullptr : table.allocate(where, bytes)},
        bytes_{bytes} {}

  allocation(allocation&& other) noexcept { swap(other); }

  allocation& operator=(allocation&& other) noexcept {
    allocation{std::move(other)}.swap(*this);
    return *this;
  }

  ~allocation() {
    if (data_ != nullptr) table_->deallocate(where_, data_);
  }

  [[nodiscard]] void* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

private:
  void swap(allocation& other) noexcept {
    std::swap(table_, other.table_);
    std::swap(where_, other.where_);
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
  }

  const backend_table* table_ = nullptr;
  memory where_ = memory::device;
  void* data_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace heddle::detail
