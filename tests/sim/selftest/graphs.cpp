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

TEST_CASE_METHOD(fixture, "malformed nodes and edges are refused", "[sim]") {
  cudaGraphNode_t first = add_kernel(graph, {}, store, &value, 1);
  cudaGraphNode_t second = add_kernel(graph, {first}, store, &value, 1);
  const nodes twice{first, first};
  CHECK(cudaGraphAddEmptyNode(&node, graph, twice.data(), 2) == cudaErrorInvalidValue);
  CHECK(cudaGraphAddEmptyNode(&node, new_graph(), &first, 1) == cudaErrorInvalidValue);
  CHECK(cudaGraphAddDependencies(graph, &first, &second, SELFTEST_NO_EDGE_DATA 1) ==
        cudaErrorInvalidValue);

  int* device = device_ints(4);
  CHECK(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, device, &value, 0, cudaMemcpyDefault) ==
        cudaErrorInvalidValue);
  for (const cudaMemsetParams& fill :
       {cudaMemsetParams{device, 0, 0, 4, 0, 1}, cudaMemsetParams{device, 0, 0, 8, 1, 1}}) {
    CHECK(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill) == cudaErrorInvalidValue);
  }
  kernel_params no_grid{store, &value, 1};
  no_grid.get()->gridDim = 0;
  CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, no_grid.get()) != cudaSuccess);
  cudaGraphNodeParams dirty{};
  dirty.type = cudaGraphNodeTypeEmpty;
  dirty.reserved2 = 1;
  CHECK(cudaGraphAddNode(&node, graph, nullptr, SELFTEST_NO_EDGE_DATA 0, &dirty) != cudaSuccess);
  CHECK(node_count(graph) == 2);
}

TEST_CASE_METHOD(fixture, "a cycle is found at instantiation", "[sim]") {
  cudaGraphNode_t first = add_kernel(graph, {}, store, &value, 1);
  cudaGraphNode_t second = add_kernel(graph, {first}, store, &value, 2);
  ok(cudaGraphAddDependencies(graph, &second, &first, SELFTEST_NO_EDGE_DATA 1));
  cudaGraphExec_t exec = nullptr;
  cudaGraphInstantiateParams params{};
  CHECK(cudaGraphInstantiateWithParams(&exec, graph, &params) == cudaErrorInvalidValue);
  CHECK(params.result_out == cudaGraphInstantiateInvalidStructure);
  CHECK(params.errNode_out == first);

  ok(cudaGraphDestroyNode(first));
  CHECK(edge_count(graph) == 0);
  run(instantiate(graph));
  CHECK(value == 2);
}

TEST_CASE_METHOD(fixture, "a memset node writes whole elements in each row", "[sim]") {
  int* device = device_ints(8);
  ok(cudaMemsetAsync(device, 0, 32, stream));
  const cudaMemsetParams fill{device, 16, 70000, 4, 3, 2};
  ok(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
  std::array<int, 8> back{};
  ok(cudaGraphAddMemcpyNode1D(&node, graph, nodes{node}.data(), 1, back.data(), device, 32,
                              cudaMemcpyDeviceToHost));
  run(instantiate(graph));
  CHECK(back == std::array{70000, 70000, 70000, 0, 70000, 70000, 70000, 0});
}

TEST_CASE_METHOD(fixture, "children, clones and execs are copies", "[sim]") {
  cudaGraph_t inner = new_graph();
  cudaGraphNode_t kernel = add_kernel(inner, {}, append, &value, 1);
  ok(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, inner));
  add_kernel(graph, {node}, append, &value, 2);
  ok(cudaGraphKernelNodeSetParams(kernel, kernel_params{append, &value, 9}.get()));
  cudaKernelNodeParams read{};
  ok(cudaGraphKernelNodeGetParams(kernel, &read));
  CHECK(*static_cast<int*>(read.kernelParams[1]) == 9);

  cudaGraph_t clone = nullptr;
  ok(cudaGraphClone(&clone, graph));
  ok(cudaGraphChildGraphNodeGetGraph(node, &inner));
  add_kernel(inner, {}, append, &value, 9);
  cudaGraphExec_t exec = instantiate(clone);
  ok(cudaGraphDestroy(clone));
  ok(cudaGraphLaunch(exec, stream));
  ok(cudaGraphExecDestroy(exec));
  sim::drain();
  CHECK(value == 12);
  CHECK(cudaGraphDestroy(inner) == cudaErrorInvalidValue);
  CHECK(violated("a node owns"));
}

TEST_CASE("event nodes order a graph against other streams", "[sim]") {
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    fixture f{seed};
    cudaEvent_t before = new_event();
    cudaEvent_t after = new_event();
    ok(cudaGraphAddEventWaitNode(&f.node, f.graph, nullptr, 0, before));
    cudaGraphNode_t kernel = add_kernel(f.graph, {f.node}, append, &f.value, 2);
    ok(cudaGraphAddEventRecordNode(&f.node, f.graph, &kernel, 1, after));
    cudaStream_t other = new_stream();
    ok(launch(other, append, &f.value, 1));
    ok(cudaEventRecord(before, other));
    ok(cudaGraphLaunch(instantiate(f.graph), f.stream));
    ok(cudaStreamWaitEvent(other, after));
    ok(launch(other, append, &f.value, 3));
    ok(cudaStreamSynchronize(other));
    CHECK(f.value == 123);
  }
}

TEST_CASE_METHOD(fixture, "a user object outlives the graphs and launches that hold it", "[sim]") {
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
