// The sections that run patterns of tasks.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "cpu/contenders.hpp"
#include "cpu/sections.hpp"
#include "support/scaling.hpp"

namespace bench {
namespace {

void set_all_costs(workload& data, std::uint32_t iterations) {
  for (job& each : data.jobs) each.iterations = iterations;
}

struct sweep_point {
  std::uint32_t iterations;
  std::vector<result> launches;  // by contender
};

constexpr std::size_t metg_contenders = 3;

/// From tasks that are large for every contender down to the smallest. The first point also has
/// the plain loop.
std::vector<sweep_point> sweep(const pattern& graph) {
  std::vector<sweep_point> points;
  for (std::uint32_t iterations = options().quick ? 4 : 2048; iterations != 0; iterations /= 2) {
    const auto even = [iterations](workload& data, const launcher& launch) {
      set_all_costs(data, iterations);
      return batched(launch);
    };
    const contender serial = points.empty() ? plain_loop : contender{};
    points.push_back({iterations, race(graph, {heddle_tasks, taskflow, tbb, serial}, even, 5)});
  }
  return points;
}

/// The peak is the best throughput of any contender with the largest tasks.
result peak_launch(const std::vector<sweep_point>& points) {
  const auto& largest = points[0].launches;
  return fastest({largest[0], largest[1], largest[2]});
}

double efficiency(const std::vector<sweep_point>& points, std::size_t at, std::size_t who) {
  const double peak = points[0].iterations / peak_launch(points)->median;
  return points[at].iterations / points[at].launches[who]->median / peak;
}

/// The wall time of a launch at 50% efficiency. There is none unless the sweep crosses 50%.
result launch_at_half_peak(const std::vector<sweep_point>& points, std::size_t who) {
  if (!points[0].launches[who]) return std::nullopt;
  const auto launch = [&](std::size_t at) { return *points[at].launches[who]; };
  std::optional<std::size_t> best;
  for (std::size_t at = 0; at < points.size(); ++at) {
    if (efficiency(points, at, who) < 0.5) continue;
    if (!best || launch(at).median < launch(*best).median) best = at;
  }
  if (!best || *best + 1 == points.size()) return std::nullopt;
  const figure above = launch(*best);
  const figure below = launch(*best + 1);
  if (below.median >= above.median) return above;
  const double high = efficiency(points, *best, who);
  const double share = (high - 0.5) / (high - efficiency(points, *best + 1, who));
  return figure{std::lerp(above.median, below.median, share), std::max(above.spread, below.spread)};
}

void print_sweep(const std::string& label, const std::vector<sweep_point>& points,
                 double tasks_per_thread) {
  table out{"METG sweep: " + label,
            "Granularity, and efficiency.",
            {"iterations", "heddle", "", "Taskflow", "", "oneTBB", ""}};
  for (std::size_t at = 0; at < points.size(); ++at) {
    std::vector<std::string> row{show_count(points[at].iterations)};
    for (std::size_t who = 0; who < metg_contenders; ++who) {
      const result& launch = points[at].launches[who];
      row.push_back(show_time(launch, tasks_per_thread));
      row.push_back(launch ? show_number(100 * efficiency(points, at, who), "%") : "-");
    }
    out.add(row);
  }
  out.print();
}

std::uint32_t iterations_for(double seconds) {
  constexpr std::uint32_t probe = 100'000;
  static const double each = [] {
    double best = 1;
    for (int attempt = 0; attempt < (options().quick ? 1 : 50); ++attempt) {
      best = std::min(best, time_of([] { require(compute(probe) == probe, "compute"); }));
    }
    return best / probe;
  }();
  return static_cast<std::uint32_t>(std::ceil(seconds / each));
}

enum class costs : std::uint8_t { even, scattered, lopsided, moving, sudden };

/// Gives each task `base` iterations, or 8 times that if it is one of the heavy ones.
void set_costs(workload& data, costs kind, std::uint32_t base) {
  const std::uint64_t heavy_quarter = kind == costs::moving ? data.cells[seed_cell].value % 4 : 0;
  for (std::size_t task = 0; task < data.jobs.size(); ++task) {
    bool heavy = false;
    if (kind == costs::scattered) heavy = (task * task * 0x9e3779b97f4a7c15U) >> 61U == 0;
    if (kind == costs::lopsided || kind == costs::moving) {
      heavy = 4 * data.graph.tasks[task].column / data.graph.width == heavy_quarter;
    }
    data.jobs[task].iterations = heavy ? 8 * base : base;
  }
}

sampler sample_costs(workload& data, const launcher& launch, costs kind, std::uint32_t base) {
  if (kind == costs::sudden) {
    return [&data, launch, base] {
      set_all_costs(data, 0);
      for (int empty = 0; empty < (options().quick ? 4 : 100); ++empty) launch();
      set_all_costs(data, base);
      return time_of(launch);
    };
  }
  set_costs(data, kind, base);
  if (kind != costs::moving) return batched(launch);
  return batched([&data, launch, base] {
    set_costs(data, costs::moving, base);
    launch();
  });
}

struct cpu_footprint {
  explicit cpu_footprint(const pattern& source) : data{source} {}

