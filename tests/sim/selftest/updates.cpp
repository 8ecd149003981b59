#include "fixture.hpp"

using namespace selftest;

namespace {

cudaGraphExecUpdateResult update_from(cudaGraphExec_t exec, cudaGraph_t source) {
  cudaGraphExecUpdateResultInfo info{};
  const cudaError_t status = cudaGraphExecUpdate(exec, source, &info);
  CHECK(status == (info.result == cudaGraphExecUpdateSuccess ? cudaSuccess
                                                             : cudaErrorGraphExecUpdateFailure));
  return info.result;
}

}  // namespace

TEST_CASE_METHOD(fixture, "a setter reaches later launches only, and not the source", "[sim]") {
  node = add_kernel(graph, {}, append, &value, 1);
  cudaGraphExec_t exec = instantiate(graph);
  for (const int digit : {2, 3}) {
    ok(cudaGraphLaunch(exec, new_stream()));
    ok(cudaGraphExecKernelNodeSetParams(exec, node, kernel_params{append, &value, digit}.get()));
  }
  run(exec);
  CHECK(value == 123);
  CHECK(update_from(exec, graph) == cudaGraphExecUpdateSuccess);
  run(exec);
  CHECK(value == 1231);
}

TEST_CASE_METHOD(fixture, "a setter needs a live top-level node of the exec's source", "[sim]") {
  kernel_params params{store, &value, 1};
  cudaGraph_t inner = new_graph();
  cudaGraphNode_t foreign = add_kernel(inner, {}, store, &value, 1);
  cudaGraphNode_t own = add_kernel(graph, {}, store, &value, 1);
  ok(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, inner));
  cudaGraphExec_t exec = instantiate(graph);
  CHECK(cudaGraphExecKernelNodeSetParams(exec, foreign, params.get()) == cudaErrorInvalidValue);
  CHECK(cudaGraphExecKernelNodeSetParams(exec, node, params.get()) == cudaErrorInvalidValue);
  CHECK(cudaGraphNodeSetEnabled(exec, node, 0) == cudaErrorInvalidValue);

  std::size_t count = 1;
  ok(cudaGraphChildGraphNodeGetGraph(node, &inner));
  ok(cudaGraphGetRootNodes(inner, &node, &count));
  CHECK(cudaGraphExecKernelNodeSetParams(exec, node, params.get()) == cudaErrorInvalidValue);
  ok(cudaGraphDestroy(graph));
  CHECK(cudaGraphExecKernelNodeSetParams(exec, own, params.get()) != cudaSuccess);
  CHECK(violated("destroyed node"));
}

TEST_CASE_METHOD(fixture, "a disabled node keeps its order, and stays so over updates", "[sim]") {
  node = add_kernel(graph, {add_kernel(graph, {}, append, &value, 1)}, append, &value, 2);
  add_kernel(graph, {node}, append, &value, 3);
  cudaGraphExec_t exec = instantiate(graph);
  ok(cudaGraphNodeSetEnabled(exec, node, 0));
  ok(cudaGraphKernelNodeSetParams(node, kernel_params{append, &value, 7}.get()));
  CHECK(update_from(exec, graph) == cudaGraphExecUpdateSuccess);
  unsigned enabled = 1;
  ok(cudaGraphNodeGetEnabled(exec, node, &enabled));
  CHECK(enabled == 0);
  ok(cudaGraphLaunch(exec, stream));
  ok(cudaGraphNodeSetEnabled(exec, node, 1));
  run(exec);
  CHECK(value == 13173);
}

