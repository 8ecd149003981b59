#include <taskflow/cuda/cudaflow.hpp>

#include "cuda/kernel.hpp"
#include "cuda/peers.hpp"

namespace bench {

peer_graph taskflow_graph(const pattern& graph, std::uint64_t* device_cells) {
  tf::cudaGraph flow;
  std::vector<tf::cudaTask> nodes;
  for (const pattern_task& task : graph.tasks) {
    const auto input = [&](std::size_t at) { return device_cells + task.inputs[at]; };
    nodes.push_back(flow.kernel(1, 1, 0, mix_kernel, device_cells + task.output, input(0), input(1),
                                input(2), std::uint64_t{nodes.size()}));
    for (std::size_t at = 0; at < task.parent_count; ++at) {
      nodes.back().succeed(nodes[task.parents[at]]);
    }
  }
  const auto exec = std::make_shared<tf::cudaGraphExec>(flow);
  return {exec->get(), exec};
}

}  // namespace bench
