#include <heddle/heddle.hpp>

#include "libraries.hpp"

namespace {

float seen_gain = 0;

// The other library has a type of this name too.
struct local {
  float step;
};

heddle::graph make_graph() {
  const heddle::var<float> gain{"gain", 2.0F};
  const heddle::var<cell> origin{"origin", cell{3, 4}};
  const heddle::var<local> own{"own", local{0.5F}};
  heddle::builder b;
  b.task("keep", own.read());
  b.host("read", gain.read(), origin.read(), [](float value, cell) { seen_gain = value; });
  return b.build();
}

}  // namespace

const heddle::graph& made_graph() {
  static const heddle::graph made = make_graph();
  return made;
}

float run_made_graph() {
  static heddle::cpu_executable step{made_graph()};
  step.run();
  return seen_gain;
}
