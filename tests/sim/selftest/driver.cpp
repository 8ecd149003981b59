#include <cuda.h>

#include "fixture.hpp"

using namespace selftest;

namespace {

template <class Function>
Function* driver_function(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  ok(cudaGetDriverEntryPointByVersion(name, &address, 12040, cudaEnableDefault));
#else
  ok(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault));
#endif
  return reinterpret_cast<Function*>(address);
}

}  // namespace

#define SELFTEST_DRIVER(name) driver_function<decltype(name)>(#name)

TEST_CASE("driver calls are counted and failed, but their lookup is not", "[sim]") {
  sim::reset();
  sim::fail_call(1);
  CHECK(driver_function<void()>("cuNoSuchCall") == nullptr);
  CUdevice device = -1;
  CHECK(SELFTEST_DRIVER(cuDeviceGet)(&device, 0) == CUDA_ERROR_UNKNOWN);
  CHECK(SELFTEST_DRIVER(cuDeviceGet)(&device, 0) == CUDA_SUCCESS);
  CHECK(sim::calls() == 2);
  CHECK(sim::calls("cuDeviceGet") == 2);
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE("a context appears with the first call that needs it", "[sim]") {
  sim::reset(1, {.device_count = 3});
  int number = 0;
  ok(cudaGetDevice(&number));
  ok(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0));
  CHECK_FALSE(sim::has_context(0));
  ok(cudaFree(nullptr));
  CHECK(sim::has_context(0));
  ok(cudaSetDevice(2));
  CHECK(sim::has_context(2));
  CHECK_FALSE(sim::has_context(1));
}

TEST_CASE("a failed pop or release still takes effect", "[sim]") {
  sim::reset(1, {.device_count = 2});
  CUcontext context = nullptr;
  REQUIRE(SELFTEST_DRIVER(cuDevicePrimaryCtxRetain)(&context, 1) == CUDA_SUCCESS);
  REQUIRE(SELFTEST_DRIVER(cuCtxPushCurrent)(context) == CUDA_SUCCESS);
  CHECK(sim::has_context(1));
  sim::fail_call("cuCtxPopCurrent");
  CHECK(SELFTEST_DRIVER(cuCtxPopCurrent)(nullptr) == CUDA_ERROR_UNKNOWN);
  REQUIRE(SELFTEST_DRIVER(cuCtxGetCurrent)(&context) == CUDA_SUCCESS);
  CHECK(context == nullptr);
  sim::fail_call("cuDevicePrimaryCtxRelease");
  CHECK(SELFTEST_DRIVER(cuDevicePrimaryCtxRelease)(1) == CUDA_ERROR_UNKNOWN);
  CHECK_FALSE(sim::has_context(1));
  CHECK(SELFTEST_DRIVER(cuDevicePrimaryCtxRelease)(1) == CUDA_ERROR_INVALID_CONTEXT);
  CHECK(violated("not retained"));
}
