// Conjugate gradients for Poisson's equation in a cube. The test for convergence is a task, and the
// loop is part of the graph, so a whole solve is one launch and the host takes no part in it.

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include <fmt/core.h>
#include <heddle/reduce.hpp>

#include "common/arguments.hpp"
#include "common/array.hpp"
#include "common/report.hpp"

namespace cg {

using input = std::span<const double>;
using output = std::span<double>;

/// The 7-point stencil on n x n x n points, with zeros all around them.
struct laplacian {
  std::size_t n;
  input from;
  output to;

  HEDDLE_HD void operator()(std::size_t z, std::size_t y, std::size_t x) const {
    const std::size_t i = (z * n + y) * n + x;
    to[i] = 6 * from[i] - neighbours(i, x, 1) - neighbours(i, y, n) - neighbours(i, z, n * n);
  }

  [[nodiscard]] HEDDLE_HD double neighbours(std::size_t i, std::size_t position,
                                            std::size_t stride) const {
    return (position > 0 ? from[i - stride] : 0) + (position + 1 < n ? from[i + stride] : 0);
  }
};

struct product {
  input left, right;

  HEDDLE_HD double operator()(std::size_t i) const { return left[i] * right[i]; }
};

void dot(heddle::recorder& r, input left, input right, output result) {
  r.transform_reduce(result, left.size(), 0.0, heddle::plus{}, product{left, right});
}

/// y += sign * top / bottom * x. The two scalars never leave the backend's memory.
struct add_scaled {
  double sign;
  input top, bottom, x;
  output y;

  HEDDLE_HD void operator()(std::size_t i) const { y[i] += sign * top[0] / bottom[0] * x[i]; }
};

struct turn_direction {
  input new_rr, rr, residual;
  output direction;