  void make_variables() { variables = variables_of(data); }
  void make_graph() { graph = graph_of(data, variables); }

  /// Launches until the executable has made every plan that it tries.
  void make_executable() {
    step.emplace(*graph, heddle::executable_options{.threads = options().threads});
    for (int launch = 0; launch < 16; ++launch) {
      data.reseed();
      step->run();
    }
    require(data.is_correct(), "heddle");
  }

  workload data;
  cell_variables variables;
  std::optional<heddle::graph> graph;
  std::optional<heddle::cpu_executable> step;
};

}  // namespace

void replay() {
  table out{fmt::format("Replay of empty tasks, {} threads", options().threads),
            "Time a task. Target: 3 times as fast as the best peer.",
            {"tasks", "heddle", "Taskflow", "oneTBB", "oneTBB lightweight", "plain loop",
             "best peer / heddle", "target"}};
  for_each_sized_pattern([&](const std::string& label, const char*, const pattern& graph) {
    const auto times = race(
        graph, {heddle_tasks, taskflow, tbb, tbb_lightweight, plain_loop},
        [](workload&, const launcher& launch) { return batched(launch); },
        graph.tasks.size() < 1'000'000 ? 9 : 5);
    std::vector<std::string> row{label};
    for (const result& each : times) {
      row.push_back(show_time(each, static_cast<double>(graph.tasks.size())));
    }
    const maybe lead = ratio(fastest({times[1], times[2], times[3]}), times[0]);
    row.insert(row.end(), {show_number(lead), at_least(lead, 3)});
    out.add(row);
  });
  out.print();
}

void metg() {
  table out{fmt::format("METG(50%), {} threads", options().threads),
            "The smallest task granularity that keeps half the peak throughput. Target: at most "
            "half the best peer's.",
            {"pattern", "peak / plain loop", "heddle", "Taskflow", "oneTBB", "heddle / best peer",
             "target"}};
  const std::array<std::pair<const char*, shape>, 4> shapes{{{"stencil", shape::stencil},
                                                             {"fft", shape::fft},
                                                             {"tree", shape::tree},
                                                             {"spread", shape::spread}}};
  for (const std::uint32_t width : {64U, 8U}) {
    for (const auto& [name, form] : shapes) {
      const std::string label = fmt::format("{}, width {}", name, width);
      if (!wanted(label)) continue;
      const pattern graph{form, width, options().quick ? 200U : 2048U, storage::per_task};
      const double share =
          static_cast<double>(graph.tasks.size()) / static_cast<double>(options().threads);
      const std::vector<sweep_point> points = sweep(graph);
      if (options().verbose) print_sweep(label, points, share);
      std::array<result, metg_contenders> found;
      for (std::size_t who = 0; who < found.size(); ++who) {
        found[who] = launch_at_half_peak(points, who);
      }
      const maybe size = ratio(found[0], fastest({found[1], found[2]}));
      const maybe speed_up = ratio(points[0].launches.back(), peak_launch(points));
      out.add({label, show_number(speed_up), show_time(found[0], share), show_time(found[1], share),
               show_time(found[2], share), show_number(size), at_most(size, 0.5)});
    }
  }
  out.print();
}

void coarse() {
  table out{fmt::format("Tasks of 10 µs and more, {} threads", options().threads),
            "Time a launch. Target: no slower than the best peer; within 1% is a tie.",
            {"tasks", "heddle", "Taskflow", "oneTBB", "best peer / heddle", "target"}};
  struct variant {
    const char* name;
    costs kind;
    double seconds;
  };
  const std::array<variant, 6> variants{{{"even 10 µs", costs::even, 10e-6},
                                         {"even 100 µs", costs::even, 100e-6},
                                         {"scattered", costs::scattered, 10e-6},
                                         {"lopsided", costs::lopsided, 10e-6},
                                         {"moving", costs::moving, 10e-6},
                                         {"sudden", costs::sudden, 10e-6}}};
  const std::size_t tasks = options().quick ? 128 : 512;
  const std::array<std::pair<const char*, pattern>, 3> graphs{
      {{"stencil 64", {shape::stencil, 64, tasks, storage::two_rows}},
       {"stencil 8", {shape::stencil, 8, tasks, storage::two_rows}},
       {"independent", {shape::independent, 64, tasks, storage::per_task}}}};
  for (const auto& [name, graph] : graphs) {
    for (const variant& each : variants) {
      const std::string label = fmt::format("{}, {}", name, each.name);
      if (!wanted(label)) continue;
      const std::uint32_t base = iterations_for(each.seconds);
      const auto times =
          race(graph, {heddle_tasks, taskflow, tbb}, [&](workload& data, const launcher& launch) {
            return sample_costs(data, launch, each.kind, base);
          });
      const maybe lead = ratio(fastest({times[1], times[2]}), times[0]);
      out.add({label, show_time(times[0]), show_time(times[1]), show_time(times[2]),
               show_number(lead), at_least(lead, 0.99)});
    }
  }
  out.print();
}

void memory() { report_footprint<cpu_footprint>("Memory on the CPU backend"); }

}  // namespace bench
