#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include <heddle/derive/schedule.hpp>

namespace heddle::detail {

/// A schedule cut into batches. One thread runs a batch from start to end, so only the edges
/// between batches cost anything. Batches are numbered in a topological order.
struct work_plan {
  /// Counts a batch's unfinished predecessors. The last of them winds it up again.
  struct gate {
    std::atomic<std::uint32_t> waiting;
    std::uint32_t total;
  };

  flat_vector<std::uint32_t> begin;   // into `places`, by batch; empty if each place is a batch
  flat_vector<std::uint32_t> places;  // empty if they are in order
  flat_vector<std::uint32_t> home;    // the seat whose cache suits each batch; may be empty
  index_lists successors;
  mutable flat_vector<gate> gates;
  index_lists roots;                 // by scope
  flat_vector<std::uint32_t> sinks;  // how many, by scope

  HEDDLE_NOINLINE void connect(const index_lists& predecessors,
                               const flat_vector<std::uint32_t>& scope_begin) {
    const std::uint32_t count = scope_begin.back();
    successors = index_lists::gather(count, [&](auto put) {
      for (std::uint32_t batch = 0; batch < count; ++batch) {
        for (const std::uint32_t before : predecessors[batch]) put(before, batch);
      }
    });
    gates = flat_vector<gate>(count);
    sinks.assign(scope_begin.size() - 1, 0);
    for (std::size_t scope = 0; scope < sinks.size(); ++scope) {
      for (std::uint32_t batch = scope_begin[scope]; batch < scope_begin[scope + 1]; ++batch) {
        gates[batch].total = narrow_index(predecessors[batch].size());
        gates[batch].waiting.store(gates[batch].total, std::memory_order_relaxed);
        if (gates[batch].total == 0) roots.items.push_back(batch);
        if (successors[batch].empty()) ++sinks[scope];
      }
      roots.begin.push_back(narrow_index(roots.items.size()));
    }
  }
};

/// Every node is a batch.
[[nodiscard]] inline work_plan fine_plan(const schedule& nodes) {
  work_plan plan;
  plan.connect(nodes.predecessors, nodes.scope_begin);
  return plan;
}

/// One batch, for a graph without control flow.
[[nodiscard]] inline work_plan serial_plan(const schedule& nodes) {
  work_plan plan;
  plan.begin = {0, nodes.size()};
  plan.connect({{0, 0}, {}}, {0, 1});
  return plan;
}

/// Cuts each level into runs of neighbours, a few for each thread, and joins levels of one node
/// into chains. For a graph without control flow.
[[nodiscard]] HEDDLE_NOINLINE inline work_plan level_plan(const schedule& nodes,
                                                          std::uint32_t threads) {
  flat_vector<std::uint32_t> level(nodes.size());
  std::uint32_t level_count = 0;
  for (std::uint32_t place = 0; place < nodes.size(); ++place) {
    for (const std::uint32_t before : nodes.predecessors[place]) {
      level[place] = std::max(level[place], level[before] + 1);
    }
    level_count = std::max(level_count, level[place] + 1);
  }
  index_lists levels = index_lists::gather(level_count, [&](auto put) {
    for (std::uint32_t place = 0; place < nodes.size(); ++place) put(level[place], place);
  });

  work_plan plan;
  for (std::uint32_t at = 0; at < level_count; ++at) {
    const std::size_t width = levels[at].size();
    if (width == 1 && at != 0 && levels[at - 1].size() == 1) continue;
    const std::size_t per_thread =
        std::clamp<std::size_t>(width / (std::size_t{64} * threads), 1, 8);
    const std::size_t pieces = std::min(width, per_thread * threads);
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      plan.begin.push_back(levels.begin[at] + narrow_index(piece * width / pieces));
      plan.home.push_back(narrow_index(piece / per_thread));
    }
  }
  const std::uint32_t count = narrow_index(plan.begin.size());
  plan.begin.push_back(nodes.size());

  flat_vector<std::uint32_t>& batch_of = level;
  flat_vector<std::uint32_t> seen_by(count, no_index);
  index_lists predecessors;
  for (std::uint32_t batch = 0; batch < count; ++batch) {
    seen_by[batch] = batch;
    for (std::uint32_t at = plan.begin[batch]; at < plan.begin[batch + 1]; ++at) {
      batch_of[levels.items[at]] = batch;
      for (const std::uint32_t before : nodes.predecessors[levels.items[at]]) {
        if (std::exchange(seen_by[batch_of[before]], batch) == batch) continue;
        predecessors.items.push_back(batch_of[before]);
      }
    }
    predecessors.begin.push_back(narrow_index(predecessors.items.size()));
  }
  if (!std::is_sorted(levels.items.begin(), levels.items.end())) {
    plan.places = std::move(levels.items);
  }
  plan.connect(predecessors, {0, count});
  return plan;
}

}  // namespace heddle::detail
