#pragma once

#include <cstddef>
#include <optional>

#include <heddle/dag/dag.hpp>
#include <heddle/dag/feeder.hpp>
#include <heddle/dag/node_queue.hpp>
#include <heddle/dag/path_lengths.hpp>

namespace heddle {

/// The time that `workers` need if a free one always takes the ready task with the costliest path
/// ahead of it. Nodes of cost 0 need no worker. Throws `usage_error` for no workers, and
/// `cycle_error` for a cycle.
[[nodiscard]] inline double estimate_makespan(const dag& g, std::size_t workers,
                                              edge_kind mask = edge_kind::all) {
  if (workers == 0) {
    detail::fail<usage_error>(R"(the makespan of graph "{}" needs at least one worker)", g.name());
  }
  // A discrete-event simulation: start what can start, then jump to the next time that a task ends.
  const detail::by_node<double> ahead =
      detail::path_lengths{g, mask}.onward(detail::cost_weights(g));
  feeder tasks{g, mask};
  detail::node_queue ready;    // the costliest path first
  detail::node_queue running;  // by the time at which they end
  double now = 0;
  for (;;) {
    for (std::optional<node_id> node = tasks.take(); node; node = tasks.take()) {
      if (g.cost(*node) == 0) {
        tasks.finish(*node);
      } else {
        ready.push({-ahead[*node], *node});
      }
    }
    if (tasks.done()) return now;
    while (!ready.empty() && running.size() < workers) {
      const node_id node = detail::pop_node(ready);
      running.push({now + g.cost(node), node});
    }
    HEDDLE_ASSERT(!running.empty());
    now = running.top().key;
    while (!running.empty() && running.top().key == now) tasks.finish(detail::pop_node(running));
  }
}

}  // namespace heddle
