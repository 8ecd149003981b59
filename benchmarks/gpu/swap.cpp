// Double buffering: two buffers that are swapped before every launch.

#include <optional>
#include <utility>

#include "gpu/device.hpp"
#include "gpu/sections.hpp"

#ifdef HEDDLE_CUDA_ON_HOST
#include "sim/sim.hpp"
#endif

namespace bench {
namespace {

/// A step is a chain: task i makes next[i] from next[i - 1] and now[i]. Element 0 stays zero.
class ping_pong {
public:
  /// Without options, each step is launched on a stream.
  ping_pong(std::size_t tasks, const std::optional<heddle::executable_options>& with_heddle)
      : tasks_{tasks},
        first_{heddle::cuda_backend(), tasks + 1},
        second_{heddle::cuda_backend(), tasks + 1},
        expected_(tasks + 1) {
    if (!with_heddle) return;
    heddle::builder b{"step"};
    for (std::size_t i = 1; i <= tasks; ++i) {
      b.task("task", now_.read(), next_.read_write(),
             [i](heddle::recorder& r, const_words now, words next) {
               heddle::launch_kernel(r, mix_kernel, {1, 1}, &next[i], &next[i - 1], &now[i],
                                     now.data(), i);
             });
    }
    graph_.emplace(b.build(), *with_heddle);
  }

  void step() {
    ++unchecked_steps_;
    if (graph_) {
      swap(now_, next_);
      return graph_->launch();
    }
    std::swap(now_view_, next_view_);
    for (std::size_t i = 1; i <= tasks_; ++i) {
      mix_call{&next_view_[i], &next_view_[i - 1], &now_view_[i], now_view_.data(), i}.launch(
          stream_.get());
    }
  }

  void wait() { graph_ ? graph_->wait() : check(cudaStreamSynchronize(stream_.get())); }

  void verify() {
    for (; unchecked_steps_ != 0; --unchecked_steps_) {
      for (std::size_t i = 1; i <= tasks_; ++i) {
        expected_[i] = mix(expected_[i - 1], expected_[i], 0, i);
      }
    }
    const bool in_first = (graph_ ? next_.get() : next_view_).data() == first_.data();
    require((in_first ? first_ : second_).to_vector() == expected_, "the swapped buffers");
  }

  sampler make_sampler() {
    return [this, sample = batched([this] { step(); }, [this] { wait(); })] {
      const double seconds = sample();
      verify();
      return seconds;
    };
  }

private:
  std::size_t tasks_;
  heddle::buffer<std::uint64_t> first_;
  heddle::buffer<std::uint64_t> second_;
  words now_view_ = first_.view();
  words next_view_ = second_.view();
  heddle::var<words> now_{"now", now_view_};
  heddle::var<words> next_{"next", next_view_};
  shared_handle<cudaStream_t> stream_ = make_stream();
  std::optional<heddle::cuda_executable> graph_;
  std::vector<std::uint64_t> expected_;
  std::size_t unchecked_steps_ = 0;
};

}  // namespace

void swap_steps() {
  table out{"A swap before every launch",
            "Time a step. Target: twice as fast as launches on a stream.",
            {"tasks", "heddle", "heddle, `max_graphs` 1", "stream", "stream / heddle", "target"}};
  for (const std::size_t tasks : sizes({100, 1000}, {40})) {
    if (!wanted(show_count(tasks))) continue;
    ping_pong kept{tasks, heddle::executable_options{}};
    ping_pong single{tasks, heddle::executable_options{.max_graphs = 1}};
    ping_pong plain{tasks, std::nullopt};
    const auto times =
        interleave({kept.make_sampler(), single.make_sampler(), plain.make_sampler()});
    const maybe gain = ratio(times[2], times[0]);
    out.add({show_count(tasks), show_time(times[0]), show_time(times[1]), show_time(times[2]),
             show_number(gain), at_least(gain, 2)});
  }
  out.print();
}

#ifdef HEDDLE_CUDA_ON_HOST
void swap_calls() {
  constexpr int launches = 8;
  std::vector<std::string> header{"tasks", "`max_graphs`"};
  for (int launch = 1; launch <= launches; ++launch) header.push_back(std::to_string(launch));
  table out{"Calls under a swap, counted on the simulator",
            "Node setters, whole-graph updates and instantiations at each launch. With more than "
            "one executable graph they stop.",
            header};
  for (const std::size_t tasks : {100U, 1000U}) {
    for (const int graphs : {1, 4}) {
      ping_pong subject{tasks, heddle::executable_options{.max_graphs = graphs}};
      std::vector<std::string> row{show_count(tasks), std::to_string(graphs)};
      for (int launch = 1; launch <= launches; ++launch) {
        sim::clear_calls();
        subject.step();
        const std::size_t calls = sim::calls("cudaGraphExecKernelNodeSetParams") +
                                  sim::calls("cudaGraphKernelNodeSetParams") +
                                  sim::calls("cudaGraphExecUpdate") +
                                  sim::calls("cudaGraphInstantiateWithParams");
        row.push_back(std::to_string(calls));
        require(launch < launches - 1 || (graphs == 1 ? calls >= tasks : calls == 0),
                "the number of calls in a steady swap");
      }
      subject.wait();
      subject.verify();
      out.add(row);
    }
  }
  out.print();
}
#endif

}  // namespace bench
