// Memcpy and memset nodes whose memory has been freed.

#include "../support.hpp"

using namespace conformance;

namespace {

/// An exec that has run once, of a memset of 64 MiB and a copy of it.
struct large_exec {
  static constexpr std::size_t count = std::size_t{16} << 20U;

  large_exec() {
    must(cudaGraphAddDependencies(graph, &fill, &copy, NO_EDGE_DATA 1));
    exec = instantiate(graph);
    run(exec);
  }

  void free_memory() const {
    must(cudaFree(to));
    must(cudaFree(from));
  }

  int* from = device_ints(count);
  int* to = device_ints(count);
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t fill = add_fill(graph, from, 7, count);
  cudaGraphNode_t copy = add_copy(graph, to, from, count);
  cudaGraphExec_t exec = nullptr;
};

}  // namespace

PROBE("nodes on freed memory are disabled and launched", "violation",
      "if it succeeds, an exec could be kept while such nodes are disabled") {
  const large_exec stale;
  stale.free_memory();
  return list{cudaGraphNodeSetEnabled(stale.exec, stale.fill, 0),
              cudaGraphNodeSetEnabled(stale.exec, stale.copy, 0), try_run(stale.exec)};
}

PROBE("nodes on freed memory are patched to new memory", "violation",
      "8 means that such nodes could be patched instead of instantiated anew") {
  const large_exec stale;
  int* from = device_ints(large_exec::count);
  int* to = device_ints(large_exec::count);
  stale.free_memory();
  const cudaMemsetParams fill{from, 0, 8, sizeof(int), large_exec::count, 1};
  must(cudaGraphExecMemsetNodeSetParams(stale.exec, stale.fill, &fill));
  must(cudaGraphExecMemcpyNodeSetParams1D(stale.exec, stale.copy, to, from,
                                          large_exec::count * sizeof(int), cudaMemcpyDefault));
  run(stale.exec);
  return list{read_int(to + large_exec::count - 1)};
}

PROBE("nodes on freed memory are launched when their addresses are allocated again", "violation",
      "7 means that an exec could be kept when its addresses recur") {
  const large_exec stale;
  stale.free_memory();
  int* first = device_ints(large_exec::count);
  int* second = device_ints(large_exec::count);
  skip_unless(first == stale.from ? second == stale.to : first == stale.to && second == stale.from,
              "the addresses did not recur");
  must(cudaMemset(stale.to, 0, large_exec::count * sizeof(int)));
  must(cudaDeviceSynchronize());
  run(stale.exec);
  return list{read_int(stale.to + large_exec::count - 1)};
}

RELIED_ON("an exec and a graph with nodes on freed memory are destroyed",
          "cudaSuccess, cudaSuccess, cudaSuccess") {
  const large_exec stale;
  stale.free_memory();
  return list{cudaGraphExecDestroy(stale.exec), cudaGraphDestroy(stale.graph),
              cudaDeviceSynchronize()};
}