TEST_CASE_METHOD(fixture, "a memset may not outgrow its size at instantiation", "[sim]") {
  cudaMemsetParams fill{device_ints(8), 0, 0, 4, 4, 1};
  ok(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
  cudaGraphExec_t exec = instantiate(graph);
  for (fill.width = 3; fill.width <= 4; ++fill.width) {
    CHECK(cudaGraphExecMemsetNodeSetParams(exec, node, &fill) == cudaSuccess);
  }
  CHECK(cudaGraphExecMemsetNodeSetParams(exec, node, &fill) == cudaErrorInvalidValue);
  ok(cudaGraphMemsetNodeSetParams(node, &fill));
  CHECK(update_from(exec, graph) == cudaGraphExecUpdateErrorParametersChanged);
}

TEST_CASE_METHOD(fixture, "a memcpy keeps its kind and its types of memory", "[sim]") {
  int* device = device_ints(8);
  ok(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, device, device + 4, 4, cudaMemcpyDefault));
  cudaGraphExec_t exec = instantiate(graph);
  const auto set = [&](const int* from, std::size_t bytes, cudaMemcpyKind kind) {
    return cudaGraphExecMemcpyNodeSetParams1D(exec, node, device, from, bytes, kind);
  };
  CHECK(set(device + 2, 8, cudaMemcpyDefault) == cudaSuccess);
  CHECK(set(device + 2, 0, cudaMemcpyDefault) == cudaErrorInvalidValue);
  CHECK(set(&value, 4, cudaMemcpyDefault) == cudaErrorInvalidValue);
  CHECK(set(device + 2, 4, cudaMemcpyDeviceToDevice) == cudaErrorInvalidValue);

  cudaGraphNodeParams generic{};
  generic.type = cudaGraphNodeTypeMemcpy;
  ok(cudaGraphMemcpyNodeGetParams(node, &generic.memcpy.copyParams));
  CHECK(cudaGraphExecNodeSetParams(exec, node, &generic) == cudaErrorInvalidValue);
  generic.memcpy.copyParams.extent.width = 8;
  CHECK(cudaGraphExecNodeSetParams(exec, node, &generic) == cudaSuccess);
}

TEST_CASE_METHOD(fixture, "a child is replaced by one of the same shape", "[sim]") {
  const auto storing = [&](int number) {
    cudaGraph_t made = new_graph();
    add_kernel(made, {}, store, &value, number);
    return made;
  };
  ok(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, storing(1)));
  cudaGraphExec_t exec = instantiate(graph);
  CHECK(cudaGraphExecChildGraphNodeSetParams(exec, node, new_graph()) == cudaErrorInvalidValue);
  ok(cudaGraphExecChildGraphNodeSetParams(exec, node, storing(2)));
  run(exec);
  CHECK(value == 2);

  cudaGraphNodeParams generic{};
  generic.type = cudaGraphNodeTypeGraph;
  generic.graph.graph = storing(3);
  ok(cudaGraphNodeSetParams(node, &generic));
  CHECK(update_from(exec, graph) == cudaGraphExecUpdateSuccess);
  run(exec);
  CHECK(value == 3);
}

TEST_CASE_METHOD(fixture, "a whole update needs the same shape, or spoils the exec", "[sim]") {
  const auto two_roots = [&](cudaGraph_t in) {
    return nodes{add_kernel(in, {}, store, &value, 1), add_kernel(in, {}, store, &value, 1)};
  };
  add_kernel(graph, two_roots(graph), store, &value, 2);
  cudaGraphExec_t exec = instantiate(graph);
  cudaGraph_t other = new_graph();
  const nodes roots = two_roots(other);
  SECTION("node count") {
    CHECK(update_from(exec, other) == cudaGraphExecUpdateErrorTopologyChanged);
  }
  SECTION("edge order") {
    add_kernel(other, {roots[1], roots[0]}, store, &value, 2);
    CHECK(update_from(exec, other) == cudaGraphExecUpdateErrorTopologyChanged);
  }
  SECTION("node type") {
    ok(cudaGraphAddEmptyNode(&node, other, roots.data(), 2));
    CHECK(update_from(exec, other) == cudaGraphExecUpdateErrorNodeTypeChanged);
  }
  CHECK(cudaGetLastError() == cudaErrorGraphExecUpdateFailure);
  CHECK(cudaGraphLaunch(exec, stream) != cudaSuccess);
  CHECK(violated("after cudaGraphExecUpdate refused"));
  ok(cudaGraphExecDestroy(exec));
}
