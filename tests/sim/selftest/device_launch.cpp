#include "fixture.hpp"

using namespace selftest;

namespace {

__global__ void fire_graph(int* status, cudaGraphExec_t exec) {
  *status = cudaGraphLaunch(exec, cudaStreamGraphFireAndForget);
}

}  // namespace

TEST_CASE_METHOD(fixture, "a device launch that breaks a rule is a violation", "[sim]") {
  node = add_kernel(graph, {}, append, &value, 2);
  cudaGraphExec_t child = instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch);
  ok(cudaGraphUpload(child, stream));
  cudaGraph_t parent = new_graph();
  int status = -1;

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
