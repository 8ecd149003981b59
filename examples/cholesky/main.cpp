// Cholesky factorisation by tiles. The tasks are declared in the order of the textbook's loops, on
// slices of one variable, and heddle finds which of them can run at once.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <fmt/core.h>
#include <heddle/heddle.hpp>

#include "cholesky/tiles.hpp"
#include "common/arguments.hpp"
#include "common/array.hpp"
#include "common/report.hpp"

#if defined(__CUDACC__)
#include "cholesky/cuda_libraries.hpp"
#endif

namespace cholesky {

/// The tiles on and below the diagonal, one after another, row by row.
struct layout {
  std::size_t tiles;  // along the matrix's side
  std::size_t side;   // of a tile

  [[nodiscard]] std::size_t order() const { return tiles * side; }
  [[nodiscard]] std::size_t elements() const { return tile_start(tiles, 0); }
  [[nodiscard]] std::size_t tile_start(std::size_t i, std::size_t j) const {
    return (i * (i + 1) / 2 + j) * side * side;
  }

  /// Calls `use(row, column, position)` for each element on or below the diagonal.
  template <class Use>
  void each_element(Use use) const {
    for (std::size_t column = 0; column < order(); ++column) {
      for (std::size_t row = column; row < order(); ++row) {
        use(row, column, tile_start(row / side, column / side) + column % side * side + row % side);
      }
    }
  }
};

/// Overwrites the matrix A with L, where L L' = A. `ops` must outlive the graph's executables.
heddle::graph factorisation(layout shape, const tile_operations& ops,
                            const heddle::var<std::span<double>>& matrix,
                            const heddle::var<std::span<int>>& statuses) {
  heddle::builder b{"cholesky"};
  const auto tile = [&](std::size_t i, std::size_t j) {
    return matrix.slice(shape.tile_start(i, j), shape.side * shape.side);
  };
  // One workspace for all tasks would put them in a row. These share memory only where the graph
  // orders their tasks anyway.
  const auto own_workspace = [&] {
    return b.temporary<std::byte>("workspace", ops.workspace_bytes());
  };

  for (std::size_t k = 0; k < shape.tiles; ++k) {
    b.task(fmt::format("potrf {0},{0}", k), tile(k, k).read_write(), statuses.slice(k, 1).write(),
           own_workspace().write(),
           [&ops](heddle::recorder& r, output a, std::span<int> status, workspace work) {
             ops.potrf(r, a, status.data(), work);
           });
    for (std::size_t i = k + 1; i < shape.tiles; ++i) {
      b.task(fmt::format("trsm {},{}", i, k), tile(k, k).read(), tile(i, k).read_write(),
             own_workspace().write(),
             [&ops](heddle::recorder& r, input l, output a, workspace work) {
               ops.trsm(r, l, a, work);
             });
    }
    for (std::size_t i = k + 1; i < shape.tiles; ++i) {
      b.task(fmt::format("syrk {0},{0}", i), tile(i, k).read(), tile(i, i).read_write(),
             own_workspace().write(),
             [&ops](heddle::recorder& r, input a, output c, workspace work) {
               ops.syrk(r, a, c, work);
             });
      for (std::size_t j = k + 1; j < i; ++j) {
        b.task(fmt::format("gemm {},{}", i, j), tile(i, k).read(), tile(j, k).read(),
               tile(i, j).read_write(), own_workspace().write(),
               [&ops](heddle::recorder& r, input left, input right, output c, workspace work) {
                 ops.gemm(r, left, right, c, work);
               });
      }
    }
  }
  return b.build();
}

std::unique_ptr<tile_operations> operations_for([[maybe_unused]] heddle::backend where,
                                                std::size_t side) {
#if defined(__CUDACC__)
  if (where.is_cuda()) return std::make_unique<cuda_libraries>(side);
#endif
  return std::make_unique<plain_loops>(side);
}

/// The covariances of points on a line, with some noise on the diagonal: dense and positive
/// definite.
std::vector<double> covariance_matrix(layout shape) {
  std::vector<double> a(shape.elements());
  shape.each_element([&](std::size_t row, std::size_t column, std::size_t at) {
    a[at] = 1 / (1 + 0.1 * double(row - column)) + (row == column ? 0.5 : 0);
  });
  return a;
}

/// |A x - L L' x| / |A x| for an irregular x, which is far cheaper to find than A - L L'.
double residual(layout shape, input a, input l) {
  std::vector<double> x(shape.order());
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = std::cos(double(i * i));
  std::vector<double> ax(x.size()), lx(x.size()), llx(x.size());
  shape.each_element([&](std::size_t row, std::size_t column, std::size_t at) {
    ax[row] += a[at] * x[column];
    if (row != column) ax[column] += a[at] * x[row];
    lx[column] += l[at] * x[row];
  });
  shape.each_element(
      [&](std::size_t row, std::size_t column, std::size_t at) { llx[row] += l[at] * lx[column]; });
  double distance = 0;
  double length = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    distance += (ax[i] - llx[i]) * (ax[i] - llx[i]);
    length += ax[i] * ax[i];
  }
  return std::sqrt(distance / length);
}

void factorise(const example::settings& settings, layout shape) {
  const heddle::backend where = settings.backend();
  const std::unique_ptr<tile_operations> ops = operations_for(where, shape.side);
  const std::vector<double> a = covariance_matrix(shape);
  example::array<double> matrix{where, "A"};
  example::array<int> statuses{where, "statuses", shape.tiles};
  matrix.assign(a);

  const heddle::graph graph = factorisation(shape, *ops, matrix, statuses);
  heddle::executable factor{graph, where, {.serial = settings.serial}};
  fmt::print("backend: {0}; order {1} in {2} x {2} tiles; {3} tasks, {4} edges\n", where.name(),
             shape.order(), shape.tiles, graph.task_count(), graph.edge_count());
  factor.update();
  if (const heddle::temporary_usage bytes = factor.temporaries(); bytes.sum != 0) {
    fmt::print("workspaces of {} MiB fit in {} MiB\n", bytes.sum >> 20U, bytes.used >> 20U);
  }

  const example::stopwatch watch;
  factor.run();
  const double seconds = watch.seconds();
  fmt::print("{:.3f} s, {:.1f} GFLOP/s\n", seconds, std::pow(shape.order(), 3) / 3e9 / seconds);

  example::require(statuses.to_vector() == std::vector<int>(shape.tiles),
                   "a pivot is not positive");
  const double error = residual(shape, a, matrix.to_vector());
  fmt::print("residual {:.1e}\n", error);
  example::require(error < 1e-12, "the residual is too large");

  // The graph of a few tiles has the same pattern, and is small enough to read.
  const layout corner{std::min<std::size_t>(shape.tiles, 4), shape.side};
  example::write_graph("cholesky", factorisation(corner, *ops, matrix, statuses));
}

}  // namespace cholesky

int main(int argc, char** argv) {
  cholesky::layout shape{.tiles = 20, .side = 128};
  const example::number_option options[] = {
      {"--tiles", "tiles along the matrix's side", shape.tiles, 5, 1, 64},
      {"--tile", "elements along a tile's side", shape.side, 16, 1, 2048}};
  return example::run(
      argc, argv, "cholesky", "Factorises a positive definite matrix, tile by tile.", options,
      [&](const example::settings& settings) { cholesky::factorise(settings, shape); });
}
