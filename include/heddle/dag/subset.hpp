#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <heddle/dag/dag.hpp>

namespace heddle::detail {

[[nodiscard]] inline node_options options_of(const dag& g, node_id node) {
  return {g.cost(node), g.when(node), g.synthetic(node), g.attributes(node)};
}

[[nodiscard]] inline edge_options options_of(const dag& g, edge_id id) {
  const edge& link = g.edges()[to_index(id)];
  return {link.kinds, g.variables(id), link.distance, g.when(id), g.attributes(id)};
}

/// A copy in which `edit_node(id, options)` and `edit_edge(id, options)` may change each item, or
/// return false to leave it out. A node that is left out takes its edges with it.
template <class EditNode, class EditEdge>
[[nodiscard]] dag edited_copy(const dag& g, EditNode edit_node, EditEdge edit_edge) {
  dag copy{g.name()};
  for (const attribute& each : g.attributes()) copy.set_attribute(each);
  for (const attribute& each : g.node_defaults()) copy.set_node_default(each);
  for (const attribute& each : g.edge_defaults()) copy.set_edge_default(each);

  constexpr node_id gone{no_index};
  std::vector<node_id> renamed(g.node_count(), gone);
  for (std::size_t at = 0; at < g.node_count(); ++at) {
    node_options options = options_of(g, node_at(at));
    if (edit_node(node_at(at), options)) {
      renamed[at] = copy.add_node(g.name(node_at(at)), std::move(options));
    }
  }
  for (std::size_t at = 0; at < g.edges().size(); ++at) {
    const node_id from = renamed[to_index(g.edges()[at].from)];
    const node_id to = renamed[to_index(g.edges()[at].to)];
    if (from == gone || to == gone) continue;
    edge_options options = options_of(g, edge_at(at));
    if (edit_edge(edge_at(at), options)) copy.add_edge(from, to, std::move(options));
  }
  for (const subgraph& group : g.subgraphs()) {
    subgraph kept{group.name, group.parent, group.attributes, {}};
    for (const node_id member : group.members) {
      if (renamed[to_index(member)] != gone) kept.members.push_back(renamed[to_index(member)]);
    }
    copy.add_subgraph(std::move(kept));
  }
  return copy;
}

inline constexpr auto keep_unchanged = [](auto /*id*/, auto& /*options*/) { return true; };

}  // namespace heddle::detail
