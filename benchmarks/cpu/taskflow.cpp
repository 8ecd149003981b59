#include <taskflow/taskflow.hpp>

#include "cpu/workload.hpp"

namespace bench {

launcher prepare_taskflow(workload& data, std::size_t threads) {
  static tf::Executor executor{threads};
  const auto flow = std::make_shared<tf::Taskflow>();
  std::vector<tf::Task> nodes;
  for (const pattern_task& task : data.graph.tasks) {
    nodes.push_back(flow->emplace(data.body(nodes.size())));
    for (std::size_t at = 0; at < task.parent_count; ++at) {
      nodes.back().succeed(nodes[task.parents[at]]);
    }
  }
  return [flow] { executor.run(*flow).wait(); };
}

}  // namespace bench
