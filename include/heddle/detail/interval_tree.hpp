#pragma once

#include <cstdint>

#include <heddle/platform/config.hpp>

namespace heddle::detail {

/// A half-open range of addresses, and its place in an `interval_tree`.
struct interval {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  bool writes = false;

  std::uint32_t priority = 0;
  interval* parent = nullptr;
  interval* child[2] = {nullptr, nullptr};
  std::uint64_t reach = 0;          // the largest `last` in this subtree
  std::uint64_t written_reach = 0;  // the same over the intervals that write
};

/// An intrusive treap of intervals that may overlap. It never allocates or recurses.
class interval_tree {
public:
  [[nodiscard]] bool empty() const noexcept { return root_ == nullptr; }

  HEDDLE_NOINLINE void insert(interval& node) noexcept {
    random_ = random_ * 6364136223846793005ULL + 1442695040888963407ULL;
    node.priority = static_cast<std::uint32_t>(random_ >> 32U);
    node.parent = node.child[0] = node.child[1] = nullptr;
    refresh(node);
    interval** link = &root_;
    while (*link != nullptr) {
      node.parent = *link;
      absorb(*node.parent, node);
      link = &node.parent->child[node.first >= node.parent->first ? 1 : 0];
    }
    *link = &node;
    while (node.parent != nullptr && node.parent->priority < node.priority) rotate_up(node);
  }

  HEDDLE_NOINLINE void erase(interval& node) noexcept {
    while (node.child[0] != nullptr && node.child[1] != nullptr) {
      rotate_up(*node.child[node.child[1]->priority > node.child[0]->priority ? 1 : 0]);
    }
    interval* const heir = node.child[node.child[0] == nullptr ? 1 : 0];
    link_to(node) = heir;
    if (heir != nullptr) heir->parent = node.parent;
    for (interval* above = node.parent; above != nullptr; above = above->parent) refresh(*above);
  }

  struct query {
    std::uint64_t first;
    std::uint64_t last;
    bool writers_only = false;
  };

  /// The next interval that overlaps `range`: the first if `after` is null, and null at the end.
  [[nodiscard]] HEDDLE_NOINLINE interval* next(const query& range,
                                               const interval* after = nullptr) const noexcept {
    interval* node = after == nullptr ? promising(root_, range) : step(after, range);
    while (node != nullptr && !(node->first < range.last && range.first < node->last &&
                                (node->writes || !range.writers_only))) {
      node = step(node, range);
    }
    return node;
  }

private:
  static interval* promising(interval* node, const query& range) noexcept {
    if (node == nullptr) return nullptr;
    return (range.writers_only ? node->written_reach : node->reach) > range.first ? node : nullptr;
  }

  /// Pre-order successor, leaving out subtrees that cannot overlap.
  static interval* step(const interval* node, const query& range) noexcept {
    if (interval* left = promising(node->child[0], range)) return left;
    for (const interval* from = nullptr; node != nullptr; from = node, node = node->parent) {
      if (node->child[1] == from || node->first >= range.last) continue;
      if (interval* right = promising(node->child[1], range)) return right;
    }
    return nullptr;
  }

  static void absorb(interval& node, const interval& below) noexcept {
    if (below.reach > node.reach) node.reach = below.reach;
    if (below.written_reach > node.written_reach) node.written_reach = below.written_reach;
  }

  static void refresh(interval& node) noexcept {
    node.reach = node.last;
    node.written_reach = node.writes ? node.last : 0;
    for (const interval* below : node.child) {
      if (below != nullptr) absorb(node, *below);
    }
  }

  interval*& link_to(const interval& node) noexcept {
    if (node.parent == nullptr) return root_;
    return node.parent->child[node.parent->child[1] == &node ? 1 : 0];
  }

  void rotate_up(interval& node) noexcept {
    interval& above = *node.parent;
    const int side = above.child[1] == &node ? 1 : 0;
    link_to(above) = &node;
    node.parent = above.parent;
    above.child[side] = node.child[1 - side];
    if (above.child[side] != nullptr) above.child[side]->parent = &above;
    node.child[1 - side] = &above;
    above.parent = &node;
    refresh(above);
    refresh(node);
  }

  interval* root_ = nullptr;
  std::uint64_t random_ = 1;
};

}  // namespace heddle::detail
