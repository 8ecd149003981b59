// One kernel, through heddle.

#include <heddle/heddle.hpp>

int main() {
  const std::size_t n = 256;
  const heddle::backend where = heddle::best_backend();
  heddle::buffer<float> xs{where, n}, ys{where, n};

  heddle::var<float> a{"a", 2.0F};
  heddle::var<std::span<float>> x{"x", xs.view()}, y{"y", ys.view()};

  heddle::builder b{"step"};
  b.task("init", x.write(), [](heddle::recorder& r, std::span<float> x) { r.fill(x, 1.0F); });
  b.task("axpy", a.read(), x.read(), y.read_write(),
         [](heddle::recorder& r, float a, std::span<const float> x, std::span<float> y) {
           r.for_each(y.size(), [=] HEDDLE_HD(std::size_t i) { y[i] += a * x[i]; });
         });

  heddle::executable step{b.build(), where};
  step.run();
  a.set(3.0F);
  step.run();
  return ys.to_vector().back() == 5.0F ? 0 : 1;
}
