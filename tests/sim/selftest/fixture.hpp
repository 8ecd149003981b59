#pragma once

#include <catch2/catch_test_macros.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "../prelude.hpp"
#include "../sim.hpp"

namespace selftest {

using nodes = std::vector<cudaGraphNode_t>;

inline void ok(cudaError_t status) {
  if (status != cudaSuccess) {
    FAIL(cudaGetErrorName(status) << " from " << sim::last_refusal());
  }
}

inline bool violated(std::string_view words) {
  const auto found = sim::violations();
  return found.size() == 1 && found.front().find(words) != std::string::npos;
}

__global__ inline void store(int* to, int value) { *to = value; }

/// Shifts a decimal digit in, so that the result spells the order of execution.
__global__ inline void append(int* to, int digit) { *to = *to * 10 + digit; }

/// Node parameters of a one-thread kernel, with the storage that they point to.
template <class Second>
class kernel_params {
public:
  kernel_params(void (*kernel)(int*, Second), int* first, Second second)
      : first_{first}, second_{second} {
    params_.func = const_cast<void*>(HEDDLE_KERNEL_ADDRESS(kernel));
    params_.kernelParams = arguments_.data();
  }
  kernel_params(const kernel_params&) = delete;
  kernel_params& operator=(const kernel_params&) = delete;

  cudaKernelNodeParams* get() { return &params_; }

private:
  int* first_;
  Second second_;
  std::array<void*, 2> arguments_{&first_, &second_};
  cudaKernelNodeParams params_{};
};

template <class Second>
cudaError_t launch(cudaStream_t on, void (*kernel)(int*, Second), int* first, Second second) {
  std::array<void*, 2> arguments{&first, &second};
  return cudaLaunchKernel(HEDDLE_KERNEL_ADDRESS(kernel), 1, 1, arguments.data(), 0, on);
}

template <class Second>
cudaGraphNode_t add_kernel(cudaGraph_t in, const nodes& after, void (*kernel)(int*, Second),
                           int* first, Second second) {
  cudaGraphNode_t added = nullptr;
  ok(cudaGraphAddKernelNode(&added, in, after.data(), after.size(),
                            kernel_params{kernel, first, second}.get()));
  return added;
}

// CUDA 13 puts an edge-data argument into these calls.
#if CUDART_VERSION >= 13000
#define SELFTEST_NO_EDGE_DATA nullptr,
#else
#define SELFTEST_NO_EDGE_DATA
#endif

inline cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t made = nullptr;
  ok(cudaStreamCreateWithFlags(&made, flags));
  return made;
}

inline cudaEvent_t new_event() {
  cudaEvent_t made = nullptr;
  ok(cudaEventCreate(&made));
  return made;
}

inline cudaGraph_t new_graph() {
  cudaGraph_t made = nullptr;
  ok(cudaGraphCreate(&made, 0));
  return made;
}

inline cudaGraphExec_t instantiate(cudaGraph_t from, unsigned long long flags = 0) {
  cudaGraphExec_t made = nullptr;
  ok(cudaGraphInstantiate(&made, from, flags));
  return made;
}

inline int* device_ints(std::size_t count) {
  int* made = nullptr;
  ok(cudaMalloc(&made, count * sizeof(int)));
  return made;
}

inline std::size_t node_count(cudaGraph_t of) {
  std::size_t count = 0;
  ok(cudaGraphGetNodes(of, nullptr, &count));
  return count;
}

inline std::size_t edge_count(cudaGraph_t of) {
  std::size_t count = 0;
  ok(cudaGraphGetEdges(of, nullptr, nullptr, SELFTEST_NO_EDGE_DATA & count));
  return count;
}

/// A fresh simulator with a stream, an empty graph and a value for kernels to write. Its device
/// can use pageable memory, so that a test reads results without making calls.
struct fixture {
  explicit fixture(std::uint64_t seed = 1, sim::config settings = {}) {
    settings.pageable_memory_access = true;
    sim::reset(seed, settings);
    stream = new_stream();
    graph = new_graph();
  }

  void run(cudaGraphExec_t exec) const {
    ok(cudaGraphLaunch(exec, stream));
    ok(cudaStreamSynchronize(stream));
  }

  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  int value = 0;
};

}  // namespace selftest
