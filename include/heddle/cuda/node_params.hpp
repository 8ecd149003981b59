#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>

#include <heddle/cuda/device.hpp>
#include <heddle/cuda/runtime.hpp>
#include <heddle/record/operation.hpp>

// One node's parameters, and the four places where they can go.

namespace heddle::detail {

enum class node_form : std::uint8_t { empty, kernel, copy, host, child, record, wait };

struct launch_shape {
  dim3 grid;
  dim3 block;
};

/// It points into itself, so it is used where it was filled in.
struct node_params {
  static constexpr std::size_t most_arguments = 8;

  node_form form = node_form::empty;
  cudaKernelNodeParams kernel{};
  void* arguments[most_arguments] = {};
  std::uint64_t kept_argument[3] = {};
  cudaHostNodeParams host{};
  void* to = nullptr;
  const void* from = nullptr;
  std::size_t bytes = 0;
  cudaGraph_t child = nullptr;
  cudaEvent_t event = nullptr;

  /// Takes the addresses of the arguments, which are read when the parameters are used.
  void set_kernel(const void* function, launch_shape shape,
                  std::initializer_list<const void*> addresses = {}) noexcept {
    form = node_form::kernel;
    void** next = arguments;
    for (const void* const address : addresses) *next++ = const_cast<void*>(address);
    kernel.func = const_cast<void*>(function);
    kernel.gridDim = shape.grid;
    kernel.blockDim = shape.block;
    kernel.kernelParams = arguments;
  }

