#include "fixture.hpp"

using namespace selftest;

TEST_CASE_METHOD(fixture, "a setter on a destroyed source graph is a violation", "[sim]") {
  node = add_kernel(graph, {}, store, &value, 1);
  cudaGraphExec_t exec = instantiate(graph);
  ok(cudaGraphDestroy(graph));
  CHECK(cudaGraphExecKernelNodeSetParams(exec, node, kernel_params{store, &value, 1}.get()) !=
        cudaSuccess);
  CHECK(violated("destroyed node"));
}

TEST_CASE_METHOD(fixture, "use of an exec after a refused update is a violation", "[sim]") {
  add_kernel(graph, {}, store, &value, 1);
  cudaGraphExec_t exec = instantiate(graph);
  cudaGraphExecUpdateResultInfo info{};
  CHECK(cudaGraphExecUpdate(exec, new_graph(), &info) == cudaErrorGraphExecUpdateFailure);
  CHECK(cudaGraphLaunch(exec, stream) != cudaSuccess);
  CHECK(violated("after cudaGraphExecUpdate refused"));
  ok(cudaGraphExecDestroy(exec));
}
