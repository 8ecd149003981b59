#include <iostream>
#include <span>
#include <string_view>
#include <vector>

#include <heddle/heddle.hpp>

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view{argv[1]} != "--quick") {
    std::cout << "usage: saxpy\n\nComputes y += a * x twice, and prints the graph as DOT.\n";
    return std::string_view{argv[1]} == "--help" ? 0 : 2;
  }

  constexpr std::size_t n = 1000;
  const heddle::backend where = heddle::best_backend();  // CUDA if built by nvcc and a GPU answers
  heddle::buffer<float> xs{where, n}, ys{where, n};      // zeroed

  heddle::var<float> a{"a", 2.0f};
  heddle::var<std::span<float>> x{"x", xs.view()}, y{"y", ys.view()};

  heddle::builder b{"step"};
  b.task("init", x.write(), [](heddle::recorder& r, std::span<float> xv) { r.fill(xv, 1.0f); });
  b.task("axpy", a.read(), x.read(), y.read_write(),
         [](heddle::recorder& r, float av, std::span<const float> xv, std::span<float> yv) {
           r.for_each(yv.size(), [=] HEDDLE_HD(std::size_t i) { yv[i] += av * xv[i]; });
         });
  const heddle::graph g = b.build();  // derives the edges

  heddle::executable step{g, where};
  step.run();
  a.set(3.0f);  // only "axpy" uses a
  step.run();   // records one task again, and patches one node

  std::cerr << "backend: " << where.name() << '\n';
  std::cout << heddle::to_dot(g);
  return ys.to_vector() == std::vector(n, 5.0f) ? 0 : 1;
}
