#pragma once

#include <cstddef>

// The loops that heddle and OpenMP both run.

namespace bench {

/// Bound by memory.
struct triad {
  void operator()(std::size_t i) const { out[i] = x[i] + 3 * y[i]; }

  float* out;
  const float* x;
  const float* y;
};

/// Bound by arithmetic.
struct polynomial {
  void operator()(std::size_t i) const {
    float sum = y[i];
#pragma GCC unroll 16
    for (int term = 0; term < 16; ++term) sum = sum * x[i] + 0.25F;
    out[i] = sum;
  }

  float* out;
  const float* x;
  const float* y;
};

/// Five points, over the interior of a square grid.
struct laplacian {
  void operator()(std::size_t row, std::size_t column) const {
    const std::size_t i = (row + 1) * side + column + 1;
    out[i] = x[i - side] + x[i - 1] + x[i + 1] + x[i + side] - 4 * x[i];
  }

  float* out;
  const float* x;
  std::size_t side;
};

void openmp_for(int threads, std::size_t count, triad body);
void openmp_for(int threads, std::size_t count, polynomial body);
void openmp_for(int threads, std::size_t rows, std::size_t columns, laplacian body);

}  // namespace bench
