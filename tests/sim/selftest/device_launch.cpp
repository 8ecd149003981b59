#include "fixture.hpp"

using namespace selftest;

namespace {

__global__ void fire_graph(int* status, cudaGraphExec_t exec) {
  *status = cudaGraphLaunch(exec, cudaStreamGraphFireAndForget);
}

__global__ void tail_graph(int* status, cudaGraphExec_t exec) {
  *status = cudaGraphLaunch(exec, cudaStreamGraphTailLaunch);
}

__global__ void relaunch_until(int* count, int limit) {
  if (++*count < limit) {
    cudaGraphLaunch(cudaGetCurrentGraphExec(), cudaStreamGraphTailLaunch);
  }
}

}  // namespace

TEST_CASE_METHOD(fixture, "a kernel launches an uploaded device graph", "[sim]") {
  node = add_kernel(graph, {}, append, &value, 2);
  cudaGraphExec_t child = instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch);
  ok(cudaGraphUpload(child, stream));
  cudaGraph_t parent = new_graph();
  int status = -1;

  SECTION("fire and forget ends before the stream goes on") {
    add_kernel(parent, {}, fire_graph, &status, child);
    run(instantiate(parent));
    CHECK(value == 2);
    CHECK(status == cudaSuccess);
  }
  SECTION("a tail launch follows the whole graph") {
    add_kernel(parent, {add_kernel(parent, {}, tail_graph, &status, child)}, append, &value, 1);
    run(instantiate(parent));
    CHECK(value == 12);
  }
  SECTION("an update needs another upload") {
    add_kernel(parent, {}, fire_graph, &status, child);
    cudaGraphExec_t exec = instantiate(parent);
    ok(cudaGraphExecKernelNodeSetParams(child, node, kernel_params{append, &value, 3}.get()));
    run(exec);
    CHECK(status == cudaErrorInvalidValue);
    CHECK(violated("without an upload"));
    ok(cudaGraphUpload(child, stream));
    run(exec);
    CHECK(value == 3);
  }
  SECTION("the flag is needed") {
    add_kernel(parent, {}, fire_graph, &status, instantiate(graph));
    run(instantiate(parent));
    CHECK(violated("device-launch flag"));
  }
  SECTION("the kernel must be in a graph") {
    ok(launch(stream, fire_graph, &status, child));
    sim::drain();
    CHECK(violated("outside a graph"));
  }
}

TEST_CASE_METHOD(fixture, "a device graph tail-launches itself", "[sim]") {
  add_kernel(graph, {}, relaunch_until, &value, 1000);
  run(instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch));
  CHECK(value == 1000);
  CHECK(sim::violations().empty());
}

TEST_CASE_METHOD(fixture, "a device graph holds only what the device can run", "[sim]") {
  SECTION("no nodes") {}
  SECTION("an empty node") { ok(cudaGraphAddEmptyNode(&node, graph, nullptr, 0)); }
  SECTION("pageable memory") {
    ok(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, device_ints(1), &value, 4,
                                cudaMemcpyDefault));
  }
  CHECK(try_instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch) == cudaErrorInvalidValue);
  CHECK(try_instantiate(graph) == cudaSuccess);
}
