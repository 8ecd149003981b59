// Changing an exec: one node at a time, or from a whole graph.

#include "../support.hpp"

using namespace conformance;

namespace {

constexpr std::size_t large_count = std::size_t{16} << 20U;

cudaGraph_t graph_that_stores(int* to, int number) {
  cudaGraph_t made = new_graph();
  call{store, to, number}.add_to(made);
  return made;
}

/// A graph of two roots, and what `add_sink` makes of them.
template <class AddSink>
cudaGraph_t two_roots(int* values, AddSink add_sink) {
  cudaGraph_t made = new_graph();
  add_sink(made,
           nodes{call{store, values, 1}.add_to(made), call{store, values + 1, 1}.add_to(made)});
  return made;
}

/// Updates an exec of two roots and a kernel after both, from two roots and another sink.
template <class AddSink>
std::string update_with_sink(AddSink add_sink) {
  int* values = pinned_ints(2);
  cudaGraphExec_t exec = instantiate(two_roots(values, [&](cudaGraph_t in, const nodes& roots) {
    call{store, values, 2}.add_to(in, roots);
  }));
  const cudaError_t status = update(exec, two_roots(values, add_sink));
  must(cudaGraphExecDestroy(exec));
  return list{status};
}

/// Grows a memset node from 4 bytes to 64 MiB. Tells the last element, unless that is refused.
template <class Change>
std::string after_growing_fill(Change change) {
  int* device = device_ints(large_count);
  must(cudaMemset(device + large_count - 1, 0, sizeof(int)));
  must(cudaDeviceSynchronize());
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node = add_fill(graph, device, 7);
  cudaGraphExec_t exec = instantiate(graph);
  const cudaMemsetParams grown{device, 0, 7, sizeof(int), large_count, 1};
  must(cudaGraphMemsetNodeSetParams(node, &grown));
  if (change(exec, graph, node, grown) != cudaSuccess) {
    return "refused";
  }
  run(exec);
  return list{read_int(device + large_count - 1)};
}

std::string grow_fill_both_ways() {
  using params = const cudaMemsetParams&;
  return list{
      after_growing_fill([](cudaGraphExec_t exec, cudaGraph_t, cudaGraphNode_t node, params grown) {
        return cudaGraphExecMemsetNodeSetParams(exec, node, &grown);
      }),
      after_growing_fill([](cudaGraphExec_t exec, cudaGraph_t graph, cudaGraphNode_t, params) {
        return update(exec, graph);
      })};
}

/// The same for a memcpy node, through its setter.
std::string grow_copy() {
  int* from = device_ints(large_count);
  int* to = device_ints(large_count);
  call{store, from + large_count - 1, 7}.launch(nullptr);
  call{store, to + large_count - 1, 0}.launch(nullptr);
  must(cudaDeviceSynchronize());
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node = add_copy(graph, to, from);
  cudaGraphExec_t exec = instantiate(graph);
  if (cudaGraphExecMemcpyNodeSetParams1D(exec, node, to, from, large_count * sizeof(int),
                                         cudaMemcpyDefault) != cudaSuccess) {
    return "refused";
  }
  run(exec);
  return list{read_int(to + large_count - 1)};
}

}  // namespace

RELIED_ON("a setter reaches later launches only, and not the source graph", "123, 1231") {
  int* value = pinned_ints();
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node = call{append_late, value, 1}.add_to(graph);
  cudaGraphExec_t exec = instantiate(graph);
  must(cudaGraphLaunch(exec, new_stream()));
  must(call{append_late, value, 2}.patch(exec, node));
  must(cudaGraphLaunch(exec, new_stream()));
  must(call{append, value, 3}.patch(exec, node));
  run(exec);
  const int patched = *value;
  must(update(exec, graph));
  run(exec);
  return list{patched, *value};
}

PROBE("a setter is given a foreign node or one of another type, and a child node is disabled",
      "refused, refused, refused", "a captured task could be disabled without an update") {
  int* value = pinned_ints();
  cudaGraph_t inner = graph_that_stores(value, 1);
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t child = add_child(graph, inner);
  cudaGraphExec_t exec = instantiate(graph);
  call kernel{store, value, 2};
  return list{verdict(kernel.patch(exec, nodes_of(inner).at(0))),
              verdict(kernel.patch(exec, child)), verdict(cudaGraphNodeSetEnabled(exec, child, 0))};
}

