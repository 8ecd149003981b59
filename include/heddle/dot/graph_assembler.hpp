#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <heddle/dag/dag.hpp>
#include <heddle/dag/intern.hpp>
#include <heddle/dot/fields.hpp>
#include <heddle/dot/lexer.hpp>
#include <heddle/dot/options.hpp>

namespace heddle::detail {

/// A graph, and the identifier that each node has in the text.
struct keyed_dag {
  dag graph;
  std::vector<std::string> keys;
};

/// The graph that the statements so far describe, by Graphviz's rules of scope. Attribute lists are
/// shared handles, and the limits are checked before any work that they bound.
class dot_draft {
public:
  struct node_end {
    std::uint32_t node;
    std::string port;
  };
  /// One end of an edge statement: a subgraph, or else a list of nodes.
  struct operand {
    std::uint32_t scope = no_index;
    std::vector<node_end> nodes{};
  };

  dot_draft(std::string_view source, const parse_options& options)
      : source_{source}, options_{&options}, scopes_(1), open_(1) {}

  void begin_graph(std::string name, bool strict) {
    scopes_.front().name = std::move(name);
    strict_ = strict;
  }

  /// Sets the place that a refusal points at.
  void locate(std::size_t offset) noexcept { offset_ = offset; }

  void put(attribute_list& list, attribute value) {
    spend(list.size());
    put_attribute(list, std::move(value));
    limit(list.size(), options_->max_attributes, "attributes on one object", "max_attributes");
  }

  /// The node with this key, which becomes a member of the open subgraph.
  std::uint32_t mention(std::string key) {
    const std::uint64_t hash = hash_of(key);
    std::uint32_t node = node_index_.find(hash, [&](std::uint32_t at) { return keys_[at] == key; });
    if (node == no_index) {
      limit(keys_.size() + 1, options_->max_nodes, "nodes", "max_nodes");
      node = narrow_index(keys_.size());
      node_index_.insert(hash, node);
      keys_.push_back(std::move(key));
      node_lists_.push_back(applied(open_.back().defaults.node));
    }
    if (open_.size() > 1) current().members.push_back(node);
    return node;
  }

  void set_attributes(const operand& nodes, attribute_list list) {
    if (list.empty()) return;
    const intern_handle added = intern(std::move(list));
    for (const node_end& end : nodes.nodes) {
      node_lists_[end.node] = applied(merged(node_lists_[end.node], added));
    }
  }

  /// Defaults that cover every node or edge stay defaults. Others are copied to those they cover.
  void set_defaults(attribute_owner owner, attribute_list list) {
    const bool nodes = owner == attribute_owner::node;
    if (open_.size() == 1 && (nodes ? keys_.empty() : edges_.empty())) {
      std::erase_if(list, [&](const attribute& each) {
        if (is_reserved(owner, each.name)) return false;
        put(nodes ? node_defaults_ : edge_defaults_, each);
        return !nodes || each.name != options_->cost_attribute;
      });
    }
    const intern_handle added = intern(std::move(list));
    for (default_lists* const lists : {&current().defaults, &open_.back().defaults}) {
      intern_handle& handle = nodes ? lists->node : lists->edge;
      handle = merged(handle, added);
    }
  }

  /// A subgraph inherits only what was set before it, so earlier ones get the old value as theirs.
  void set_graph_attribute(attribute value) {
    if (!current().kept_children.empty() && !is_reserved(attribute_owner::graph, value.name)) {
      const attribute old = inherited(value.name);
      for (const std::uint32_t child : current().kept_children) {
        attribute_list& own = scopes_[child].attributes;
        spend(weight_of(old) + own.size());
        if (find_attribute(own, old.name) == nullptr) put(own, old);
      }
    }
    put(current().attributes, std::move(value));
  }

  /// A name that the open subgraph has used before opens that subgraph again.
  void open_subgraph(const std::optional<std::string>& name, bool has_keyword) {
    limit(open_.size(), options_->max_depth, "levels of subgraphs", "max_depth");
    const std::uint32_t parent = open_.back().scope;
    const std::uint64_t hash = name ? mix_hash(parent, hash_of(*name)) : 0;
    std::uint32_t at = !name ? no_index : scope_index_.find(hash, [&](std::uint32_t each) {
      return scopes_[each].parent == parent && scopes_[each].name == *name;
    });
    if (at == no_index) {
      spend(2 * sizeof(scope));
      at = narrow_index(scopes_.size());
      if (name) scope_index_.insert(hash, at);
      current().children.push_back(at);
      scopes_.push_back({.name = name.value_or(""), .parent = parent, .has_keyword = has_keyword});
    }
    const default_lists outer = open_.back().defaults;
    const default_lists own = scopes_[at].defaults;
    open_.push_back({at, {merged(outer.node, own.node), merged(outer.edge, own.edge)}});
  }

