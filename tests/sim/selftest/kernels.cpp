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

cudaError_t launch_grid(void (*kernel)(int*), dim3 grid, dim3 block, int* data) {
  void* argument = &data;
  const cudaError_t status =
      cudaLaunchKernel(HEDDLE_KERNEL_ADDRESS(kernel), grid, block, &argument, 0, nullptr);
  sim::drain();
  return status;
}

}  // namespace

TEST_CASE("each thread of each block runs once", "[sim]") {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const fixture f{seed};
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

TEST_CASE_METHOD(fixture, "a kernel's registers limit its blocks until a reset", "[sim]") {
  const void* kernel = HEDDLE_KERNEL_ADDRESS(append_block);
  sim::set_kernel_resources(kernel, {.registers = 128, .local_bytes = 24});
  cudaFuncAttributes attributes{};
  ok(cudaFuncGetAttributes(&attributes, kernel));
  CHECK(attributes.numRegs == 128);
  CHECK(attributes.localSizeBytes == 24);
  CHECK(attributes.maxThreadsPerBlock == 512);
  CHECK(launch_grid(append_block, 1, 513, &value) == cudaErrorLaunchOutOfResources);
  ok(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, kernel, 256, 0));
  CHECK(value == 2);
  sim::reset();
  ok(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, kernel, 256, 0));
  CHECK(value == 4);
}

TEST_CASE_METHOD(fixture, "a kernel's own cluster shape binds its launches and nodes", "[sim]") {
  const auto report = +[](int* size, int) { *size = static_cast<int>(__clusterSizeInBlocks()); };
  const void* kernel = HEDDLE_KERNEL_ADDRESS(report);
  sim::set_cluster_dims(kernel, {2, 1, 1});
  cudaFuncAttributes attributes{};
  ok(cudaFuncGetAttributes(&attributes, kernel));
  CHECK(attributes.requiredClusterWidth == 2);
  CHECK(launch(stream, report, &value, 0) == cudaErrorInvalidClusterSize);

  kernel_params clustered{report, &value, 0};
  clustered.get()->gridDim = 4;
  node = add_kernel(graph, {}, store, &value, 0);
  cudaGraphExec_t exec = instantiate(graph);
  ok(cudaGraphKernelNodeSetParams(node, clustered.get()));
  run(instantiate(graph));
  CHECK(value == 2);
  CHECK(sim::violations().empty());
  ok(cudaGraphExecKernelNodeSetParams(exec, node, clustered.get()));
  run(exec);
  CHECK(value == 1);
  CHECK(violated("cluster shape"));
}
