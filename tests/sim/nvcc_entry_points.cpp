// The functions that nvcc's generated host code calls.

#include <cstring>

#include "kernels.hpp"
#include "runtime.hpp"

using namespace sim::detail;

namespace {

struct call_configuration {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

// A stack, because a kernel's argument may be a call that launches a kernel itself.
std::vector<call_configuration>& pushed_configurations() {
  thread_local std::vector<call_configuration> pushed;
  return pushed;
}

template <class T>
T read_field(const void* base, std::size_t offset) {
  T value{};
  std::memcpy(static_cast<void*>(&value), static_cast<const std::byte*>(base) + offset, sizeof(T));
  return value;
}

// CUB dispatches only if a kernel reports an architecture that its file was compiled for, so take
// that of the first image in the fat binary.
int first_architecture(const void* wrapper) {
  constexpr std::size_t data_offset = 8;
  constexpr std::size_t header_size_offset = 6;
  constexpr std::size_t architecture_offset = 28;
  constexpr std::uint32_t fat_binary_magic = 0xBA55ED50;
  const auto* data = read_field<const void*>(wrapper, data_offset);
  if (data == nullptr || read_field<std::uint32_t>(data, 0) != fat_binary_magic) {
    return default_architecture;
  }
  const auto header_size = read_field<std::uint16_t>(data, header_size_offset);
  return read_field<int>(data, header_size + architecture_offset);
}

}  // namespace

extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) { return static_cast<void**>(wrapper); }

void __cudaRegisterFatBinaryEnd(void** /*binary*/) {}

void __cudaUnregisterFatBinary(void** /*binary*/) {}

char __cudaInitModule(void** /*binary*/) { return 1; }

void __cudaRegisterFunction(void** binary, const char* host_function, char* /*device_function*/,
                            const char* /*name*/, int /*thread_limit*/, uint3* /*thread*/,
                            uint3* /*block*/, dim3* /*block_size*/, dim3* /*grid_size*/,
                            int* /*warp_size*/) {
  register_opaque_kernel(host_function, first_architecture(static_cast<const void*>(binary)));
}

// Only device code reads a __device__ variable, and none runs.
void __cudaRegisterVar(void** /*binary*/, char* /*host_variable*/, char* /*device_address*/,
                       const char* /*name*/, int /*external*/, std::size_t /*size*/,
                       int /*constant*/, int /*global*/) {}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes,
                                     cudaStream_t handle) {
  const inside_scope scope;
  pushed_configurations().push_back({grid, block, shared_bytes, handle});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes,
                                       void* handle) {
  if (pushed_configurations().empty()) {
    return cudaErrorMissingConfiguration;
  }
  const call_configuration pushed = pushed_configurations().back();
  pushed_configurations().pop_back();
  *grid = pushed.grid;
  *block = pushed.block;
  *shared_bytes = pushed.shared_bytes;
  *static_cast<cudaStream_t*>(handle) = pushed.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* func) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(func));
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               std::size_t shared_bytes, cudaStream_t handle) {
  return cudaLaunchKernel(static_cast<const void*>(kernel), grid, block, arguments, shared_bytes,
                          handle);
}

}  // extern "C"
