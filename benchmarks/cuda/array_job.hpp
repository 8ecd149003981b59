#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>

// The loops of the bandwidth benchmark, in a form that heddle and CUB share. Elements are unsigned
// integers, so that every result is exact in any order.

#ifdef __CUDACC__
#define BENCH_ON_BOTH __host__ __device__
#else
#define BENCH_ON_BOTH
#endif

namespace bench {

template <class T>
BENCH_ON_BOTH T scaled(T x) {
  return static_cast<T>(3U * x + 1U);
}

template <class T>
BENCH_ON_BOTH T combined(T x, T y) {
  return static_cast<T>(x + 5U * y);
}

/// What the three maps of the fused chain compute together.
template <class T>
BENCH_ON_BOTH T chained(T x, T y) {
  return scaled(combined(scaled(x), y));
}

template <class T>
struct product_at {
  BENCH_ON_BOTH T operator()(std::size_t i) const { return x[i] * y[i]; }

  const T* x;
  const T* y;
};

enum class operation : std::uint8_t { scale, combine, chain, sum, dot, fill, copy };

/// One operation on arrays in device memory.
struct array_job {
  operation what;
  std::size_t element_bytes;
  std::size_t count;
  const void* x;
  const void* y;
  void* out;
};

using stream_work = std::function<void(cudaStream_t)>;

/// Gives the job as a call of CUB, or nothing if this toolkit's CUB has no algorithm for it.
stream_work cub_work(const array_job& job);

}  // namespace bench
