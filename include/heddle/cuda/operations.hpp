#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <heddle/core/arguments.hpp>
#include <heddle/core/recorder.hpp>
#include <heddle/cuda/node_params.hpp>

// The operations that only the CUDA backend has.

namespace heddle {

struct launch_config {
  dim3 grid;  ///< If it is empty, the kernel does not run.
  dim3 block;
  std::size_t shared_bytes = 0;
};

namespace detail {

template <class Payload>
constexpr operation_type describe_native(const char* label, const device_operation& device) {
  operation_type type = describe_operation<Payload>(operation_kind::native, label);
  type.device = &device;
  return type;
}

/// A checked launch, packed because every kernel task holds one.
struct kernel_head {
  const void* function;
  std::uint32_t shared_bytes;
  std::uint32_t grid_x;
  std::uint16_t grid_y;
  std::uint16_t grid_z;
  std::uint32_t block;  // x, y and z, from the low end

  static constexpr unsigned block_bits = 11;

  void describe(node_params& out) const noexcept {
    constexpr unsigned mask = (1U << block_bits) - 1;
    out.form = node_form::kernel;
    out.kernel.func = const_cast<void*>(function);
    out.kernel.gridDim = {grid_x, grid_y, grid_z};
    out.kernel.blockDim = {block & mask, (block >> block_bits) & mask, block >> (2 * block_bits)};
    out.kernel.sharedMemBytes = shared_bytes;
  }

  friend bool operator==(const kernel_head&, const kernel_head&) = default;
};

[[nodiscard]] inline bool is_idle(const launch_config& config) noexcept {
  return config.grid.x == 0 || config.grid.y == 0 || config.grid.z == 0;
}

HEDDLE_NOINLINE inline kernel_head checked_launch(const void* function,
                                                  const launch_config& config) {
  const dim3 grid = config.grid;
  const dim3 block = config.block;
  if (grid.x > 0x7fffffffU || grid.y > 0xffffU || grid.z > 0xffffU) {
    fail<usage_error>(
        "a kernel's grid is {} x {} x {}, and the limit is 2147483647 x 65535 x 65535", grid.x,
        grid.y, grid.z);
  }
  const double threads = static_cast<double>(block.x) * block.y * block.z;
  if ((threads == 0 && !is_idle(config)) || threads > 1024 || block.z > 64) {
    fail<usage_error>(
        "a kernel's block is {} x {} x {}; it needs 1 to 1024 threads, and at most 64 in z",
        block.x, block.y, block.z);
  }
  if (config.shared_bytes > 0x7fffffffU) {
    fail<usage_error>("a kernel asks for {} bytes of shared memory", config.shared_bytes);
  }
  constexpr unsigned bits = kernel_head::block_bits;
  return {function,
          static_cast<std::uint32_t>(config.shared_bytes),
          grid.x,
          static_cast<std::uint16_t>(grid.y),
          static_cast<std::uint16_t>(grid.z),
          threads == 0 ? 0 : block.x | block.y << bits | block.z << (2 * bits)};
}

/// Room for the addresses of a kernel's arguments, if `node_params` has too little.
template <std::size_t Count, bool = (Count > node_params::most_arguments)>
struct argument_room {
  static void** addresses(node_params& out) noexcept { return out.arguments; }
};

template <std::size_t Count>
struct argument_room<Count, true> {
  void** addresses(node_params& /*out*/) noexcept { return own; }
  void* own[Count] = {};
};

template <class Indices, class... Params>
struct kernel_payload;

template <std::size_t... Index, class... Params>
struct kernel_payload<std::index_sequence<Index...>, Params...> : argument_room<sizeof...(Params)> {
  static bool same_payload(const kernel_payload& left, const kernel_payload& right) {
    return left.head == right.head &&
           (same_value(item_at<Index>(left.values), item_at<Index>(right.values)) && ...);
  }

  static void describe(const operation& op, const device_facts& /*facts*/, node_params& out) {
    auto& self = op.as<kernel_payload>();
    self.head.describe(out);
    out.kernel.kernelParams = self.addresses(out);
    ((out.kernel.kernelParams[Index] = self.template address<Index, Params>()), ...);
  }

  /// Once the payload is in its final place.
  void clear_paddings() noexcept { (clear_padding<cuda_compiler>(*address<Index, Params>()), ...); }

  template <std::size_t At, class Param>
  Param* address() noexcept {
    return const_cast<Param*>(std::addressof(item_at<At>(values)));
  }

  kernel_head head;
  pack<Params...> values;
};

template <class Payload>
inline constexpr device_operation kernel_on_device{node_form::kernel, &Payload::describe};
template <class Payload>
inline constexpr operation_type kernel_type =
    describe_native<Payload>("kernel", kernel_on_device<Payload>);

template <class Params, class... Args>
inline constexpr bool fit_parameters = false;

template <class... Params, class... Args>
  requires(sizeof...(Params) == sizeof...(Args))
inline constexpr bool fit_parameters<type_list<Params...>, Args...> =
    std::conjunction_v<std::is_convertible<Args, Params>...>;

struct event_payload {
  cudaEvent_t event;
  node_form form;

  static bool same_payload(const event_payload& left, const event_payload& right) {
    return left.event == right.event;
  }

