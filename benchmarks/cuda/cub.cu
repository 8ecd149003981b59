#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <cub/device/device_reduce.cuh>
#if __has_include(<cub/device/device_transform.cuh>)
#include <cub/device/device_transform.cuh>
#define BENCH_CUB_HAS_TRANSFORM
#endif

#include <memory>
#include <stdexcept>
#include <string>

#include "cuda/array_job.hpp"

namespace bench {
namespace {

void check_cub(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error{std::string{"CUB failed: "} + cudaGetErrorString(status)};
  }
}

template <operation What>
struct element_function {
  template <class T, class... Others>
  __host__ __device__ T operator()(T x, Others... y) const {
    if constexpr (What == operation::scale) return scaled(x);
    if constexpr (What == operation::combine) return combined(x, y...);
    if constexpr (What == operation::chain) return chained(x, y...);
  }
};

template <operation What, class T, class... Inputs>
stream_work transform_work(T* out, int count, Inputs... inputs) {
#ifdef BENCH_CUB_HAS_TRANSFORM
  return [=](cudaStream_t stream) {
    check_cub(cub::DeviceTransform::Transform(cuda::std::make_tuple(inputs...), out, count,
                                              element_function<What>{}, stream));
  };
#else
  return {};
#endif
}

template <class T, class Terms>
stream_work sum_work(T* out, int count, Terms terms) {
  std::size_t needed = 0;
  check_cub(cub::DeviceReduce::Sum(nullptr, needed, terms, out, count));
  void* memory = nullptr;
  check_cub(cudaMalloc(&memory, needed));
  return [=, storage = std::shared_ptr<void>{memory, cudaFree}](cudaStream_t stream) {
    std::size_t bytes = needed;
    check_cub(cub::DeviceReduce::Sum(storage.get(), bytes, terms, out, count, stream));
  };
}

template <class T>
stream_work work_on(const array_job& job) {
  const auto* const x = static_cast<const T*>(job.x);
  const auto* const y = static_cast<const T*>(job.y);
  auto* const out = static_cast<T*>(job.out);
  const auto count = static_cast<int>(job.count);
  if (job.what == operation::scale) return transform_work<operation::scale>(out, count, x);
  if (job.what == operation::combine) return transform_work<operation::combine>(out, count, x, y);
  if (job.what == operation::sum) return sum_work(out, count, x);
  // Each further instantiation costs compile time, so only those that have a row are made.
  if constexpr (sizeof(T) == 4) {
    if (job.what == operation::chain) return transform_work<operation::chain>(out, count, x, y);
    if (job.what == operation::dot) {
      const thrust::counting_iterator<int> indices{0};
      return sum_work(out, count, thrust::make_transform_iterator(indices, product_at<T>{x, y}));
    }
  }
  return {};
}

}  // namespace

stream_work cub_work(const array_job& job) {
  switch (job.element_bytes) {
    case 1:
      return work_on<std::uint8_t>(job);
    case 2:
      return work_on<std::uint16_t>(job);
    case 4:
      return work_on<std::uint32_t>(job);
    default:
      return work_on<std::uint64_t>(job);
  }
}

}  // namespace bench
