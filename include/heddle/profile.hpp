#pragma once

// Where the time of a launch went.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <heddle/derive/structure.hpp>
#include <heddle/dot/highlight.hpp>
#include <heddle/heddle.hpp>
#include <heddle/inspect/chrome_trace.hpp>
#include <heddle/inspect/picture.hpp>

namespace heddle {

/// In seconds, from the start of the launch.
struct task_time {
  task_id task{};
  double start = 0;     ///< Of its first run.
  double duration = 0;  ///< Of all its runs.
  std::uint64_t runs = 0;
  /// A row in which nothing else overlaps it: on the CPU its thread, if it ran once.
  std::uint32_t lane = 0;
};

struct profile {
  graph source;
  /// The tasks that ran and were timed, by start.
  std::vector<task_time> tasks{};
};

namespace detail {

inline void assign_lanes(std::vector<task_time>& tasks) {
  std::uint32_t first_free = 0;
  for (const task_time& each : tasks) {
    if (each.lane != no_index) first_free = std::max(first_free, each.lane + 1);
  }
  std::vector<double> busy_until;
  for (task_time& each : tasks) {
    if (each.lane != no_index) continue;
    std::uint32_t lane = 0;
    while (lane < busy_until.size() && busy_until[lane] > each.start) ++lane;
    if (lane == busy_until.size()) busy_until.push_back(0);
    busy_until[lane] = each.start + each.duration;
    each.lane = first_free + lane;
  }
}

/// In microseconds. A control-flow task keeps its time only if nothing inside it was timed.
inline void set_measured_costs(dag& nodes, const profile& measured) {
  const declarations& declared = declarations_of(measured.source);
  for (std::size_t node = 0; node < nodes.node_count(); ++node) nodes.set_cost(node_at(node), 0);
  for (const task_time& each : measured.tasks) nodes.set_cost(each.task, each.duration * 1e6);
  for (const task_time& each : measured.tasks) {
    const std::uint32_t owner = declared.region_of(declared.index_of(each.task)).control;
    if (owner != no_index) nodes.set_cost(node_id{owner}, 0);
  }
}

}  // namespace detail

/// Waits, and gives the times of the last launch. The executable needs the option `profile`.
[[nodiscard]] inline profile profile_of(executable& measured) {
  detail::engine& engine = engine_of(measured);
  const detail::declarations& declared = engine.declared();
  if (!engine.options().profile || engine.launches() == 0) {
    detail::fail<usage_error>(
        "graph \"{}\" has no profile: that needs the option profile and a launch", declared.name);
  }
  measured.wait();
  profile made{graph{engine.built()}};
  const auto times = engine.times();
  for (std::uint32_t place = 0; place < times.size(); ++place) {
    const detail::node_time& time = times[place];
    if (time.runs == 0) continue;
    const std::uint32_t task = engine.plan().node_at[place];
    const bool one_piece = time.runs == 1 && !declared.is_control(task);
    made.tasks.push_back({task_id{declared.serial, task}, time.start, std::max(time.duration, 0.0),
                          time.runs, one_piece ? time.lane : detail::no_index});
  }
  // Events are coarse, so tasks that seem to start together keep the schedule's order.
  const auto place_of = [&engine](const task_time& time) {
    return engine.plan().place_of[to_index(node_id{time.task})];
  };
  std::sort(made.tasks.begin(), made.tasks.end(), [&](const task_time& a, const task_time& b) {
    return a.start != b.start ? a.start < b.start : place_of(a) < place_of(b);
  });
  detail::assign_lanes(made.tasks);
  return made;
}

/// JSON that Perfetto and chrome://tracing open.
[[nodiscard]] inline std::string to_chrome_trace(const profile& measured) {
  const detail::declarations& declared = declarations_of(measured.source);
  detail::chrome_trace trace{declared.name};
  for (const task_time& each : measured.tasks) {
    trace.add_slice(declared.name_of(declared.index_of(each.task)), each.lane, each.start,
                    each.duration, each.runs);
  }
  return std::move(trace).finish();
}

/// The graph's structure, with each task's time in microseconds as its cost.
[[nodiscard]] inline dag measured_costs(const profile& measured) {
  dag nodes = measured.source.structure();
  detail::set_measured_costs(nodes, measured);
  return nodes;
}

/// The graph coloured by time, with the critical path in red.
[[nodiscard]] inline std::string to_dot(const profile& measured) {
  const detail::program& built = *program_of(measured.source);
  detail::picture drawn{built.declared.name, {}};
  drawn.add({built.declared, measured.source.structure(), &built}, detail::picture::frame::none);
  dag nodes = drawn.result();
  detail::set_measured_costs(nodes, measured);
  for (const task_time& each : measured.tasks) {
    const std::string label =
        detail::text("{}\n{:.1f} µs", nodes.name(each.task), each.duration * 1e6);
    nodes.set_attribute(node_id{each.task}, {"label", detail::label_text(label)});
  }
  return to_dot(highlight_critical_path(nodes, {.color_by_cost = true}));
}

}  // namespace heddle
