#include <heddle/reduce.hpp>

int main() {
  const heddle::backend where = heddle::best_backend();
  heddle::buffer<int> result{where, 1};
  const heddle::var<std::span<int>> sum{"sum", result.view()};
  heddle::builder b;
  b.task("sum", sum.write(), [](heddle::recorder& r, std::span<int> to) {
    r.transform_reduce(to, 100, 0, heddle::plus{},
                       [] HEDDLE_HD(std::size_t i) { return static_cast<int>(i); });
  });
  heddle::executable{b.build(), where}.run();
  return where.is_cuda() == (HEDDLE_HAS_CUDA == 1) && result.to_vector()[0] == 4950 ? 0 : 1;
}
