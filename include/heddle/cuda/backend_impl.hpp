#pragma once

#include <span>

#include <heddle/cuda/backend.hpp>
#include <heddle/cuda/host/allocators.hpp>
#include <heddle/cuda/host/engine.hpp>
#include <heddle/cuda/host/snapshot.hpp>

namespace heddle {
namespace detail {

inline engine* make_cuda_engine(const graph& source, const executable_options& options);

inline constexpr backend_table cuda_table{
    .name = "cuda",
    .is_cuda = true,
    .make_engine = &make_cuda_engine,
    .device_memory = {&allocate_device, &deallocate_device},
    .pinned_memory = {&allocate_pinned, &deallocate_pinned},
    .workspace_memory = {&allocate_workspace, &deallocate_workspace},
    .copy = &copy_and_wait};

HEDDLE_COLD inline engine* make_cuda_engine(const graph& source,
                                            const executable_options& options) {
  const cuda_guard guard{any_device};
  return new cuda_engine{program_of(source), cuda_table, options};
}

/// Success, or the reason why there is no GPU to use.
[[nodiscard]] inline cudaError_t find_gpu() noexcept {
  int count = 0;  // a failed call leaves it alone
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (!succeeded(status)) return status;
  return count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

[[nodiscard]] inline cuda_engine& cuda_engine_of(const cuda_executable& owner) {
  engine& base = engine_of(owner);
  if (!base.table().is_cuda) fail<usage_error>("this cuda_executable was assigned a CPU one");
  return static_cast<cuda_engine&>(base);
}

HEDDLE_ENTRY const backend_table* usable_cuda_table() noexcept {
  return find_gpu() == cudaSuccess ? &cuda_table : nullptr;
}

HEDDLE_ENTRY void order_stream_after(cudaStream_t stream, const var_state& variable) {
  for (const launch_ref& use : uses_of(variable, values::current_and_earlier)) {
    const auto launches = use.line.lock();
    if (launches == nullptr) continue;
    refuse_in_host_node();
    if (is_capturing(stream)) {
      // A capture cannot wait for work outside it, so that work ends before the capture goes on.
      launches->wait_for(use.launch);
    } else {
      launches->order_stream(stream, use.launch);
    }
  }
}

}  // namespace detail

HEDDLE_ENTRY backend cuda_backend() {
  detail::check_cuda(detail::find_gpu(), "choosing the CUDA backend");
  return backend{detail::cuda_table};
}

HEDDLE_ENTRY cuda_executable::cuda_executable(const graph& source,
                                              const executable_options& options)
    : executable{source, cuda_backend(), options} {}

HEDDLE_ENTRY void cuda_executable::launch(cudaStream_t stream) {
  detail::cuda_engine& engine = detail::cuda_engine_of(*this);
  const detail::cuda_guard guard{engine.device()};
  if (!detail::is_capturing(stream)) {
    engine.launch_on(stream, guard);
    return;
  }
  const detail::capture_frontier frontier = detail::frontier_of_capture(stream);
  cudaGraphNode_t end = add_to(frontier.graph, frontier.after);
  detail::check_cuda(detail::continue_capture_after(stream, end),
                     "cudaStreamUpdateCaptureDependencies");
}

HEDDLE_ENTRY cudaGraphNode_t cuda_executable::add_to(cudaGraph_t target,
                                                     std::span<const cudaGraphNode_t> after) {
  if (target == nullptr) detail::fail<usage_error>("add_to was given a null graph");
  return detail::snapshot::add(detail::cuda_engine_of(*this), target, after);
}

HEDDLE_ENTRY cudaStream_t cuda_executable::stream() const {
  return detail::cuda_engine_of(*this).share_stream();
}

HEDDLE_ENTRY int cuda_executable::device() const { return detail::cuda_engine_of(*this).device(); }

HEDDLE_ENTRY cudaGraphExec_t cuda_executable::native_exec() const {
  const detail::instance* const current = detail::cuda_engine_of(*this).current();
  return current != nullptr ? current->exec() : nullptr;
}

HEDDLE_ENTRY cudaGraph_t cuda_executable::native_graph() const {
  const detail::instance* const current = detail::cuda_engine_of(*this).current();
  return current != nullptr ? current->graph() : nullptr;
}

HEDDLE_ENTRY var<device_graph> cuda_executable::device_handle() const {
  return detail::cuda_engine_of(*this).device_handle();
}

}  // namespace heddle
