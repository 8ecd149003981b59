#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <heddle/cuda/device.hpp>

// Moving several elements between memory and registers with one instruction.

namespace heddle::detail {

/// The most bytes that a thread can load or store at once.
inline constexpr std::size_t widest_word = 16;

template <std::size_t Bytes>
using word = std::conditional_t<
    Bytes == 16, uint4,
    std::conditional_t<
        Bytes == 8, uint2,
        std::conditional_t<Bytes == 4, std::uint32_t,
                           std::conditional_t<Bytes == 2, std::uint16_t, std::uint8_t>>>>;

/// The widest word whose size divides `bytes`.
[[nodiscard]] HEDDLE_HD constexpr std::size_t word_size_for(std::size_t bytes) noexcept {
  return at_most(bytes & ~(bytes - 1), widest_word);
}

/// The fewest elements of this size that make up whole words of the widest kind.
[[nodiscard]] HEDDLE_HD constexpr std::size_t items_per_chunk(std::size_t element_size) noexcept {
  return widest_word / word_size_for(element_size);
}

/// Whether it pays to move such elements in chunks. Larger chunks would take too many registers.
template <class T>
inline constexpr bool moves_in_chunks =
    std::is_trivially_copyable_v<T> && !std::is_volatile_v<T> && alignof(T) <= widest_word &&
    sizeof(T) * items_per_chunk(sizeof(T)) <= 128;

/// Stores to global memory. nvcc splits a plain store of a vector whose parts were computed one by
/// one, so those are spelled in PTX.
template <class Word>
__device__ void store_word(Word* to, Word value) noexcept {
#if defined(__CUDA_ARCH__)
  if constexpr (std::is_same_v<Word, uint4>) {
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};"
                 :
                 : "l"(__cvta_generic_to_global(to)), "r"(value.x), "r"(value.y), "r"(value.z),
                   "r"(value.w)
                 : "memory");
  } else if constexpr (std::is_same_v<Word, uint2>) {
    asm volatile("st.global.v2.b32 [%0], {%1, %2};"
                 :
                 : "l"(__cvta_generic_to_global(to)), "r"(value.x), "r"(value.y)
                 : "memory");
  } else
#endif
  {
    *to = value;
  }
}

/// Copies of `Items` consecutive elements, for the compiler to keep in registers. They move as
/// whole words where the address allows that, and otherwise in pieces of the element's alignment.
template <class T, std::size_t Items>
class chunk {
public:
  static constexpr std::size_t bytes = Items * sizeof(T);
  static constexpr std::size_t word_size = word_size_for(bytes);

  [[nodiscard]] __device__ static bool is_aligned(const T* address) noexcept {
    return detail::address_of(address) % word_size == 0;
  }

  __device__ void load(const T* from, bool aligned) noexcept {
    aligned ? load_as<word<word_size>>(from) : load_as<word<alignof(T)>>(from);
  }

  __device__ void store(T* to, bool aligned) const noexcept {
    aligned ? store_as<word<word_size>>(to) : store_as<word<alignof(T)>>(to);
  }

  [[nodiscard]] __device__ T& operator[](std::size_t at) noexcept {
    return reinterpret_cast<T*>(bytes_)[at];
  }

  /// Takes the bytes of a chunk of the same size.
  template <class Other>
  __device__ void assign(const chunk<Other, Items>& other) noexcept {
    std::memcpy(bytes_, &other, bytes);
  }

private:
  template <class Word>
  __device__ void load_as(const void* from) noexcept {
    HEDDLE_UNROLL
    for (std::size_t at = 0; at < bytes / sizeof(Word); ++at) {
      const Word loaded = static_cast<const Word*>(from)[at];
      std::memcpy(bytes_ + at * sizeof(Word), &loaded, sizeof(Word));
    }
  }

  template <class Word>
  __device__ void store_as(void* to) const noexcept {
    HEDDLE_UNROLL
    for (std::size_t at = 0; at < bytes / sizeof(Word); ++at) {
      Word stored;
      std::memcpy(&stored, bytes_ + at * sizeof(Word), sizeof(Word));
      store_word(static_cast<Word*>(to) + at, stored);
    }
  }

  alignas(word_size) unsigned char bytes_[bytes] = {};
};

/// The number of this thread in a 1-D grid, and the number of its threads.
[[nodiscard]] __device__ inline std::uint64_t global_thread_index() noexcept {
  return std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

[[nodiscard]] __device__ inline std::uint64_t grid_threads() noexcept {
  return std::uint64_t{gridDim.x} * blockDim.x;
}

}  // namespace heddle::detail
