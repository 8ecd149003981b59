#include <heddle/analysis.hpp>

#include "support.hpp"

namespace dag_test {

TEST_CASE("every analysis takes an empty graph") {
  const dag g;
  CHECK(g.edge_count() == 0);
  CHECK_FALSE(g.find(""));
  CHECK_FALSE(find_cycle(g));
  CHECK(transitive_reduction(g).node_count() == 0);
  CHECK(order(g, heddle::order_by::mixed).empty());
  CHECK(slack(g).empty());
  CHECK(critical_path(g).empty());
  CHECK(work_and_span(g).parallelism == 0);
  CHECK(heddle::feeder{g}.done());
  CHECK(estimate_makespan(g, 3) == 0);
  CHECK(strong_components(g).empty());
  CHECK(back_edges(g).empty());
  CHECK(min_interval(g) == 0);
}

TEST_CASE("no search recurses along a long path") {
  constexpr std::size_t length = 100'000;
  dag ring = chain(length);
  const heddle::edge_id closing = ring.add_edge(node_at(length - 1), node_id{0});
  CHECK(find_cycle(ring).value().size() == length);
  CHECK(strong_components(ring).size() == 1);
  CHECK(back_edges(ring) == std::vector{closing});
  CHECK(min_interval(carry_back_edges(ring)) == length);
}

}  // namespace dag_test
