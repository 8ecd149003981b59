// Sound passes through two slits. One graph is a time step; it is built once, and follows swapped
// buffers, a new time step and a finer grid by partial updates.

#include <cmath>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include <fmt/core.h>
#include <heddle/reduce.hpp>

#include "common/arguments.hpp"
#include "common/array.hpp"
#include "common/report.hpp"
#include "wave/fields.hpp"

namespace wave {

using input = std::span<const float>;
using output = std::span<float>;

// The loop bodies are named functors: under nvcc, the CPU runs those much faster than lambdas.

/// Accelerates the flow between each cell and the one `stride` further on.
struct push {
  float rate;
  std::size_t stride;
  input open, pressure;
  output flow;

  HEDDLE_HD void operator()(std::size_t i) const {
    const std::size_t j = i + stride;
    flow[j] -= rate * open[j] * open[i] * (pressure[j] - pressure[i]);
  }
};

struct compress {
  float rate;
  std::size_t side;
  input flow_x, flow_y, now;
  output next;

  HEDDLE_HD void operator()(std::size_t i) const {
    next[i] = now[i] - rate * (flow_x[i + 1] - flow_x[i] + flow_y[i + side] - flow_y[i]);
  }
};

struct expose {
  HEDDLE_HD void operator()(float dt, float pressure, float& exposure) const {
    exposure += dt * pressure * pressure;
  }
};

/// A cell's share of the energy, in the form that this scheme conserves.
struct cell_energy {
  float area;
  input flow_x, flow_y, now, next;

  HEDDLE_HD float operator()(std::size_t i) const {
    return area / 2 * (flow_x[i] * flow_x[i] + flow_y[i] * flow_y[i] + now[i] * next[i]);
  }
};

/// The variables of the graph.
struct state {
  heddle::backend where;
  heddle::var<float> dt{"dt"};
  heddle::var<std::size_t> side{"side"};
  example::array<float> open{where, "open"}, now{where, "now"}, next{where, "next"};
  example::array<float> flow_x{where, "flow_x"}, flow_y{where, "flow_y"};
  example::array<float> exposure{where, "exposure"}, energy{where, "energy", 1};

  void load(const fields& from) {
    side.set(from.side);
    open.assign(from.open);
    now.assign(from.pressure);
    next.reset(from.pressure.size());
    flow_x.assign(from.flow_x);
    flow_y.assign(from.flow_y);
    exposure.assign(from.exposure);
  }

  [[nodiscard]] fields save() const {
    fields out{side.get()};
    out.pressure = now.to_vector();
    out.flow_x = flow_x.to_vector();
    out.flow_y = flow_y.to_vector();
    out.exposure = exposure.to_vector();
    return out;
  }
};

heddle::graph time_step(const state& s) {
  heddle::builder b{"wave"};
  b.task("push x", s.dt.read(), s.side.read(), s.open.read(), s.now.read(), s.flow_x.read_write(),
         [](heddle::recorder& r, float dt, std::size_t side, input open, input now, output flow) {
           r.for_each(now.size() - 1, push{dt * float(side), 1, open, now, flow});
         });
  b.task("push y", s.dt.read(), s.side.read(), s.open.read(), s.now.read(), s.flow_y.read_write(),
         [](heddle::recorder& r, float dt, std::size_t side, input open, input now, output flow) {
           r.for_each(now.size() - side, push{dt * float(side), side, open, now, flow});
         });
  b.task("compress", s.dt.read(), s.side.read(), s.flow_x.read(), s.flow_y.read(), s.now.read(),
         s.next.write(),
         [](heddle::recorder& r, float dt, std::size_t side, input flow_x, input flow_y, input now,
            output next) {
           r.for_each(now.size() - side,
                      compress{dt * float(side), side, flow_x, flow_y, now, next});
         });
  b.map("expose", s.dt.read(), s.next.read(), s.exposure.read_write(), expose{});
  b.task("sum energy", s.flow_x.read(), s.flow_y.read(), s.now.read(), s.next.read(),
         s.energy.write(),
         [](heddle::recorder& r, input flow_x, input flow_y, input now, input next, output energy) {
           r.transform_reduce(energy, now.size(), 0.0F, heddle::plus{},
                              cell_energy{1 / float(now.size()), flow_x, flow_y, now, next});
         });
  return b.build();
}

bool agree(input left, input right) {
  double difference = 0;
  double size = 0;
  for (std::size_t i = 0; i < right.size(); ++i) {
    difference += std::abs(left[i] - right[i]);
    size += std::abs(right[i]);
  }
  return difference < 1e-4 * size;
}

void simulate(const example::settings& settings, std::size_t side) {
  state s{settings.backend()};
  const heddle::graph graph = time_step(s);
  heddle::executable step{graph, s.where, {.serial = settings.serial}};
  fmt::print("backend: {}; {} tasks, {} edges\n", s.where.name(), graph.task_count(),
             graph.edge_count());

  fields expected = wave_packet(side);
  const auto advance = [&](std::string_view title, std::size_t steps) {
    const float dt = s.dt.get();
    fmt::print("\n{0}: {1} steps of {2:.5f} on {3} x {3} cells\n", title, steps, dt, s.side.get());
    fmt::print("  update: {}\n", example::describe(step.update()));
    const example::stopwatch watch;
    float first_energy = 0;
    for (std::size_t i = 1; i <= steps; ++i) {
      step.launch();  // updates first, and does not wait
      if (i == 1) first_energy = s.energy.to_vector()[0];
      swap(s.now, s.next);
    }
    step.wait();
    const float energy = s.energy.to_vector()[0];
    fmt::print("  {:.2f} s; energy {:.6f}\n", watch.seconds(), energy);
    fmt::print("  update after a swap: {}\n", example::describe(step.update()));
    example::require(std::abs(energy - first_energy) < 1e-3F * energy, "energy is not conserved");
    for (std::size_t i = 0; i < steps; ++i) plain_step(expected, dt);
  };

  s.load(expected);
  s.dt.set(0.5F / float(side));
  advance("start", side / 4);

  s.dt.set(0.25F / float(side));
  advance("half the time step", side / 2);

  s.load(refined(s.save()));
  expected = refined(expected);
  advance("a finer grid", side * 7 / 4);

  const fields result = s.save();
  example::require(
      agree(result.pressure, expected.pressure) && agree(result.exposure, expected.exposure),
      "the fields differ from those of a plain loop");
  fmt::print("\nthe fields agree with those of a plain loop\n");
  write_pictures(result);
  fmt::print("wrote wave.png and wave-exposure.png\n");
  example::write_graph("wave", graph);
}

}  // namespace wave

int main(int argc, char** argv) {
  std::size_t side = 384;
  const example::number_option options[] = {
      {"--size", "cells along the first grid's side", side, 32, 32, 4096}};
  return example::run(argc, argv, "wave", "Sends a 2-D sound wave through two slits.", options,
                      [&](const example::settings& settings) { wave::simulate(settings, side); });
}
