#pragma once

#include <cstddef>
#include <cstring>

#include <heddle/core/allocation.hpp>
#include <heddle/cuda/runtime.hpp>

// Buffers on the CUDA backend. Each call has a stream of its own, so that it waits for no launch.

namespace heddle::detail {

inline void deallocate_cuda(memory where, void* data) noexcept {
  if (where == memory::host) return deallocate_host(data);
  succeeded(where == memory::pinned ? cudaFreeHost(data) : cudaFree(data));
}

HEDDLE_COLD inline void* allocate_cuda(memory where, std::size_t bytes) {
  if (where == memory::host) return allocate_host(bytes);
  refuse_in_host_node();
  void* data = nullptr;
  const cudaError_t status =
      where == memory::pinned
          ? cudaHostAlloc(&data, bytes, cudaHostAllocPortable | cudaHostAllocMapped)
          : cudaMalloc(&data, bytes);
  if (!succeeded(status)) throw_cuda(status, text("allocating {} bytes", bytes).c_str());
  if (where == memory::pinned) return std::memset(data, 0, bytes);
  try {
    const owned stream = make_stream(cudaStreamNonBlocking);
    check_cuda(cudaMemsetAsync(data, 0, bytes, stream.get()), "cudaMemsetAsync");
    check_cuda(cudaStreamSynchronize(stream.get()), "zeroing a buffer");
  } catch (...) {
    deallocate_cuda(where, data);
    throw;
  }
  return data;
}

inline void copy_cuda(void* to, const void* from, std::size_t bytes) {
  refuse_in_host_node();
  const owned stream = make_stream(cudaStreamNonBlocking);
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream.get()), "cudaMemcpyAsync");
  check_cuda(cudaStreamSynchronize(stream.get()), "copying a buffer");
}

}  // namespace heddle::detail
