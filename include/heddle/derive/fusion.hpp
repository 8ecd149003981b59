#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include <heddle/declare/declarations.hpp>
#include <heddle/derive/graph.hpp>
#include <heddle/derive/schedule.hpp>

namespace heddle::detail {

/// Decides on each fusion in the order of the requests. A later one yields to an earlier one.
class fusion_planner {
public:
  fusion_planner(const declarations& declared, const schedule& plan)
      : declared_{declared},
        plan_{plan},
        roots_{alias_roots(declared)},
        fusion_at_(plan.size(), no_index),
        seen_by_(plan.size(), no_index),
        came_from_(plan.size()) {}

  HEDDLE_NOINLINE fusion decide(std::uint32_t index) {
    const flat_vector<std::uint32_t>& members = declared_.fusions[index].members;
    fusion result;

    result.reason = mismatch(members);
    if (result.reason.empty()) result.reason = detour(index);
    result.applied = result.reason.empty();
    if (result.applied) {
      for (const std::uint32_t task : members) fusion_at_[plan_.place_of[task]] = index;
      stretches_.push_back(stretch_of(members));
    }
    return result;
  }

private:
  [[nodiscard]] std::string mismatch(const flat_vector<std::uint32_t>& members) const {
    for (const std::uint32_t task : members) {
      if (fusion_at_[plan_.place_of[task]] != no_index) {
        return text("\"{}\" is already part of another fusion", declared_.name_of(task));
      }
      if (declared_.scope_of(task) != declared_.scope_of(members[0])) {
        return text("\"{}\" and \"{}\" are in different control-flow bodies",
                    declared_.name_of(members[0]), declared_.name_of(task));
      }
      for (const std::uint32_t other : members) {
        if (other <= task) continue;
        for (const access_record& mine : declared_.accesses_of(task)) {
          for (const access_record& theirs : declared_.accesses_of(other)) {
            if (!misaligned(mine, theirs)) continue;
            return text("\"{}\" and \"{}\" use {} \"{}\", so their elements do not line up",
                        declared_.name_of(task), declared_.name_of(other),
                        mine.slot == theirs.slot ? "overlapping but unequal slices of"
                                                 : "variables that may alias",
                        declared_.variables[mine.slot]->name);
          }
        }
      }
    }
    return {};
  }

  [[nodiscard]] bool misaligned(const access_record& left, const access_record& right) const {
    if (left.opens_list() || right.opens_list() || !(left.writes() || right.writes())) return false;
    if (left.slot != right.slot) return roots_[left.slot] == roots_[right.slot];
    const slice_bounds& one = declared_.slices[left.slice];
    const slice_bounds& two = declared_.slices[right.slice];
    const auto meet_when_short = [](const slice_bounds& front, const slice_bounds& back) {
      return !slice_bounds::counts_from_end(front.last) &&
             slice_bounds::counts_from_end(back.first);
    };
    return one != two &&
           (one.overlaps(two) || meet_when_short(one, two) || meet_when_short(two, one));
  }

  [[nodiscard]] link stretch_of(const flat_vector<std::uint32_t>& members) const {
    link stretch{no_index, 0};
    for (const std::uint32_t task : members) {
      stretch = {std::min(stretch.from, plan_.place_of[task]),
                 std::max(stretch.to, plan_.place_of[task])};
    }
    return stretch;
  }

  /// No path back to a member passes below this place. Only another fusion leads upwards again.
  [[nodiscard]] std::uint32_t lowest_place(const flat_vector<std::uint32_t>& members) const {
    std::uint32_t lowest = stretch_of(members).from;
    for (bool moved = true; moved;) {
      moved = false;
      for (const link stretch : stretches_) {
        if (stretch.from < lowest && lowest < stretch.to) {
          lowest = stretch.from;
          moved = true;
        }
      }
    }
    return lowest;
  }

  /// Searches backwards for a path that leaves the members and comes back.
  std::string detour(std::uint32_t index) {
    const flat_vector<std::uint32_t>& members = declared_.fusions[index].members;
    const std::uint32_t lowest = lowest_place(members);
    const auto inside = [&](std::uint32_t place) {
      return std::find(members.begin(), members.end(), plan_.node_at[place]) != members.end();
    };
    flat_vector<std::uint32_t> queue;
    const auto visit = [&](std::uint32_t place, std::uint32_t from) {
      if (place < lowest || std::exchange(seen_by_[place], index) == index) return;
      came_from_[place] = from;
      queue.push_back(place);
    };
    for (const std::uint32_t task : members) visit(plan_.place_of[task], no_index);
    for (std::size_t head = 0; head < queue.size(); ++head) {  // NOLINT(modernize-loop-convert)
      const std::uint32_t place = queue[head];
      for (const std::uint32_t before : plan_.predecessors[place]) {
        if (inside(before) && !inside(place)) return spell_path(before, place);
        visit(before, place);
      }
      if (fusion_at_[place] == no_index) continue;
      for (const std::uint32_t task : declared_.fusions[fusion_at_[place]].members) {
        visit(plan_.place_of[task], place);
      }
    }
    return {};
  }

  [[nodiscard]] std::string spell_path(std::uint32_t start, std::uint32_t next) const {
    std::string out = text("a path leaves the fused tasks and comes back: {}",
                           declared_.name_of(plan_.node_at[start]));
    for (std::uint32_t last = start, place = next; place != no_index;
         last = place, place = came_from_[place]) {
      if (plan_.node_at[place] >= declared_.task_count()) continue;
      const bool fused = fusion_at_[place] != no_index && fusion_at_[place] == fusion_at_[last];
      append(out, "{}{}", fused ? " (fused with) " : " -> ",
             declared_.name_of(plan_.node_at[place]));
    }
    return out;
  }

  const declarations& declared_;
  const schedule& plan_;
  flat_vector<std::uint32_t> roots_;
  flat_vector<std::uint32_t> fusion_at_;
  flat_vector<std::uint32_t> seen_by_;
  flat_vector<std::uint32_t> came_from_;
  flat_vector<link> stretches_;
};

}  // namespace heddle::detail
