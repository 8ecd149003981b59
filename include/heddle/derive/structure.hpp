#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <heddle/dag/dag.hpp>
#include <heddle/declare/declarations.hpp>
#include <heddle/derive/hazards.hpp>
#include <heddle/derive/program.hpp>
#include <heddle/dot/keys.hpp>
#include <heddle/dot/strings.hpp>

// Turns declarations into a plain `dag`. Running a graph never needs this, so it is done on demand.

namespace heddle::detail {

/// Calls `use(pair, options)` once for each pair of nodes, with the merged labels of its links.
template <class Use>
void each_merged_edge(const declarations& declared, const edge_list& edges, Use use) {
  index_lists incoming = index_lists::gather(edges.node_count(), [&edges](auto put) {
    for (std::uint32_t i = 0; i < edges.links.size(); ++i) put(edges.links[i].to, i);
  });
  const auto key = [&edges](std::uint32_t i) {
    return std::uint64_t{edges.links[i].from} << 32U | edges.labels[i].slot;
  };
  for (std::uint32_t to = 0; to < edges.node_count(); ++to) {
    const auto end = incoming.items.begin() + incoming.begin[to + 1];
    auto at = incoming.items.begin() + incoming.begin[to];
    std::sort(at, end, [&key](std::uint32_t a, std::uint32_t b) { return key(a) < key(b); });
    while (at != end) {
      const link pair = edges.links[*at];
      edge_options options{.kinds = edge_kind::none};
      for (std::uint32_t slot = no_index; at != end && edges.links[*at].from == pair.from; ++at) {
        const link_label& label = edges.labels[*at];
        options.kinds |= label.kinds;
        if (label.slot != no_index && std::exchange(slot, label.slot) != label.slot) {
          options.variables.push_back(declared.variables[slot]->name);
        }
      }
      use(pair, std::move(options));
    }
  }
}

/// The `when` of each region: the values that the conditions around it must have.
inline std::vector<std::string> region_conditions(const declarations& declared) {
  std::vector<std::string> keys;
  for (const control_record& control : declared.controls) {
    keys.emplace_back(declared.name_of(control.task));
  }
  make_unique_keys(keys);
  std::vector<std::string> whens(declared.regions.size());
  for (std::uint32_t at = 1; at < whens.size(); ++at) {
    const region_record& region = declared.regions[at];
    whens[at] = whens[region.parent];
    if (region.scope != at) continue;
    const std::uint32_t control = declared.control_index(region.control);
    const bool counts = declared.controls[control].kind == task_kind::select;
    (whens[at] += whens[at].empty() ? "" : " && ") +=
        when_term(keys[control], text("{}", counts ? region.choice : 1 - region.choice));
  }
  return whens;
}

/// Tasks keep their numbers. After them come the joins, and then an end node for each control-flow
/// task, which follows its bodies and precedes its successors.
HEDDLE_COLD HEDDLE_NOINLINE inline dag make_structure(const declarations& declared,
                                                      std::span<const short_view> shorts) {
  const edge_list edges = derive_edges(declared, shorts, edge_detail::labelled);
  const std::vector<std::string> whens = region_conditions(declared);
  std::vector<std::vector<node_id>> members(declared.regions.size());
  std::vector<std::uint32_t> region_of;
  dag out{declared.name};
  const auto add_node = [&](std::string name, std::uint32_t region) {
    const bool synthetic = out.node_count() >= declared.task_count();
    const node_id node = out.add_node(
        std::move(name),
        {.cost = synthetic ? 0.0 : 1.0, .when = whens[region], .synthetic = synthetic});
    if (region != 0) members[region].push_back(node);
    region_of.push_back(region);
  };
  for (std::uint32_t task = 0; task < declared.task_count(); ++task) {
    add_node(std::string{declared.name_of(task)}, declared.tasks[task].region);
  }
  for (const std::uint32_t scope : edges.join_scopes) add_node("(join)", scope);
  for (const control_record& control : declared.controls) {
    add_node(text("(end of {})", declared.name_of(control.task)), region_of[control.task]);
  }

  const auto exit_of = [&](std::uint32_t node) {
    if (node >= edges.first_join || !declared.is_control(node)) {
      return node_at(node);
    }
    return node_at(edges.node_count() + declared.control_index(node));
  };
  std::vector<bool> has_predecessor(edges.node_count());
  std::vector<bool> has_successor(edges.node_count());
  each_merged_edge(declared, edges, [&](link pair, edge_options options) {
    has_successor[pair.from] = has_predecessor[pair.to] = true;
    out.add_edge(exit_of(pair.from), node_at(pair.to), std::move(options));
  });
  // Data passes in and out of a body along the same edges as control.
  const edge_options frame{.kinds = edge_kind::all};
  for (std::uint32_t task = 0; task < declared.task_count(); ++task) {
    if (declared.is_control(task)) out.add_edge(node_at(task), exit_of(task), frame);
    const std::uint32_t owner = declared.region_of(task).control;
    if (owner == no_index) continue;
    if (!has_predecessor[task]) out.add_edge(node_at(owner), node_at(task), frame);
    if (!has_successor[task]) out.add_edge(exit_of(task), exit_of(owner), frame);
  }

  for (std::uint32_t at = 1; at < declared.regions.size(); ++at) {
    const region_record& region = declared.regions[at];
    subgraph group{.name = text("cluster_{}", at),
                   .attributes = {{"label", label_text(region.name)}},
                   .members = std::move(members[at])};
    if (region.parent != 0) group.parent = subgraph_id{region.parent - 1};
    out.add_subgraph(std::move(group));
  }
  return out;
}

inline const dag& structure_of(const program& built) {
  return built.structure.get([&built] { return make_structure(built.declared, built.shorts); });
}

}  // namespace heddle::detail
