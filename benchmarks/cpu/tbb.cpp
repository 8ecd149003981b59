#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>

#include <deque>
#include <memory>

#include "cpu/workload.hpp"

namespace bench {
namespace {

namespace flow = oneapi::tbb::flow;
using message = flow::continue_msg;

struct dependence_graph {
  flow::graph graph;
  flow::broadcast_node<message> start{graph};
  std::deque<flow::continue_node<message>> spawned;
  std::deque<flow::continue_node<message, flow::lightweight>> lightweight;
};

/// A lightweight node runs inside its predecessor's call. So every `spawn_period`-th step has
/// ordinary nodes, which bounds the stack.
launcher prepare(workload& data, std::size_t threads, std::size_t spawn_period) {
  static const oneapi::tbb::global_control limit{
      oneapi::tbb::global_control::max_allowed_parallelism, threads};
  const auto state = std::make_shared<dependence_graph>();
  std::vector<flow::sender<message>*> senders;
  for (const pattern_task& task : data.graph.tasks) {
    const auto add_to = [&](auto& nodes) {
      auto& node = nodes.emplace_back(
          state->graph, [body = data.body(senders.size())](const message&) noexcept { body(); });
      if (task.parent_count == 0) flow::make_edge(state->start, node);
      for (std::size_t at = 0; at < task.parent_count; ++at) {
        flow::make_edge(*senders[task.parents[at]], node);
      }
      senders.push_back(&node);
    };
    if ((senders.size() / data.graph.width + 1) % spawn_period == 0) {
      add_to(state->spawned);
    } else {
      add_to(state->lightweight);
    }
  }
  return [state] {
    state->start.try_put({});
    state->graph.wait_for_all();
  };
}

}  // namespace

launcher prepare_tbb(workload& data, std::size_t threads) { return prepare(data, threads, 1); }

launcher prepare_tbb_lightweight(workload& data, std::size_t threads) {
  return prepare(data, threads, 256);
}

}  // namespace bench
