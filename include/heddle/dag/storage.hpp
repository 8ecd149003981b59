#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <heddle/dag/dag.hpp>
#include <heddle/dag/id_range.hpp>
#include <heddle/dag/intern.hpp>
#include <heddle/detail/compressed_rows.hpp>
#include <heddle/detail/flat_vector.hpp>
#include <heddle/detail/hash_index.hpp>
#include <heddle/detail/lazy.hpp>
#include <heddle/platform/config.hpp>

namespace heddle {

/// The contents of a `dag`: arrays in the order of adding, and two indices over them. A query
/// builds an index when it needs it and a change discards it, so adding takes constant time.
struct dag::storage {
  struct node_record {
    std::string name;
    double cost;
    detail::intern_handle when;
    detail::intern_handle attributes;
    bool synthetic;
  };

  /// What an edge has besides its `edge`.
  struct edge_labels {
    detail::intern_handle variables;
    detail::intern_handle when;
    detail::intern_handle attributes;
  };

  using edges_by_node = detail::compressed_rows<edge_id, node_id>;

  /// The edges at each node, sorted by the node at the other end and then by id.
  struct incidence_lists {
    edges_by_node out;
    edges_by_node in;
  };

  /// What a `dag` without storage shows.
  HEDDLE_COLD HEDDLE_NOINLINE static const storage& empty() noexcept {
    static const storage instance{};
    return instance;
  }

  [[nodiscard]] const incidence_lists& incidence() const {
    return incidence_cache.get([this] { return make_incidence(); });
  }

  /// The first node of that name, or `no_node`.
  [[nodiscard]] node_id find(std::string_view node_name) const {
    return find_in(name_cache.get([this] { return make_name_index(); }), node_name);
  }

  std::string name;
  attribute_list attributes;
  attribute_list node_defaults;
  attribute_list edge_defaults;
  detail::flat_vector<node_record, node_id> nodes;
  detail::flat_vector<edge, edge_id> edges;
  detail::flat_vector<edge_labels, edge_id> labels;  // at least as long as `edges`
  detail::flat_vector<subgraph> subgraphs;
  detail::intern_pool<std::string> whens;
  detail::intern_pool<std::vector<std::string>> variable_lists;
  detail::intern_pool<attribute_list> attribute_lists;
  detail::lazy_value<incidence_lists> incidence_cache;
  detail::lazy_value<detail::hash_index> name_cache;

private:
  /// A radix sort. Grouping is stable, so each pass leaves its rows sorted by the key of the pass
  /// before: by target, then by source for `out`, then by target again for `in`.
  [[nodiscard]] HEDDLE_NOINLINE incidence_lists make_incidence() const {
    detail::flat_vector<edge_id> ids;
    ids.reserve_for_use(edges.size());
    for (const edge_id id : detail::edge_ids(edges.size())) ids.push_back(id);
    incidence_lists made;
    made.in = group_by(&edge::to, {ids.data(), ids.size()});
    made.out = group_by(&edge::from, made.in.values());
    made.in = group_by(&edge::to, made.out.values());
    return made;
  }

  [[nodiscard]] edges_by_node group_by(node_id edge::* end, std::span<const edge_id> ids) const {
    return edges_by_node::gather(nodes.size(), [&](auto put) {
      for (const edge_id id : ids) put(edges[id].*end, id);
    });
  }

  [[nodiscard]] node_id find_in(const detail::hash_index& index, std::string_view wanted) const {
    const auto matches = [&](std::uint32_t at) { return nodes[node_id{at}].name == wanted; };
    return node_id{index.find(detail::hash_of(wanted), matches)};
  }

  [[nodiscard]] detail::hash_index make_name_index() const {
    detail::hash_index index;
    for (const node_id node : detail::node_ids(nodes.size())) {
      if (find_in(index, nodes[node].name) != detail::no_node) continue;
      index.insert(detail::hash_of(nodes[node].name), detail::narrow_index(to_index(node)));
    }
    return index;
  }
};

}  // namespace heddle
