// Two dyed liquids in a tank, by the FLIP method: particles carry the velocity, and a grid makes it
// incompressible. Liquid is added and drained while one graph keeps running.

#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>
#include <heddle/reduce.hpp>

#include "common/arguments.hpp"
#include "common/array.hpp"
#include "common/report.hpp"
#include "fluid/kernels.hpp"
#include "fluid/picture.hpp"

namespace fluid {

using particles_in = std::span<const particle>;

struct liquid {
  liquid(heddle::backend where, const std::string& title, example::color dye)
      : name{title}, ink{dye}, particles{where, title}, count{title + " count", 0} {}

  void assign(particles_in values) {
    particles.assign(values);
    count.set(values.size());
  }

  std::string name;
  example::color ink;
  example::array<particle> particles;
  heddle::var<std::size_t> count;  // sizes the temporaries
};

struct state {
  heddle::backend where;
  tank grid;
  std::array<liquid, 2> liquids{liquid{where, "blue", {25, 115, 235}},
                                liquid{where, "orange", {250, 130, 30}}};
  example::array<float> pressure{where, "pressure", grid.size()};  // the next step's first guess
  example::array<float> mass{where, "mass", 1}, squares{where, "squares", 1};
};

using field = heddle::temporary<float>;

/// The flow through the faces of one direction, before and after this step's forces.
struct component {
  axis normal;
  std::string name;
  field before, flow;
};

field particles_to_density(heddle::builder& b, const state& s) {
  const field density = b.temporary<float>("density", s.grid.size());
  b.task("clear density", density.write(), [](heddle::recorder& r, output to) { r.fill(to, 0); });
  // Tasks that accumulate into one variable may run at once.
  for (const liquid& each : s.liquids) {
    b.task("scatter " + each.name, each.particles.read(), density.accumulate(),
           [grid = s.grid](heddle::recorder& r, particles_in from, output to) {
             r.for_each(from.size(), scatter_mass{grid, from, to});
           });
  }
  b.task("weigh", density.read(), s.mass.write(), [](heddle::recorder& r, input from, output to) {
    r.reduce(to, from, 0.0F, heddle::plus{});
  });
  b.task("sum squares", density.read(), s.squares.write(),
         [](heddle::recorder& r, input from, output to) {
           r.transform_reduce(to, from.size(), 0.0F, heddle::plus{}, square{from});
         });
  return density;
}

component particles_to_flow(heddle::builder& b, const state& s, axis normal) {
  const tank grid = s.grid;
  const std::string name = normal == axis::x ? "u" : "v";
  const auto sums = b.temporary<face_sum>(name + " sums", grid.size());
  const field before = b.temporary<float>("old " + name, grid.size());
  const field flow = b.temporary<float>(name, grid.size());
  b.task("clear " + name, sums.write(),
         [](heddle::recorder& r, std::span<face_sum> to) { r.fill(to, {}); });
  for (const liquid& each : s.liquids) {
    b.task(fmt::format("scatter {} {}", each.name, name), each.particles.read(), sums.accumulate(),
           [=](heddle::recorder& r, particles_in from, std::span<face_sum> to) {
             r.for_each(from.size(), scatter_momentum{grid, normal, from, to});
           });
  }
  b.map("average " + name, sums.read(), before.write(), average{});
  b.task("forces on " + name, before.read(), flow.write(),
         [=](heddle::recorder& r, input from, output to) {
           r.for_each(grid.rows + 1, grid.columns + 1, apply_forces{grid, normal, from, to});
         });
  return {normal, name, before, flow};
}

void make_incompressible(heddle::builder& b, const state& s, const field& density,
                         const component& u, const component& v) {
  constexpr std::size_t sweeps = 12;
  const tank grid = s.grid;
  const field excess = b.temporary<float>("excess", grid.size());
  b.task("find excess", u.flow.read(), v.flow.read(), density.read(), excess.write(),
         [=](heddle::recorder& r, input flow_x, input flow_y, input crowding, output to) {
           r.for_each(grid.rows, grid.columns, find_excess{grid, flow_x, flow_y, crowding, to});
         });
  for (std::size_t sweep = 1; sweep <= sweeps; ++sweep) {
    b.task(fmt::format("sweep {}", sweep), density.read(), excess.read(), s.pressure.read_write(),
           [=](heddle::recorder& r, input crowding, input from, output pressure) {
             // The operations of one task run one after another.
             for (std::size_t pass = 0; pass < 4; ++pass) {
               r.for_each(grid.rows, (grid.columns + 1) / 2,
                          relax{grid, pass % 2, crowding, from, pressure});
             }
           });
  }
  for (const component& each : {u, v}) {
    b.task("project " + each.name, s.pressure.read(), each.flow.read_write(),
           [grid, normal = each.normal](heddle::recorder& r, input pressure, output flow) {
             r.for_each(grid.rows, grid.columns, project{grid, normal, pressure, flow});
           });
  }
}

void flow_to_particles(heddle::builder& b, tank grid, const liquid& each, const component& u,
                       const component& v) {
  const auto sample = [&](const component& from) {
    const std::string name = each.name + " " + from.name;
    const auto results = b.temporary<gather::result>(name, each.count);
    b.task("gather " + name, each.particles.read(), from.before.read(), from.flow.read(),
           results.write(),
           [grid, normal = from.normal](heddle::recorder& r, particles_in particles, input before,
                                        input flow, std::span<gather::result> to) {
             r.for_each(particles.size(), gather{grid, normal, particles, before, flow, to});
           });
    return results;
  };
  const auto x = sample(u);
  const auto y = sample(v);
  b.map("move " + each.name, x.read(), y.read(), each.particles.read_write(), move{grid});
}

heddle::graph time_step(const state& s) {
  heddle::builder b{"fluid"};
  const field density = particles_to_density(b, s);
  const component u = particles_to_flow(b, s, axis::x);
  const component v = particles_to_flow(b, s, axis::y);
  b.group("pressure",
          [&](heddle::builder& inner) { make_incompressible(inner, s, density, u, v); });
  for (const liquid& each : s.liquids) flow_to_particles(b, s.grid, each, u, v);
  return b.build();
}

/// Adds liquid at rest wherever `inside(x, y)` holds. The tank's height is 1 for it.
template <class Shape>
void pour(liquid& into, tank grid, Shape inside) {
  std::vector<particle> all = into.particles.to_vector();
  for (std::size_t row = 0; row < 2 * grid.rows; ++row) {
    for (std::size_t column = 0; column < 2 * grid.columns; ++column) {
      // A regular lattice would stretch into stripes.
      const auto seed = double(row * 1000 + column);
      const vec at{(float(column) + 0.5F + 0.4F * float(std::sin(seed * seed))) / 2,
                   (float(row) + 0.5F + 0.4F * float(std::cos(3 * seed * seed))) / 2};
      if (inside(at.x / float(grid.rows), at.y / float(grid.rows))) all.push_back({at, {0, 0}});
    }
  }
  into.assign(all);
}

double energy_of(const state& s) {
  double sum = 0;
  for (const liquid& each : s.liquids) {
    for (const particle& p : each.particles.to_vector()) {
      sum +=
          gravity * p.position.y + (p.velocity.x * p.velocity.x + p.velocity.y * p.velocity.y) / 2;
    }
  }
  return sum;
}

void simulate(const example::settings& settings, std::size_t height, std::size_t steps) {
  state s{settings.backend(), {.rows = height, .columns = height * 8 / 5}};
  auto& [blue, orange] = s.liquids;
  const heddle::graph graph = time_step(s);
  heddle::executable step{graph, s.where, {.serial = settings.serial}};
  fmt::print("backend: {}; {} x {} cells; {} tasks, {} edges\n", s.where.name(), s.grid.columns,
             s.grid.rows, graph.task_count(), graph.edge_count());

  int pictures = 0;
  double seconds = 0;
  const auto advance = [&](std::string_view title, int frames) {
    const std::size_t count = blue.count.get() + orange.count.get();
    const double first_energy = energy_of(s);
    fmt::print("\n{}: {} particles\n  update: {}\n", title, count,
               example::describe(step.update()));
    fmt::print("  temporaries: {} KiB in all, in an arena of {} KiB\n",
               step.temporaries().sum / 1024, step.temporaries().used / 1024);
    for (int frame = 0; frame < frames; ++frame) {
      const example::stopwatch watch;
      for (std::size_t i = 0; i < steps; ++i) step.launch();
      step.wait();
      seconds += watch.seconds();

      picture view{s.grid};
      for (const liquid& each : s.liquids) view.draw(each.particles.to_vector(), each.ink);
      const std::string path = fmt::format("fluid-{:02}.png", pictures++);
      view.write(path);

      const double mass = s.mass.to_vector()[0];
      // The density around the average particle, as a share of that at rest.
      const double crowding = count == 0 ? 0 : s.squares.to_vector()[0] / mass / rest_density;
      const double energy = energy_of(s);
      fmt::print("  {}: mass {:.1f}, energy {:.1f}, density {:.2f}\n", path, mass, energy,
                 crowding);
      example::require(std::abs(mass - double(count)) <= 1e-4 * double(count),
                       "the grid's mass is not that of the particles");
      example::require(energy <= 1.02 * first_energy, "the liquid has gained energy");
      example::require(count == 0 || energy != first_energy, "the liquid has not moved");
      example::require(count == 0 || std::abs(crowding - 1) < 0.35, "the volume has changed");
    }
  };

  pour(blue, s.grid, [](float x, float y) { return x < 0.5F && y < 0.7F; });
  advance("a dam breaks", 4);
  pour(orange, s.grid, [](float x, float y) { return std::hypot(x - 0.8F, y - 0.78F) < 0.17F; });
  advance("a drop falls in", 4);
  blue.assign({});
  orange.assign({});
  advance("the tank is drained", 1);
  pour(blue, s.grid, [](float x, float y) { return x < 0.35F && y < 0.6F; });
  pour(orange, s.grid, [](float x, float y) { return x > 1.25F && y < 0.45F; });
  advance("two dams break", 3);

  fmt::print("\n{:.3f} ms a step\n", 1e3 * seconds / double(steps) / pictures);
  example::write_graph("fluid", graph);
}

}  // namespace fluid

int main(int argc, char** argv) {
  std::size_t height = 80;
  std::size_t steps = 60;
  const example::number_option options[] = {
      {"--size", "cells in the tank's height", height, 10, 10, 160},
      {"--steps", "steps between pictures", steps, 6, 1, 10000}};
  return example::run(
      argc, argv, "fluid", "Simulates two liquids in a tank, with particles and a grid.", options,
      [&](const example::settings& settings) { fluid::simulate(settings, height, steps); });
}
