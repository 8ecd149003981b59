// Building graphs, and what their nodes do.

#include <chrono>
#include <memory>
#include <thread>

#include "../support.hpp"

using namespace conformance;

namespace {

/// A graph in which a host node writes pageable memory that the next node uploads.
struct pageable_upload {
  pageable_upload() {
    const cudaHostFn_t write_late = [](void* data) {
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
      ++*static_cast<int*>(data);
    };
    cudaGraph_t graph = new_graph();
    const cudaHostNodeParams params{write_late, &pageable};
    cudaGraphNode_t writer = nullptr;
    must(cudaGraphAddHostNode(&writer, graph, nullptr, 0, &params));
    cudaGraphNode_t copy = add_copy(graph, device, &pageable);
    must(cudaGraphAddDependencies(graph, &writer, &copy, NO_EDGE_DATA 1));
    exec = instantiate(graph);
  }
  pageable_upload(const pageable_upload&) = delete;
  pageable_upload& operator=(const pageable_upload&) = delete;

  int pageable = 0;
  int* device = device_ints();
  cudaGraphExec_t exec = nullptr;
};

}  // namespace

RELIED_ON("edges order nodes, also through an empty node", "12, 34") {
  int* values = pinned_ints(2);
  cudaGraph_t graph = new_graph();
  const nodes first{call{append_late, values, 1}.add_to(graph),
                    call{append_late, values + 1, 3}.add_to(graph)};
  cudaGraphNode_t join = nullptr;
  must(cudaGraphAddEmptyNode(&join, graph, first.data(), first.size()));
  call{append, values, 2}.add_to(graph, {join});
  call{append, values + 1, 4}.add_to(graph, {join});
  run(instantiate(graph));
  return list{values[0], values[1]};
}

MINOR_PROBE(
    "a graph is given a dependency twice, a foreign one, an edge twice, and dirty parameters",
    "refused, refused, refused, refused", "heddle does none of these") {
  int* value = pinned_ints();
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t first = call{store, value, 1}.add_to(graph);
  cudaGraphNode_t second = call{store, value, 1}.add_to(graph, {first});
  const nodes twice{first, first};
  cudaGraphNodeParams dirty{};
  dirty.type = cudaGraphNodeTypeEmpty;
  dirty.reserved2 = 1;
  cudaGraphNode_t node = nullptr;
  return list{verdict(cudaGraphAddEmptyNode(&node, graph, twice.data(), 2)),
              verdict(cudaGraphAddEmptyNode(&node, new_graph(), &first, 1)),
              verdict(cudaGraphAddDependencies(graph, &first, &second, NO_EDGE_DATA 1)),
              verdict(cudaGraphAddNode(&node, graph, nullptr, NO_EDGE_DATA 0, &dirty))};
}

PROBE("a node has an empty copy, an empty memset, 8-byte memset elements, or an empty grid",
      "refused, refused, refused, refused", "an empty task could keep its node as it is") {
  int* device = device_ints(4);
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node = nullptr;
  const auto fill = [&](const cudaMemsetParams& params) {
    return verdict(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &params));
  };
  call no_grid{store, device, 1};
  no_grid.params()->gridDim = 0;
  return list{verdict(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, device, device + 1, 0,
                                               cudaMemcpyDefault)),
              fill({device, 0, 0, 4, 0, 1}), fill({device, 0, 0, 8, 1, 1}),
              verdict(cudaGraphAddKernelNode(&node, graph, nullptr, 0, no_grid.params()))};
}

MINOR_PROBE("a cycle is found at instantiation, and a node can be removed", "refused, yes, 0, 2",
            "heddle makes no cycles") {
  int* value = pinned_ints();
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t first = call{store, value, 1}.add_to(graph);
  cudaGraphNode_t second = call{store, value, 2}.add_to(graph, {first});
  must(cudaGraphAddDependencies(graph, &second, &first, NO_EDGE_DATA 1));
  cudaGraphExec_t exec = nullptr;
  cudaGraphInstantiateParams params{};
  const cudaError_t status = cudaGraphInstantiateWithParams(&exec, graph, &params);
  must(cudaGraphDestroyNode(first));
  run(instantiate(graph));
  return list{verdict(status), params.result_out == cudaGraphInstantiateInvalidStructure,
              edge_count(graph), *value};
}

RELIED_ON("a graph without nodes can be launched, also as a child", "cudaSuccess, cudaSuccess") {
  cudaGraph_t parent = new_graph();
  add_child(parent, new_graph());
  return list{try_run(instantiate(new_graph())), try_run(instantiate(parent))};
}

