#pragma once

#include <concepts>
#include <span>

#include <heddle/cuda/kernels.hpp>
#include <heddle/data/var.hpp>
#include <heddle/execute/executable.hpp>

namespace heddle {
namespace detail {

engine* make_cuda_engine(const graph& source, const executable_options& options,
                         const backend_table& table, const own_kernels& kernels);

memory_block allocate_device(std::size_t bytes);
memory_block allocate_pinned(std::size_t bytes);
memory_block allocate_workspace(std::size_t bytes);
void deallocate_device(memory_block block) noexcept;
void deallocate_pinned(memory_block block) noexcept;
void deallocate_workspace(memory_block block) noexcept;
void copy_cuda(void* to, const void* from, std::size_t bytes, int device);

inline engine* make_engine_with_kernels(const graph& source, const executable_options& options);

inline constexpr backend_table cuda_table{
    .name = "cuda",
    .is_cuda = true,
    .make_engine = &make_engine_with_kernels,
    .device_memory = {&allocate_device, &deallocate_device},
    .pinned_memory = {&allocate_pinned, &deallocate_pinned},
    .workspace_memory = {&allocate_workspace, &deallocate_workspace},
    .copy = &copy_cuda};

/// The kernels are named here because nvcc's device pass does not see the engine.
inline engine* make_engine_with_kernels(const graph& source, const executable_options& options) {
  return make_cuda_engine(
      source, options, cuda_table,
      {HEDDLE_KERNEL_ADDRESS(&idle_kernel<>), HEDDLE_KERNEL_ADDRESS(&fill_kernel<>),
       HEDDLE_KERNEL_ADDRESS(&copy_kernel<>), HEDDLE_KERNEL_ADDRESS(&condition_kernel<>)});
}

inline cudaError_t find_gpu() noexcept {
  int count = 0;  // a failed call leaves it alone
  const cudaError_t status = cudaGetDeviceCount(&count);
  return succeeded(status) && count == 0 ? cudaErrorNoDevice : status;
}

inline void order_stream_after(cudaStream_t stream, const var_state& state) {
  for (const launch_ref& use : uses_of(state, values::current_and_earlier)) {
    const auto line = use.line.lock();
    if (line == nullptr) continue;
    refuse_in_host_node();
    // A capture cannot wait for work outside it, so that work ends before the capture goes on.
    is_capturing(stream) ? line->wait_for(use.launch) : line->order_stream(stream, use.launch);
  }
}

}  // namespace detail

/// What a kernel passes to `cudaGraphLaunch`. See `cuda_executable::device_handle`.
struct device_graph {
  cudaGraphExec_t exec = nullptr;
};

/// Throws `cuda_error` if there is no GPU.
[[nodiscard]] inline backend cuda_backend() {
  detail::check_cuda(detail::find_gpu(), "choosing the CUDA backend");
  return backend{detail::cuda_table};
}

/// Runs a graph as a CUDA graph, on the device that is current when it is made.
class cuda_executable : public executable {
public:
  explicit cuda_executable(const graph& source, const executable_options& options = {})
      : executable{source, cuda_backend(), options} {}

  using executable::launch;

  /// Launches on the caller's stream. If that is being captured, adds a snapshot as `add_to` does.
  void launch(cudaStream_t stream);

  /// Adds the tasks, with the variables' present values, to the caller's graph, and gives a node
  /// that follows them all. The snapshot owns its operations and temporaries, gets no updates, and
  /// is not ordered against other launches.
  cudaGraphNode_t add_to(cudaGraph_t target, std::span<const cudaGraphNode_t> after = {});

  /// Where `launch()` goes. While it is being captured, `launch()` and `update()` throw.
  [[nodiscard]] cudaStream_t stream() const;
  [[nodiscard]] int device() const;

  /// Both are null before the first update and in serial mode, and hold until the next update.
  [[nodiscard]] cudaGraphExec_t native_exec() const;
  /// It has the structure, but may lack the latest patches.
  [[nodiscard]] cudaGraph_t native_graph() const;

  /// With the option `device_launch`: a parameter that each `update` keeps current, for a task of
  /// another graph to read.
  [[nodiscard]] var<device_graph> device_handle() const;
};

/// Makes later work on `stream` follow every launch so far that uses the variables or tokens. It
/// blocks only for launches on the CPU, and if the stream is being captured.
template <std::derived_from<detail::tracked>... Vars>
void stream_wait(cudaStream_t stream, const Vars&... vars) {
  (detail::order_stream_after(stream, *state_of(vars)), ...);
}

}  // namespace heddle
