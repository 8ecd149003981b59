#pragma once

#include <heddle/platform/config.hpp>

#if !HEDDLE_HAS_CUDA
#error "heddle: the CUDA backend's headers need nvcc; pass a heddle::backend to other files instead"
#endif

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include <heddle/detail/format.hpp>
#include <heddle/error.hpp>

static_assert(CUDART_VERSION >= 12040, "heddle needs CUDA 12.4 or later");

// The one place where a kernel loses its type. A replacement runtime defines this to learn it.
#ifndef HEDDLE_KERNEL_ADDRESS
#define HEDDLE_KERNEL_ADDRESS(kernel) reinterpret_cast<const void*>(kernel)
#endif

// Errors, handles, and what differs between toolkits.

namespace heddle::detail {

/// For a call that may be refused. A failure also sets the thread's last error, which would
/// otherwise turn up in the user's next check.
inline bool succeeded(cudaError_t status) noexcept {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
  return status == cudaSuccess;
}

[[noreturn]] HEDDLE_COLD HEDDLE_NOINLINE inline void throw_cuda(cudaError_t status,
                                                                const char* action) {
  succeeded(status);
  const bool no_gpu = status == cudaErrorNoDevice || status == cudaErrorInsufficientDriver ||
                      status == cudaErrorStubLibrary;
  throw cuda_error{static_cast<int>(status),
                   text("{} failed: {}{} ({})", action, no_gpu ? "there is no usable GPU: " : "",
                        cudaGetErrorString(status), cudaGetErrorName(status))};
}

inline void check_cuda(cudaError_t status, const char* action) {
  if (status != cudaSuccess) throw_cuda(status, action);
}

/// Whether this thread runs a host node, where a CUDA call may hang instead of failing.
HEDDLE_SHARED_STATE inline bool& in_host_node() noexcept {
  static thread_local bool inside = false;
  return inside;
}

inline void refuse_in_host_node() {
  if (!in_host_node()) return;
  fail<usage_error>(
      "a host function on the CUDA backend may not call CUDA, so CUDA work cannot be launched, "
      "updated or awaited from inside it");
}

[[nodiscard]] HEDDLE_HD inline std::uintptr_t address_of(const void* pointer) noexcept {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

/// It creates no context.
[[nodiscard]] inline int current_device() {
  int device = 0;
  check_cuda(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

[[nodiscard]] inline std::uint32_t device_attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, which, device), "cudaDeviceGetAttribute");
  return static_cast<std::uint32_t>(value);
}

[[nodiscard]] inline bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check_cuda(cudaStreamIsCapturing(stream, &status), "cudaStreamIsCapturing");
  return status != cudaStreamCaptureStatusNone;
}

/// Gives this thread a capture mode for a while. In the relaxed mode it may allocate, free and wait
/// while a capture is open, which would otherwise fail and break that capture.
class capture_mode_scope {
public:
  explicit capture_mode_scope(cudaStreamCaptureMode mode) noexcept
      : mode_{mode}, exchanged_{succeeded(cudaThreadExchangeStreamCaptureMode(&mode_))} {}
  capture_mode_scope(const capture_mode_scope&) = delete;
  capture_mode_scope& operator=(const capture_mode_scope&) = delete;

  ~capture_mode_scope() {
    if (exchanged_) succeeded(cudaThreadExchangeStreamCaptureMode(&mode_));
  }

private:
  cudaStreamCaptureMode mode_;
  bool exchanged_;
};

template <class Handle>
class owned {
public:
  owned() = default;
  explicit owned(Handle handle) noexcept : handle_{handle} {}
  owned(owned&& other) noexcept : handle_{std::exchange(other.handle_, nullptr)} {}

  owned& operator=(owned&& other) noexcept {
    owned old{std::exchange(handle_, std::exchange(other.handle_, nullptr))};
    return *this;
  }

  ~owned() {
    if (handle_ != nullptr) succeeded(destroy(handle_));
  }

  [[nodiscard]] Handle get() const noexcept { return handle_; }

  /// For when CUDA has taken the handle over.
  void forget() noexcept { handle_ = nullptr; }

private:
  static cudaError_t destroy(cudaGraph_t graph) noexcept { return cudaGraphDestroy(graph); }
  static cudaError_t destroy(cudaGraphExec_t exec) noexcept { return cudaGraphExecDestroy(exec); }
  static cudaError_t destroy(cudaStream_t stream) noexcept { return cudaStreamDestroy(stream); }
  static cudaError_t destroy(cudaEvent_t event) noexcept { return cudaEventDestroy(event); }

  Handle handle_ = nullptr;
};

inline owned<cudaGraph_t> make_graph() {
  cudaGraph_t graph = nullptr;
  check_cuda(cudaGraphCreate(&graph, 0), "cudaGraphCreate");
  return owned{graph};
}

inline owned<cudaStream_t> make_stream(unsigned flags) {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, flags), "cudaStreamCreateWithFlags");
  return owned{stream};
}

inline owned<cudaEvent_t> make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, flags), "cudaEventCreateWithFlags");
  return owned{event};
}

using node_span = std::span<const cudaGraphNode_t>;

struct capture_position {
  cudaGraph_t graph = nullptr;
  node_span after;  // valid until the stream is next used
};

// Toolkit 13 added an argument for edge data to each of these.

inline cudaError_t add_generic_node(cudaGraphNode_t* node, cudaGraph_t graph, node_span after,
                                    cudaGraphNodeParams* params) {
#if CUDART_VERSION >= 13000
  return cudaGraphAddNode(node, graph, after.data(), nullptr, after.size(), params);
#else
  return cudaGraphAddNode(node, graph, after.data(), after.size(), params);
#endif
}

inline cudaError_t get_dependencies(cudaGraphNode_t node, cudaGraphNode_t* sources,
                                    cudaGraphEdgeData* edges, std::size_t* count) {
#if CUDART_VERSION >= 13000
  return cudaGraphNodeGetDependencies(node, sources, edges, count);
#else
  return cudaGraphNodeGetDependencies_v2(node, sources, edges, count);
#endif
}

inline capture_position position_of_capture(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  cudaGraph_t graph = nullptr;
  const cudaGraphNode_t* nodes = nullptr;
  // Edge data is asked for, since the query fails without it if any is set. It is then dropped,
  // which turns such an edge into a full dependency.
  const cudaGraphEdgeData* edges = nullptr;
  std::size_t count = 0;
#if CUDART_VERSION >= 13000
  const auto query = &cudaStreamGetCaptureInfo;
#else
  const auto query = &cudaStreamGetCaptureInfo_v3;
#endif
  check_cuda(query(stream, &status, nullptr, &graph, &nodes, &edges, &count),
             "cudaStreamGetCaptureInfo");
  if (status != cudaStreamCaptureStatusActive) {
    throw_cuda(cudaErrorStreamCaptureInvalidated, "launching into a capture");
  }
  return {graph, {nodes, count}};
}

inline cudaError_t continue_capture_after(cudaStream_t stream, cudaGraphNode_t node) {
#if CUDART_VERSION >= 13000
  return cudaStreamUpdateCaptureDependencies(stream, &node, nullptr, 1,
                                             cudaStreamSetCaptureDependencies);
#else
  return cudaStreamUpdateCaptureDependencies(stream, &node, 1, cudaStreamSetCaptureDependencies);
#endif
}

}  // namespace heddle::detail
