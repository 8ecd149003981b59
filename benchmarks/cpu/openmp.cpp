#include "cpu/loop_bodies.hpp"

namespace bench {
namespace {

template <class Body>
void parallel_for(int threads, std::size_t count, Body body) {
#pragma omp parallel for simd schedule(static) num_threads(threads) firstprivate(body)
  for (std::size_t i = 0; i < count; ++i) body(i);
}

}  // namespace

void openmp_for(int threads, std::size_t count, triad body) { parallel_for(threads, count, body); }

void openmp_for(int threads, std::size_t count, polynomial body) {
  parallel_for(threads, count, body);
}

void openmp_for(int threads, std::size_t rows, std::size_t columns, laplacian body) {
#pragma omp parallel for schedule(static) num_threads(threads) firstprivate(body)
  for (std::size_t row = 0; row < rows; ++row) {
#pragma omp simd
    for (std::size_t column = 0; column < columns; ++column) body(row, column);
  }
}

}  // namespace bench
