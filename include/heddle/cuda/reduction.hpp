#pragma once

#include <cstdint>

#include <heddle/core/reduction.hpp>
#include <heddle/cuda/kernels.hpp>

#include <cub/block/block_reduce.cuh>

// Two kernels at every size. The grid depends on the number of terms alone.

namespace heddle::detail {

/// Folds `term(first)`, `term(first + stride)` and so on in each thread, and then over the block.
/// The block's first thread has a term, and only its result counts.
template <class T, class Combine, class Term>
__device__ T fold_in_block(std::uint64_t block_first, std::uint64_t stride, std::uint64_t count,
                           const Combine& combine, const Term& term) {
  using block_reduce = cub::BlockReduce<T, block_threads>;
  __shared__ typename block_reduce::TempStorage shared;
  const auto both = [&combine](const T& left, const T& right) {
    return static_cast<T>(combine(left, right));
  };
  // A thread without a term needs some value, which the block then leaves out.
  union slot {
    __device__ slot() : bytes{} {}
    unsigned char bytes[sizeof(T)];
    T value;
  } mine;
  std::uint64_t item = block_first + threadIdx.x;
  if (item < count) {
    ::new (&mine.value) T(static_cast<T>(term(std::size_t{item})));
    // Four independent loads keep the memory system busy.
    for (item += stride; item + 3 * stride < count; item += 4 * stride) {
      const auto a = static_cast<T>(term(std::size_t{item}));
      const auto b = static_cast<T>(term(std::size_t{item + stride}));
      const auto c = static_cast<T>(term(std::size_t{item + 2 * stride}));
      const auto d = static_cast<T>(term(std::size_t{item + 3 * stride}));
      mine.value = both(mine.value, both(both(a, b), both(c, d)));
    }
    for (; item < count; item += stride) {
      mine.value = both(mine.value, static_cast<T>(term(std::size_t{item})));
    }
  }
  const std::uint64_t left = count - block_first;
  return block_reduce{shared}.Reduce(mine.value, both,
                                     static_cast<int>(left < block_threads ? left : block_threads));
}

template <class T, class Combine, class Term>
__global__ void __launch_bounds__(block_threads)
    partials_kernel(partials_payload<T, Combine, Term> job, std::uint64_t count) {
  const T partial = fold_in_block<T>(std::uint64_t{blockIdx.x} * block_threads, item_stride(),
                                     count, job.combine, job.term);
  if (threadIdx.x == 0) job.partials[blockIdx.x] = partial;
}

template <class T, class Combine>
__global__ void __launch_bounds__(block_threads) total_kernel(total_payload<T, Combine> job) {
  T total = job.init;
  if (job.terms != 0) {
    const T rest = fold_in_block<T>(0, block_threads, blocks_for(job.terms, most_partials),
                                    job.combine, element_term<T>{job.partials});
    if (threadIdx.x == 0) total = static_cast<T>(job.combine(total, rest));
  }
  if (threadIdx.x == 0) *job.result = total;
}

template <class T, class Combine, class Term>
void describe_partials(const operation& op, const device_facts& /*facts*/, node_params& out) {
  void (*const kernel)(partials_payload<T, Combine, Term>, std::uint64_t) =
      &partials_kernel<T, Combine, Term>;
  out.set_kernel(HEDDLE_KERNEL_ADDRESS(kernel), blocks_for(op.count, most_partials), block_threads,
                 op.payload(), &op.count);
}

template <class T, class Combine>
void describe_total(const operation& op, const device_facts& /*facts*/, node_params& out) {
  void (*const kernel)(total_payload<T, Combine>) = &total_kernel<T, Combine>;
  out.set_kernel(HEDDLE_KERNEL_ADDRESS(kernel), 1, block_threads, op.payload());
}

template <class T, class Combine, class Term>
inline constexpr device_operation partials_on_device{node_form::kernel,
                                                     &describe_partials<T, Combine, Term>};
template <class T, class Combine>
inline constexpr device_operation total_on_device{node_form::kernel, &describe_total<T, Combine>};

struct reduction_kernels {
  template <class T, class Combine, class Term>
  static constexpr const void* of(const partials_payload<T, Combine, Term>* /*stage*/) {
    return &partials_on_device<T, Combine, Term>;
  }

  template <class T, class Combine>
  static constexpr const void* of(const total_payload<T, Combine>* /*stage*/) {
    return &total_on_device<T, Combine>;
  }
};

template <>
struct include_heddle_reduce_hpp_to_use_reductions<cuda_compiler> : reductions<reduction_kernels> {
};

}  // namespace heddle::detail
