#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <heddle/declare/declarations.hpp>
#include <heddle/derive/cycle_report.hpp>
#include <heddle/derive/fusion.hpp>
#include <heddle/derive/hazards.hpp>
#include <heddle/derive/schedule.hpp>
#include <heddle/detail/lazy.hpp>

namespace heddle::detail {

/// A built graph: the declarations and all that follows from them. It never changes.
struct program {
  explicit program(std::shared_ptr<const declarations> source);

  /// The dependencies as declared, whatever fusion adds to them.
  [[nodiscard]] const schedule& unfused() const noexcept {
    return fusion_by_task.empty() ? plan : before_fusion;
  }

  [[nodiscard]] std::uint32_t fusion_of(std::uint32_t task) const noexcept {
    return fusion_by_task.empty() ? no_index : fusion_by_task[task];
  }

  /// The task under which `task`'s work is recorded: the first of its fusion, or itself.
  [[nodiscard]] std::uint32_t leader_of(std::uint32_t task) const noexcept {
    return fusion_of(task) == no_index ? task : plan.node_at[plan.place_of[task]];
  }

  /// Strict reachability between two tasks.
  [[nodiscard]] bool precedes(link tasks) const;

  /// The plan again, with tasks as early in `order` as their dependencies allow.
  [[nodiscard]] schedule reordered(std::span<const node_id> order) const;

  const std::shared_ptr<const declarations> owner;
  const declarations& declared;
  const flat_vector<short_view> shorts;
  const flat_vector<std::uint64_t> safe_length;
  const flat_vector<std::uint32_t> alias_root;
  index_lists users;                  // tasks, by slot
  flat_vector<std::uint8_t> written;  // by slot
  schedule plan;
  schedule before_fusion;
  std::vector<fusion> fusions;
  flat_vector<flat_vector<std::uint32_t>> fusion_orders;
  flat_vector<std::uint32_t> fusion_by_task;
  lazy_value<dag> structure;

private:
  void check_temporaries() const;
  void fuse();
  [[nodiscard]] schedule sorted(const edge_list& edges, std::span<const std::uint32_t> seeds) const;

  lazy_value<flat_vector<std::uint64_t>> ancestors_;
};

HEDDLE_NOINLINE inline program::program(std::shared_ptr<const declarations> source)
    : owner{std::move(source)},
      declared{*owner},
      shorts{short_views(declared)},
      safe_length{safe_lengths(declared)},
      alias_root{alias_roots(declared)},
      written(declared.variables.size()) {
  users = index_lists::gather(declared.variables.size(), [this](auto put) {
    for (std::uint32_t task = 0; task < declared.task_count(); ++task) {
      for (const access_record& access : declared.accesses_of(task)) {
        if (access.opens_list()) continue;
        put(access.slot, task);
        if (access.writes()) written[access.slot] = 1;
      }
    }
  });
  check_temporaries();
  flat_vector<std::uint32_t> tasks(declared.task_count());
  for (std::uint32_t task = 0; task < tasks.size(); ++task) tasks[task] = task;
  plan = sorted(derive_edges(declared, shorts, edge_detail::order_only), tasks);
  if (!declared.fusions.empty()) fuse();
}

inline schedule program::sorted(const edge_list& edges,
                                std::span<const std::uint32_t> seeds) const {
  schedule made;
  if (const std::uint32_t inside = make_schedule(declared, edges, seeds, made);
      inside != no_index) {
    throw cycle_error{cycle_report{declared, shorts}.describe(inside)};
  }
  for (std::size_t task = 0; task < fusion_by_task.size(); ++task) {
    const std::uint32_t index = fusion_by_task[task];
    if (index == no_index) continue;
    made.place_of[task] = made.place_of[declared.fusions[index].members[fusion_orders[index][0]]];
  }
  return made;
}

inline bool program::precedes(link tasks) const {
  constexpr std::uint32_t largest_table = 8192;
  const schedule& nodes = unfused();
  if (nodes.size() > largest_table) return path_finder{nodes}.precedes(declared, tasks);
  const std::size_t words = nodes.size() / 64 + 1;
  const flat_vector<std::uint64_t>& table = ancestors_.get([&] {
    flat_vector<std::uint64_t> rows(words * nodes.size());
    for (std::uint32_t place = 0; place < nodes.size(); ++place) {
      for (const std::uint32_t before : nodes.predecessors[place]) {
        for (std::size_t word = 0; word <= before / 64; ++word) {
          rows[place * words + word] |= rows[before * words + word];
        }
        rows[place * words + before / 64] |= std::uint64_t{1} << (before % 64);
      }
    }
    return rows;
  });
  const link pair = declared.in_common_scope(tasks);
  const std::uint32_t early = nodes.place_of[pair.from];
  return (table[nodes.place_of[pair.to] * words + early / 64] >> (early % 64) & 1U) != 0;
}

inline void program::check_temporaries() const {
  for (const temporary_record& entry : declared.temporaries) {
    for (const std::uint32_t task : users[entry.slot]) {
      std::uint32_t region = declared.tasks[task].region;
      while (region != entry.scope && region != 0) region = declared.regions[region].parent;
      if (region == entry.scope) continue;
      fail<usage_error>("{} uses temporary \"{}\" outside the body that declares it",
                        declared.describe(task), declared.variables[entry.slot]->name);
    }
  }
}

HEDDLE_COLD inline void program::fuse() {
  fusion_planner planner{declared, plan};
  flat_vector<std::uint32_t> leader(plan.place_of.size());
  for (std::uint32_t node = 0; node < leader.size(); ++node) leader[node] = node;
  fusion_by_task.assign(declared.task_count(), no_index);
  for (std::uint32_t index = 0; index < declared.fusions.size(); ++index) {
    fusions.push_back(planner.decide(index));
    flat_vector<std::uint32_t>& order = fusion_orders.push_back({});
    if (!fusions.back().applied) continue;
    const flat_vector<std::uint32_t>& members = declared.fusions[index].members;
    order.resize(members.size());
    for (std::uint32_t i = 0; i < members.size(); ++i) {
      std::size_t rank = 0;
      for (const std::uint32_t other : members) {
        if (plan.place_of[other] < plan.place_of[members[i]]) ++rank;
      }
      order[rank] = i;
    }
    for (const std::uint32_t task : members) {
      leader[task] = members[order[0]];
      fusion_by_task[task] = index;
    }
  }
  edge_list edges = edges_of(declared, plan);
  std::size_t kept = 0;
  for (const link each : edges.links) {
    if (leader[each.from] != leader[each.to])
      edges.links[kept++] = {leader[each.from], leader[each.to]};
  }
  edges.links.truncate(kept);
  leader.resize(declared.task_count());
  before_fusion = std::exchange(plan, sorted(edges, leader));
}

HEDDLE_COLD inline schedule program::reordered(std::span<const node_id> order) const {
  flat_vector<std::uint32_t> seeds;
  flat_vector<bool> listed(declared.task_count());
  for (const node_id node : order) {
    const std::size_t task = to_index(node);
    if (task >= listed.size()) continue;  // a synthetic node of the structure
    if (listed[task]) {
      fail<usage_error>("the order names {} twice", declared.describe(narrow_index(task)));
    }
    listed[task] = true;
    seeds.push_back(leader_of(narrow_index(task)));
  }
  for (std::uint32_t task = 0; task < listed.size(); ++task) {
    if (!listed[task]) fail<usage_error>("the order leaves out {}", declared.describe(task));
  }
  return sorted(edges_of(declared, plan), seeds);
}

}  // namespace heddle::detail
