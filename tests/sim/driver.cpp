// The lookup of the driver's entry points, and those that describe memory and kernels.

#include "driver.hpp"

#include <algorithm>
#include <array>

#include "kernels.hpp"

using namespace sim::detail;

namespace {

CUresult pointer_attribute(void* out, CUpointer_attribute attribute, CUdeviceptr address) {
  return driver_api("cuPointerGetAttribute", [&] {
    const allocation* block = state().memory.find(reinterpret_cast<const void*>(address));
    if (block != nullptr && block->pooled && !block->exists()) {
      violate("the attributes of a pool's memory are queried after its free");
    }
    require(block != nullptr && block->exists(), "the memory is pageable or freed");
    if (attribute == CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE) {
      // There is one pool, and nothing takes its handle.
      required(static_cast<std::uintptr_t*>(out)) = block->pooled ? 1 : 0;
      return;
    }
    require(attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID, "this attribute is not simulated",
            cudaErrorNotSupported);
    required(static_cast<unsigned long long*>(out)) = block->id;
  });
}

// A kernel's CUfunction is its address.
CUresult kernel_node_params(CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS_v2* out) {
  return driver_api("cuGraphKernelNodeGetParams", [&] {
    const cudaKernelNodeParams& p = find_node(handle, cudaGraphNodeTypeKernel).op->kernel->params;
    required(out) = {.func = static_cast<CUfunction>(p.func),
                     .gridDimX = p.gridDim.x,
                     .gridDimY = p.gridDim.y,
                     .gridDimZ = p.gridDim.z,
                     .blockDimX = p.blockDim.x,
                     .blockDimY = p.blockDim.y,
                     .blockDimZ = p.blockDim.z,
                     .sharedMemBytes = p.sharedMemBytes,
                     .kernelParams = p.kernelParams,
                     .extra = nullptr,
                     .kern = nullptr,
                     .ctx = nullptr};
  });
}

CUresult parameter_info(CUfunction function, std::size_t index, std::size_t* offset,
                        std::size_t* size) {
  return driver_api("cuFuncGetParamInfo", [&] {
    const kernel_info& info = find_kernel(function);
    require(info.invoker != nullptr, "the parameters of a kernel from nvcc are unknown",
            cudaErrorNotSupported);
    require(index < info.layouts.size(), "the kernel has no such parameter");
    required(offset) = parameter_offset(info, index);
    if (size != nullptr) {
      *size = info.layouts[index].size;
    }
  });
}

CUresult function_attribute(int* out, CUfunction_attribute attribute, CUfunction function) {
  return driver_api("cuFuncGetAttribute", [&] {
    find_kernel(function);
    const dim3 cluster = state().kernel_traits[function].cluster;
    const std::array extents{cluster.x, cluster.y, cluster.z};
    require(attribute >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH &&
                attribute <= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
            "this attribute is not simulated", cudaErrorNotSupported);
    const auto axis =
        static_cast<std::size_t>(attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
    required(out) = static_cast<int>(extents[axis]);
  });
}

struct driver_entry {
  std::string_view name;
  /// The first version of CUDA in which the name has this signature.
  int since;
  void* address;
};

template <class F>
driver_entry entry_for(std::string_view name, int since, std::type_identity_t<F>* function) {
  return {name, since, reinterpret_cast<void*>(function)};
}

// Callers keep the result for the life of the process, so this is not counted, logged or failed.
cudaError_t look_up_entry(const char* symbol, void** out, int version,
                          cudaDriverEntryPointQueryResult* status) {
#define SIM_ENTRY(name, since, function) entry_for<decltype(name)>(#name, since, function)
  const std::array entries{
      SIM_ENTRY(cuDeviceGet, 2000, device_get),
      SIM_ENTRY(cuDevicePrimaryCtxRetain, 7000, retain_primary_context),
      SIM_ENTRY(cuDevicePrimaryCtxRelease, 11000, release_primary_context),
      SIM_ENTRY(cuDevicePrimaryCtxGetState, 7000, primary_context_state),
      SIM_ENTRY(cuCtxPushCurrent, 4000, push_context),
      SIM_ENTRY(cuCtxPopCurrent, 4000, pop_context),
      SIM_ENTRY(cuCtxGetCurrent, 4000, current_context),
      SIM_ENTRY(cuPointerGetAttribute, 4000, pointer_attribute),
      SIM_ENTRY(cuGraphKernelNodeGetParams, 12000, kernel_node_params),
      SIM_ENTRY(cuFuncGetParamInfo, 12040, parameter_info),
      SIM_ENTRY(cuFuncGetAttribute, 2020, function_attribute),
  };
#undef SIM_ENTRY
  const locked_scope lock;
  if (startup_error() != cudaSuccess) {
    return startup_error();
  }
  if (symbol == nullptr || out == nullptr || version > state().settings.driver_version) {
    return this_thread().last_error = cudaErrorInvalidValue;
  }
  const auto found = std::ranges::find(entries, symbol, &driver_entry::name);
  cudaDriverEntryPointQueryResult result = cudaDriverEntryPointSymbolNotFound;
  if (found != entries.end()) {
    result = version >= found->since ? cudaDriverEntryPointSuccess
                                     : cudaDriverEntryPointVersionNotSufficent;
  }
  *out = result == cudaDriverEntryPointSuccess ? found->address : nullptr;
  if (status != nullptr) {
    *status = result;
  }
  return cudaSuccess;
}

}  // namespace

cudaError_t cudaGetDriverEntryPoint(const char* symbol, void** out, unsigned long long /*flags*/,
                                    cudaDriverEntryPointQueryResult* status) {
  int version = CUDART_VERSION;
  {
    const locked_scope lock;
    version = std::min(version, state().settings.driver_version);
  }
  return look_up_entry(symbol, out, version, status);
}

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** out, unsigned version,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* status) {
  return look_up_entry(symbol, out, static_cast<int>(version), status);
}
#endif