  HEDDLE_HD void operator()(std::size_t i) const {
    direction[i] = residual[i] + new_rr[0] / rr[0] * direction[i];
  }
};

struct start_count {
  HEDDLE_HD void operator()(double bb, double& rr, int& iterations, bool& unsolved) const {
    rr = bb;
    iterations = 0;
    unsolved = bb > 0;
  }
};

struct test_residual {
  HEDDLE_HD void operator()(double tolerance, double bb, double new_rr, double& rr, int& iterations,
                            bool& unsolved) const {
    rr = new_rr;
    ++iterations;
    unsolved = new_rr > tolerance * tolerance * bb;
  }
};

/// A x = b, to be solved until |b - A x| <= tolerance |b|.
struct problem {
  heddle::backend where;
  std::size_t n;
  heddle::var<double> tolerance{"tolerance"};
  example::array<double> b{where, "b"}, x{where, "x", n* n* n};
  example::array<int> iterations{where, "iterations", 1};
};

heddle::graph solver(const problem& s) {
  const std::size_t n = s.n;
  heddle::builder b{"cg"};
  const auto residual = b.temporary<double>("r", n * n * n);
  const auto direction = b.temporary<double>("p", n * n * n);
  const auto bb = b.temporary<double>("b.b", 1);
  const auto rr = b.temporary<double>("r.r", 1);
  const auto unsolved = b.temporary<bool>("unsolved", 1);

  const auto copy = [](heddle::recorder& r, input from, output to) { r.copy(to, from); };
  b.task("x = 0", s.x.write(), [](heddle::recorder& r, output x) { r.fill(x, 0.0); });
  b.task("r = b", s.b.read(), residual.write(), copy);
  b.task("p = b", s.b.read(), direction.write(), copy);
  b.task("dot(b, b)", s.b.read(), s.b.read(), bb.write(), dot);
  b.map("start", bb.read(), rr.write(), s.iterations.write(), unsolved.write(), start_count{});

  const auto iteration = [&](heddle::builder& body) {
    const auto image = body.temporary<double>("q", n * n * n);
    const auto pq = body.temporary<double>("p.q", 1);
    const auto new_rr = body.temporary<double>("new r.r", 1);
    const auto add = [](double sign) {
      return [sign](heddle::recorder& r, input top, input bottom, input x, output y) {
        r.for_each(y.size(), add_scaled{sign, top, bottom, x, y});
      };
    };
    body.task(
        "q = A p", direction.read(), image.write(),
        [n](heddle::recorder& r, input p, output q) { r.for_each(n, n, n, laplacian{n, p, q}); });
    body.task("dot(p, q)", direction.read(), image.read(), pq.write(), dot);
    body.task("x += alpha p", rr.read(), pq.read(), direction.read(), s.x.read_write(), add(1));
    body.task("r -= alpha q", rr.read(), pq.read(), image.read(), residual.read_write(), add(-1));
    body.task("dot(r, r)", residual.read(), residual.read(), new_rr.write(), dot);
    body.task("p = r + beta p", new_rr.read(), rr.read(), residual.read(), direction.read_write(),
              [](heddle::recorder& r, input top, input bottom, input from, output p) {
                r.for_each(p.size(), turn_direction{top, bottom, from, p});
              });
    body.map("test", s.tolerance.read(), bb.read(), new_rr.read(), rr.write(),
             s.iterations.read_write(), unsolved.write(), test_residual{});
  };
  b.while_loop("iterate", unsolved.read(), iteration, {.max_iterations = 20 * n});
  return b.build();
}

/// A smooth function that is zero on the faces of the cube.
std::vector<double> known_solution(std::size_t n) {
  std::vector<double> values;
  const auto at = [n](std::size_t i) { return double(i % n + 1) / double(n + 1); };
  for (std::size_t i = 0; i < n * n * n; ++i) {
    const double x = at(i), y = at(i / n), z = at(i / n / n);
    values.push_back(x * (1 - x) * y * (1 - y) * z * (1 - z) * std::exp(x + 2 * y - z));
  }
  return values;
}

std::vector<double> apply_on_host(std::size_t n, input from) {
  std::vector<double> to(from.size());
  const laplacian stencil{n, from, to};
  for (std::size_t i = 0; i < to.size(); ++i) stencil(i / n / n, i / n % n, i % n);
  return to;
}

double relative_distance(input found, input wanted) {
  double distance = 0;
  double length = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    distance += (found[i] - wanted[i]) * (found[i] - wanted[i]);
    length += wanted[i] * wanted[i];
  }
  return std::sqrt(distance / length);
}

void solve(const example::settings& settings, std::size_t n) {
  const std::vector<double> solution = known_solution(n);
  const std::vector<double> right_side = apply_on_host(n, solution);
  problem s{settings.backend(), n};
  s.b.assign(right_side);

  const heddle::graph graph = solver(s);
  heddle::executable whole_solve{graph, s.where, {.serial = settings.serial}};
  fmt::print("backend: {0}; {1} x {1} x {1} unknowns\n", s.where.name(), n);

  for (const double tolerance : {1e-3, 1e-9}) {
    s.tolerance.set(tolerance);
    const example::stopwatch watch;
    whole_solve.run();
    fmt::print("\ntolerance {:.0e}: {} iterations in one launch, {:.5f} s\n  update: {}\n",
               tolerance, s.iterations.to_vector()[0], watch.seconds(),
               example::describe(whole_solve.last_update()));

    const std::vector<double> x = s.x.to_vector();
    const double residual = relative_distance(apply_on_host(n, x), right_side);
    const double error = relative_distance(x, solution);
    fmt::print("  residual {:.1e}, error {:.1e}\n", residual, error);
    example::require(residual < 2 * tolerance, "the residual is above the tolerance");
    example::require(error < 10 * tolerance, "the solution is not the known one");
  }
  fmt::print("\n");
  example::write_graph("cg", graph);
}

}  // namespace cg

int main(int argc, char** argv) {
  std::size_t n = 96;
  const example::number_option options[] = {{"--size", "points along each edge", n, 8, 2, 512}};
  return example::run(argc, argv, "cg", "Solves a 3-D Poisson problem by conjugate gradients.",
                      options, [&](const example::settings& settings) { cg::solve(settings, n); });
}
