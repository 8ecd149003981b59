#pragma once

#include <heddle/cuda/runtime.hpp>

#include <cuda.h>

#include <cstdint>
#include <new>

#include <heddle/core/backend.hpp>

// The few things that only CUDA's driver interface can do. Its functions are looked up through the
// runtime, since a program that links libcuda does not start on a machine without a GPU.

namespace heddle::detail {

struct driver_functions {
  decltype(&cuDeviceGet) get_device;
  decltype(&cuDevicePrimaryCtxRetain) retain_context;
  decltype(&cuDevicePrimaryCtxRelease) release_context;
  decltype(&cuCtxPushCurrent) push_context;
  decltype(&cuCtxPopCurrent) pop_context;
  decltype(&cuPointerGetAttribute) get_pointer_attribute;
  decltype(&cuGraphKernelNodeGetParams) get_kernel_params;
  decltype(&cuFuncGetParamInfo) get_parameter_info;
  decltype(&cuFuncGetAttribute) get_function_attribute;
};

/// Converts to a pointer to the driver's function of this name, in its form of CUDA 12.4.
struct driver_symbol {
  template <class Function>
  operator Function*() const {
    return reinterpret_cast<Function*>(look_up());
  }

  [[nodiscard]] HEDDLE_COLD void* look_up() const {
    void* function = nullptr;
#if CUDART_VERSION >= 12050
    check_cuda(cudaGetDriverEntryPointByVersion(name, &function, 12040, cudaEnableDefault), name);
#else
    check_cuda(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault), name);
#endif
    if (function == nullptr) throw_cuda(cudaErrorCallRequiresNewerDriver, name);
    return function;
  }

  const char* name;
};

/// Throws `cuda_error` if the driver is missing or older than CUDA 12.4.
HEDDLE_NOINLINE inline const driver_functions& driver() {
  static const driver_functions functions{driver_symbol{"cuDeviceGet"},
                                          driver_symbol{"cuDevicePrimaryCtxRetain"},
                                          driver_symbol{"cuDevicePrimaryCtxRelease"},
                                          driver_symbol{"cuCtxPushCurrent"},
                                          driver_symbol{"cuCtxPopCurrent"},
                                          driver_symbol{"cuPointerGetAttribute"},
                                          driver_symbol{"cuGraphKernelNodeGetParams"},
                                          driver_symbol{"cuFuncGetParamInfo"},
                                          driver_symbol{"cuFuncGetAttribute"}};
  return functions;
}

/// The driver and the runtime use the same numbers for their errors.
inline void check_driver(CUresult status, const char* action) {
  check_cuda(static_cast<cudaError_t>(status), action);
}

/// A number that no other allocation of the process has or will have. It is 0 for pageable memory,
/// and for memory that has been freed.
[[nodiscard]] inline std::uint64_t allocation_at(const void* address) {
  unsigned long long id = 0;
  const CUresult status =
      driver().get_pointer_attribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address_of(address));
  if (status == CUDA_ERROR_INVALID_VALUE || status == CUDA_ERROR_INVALID_CONTEXT) return 0;
  check_driver(status, "cuPointerGetAttribute");
  return id;
}

/// Surrounds heddle's calls to CUDA. It makes a device current, and keeps the calls from breaking a
/// capture that is open on any thread.
///
/// It changes the device by pushing that device's context. Going back with `cudaSetDevice` would
/// create a context, of hundreds of megabytes, on device 0 for a thread that never chose a device.
class cuda_scope {
public:
  /// Throws `usage_error` in a host node, and `cuda_error` if the device cannot be made current.
  explicit cuda_scope(int device)
      : relaxed_{(refuse_in_host_node(), cudaStreamCaptureModeRelaxed)} {
    enter(device);
  }

  /// For destructors, which go on with the current device if they must.
  cuda_scope(int device, std::nothrow_t /*tag*/) noexcept : relaxed_{cudaStreamCaptureModeRelaxed} {
    try {
      enter(device);
    } catch (...) {  // NOLINT(bugprone-empty-catch): nobody is left to tell
    }
  }

  cuda_scope(const cuda_scope&) = delete;
  cuda_scope& operator=(const cuda_scope&) = delete;

  ~cuda_scope() {
    if (pushed_by_ == nullptr) return;
    CUcontext popped = nullptr;
    static_cast<void>(pushed_by_->pop_context(&popped));
    static_cast<void>(pushed_by_->release_context(device_));
  }

private:
  void enter(int device) {
    const int current = current_device();
    if (device != any_device && device != current) return push(device);
    // The lookup may create a context on the current device. So it is done while the right one is
    // current, before a thread that defaults to device 0 can need it.
    if (current != 0) static_cast<void>(driver());
  }

  HEDDLE_NOINLINE void push(int device) {
    const driver_functions& calls = driver();
    CUcontext context = nullptr;
    check_driver(calls.get_device(&device_, device), "cuDeviceGet");
    check_driver(calls.retain_context(&context, device_), "cuDevicePrimaryCtxRetain");
    const CUresult status = calls.push_context(context);
    if (status != CUDA_SUCCESS) static_cast<void>(calls.release_context(device_));
    check_driver(status, "cuCtxPushCurrent");
    pushed_by_ = &calls;
  }

  capture_mode_scope relaxed_;
  const driver_functions* pushed_by_ = nullptr;
  CUdevice device_ = 0;
};

}  // namespace heddle::detail
