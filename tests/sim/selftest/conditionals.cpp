#include "fixture.hpp"

using namespace selftest;

namespace {

using condition_handle = cudaGraphConditionalHandle;

__global__ void count_down(int* left, condition_handle handle) {
  cudaGraphSetConditional(handle, --*left > 0 ? 1 : 0);
}

__global__ void arm_three_passes(int* left, condition_handle handle) {
  *left = 3;
  cudaGraphSetConditional(handle, 1);
}

condition_handle new_condition(cudaGraph_t in, unsigned initial,
                               unsigned flags = cudaGraphCondAssignDefault) {
  condition_handle made = 0;
  ok(cudaGraphConditionalHandleCreate(&made, in, initial, flags));
  return made;
}

struct conditional_node {
  cudaError_t status = cudaSuccess;
  cudaGraphNode_t node = nullptr;
  cudaGraph_t* bodies = nullptr;
};

conditional_node add_conditional(cudaGraph_t in, const nodes& after, condition_handle handle,
                                 cudaGraphConditionalNodeType type, unsigned size = 1) {
  cudaGraphNodeParams params{};
  params.type = cudaGraphNodeTypeConditional;
  params.conditional = {handle, type, size, nullptr};
  conditional_node made;
  made.status =
      cudaGraphAddNode(&made.node, in, after.data(), SELFTEST_NO_EDGE_DATA after.size(), &params);
  made.bodies = params.conditional.phGraph_out;
  return made;
}

int body_taken(cudaGraphConditionalNodeType type, unsigned size, unsigned condition) {
  fixture f;
  const auto made = add_conditional(f.graph, {}, new_condition(f.graph, condition), type, size);
  ok(made.status);
  for (unsigned i = 0; i < size; ++i) {
    add_kernel(made.bodies[i], {}, append, &f.value, static_cast<int>(i) + 1);
  }
  add_kernel(f.graph, {made.node}, append, &f.value, 9);
  f.run(instantiate(f.graph));
  return f.value;
}

}  // namespace

TEST_CASE("the value chooses the body", "[sim]") {
  CHECK(body_taken(cudaGraphCondTypeIf, 1, 5) == 19);
  CHECK(body_taken(cudaGraphCondTypeIf, 1, 0) == 9);
  CHECK(body_taken(cudaGraphCondTypeWhile, 1, 0) == 9);
#if CUDART_VERSION >= 12080
  CHECK(body_taken(cudaGraphCondTypeIf, 2, 0) == 29);
  CHECK(body_taken(cudaGraphCondTypeSwitch, 3, 2) == 39);
  CHECK(body_taken(cudaGraphCondTypeSwitch, 3, 3) == 9);
#endif
}

TEST_CASE_METHOD(fixture, "a default applies once a launch, so inner loops need arming", "[sim]") {
  int outer_left = 2;
  int inner_left = 3;
  const condition_handle outer = new_condition(graph, 1);
  const condition_handle inner = new_condition(graph, 1);
  cudaGraph_t body = add_conditional(graph, {}, outer, cudaGraphCondTypeWhile).bodies[0];
  add_kernel(body, {}, count_down, &outer_left, outer);
  nodes after;
  int expected = 111;
  SECTION("unarmed") {}
  SECTION("armed") {
    after = {add_kernel(body, {}, arm_three_passes, &inner_left, inner)};
    expected = 111111;
  }
  cudaGraph_t inner_body = add_conditional(body, after, inner, cudaGraphCondTypeWhile).bodies[0];
  add_kernel(inner_body, {}, count_down, &inner_left, inner);
  add_kernel(inner_body, {}, append, &value, 1);
  run(instantiate(graph));
  CHECK(value == expected);
  CHECK(sim::violations().empty());
}

TEST_CASE_METHOD(fixture, "the rules of conditional nodes are enforced", "[sim]") {
  const condition_handle handle = new_condition(graph, 1);
  CHECK(try_instantiate(graph) == cudaErrorInvalidValue);
  CHECK(add_conditional(graph, {}, handle, cudaGraphCondTypeWhile, 2).status != cudaSuccess);
  CHECK(add_conditional(new_graph(), {}, handle, cudaGraphCondTypeIf).status != cudaSuccess);
  sim::set_driver_version(12060);
  CHECK(add_conditional(graph, {}, handle, cudaGraphCondTypeIf, 2).status != cudaSuccess);
  cudaGraph_t body = add_conditional(graph, {}, handle, cudaGraphCondTypeIf).bodies[0];
  CHECK(add_conditional(graph, {}, handle, cudaGraphCondTypeIf).status != cudaSuccess);

  SECTION("no clone, no use as a child, one exec") {
    cudaGraph_t clone = nullptr;
    CHECK(cudaGraphClone(&clone, graph) != cudaSuccess);
    CHECK(cudaGraphAddChildGraphNode(&node, new_graph(), nullptr, 0, graph) != cudaSuccess);
    cudaGraphExec_t exec = instantiate(graph);
    CHECK(try_instantiate(graph) != cudaSuccess);
    ok(cudaGraphExecDestroy(exec));
    CHECK(try_instantiate(graph) == cudaSuccess);
  }
  SECTION("no host node in a body") {
    const cudaHostNodeParams host{[](void*) {}, nullptr};
    ok(cudaGraphAddHostNode(&node, body, nullptr, 0, &host));
    CHECK(try_instantiate(graph) != cudaSuccess);
  }
  SECTION("no memcpy node in a body") {
    int* device = device_ints(2);
    ok(cudaGraphAddMemcpyNode1D(&node, body, nullptr, 0, device, device + 1, 4, cudaMemcpyDefault));
    CHECK(try_instantiate(graph) != cudaSuccess);
  }
  SECTION("only a whole update reaches a body") {
    node = add_kernel(body, {}, store, &value, 1);
    cudaGraphExec_t exec = instantiate(graph);
    kernel_params params{store, &value, 2};
    CHECK(cudaGraphExecKernelNodeSetParams(exec, node, params.get()) != cudaSuccess);
    CHECK(cudaGraphNodeSetEnabled(exec, node, 0) != cudaSuccess);
    ok(cudaGraphKernelNodeSetParams(node, params.get()));
    cudaGraphExecUpdateResultInfo info{};
    ok(cudaGraphExecUpdate(exec, graph, &info));
    run(exec);
    CHECK(value == 2);
  }
}

TEST_CASE("an unset value and an endless loop are violations", "[sim]") {
  fixture f{1, {.max_loop_passes = 3}};
  SECTION("unset") {
    add_conditional(f.graph, {}, new_condition(f.graph, 1, 0), cudaGraphCondTypeIf);
    f.run(instantiate(f.graph));
    CHECK(violated("nothing has set"));
  }
  SECTION("endless") {
    const auto loop =
        add_conditional(f.graph, {}, new_condition(f.graph, 1), cudaGraphCondTypeWhile);
    add_kernel(loop.bodies[0], {}, append, &f.value, 1);
    f.run(instantiate(f.graph));
    CHECK(f.value == 111);
    CHECK(violated("does not end"));
  }
}
