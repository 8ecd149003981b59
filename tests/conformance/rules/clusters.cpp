// Thread block clusters, and what updates do to them.

#include "../support.hpp"

using namespace conformance;

namespace {

__global__ void report_cluster_size(int* size, int /*unused*/) {
#if !defined(__CUDACC__) || __CUDA_ARCH__ >= 900
  *size = static_cast<int>(__clusterSizeInBlocks());
#else
  *size = -1;
#endif
}

void require_clusters() {
  cudaFuncAttributes attributes{};
  must(cudaFuncGetAttributes(&attributes, address_of(report_cluster_size)));
  skip_unless(on_simulator || attributes.ptxVersion >= 90, "clusters need a build for sm_90");
}

/// A size of 0 launches without the attribute.
cudaError_t launch_in_clusters(cudaStream_t on, int* size, unsigned blocks, unsigned cluster) {
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeClusterDimension;
  attribute.val.clusterDim = {cluster, 1, 1};
  const cudaLaunchConfig_t config{blocks, 1, 0, on, &attribute, cluster != 0 ? 1U : 0U};
  call kernel{report_cluster_size, size, 0};
  return cudaLaunchKernelExC(&config, kernel.params()->func, kernel.params()->kernelParams);
}

cudaGraph_t capture_clusters(int* size, unsigned cluster) {
  cudaStream_t stream = new_stream();
  return capture(stream, [&] { must(launch_in_clusters(stream, size, 4, cluster)); });
}

/// Gives an exec of clusters of 1 block a graph with clusters of 2, and tells the size that runs.
template <class Change>
std::string cluster_size_after(Change change) {
  require_clusters();
  expect_violation();
  int* size = pinned_ints();
  cudaGraph_t parent = new_graph();
  cudaGraphNode_t child = add_child(parent, capture_clusters(size, 1));
  cudaGraphExec_t exec = instantiate(parent);
  if (change(exec, child, capture_clusters(size, 2)) != cudaSuccess) {
    return "refused";
  }
  return list{try_run(exec), *size};
}

}  // namespace

RELIED_ON("a captured kernel's node tells its cluster shape, and runs in it", "2, 1, 1, 2, yes") {
  require_clusters();
  int* size = pinned_ints();
  const auto shape_of = [](cudaGraph_t graph) {
    cudaLaunchAttributeValue value{};
    must(cudaGraphKernelNodeGetAttribute(nodes_of(graph).at(0), cudaLaunchAttributeClusterDimension,
                                         &value));
    return value.clusterDim;
  };
  cudaGraph_t graph = capture_clusters(size, 2);
  run(instantiate(graph));
  const auto shape = shape_of(graph);
  return list{shape.x, shape.y, shape.z, *size, shape_of(capture_clusters(size, 0)).x <= 1};
}

MINOR_PROBE("a cluster does not divide the grid", "refused", "the simulator is too strict") {
  require_clusters();
  return verdict(launch_in_clusters(nullptr, pinned_ints(), 3, 2));
}

PROBE("the child setter is given another cluster shape", "cudaSuccess, 1",
      "if it is refused or gives 2, heddle need not compare cluster shapes for this driver") {
  return cluster_size_after(cudaGraphExecChildGraphNodeSetParams);
}

PROBE("a whole-graph update is given another cluster shape", "cudaSuccess, 1",
      "if it is refused or gives 2, heddle need not compare cluster shapes for this driver") {
  return cluster_size_after([](cudaGraphExec_t exec, cudaGraphNode_t, cudaGraph_t child) {
    cudaGraph_t parent = new_graph();
    add_child(parent, child);
    return update(exec, parent);
  });
}
