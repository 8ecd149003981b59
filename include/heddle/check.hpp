#pragma once

// Finds tasks whose declared accesses are false.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <heddle/heddle.hpp>
#include <heddle/inspect/checked_run.hpp>

namespace heddle {

struct check_options {
  std::uint64_t seed = 1;
  /// The first is declaration order, the second is as near its reverse as is valid, and the rest
  /// are random.
  std::size_t orders = 4;
};

namespace detail {

/// Gives the same order with every standard library.
inline void shuffle_tasks(std::vector<node_id>& tasks, std::uint64_t& state) {
  for (std::size_t left = tasks.size(); left > 1; --left) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    std::swap(tasks[left - 1], tasks[(state >> 32U) % left]);
  }
}

/// Blames the first task that did not leave what it left in declaration order.
inline void compare_outcomes(const declarations& declared,
                             const std::vector<checked_run::outcome>& reference,
                             const std::vector<checked_run::outcome>& outcomes,
                             std::vector<finding>& found) {
  const index_lists expected = index_lists::gather(declared.task_count(), [&](auto put) {
    for (std::uint32_t at = 0; at < reference.size(); ++at) put(reference[at].task, at);
  });
  std::vector<std::size_t> seen(declared.task_count());
  for (const checked_run::outcome& each : outcomes) {
    const std::size_t at = seen[each.task]++;
    if (at < expected[each.task].size() && reference[expected[each.task][at]].hash == each.hash) {
      continue;
    }
    return add_finding(found, declared, finding_kind::depends_on_order, each.task, each.slot,
                       text("writes other values to \"{}\" in another valid order: it reads "
                            "something that it does not declare, or is not deterministic",
                            declared.variables[each.slot]->name));
  }
}

}  // namespace detail

/// Runs the tasks one by one, in several valid orders, and compares the memory of all the graph's
/// variables around each. It leaves that memory as it found it; a task's other effects happen
/// several times.
[[nodiscard]] inline std::vector<finding> check(const graph& source, backend where,
                                                const check_options& options = {}) {
  if (options.orders == 0) detail::fail<usage_error>("check needs at least one order");
  const detail::declarations& declared = declarations_of(source);
  for (const auto& state : declared.variables) {
    detail::wait_for_all(detail::uses_of(*state, detail::values::current));
  }
  // Sums of floating values differ with their order by right.
  const bool accumulates = std::any_of(
      declared.accesses.begin(), declared.accesses.end(),
      [](const auto& access) { return access.mode() == detail::access_mode::accumulate; });

  std::vector<finding> found;
  std::vector<finding> by_order;
  std::vector<detail::checked_run::outcome> reference;
  std::vector<node_id> tasks(source.task_count());
  for (std::size_t at = 0; at < tasks.size(); ++at) tasks[at] = detail::node_at(at);
  std::uint64_t random = options.seed;
  for (std::size_t round = 0; round < options.orders; ++round) {
    if (round == 1) std::reverse(tasks.begin(), tasks.end());
    if (round > 1) detail::shuffle_tasks(tasks, random);
    executable alone{source, where, {.order = tasks, .serial = true, .share_temporaries = false}};
    alone.update();
    auto outcomes = detail::checked_run{engine_of(alone), found}.run();
    if (round == 0) {
      reference = std::move(outcomes);
    } else if (!accumulates && by_order.empty()) {
      detail::compare_outcomes(declared, reference, outcomes, by_order);
    }
  }
  // A false write explains a changed result better than the task that it spoils.
  return found.empty() ? by_order : found;
}

}  // namespace heddle
