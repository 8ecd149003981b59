#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "fixture.hpp"

using namespace selftest;

extern "C" [[gnu::weak]] int __asan_address_is_poisoned(const volatile void* address);

namespace {

/// Runs the code in a process of its own.
template <class Code>
bool segfaults(Code code) {
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    std::signal(SIGSEGV, SIG_DFL);
    code();
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV;
}

void write_on_host(void* address) { *static_cast<volatile int*>(address) = 1; }

template <class Second>
cudaError_t run_now(void (*kernel)(int*, Second), int* first, Second second) {
  ok(launch(nullptr, kernel, first, second));
  return cudaDeviceSynchronize();
}

struct counted_view {
  std::size_t count;
  const int* data;
};

__global__ void copy_if_any(int* to, counted_view from) {
  if (from.count != 0) {
    *to = *from.data;
  }
}

struct alignas(void*) two_ints {
  int low;
  int high;
};

__global__ void store_high(int* to, two_ints from) { *to = from.high; }

__device__ int device_variable = 0;

template <class Wide>
__global__ void copy_wide(int* data, int offset) {
  *reinterpret_cast<Wide*>(data + 8) = *reinterpret_cast<const Wide*>(data + offset);
}

}  // namespace

TEST_CASE("host code faults on device memory, also in a host function", "[sim]") {
  sim::reset();
  int* device = device_ints(1);
  int* pinned = nullptr;
  int* managed = nullptr;
  ok(cudaMallocHost(&pinned, 4));
  ok(cudaMallocManaged(&managed, 4));
  ok(run_now(store, device, 1));
  CHECK(segfaults([&] { write_on_host(device); }));
  CHECK_FALSE(segfaults([&] { write_on_host(pinned); }));
  CHECK_FALSE(segfaults([&] { write_on_host(managed); }));
  CHECK(segfaults([&] {
    launch(nullptr, store, device, 2);
    cudaLaunchHostFunc(nullptr, write_on_host, device);
    sim::drain();
  }));
}

TEST_CASE("a kernel faults on pageable memory only if it uses it", "[sim][threads]") {
  sim::reset();
  int* device = device_ints(1);
  const std::vector<int> on_heap{1};
  int on_stack = 0;
  ok(run_now(copy_if_any, device, counted_view{0, on_heap.data()}));
  ok(run_now(store, &device_variable, 7));
  CHECK(device_variable == 7);
  CHECK(sim::violations().empty());

  SECTION("heap") {
    CHECK(run_now(copy_if_any, device, counted_view{1, on_heap.data()}) == cudaErrorIllegalAddress);
  }
  SECTION("stack") { CHECK(run_now(store, &on_stack, 1) == cudaErrorIllegalAddress); }
  SECTION("far past a block") {
    CHECK(run_now(store, device + (1U << 30U), 1) == cudaErrorIllegalAddress);
  }
  CHECK(on_stack == 0);
  CHECK(violated("illegal address"));
  CHECK(launch(nullptr, store, device, 1) == cudaErrorIllegalAddress);
  CHECK(cudaFree(device) == cudaErrorIllegalAddress);
  CHECK(sim::live().allocations == 0);
}

TEST_CASE("small integers among a kernel's arguments are not taken for pointers",
          "[sim][threads]") {
  sim::reset();
  for (const int high : {1, 4, 1000, 5000, 16000}) {
    ok(run_now(store_high, &device_variable, two_ints{0, high}));
    CHECK(device_variable == high);
  }
}

TEST_CASE("a kernel needs peer access for another device's memory", "[sim]") {
  sim::reset(1, {.device_count = 2});
  int* remote = device_ints(1);
  ok(cudaSetDevice(1));
  ok(cudaMemcpy(device_ints(1), remote, 4, cudaMemcpyDefault));
  SECTION("without") {
    CHECK(run_now(store, remote, 1) == cudaErrorIllegalAddress);
    CHECK(violated("another device"));
  }
  SECTION("with") {
    ok(cudaDeviceEnablePeerAccess(0, 0));
    CHECK(run_now(store, remote, 1) == cudaSuccess);
  }
}

TEST_CASE("a kernel faults on a misaligned wide access", "[sim]") {
#ifndef SIM_CHECKS_ALIGNMENT
  SKIP("a build with sanitizers leaves this to UBSan");
#endif
  sim::reset();
  int* data = device_ints(12);
  ok(run_now(copy_wide<uint4>, data, 4));
  ok(run_now(copy_wide<uint2>, data, 2));
  SECTION("16 bytes") { CHECK(run_now(copy_wide<uint4>, data, 2) == cudaErrorMisalignedAddress); }
  SECTION("8 bytes") { CHECK(run_now(copy_wide<uint2>, data, 1) == cudaErrorMisalignedAddress); }
  CHECK(violated("misaligned"));
}

TEST_CASE("freed memory and the gap after a block are poisoned", "[sim]") {
  if (__asan_address_is_poisoned == nullptr) {
    SKIP("this needs AddressSanitizer");
  }
  sim::reset();
  int* data = device_ints(64);
  device_ints(64);
  CHECK(__asan_address_is_poisoned(data + 63) == 0);
  CHECK(__asan_address_is_poisoned(data + 64) == 1);
  ok(cudaFree(data));
  CHECK(__asan_address_is_poisoned(data) == 1);
  sim::reset();
  REQUIRE(device_ints(256) == data);
  CHECK(__asan_address_is_poisoned(data) == 0);
  CHECK(__asan_address_is_poisoned(data + 64) == 0);
}
