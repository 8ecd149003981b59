#include "kernels.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "runtime.hpp"

using namespace sim::detail;

namespace {

constexpr std::size_t max_argument_bytes = 32764;

// Kernels belong to the program, so they outlive `sim::reset`.
std::unordered_map<const void*, kernel_info>& known_kernels() {
  static auto* const kernels = new std::unordered_map<const void*, kernel_info>;
  return *kernels;
}

const kernel_info& find_kernel(const void* address) {
  const auto found = known_kernels().find(address);
  require(found != known_kernels().end(), "the kernel's address is not from HEDDLE_KERNEL_ADDRESS",
          cudaErrorInvalidDeviceFunction);
  return found->second;
}

int shared_limit(const void* address) {
  const auto found = state().shared_limits.find({address, this_thread().device});
  return found == state().shared_limits.end() ? default_shared_bytes : found->second;
}

bool within_limit(unsigned extent, int limit) {
  return extent >= 1 && std::cmp_less_equal(extent, limit);
}

void check_configuration(const cudaKernelNodeParams& params) {
  const dim3 grid = params.gridDim;
  const dim3 block = params.blockDim;
  require(within_limit(grid.x, state().settings.max_grid_x) && within_limit(grid.y, max_grid_yz) &&
              within_limit(grid.z, max_grid_yz),
          "the grid is empty or too large", cudaErrorInvalidConfiguration);
  require(within_limit(block.x, max_block_threads) && within_limit(block.y, max_block_threads) &&
              within_limit(block.z, max_block_z) &&
              within_limit(block.x * block.y * block.z, max_block_threads),
          "the block is empty or too large", cudaErrorInvalidConfiguration);
  require(std::cmp_less_equal(params.sharedMemBytes, shared_limit(params.func)),
          "more shared memory than the kernel has opted in to");
}

void copy_arguments(kernel_call& call, void* const* values) {
  std::size_t packed = 0;
  std::size_t space = 0;
  for (const argument_layout& layout : call.info->layouts) {
    packed = (packed + layout.alignment - 1) / layout.alignment * layout.alignment + layout.size;
    space += layout.size + layout.alignment;
  }
  require(packed <= max_argument_bytes, "the kernel's arguments are too large");

  call.bytes.resize(space);
  void* cursor = call.bytes.data();
  for (const argument_layout& layout : call.info->layouts) {
    const void* value = (&required(values))[call.arguments.size()];
    require(value != nullptr, "a kernel argument is missing");
    std::align(layout.alignment, layout.size, cursor, space);
    call.arguments.push_back(std::memcpy(cursor, value, layout.size));
    cursor = static_cast<std::byte*>(cursor) + layout.size;
    space -= layout.size;
  }
}

uint3 unflatten(std::uint64_t index, dim3 extent) {
  return {static_cast<unsigned>(index % extent.x),
          static_cast<unsigned>(index / extent.x % extent.y),
          static_cast<unsigned>(index / extent.x / extent.y)};
}

void run_block(const kernel_call& call) {
  const dim3 block = call.params.blockDim;
  const kernel_invoker invoker = call.info->invoker;
  const erased_kernel function = call.info->function;
  void* const* arguments = call.arguments.data();
  for (unsigned z = block.z; z-- > 0;) {
    for (unsigned y = block.y; y-- > 0;) {
      for (unsigned x = block.x; x-- > 0;) {
        sim::threadIdx = {x, y, z};
        invoker(function, arguments);
      }
    }
  }
}

}  // namespace

