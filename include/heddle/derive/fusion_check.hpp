#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

#include <heddle/declare/declarations.hpp>
#include <heddle/derive/alias_roots.hpp>
#include <heddle/derive/schedule.hpp>
#include <heddle/detail/array_view.hpp>

namespace heddle::detail {

/// Tells whether the maps of a fusion request can run as one loop, given the fusions accepted
/// before.
///
/// The loop applies all members to one element before the next, so whatever one member writes and
/// another uses must line up element by element. And the members become one node, so no path may
/// leave them and come back: that node would lie on a cycle. A breadth-first search backwards from
/// the members looks for such a path, and treats each accepted fusion as one node too. It only
/// visits the positions that such a path could pass through.
class fusion_checker {
public:
  /// All arguments must outlive the checker.
  HEDDLE_COLD fusion_checker(const declarations& declared, const schedule& unfused,
                             const variable_map& roots)
      : declared_{declared},
        order_{unfused},
        roots_{roots},
        fusion_at_(unfused.size(), fusion_index::none),
        seen_by_(unfused.size(), fusion_index::none),
        came_from_(unfused.size()) {}

  /// Why the request cannot be applied, or nothing if it can. Ask once for each request.
  [[nodiscard]] HEDDLE_COLD std::string obstacle(fusion_index request) {
    std::string reason = find_unfit_member(members_of(request));
    if (reason.empty()) reason = find_path_outside(request);
    return reason;
  }

  /// Later requests must give way to this one.
  HEDDLE_COLD void accept(fusion_index request) {
    for (const task_index task : members_of(request)) {
      fusion_at_[order_.position_of(task)] = request;
    }
    accepted_extents_.push_back(extent_of(request));
  }

private:
  /// The positions of a fusion's first and last members.
  struct extent {
    position_index lowest;
    position_index highest;
  };

  [[nodiscard]] array_view<const task_index> members_of(fusion_index request) const noexcept {
    return declared_.fusions[request].members;
  }

  [[nodiscard]] HEDDLE_COLD std::string find_unfit_member(
      array_view<const task_index> members) const {
    for (const task_index task : members) {
      if (fusion_at_[order_.position_of(task)] != fusion_index::none) {
        return text("\"{}\" is already part of another fusion", declared_.name_of(task));
      }
      if (declared_.scope_of(task) != declared_.scope_of(members[0])) {
        return text("\"{}\" and \"{}\" are in different control-flow bodies",
                    declared_.name_of(members[0]), declared_.name_of(task));
      }
      for (const task_index other : members) {
        if (other <= task) continue;
        std::string reason = find_misalignment(task, other);
        if (!reason.empty()) return reason;
      }
    }
    return {};
  }

  [[nodiscard]] HEDDLE_COLD std::string find_misalignment(task_index task, task_index other) const {
    for (const access_record& mine : declared_.accesses_of(task)) {
      for (const access_record& theirs : declared_.accesses_of(other)) {
        if (!are_misaligned(mine, theirs)) continue;
        const char* const what = mine.variable == theirs.variable
                                     ? "overlapping but unequal slices of"
                                     : "variables that may alias";
        return text("\"{}\" and \"{}\" use {} \"{}\", so their elements do not line up",
                    declared_.name_of(task), declared_.name_of(other), what,
                    declared_.name_of(mine.variable));
      }
    }
    return {};
  }

  [[nodiscard]] bool are_misaligned(const access_record& left, const access_record& right) const {
    if (left.starts_list() || right.starts_list()) return false;
    if (!left.writes() && !right.writes()) return false;
    if (left.variable != right.variable) return roots_[left.variable] == roots_[right.variable];
    const slice_bounds& one = declared_.slices[left.slice];
    const slice_bounds& two = declared_.slices[right.slice];
    if (one == two) return false;
    return one.overlaps(two) || meet_in_short_view(one, two) || meet_in_short_view(two, one);
  }

  static bool meet_in_short_view(const slice_bounds& front, const slice_bounds& back) noexcept {
    return !slice_bounds::counts_from_end(front.last) && slice_bounds::counts_from_end(back.first);
  }

  [[nodiscard]] extent extent_of(fusion_index request) const noexcept {
    extent found{position_index::none, position_index{}};
    for (const task_index task : members_of(request)) {
      found.lowest = std::min(found.lowest, order_.position_of(task));
      found.highest = std::max(found.highest, order_.position_of(task));
    }
    return found;
  }

  /// No path between members passes below this position. Followed backwards, edges lead downwards,
  /// and only a step within an accepted fusion leads upwards again.
  [[nodiscard]] position_index search_limit(fusion_index request) const noexcept {
    position_index limit = extent_of(request).lowest;
    for (bool moved = true; moved;) {
      moved = false;
      for (const extent other : accepted_extents_) {
        if (other.lowest < limit && limit < other.highest) {
          limit = other.lowest;
          moved = true;
        }
      }
    }
    return limit;
  }

  [[nodiscard]] bool is_member(fusion_index request, position_index position) const noexcept {
    // The search starts at the members, and comes to any other position from somewhere.
    return seen_by_[position] == request && came_from_[position] == position_index::none;
  }

  [[nodiscard]] HEDDLE_COLD std::string find_path_outside(fusion_index request) {
    const position_index limit = search_limit(request);
    flat_vector<position_index> queue;
    const auto visit = [&](position_index position, position_index from) {
      if (position < limit || seen_by_[position] == request) return;
      seen_by_[position] = request;
      came_from_[position] = from;
      queue.push_back(position);
    };
    for (const task_index task : members_of(request)) {
      visit(order_.position_of(task), position_index::none);
    }
    for (std::size_t head = 0; head < queue.size(); ++head) {  // NOLINT(modernize-loop-convert)
      const position_index position = queue[head];
      for (const position_index before : order_.predecessors[position]) {
        if (is_member(request, before) && !is_member(request, position)) {
          return spell_path(before, position);
        }
        visit(before, position);
      }
      if (fusion_at_[position] == fusion_index::none) continue;
      for (const task_index task : members_of(fusion_at_[position])) {
        visit(order_.position_of(task), position);
      }
    }
    return {};
  }

  /// The path from a member to `outside`, and from there back the way that the search came.
  [[nodiscard]] HEDDLE_COLD std::string spell_path(position_index member,
                                                   position_index outside) const {
    std::string out = text("a path leaves the fused tasks and comes back: {}",
                           declared_.name_of(order_.task_at(member)));
    position_index previous = member;
    for (position_index at = outside; at != position_index::none; at = came_from_[at]) {
      const bool within_fusion =
          fusion_at_[at] != fusion_index::none && fusion_at_[at] == fusion_at_[previous];
      previous = at;
      const task_index task = order_.task_at(at);
      if (task == task_index::none) continue;
      append(out, "{}{}", within_fusion ? " (fused with) " : " -> ", declared_.name_of(task));
    }
    return out;
  }

  const declarations& declared_;
  const schedule& order_;
  const variable_map& roots_;
  flat_vector<fusion_index, position_index> fusion_at_;  // the accepted fusion that it is in
  flat_vector<fusion_index, position_index> seen_by_;    // the last request whose search came here
  flat_vector<position_index, position_index> came_from_;  // in that search
  flat_vector<extent> accepted_extents_;
};

}  // namespace heddle::detail
