// Conditional nodes, and changes to the nodes in bodies and child graphs.

#include "../support.hpp"

#ifndef __CUDACC__
#include "sim/sim.hpp"
#endif

using namespace conformance;

namespace {

__global__ void arm_three_passes(int* left, cudaGraphConditionalHandle handle) {
  *left = 3;
  cudaGraphSetConditional(handle, 1);
}

int body_taken(cudaGraphConditionalNodeType type, unsigned size, unsigned condition) {
  int* value = pinned_ints();
  cudaGraph_t graph = new_graph();
  const conditional_node made =
      try_add_conditional(graph, new_condition(graph, condition), type, size);
  must(made.status);
  for (unsigned i = 0; i < size; ++i) {
    call{append, value, static_cast<int>(i) + 1}.add_to(made.bodies[i]);
  }
  call{append, value, 9}.add_to(graph, {made.node});
  run(instantiate(graph));
  return *value;
}

/// Runs a loop of three passes in a loop of two, and gives a 1 for each inner pass.
int nested_passes(bool armed) {
  int* value = pinned_ints();
  int* left = pinned_ints(2);
  left[0] = 2;
  left[1] = 3;
  cudaGraph_t graph = new_graph();
  const cudaGraphConditionalHandle outer = new_condition(graph, 1);
  cudaGraph_t body = add_body(graph, outer, cudaGraphCondTypeWhile);
  const cudaGraphConditionalHandle inner = new_condition(body, 1);
  nodes after{call{count_down, left, outer}.add_to(body)};
  if (armed) {
    after = {call{arm_three_passes, left + 1, inner}.add_to(body, after)};
  }
  cudaGraph_t inner_body = add_body(body, inner, cudaGraphCondTypeWhile, after);
  call{count_down, left + 1, inner}.add_to(inner_body);
  call{append, value, 1}.add_to(inner_body);
  run(instantiate(graph));
  return *value;
}

/// For a node of `inner` that appends 1: what a launch gives after new arguments (2), after a new
/// function (3), and after disabling the node (4), unless the change is refused.
std::string patch_inner_node(cudaGraph_t graph, cudaGraph_t inner, int* value) {
  cudaGraphNode_t node = nodes_of(inner).at(0);
  cudaGraphExec_t exec = instantiate(graph);
  const auto after = [&](cudaError_t status, int start) -> std::string {
    if (status != cudaSuccess) {
      return "refused";
    }
    *value = start;
    run(exec);
    return list{*value};
  };
  return list{after(call{append, value, 2}.patch(exec, node), 0),
              after(call{store, value, 3}.patch(exec, node), 9),
              after(cudaGraphNodeSetEnabled(exec, node, 0), 4)};
}

std::string run_body_without_work(bool with_empty_node) {
  cudaGraph_t graph = new_graph();
  cudaGraph_t body = add_taken_body(graph);
  cudaGraphNode_t node = nullptr;
  if (with_empty_node) {
    must(cudaGraphAddEmptyNode(&node, body, nullptr, 0));
  }
  return list{try_run(instantiate(graph))};
}

}  // namespace

RELIED_ON("the value decides whether an IF or WHILE body runs", "19, 9, 9") {
  return list{body_taken(cudaGraphCondTypeIf, 1, 5), body_taken(cudaGraphCondTypeIf, 1, 0),
              body_taken(cudaGraphCondTypeWhile, 1, 0)};
}

#if CUDART_VERSION >= 12080
RELIED_ON("the value chooses an ELSE or SWITCH body", "29, 39, 9") {
  require_version(12080);
  return list{body_taken(cudaGraphCondTypeIf, 2, 0), body_taken(cudaGraphCondTypeSwitch, 3, 2),
              body_taken(cudaGraphCondTypeSwitch, 3, 3)};
}
#endif

RELIED_ON("a kernel arms an inner loop in each pass of the outer one", "111111") {
  return list{nested_passes(true)};
}

MINOR_PROBE("an inner loop has only its default value", "111", "heddle arms inner loops") {
  return list{nested_passes(false)};
}

MINOR_PROBE("a handle has no node, two WHILE bodies, a node in a foreign graph, or two nodes",
            "refused, refused, refused, refused", "heddle does none of these") {
  cudaGraph_t graph = new_graph();
  const cudaGraphConditionalHandle handle = new_condition(graph, 1);
  const auto add = [&](cudaGraph_t in, cudaGraphConditionalNodeType type, unsigned size) {
    return verdict(try_add_conditional(in, handle, type, size).status);
  };
  list outcome{verdict(try_instantiate(graph)), add(graph, cudaGraphCondTypeWhile, 2),
               add(new_graph(), cudaGraphCondTypeIf, 1)};
  add(graph, cudaGraphCondTypeIf, 1);
  outcome.add(add(graph, cudaGraphCondTypeIf, 1));
  return outcome;
}

