#pragma once

#include <cstddef>
#include <cstdint>

#include <heddle/dag/ids.hpp>
#include <heddle/declare/declarations.hpp>

namespace heddle::detail {

struct link_label {
  edge_kind kinds;
  std::uint32_t slot;  // `no_index` for a control edge
};

/// Derived edges, with repeats. Nodes from `first_join` on are joins: empty nodes through which
/// n tasks precede m others with n + m edges.
struct edge_list {
  std::uint32_t first_join = 0;
  flat_vector<std::uint32_t> join_scopes;
  flat_vector<link> links;
  flat_vector<link_label> labels;  // one per link, or empty

  [[nodiscard]] std::uint32_t node_count() const noexcept {
    return first_join + narrow_index(join_scopes.size());
  }
};

/// Derivation makes a join wherever one might pay. This removes those that turned out to have at
/// most one node on either side.
class join_dissolver {
public:
  explicit join_dissolver(edge_list& edges) : edges_{edges}, gone_(edges.join_scopes.size()) {}

  HEDDLE_NOINLINE void run() {
    if (gone_.empty()) return;
    for (bool changed = true; changed;) {
      changed = bypass(&link::from, &link::to);
      changed = bypass(&link::to, &link::from) || changed;
    }
    renumber();
  }

private:
  static constexpr std::uint32_t several = no_index - 1;

  [[nodiscard]] bool is_join(std::uint32_t node) const noexcept {
    return node >= edges_.first_join && node != no_index;
  }

  /// Removes each join that is the `near` end of links to at most one `far` node.
  bool bypass(std::uint32_t link::* near, std::uint32_t link::* far) {
    const std::uint32_t base = edges_.first_join;
    const bool relabel = !edges_.labels.empty() && near == &link::from;
    flat_vector<std::uint32_t> sole(gone_.size(), no_index);
    flat_vector<edge_kind> kinds(relabel ? gone_.size() : 0);
    for (std::size_t i = 0; i < edges_.links.size(); ++i) {
      const link& each = edges_.links[i];
      if (!is_join(each.*near)) continue;
      std::uint32_t& other = sole[each.*near - base];
      other = other == no_index || other == each.*far ? each.*far : several;
      if (relabel) kinds[each.*near - base] |= edges_.labels[i].kinds;
    }
    bool changed = false;
    for (std::size_t join = 0; join < gone_.size(); ++join) {
      if (gone_[join] == 0 && sole[join] != several) changed = true;
      if (sole[join] != several) gone_[join] = 1;
    }
    if (!changed) return false;

    std::size_t kept = 0;
    for (std::size_t i = 0; i < edges_.links.size(); ++i) {
      link each = edges_.links[i];
      if (is_join(each.*near) && gone_[each.*near - base] != 0) continue;
      while (is_join(each.*far) && gone_[each.*far - base] != 0) {
        // What a writer's edge is depends on the task that it now leads to.
        if (relabel && edges_.labels[i].kinds != edge_kind::war) {
          edges_.labels[i].kinds = kinds[each.*far - base] & (edge_kind::raw | edge_kind::waw);
        }
        each.*far = sole[each.*far - base];
      }
      if (each.*far == no_index) continue;
      if (!edges_.labels.empty()) edges_.labels[kept] = edges_.labels[i];
      edges_.links[kept++] = each;
    }
    edges_.links.resize(kept);
    if (!edges_.labels.empty()) edges_.labels.resize(kept);
    return true;
  }

  void renumber() {
    const std::uint32_t base = edges_.first_join;
    flat_vector<std::uint32_t> number(gone_.size());
    std::uint32_t kept = 0;
    for (std::size_t join = 0; join < gone_.size(); ++join) {
      if (gone_[join] != 0) continue;
      number[join] = base + kept;
      edges_.join_scopes[kept++] = edges_.join_scopes[join];
    }
    edges_.join_scopes.resize(kept);
    for (link& each : edges_.links) {
      if (is_join(each.from)) each.from = number[each.from - base];
      if (is_join(each.to)) each.to = number[each.to - base];
    }
  }

  edge_list& edges_;
  flat_vector<std::uint8_t> gone_;
};

}  // namespace heddle::detail
