#include <heddle/implementation.hpp>

heddle::graph make_graph();

int main() {
  heddle::cpu_executable step{make_graph()};
  step.run();
  return step.done() ? 0 : 1;
}
