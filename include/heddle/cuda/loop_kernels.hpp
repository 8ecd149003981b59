#pragma once

#include <cstddef>
#include <cstdint>

#include <heddle/cuda/map_kernel.hpp>
#include <heddle/cuda/node_params.hpp>
#include <heddle/record/basic_operations.hpp>

// The kernels of `for_each`, which call the body once for each index.

namespace heddle::detail {

template <class Body>
__global__ void __launch_bounds__(most_block_threads)
    loop_kernel(const __grid_constant__ Body body, std::uint64_t count) {
  HEDDLE_NO_UNROLL
  for (std::uint64_t item = global_thread_index(); item < count; item += grid_threads()) {
    detail::call_body(body, std::size_t{item});
  }
}

/// A 2-D loop has one plane.
struct loop_extents {
  std::uint64_t planes;
  std::uint64_t rows;
  std::uint64_t columns;
};

/// Each index comes from a dimension of the grid, so no thread has to divide. The grid covers the
/// columns first, so the loop that repeats is the innermost one here.
template <class Body, int Rank>
__global__ void __launch_bounds__(most_block_threads)
    nested_loop_kernel(const __grid_constant__ Body body, loop_extents extents) {
  HEDDLE_NO_UNROLL
  for (std::uint64_t column = global_thread_index(); column < extents.columns;
       column += grid_threads()) {
    HEDDLE_NO_UNROLL
    for (std::uint64_t row = blockIdx.y * blockDim.y + threadIdx.y; row < extents.rows;
         row += std::uint64_t{gridDim.y} * blockDim.y) {
      if constexpr (Rank == 2) {
        detail::call_body(body, std::size_t{row}, std::size_t{column});
      } else {
        HEDDLE_NO_UNROLL
        for (std::uint64_t plane = blockIdx.z * blockDim.z + threadIdx.z; plane < extents.planes;
             plane += std::uint64_t{gridDim.z} * blockDim.z) {
          detail::call_body(body, std::size_t{plane}, std::size_t{row}, std::size_t{column});
        }
      }
    }
  }
}

/// A block takes up to 64 columns of several rows, so that a stencil finds its neighbours in the
/// cache. Where there are too few rows for that, it takes several planes, and then more columns.
HEDDLE_NOINLINE inline launch_shape nested_loop_shape(loop_extents extents, unsigned threads,
                                                      const device_info& device) noexcept {
  constexpr unsigned most_blocks_yz = 65535;
  constexpr unsigned most_threads_z = 64;
  constexpr unsigned tile_columns = 64;
  const auto fit = [](std::uint64_t extent, unsigned room) {
    return static_cast<unsigned>(at_most<std::uint64_t>(extent, room));
  };
  dim3 block;
  block.x = fit(extents.columns, at_most(threads, tile_columns));
  block.y = fit(extents.rows, threads / block.x);
  block.z = fit(extents.planes, at_most(threads / (block.x * block.y), most_threads_z));
  block.x = fit(extents.columns, threads / (block.x * block.y * block.z) * block.x);
  const unsigned enough = device.enough_blocks(threads);
  dim3 grid;
  grid.x = fit(divide_up<std::uint64_t>(extents.columns, block.x), enough);
  grid.y = fit(divide_up<std::uint64_t>(extents.rows, block.y),
               at_most(enough / grid.x, most_blocks_yz));
  grid.z = fit(divide_up<std::uint64_t>(extents.planes, block.z),
               at_most(enough / (grid.x * grid.y), most_blocks_yz));
  return {grid, block};
}

template <class Body, int Rank>
void describe_loop_kernel(const operation& op, device_info& device, node_params& out) {
  const auto& loop = op.as<loop_payload<Body, Rank>>();
  if constexpr (Rank == 1) {
    void (*const typed)(Body, std::uint64_t) = &loop_kernel<mark_HEDDLE_HD_or_host_only<Body>>;
    const void* const kernel = HEDDLE_KERNEL_ADDRESS(typed);
    if constexpr (has_map_kernel<Body>) {
      if (detail::describe_map_kernel(loop.body, op.count, device, out)) return;
    }
    const unsigned threads = device.block_size(kernel, op.count);
    out.set_kernel(kernel, {device.grid_size(op.count, threads), threads},
                   {std::addressof(loop.body), &op.count});
  } else {
    void (*const typed)(Body, loop_extents) =
        &nested_loop_kernel<mark_HEDDLE_HD_or_host_only<Body>, Rank>;
    const void* const kernel = HEDDLE_KERNEL_ADDRESS(typed);
    const std::uint64_t columns = loop.shape.inner[Rank - 2];
    const std::uint64_t rows = Rank == 2 ? op.count / columns : loop.shape.inner[0];
    const loop_extents extents{op.count / columns / rows, rows, columns};
    out.set_kernel(kernel, nested_loop_shape(extents, device.block_size(kernel, op.count), device),
                   {std::addressof(loop.body), out.keep(extents)});
  }
}

template <class Body, int Rank>
inline constexpr device_operation loop_on_device{node_form::kernel,
                                                 &describe_loop_kernel<Body, Rank>};

template <>
struct device_code<device_compiler> {
  template <class Loop>
  static constexpr const void* loop() {
    return &loop_on_device<typename Loop::body_type, Loop::rank>;
  }
};

}  // namespace heddle::detail
