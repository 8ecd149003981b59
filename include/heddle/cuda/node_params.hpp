#pragma once

#include <cstddef>
#include <cstdint>

#include <heddle/core/operation.hpp>
#include <heddle/cuda/runtime.hpp>

// One node's parameters, and the four places where they can go.

namespace heddle::detail {

enum class node_form : std::uint8_t { empty, kernel, copy, fill, host, child, record, wait };

struct node_params {
  static constexpr std::size_t most_arguments = 8;

  node_form form = node_form::empty;
  cudaKernelNodeParams kernel{};
  void* arguments[most_arguments] = {};
  cudaMemsetParams fill{};
  cudaHostNodeParams host{};
  void* to = nullptr;
  const void* from = nullptr;
  std::size_t bytes = 0;
  cudaGraph_t child = nullptr;
  cudaEvent_t event = nullptr;

  /// The arguments are read when the parameters are used.
  void set_kernel(const void* function, std::uint64_t blocks, unsigned threads,
                  const void* first = nullptr, const void* second = nullptr) noexcept {
    form = node_form::kernel;
    arguments[0] = const_cast<void*>(first);
    arguments[1] = const_cast<void*>(second);
    kernel.func = const_cast<void*>(function);
    kernel.gridDim.x = static_cast<unsigned>(blocks);
    kernel.blockDim.x = threads;
    kernel.kernelParams = arguments;
  }
};

/// What `operation_type::device` points to.
struct device_operation {
  node_form form;
  void (*describe)(const operation& op, const device_facts& facts, node_params& out);
  /// For a capture: makes its calls on a stream.
  void (*issue)(const operation& op, cudaStream_t stream) = nullptr;
};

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
    case node_form::fill:
      check_cuda(cudaGraphAddMemsetNode(&node, graph, list, count, &params.fill),
                 "cudaGraphAddMemsetNode");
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

inline cudaError_t set_in_exec(cudaGraphExec_t exec, cudaGraphNode_t node,
                               const node_params& params) noexcept {
  switch (params.form) {
    case node_form::kernel:
      return cudaGraphExecKernelNodeSetParams(exec, node, &params.kernel);
    case node_form::copy:
      return cudaGraphExecMemcpyNodeSetParams1D(exec, node, params.to, params.from, params.bytes,
                                                cudaMemcpyDefault);
    case node_form::fill:
      return cudaGraphExecMemsetNodeSetParams(exec, node, &params.fill);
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
    case node_form::fill:
      return cudaGraphMemsetNodeSetParams(node, &params.fill);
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

/// Not for a child graph, or a fill of more than one byte.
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
    case node_form::fill:
      return check_cuda(cudaMemsetAsync(params.fill.dst, static_cast<int>(params.fill.value),
                                        params.fill.width, stream),
                        "cudaMemsetAsync");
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
