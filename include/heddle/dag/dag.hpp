#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <heddle/dag/attributes.hpp>
#include <heddle/dag/buckets.hpp>
#include <heddle/dag/ids.hpp>
#include <heddle/dag/intern.hpp>
#include <heddle/dag/when.hpp>
#include <heddle/detail/format.hpp>
#include <heddle/detail/lazy.hpp>
#include <heddle/detail/text.hpp>
#include <heddle/error.hpp>

namespace heddle {

struct node_options {
  double cost = 1;
  std::string when{};
  bool synthetic = false;  ///< A join that stands for many edges, and is no task.
  attribute_list attributes{};
};

struct edge_options {
  edge_kind kinds = edge_kind::data;  ///< `data` is stored as `unstated`.
  std::vector<std::string> variables{};
  std::uint32_t distance = 0;
  std::string when{};
  attribute_list attributes{};
};

struct edge {
  node_id from{};
  node_id to{};
  std::uint32_t distance = 0;  ///< The iterations that it spans. Above 0 it is loop-carried.
  edge_kind kinds = edge_kind::none;

  friend bool operator==(const edge&, const edge&) = default;
};

/// A group of nodes. Graphviz draws a box round it if its name starts with "cluster".
struct subgraph {
  std::string name{};
  std::optional<subgraph_id> parent{};
  attribute_list attributes{};
  std::vector<node_id> members{};  ///< Its own, without those of the subgraphs inside it.
};

/// A directed graph with named nodes, which may hold cycles and parallel edges.
///
/// Const members may be called from several threads at once. A change invalidates the references
/// and spans that the graph has returned, and the first query after it takes linear time.
class dag {
public:
  dag() = default;
  explicit dag(std::string name) : name_{std::move(name)} {}

  node_id add_node(std::string name, node_options options = {});
  edge_id add_edge(node_id from, node_id to, edge_options options = {});
  subgraph_id add_subgraph(subgraph group);

  void set_cost(node_id node, double cost) {
    const std::size_t at = checked(node);
    check_cost(nodes_[at].name, cost);
    nodes_[at].cost = cost;
  }
  void set_attribute(attribute value) { put(owner::graph, attributes_, std::move(value)); }
  void set_attribute(node_id node, attribute value) {
    amend(owner::node, nodes_[checked(node)].attributes, std::move(value));
  }
  void set_attribute(edge_id id, attribute value) {
    amend(owner::edge, edge_details_[checked(id)].attributes, std::move(value));
  }
  void set_node_default(attribute value) { put(owner::node, node_defaults_, std::move(value)); }
  void set_edge_default(attribute value) { put(owner::edge, edge_defaults_, std::move(value)); }

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const attribute_list& attributes() const noexcept { return attributes_; }
  [[nodiscard]] const attribute_list& node_defaults() const noexcept { return node_defaults_; }
  [[nodiscard]] const attribute_list& edge_defaults() const noexcept { return edge_defaults_; }
  [[nodiscard]] std::span<const subgraph> subgraphs() const noexcept { return subgraphs_; }

  [[nodiscard]] std::size_t node_count() const noexcept { return nodes_.size(); }
  [[nodiscard]] const std::string& name(node_id node) const { return nodes_[checked(node)].name; }
  [[nodiscard]] double cost(node_id node) const { return nodes_[checked(node)].cost; }
  [[nodiscard]] bool synthetic(node_id node) const { return nodes_[checked(node)].synthetic; }
  [[nodiscard]] const std::string& when(node_id node) const {
    return whens_[nodes_[checked(node)].when];
  }
  /// The node's own attributes, which take precedence over `node_defaults()`.
  [[nodiscard]] const attribute_list& attributes(node_id node) const {
    return lists_[nodes_[checked(node)].attributes];
  }
  /// The first node of that name.
  [[nodiscard]] std::optional<node_id> find(std::string_view name) const;

  /// The number of distinct ordered pairs that an edge joins.
  [[nodiscard]] std::size_t edge_count(edge_kind mask = edge_kind::all) const;
  /// Every edge, indexed by its id.
  [[nodiscard]] std::span<const edge> edges() const noexcept { return edges_; }
  [[nodiscard]] const std::vector<std::string>& variables(edge_id id) const {
    return variables_[edge_details_[checked(id)].variables];
  }
  [[nodiscard]] const std::string& when(edge_id id) const {
    return whens_[edge_details_[checked(id)].when];
  }
  [[nodiscard]] const attribute_list& attributes(edge_id id) const {
    return lists_[edge_details_[checked(id)].attributes];
  }

  /// Sorted by the node at the other end, then by id.
  [[nodiscard]] std::span<const edge_id> out_edges(node_id node) const {
    return incidence().out[checked(node)];
  }
  [[nodiscard]] std::span<const edge_id> in_edges(node_id node) const {
    return incidence().in[checked(node)];
  }
  /// Distinct and ascending. Loop-carried edges count.
  [[nodiscard]] std::vector<node_id> successors(node_id node,
                                                edge_kind mask = edge_kind::all) const {
    return ends(out_edges(node), &edge::to, mask);
  }
  [[nodiscard]] std::vector<node_id> predecessors(node_id node,
                                                  edge_kind mask = edge_kind::all) const {
    return ends(in_edges(node), &edge::from, mask);
  }

