#pragma once

// Force-included into test files that the host compiler builds against the simulator.

#define HEDDLE_CUDA_ON_HOST 1
#define HEDDLE_KERNEL_ADDRESS(kernel) ::sim::kernel_address(kernel)

#include <cuda_runtime.h>

#include <type_traits>

#include "device_code.hpp"

// The toolkit's headers already define __global__, __device__ and __host__ as nothing.
#undef __shared__
#define __shared__ static thread_local
#undef __launch_bounds__
#define __launch_bounds__(...)

using sim::blockDim;
using sim::blockIdx;
using sim::gridDim;
using sim::threadIdx;

#ifndef cudaStreamGraphTailLaunch
#define cudaStreamGraphTailLaunch (reinterpret_cast<cudaStream_t>(0x0100000000000000))
#define cudaStreamGraphFireAndForget (reinterpret_cast<cudaStream_t>(0x0200000000000000))
#endif

template <class T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  T seen{};
  __atomic_load(address, &seen, __ATOMIC_RELAXED);
  T sum{};
  do {
    sum = static_cast<T>(seen + value);
  } while (
      !__atomic_compare_exchange(address, &seen, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  return seen;
}

inline void cudaGraphSetConditional(cudaGraphConditionalHandle handle, unsigned value) {
  sim::detail::set_conditional(handle, value);
}

inline cudaGraphExec_t cudaGetCurrentGraphExec() { return sim::detail::current_graph_exec(); }
