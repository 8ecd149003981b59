#include <heddle/heddle.hpp>

int main() {
  const heddle::backend where = heddle::best_backend();
  heddle::buffer<bool> flags{where, 3};
  const heddle::var<std::span<bool>> flag{"flag", flags.view()};
  heddle::builder b;
  b.map("raise", flag.write(), [] HEDDLE_HD(bool& each) { each = true; });
  const heddle::graph g = b.build();
  heddle::executable step{g, where};
  step.run();

  const bool drawn = !heddle::to_dot(b).empty() && !heddle::to_dot(g).empty() &&
                     !heddle::to_dot(step).empty() && g.structure().node_count() == 1;
  return drawn && flags.to_vector() == std::vector<bool>(3, true) ? 0 : 1;
}
