#pragma once

#include <heddle/cuda/backend.hpp>
#include <heddle/cuda/host/engine.hpp>
#include <heddle/cuda/host/memory.hpp>
#include <heddle/cuda/host/snapshot.hpp>

namespace heddle {
namespace detail {

HEDDLE_ENTRY engine* make_cuda_engine(const graph& source, const executable_options& options,
                                      const backend_table& table, const own_kernels& kernels) {
  const cuda_scope scope{any_device};
  return new cuda_engine{program_of(source), table, options, kernels};
}

HEDDLE_ENTRY void capture_for(recording_host& host, operation& op) {
  static_cast<cuda_recorder&>(host).capture(op);
}

inline cuda_engine& cuda_engine_of(const cuda_executable& owner) {
  engine& base = engine_of(owner);
  if (!base.table().is_cuda) fail<usage_error>("this cuda_executable was assigned a CPU one");
  return static_cast<cuda_engine&>(base);
}

}  // namespace detail

HEDDLE_ENTRY void cuda_executable::launch(cudaStream_t stream) {
  detail::cuda_engine& engine = detail::cuda_engine_of(*this);
  const detail::cuda_scope scope{engine.device()};
  if (!detail::is_capturing(stream)) return engine.launch_on(stream);
  const detail::capture_position position = detail::position_of_capture(stream);
  detail::check_cuda(detail::continue_capture_after(stream, add_to(position.graph, position.after)),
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