RELIED_ON("a memset node writes whole elements in each row", "70000, 0, 70000, 0") {
  int* device = device_ints(8);
  must(cudaMemset(device, 0, 32));
  must(cudaDeviceSynchronize());
  cudaGraph_t graph = new_graph();
  const cudaMemsetParams fill{device, 16, 70000, 4, 3, 2};
  cudaGraphNode_t node = nullptr;
  must(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
  std::array<int, 8> back{};
  must(cudaGraphAddMemcpyNode1D(&node, graph, nodes{node}.data(), 1, back.data(), device, 32,
                                cudaMemcpyDeviceToHost));
  run(instantiate(graph));
  return list{back[2], back[3], back[4], back[7]};
}

PROBE("a memset node is given memory from malloc", "refused",
      "a fill of pageable memory could be a memset node") {
  const auto pageable = std::make_unique<int>(0);
  const cudaMemsetParams fill{pageable.get(), 0, 7, 4, 1, 1};
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node = nullptr;
  cudaGraphExec_t exec = nullptr;
  if (cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill) != cudaSuccess ||
      cudaGraphInstantiate(&exec, graph, 0) != cudaSuccess) {
    return "refused";
  }
  return list{try_run(exec), *pageable};
}

RELIED_ON("a memcpy node reads what a host node has just written to pageable memory", "1, 2") {
  pageable_upload upload;
  list outcome;
  for (int i = 0; i < 2; ++i) {
    run(upload.exec);
    outcome.add(read_int(upload.device));
  }
  return outcome;
}

TIMED_NOTE("the launch call of a graph with a host node of 100 ms before a pageable copy") {
  pageable_upload upload;
  cudaStream_t stream = new_stream();
  const auto start = std::chrono::steady_clock::now();
  must(cudaGraphLaunch(upload.exec, stream));
  const auto elapsed = std::chrono::steady_clock::now() - start;
  must(cudaStreamSynchronize(stream));
  return std::to_string(elapsed / std::chrono::microseconds{1}) + " us";
}

RELIED_ON("children, clones and execs are copies, and a launch outlives its exec", "9, 12") {
  int* value = pinned_ints();
  cudaGraph_t inner = new_graph();
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t kernel = call{append_late, value, 1}.add_to(inner);
  cudaGraphNode_t child = add_child(graph, inner);
  call{append, value, 2}.add_to(graph, {child});
  must(cudaGraphKernelNodeSetParams(kernel, call{append, value, 9}.params()));
  cudaKernelNodeParams read{};
  must(cudaGraphKernelNodeGetParams(kernel, &read));

  cudaGraph_t clone = nullptr;
  must(cudaGraphClone(&clone, graph));
  must(cudaGraphChildGraphNodeGetGraph(child, &inner));
  call{append, value, 9}.add_to(inner);
  cudaGraphExec_t exec = instantiate(clone);
  must(cudaGraphDestroy(clone));
  must(cudaGraphLaunch(exec, new_stream()));
  must(cudaGraphExecDestroy(exec));
  must(cudaDeviceSynchronize());
  return list{*static_cast<int*>(read.kernelParams[1]), *value};
}

RELIED_ON("event nodes order a graph against other streams", "123") {
  int* value = pinned_ints();
  cudaEvent_t before = new_event();
  cudaEvent_t after = new_event();
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node = nullptr;
  must(cudaGraphAddEventWaitNode(&node, graph, nullptr, 0, before));
  cudaGraphNode_t kernel = call{append, value, 2}.add_to(graph, {node});
  must(cudaGraphAddEventRecordNode(&node, graph, &kernel, 1, after));
  cudaGraphExec_t exec = instantiate(graph);
  cudaStream_t other = new_stream();
  call{append_late, value, 1}.launch(other);
  must(cudaEventRecord(before, other));
  must(cudaGraphLaunch(exec, new_stream()));
  must(cudaStreamWaitEvent(other, after));
  call{append, value, 3}.launch(other);
  must(cudaStreamSynchronize(other));
  return list{*value};
}

PROBE("a user object is destroyed soon after the last launch that holds it", "1",
      "0 means too early; otherwise what a captured library keeps is released late") {
  struct watcher {
    int* value = pinned_ints();
    std::promise<int> seen_at_destruction;
  };
  // It may be used after the rule has given up.
  static watcher watch;
  watch = {};
  std::future<int> seen = watch.seen_at_destruction.get_future();
  const cudaHostFn_t destroy = [](void*) { watch.seen_at_destruction.set_value(*watch.value); };
  cudaUserObject_t object = nullptr;
  must(cudaUserObjectCreate(&object, &watch, destroy, 1, cudaUserObjectNoDestructorSync));
  cudaGraph_t inner = new_graph();
  cudaGraph_t outer = new_graph();
  must(cudaGraphRetainUserObject(inner, object, 1, cudaGraphUserObjectMove));
  call{append_late, watch.value, 1}.add_to(inner);
  add_child(outer, inner);
  cudaGraphExec_t exec = instantiate(outer);
  must(cudaGraphDestroy(inner));
  must(cudaGraphDestroy(outer));
  must(cudaGraphLaunch(exec, new_stream()));
  must(cudaGraphExecDestroy(exec));
  must(cudaDeviceSynchronize());
  if (seen.wait_for(std::chrono::seconds{3}) == std::future_status::timeout) {
    return "not destroyed";
  }
  return list{seen.get()};
}
