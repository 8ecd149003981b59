#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <vector>

#include "device_code.hpp"

namespace sim::detail {

inline constexpr int max_block_threads = 1024;
inline constexpr int max_block_z = 64;
inline constexpr int max_grid_yz = 65535;
inline constexpr int default_shared_bytes = 48 * 1024;
inline constexpr int opt_in_shared_bytes = 64 * 1024;
inline constexpr int default_architecture = 75;

struct kernel_info {
  erased_kernel function = nullptr;
  /// Null for a kernel that nvcc compiled: its arguments are unknown and it does not run.
  kernel_invoker invoker = nullptr;
  std::vector<argument_layout> layouts;
  int architecture = default_architecture;
};

/// A launch configuration with byte copies of the arguments.
struct kernel_call {
  const kernel_info* info = nullptr;
  int device = 0;
  /// `kernelParams` points at `arguments`, which point into `bytes`.
  cudaKernelNodeParams params{};
  std::vector<void*> arguments;
  std::vector<std::byte> bytes;
};

struct launch;

void register_opaque_kernel(const void* address, int architecture);
std::shared_ptr<const kernel_call> bind_kernel(const cudaKernelNodeParams& params);
void run_kernel(const kernel_call& call, launch* within);

}  // namespace sim::detail
