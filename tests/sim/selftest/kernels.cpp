#include <algorithm>
#include <set>

#include "fixture.hpp"

using namespace selftest;

extern "C" void __cudaRegisterFunction(void**, const char*, char*, const char*, int, uint3*, uint3*,
                                       dim3*, dim3*, int*);

namespace {

__global__ void count_visits(int* visits) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  atomicAdd(visits + block * blockDim.x * blockDim.y * blockDim.z + thread, 1);
}

__global__ void append_block(int* order) { append(order, static_cast<int>(blockIdx.x) + 1); }

struct alignas(16) wide_argument {
  int value;
};

__global__ void store_wide(int* to, wide_argument from) { *to = from.value; }

cudaError_t launch_grid(void (*kernel)(int*), dim3 grid, dim3 block, int* data,
                        std::size_t shared_bytes = 0) {
  void* argument = &data;
  const cudaError_t status = cudaLaunchKernel(HEDDLE_KERNEL_ADDRESS(kernel), grid, block, &argument,
                                              shared_bytes, nullptr);
  sim::drain();
  return status;
}

}  // namespace

TEST_CASE("each thread of each block runs once", "[sim]") {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    sim::reset(seed);
    std::vector<int> visits(24 * 30);
    ok(launch_grid(count_visits, {4, 3, 2}, {5, 3, 2}, visits.data()));
    CHECK(std::ranges::count(visits, 1) == 24 * 30);
  }
}

TEST_CASE("the seed decides the order of blocks", "[sim]") {
  const auto order_for = [](std::uint64_t seed) {
    fixture f{seed};
    ok(launch_grid(append_block, 3, 1, &f.value));
    return f.value;
  };
  std::set<int> orders;
  for (std::uint64_t seed = 0; seed < 64; ++seed) {
    orders.insert(order_for(seed));
  }
  CHECK(orders.size() == 6);
  CHECK(order_for(5) == order_for(5));
}

TEST_CASE_METHOD(fixture, "arguments are copied by the launch call", "[sim]") {
  ok(launch(stream, store_wide, &value, wide_argument{7}));
  ok(launch(stream, append, &value, 3));
  sim::drain();
  CHECK(value == 73);
}

TEST_CASE_METHOD(fixture, "launch configurations have limits", "[sim]") {
  CHECK(launch_grid(append_block, 0, 1, &value) == cudaErrorInvalidConfiguration);
  CHECK(launch_grid(append_block, {1, 65536}, 1, &value) == cudaErrorInvalidConfiguration);
  CHECK(launch_grid(append_block, 1, {32, 33}, &value) == cudaErrorInvalidConfiguration);
  CHECK(cudaLaunchKernel(static_cast<const void*>(&value), 1, 1, nullptr, 0, stream) ==
        cudaErrorInvalidDeviceFunction);

  CHECK(launch_grid(append_block, 1, 1, &value, 50000) == cudaErrorInvalidValue);
  ok(cudaFuncSetAttribute(HEDDLE_KERNEL_ADDRESS(append_block),
                          cudaFuncAttributeMaxDynamicSharedMemorySize, 50000));
  CHECK(launch_grid(append_block, 1, 1, &value, 50000) == cudaSuccess);
}

TEST_CASE_METHOD(fixture, "a kernel registered by nvcc makes a node and does not run", "[sim]") {
  static const char stub = 0;
  std::array<void*, 2> binary{};
  __cudaRegisterFunction(binary.data(), &stub, nullptr, "", -1, nullptr, nullptr, nullptr, nullptr,
                         nullptr);
  ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  ok(cudaLaunchKernel(static_cast<const void*>(&stub), 1, 1, nullptr, 0, stream));
  ok(cudaStreamEndCapture(stream, &graph));
  run(instantiate(graph));
  CHECK(node_count(graph) == 1);
}