  [[nodiscard]] std::span<const edge_id> edges(node_id from, node_id to) const;
  /// Merged over the edges of the pair; `none` if there is no edge.
  [[nodiscard]] edge_kind kinds(node_id from, node_id to) const;
  /// Merged over the edges of the pair, each name once, in order of first appearance.
  [[nodiscard]] std::vector<std::string> variables(node_id from, node_id to) const;

private:
  using owner = detail::attribute_owner;

  struct node_record {
    std::string name;
    double cost;
    std::uint32_t when;
    std::uint32_t attributes;
    bool synthetic;
  };
  struct edge_record {
    std::uint32_t variables;
    std::uint32_t when;
    std::uint32_t attributes;
  };
  struct incidence_lists {
    detail::buckets<edge_id> out;
    detail::buckets<edge_id> in;
  };

  [[nodiscard]] std::size_t checked(const char* what, std::size_t index, std::size_t count) const {
    if (index >= count) {
      detail::fail<usage_error>(R"(graph "{}" has no {} {}: it has {})", name_, what, index, count);
    }
    return index;
  }
  [[nodiscard]] std::size_t checked(node_id node) const {
    return checked("node", to_index(node), nodes_.size());
  }
  [[nodiscard]] std::size_t checked(edge_id id) const {
    return checked("edge", to_index(id), edges_.size());
  }

  static void check_cost(const std::string& name, double cost);
  static void put(owner of, attribute_list& list, attribute value);
  [[nodiscard]] static attribute_list validated(owner of, attribute_list list);
  void amend(owner of, std::uint32_t& handle, attribute value);
  [[nodiscard]] std::uint32_t add_when(std::string when);
  [[nodiscard]] const incidence_lists& incidence() const;
  [[nodiscard]] std::vector<node_id> ends(std::span<const edge_id> ids, node_id edge::* end,
                                          edge_kind mask) const;

