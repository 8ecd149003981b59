// A file that nvcc compiles, in a program whose definitions the host compiler built. It has no CUDA
// backend, and must link all the same.

#include <heddle/heddle.hpp>

__global__ void never_launched(int* /*data*/) {}

int main() {
  heddle::buffer<int> cells{heddle::cpu_backend(), 6};
  const heddle::var<std::span<int>> x{"x", cells.view()};
  heddle::builder b;
  b.task("number", x.write(), [](heddle::recorder& r, std::span<int> to) {
    r.for_each(to.size(), [=] HEDDLE_HD(std::size_t i) { to[i] = 1; });
    r.for_each(2, 3, [=] HEDDLE_HD(std::size_t row, std::size_t i) { to[3 * row + i] += 2; });
    if (!r.target().is_cuda()) return;
    heddle::launch_kernel(r, never_launched, {.grid = 1, .block = 1}, to.data());
    heddle::record_event(r, nullptr);
  });
  b.map("double", x.read_write(), [] HEDDLE_HD(int& cell) { cell *= 2; });
  heddle::cpu_executable{b.build()}.run();
  return cells.to_vector().back() == 6 ? 0 : 1;
}
