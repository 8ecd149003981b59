#pragma once

// Short forms of the CUDA calls that rules share. Those that give no status end the rule on
// failure.

#include <cuda.h>

#include <array>
#include <cstddef>
#include <future>
#include <vector>

#include "rules.hpp"

// CUDA 13 puts an edge-data argument into some calls.
#if CUDART_VERSION >= 13000
#define NO_EDGE_DATA nullptr,
#else
#define NO_EDGE_DATA
#endif

namespace conformance {

using nodes = std::vector<cudaGraphNode_t>;

__global__ void store(int* to, int value);
/// Shifts a decimal digit in, so that the result spells the order of execution.
__global__ void append(int* to, int digit);
/// Appends after about 5 ms on hardware, so that work which does not wait for it comes first.
__global__ void append_late(int* to, int digit);
/// Decrements `*left`, and sets the condition while it is positive.
__global__ void count_down(int* left, cudaGraphConditionalHandle handle);

/// The address by which CUDA calls know the kernel.
template <class... Arguments>
void* address_of(void (*kernel)(Arguments...)) {
#ifdef __CUDACC__
  return reinterpret_cast<void*>(kernel);
#else
  return const_cast<void*>(sim::kernel_address(kernel));
#endif
}

/// A kernel of two parameters with its arguments. It has one thread unless `params` is changed.
template <class Second>
class call {
public:
  call(void (*kernel)(int*, Second), int* first, std::type_identity_t<Second> second)
      : first_{first}, second_{second} {
    params_.func = address_of(kernel);
    params_.kernelParams = arguments_.data();
  }
  call(const call&) = delete;
  call& operator=(const call&) = delete;

  cudaKernelNodeParams* params() { return &params_; }

  cudaError_t try_launch(cudaStream_t on) {
    return cudaLaunchKernel(params_.func, params_.gridDim, params_.blockDim, arguments_.data(),
                            params_.sharedMemBytes, on);
  }
  void launch(cudaStream_t on, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    must(try_launch(on), file, line);
  }

  cudaGraphNode_t add_to(cudaGraph_t in, const nodes& after = {}) {
    cudaGraphNode_t added = nullptr;
    must(cudaGraphAddKernelNode(&added, in, after.data(), after.size(), &params_));
    return added;
  }

  /// Applies the exec's kernel setter.
  cudaError_t patch(cudaGraphExec_t in, cudaGraphNode_t node) {
    return cudaGraphExecKernelNodeSetParams(in, node, &params_);
  }

private:
  int* first_;
  Second second_;
  std::array<void*, 2> arguments_{&first_, &second_};
  cudaKernelNodeParams params_{};
};

cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking);
cudaEvent_t new_event();
cudaGraph_t new_graph();
int device_attribute(cudaDeviceAttr attribute);

/// Zeroed memory that both the host and kernels can use.
int* pinned_ints(std::size_t count = 1);
/// Device memory that is not initialised.
int* device_ints(std::size_t count = 1);
/// Copies one value from any memory. The work that writes it must have finished.
int read_int(const int* from);

cudaError_t try_instantiate(cudaGraph_t from, unsigned long long flags = 0);
cudaGraphExec_t instantiate(cudaGraph_t from, unsigned long long flags = 0);
/// Applies `cudaGraphExecUpdate`.
cudaError_t update(cudaGraphExec_t exec, cudaGraph_t from);
/// Launches into a new stream, and waits.
cudaError_t try_run(cudaGraphExec_t exec);
void run(cudaGraphExec_t exec, const char* file = __builtin_FILE(), int line = __builtin_LINE());

nodes nodes_of(cudaGraph_t graph);
std::size_t edge_count(cudaGraph_t graph);
/// The types of the graph's nodes with their counts, such as "2 kernel + 1 memset".
std::string node_types(cudaGraph_t graph);

/// These add a node without dependencies. The copy has the kind `cudaMemcpyDefault`.
cudaGraphNode_t add_copy(cudaGraph_t in, int* to, const int* from, std::size_t count = 1);
cudaGraphNode_t add_fill(cudaGraph_t in, int* to, unsigned value, std::size_t count = 1);
cudaGraphNode_t add_child(cudaGraph_t in, cudaGraph_t child);

/// A handle whose value is `initial` at the start of each launch.
cudaGraphConditionalHandle new_condition(cudaGraph_t in, unsigned initial);

struct conditional_node {
  cudaError_t status = cudaSuccess;
  cudaGraphNode_t node = nullptr;
  cudaGraph_t* bodies = nullptr;
};
conditional_node try_add_conditional(cudaGraph_t in, cudaGraphConditionalHandle handle,
                                     cudaGraphConditionalNodeType type, unsigned size = 1,
                                     const nodes& after = {});
/// Adds a conditional node with one body, and gives the body.
cudaGraph_t add_body(cudaGraph_t in, cudaGraphConditionalHandle handle,
                     cudaGraphConditionalNodeType type, const nodes& after = {});
/// Gives the body of a new IF node that is always taken.
cudaGraph_t add_taken_body(cudaGraph_t in);

/// The graph of what `record` does with the stream, captured in relaxed mode.
template <class Record>
cudaGraph_t capture(cudaStream_t on, Record record) {
  must(cudaStreamBeginCapture(on, cudaStreamCaptureModeRelaxed));
  record();
  cudaGraph_t made = nullptr;
  must(cudaStreamEndCapture(on, &made));
  return made;
}

/// Runs the code on a new thread, and gives its result.
template <class Code>
auto on_other_thread(Code code) {
  return std::async(std::launch::async, code).get();
}

/// The driver's function of that name, as it was in CUDA 12.4.
void* driver_entry_point(const char* name);
#define DRIVER(name) reinterpret_cast<decltype(&(name))>(conformance::driver_entry_point(#name))

/// The driver's error codes have the numbers of the runtime's.
inline void must(CUresult status, const char* file = __builtin_FILE(),
                 int line = __builtin_LINE()) {
  must(static_cast<cudaError_t>(status), file, line);
}

}  // namespace conformance
