#include <heddle/dag/paths.hpp>

#include "support.hpp"

namespace dag_test {

TEST_CASE("levels, slack, span and the critical path agree with all paths") {
  for (std::uint32_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    const dag g = random_dag(seed, {.density = 3, .carried = true});
    const edge_kind mask = mask_for(seed);
    const matrix joined = direct(g, mask);
    std::vector<std::uint32_t> level(g.node_count());
    std::vector<double> through(g.node_count());
    double work = 0;
    for (const node_list& path : all_paths(joined)) {
      if (path.size() == 1) work += g.cost(path[0]);
      for (std::uint32_t at = 0; at < path.size(); ++at) {
        const std::size_t node = to_index(path[at]);
        level[node] = std::max(level[node], at);
        through[node] = std::max(through[node], cost_of(g, path));
      }
    }
    const double span = std::ranges::max(through);
    for (double& each : through) each = span - each;

    REQUIRE(levels(g, mask) == level);
    REQUIRE(slack(g, mask) == through);
    const heddle::work_span measure = work_and_span(g, mask);
    REQUIRE(measure.work == work);
    REQUIRE(measure.span == span);
    REQUIRE(measure.parallelism == (span > 0 ? work / span : 0));
    const node_list path = critical_path(g, mask);
    REQUIRE(is_path(joined, path));
    REQUIRE(cost_of(g, path) == span);
  }
}

TEST_CASE("rounding leaves no slack on the critical path") {
  dag g = chain(100);
  for (std::size_t at = 0; at < 100; ++at) g.set_cost(node_at(at), 0.1 * static_cast<double>(at));
  CHECK(slack(g) == std::vector<double>(100, 0.0));
}

TEST_CASE("a synthetic node adds no level") {
  dag g;
  const node_id first = g.add_node("first");
  const node_id second = g.add_node("second");
  const node_id join = g.add_node("join", {.cost = 0, .synthetic = true});
  g.add_edge(first, join);
  g.add_edge(join, second);
  CHECK(levels(g)[to_index(second)] == 1);
}

}  // namespace dag_test
