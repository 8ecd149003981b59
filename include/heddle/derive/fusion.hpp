#pragma once

// The last step of derivation. The members of each fusion that is possible are contracted into one
// node, which has the number of their *leader*: the member that comes first in the schedule.

#include <cstddef>
#include <cstdint>
#include <vector>

#include <heddle/declare/declarations.hpp>
#include <heddle/derive/fusion_check.hpp>
#include <heddle/derive/graph.hpp>
#include <heddle/derive/scheduler.hpp>
#include <heddle/detail/array_view.hpp>

namespace heddle::detail {

/// For each request, indices into its members in the order in which the fused loop applies them.
/// Empty for a request that was cancelled.
using fusion_run_orders = flat_vector<flat_vector<std::uint32_t>, fusion_index>;

/// What became of a graph's requests for fusion. All of it is empty if there were none.
struct fusion_table {
  std::vector<fusion> outcomes;  // by request
  fusion_run_orders run_orders;
  flat_vector<fusion_index, task_index> fusion_by_task;  // `none` if no applied fusion has the task
};

/// Indices into `members`, in the order of the schedule.
inline flat_vector<std::uint32_t> run_order_of(array_view<const task_index> members,
                                               const schedule& unfused) {
  flat_vector<std::uint32_t> order(members.size());
  for (std::uint32_t at = 0; at < members.size(); ++at) {
    std::size_t rank = 0;
    for (const task_index other : members) {
      if (unfused.position_of(other) < unfused.position_of(members[at])) ++rank;
    }
    order[rank] = at;
  }
  return order;
}

/// Decides on the requests in the order in which they were made.
HEDDLE_COLD inline fusion_table decide_fusions(const declarations& declared,
                                               const schedule& unfused, const variable_map& roots) {
  fusion_checker checker{declared, unfused, roots};
  fusion_table table{
      std::vector<fusion>(declared.fusions.size()), fusion_run_orders(declared.fusions.size()), {}};
  table.fusion_by_task.assign(declared.task_count(), fusion_index::none);
  for (const fusion_index request : declared.fusions.indices()) {
    fusion& outcome = table.outcomes[number_of(request)];
    outcome.reason = checker.obstacle(request);
    outcome.applied = outcome.reason.empty();
    if (!outcome.applied) continue;
    checker.accept(request);
    const array_view<const task_index> members = declared.fusions[request].members;
    table.run_orders[request] = run_order_of(members, unfused);
    for (const task_index task : members) table.fusion_by_task[task] = request;
  }
  return table;
}

/// Schedules the edges of `source` again, with each applied fusion as one node. `preferred` is as
/// for `scheduler::make`, and lists every task; a fusion is preferred where its first member is.
HEDDLE_COLD HEDDLE_NOINLINE inline schedule schedule_fused(const declarations& declared,
                                                           const scheduler& maker,
                                                           const fusion_table& table,
                                                           const schedule& source,
                                                           flat_vector<task_index> preferred) {
  edge_list list = edges_of(source);
  flat_vector<node_index, node_index> leader(list.node_count());
  for (const node_index node : list.nodes()) leader[node] = node;
  for (const task_index task : table.fusion_by_task.indices()) {
    const fusion_index request = table.fusion_by_task[task];
    if (request == fusion_index::none) continue;
    const std::uint32_t first_member = table.run_orders[request][0];
    leader[as_node(task)] = as_node(declared.fusions[request].members[first_member]);
  }

  std::size_t kept = 0;
  for (const node_edge edge : list.edges) {
    const node_edge contracted{leader[edge.from], leader[edge.to]};
    if (contracted.from != contracted.to) list.edges[kept++] = contracted;
  }
  list.edges.truncate(kept);
  for (task_index& task : preferred) task = as_task(leader[as_node(task)]);

  schedule made = maker.make(list, preferred);
  for (const node_index node : list.nodes()) {
    made.node_positions[node] = made.node_positions[leader[node]];
  }
  return made;
}

}  // namespace heddle::detail
