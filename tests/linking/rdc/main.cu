#include <vector>

#include "other.hpp"

int main() {
  const heddle::backend where = heddle::best_backend();
  heddle::buffer<int> values{where, 100};
  const heddle::var<std::span<int>> x{"x", values.view()};
  fill_with_threes(where, x);

  heddle::builder b;
  b.map("square", x.read_write(), [] HEDDLE_HD(int& each) { each = square(each); });
  heddle::executable{b.build(), where}.run();
  return values.to_vector() == std::vector(100, 9) ? 0 : 1;
}
