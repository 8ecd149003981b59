#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <heddle/dag/dag.hpp>
#include <heddle/dag/feeder.hpp>
#include <heddle/dag/node_heap.hpp>
#include <heddle/dag/paths.hpp>

namespace heddle {

/// The time that `workers` need if a free one always takes the ready task with the costliest path
/// ahead of it. Nodes of cost 0 need no worker.
[[nodiscard]] inline double estimate_makespan(const dag& g, std::size_t workers,
                                              edge_kind mask = edge_kind::all) {
  if (workers == 0) {
    detail::fail<usage_error>(R"(the makespan of graph "{}" needs at least one worker)", g.name());
  }
  const std::vector<double> ahead = detail::path_lengths{g, mask}.onward(detail::cost_weights(g));
  feeder tasks{g, mask};
  detail::node_heap ready;
  detail::node_heap running;
  for (double now = 0;;) {
    while (const std::optional<node_id> node = tasks.take()) {
      if (g.cost(*node) == 0) {
        tasks.finish(*node);
      } else {
        ready.push(-ahead[to_index(*node)], detail::narrow_index(to_index(*node)));
      }
    }
    if (tasks.done()) return now;
    while (!ready.empty() && running.size() < workers) {
      const std::uint32_t node = ready.pop();
      running.push(now + g.cost(node_id{node}), node);
    }
    now = running.smallest_key();
    while (!running.empty() && running.smallest_key() == now) tasks.finish(node_id{running.pop()});
  }
}

}  // namespace heddle
