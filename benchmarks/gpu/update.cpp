// Changing some of a graph's nodes.

#include "gpu/device.hpp"
#include "gpu/sections.hpp"

namespace bench {
namespace {

/// A chain, since that is what capturing one stream gives.
device_pattern changing_chain(std::size_t percent) {
  const std::size_t tasks = options().quick ? 100 : 1000;
  return device_pattern{{shape::chain, 1, tasks, storage::two_rows}, tasks * percent / 100};
}

/// The mean time to change the salt and `refresh`. Each change is followed by `run`, which
/// launches and waits.
sampler changes(device_pattern& data, const char* who, bool time_the_run,
                std::function<void()> refresh, std::function<void()> run) {
  const int repeats = options().quick ? 2 : 20;
  sampler sample = data.checked(who, [=, &data] {
    double seconds = 0;
    for (int repeat = 0; repeat < repeats; ++repeat) {
      seconds += time_of([&] {
        data.change_salt();
        refresh();
      });
      const double running = time_of(run);
      if (time_the_run) seconds += running;
    }
    return seconds / repeats;
  });
  sample();
  return sample;
}

sampler heddle_changes(device_pattern& data, bool time_the_run, heddle::cuda_executable& step) {
  return changes(data, "heddle", time_the_run, [&step] { step.update(); }, [&step] { step.run(); });
}

heddle::update_step step_after_change(device_pattern& data, heddle::cuda_executable& step) {
  data.change_salt();
  return step.update().step;
}

shared_handle<cudaGraph_t> capture_all(device_pattern& data, cudaStream_t stream) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  data.launch_all(stream);
  cudaGraph_t graph = nullptr;
  check(cudaStreamEndCapture(stream, &graph));
  return {graph, cudaGraphDestroy};
}

}  // namespace

void update() {
  table out{
      "Changing 1% of a chain's nodes",
      "Time a change. Targets, for the update alone: 10 times as fast as capturing again with "
      "`cudaGraphExecUpdate`, and 50 times as fast as capturing and instantiating again.",
      {"timed", "heddle", "capture, update", "ratio", "target", "capture, instantiate", "ratio",
       "target"}};
  for (const bool with_run : {false, true}) {
    const char* const label = with_run ? "update, launch and wait" : "update alone";
    if (!wanted(label)) continue;
    device_pattern data = changing_chain(1);
    heddle::cuda_executable step{data.declare()};
    const auto owned_stream = make_stream();
    cudaStream_t stream = owned_stream.get();
    auto exec = instantiate(capture_all(data, stream).get(), stream);

    const auto update_exec = [&] {
      cudaGraphExecUpdateResultInfo info{};
      check(cudaGraphExecUpdate(exec.get(), capture_all(data, stream).get(), &info));
    };
    const auto replace_exec = [&] { exec = instantiate(capture_all(data, stream).get(), stream); };
    const auto run = [&] {
      check(cudaGraphLaunch(exec.get(), stream));
      check(cudaStreamSynchronize(stream));
    };
    const auto times = interleave({heddle_changes(data, with_run, step),
                                   changes(data, "updating", with_run, update_exec, run),
                                   changes(data, "instantiating", with_run, replace_exec, run)});
    require(step_after_change(data, step) == heddle::update_step::patch, "heddle did not patch");
    const maybe first = ratio(times[1], times[0]);
    const maybe second = ratio(times[2], times[0]);
    out.add({label, show_time(times[0]), show_time(times[1]), show_number(first),
             with_run ? "none" : at_least(first, 10), show_time(times[2]), show_number(second),
             with_run ? "none" : at_least(second, 50)});
  }
  out.print();
}

void share() {
  const double threshold = heddle::executable_options{}.whole_update_share;
  table out{
      "Patching beside a whole-graph update",
      fmt::format("Time to update, launch and wait, as the driver may leave work for the "
                  "launch. Target: the default `whole_update_share` of {} picks a step within "
                  "5% of the faster one.",
                  threshold),
      {"changed nodes", "patch", "whole graph", "patch / whole", "default step", "target"}};
  for (const std::size_t percent : sizes({2, 5, 10, 20, 30, 40, 50, 60, 80, 100}, {20, 100})) {
    const std::string label = fmt::format("{}%", percent);
    if (!wanted(label)) continue;
    device_pattern data = changing_chain(percent);
    const heddle::graph graph = data.declare();
    heddle::cuda_executable patched{graph, {.max_graphs = 1, .whole_update_share = 1}};
    heddle::cuda_executable whole{graph, {.max_graphs = 1, .whole_update_share = 0}};
    const auto times =
        interleave({heddle_changes(data, true, patched), heddle_changes(data, true, whole)});
    require(step_after_change(data, patched) == heddle::update_step::patch &&
                step_after_change(data, whole) == heddle::update_step::whole_graph,
            "an update took another step than the one to measure");

    heddle::cuda_executable by_default{graph};
    by_default.update();
    const heddle::update_step chosen = step_after_change(data, by_default);
    const result& its_time = times[chosen == heddle::update_step::patch ? 0 : 1];
    out.add({label, show_time(times[0]), show_time(times[1]),
             show_number(ratio(times[0], times[1])), std::string{to_string(chosen)},
             at_most(ratio(its_time, fastest({times[0], times[1]})), 1.05)});
  }
  out.print();
}

}  // namespace bench
