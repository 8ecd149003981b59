#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <heddle/derive/graph.hpp>
#include <heddle/derive/hazards.hpp>
#include <heddle/derive/structure.hpp>

namespace heddle {
namespace detail {

/// Derives a scope twice over, and adds to `out` what the second pass needs from the first.
/// `node_of` gives each of the scope's tasks' node in `out`, and `exit_of` where it ends.
inline void add_carried_edges(const program& built, std::uint32_t scope, dag& out,
                              const std::vector<node_id>& node_of,
                              const std::vector<node_id>& exit_of) {
  const declarations& declared = built.declared;
  const std::uint32_t tasks = declared.task_count();
  edge_list edges;
  edges.first_join = 2 * tasks;
  hazard_walker walker{declared, built.shorts, edge_detail::labelled, edges};
  const link range = scope_ranges(declared)[scope];
  walker.walk(scope, range);
  walker.walk(scope, range, tasks);
  join_dissolver{edges}.run();

  // A join is carried if it leads from a task of the first pass to one of the second.
  const auto is_join = [&](std::uint32_t node) { return node >= edges.first_join; };
  std::vector<bool> from_first(edges.node_count());
  std::vector<bool> to_second(edges.node_count());
  for (std::uint32_t task = 0; task < tasks; ++task)
    from_first[task] = to_second[tasks + task] = true;
  for (bool changed = true; changed;) {
    changed = false;
    for (const link each : edges.links) {
      if (is_join(each.to) && from_first[each.from] && !from_first[each.to]) {
        changed = from_first[each.to] = true;
      }
      if (is_join(each.from) && to_second[each.to] && !to_second[each.from]) {
        changed = to_second[each.from] = true;
      }
    }
  }
  std::vector<node_id> join_node(edges.node_count() - edges.first_join);
  for (std::uint32_t join = edges.first_join; join < edges.node_count(); ++join) {
    if (!from_first[join] || !to_second[join]) continue;
    join_node[join - edges.first_join] = out.add_node("(join)", {.cost = 0, .synthetic = true});
  }
  each_merged_edge(declared, edges, [&](link pair, edge_options options) {
    if (!from_first[pair.from] || !to_second[pair.to]) return;
    options.distance = is_join(pair.to) ? 0 : 1;
    out.add_edge(
        is_join(pair.from) ? join_node[pair.from - edges.first_join] : exit_of[pair.from],
        is_join(pair.to) ? join_node[pair.to - edges.first_join] : node_of[pair.to - tasks],
        std::move(options));
  });
}

inline dag with_carried_edges(const graph& source, std::uint32_t scope) {
  const program& built = *program_of(source);
  const declarations& declared = built.declared;
  const dag& whole = structure_of(built);
  const std::size_t first_end = whole.node_count() - declared.controls.size();
  std::vector<node_id> node_of(whole.node_count());
  for (std::size_t node = 0; node < node_of.size(); ++node) node_of[node] = node_at(node);

  dag out =
      scope == 0 ? whole : dag{std::string{declared.name_of(declared.regions[scope].control)}};
  if (scope != 0) {
    // The body is what lies between its task and that task's end node.
    const std::uint32_t owner = declared.regions[scope].control;
    const node_id end = node_at(first_end + declared.control_index(owner));
    std::vector<bool> inside(whole.node_count());
    std::vector<node_id> queue{node_at(owner)};
    while (!queue.empty()) {
      const node_id node = queue.back();
      queue.pop_back();
      for (const node_id next : whole.successors(node)) {
        if (next != end && !inside[to_index(next)]) queue.push_back(next);
        inside[to_index(next)] = next != end;
      }
    }
    const std::size_t outer_when = region_conditions(declared)[scope].size();
    for (std::size_t at = 0; at < inside.size(); ++at) {
      if (!inside[at]) continue;
      const node_id node = node_at(at);
      const std::string& when = whole.when(node);
      node_of[at] = out.add_node(
          whole.name(node),
          {.cost = whole.cost(node),
           .when = when.size() > outer_when ? when.substr(outer_when + sizeof(" && ") - 1) : "",
           .synthetic = whole.synthetic(node)});
    }
    for (std::size_t at = 0; at < whole.edges().size(); ++at) {
      const edge& each = whole.edges()[at];
      if (!inside[to_index(each.from)] || !inside[to_index(each.to)]) continue;
      out.add_edge(node_of[to_index(each.from)], node_of[to_index(each.to)],
                   {.kinds = each.kinds, .variables = whole.variables(edge_at(at))});
    }
  }
  std::vector<node_id> exit_of = node_of;
  for (std::size_t i = 0; i < declared.controls.size(); ++i) {
    exit_of[declared.controls[i].task] = node_of[first_end + i];
  }
  add_carried_edges(built, scope, out, node_of, exit_of);
  return out;
}

}  // namespace detail

/// The graph's structure, plus an edge of distance 1 for each hazard from one launch to the next.
[[nodiscard]] inline dag loop_carried(const graph& source) {
  return detail::with_carried_edges(source, 0);
}

/// The body of a `while_loop` by itself, with the hazards from one pass to the next. Its tasks are
/// numbered from 0, in declaration order.
[[nodiscard]] inline dag loop_carried(const graph& source, task_id loop) {
  const detail::declarations& declared = program_of(source)->declared;
  const std::uint32_t task = declared.index_of(loop);
  if (declared.tasks[task].type->kind != detail::task_kind::loop) {
    detail::fail<usage_error>("{} is not a while loop", declared.describe(task));
  }
  return detail::with_carried_edges(source, declared.control_of(task).bodies[0]);
}

}  // namespace heddle
