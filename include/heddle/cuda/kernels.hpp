#pragma once

#include <cstddef>
#include <cstdint>

#include <heddle/core/basic_operations.hpp>
#include <heddle/cuda/node_params.hpp>

// heddle's own kernels. All are templates, so that many files may include them.

namespace heddle::detail {

inline constexpr unsigned block_threads = 256;

[[nodiscard]] HEDDLE_HD constexpr std::uint64_t blocks_for(std::uint64_t items,
                                                           std::uint64_t most) noexcept {
  const std::uint64_t blocks = (items + block_threads - 1) / block_threads;
  return blocks < most ? blocks : most;
}

[[nodiscard]] __device__ inline std::uint64_t first_item() noexcept {
  return std::uint64_t{blockIdx.x} * block_threads + threadIdx.x;
}

[[nodiscard]] __device__ inline std::uint64_t item_stride() noexcept {
  return std::uint64_t{gridDim.x} * block_threads;
}

template <class Index, class Loop>
__device__ void run_item(const Loop& loop, Index item) {
  const auto width = static_cast<Index>(loop.shape.inner[Loop::rank - 2]);
  const Index row = item / width;
  const std::size_t column = item - row * width;
  if constexpr (Loop::rank == 2) {
    loop.body(std::size_t{row}, std::size_t{column});
  } else {
    const auto height = static_cast<Index>(loop.shape.inner[0]);
    loop.body(std::size_t{row / height}, std::size_t{row % height}, std::size_t{column});
  }
}

template <class Loop>
__global__ void __launch_bounds__(block_threads) loop_kernel(Loop loop, std::uint64_t count) {
  const Loop& fixed = loop;
  for (std::uint64_t item = first_item(); item < count; item += item_stride()) {
    if constexpr (Loop::rank == 1) {
      fixed.body(std::size_t{item});
    } else if (count <= 0xffffffffU) {  // a GPU divides 64-bit numbers in software
      run_item(fixed, static_cast<std::uint32_t>(item));
    } else {
      run_item(fixed, item);
    }
  }
}

template <class Loop>
void describe_loop_kernel(const operation& op, const device_facts& facts, node_params& out) {
  out.set_kernel(HEDDLE_KERNEL_ADDRESS(&loop_kernel<Loop>), blocks_for(op.count, facts.most_blocks),
                 block_threads, op.payload(), &op.count);
}

template <class Loop>
inline constexpr device_operation loop_on_device{node_form::kernel, &describe_loop_kernel<Loop>};

template <>
struct device_code<cuda_compiler> {
  template <class Loop>
  static constexpr const void* loop() {
    return &loop_on_device<Loop>;
  }
};

/// Stands where a node has nothing to do but may have later.
template <class = void>
__global__ void idle_kernel() {}

template <class Word>
__device__ void fill_words(const fill_payload& fill, std::uint64_t count) {
  for (std::uint64_t item = first_item(); item < count; item += item_stride()) {
    static_cast<Word*>(fill.data)[item] = static_cast<Word>(fill.pattern);
  }
}

template <class = void>
__global__ void fill_kernel(fill_payload fill, std::uint64_t count) {
  if (fill.width == 1) fill_words<std::uint8_t>(fill, count);
  if (fill.width == 2) fill_words<std::uint16_t>(fill, count);
  if (fill.width == 4) fill_words<std::uint32_t>(fill, count);
}

template <class Word>
__device__ void copy_words(const copy_payload& copy, std::uint64_t bytes) {
  for (std::uint64_t item = first_item(); item < bytes / sizeof(Word); item += item_stride()) {
    static_cast<Word*>(copy.to)[item] = static_cast<const Word*>(copy.from)[item];
  }
}

template <class = void>
__global__ void copy_kernel(copy_payload copy, std::uint64_t bytes) {
  const std::uint64_t grain = reinterpret_cast<std::uintptr_t>(copy.to) |
                              reinterpret_cast<std::uintptr_t>(copy.from) | bytes;
  if (grain % 16 == 0) return copy_words<uint4>(copy, bytes);
  if (grain % 4 == 0) return copy_words<std::uint32_t>(copy, bytes);
  copy_words<std::uint8_t>(copy, bytes);
}

/// Gives a conditional node its value.
struct condition_setter {
  enum class job : std::uint8_t { test, pick, enter_loop, repeat_loop };

  condition_payload condition{};  // no address while the task is disabled
  cudaGraphConditionalHandle handle = 0;
  std::uint64_t* passes = nullptr;  // null if the loop has no limit
  std::uint64_t max_iterations = 0;
  std::uint32_t body = 0;  // the body to test for, or the number of bodies to pick from
  job does = job::test;
  bool by_value = false;  // else any value but zero chooses body 0, and zero body 1
};

template <class = void>
__global__ void condition_kernel(condition_setter setter) {
  using job = condition_setter::job;
  std::uint64_t choice = ~std::uint64_t{0};
  if (setter.condition.address != nullptr) {
    const std::uint64_t value = setter.condition.read();
    choice = setter.by_value ? value : (value != 0 ? 0 : 1);
  }
  unsigned result = choice == setter.body ? 1 : 0;
  if (setter.does == job::pick) {
    result = static_cast<unsigned>(choice < setter.body ? choice : setter.body);
  }
  if (setter.passes != nullptr) {
    *setter.passes = setter.does == job::enter_loop ? 0 : *setter.passes + 1;
    if (*setter.passes >= setter.max_iterations) result = 0;
  }
  cudaGraphSetConditional(setter.handle, result);
}

struct own_kernels {
  const void* idle;
  const void* fill;
  const void* copy;
  const void* condition;
};

}  // namespace heddle::detail
