#include <heddle/analysis.hpp>

heddle::graph make_graph();

int main() {
  const heddle::graph g = make_graph();
  const bool ordered = heddle::order(g.structure(), heddle::order_by::critical_path).size() == 2;
  // The next launch's write waits for this one's read, so the two tasks form a cycle.
  return ordered && g.task_count() == 2 && heddle::min_interval(heddle::loop_carried(g)) == 2 ? 0
                                                                                              : 1;
}
