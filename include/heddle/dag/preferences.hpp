#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <heddle/dag/adjacency.hpp>
#include <heddle/dag/components.hpp>
#include <heddle/dag/node_heap.hpp>

namespace heddle::detail {

/// Adds preferred edges to required ones, leaving out only those that would close a cycle.
///
/// A first order honours most preferences. Each of the others is then tried by reordering the nodes
/// between its ends (Pearce and Kelly). That search has a linear budget; once it is spent, the
/// preferences still unmet stay out.
class preference_merger {
public:
  /// `required` must have no cycle, and `preferred` no self edge.
  preference_merger(const adjacency& required, const adjacency& preferred)
      : required_{&required},
        preferred_{&preferred},
        forward_{joined([](std::uint32_t, std::uint32_t) { return true; })},
        backward_{reversed(forward_)},
        seen_(required.size()),
        budget_{20'000'000 + 16 * (forward_.size() + forward_.values().size())} {}

  [[nodiscard]] adjacency merge() && {
    make_first_order();
    for (std::uint32_t from = 0; from < position_.size(); ++from) {
      for (const std::uint32_t to : (*preferred_)[from]) {
        if (!is_met(from, to)) try_to_meet(from, to);
      }
    }
    return joined([&](std::uint32_t from, std::uint32_t to) { return is_met(from, to); });
  }

private:
  /// An edge is in force exactly when the order honours it, and reordering keeps it so.
  [[nodiscard]] bool is_met(std::uint32_t from, std::uint32_t to) const {
    return position_[from] < position_[to];
  }

  template <class Keep>
  [[nodiscard]] adjacency joined(Keep keep) const {
    const auto produce = [&](auto put) {
      for (std::uint32_t from = 0; from < required_->size(); ++from) {
        for (const std::uint32_t to : (*required_)[from]) put(from, to);
        for (const std::uint32_t to : (*preferred_)[from]) {
          if (keep(from, to)) put(from, to);
        }
      }
    };
    return {required_->size(), produce};
  }

  // Components go in order, so a preference is broken only inside one, and only when no node of it
  // is free of unmet preferences.
  void make_first_order() {
    const std::vector<std::uint32_t> component = component_finder{forward_}.find();
    std::vector<std::uint32_t> required = in_degrees(*required_);
    std::vector<std::uint32_t> preferred = in_degrees(*preferred_);
    node_heap candidates;
    const auto offer = [&](std::uint32_t node) {
      if (required[node] != 0) return;
      candidates.push(component[node] + (preferred[node] == 0 ? 0.0 : 0.5), node);
    };
    for (std::uint32_t node = 0; node < required.size(); ++node) offer(node);
    position_.assign(required.size(), no_index);
    for (std::uint32_t placed = 0; !candidates.empty();) {
      const std::uint32_t node = candidates.pop();
      if (position_[node] != no_index) continue;
      position_[node] = placed++;
      for (const std::uint32_t to : (*required_)[node]) {
        if (--required[to] == 0) offer(to);
      }
      for (const std::uint32_t to : (*preferred_)[node]) {
        if (--preferred[to] == 0) offer(to);
      }
    }
  }

  /// Collects what `start` reaches before the position of `goal`. False if it reaches `goal` or
  /// the budget runs out.
  bool collect(const adjacency& next, std::uint32_t start, std::uint32_t goal,
               std::vector<std::uint32_t>& found) {
    const bool rising = is_met(start, goal);
    found.assign(1, start);
    for (std::size_t at = 0; at < found.size(); ++at) {
      for (const std::uint32_t node : next[found[at]]) {
        if (budget_ == 0) return false;
        --budget_;
        if (is_met(found[at], node) != rising || seen_[node] == search_) continue;
        if (node == goal) return false;
        if (is_met(node, goal) != rising) continue;
        seen_[node] = search_;
        found.push_back(node);
      }
    }
    return true;
  }

  void try_to_meet(std::uint32_t from, std::uint32_t to) {
    ++search_;
    if (!collect(forward_, to, from, later_) || !collect(backward_, from, to, earlier_)) return;
    const auto by_position = [&](std::uint32_t a, std::uint32_t b) { return is_met(a, b); };
    std::sort(earlier_.begin(), earlier_.end(), by_position);
    std::sort(later_.begin(), later_.end(), by_position);
    earlier_.insert(earlier_.end(), later_.begin(), later_.end());
    std::vector<std::uint32_t> places;
    places.reserve(earlier_.size());
    for (const std::uint32_t node : earlier_) places.push_back(position_[node]);
    std::sort(places.begin(), places.end());
    for (std::size_t at = 0; at < places.size(); ++at) position_[earlier_[at]] = places[at];
  }

  const adjacency* required_;
  const adjacency* preferred_;
  adjacency forward_;
  adjacency backward_;
  std::vector<std::uint32_t> position_;
  std::vector<std::uint32_t> seen_;  // The last search that reached each node.
  std::vector<std::uint32_t> earlier_;
  std::vector<std::uint32_t> later_;
  std::size_t budget_;
  std::uint32_t search_ = 0;
};

}  // namespace heddle::detail
