#include "other.hpp"

HEDDLE_HD int square(int value) { return value * value; }

void fill_with_threes(heddle::backend where, const heddle::var<std::span<int>>& x) {
  heddle::builder b;
  b.task("fill", x.write(), [](heddle::recorder& r, std::span<int> to) { r.fill(to, 3); });
  heddle::executable{b.build(), where}.run();
}
