#include <heddle/cuda/nvtx.hpp>

int main() {
  const heddle::executable_options options{.ranges = heddle::nvtx_ranges};
  options.ranges.push("range");
  options.ranges.pop();
}
