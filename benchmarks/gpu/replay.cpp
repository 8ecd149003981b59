// Launching a graph that does not change.

#include "gpu/device.hpp"
#include "gpu/sections.hpp"

namespace bench {
namespace {

shared_handle<cudaGraphExec_t> graph_by_hand(device_pattern& data, cudaStream_t stream) {
  cudaGraph_t made = nullptr;
  check(cudaGraphCreate(&made, 0));
  const shared_handle<cudaGraph_t> graph{made, cudaGraphDestroy};
  std::vector<cudaGraphNode_t> nodes;
  for (const pattern_task& task : data.graph.tasks) {
    std::vector<cudaGraphNode_t> after(task.parent_count);
    for (std::size_t at = 0; at < after.size(); ++at) after[at] = nodes[task.parents[at]];
    nodes.push_back(data.call(nodes.size()).add_to(made, after));
  }
  return instantiate(made, stream);
}

/// Samples of heddle, the hand-written graph, the stream, CUDASTF and Taskflow.
std::vector<result> race_replay(device_pattern& data) {
  const auto owned_stream = make_stream();
  cudaStream_t stream = owned_stream.get();
  const auto on_stream = [&](const char* who, std::function<void()> launch) {
    return data.checked(
        who, batched(std::move(launch), [stream] { check(cudaStreamSynchronize(stream)); }));
  };

  heddle::cuda_executable step{data.declare()};
  const auto by_hand = graph_by_hand(data, stream);
  const auto event = make_event();
  std::vector<sampler> samplers(5);
  samplers[0] = data.checked("heddle", batched([&] { step.launch(); }, [&] { step.wait(); }));
  samplers[1] = on_stream("the hand-written graph", [&] {
    check(cudaGraphLaunch(by_hand.get(), stream));
    check(cudaEventRecord(event.get(), stream));
  });
  samplers[2] = on_stream("the stream", [&] { data.launch_all(stream); });
  const auto of_peer = [&](const char* who, gpu_peers::graph_maker make) -> sampler {
    if (!options().peers || make == nullptr) return {};
    const peer_graph made = make(data.graph, data.cells.data());
    return on_stream(who, [made, stream] { check(cudaGraphLaunch(made.exec, stream)); });
  };
  samplers[3] = of_peer("CUDASTF", peers().cudastf);
  samplers[4] = of_peer("Taskflow", peers().taskflow);
  return interleave(samplers, 15);
}

}  // namespace

void replay() {
  table by_hand{"Replay of short kernels, beside plain CUDA",
                "Time a launch. Targets: within 2% of a hand-written graph that also records an "
                "event; twice as fast as launches on a stream.",
                {"kernels", "heddle", "by hand", "heddle / by hand", "target", "stream",
                 "stream / heddle", "target"}};
  table beside_peers{"Replay of short kernels, beside the peers",
                     "Time a launch. Target: no slower than either peer; within 1% is a tie.",
                     {"kernels", "heddle", "CUDASTF", "Taskflow", "best peer / heddle", "target"}};
  for (const shape form : {shape::chain, shape::stencil}) {
    for (const std::size_t tasks : sizes({10, 100, 1000, 10'000}, {10, 100})) {
      const std::string label =
          fmt::format("{}, {}", form == shape::chain ? "chain" : "stencil", show_count(tasks));
      if (!wanted(label)) continue;
      device_pattern data{{form, 5, tasks, storage::two_rows}};
      const auto times = race_replay(data);
      const maybe cost = ratio(times[0], times[1]);
      const maybe gain = ratio(times[2], times[0]);
      const maybe lead = ratio(fastest({times[3], times[4]}), times[0]);
      by_hand.add({label, show_time(times[0]), show_time(times[1]), show_number(cost),
                   at_most(cost, 1.02), show_time(times[2]), show_number(gain), at_least(gain, 2)});
      if (!lead) continue;
      beside_peers.add({label, show_time(times[0]), show_time(times[3]), show_time(times[4]),
                        show_number(lead), at_least(lead, 0.99)});
    }
  }
  by_hand.print();
  beside_peers.print();
}

}  // namespace bench
