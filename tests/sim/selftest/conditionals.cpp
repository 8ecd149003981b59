#include "fixture.hpp"

using namespace selftest;

namespace {

using condition_handle = cudaGraphConditionalHandle;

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

}  // namespace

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

TEST_CASE("a driver before 12.8 has no ELSE, and may hang in a body without work", "[sim]") {
  fixture f{1, {.driver_version = 12060}};
  const auto run_if = [&](unsigned condition) {
    cudaGraph_t in = new_graph();
    const condition_handle handle = new_condition(in, condition);
    CHECK(add_conditional(in, {}, handle, cudaGraphCondTypeIf, 2).status != cudaSuccess);
    cudaGraph_t body = add_conditional(in, {}, handle, cudaGraphCondTypeIf).bodies[0];
    ok(cudaGraphAddEmptyNode(&f.node, body, nullptr, 0));
    f.run(instantiate(in));
  };
  run_if(0);
  CHECK(sim::violations().empty());
  run_if(1);
  CHECK(violated("without work"));
}
