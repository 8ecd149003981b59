#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include <heddle/detail/config.hpp>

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
    if (padding(alignment) + bytes > left_) grow(bytes + alignment);
    const std::size_t taken = padding(alignment) + bytes;
    cursor_ += taken;
    left_ -= taken;
    return cursor_ - bytes;
  }

private:
  struct chunk {
    chunk* next;
  };

  [[nodiscard]] std::size_t padding(std::size_t alignment) const noexcept {
    return (0 - reinterpret_cast<std::uintptr_t>(cursor_)) & (alignment - 1);
  }

  HEDDLE_NOINLINE void grow(std::size_t needed) {
    constexpr std::size_t largest_chunk = std::size_t{64} << 10U;
    const std::size_t bytes = needed > next_size_ ? needed : next_size_;
    chunks_ = ::new (::operator new(sizeof(chunk) + bytes)) chunk{chunks_};
    cursor_ = reinterpret_cast<char*>(chunks_ + 1);
    left_ = bytes;
    if (next_size_ < largest_chunk) next_size_ *= 2;
  }

  chunk* chunks_ = nullptr;
  char* cursor_ = nullptr;
  std::size_t left_ = 0;
  std::size_t next_size_ = 1024;
};

}  // namespace heddle::detail
