#pragma once

#include <heddle/cuda/runtime.hpp>

#include <cuda.h>

#include <cstdint>
#include <new>

#include <heddle/data/backend.hpp>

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

inline constexpr std::uint64_t from_pool_bit = std::uint64_t{1} << 63U;

/// A number that no other allocation of the process has or will have. It is 0 for pageable memory,
/// and for memory that `cudaFree` has freed. The address must not have gone to `cudaFreeAsync`.
[[nodiscard]] HEDDLE_NOINLINE inline std::uint64_t allocation_at(const void* address) {
  const auto ask = [address](void* answer, CUpointer_attribute what) {
    return driver().get_pointer_attribute(answer, what, address_of(address));
  };
  unsigned long long id = 0;
  const CUresult status = ask(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID);
  if (status == CUDA_ERROR_INVALID_VALUE || status == CUDA_ERROR_INVALID_CONTEXT) return 0;
  check_driver(status, "cuPointerGetAttribute");
  CUmemoryPool pool = nullptr;
  const bool pooled =
      ask(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE) == CUDA_SUCCESS && pool != nullptr;
  return pooled ? id | from_pool_bit : id;
}

/// Whether a number from `allocation_at` is that of memory from `cudaMallocAsync`.
[[nodiscard]] constexpr bool is_from_pool(std::uint64_t allocation) noexcept {
  return (allocation & from_pool_bit) != 0;
}

/// Makes a device current for a while, by pushing its context. Going back with `cudaSetDevice`
/// would create a context, of hundreds of megabytes, on device 0 for a thread that never chose a
/// device.
class device_scope {
public:
  /// Throws `usage_error` in a host node, and `cuda_error` if the device cannot be made current.
  explicit device_scope(int device) {
    refuse_in_host_node();
    enter(device);
  }

  /// For destructors, which go on with the current device if they must.
  device_scope(int device, std::nothrow_t /*tag*/) noexcept {
    try {
      enter(device);
    } catch (...) {  // NOLINT(bugprone-empty-catch): nobody is left to tell
    }
  }

  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;

  ~device_scope() {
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

  const driver_functions* pushed_by_ = nullptr;
  CUdevice device_ = 0;
};

/// Surrounds heddle's calls to CUDA. It makes a device current, as `device_scope` does, and keeps
/// the calls from breaking a capture that is open on any thread.
class cuda_scope {
public:
  explicit cuda_scope(int device) : device_{device} {}
  cuda_scope(int device, std::nothrow_t tag) noexcept : device_{device, tag} {}

private:
  // In this order, since changing the capture mode creates a context on the current device.
  device_scope device_;
  capture_mode_scope relaxed_{cudaStreamCaptureModeRelaxed};
};

}  // namespace heddle::detail