  /// Bare braces that only group nodes are not kept as a subgraph.
  operand close_subgraph() {
    const std::uint32_t at = open_.back().scope;
    open_.pop_back();
    scope& closed = scopes_[at];
    if (!closed.kept &&
        (closed.has_keyword || !closed.attributes.empty() || !closed.kept_children.empty())) {
      closed.kept = true;
      current().kept_children.push_back(at);
    }
    return {.scope = at};
  }

  void add_edges(std::vector<operand> chain, attribute_list list) {
    for (operand& each : chain) {
      if (each.scope != no_index) each.nodes = nodes_within(each.scope);
    }
    for (std::size_t at = 1; at < chain.size(); ++at) {
      edges_asked_ += std::uint64_t{chain[at - 1].nodes.size()} * chain[at].nodes.size();
      limit(edges_asked_, options_->max_edges, "edges after expansion", "max_edges");
    }
    const intern_handle key = edge_keys_.add(std::string{value_of(list, "key")});
    const intern_handle own = intern(std::move(list));
    for (std::size_t at = 1; at < chain.size(); ++at) {
      for (const node_end& from : chain[at - 1].nodes) {
        for (const node_end& to : chain[at].nodes) add_edge(from, to, key, own);
      }
    }
  }

  [[nodiscard]] std::string_view charset() const {
    return value_of(scopes_.front().attributes, "charset");
  }

  [[nodiscard]] keyed_dag finish() && {
    const scope& root = scopes_.front();
    dag g{name_from(root.name, root.attributes)};
    for (const attribute& each : free_attributes(attribute_owner::graph, root.attributes)) {
      g.set_attribute(each);
    }
    for (const attribute& each : node_defaults_) g.set_node_default(each);
    for (const attribute& each : edge_defaults_) g.set_edge_default(each);
    for (std::size_t at = 0; at < keys_.size(); ++at) {
      const attribute_list& list = lists_[node_lists_[at]];
      const std::string name = name_from(keys_[at], list);
      g.add_node(name, node_options_from(name, list, options_->cost_attribute));
    }
    for (const draft_edge& each : edges_) {
      g.add_edge(node_id{each.from}, node_id{each.to}, edge_options_from(lists_[each.list]));
    }
    add_subgraphs(g);
    return {std::move(g), std::move(keys_)};
  }

private:
  struct default_lists {
    intern_handle node{};
    intern_handle edge{};
  };
  struct scope {
    std::string name{};
    std::uint32_t parent = no_index;
    bool has_keyword = false;
    bool kept = false;
    default_lists defaults{};  // Those set in this subgraph itself.
    attribute_list attributes{};
    std::vector<std::uint32_t> members{};  // With repeats.
    std::vector<std::uint32_t> children{};
    std::vector<std::uint32_t> kept_children{};
  };
  struct open_scope {
    std::uint32_t scope = 0;
    default_lists defaults{};  // Those in force.
  };
  struct draft_edge {
    std::uint32_t from;
    std::uint32_t to;
    intern_handle key;
    intern_handle list;
  };
  struct merge {
    intern_handle base{};
    intern_handle added{};
    intern_handle result{};
  };

  [[nodiscard]] scope& current() { return scopes_[open_.back().scope]; }

  void limit(std::uint64_t count, std::uint64_t most, const char* what, const char* option) const {
    if (count <= most) return;
    fail_in_dot(source_, offset_, text("more than {} {} (the limit {})", most, what, option));
  }

  void spend(std::uint64_t amount) {
    spent_ += amount;
    limit(spent_, options_->max_expansion, "bytes of expanded attributes and subgraphs",
          "max_expansion");
  }

  [[nodiscard]] static std::uint64_t weight_of(const attribute& each) noexcept {
    return each.name.size() + each.value.size() + sizeof(std::string);
  }

  intern_handle intern(attribute_list list) {
    // Names in a list are compared with each other.
    std::uint64_t weight = std::uint64_t{list.size()} * list.size();
    for (const attribute& each : list) weight += weight_of(each);
    const intern_handle handle = lists_.add(std::move(list));
    if (handle == weights_.next_index()) weights_.push_back(weight);
    return handle;
  }

  intern_handle applied(intern_handle list) {
    spend(weights_[list]);
    return list;
  }

  intern_handle merged(intern_handle base, intern_handle added) {
    if (base == intern_handle::empty) return added;
    if (added == intern_handle::empty) return base;
    if (last_merge_.base != base || last_merge_.added != added) {
      attribute_list list = lists_[applied(base)];
      for (const attribute& each : lists_[applied(added)]) put(list, each);
      last_merge_ = {base, added, intern(std::move(list))};
    }
    return last_merge_.result;
  }

