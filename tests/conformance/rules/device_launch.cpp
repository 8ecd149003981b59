// Graphs that kernels launch.

#include "../support.hpp"

using namespace conformance;

namespace {

__global__ void fire_and_forget(int* status, cudaGraphExec_t exec) {
  *status = cudaGraphLaunch(exec, cudaStreamGraphFireAndForget);
}

__global__ void tail_launch(int* status, cudaGraphExec_t exec) {
  *status = cudaGraphLaunch(exec, cudaStreamGraphTailLaunch);
}

__global__ void relaunch_until(int* count, int limit) {
  if (++*count < limit) {
    cudaGraphLaunch(cudaGetCurrentGraphExec(), cudaStreamGraphTailLaunch);
  }
}

void upload(cudaGraphExec_t exec) {
  cudaStream_t stream = new_stream();
  must(cudaGraphUpload(exec, stream));
  must(cudaStreamSynchronize(stream));
}

/// Uploads the exec, and runs a graph whose kernel launches it.
void run_from_device(cudaGraphExec_t exec) {
  upload(exec);
  int* status = pinned_ints();
  cudaGraph_t parent = new_graph();
  call{fire_and_forget, status, exec}.add_to(parent);
  run(instantiate(parent, cudaGraphInstantiateFlagDeviceLaunch));
  must(static_cast<cudaError_t>(*status));
}

/// What `*result` is after a device launch of the graph, unless the graph is refused.
std::string result_on_device(cudaGraph_t graph, const int* result) {
  cudaGraphExec_t exec = nullptr;
  if (cudaGraphInstantiate(&exec, graph, cudaGraphInstantiateFlagDeviceLaunch) != cudaSuccess) {
    return "refused";
  }
  run_from_device(exec);
  return list{read_int(result)};
}

}  // namespace

RELIED_ON("a kernel fires a graph, which is then patched, disabled and uploaded again",
          "12, 1232, 12323") {
  int* value = pinned_ints();
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t first = call{append_late, value, 1}.add_to(graph);
  cudaGraphNode_t second = call{append, value, 2}.add_to(graph, {first});
  cudaGraphExec_t exec = instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch);
  list outcome;
  const auto run_and_read = [&] {
    run_from_device(exec);
    outcome.add(*value);
  };
  run_and_read();
  must(call{append_late, value, 3}.patch(exec, first));
  run_and_read();
  must(cudaGraphNodeSetEnabled(exec, second, 0));
  run_and_read();
  return outcome;
}

RELIED_ON("a tail launch follows the whole graph, and a graph can tail-launch itself",
          "0, 12, 100") {
  int* values = pinned_ints(3);
  cudaGraph_t graph = new_graph();
  call{append, values + 1, 2}.add_to(graph);
  cudaGraphExec_t tail = instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch);
  upload(tail);
  cudaGraph_t parent = new_graph();
  call{append_late, values + 1, 1}.add_to(parent, {call{tail_launch, values, tail}.add_to(parent)});
  run(instantiate(parent, cudaGraphInstantiateFlagDeviceLaunch));

  cudaGraph_t loop = new_graph();
  call{relaunch_until, values + 2, 100}.add_to(loop);
  cudaGraphExec_t exec = instantiate(loop, cudaGraphInstantiateFlagDeviceLaunch);
  upload(exec);
  run(exec);
  return list{values[0], values[1], values[2]};
}

PROBE("a device graph has no nodes, an empty node, or a pageable copy", "refused, refused, refused",
      "device graphs could keep their empty nodes") {
  int pageable = 0;
  const std::array graphs{new_graph(), new_graph(), new_graph()};
  cudaGraphNode_t node = nullptr;
  must(cudaGraphAddEmptyNode(&node, graphs[1], nullptr, 0));
  add_copy(graphs[2], device_ints(), &pageable);
  list outcome;
  for (cudaGraph_t graph : graphs) {
    outcome.add(verdict(try_instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch)));
  }
  return outcome;
}

PROBE("a device graph has a memset node, or a memcpy node of the default kind", "7, refused",
      "7, 7 means that fills and copies in device graphs need not be kernels") {
  int* device = device_ints(3);
  must(cudaMemset(device, 0, 3 * sizeof(int)));
  call{store, device + 2, 7}.launch(nullptr);
  must(cudaDeviceSynchronize());
  cudaGraph_t filling = new_graph();
  cudaGraph_t copying = new_graph();
  add_fill(filling, device, 7);
  add_copy(copying, device + 1, device + 2);
  return list{result_on_device(filling, device), result_on_device(copying, device + 1)};
}