namespace sim::detail {

const void* register_kernel(erased_kernel kernel, kernel_invoker invoker,
                            const argument_layout* layouts, std::size_t count) {
  const locked_scope lock;
  const auto* address = reinterpret_cast<const void*>(kernel);
  if (!known_kernels().contains(address)) {
    known_kernels()[address] = {kernel, invoker, {layouts, layouts + count}};
  }
  return address;
}

void register_opaque_kernel(const void* address, int architecture) {
  const locked_scope lock;
  known_kernels()[address].architecture = architecture;
}

std::shared_ptr<const kernel_call> bind_kernel(const cudaKernelNodeParams& params) {
  auto call = std::make_shared<kernel_call>();
  call->info = &find_kernel(params.func);
  check_configuration(params);
  require(params.kernelParams == nullptr || params.extra == nullptr,
          "both kernelParams and extra are given");
  require(params.extra == nullptr, "packed arguments are not simulated", cudaErrorNotSupported);
  copy_arguments(*call, params.kernelParams);
  call->device = this_thread().device;
  call->params = params;
  call->params.kernelParams = call->arguments.data();
  return call;
}

void run_kernel(const kernel_call& call, launch* within) {
  if (call.info->invoker == nullptr) {
    if (within != nullptr) {
      within->ran_opaque_kernel = true;
    }
    return;
  }
  // A stride that is coprime to the count visits each block once, without a table.
  const dim3 grid = call.params.gridDim;
  const std::uint64_t blocks = std::uint64_t{grid.x} * grid.y * grid.z;
  const std::uint64_t first = random_below(blocks);
  std::uint64_t stride = 1 + random_below(blocks);
  while (std::gcd(stride, blocks) != 1) {
    --stride;
  }
  run_user_code(running_code::kernel, within, [&] {
    gridDim = grid;
    blockDim = call.params.blockDim;
    for (std::uint64_t i = 0, block = first; i < blocks; ++i, block = (block + stride) % blocks) {
      blockIdx = unflatten(block, grid);
      run_block(call);
    }
  });
}

}  // namespace sim::detail

cudaError_t cudaLaunchKernel(const void* func, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes, cudaStream_t handle) {
  return api(__func__, [&] {
    stream& s = find_stream(handle);
    require(s.device == this_thread().device, "the stream is not on the current device",
            cudaErrorInvalidResourceHandle);
    require(shared_bytes <= opt_in_shared_bytes, "more shared memory than the device has");
    const cudaKernelNodeParams params{const_cast<void*>(func),
                                      grid,
                                      block,
                                      static_cast<unsigned>(shared_bytes),
                                      arguments,
                                      nullptr};
    submit(s, with_priority(kernel_operation(&params), s.priority));
  });
}

// Launch attributes have no effect, and the call counts as cudaLaunchKernel.
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* func,
                                void** arguments) {
  if (config == nullptr) {
    return api(__func__, [&] { required(config); });
  }
  return cudaLaunchKernel(func, config->gridDim, config->blockDim, arguments,
                          config->dynamicSmemBytes, config->stream);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* func) {
  return api(__func__, [&] {
    const kernel_info& info = find_kernel(func);
    required(attributes) = {};
    attributes->maxThreadsPerBlock = max_block_threads;
    attributes->maxDynamicSharedSizeBytes = shared_limit(func);
    attributes->ptxVersion = info.architecture;
    attributes->binaryVersion = info.architecture;
  });
}

cudaError_t cudaFuncSetAttribute(const void* func, cudaFuncAttribute attribute, int value) {
  return api(__func__, [&] {
    find_kernel(func);
    require(attribute == cudaFuncAttributeMaxDynamicSharedMemorySize,
            "this attribute is not simulated", cudaErrorNotSupported);
    require(value >= 0 && value <= opt_in_shared_bytes, "more shared memory than the device has");
    state().shared_limits[{func, this_thread().device}] = value;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* func,
                                                                   int block_size,
                                                                   std::size_t shared_bytes,
                                                                   unsigned /*flags*/) {
  return api(__func__, [&] {
    find_kernel(func);
    require(block_size > 0, "the block is empty");
    const auto by_memory = opt_in_shared_bytes / std::max<std::size_t>(shared_bytes, 1);
    required(blocks) = std::min(max_block_threads / block_size, static_cast<int>(by_memory));
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* func,
                                                          int block_size,
                                                          std::size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, func, block_size,
                                                                shared_bytes, 0);
}