  static void describe(const operation& op, const device_facts& /*facts*/, node_params& out) {
    out.form = op.as<event_payload>().form;
    out.event = op.as<event_payload>().event;
  }
};

inline constexpr device_operation record_on_device{node_form::record, &event_payload::describe};
inline constexpr device_operation wait_on_device{node_form::wait, &event_payload::describe};
inline constexpr operation_type record_type =
    describe_native<event_payload>("event record", record_on_device);
inline constexpr operation_type wait_type =
    describe_native<event_payload>("event wait", wait_on_device);

inline void add_event(recording& out, const operation_type& type, node_form form,
                      cudaEvent_t event) {
  if (event == nullptr) fail<usage_error>("its {} has a null event", type.label);
  out.add<event_payload>(type, 1, event, form);
}

template <class F>
struct capture_payload {
  /// `<<<>>>` reports a bad launch through the last error alone.
  static void call(void* function, cudaStream_t stream) {
    const bool clean = cudaPeekAtLastError() == cudaSuccess;
    F& calls = *static_cast<F*>(function);
    if constexpr (std::is_same_v<std::invoke_result_t<F&, cudaStream_t>, cudaError_t>) {
      check_cuda(calls(stream), "a captured call");
    } else {
      static_cast<void>(calls(stream));
    }
    if (clean) check_cuda(cudaGetLastError(), "a captured call");
  }

  static void describe(const operation& op, const device_facts& /*facts*/, node_params& out) {
    out.form = node_form::child;
    out.child = op.as<capture_payload>().graph.get();
  }

  static void issue(const operation& op, cudaStream_t stream) {
    call(std::addressof(op.as<capture_payload>().function), stream);
  }

  owned<cudaGraph_t> graph;
  F function;
};

template <class F>
inline constexpr device_operation capture_on_device{node_form::child, &capture_payload<F>::describe,
                                                    &capture_payload<F>::issue};
template <class F>
inline constexpr operation_type capture_type =
    describe_native<capture_payload<F>>("stream capture", capture_on_device<F>);

/// Captures into a graph of its own, since a failed capture destroys the graph that it went to.
/// Gives no graph if nothing was captured.
HEDDLE_NOINLINE inline owned<cudaGraph_t> capture_calls(cudaStream_t stream,
                                                        cudaStreamCaptureMode mode,
                                                        void (*call)(void*, cudaStream_t),
                                                        void* function) {
  const auto explained = [](const cuda_error& cause) {
    return cuda_error{cause.code(),
                      text("{}; a capture may not synchronise or read results back, and may "
                           "allocate only in cudaStreamCaptureModeRelaxed",
                           cause.what())};
  };
  check_cuda(cudaStreamBeginCapture(stream, mode), "cudaStreamBeginCapture");
  cudaGraph_t raw = nullptr;
  bool open = true;
  try {
    call(function, stream);
    open = false;
    check_cuda(cudaStreamEndCapture(stream, &raw), "the stream capture");
  } catch (...) {
    if (open) succeeded(cudaStreamEndCapture(stream, &raw));
    const owned discarded{raw};
    static_cast<void>(cudaGetLastError());
    try {
      throw;
    } catch (const cuda_error& cause) {
      const int code = cause.code();
      if (code < cudaErrorStreamCaptureUnsupported || code > cudaErrorStreamCaptureWrongThread)
        throw;
      throw explained(cause);
    }
  }
  owned graph{raw};
  std::size_t nodes = 0;
  check_cuda(cudaGraphGetNodes(raw, nullptr, &nodes), "cudaGraphGetNodes");
  return nodes == 0 ? owned<cudaGraph_t>{} : std::move(graph);
}

}  // namespace detail

/// Records a launch of a `__global__` function. The arguments are converted to its parameters'
/// types and copied.
template <class... Params, class... Args>
void launch_kernel(recorder& r, void (*kernel)(Params...), const launch_config& config,
                   Args&&... args) {
  constexpr bool fit = detail::fit_parameters<detail::type_list<Params...>, Args...>;
  static_assert(fit, "heddle: the arguments must match the kernel's parameters in number and type");
  if constexpr (fit) {
    using payload = detail::kernel_payload<std::index_sequence_for<Params...>, Params...>;
    const detail::kernel_head head = detail::checked_launch(HEDDLE_KERNEL_ADDRESS(kernel), config);
    recording_of(r)
        .add<payload>(detail::kernel_type<payload>, detail::is_idle(config) ? 0 : 1,
                      detail::argument_room<sizeof...(Params)>{}, head,
                      detail::pack<Params...>{{static_cast<Params>(std::forward<Args>(args))}...})
        .clear_paddings();
  }
}

/// Records all that `calls(stream)` puts on that stream. It is called now, or in serial mode at
/// each launch, so it must capture by value. It is kept for as long as launches need it, and may
/// return a `cudaError_t`.
template <class F>
void capture(recorder& r, F calls, cudaStreamCaptureMode mode = cudaStreamCaptureModeThreadLocal) {
  static_assert(std::is_invocable_v<F&, cudaStream_t>,
                "heddle: the function to capture must take a cudaStream_t");
  using payload = detail::capture_payload<F>;
  detail::recording& out = recording_of(r);
  auto* const stream = static_cast<cudaStream_t>(out.where().host.capture_stream());
  // The function is called where it stays, since the graph may point to what it has captured.
  detail::operation& op = out.append<payload>(detail::capture_type<F>, stream == nullptr ? 1 : 0,
                                              detail::owned<cudaGraph_t>{}, std::move(calls));
  if (stream == nullptr) return;
  auto& stored = op.as<payload>();
  stored.graph =
      detail::capture_calls(stream, mode, &payload::call, std::addressof(stored.function));
  if (stored.graph.get() != nullptr) op.count = 1;
}

/// Each launch records the event at this point. The caller keeps it alive.
inline void record_event(recorder& r, cudaEvent_t event) {
  detail::add_event(recording_of(r), detail::record_type, detail::node_form::record, event);
}

/// The task's later operations wait for the event's latest record before the launch.
inline void wait_event(recorder& r, cudaEvent_t event) {
  detail::add_event(recording_of(r), detail::wait_type, detail::node_form::wait, event);
}

}  // namespace heddle