  std::string name_;
  attribute_list attributes_;
  attribute_list node_defaults_;
  attribute_list edge_defaults_;
  std::vector<node_record> nodes_;
  std::vector<edge> edges_;
  std::vector<edge_record> edge_details_;
  std::vector<subgraph> subgraphs_;
  detail::intern_pool<std::string> whens_;
  detail::intern_pool<std::vector<std::string>> variables_;
  detail::intern_pool<attribute_list> lists_;
  detail::lazy_value<incidence_lists> incidence_;
  detail::lazy_value<detail::hash_index> by_name_;
};

namespace detail {

/// The upper bound keeps every sum of costs finite.
[[nodiscard]] constexpr bool is_valid_cost(double cost) noexcept {
  return cost >= 0 && cost <= 1e100;
}

}  // namespace detail

inline void dag::check_cost(const std::string& name, double cost) {
  if (!detail::is_valid_cost(cost)) {
    detail::fail<usage_error>(R"(node "{}" has cost {}: a cost is a number from 0 to 1e100)",
                              detail::excerpt(name), cost);
  }
}

inline void dag::put(owner of, attribute_list& list, attribute value) {
  if (detail::is_reserved(of, value.name)) {
    detail::fail<usage_error>(R"("{}" cannot be a free attribute: heddle gives it a meaning)",
                              value.name);
  }
  detail::put_attribute(list, std::move(value));
}

inline attribute_list dag::validated(owner of, attribute_list list) {
  attribute_list distinct;
  distinct.reserve(list.size());
  for (attribute& each : list) put(of, distinct, std::move(each));
  return distinct;
}

inline void dag::amend(owner of, std::uint32_t& handle, attribute value) {
  attribute_list list = lists_[handle];
  put(of, list, std::move(value));
  handle = lists_.add(std::move(list));
}

inline std::uint32_t dag::add_when(std::string when) {
  if (!detail::is_valid_when(when)) {
    detail::fail<usage_error>(R"(when="{}" is not of the form condition=value && ...)",
                              detail::excerpt(when));
  }
  return whens_.add(std::move(when));
}

inline node_id dag::add_node(std::string name, node_options options) {
  check_cost(name, options.cost);
  const std::uint32_t when = add_when(std::move(options.when));
  const std::uint32_t list = lists_.add(validated(owner::node, std::move(options.attributes)));
  nodes_.push_back({std::move(name), options.cost, when, list, options.synthetic});
  incidence_.reset();
  by_name_.reset();
  return detail::node_at(nodes_.size() - 1);
}

inline edge_id dag::add_edge(node_id from, node_id to, edge_options options) {
  const std::string& from_name = name(from);
  const std::string& to_name = name(to);
  edge_kind kinds = options.kinds & edge_kind::all;
  if (kinds == edge_kind::none) {
    detail::fail<usage_error>(R"(the edge from "{}" to "{}" has no kind)",
                              detail::excerpt(from_name), detail::excerpt(to_name));
  }
  if ((kinds & edge_kind::data) == edge_kind::data) {
    kinds = (kinds & edge_kind::control) | edge_kind::unstated;
  }
  const edge_record details{variables_.add(std::move(options.variables)),
                            add_when(std::move(options.when)),
                            lists_.add(validated(owner::edge, std::move(options.attributes)))};
  // Sized first, so that running out of memory cannot leave the two arrays out of step.
  edge_details_.resize(edges_.size() + 1);
  edge_details_.back() = details;
  edges_.push_back({from, to, options.distance, kinds});
  incidence_.reset();
  return detail::edge_at(edges_.size() - 1);
}

inline subgraph_id dag::add_subgraph(subgraph group) {
  if (group.parent) (void)checked("subgraph", to_index(*group.parent), subgraphs_.size());
  for (const node_id member : group.members) (void)checked(member);
  group.attributes = validated(owner::graph, std::move(group.attributes));
  subgraphs_.push_back(std::move(group));
  return subgraph_id{detail::narrow_index(subgraphs_.size() - 1)};
}

inline std::optional<node_id> dag::find(std::string_view name) const {
  const auto look_up = [this](const detail::hash_index& index, std::string_view wanted) {
    return index.find(detail::hash_of(wanted),
                      [&](std::uint32_t at) { return nodes_[at].name == wanted; });
  };
  const detail::hash_index& index = by_name_.get([&] {
    detail::hash_index made;
    for (std::uint32_t at = 0; at < nodes_.size(); ++at) {
      const std::string& each = nodes_[at].name;
      if (look_up(made, each) == detail::no_index) made.insert(detail::hash_of(each), at);
    }
    return made;
  });
  const std::uint32_t at = look_up(index, name);
  if (at == detail::no_index) return std::nullopt;
  return node_id{at};
}

inline const dag::incidence_lists& dag::incidence() const {
  return incidence_.get([this] {
    const auto group = [this](std::span<const edge_id> ids, node_id edge::* end) {
      return detail::buckets<edge_id>{nodes_.size(), [&](auto put_in) {
                                        for (const edge_id id : ids) {
                                          put_in(to_index(edges_[to_index(id)].*end), id);
                                        }
                                      }};
    };
    // Grouping is stable, so each pass leaves its lists sorted by the key of the pass before.
    std::vector<edge_id> ids(edges_.size());
    for (std::size_t at = 0; at < ids.size(); ++at) ids[at] = detail::edge_at(at);
    incidence_lists made;
    made.out = group(group(ids, &edge::to).values(), &edge::from);
    made.in = group(made.out.values(), &edge::to);
    return made;
  });
}

inline std::size_t dag::edge_count(edge_kind mask) const {
  std::size_t count = 0;
  const edge* last = nullptr;
  for (const edge_id id : incidence().out.values()) {
    const edge& each = edges_[to_index(id)];
    if (!has_any(each.kinds, mask)) continue;
    if (last == nullptr || last->from != each.from || last->to != each.to) ++count;
    last = &each;
  }
  return count;
}

inline std::vector<node_id> dag::ends(std::span<const edge_id> ids, node_id edge::* end,
                                      edge_kind mask) const {
  std::vector<node_id> found;
  for (const edge_id id : ids) {
    const edge& each = edges_[to_index(id)];
    if (has_any(each.kinds, mask) && (found.empty() || found.back() != each.*end)) {
      found.push_back(each.*end);
    }
  }
  return found;
}

inline std::span<const edge_id> dag::edges(node_id from, node_id to) const {
  const std::span<const edge_id> ids = out_edges(from);
  const auto first_from = [&](std::size_t target) {
    std::size_t low = 0;
    for (std::size_t high = ids.size(); low < high;) {
      const std::size_t middle = low + (high - low) / 2;
      if (to_index(edges_[to_index(ids[middle])].to) < target) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  };
  const std::size_t first = first_from(checked(to));
  return ids.subspan(first, first_from(to_index(to) + 1) - first);
}

inline edge_kind dag::kinds(node_id from, node_id to) const {
  edge_kind merged = edge_kind::none;
  for (const edge_id id : edges(from, to)) merged |= edges_[to_index(id)].kinds;
  return merged;
}

inline std::vector<std::string> dag::variables(node_id from, node_id to) const {
  std::vector<std::string> merged;
  detail::hash_index seen;
  for (const edge_id id : edges(from, to)) {
    for (const std::string& each : variables(id)) {
      const std::uint64_t hash = detail::hash_of(each);
      const auto same = [&](std::uint32_t at) { return merged[at] == each; };
      if (seen.find(hash, same) != detail::no_index) continue;
      seen.insert(hash, detail::narrow_index(merged.size()));
      merged.push_back(each);
    }
  }
  return merged;
}

}  // namespace heddle
