#include <set>

#include "fixture.hpp"

using namespace selftest;

TEST_CASE("nodes run in every order that the edges allow, and no other", "[sim]") {
  std::set<int> orders;
  for (std::uint64_t seed = 0; seed < 32; ++seed) {
    fixture f{seed};
    cudaGraphNode_t top = add_kernel(f.graph, {}, append, &f.value, 1);
    cudaGraphNode_t left = add_kernel(f.graph, {top}, append, &f.value, 2);
    cudaGraphNode_t right = add_kernel(f.graph, {top}, append, &f.value, 3);
    add_kernel(f.graph, {left, right}, append, &f.value, 4);
    f.run(instantiate(f.graph));
    orders.insert(f.value);
  }
  CHECK(orders == std::set{1234, 1324});
}

TEST_CASE_METHOD(fixture, "a user object counts as live until its last launch is waited for",
                 "[sim]") {
  cudaUserObject_t object = nullptr;
  const cudaHostFn_t destroy = [](void* data) { append(static_cast<int*>(data), 2); };
  ok(cudaUserObjectCreate(&object, &value, destroy, 1, cudaUserObjectNoDestructorSync));
  ok(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
  add_kernel(graph, {}, append, &value, 1);
  cudaGraph_t outer = new_graph();
  ok(cudaGraphAddChildGraphNode(&node, outer, nullptr, 0, graph));
  cudaGraphExec_t exec = instantiate(outer);
  ok(cudaGraphDestroy(graph));
  ok(cudaGraphDestroy(outer));
  sim::drain();
  ok(cudaGraphLaunch(exec, stream));
  ok(cudaGraphExecDestroy(exec));
  CHECK(sim::live().user_objects == 1);
  ok(cudaStreamSynchronize(stream));
  CHECK(value == 12);
  CHECK(sim::live().user_objects == 0);
}

TEST_CASE_METHOD(fixture, "destroying a graph that a node owns is a violation", "[sim]") {
  ok(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, new_graph()));
  cudaGraph_t inner = nullptr;
  ok(cudaGraphChildGraphNodeGetGraph(node, &inner));
  CHECK(cudaGraphDestroy(inner) == cudaErrorInvalidValue);
  CHECK(violated("a node owns"));
}

#if CUDART_VERSION >= 12090
TEST_CASE_METHOD(fixture, "a moved graph no longer counts as live, and needs driver 12.9",
                 "[sim]") {
  cudaGraphNodeParams params{};
  params.type = cudaGraphNodeTypeGraph;
  params.graph = {new_graph(), cudaGraphChildGraphOwnershipMove};
  const auto add = [&] {
    return cudaGraphAddNode(&node, graph, nullptr, SELFTEST_NO_EDGE_DATA 0, &params);
  };
  sim::set_driver_version(12080);
  CHECK(add() == cudaErrorInvalidValue);
  CHECK(sim::live().graphs == 2);
  sim::set_driver_version(12090);
  ok(add());
  CHECK(sim::live().graphs == 1);
  CHECK(cudaGraphDestroy(params.graph.graph) == cudaErrorInvalidValue);
  CHECK(violated("a node owns"));
}
#endif
