#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <heddle/dag/dag.hpp>
#include <heddle/dag/intern.hpp>
#include <heddle/detail/format.hpp>
#include <heddle/dot/edge_text.hpp>
#include <heddle/dot/graph_assembler.hpp>
#include <heddle/dot/write.hpp>

namespace heddle::detail {

/// Pairs the nodes of a live graph with those of a saved one by key, and compares the structure.
/// Costs, free attributes and the order of nodes and edges do not count.
class structure_comparison {
public:
  structure_comparison(const dag& live, const keyed_dag& saved)
      : live_{&live},
        saved_{&saved},
        keys_{dot_identifiers(live)},
        to_live_(saved.keys.size(), no_index) {
    hash_index index;
    for (std::uint32_t at = 0; at < saved.keys.size(); ++at)
      index.insert(hash_of(saved.keys[at]), at);
    for (const std::string& key : keys_) {
      const std::uint32_t match =
          index.find(hash_of(key), [&](std::uint32_t at) { return saved.keys[at] == key; });
      if (match != no_index) to_live_[match] = narrow_index(to_saved_.size());
      to_saved_.push_back(match);
    }
  }

  /// The saved node for a live one, or `no_index`.
  [[nodiscard]] std::uint32_t saved_node(std::size_t live) const { return to_saved_[live]; }

  [[nodiscard]] std::vector<std::string> differences() {
    for (std::size_t at = 0; at < keys_.size(); ++at) compare_node(at);
    for (std::size_t at = 0; at < to_live_.size(); ++at) {
      if (to_live_[at] == no_index) note(R"(task "{}" is only in the cache)", saved_->keys[at]);
    }
    for (std::size_t at = 0; at < keys_.size(); ++at) {
      if (to_saved_[at] != no_index) compare_edges_from(at);
    }
    if (count_ > most_listed) notes_.push_back(text("and {} more", count_ - most_listed));
    count_ = 0;
    return std::exchange(notes_, {});
  }

private:
  static constexpr std::size_t most_listed = 50;

  template <class... Args>
  void note(fmt::string_view pattern, const Args&... args) {
    if (++count_ <= most_listed) notes_.push_back(detail::text(pattern, args...));
  }

  void compare_node(std::size_t at) {
    if (to_saved_[at] == no_index) {
      note(R"(task "{}" is not in the cache)", keys_[at]);
      return;
    }
    const node_id node = node_at(at);
    const node_id old{to_saved_[at]};
    if (live_->when(node) != saved_->graph.when(old)) {
      note(R"(task "{}" has when="{}", but when="{}" in the cache)", keys_[at], live_->when(node),
           saved_->graph.when(old));
    }
    if (live_->synthetic(node) != saved_->graph.synthetic(old)) {
      note(R"(node "{}" is a join on one side and a task on the other)", keys_[at]);
    }
  }

  /// The edges of a pair, in a form that does not depend on their order.
  [[nodiscard]] static std::string describe_pair(const dag& g, node_id from, node_id to) {
    std::vector<std::string> parts;
    for (const edge_id id : g.edges(from, to)) {
      const edge& link = g.edges()[to_index(id)];
      std::string& part = parts.emplace_back(kinds_text(link.kinds));
      std::vector<std::string> names = g.variables(id);
      std::sort(names.begin(), names.end());
      for (const std::string& name : names) append(part, R"( "{}")", escape_text(name, "\""));
      if (link.distance != 0) append(part, " at distance {}", link.distance);
      if (!g.when(id).empty()) append(part, " when {}", escape_text(g.when(id), ";"));
    }
    std::sort(parts.begin(), parts.end());
    std::string out;
    for (const std::string& part : parts) out.append(out.empty() ? "" : "; ") += part;
    return out;
  }

  /// Edges to a task that one side lacks are left out, as the task itself is listed.
  void compare_edges_from(std::size_t at) {
    const node_id from = node_at(at);
    const node_id old_from{to_saved_[at]};
    for (const node_id to : live_->successors(from)) {
      if (to_saved_[to_index(to)] == no_index) continue;
      const std::string now = describe_pair(*live_, from, to);
      const std::string old =
          describe_pair(saved_->graph, old_from, node_id{to_saved_[to_index(to)]});
      if (old.empty()) {
        note(R"(edge "{}" -> "{}" is not in the cache)", keys_[at], keys_[to_index(to)]);
      } else if (now != old) {
        note(R"(edge "{}" -> "{}" is ({}), but ({}) in the cache)", keys_[at], keys_[to_index(to)],
             now, old);
      }
    }
    for (const node_id old_to : saved_->graph.successors(old_from)) {
      const std::uint32_t to = to_live_[to_index(old_to)];
      if (to != no_index && live_->edges(from, node_id{to}).empty()) {
        note(R"(edge "{}" -> "{}" is only in the cache)", keys_[at], keys_[to]);
      }
    }
  }

  const dag* live_;
  const keyed_dag* saved_;
  std::vector<std::string> keys_;
  std::vector<std::uint32_t> to_live_;
  std::vector<std::uint32_t> to_saved_;
  std::vector<std::string> notes_;
  std::size_t count_ = 0;
};

}  // namespace heddle::detail
