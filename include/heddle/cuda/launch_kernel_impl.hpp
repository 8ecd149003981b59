#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>

#include <heddle/cuda/host/device.hpp>
#include <heddle/cuda/launch_kernel.hpp>

namespace heddle::detail {

/// Throws `usage_error` if no device could launch this. An empty grid may have an empty block.
inline void check_launch_config(const launch_config& config) {
  const dim3 grid = config.grid;
  const dim3 block = config.block;
  if (grid.x > 0x7fffffffU || grid.y > 0xffffU || grid.z > 0xffffU) {
    fail<usage_error>(
        "a kernel's grid is {} x {} x {}, and the limit is 2147483647 x 65535 x 65535", grid.x,
        grid.y, grid.z);
  }
  const bool runs = grid.x != 0 && grid.y != 0 && grid.z != 0;
  const double threads = static_cast<double>(block.x) * block.y * block.z;  // cannot overflow
  if ((threads == 0 && runs) || threads > 1024 || block.z > 64) {
    fail<usage_error>(
        "a kernel's block is {} x {} x {}; it needs 1 to 1024 threads, and at most 64 in z",
        block.x, block.y, block.z);
  }
  if (config.shared_bytes > 0x7fffffffU) {
    fail<usage_error>("a kernel asks for {} bytes of shared memory", config.shared_bytes);
  }
}

[[nodiscard]] inline std::uint32_t pack_block(dim3 block) noexcept {
  constexpr unsigned bits = kernel_launch::block_bits;
  if (block.x == 0 || block.y == 0 || block.z == 0) return 0;
  return block.x | block.y << bits | block.z << (2 * bits);
}

[[nodiscard]] inline dim3 unpack_block(std::uint32_t block) noexcept {
  constexpr unsigned bits = kernel_launch::block_bits;
  constexpr unsigned mask = (1U << bits) - 1;
  return {block & mask, (block >> bits) & mask, block >> (2 * bits)};
}

/// Lets a kernel use this much dynamic shared memory on the current device. CUDA gives a block more
/// than 48 KiB in all only on request. The limit is never lowered, since other nodes may need it.
HEDDLE_SHARED_STATE HEDDLE_NOINLINE inline void allow_shared_memory(const void* kernel,
                                                                    std::size_t bytes) {
  static std::mutex mutex;  // makes reading and raising the limit one step
  const std::lock_guard lock{mutex};
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
  const auto wanted = static_cast<int>(bytes);
  if (wanted <= attributes.maxDynamicSharedSizeBytes) return;
  const std::size_t limit =
      device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, current_device());
  if (attributes.sharedSizeBytes + bytes > limit) {
    fail<usage_error>("a kernel asks for {} bytes of shared memory, and a block can have {}",
                      attributes.sharedSizeBytes + bytes, limit);
  }
  check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, wanted),
             "cudaFuncSetAttribute");
}

HEDDLE_ENTRY void kernel_launch::describe(node_params& out) const noexcept {
  out.kernel.func = const_cast<void*>(function);
  out.kernel.gridDim = {grid_x, grid_y, grid_z};
  out.kernel.blockDim = unpack_block(block);
  out.kernel.sharedMemBytes = shared_bytes;
}

HEDDLE_NOINLINE HEDDLE_ENTRY kernel_launch prepare_launch(const recording& out,
                                                          const void* function,
                                                          const launch_config& config) {
  check_launch_config(config);
  const kernel_launch launch{.function = function,
                             .shared_bytes = static_cast<std::uint32_t>(config.shared_bytes),
                             .grid_x = config.grid.x,
                             .grid_y = static_cast<std::uint16_t>(config.grid.y),
                             .grid_z = static_cast<std::uint16_t>(config.grid.z),
                             .block = pack_block(config.block)};
  if (config.shared_bytes != 0 && !launch.is_empty() && out.table().runs_on == processor::device) {
    allow_shared_memory(function, config.shared_bytes);
  }
  return launch;
}

}  // namespace heddle::detail