  [[nodiscard]] attribute inherited(const std::string& name) {
    for (std::size_t depth = open_.size(); depth-- > 0;) {
      const attribute_list& list = scopes_[open_[depth].scope].attributes;
      spend(list.size() + 1);
      if (const attribute* const found = find_attribute(list, name)) return *found;
    }
    return {.name = name};
  }

  [[nodiscard]] std::vector<node_end> nodes_within(std::uint32_t outermost) {
    std::vector<std::uint32_t> nodes;
    for (std::vector<std::uint32_t> pending{outermost}; !pending.empty();) {
      const scope& each = scopes_[pending.back()];
      pending.pop_back();
      spend(sizeof(node_end) * (each.members.size() + 1));
      nodes.insert(nodes.end(), each.members.begin(), each.members.end());
      pending.insert(pending.end(), each.children.begin(), each.children.end());
    }
    std::sort(nodes.begin(), nodes.end());
    std::vector<node_end> ends;
    for (const std::uint32_t node : nodes) {
      if (ends.empty() || ends.back().node != node) ends.push_back({node, {}});
    }
    return ends;
  }

  /// In a strict graph a pair names one edge; in any graph a pair with a `key` does.
  void add_edge(const node_end& from, const node_end& to, intern_handle key, intern_handle own) {
    if (!from.port.empty() || !to.port.empty()) {
      attribute_list ports;
      if (!from.port.empty()) ports.push_back({"tailport", from.port});
      if (!to.port.empty()) ports.push_back({"headport", to.port});
      own = merged(intern(std::move(ports)), own);
    }
    const draft_edge made{from.node, to.node, strict_ ? intern_handle::empty : key,
                          open_.back().defaults.edge};
    std::uint32_t at = no_index;
    if (strict_ || key != intern_handle::empty) {
      const std::uint64_t hash =
          mix_hash(mix_hash(made.from, made.to), static_cast<std::uint32_t>(made.key));
      at = edge_index_.find(hash, [&](std::uint32_t each) {
        const draft_edge& known = edges_[each];
        return known.from == made.from && known.to == made.to && known.key == made.key;
      });
      if (at == no_index) edge_index_.insert(hash, narrow_index(edges_.size()));
    }
    draft_edge& target = at == no_index ? edges_.emplace_back(made) : edges_[at];
    target.list = applied(merged(target.list, own));
  }

  void add_subgraphs(dag& g) const {
    std::vector<subgraph> groups;
    std::vector<std::optional<subgraph_id>> home(scopes_.size());
    const std::vector<std::uint32_t>& outermost = scopes_.front().children;
    // Numbered in the order that `to_dot` writes them, even if the text opens one again later.
    for (std::vector<std::uint32_t> pending(outermost.rbegin(), outermost.rend());
         !pending.empty();) {
      const std::uint32_t at = pending.back();
      const scope& each = scopes_[at];
      pending.pop_back();
      pending.insert(pending.end(), each.children.rbegin(), each.children.rend());
      std::optional<subgraph_id> id = home[each.parent];
      if (each.kept) {
        groups.push_back({name_from(each.name, each.attributes),
                          id,
                          free_attributes(attribute_owner::graph, each.attributes),
                          {}});
        id = subgraph_id{narrow_index(groups.size() - 1)};
      }
      home[at] = id;
      if (!id) continue;
      for (const std::uint32_t node : each.members) {
        groups[to_index(*id)].members.push_back(node_id{node});
      }
    }
    std::vector<std::size_t> last_group(keys_.size(), groups.size());
    for (std::size_t at = 0; at < groups.size(); ++at) {
      for (const node_id node : std::exchange(groups[at].members, {})) {
        if (std::exchange(last_group[to_index(node)], at) != at) groups[at].members.push_back(node);
      }
      g.add_subgraph(std::move(groups[at]));
    }
  }

  std::string_view source_;
  const parse_options* options_;
  std::size_t offset_ = 0;
  std::uint64_t spent_ = 0;
  std::uint64_t edges_asked_ = 0;
  bool strict_ = false;

  intern_pool<attribute_list> lists_;
  flat_vector<std::uint64_t, intern_handle> weights_{0};
  merge last_merge_;
  attribute_list node_defaults_;
  attribute_list edge_defaults_;

  std::vector<std::string> keys_;
  std::vector<intern_handle> node_lists_;
  hash_index node_index_;
  std::vector<draft_edge> edges_;
  intern_pool<std::string> edge_keys_;
  hash_index edge_index_;
  std::vector<scope> scopes_;  // The graph itself is the first.
  hash_index scope_index_;
  std::vector<open_scope> open_;
};

}  // namespace heddle::detail
