#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <type_traits>
#include <utility>

#include <heddle/cuda/capture.hpp>
#include <heddle/cuda/node_params.hpp>
#include <heddle/record/arguments.hpp>
#include <heddle/record/recorder.hpp>

// The operations that only the CUDA backend has.

namespace heddle {

struct launch_config {
  dim3 grid;  ///< If it is empty, the kernel does not run.
  dim3 block;
  std::size_t shared_bytes = 0;  ///< Dynamic shared memory, up to the device's limit.
};

namespace detail {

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

/// Lets a kernel use this much dynamic shared memory on the current device. CUDA gives a block more
/// than 48 KiB in all only on request. The limit is never lowered, since other nodes may need it.
HEDDLE_SHARED_STATE HEDDLE_NOINLINE inline void allow_shared_memory(const kernel_head& launch) {
  static std::mutex mutex;
  const std::lock_guard lock{mutex};
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, launch.function), "cudaFuncGetAttributes");
  const auto wanted = static_cast<int>(launch.shared_bytes);
  if (wanted <= attributes.maxDynamicSharedSizeBytes) return;
  const std::size_t limit =
      device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, current_device());
  if (attributes.sharedSizeBytes + launch.shared_bytes > limit) {
    fail<usage_error>("a kernel asks for {} bytes of shared memory, and a block can have {}",
                      attributes.sharedSizeBytes + launch.shared_bytes, limit);
  }
  check_cuda(
      cudaFuncSetAttribute(launch.function, cudaFuncAttributeMaxDynamicSharedMemorySize, wanted),
      "cudaFuncSetAttribute");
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

  static void describe(const operation& op, device_info& /*device*/, node_params& out) {
    auto& self = op.as<kernel_payload>();
    self.head.describe(out);
    out.kernel.kernelParams = self.addresses(out);
    ((out.kernel.kernelParams[Index] = self.template address<Index, Params>()), ...);
  }

  static const void* function(const operation& op) { return op.as<kernel_payload>().head.function; }

  /// Once the payload is in its final place.
  void clear_paddings() noexcept {
    (clear_padding<device_compiler>(*address<Index, Params>()), ...);
  }

  template <std::size_t At, class Param>
  Param* address() noexcept {
    return const_cast<Param*>(std::addressof(item_at<At>(values)));
  }

  kernel_head head;
  pack<Params...> values;
};

template <class Payload>
inline constexpr device_operation kernel_on_device{node_form::kernel, &Payload::describe,
                                                   &Payload::function};
template <class Payload>
inline constexpr operation_type kernel_type =
    describe_device_operation<Payload>(operation_kind::native, "kernel", kernel_on_device<Payload>);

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

  static void describe(const operation& op, device_info& /*device*/, node_params& out) {
    out.form = op.as<event_payload>().form;
    out.event = op.as<event_payload>().event;
  }
};

inline constexpr device_operation record_on_device{node_form::record, &event_payload::describe};
inline constexpr device_operation wait_on_device{node_form::wait, &event_payload::describe};
inline constexpr operation_type record_type = describe_device_operation<event_payload>(
    operation_kind::native, "event record", record_on_device);
inline constexpr operation_type wait_type =
    describe_device_operation<event_payload>(operation_kind::native, "event wait", wait_on_device);

inline void add_event(recording& out, const operation_type& type, node_form form,
                      cudaEvent_t event) {
  if (event == nullptr) fail<usage_error>("its {} has a null event", type.label);
  out.add<event_payload>(type, 1, event, form);
}

}  // namespace detail

/// Records a launch of a `__global__` function. The arguments are converted to its parameters'
/// types and copied. Throws if the device cannot launch that configuration.
template <class... Params, class... Args>
void launch_kernel(recorder& r, void (*kernel)(Params...), const launch_config& config,
                   Args&&... args) {
  constexpr bool fit = detail::fit_parameters<detail::type_list<Params...>, Args...>;
  static_assert(fit, "heddle: the arguments must match the kernel's parameters in number and type");
  if constexpr (fit) {
    using payload = detail::kernel_payload<std::index_sequence_for<Params...>, Params...>;
    const detail::kernel_head head = detail::checked_launch(HEDDLE_KERNEL_ADDRESS(kernel), config);
    if (head.shared_bytes != 0 && !detail::is_idle(config) && r.target().is_cuda()) {
      detail::allow_shared_memory(head);
    }
    recording_of(r)
        .add<payload>(detail::kernel_type<payload>, detail::is_idle(config) ? 0 : 1,
                      detail::argument_room<sizeof...(Params)>{}, head,
                      detail::pack<Params...>{{static_cast<Params>(std::forward<Args>(args))}...})
        .clear_paddings();
  }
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