RELIED_ON("a disabled node keeps its order, and stays disabled over an update", "0, 13173") {
  int* value = pinned_ints();
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node =
      call{append, value, 2}.add_to(graph, {call{append_late, value, 1}.add_to(graph)});
  call{append, value, 3}.add_to(graph, {node});
  cudaGraphExec_t exec = instantiate(graph);
  must(cudaGraphNodeSetEnabled(exec, node, 0));
  must(cudaGraphKernelNodeSetParams(node, call{append, value, 7}.params()));
  must(update(exec, graph));
  unsigned enabled = 1;
  must(cudaGraphNodeGetEnabled(exec, node, &enabled));
  must(cudaGraphLaunch(exec, new_stream()));
  must(cudaGraphNodeSetEnabled(exec, node, 1));
  run(exec);
  return list{enabled, *value};
}

PROBE("a memset node grows from 4 B to 64 MiB, by its setter and by a whole-graph update",
      "refused, refused", "7 means that a growing fill needs no new exec") {
  return grow_fill_both_ways();
}

PROBE("a memcpy node grows from 4 B to 64 MiB", "7",
      "if it is refused, a growing copy needs a new exec") {
  return grow_copy();
}

RELIED_ON("a node that grows is either refused or right", "yes") {
  const std::string outcomes = list{grow_fill_both_ways(), grow_copy()};
  return outcomes.find('0') == std::string::npos ? "yes" : outcomes;
}

PROBE("a memcpy node is given no bytes, other memory, another kind, or a generic new length",
      "refused, refused, refused, refused", "more changes of a copy could be patched") {
  int* device = device_ints(8);
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node = add_copy(graph, device, device + 4);
  cudaGraphExec_t exec = instantiate(graph);
  const auto set = [&](const int* from, std::size_t bytes, cudaMemcpyKind kind) {
    return verdict(cudaGraphExecMemcpyNodeSetParams1D(exec, node, device, from, bytes, kind));
  };
  cudaGraphNodeParams longer{};
  longer.type = cudaGraphNodeTypeMemcpy;
  cudaMemcpy3DParms& copy = longer.memcpy.copyParams;
  copy.srcPtr = {device + 4, 8, 8, 1};
  copy.dstPtr = {device, 8, 8, 1};
  copy.extent = {8, 1, 1};
  copy.kind = cudaMemcpyDefault;
  return list{set(device + 2, 0, cudaMemcpyDefault), set(pinned_ints(), 4, cudaMemcpyDefault),
              set(device + 2, 4, cudaMemcpyDeviceToDevice),
              verdict(cudaGraphExecNodeSetParams(exec, node, &longer))};
}

RELIED_ON("a child is replaced by one of the same shape only", "2, 3, refused") {
  int* value = pinned_ints();
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t child = add_child(graph, graph_that_stores(value, 1));
  cudaGraphExec_t exec = instantiate(graph);
  must(cudaGraphExecChildGraphNodeSetParams(exec, child, graph_that_stores(value, 2)));
  run(exec);
  const int patched = *value;

  cudaGraphNodeParams generic{};
  generic.type = cudaGraphNodeTypeGraph;
  generic.graph.graph = graph_that_stores(value, 3);
  must(cudaGraphNodeSetParams(child, &generic));
  must(update(exec, graph));
  run(exec);
  cudaGraph_t larger = graph_that_stores(value, 4);
  call{store, value, 4}.add_to(larger);
  return list{patched, *value, verdict(cudaGraphExecChildGraphNodeSetParams(exec, child, larger))};
}

RELIED_ON("a whole-graph update refuses another count or type of nodes",
          "cudaErrorGraphExecUpdateFailure, cudaErrorGraphExecUpdateFailure") {
  return list{update_with_sink([](cudaGraph_t, const nodes&) {}),
              update_with_sink([](cudaGraph_t in, const nodes& roots) {
                cudaGraphNode_t node = nullptr;
                must(cudaGraphAddEmptyNode(&node, in, roots.data(), roots.size()));
              })};
}

MINOR_PROBE("a whole-graph update has the same edges in another order",
            "cudaErrorGraphExecUpdateFailure", "heddle adds edges in a fixed order") {
  return update_with_sink([](cudaGraph_t in, const nodes& roots) {
    call{store, pinned_ints(), 2}.add_to(in, {roots[1], roots[0]});
  });
}
