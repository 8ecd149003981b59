// Alloc and free nodes, and child graphs that are moved.

#include "../support.hpp"

using namespace conformance;

namespace {

/// Captures work that passes 8 through memory of its own into `*out`. `scratch` gets its address.
cudaGraph_t capture_allocation(int* out, int*& scratch, bool with_free = true) {
  skip_unless(device_attribute(cudaDevAttrMemoryPoolsSupported) != 0, "there are no memory pools");
  cudaStream_t stream = new_stream();
  return capture(stream, [&] {
    must(cudaMallocAsync(&scratch, sizeof(int), stream));
    call{store, scratch, 8}.launch(stream);
    must(cudaMemcpyAsync(out, scratch, sizeof(int), cudaMemcpyDefault, stream));
    if (with_free) {
      must(cudaFreeAsync(scratch, stream));
    }
  });
}

cudaGraph_t capture_allocation(int* out) {
  int* scratch = nullptr;
  return capture_allocation(out, scratch);
}

cudaError_t move_child([[maybe_unused]] cudaGraphNode_t& node, [[maybe_unused]] cudaGraph_t in,
                       [[maybe_unused]] cudaGraph_t child) {
  require_version(12090);
#if CUDART_VERSION >= 12090
  cudaGraphNodeParams params{};
  params.type = cudaGraphNodeTypeGraph;
  params.graph.graph = child;
  params.graph.ownership = cudaGraphChildGraphOwnershipMove;
  return cudaGraphAddNode(&node, in, nullptr, NO_EDGE_DATA 0, &params);
#else
  return cudaErrorNotSupported;
#endif
}

/// A graph with a moved child that allocates and frees.
struct allocating_parent {
  allocating_parent() { must(move_child(node, graph, child)); }

  int* value = pinned_ints();
  cudaGraph_t child = capture_allocation(value);
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node = nullptr;
};

}  // namespace

RELIED_ON("a captured allocation makes memory nodes, which a cloned child cannot have",
          "1 alloc + 1 free + 1 kernel + 1 memcpy, refused, 8") {
  int* value = pinned_ints();
  cudaGraph_t graph = capture_allocation(value);
  cudaGraphNode_t node = nullptr;
  const cudaError_t as_child = cudaGraphAddChildGraphNode(&node, new_graph(), nullptr, 0, graph);
  cudaGraphExec_t exec = instantiate(graph);
  run(exec);
  run(exec);
  return list{node_types(graph), verdict(as_child), *value};
}

PROBE("a graph is launched again before its allocation is freed", "refused, cudaSuccess, accepted",
      "a capture need not free what it allocates") {
  int* scratch = nullptr;
  cudaGraphExec_t exec = instantiate(capture_allocation(pinned_ints(), scratch, false));
  run(exec);
  return list{verdict(try_run(exec)), cudaFree(scratch), verdict(try_run(exec))};
}

RELIED_ON("a moved child that allocates runs again, and the nodes beside it are patched",
          "81, 82, 8") {
  const allocating_parent parent;
  cudaGraphNode_t after = call{append, parent.value, 1}.add_to(parent.graph, {parent.node});
  cudaGraphExec_t exec = instantiate(parent.graph);
  list outcome;
  const auto run_and_read = [&] {
    run(exec);
    outcome.add(*parent.value);
  };
  run_and_read();
  must(call{append, parent.value, 2}.patch(exec, after));
  run_and_read();
  must(cudaGraphNodeSetEnabled(exec, after, 0));
  run_and_read();
  must(cudaGraphExecDestroy(exec));
  must(cudaGraphDestroy(parent.graph));
  return outcome;
}

MINOR_PROBE(
    "a moved child is instantiated, moved again, cloned into a graph, or given a memory node",
    "refused, refused, refused, refused", "heddle leaves a moved child alone") {
  const allocating_parent parent;
  cudaGraphNode_t node = nullptr;
  cudaMemAllocNodeParams allocation{};
  allocation.poolProps.allocType = cudaMemAllocationTypePinned;
  allocation.poolProps.location.type = cudaMemLocationTypeDevice;
  allocation.bytesize = 4;
  return list{verdict(try_instantiate(parent.child)),
              verdict(move_child(node, new_graph(), parent.child)),
              verdict(cudaGraphAddChildGraphNode(&node, new_graph(), nullptr, 0, parent.child)),
              verdict(cudaGraphAddMemAllocNode(&node, parent.child, nullptr, 0, &allocation))};
}

PROBE(
    "the parent of an allocating child is cloned, instantiated twice, given another child, or "
    "updated",
    "refused, refused, refused, refused",
    "a capture that allocates could change without a new exec") {
  const allocating_parent parent;
  cudaGraphExec_t exec = instantiate(parent.graph);
  cudaGraph_t clone = nullptr;
  return list{verdict(cudaGraphClone(&clone, parent.graph)), verdict(try_instantiate(parent.graph)),
              verdict(cudaGraphExecChildGraphNodeSetParams(exec, parent.node,
                                                           capture_allocation(parent.value))),
              verdict(update(exec, allocating_parent{}.graph))};
}

PROBE("an allocating child is in a conditional body, or in a graph for device launch",
      "refused, refused", "captures could allocate there too") {
  int* value = pinned_ints();
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node = nullptr;
  const cudaError_t moved = move_child(node, add_taken_body(graph), capture_allocation(value));
  return list{
      verdict(moved == cudaSuccess ? try_instantiate(graph) : moved),
      verdict(try_instantiate(allocating_parent{}.graph, cudaGraphInstantiateFlagDeviceLaunch))};
}
