#include <heddle/heddle.hpp>

#include <cstddef>
#include <span>
#include <string>

int main() {
  const heddle::backend where = heddle::best_backend();
  constexpr std::size_t n = 64;
  heddle::buffer<float> xs{where, n};
  heddle::buffer<float> ys{where, n};

  heddle::var<float> a{"a", 2.0f};
  heddle::var<std::span<float>> x{"x", xs.view()};
  heddle::var<std::span<float>> y{"y", ys.view()};

  heddle::builder b{"step"};
  b.task("init", x.write(), [](heddle::recorder& r, std::span<float> out) { r.fill(out, 1.0f); });
  b.task("axpy", a.read(), x.read(), y.read_write(),
         [](heddle::recorder& r, float scale, std::span<const float> in, std::span<float> out) {
           r.for_each(out.size(), [=] HEDDLE_HD(std::size_t i) { out[i] += scale * in[i]; });
         });
  const heddle::graph g = b.build();

  heddle::executable step{g, where};
  step.run();
  a.set(3.0f);
  step.run();

  return heddle::to_dot(g).find("axpy") == std::string::npos ? 1 : 0;
}
