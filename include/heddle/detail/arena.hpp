#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include <heddle/platform/config.hpp>
#include <heddle/platform/system.hpp>

namespace heddle::detail {

/// A bump allocator. Its memory is released only when it is destroyed.
class arena {
public:
  arena() = default;
  arena(const arena&) = delete;
  arena& operator=(const arena&) = delete;

  ~arena() {
    while (chunks_ != nullptr) {
      chunk* const next = chunks_->next;
      ::operator delete(chunks_);
      chunks_ = next;
    }
  }

  [[nodiscard]] void* allocate(std::size_t bytes, std::size_t alignment) {
    if (padding(alignment) + bytes > left_) grow(bytes + alignment + 1024 + total_ / 8);
    const std::size_t taken = padding(alignment) + bytes;
    cursor_ += taken;
    left_ -= taken;
    return cursor_ - bytes;
  }

  [[nodiscard]] std::size_t used() const noexcept { return total_ - left_; }

  /// One large chunk wastes less than many growing ones, and can have huge pages.
  void reserve_for_use(std::size_t bytes) {
    if (bytes > 2 * left_) grow(bytes);
  }

private:
  struct chunk {
    chunk* next;
  };

  [[nodiscard]] std::size_t padding(std::size_t alignment) const noexcept {
    return (0 - reinterpret_cast<std::uintptr_t>(cursor_)) & (alignment - 1);
  }

  HEDDLE_NOINLINE void grow(std::size_t bytes) {
    total_ -= left_;
    chunks_ = ::new (::operator new(sizeof(chunk) + bytes)) chunk{chunks_};
    cursor_ = reinterpret_cast<char*>(chunks_ + 1);
    left_ = bytes;
    total_ += bytes;
    prefer_huge_pages(cursor_, bytes);
    if (bytes < std::size_t{2} << 20U) prefault(cursor_, bytes);
  }

  chunk* chunks_ = nullptr;
  char* cursor_ = nullptr;
  std::size_t left_ = 0;
  std::size_t total_ = 0;
};

}  // namespace heddle::detail