  /// Stores one argument that is in no operation, and gives its address.
  template <class T>
  [[nodiscard]] const void* keep(const T& argument) noexcept {
    static_assert(sizeof(T) <= sizeof(kept_argument));
    return std::memcpy(kept_argument, &argument, sizeof(T));
  }
};

/// nvcc refuses a plain lambda as a kernel's argument, and quotes the line that names the kernel.
/// Such lines use this alias, so that the quote says what to do.
template <class Body>
using mark_HEDDLE_HD_or_host_only = Body;

/// What `operation_type::device` points to.
struct device_operation {
  node_form form;
  void (*describe)(const operation& op, device_info& device, node_params& out);
  /// For a launch of the user's own kernel: gives that kernel.
  const void* (*user_kernel)(const operation& op) = nullptr;
};

template <class Payload>
constexpr operation_type describe_device_operation(operation_kind kind, const char* label,
                                                   const device_operation& device) {
  operation_type type = describe_operation<Payload>(kind, label);
  type.device = &device;
  return type;
}

[[nodiscard]] inline const device_operation& device_of(const operation& op) noexcept {
  return *static_cast<const device_operation*>(op.type->device);
}

HEDDLE_NOINLINE inline cudaGraphNode_t add_node(cudaGraph_t graph, node_span after,
                                                const node_params& params) {
  cudaGraphNode_t node = nullptr;
  const cudaGraphNode_t* const list = after.empty() ? nullptr : after.data();
  const std::size_t count = after.size();
  switch (params.form) {
    case node_form::empty:
      check_cuda(cudaGraphAddEmptyNode(&node, graph, list, count), "cudaGraphAddEmptyNode");
      break;
    case node_form::kernel:
      check_cuda(cudaGraphAddKernelNode(&node, graph, list, count, &params.kernel),
                 "cudaGraphAddKernelNode");
      break;
    case node_form::copy:
      check_cuda(cudaGraphAddMemcpyNode1D(&node, graph, list, count, params.to, params.from,
                                          params.bytes, cudaMemcpyDefault),
                 "cudaGraphAddMemcpyNode1D");
      break;
    case node_form::host:
      check_cuda(cudaGraphAddHostNode(&node, graph, list, count, &params.host),
                 "cudaGraphAddHostNode");
      break;
    case node_form::child:
      check_cuda(cudaGraphAddChildGraphNode(&node, graph, list, count, params.child),
                 "cudaGraphAddChildGraphNode");
      break;
    case node_form::record:
      check_cuda(cudaGraphAddEventRecordNode(&node, graph, list, count, params.event),
                 "cudaGraphAddEventRecordNode");
      break;
    case node_form::wait:
      check_cuda(cudaGraphAddEventWaitNode(&node, graph, list, count, params.event),
                 "cudaGraphAddEventWaitNode");
      break;
  }
  return node;
}

/// Adds a child node that takes `child` over. Only so can a child hold allocation nodes.
inline cudaGraphNode_t add_moved_child([[maybe_unused]] cudaGraph_t graph,
                                       [[maybe_unused]] node_span after,
                                       [[maybe_unused]] owned<cudaGraph_t> child) {
#if CUDART_VERSION >= 12090
  cudaGraphNodeParams params{};
  params.type = cudaGraphNodeTypeGraph;
  params.graph.graph = child.get();
  params.graph.ownership = cudaGraphChildGraphOwnershipMove;
  cudaGraphNode_t node = nullptr;
  check_cuda(add_generic_node(&node, graph, after, &params), "adding a capture that allocates");
  child.forget();
  return node;
#else
  throw_cuda(cudaErrorNotSupported, "adding a capture that allocates");
#endif
}

inline cudaError_t set_in_exec(cudaGraphExec_t exec, cudaGraphNode_t node,
                               const node_params& params) noexcept {
  switch (params.form) {
    case node_form::kernel:
      return cudaGraphExecKernelNodeSetParams(exec, node, &params.kernel);
    case node_form::copy:
      return cudaGraphExecMemcpyNodeSetParams1D(exec, node, params.to, params.from, params.bytes,
                                                cudaMemcpyDefault);
    case node_form::host:
      return cudaGraphExecHostNodeSetParams(exec, node, &params.host);
    case node_form::child:
      return cudaGraphExecChildGraphNodeSetParams(exec, node, params.child);
    case node_form::record:
      return cudaGraphExecEventRecordNodeSetEvent(exec, node, params.event);
    case node_form::wait:
      return cudaGraphExecEventWaitNodeSetEvent(exec, node, params.event);
    default:
      return cudaSuccess;
  }
}

inline cudaError_t set_in_graph(cudaGraphNode_t node, const node_params& params) noexcept {
  switch (params.form) {
    case node_form::kernel:
      return cudaGraphKernelNodeSetParams(node, &params.kernel);
    case node_form::copy:
      return cudaGraphMemcpyNodeSetParams1D(node, params.to, params.from, params.bytes,
                                            cudaMemcpyDefault);
    case node_form::host:
      return cudaGraphHostNodeSetParams(node, &params.host);
    case node_form::child: {
      cudaGraphNodeParams generic{};
      generic.type = cudaGraphNodeTypeGraph;
      generic.graph.graph = params.child;
      return cudaGraphNodeSetParams(node, &generic);
    }
    case node_form::record:
      return cudaGraphEventRecordNodeSetEvent(node, params.event);
    case node_form::wait:
      return cudaGraphEventWaitNodeSetEvent(node, params.event);
    default:
      return cudaSuccess;
  }
}

/// Not for a child graph.
inline void issue_on_stream(cudaStream_t stream, const node_params& params) {
  const cudaKernelNodeParams& kernel = params.kernel;
  switch (params.form) {
    case node_form::kernel:
      return check_cuda(
          cudaLaunchKernel(static_cast<const void*>(kernel.func), kernel.gridDim, kernel.blockDim,
                           kernel.kernelParams, kernel.sharedMemBytes, stream),
          "cudaLaunchKernel");
    case node_form::copy:
      return check_cuda(
          cudaMemcpyAsync(params.to, params.from, params.bytes, cudaMemcpyDefault, stream),
          "cudaMemcpyAsync");
    case node_form::host:
      return check_cuda(cudaLaunchHostFunc(stream, params.host.fn, params.host.userData),
                        "cudaLaunchHostFunc");
    case node_form::record:
      return check_cuda(cudaEventRecord(params.event, stream), "cudaEventRecord");
    case node_form::wait:
      return check_cuda(cudaStreamWaitEvent(stream, params.event, 0), "cudaStreamWaitEvent");
    default:
      return;
  }
}

}  // namespace heddle::detail
