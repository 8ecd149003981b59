#pragma once

#include <cmath>
#include <cstddef>
#include <span>

#include <heddle/heddle.hpp>

namespace cholesky {

// A tile is square and column-major.
using input = std::span<const double>;
using output = std::span<double>;
using workspace = std::span<std::byte>;

/// Records the four operations on tiles, named as in BLAS and LAPACK. Only the lower triangle of a
/// tile on the diagonal counts.
class tile_operations {
public:
  virtual ~tile_operations() = default;

  [[nodiscard]] virtual std::size_t workspace_bytes() const = 0;

  /// a = L, where L L' = a. `status` becomes 0, or the number of the first bad pivot.
  virtual void potrf(heddle::recorder& r, output a, int* status, workspace work) const = 0;
  /// b = b inverse(l')
  virtual void trsm(heddle::recorder& r, input l, output b, workspace work) const = 0;
  /// c -= a a'
  virtual void syrk(heddle::recorder& r, input a, output c, workspace work) const = 0;
  /// c -= a b'
  virtual void gemm(heddle::recorder& r, input a, input b, output c, workspace work) const = 0;
};

/// Each operation takes one thread; the parallelism is among the tiles.
class plain_loops final : public tile_operations {
public:
  explicit plain_loops(std::size_t side) : side_{side} {}

  [[nodiscard]] std::size_t workspace_bytes() const override { return 0; }

  void potrf(heddle::recorder& r, output a, int* status, workspace /*work*/) const override {
    r.host([=, n = side_] {
      *status = 0;
      for (std::size_t j = 0; j < n; ++j) {
        subtract_columns(n, a, a, j, a, j, j);
        if (!(a[j * n + j] > 0)) {
          *status = static_cast<int>(j + 1);
          return;
        }
        const double pivot = std::sqrt(a[j * n + j]);
        for (std::size_t i = j; i < n; ++i) a[j * n + i] /= pivot;
      }
    });
  }

  void trsm(heddle::recorder& r, input l, output b, workspace /*work*/) const override {
    r.host([=, n = side_] {
      for (std::size_t j = 0; j < n; ++j) {
        subtract_columns(n, b, l, j, b, j, 0);
        for (std::size_t i = 0; i < n; ++i) b[j * n + i] /= l[j * n + j];
      }
    });
  }

  void syrk(heddle::recorder& r, input a, output c, workspace /*work*/) const override {
    r.host([=, n = side_] {
      for (std::size_t j = 0; j < n; ++j) subtract_columns(n, a, a, n, c, j, j);
    });
  }

  void gemm(heddle::recorder& r, input a, input b, output c, workspace /*work*/) const override {
    r.host([=, n = side_] {
      for (std::size_t j = 0; j < n; ++j) subtract_columns(n, a, b, n, c, j, 0);
    });
  }

private:
  /// c(i, j) -= a(i, k) b(j, k), for each k below `columns` and each i from `first_row` on.
  static void subtract_columns(std::size_t n, input a, input b, std::size_t columns, output c,
                               std::size_t j, std::size_t first_row) {
    for (std::size_t k = 0; k < columns; ++k) {
      const double factor = b[k * n + j];
      for (std::size_t i = first_row; i < n; ++i) c[j * n + i] -= factor * a[k * n + i];
    }
  }

  std::size_t side_;
};

}  // namespace cholesky