PROBE("a graph with a conditional node is cloned, made a child, or instantiated twice",
      "refused, refused, refused",
      "graphs with control flow could be nested, or have several execs") {
  cudaGraph_t graph = new_graph();
  call{store, pinned_ints(), 1}.add_to(add_taken_body(graph));
  instantiate(graph);
  cudaGraph_t clone = nullptr;
  cudaGraphNode_t node = nullptr;
  return list{verdict(cudaGraphClone(&clone, graph)),
              verdict(cudaGraphAddChildGraphNode(&node, new_graph(), nullptr, 0, graph)),
              verdict(try_instantiate(graph))};
}

RELIED_ON("a graph with a conditional node is instantiated again once its exec is destroyed",
          "11") {
  int* value = pinned_ints();
  cudaGraph_t graph = new_graph();
  call{append, value, 1}.add_to(add_taken_body(graph));
  for (int i = 0; i < 2; ++i) {
    cudaGraphExec_t exec = instantiate(graph);
    run(exec);
    must(cudaGraphExecDestroy(exec));
  }
  return list{*value};
}

PROBE("a body holds a host, memcpy or memset node", "refused, refused, accepted",
      "an accepted memcpy means that copies in bodies need not be kernels") {
  int* device = device_ints(2);
  const cudaHostNodeParams host{[](void*) {}, nullptr};
  const cudaMemsetParams fill{device, 0, 0, 4, 1, 1};
  cudaGraphNode_t node = nullptr;
  const auto with = [](auto add) {
    cudaGraph_t graph = new_graph();
    const cudaError_t added = add(add_taken_body(graph));
    return verdict(added == cudaSuccess ? try_instantiate(graph) : added);
  };
  return list{
      with([&](cudaGraph_t in) { return cudaGraphAddHostNode(&node, in, nullptr, 0, &host); }),
      with([&](cudaGraph_t in) {
        return cudaGraphAddMemcpyNode1D(&node, in, nullptr, 0, device, device + 1, 4,
                                        cudaMemcpyDefault);
      }),
      with([&](cudaGraph_t in) { return cudaGraphAddMemsetNode(&node, in, nullptr, 0, &fill); })};
}

PROBE("an exec with a conditional node is updated from its own source graph", "2",
      "if it is refused, every change in a body instantiates anew") {
  int* value = pinned_ints();
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node = call{store, value, 1}.add_to(add_taken_body(graph));
  cudaGraphExec_t exec = instantiate(graph);
  must(cudaGraphKernelNodeSetParams(node, call{store, value, 2}.params()));
  if (update(exec, graph) != cudaSuccess) {
    return "refused";
  }
  run(exec);
  return list{*value};
}

PROBE("a node in a body gets new arguments, gets a new function, and is disabled",
      "refused, refused, refused", "2, 3, 4 means that nodes in loop bodies could be patched") {
  int* value = pinned_ints();
  cudaGraph_t graph = new_graph();
  cudaGraph_t body = add_taken_body(graph);
  call{append, value, 1}.add_to(body);
  return patch_inner_node(graph, body, value);
}

PROBE("a node in a child graph gets new arguments, gets a new function, and is disabled",
      "refused, refused, refused", "2, 3, 4 means that nodes in captures could be patched") {
  int* value = pinned_ints();
  cudaGraph_t graph = new_graph();
  cudaGraph_t inner = new_graph();
  call{append, value, 1}.add_to(inner);
  must(cudaGraphChildGraphNodeGetGraph(add_child(graph, inner), &inner));
  return patch_inner_node(graph, inner, value);
}

RELIED_ON("a launch that still loops keeps its values when its body is updated", "11111111, 2") {
  int* values = pinned_ints(2);
  int* left = pinned_ints();
  *left = 8;
  cudaGraph_t graph = new_graph();
  const cudaGraphConditionalHandle handle = new_condition(graph, 1);
  cudaGraph_t body = add_body(graph, handle, cudaGraphCondTypeWhile);
  cudaGraphNode_t node = call{append_late, values, 1}.add_to(body);
  call{count_down, left, handle}.add_to(body, {node});
  cudaGraphExec_t exec = instantiate(graph);
  cudaStream_t stream = new_stream();
  must(cudaGraphLaunch(exec, stream));
  must(cudaGraphKernelNodeSetParams(node, call{append_late, values + 1, 2}.params()));
  skip_unless(update(exec, graph) == cudaSuccess, "the update is refused");
  must(cudaGraphLaunch(exec, stream));
  must(cudaStreamSynchronize(stream));
  return list{values[0], values[1]};
}

RELIED_ON("from CUDA 12.8, a body of one empty node or of none runs", "cudaSuccess, cudaSuccess") {
  require_version(12080);
  return list{run_body_without_work(true), run_body_without_work(false)};
}

PROBE("before CUDA 12.8, a body of one empty node runs", "violation",
      "a timeout is the known hang; cudaSuccess means that such a body needs no kernel") {
#ifndef __CUDACC__
  sim::set_driver_version(12060);
#endif
  int driver = 0;
  must(cudaDriverGetVersion(&driver));
  skip_unless(driver < 12080, "it needs a driver before 570");
  return run_body_without_work(true);
}
