#pragma once

#include <heddle/heddle.hpp>

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "cpu/workload.hpp"
#include "support/harness.hpp"

namespace bench {

using cell_variables = std::vector<heddle::var<std::span<cell>>>;

inline cell_variables variables_of(workload& data) {
  cell_variables variables;
  variables.reserve(data.cells.size());
  for (cell& each : data.cells) variables.emplace_back("cell", std::span{&each, 1});
  return variables;
}

/// Declares accesses alone, and checks that they give the pattern's edges.
inline heddle::graph graph_of(workload& data, const cell_variables& variables) {
  heddle::builder b{"pattern"};
  for (std::size_t at = 0; at < data.jobs.size(); ++at) {
    const pattern_task& task = data.graph.tasks[at];
    const auto read = [&](std::size_t input) { return variables[task.inputs[input]].read(); };
    const auto write = variables[task.output].write();
    const auto body = [run = data.body(at)](auto... /*cells*/) { run(); };
    if (task.input_count == 1) b.host("task", write, read(0), body);
    if (task.input_count == 2) b.host("task", write, read(0), read(1), body);
    if (task.input_count == 3) b.host("task", write, read(0), read(1), read(2), body);
  }
  heddle::graph built = b.build();
  require(built.edge_count() >= data.graph.edge_count, "heddle derived too few edges");
  return built;
}

inline launcher prepare_heddle(workload& data, std::size_t threads) {
  const auto step = std::make_shared<heddle::cpu_executable>(
      graph_of(data, variables_of(data)), heddle::executable_options{.threads = threads});
  return [step] { step->run(); };
}

inline launcher prepare_loop(workload& data, std::size_t /*threads*/) {
  return [&data] {
    for (std::size_t task = 0; task < data.jobs.size(); ++task) data.body(task)();
  };
}

struct contender {
  const char* name = "";
  /// Null if it is absent.
  launcher (*prepare)(workload&, std::size_t threads) = nullptr;
  bool is_peer = true;
};

inline constexpr contender heddle_tasks{"heddle", prepare_heddle, false};
inline constexpr contender plain_loop{"plain loop", prepare_loop, false};
#ifdef BENCH_HAS_TASKFLOW
inline constexpr contender taskflow{"Taskflow", prepare_taskflow};
#else
inline constexpr contender taskflow{"Taskflow", nullptr};
#endif
#ifdef BENCH_HAS_TBB
inline constexpr contender tbb{"oneTBB", prepare_tbb};
inline constexpr contender tbb_lightweight{"oneTBB lightweight", prepare_tbb_lightweight};
#else
inline constexpr contender tbb{"oneTBB", nullptr};
inline constexpr contender tbb_lightweight{"oneTBB lightweight", nullptr};
#endif

/// Times launches of a pattern, each contender on data of its own, and checks every sample.
/// `make_sampler(data, launch)` sets the tasks' costs, and says what a sample is.
template <class MakeSampler>
std::vector<result> race(const pattern& graph, std::initializer_list<contender> contenders,
                         MakeSampler make_sampler, std::size_t rounds = 9) {
  std::deque<workload> workloads;
  std::vector<sampler> samplers;
  for (const contender& each : contenders) {
    samplers.emplace_back();
    if (each.prepare == nullptr || (each.is_peer && !options().peers)) continue;
    workload& data = workloads.emplace_back(graph);
    const launcher launch = [&data, run = each.prepare(data, options().threads)] {
      data.reseed();
      run();
    };
    samplers.back() = [&data, name = each.name, sample = make_sampler(data, launch)] {
      const double seconds = sample();
      require(data.is_correct(), name);
      return seconds;
    };
  }
  return interleave(samplers, rounds);
}

}  // namespace bench
