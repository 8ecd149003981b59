#include <heddle/dag/feeder.hpp>
#include <heddle/dag/makespan.hpp>
#include <heddle/dot/read.hpp>

#include "support.hpp"

namespace dag_test {
namespace {

/// The list schedule of `estimate_makespan`, by a clock that ticks in the half units of the costs.
double ticking_makespan(const dag& g, const matrix& joined, std::size_t workers) {
  std::vector<double> ahead(g.node_count());
  for (const node_list& path : all_paths(joined)) {
    ahead[to_index(path[0])] = std::max(ahead[to_index(path[0])], cost_of(g, path));
  }
  constexpr double never = 1e9;
  std::vector<double> end(g.node_count(), never);
  double now = 0;
  while (std::ranges::max(end) == never) {
    const auto busy =
        std::ranges::count_if(end, [&](double at) { return at > now && at != never; });
    std::size_t best = end.size();
    for (std::size_t node = 0; node < end.size(); ++node) {
      bool ready = end[node] == never;
      for (std::size_t from = 0; from < end.size(); ++from) {
        ready = ready && (!joined[from][node] || end[from] <= now);
      }
      if (ready && g.cost(node_at(node)) == 0) {
        best = node;
        break;
      }
      if (ready && std::cmp_less(busy, workers) &&
          (best == end.size() || ahead[node] > ahead[best])) {
        best = node;
      }
    }
    if (best == end.size()) {
      now += 0.5;
    } else {
      end[best] = now + g.cost(node_at(best));
    }
  }
  return std::ranges::max(end);
}

}  // namespace

TEST_CASE("a feeder offers exactly the nodes whose parents have finished") {
  for (std::uint32_t seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    const dag g = random_dag(seed, {.density = 4, .carried = true});
    const matrix joined = direct(g, mask_for(seed));
    heddle::feeder tasks{g, mask_for(seed)};
    std::vector<bool> finished(g.node_count());
    for (std::size_t round = 0; round < g.node_count(); ++round) {
      REQUIRE_FALSE(tasks.done());
      node_list ready;
      for (std::size_t node = 0; node < g.node_count(); ++node) {
        node_list parents;
        for (std::size_t from = 0; from < g.node_count(); ++from) {
          if (joined[from][node] && !finished[from]) parents.push_back(node_at(from));
        }
        REQUIRE(tasks.unreleased_parents(node_at(node)) == parents);
        if (parents.empty() && !finished[node]) ready.push_back(node_at(node));
      }
      node_list taken;
      while (const auto node = tasks.take()) taken.push_back(*node);
      REQUIRE(std::ranges::is_permutation(taken, ready));
      const node_id chosen = taken[(seed + round) % taken.size()];
      tasks.finish(chosen);
      finished[to_index(chosen)] = true;
      for (const node_id node : taken) {
        if (node != chosen) tasks.put_back(node);
      }
    }
    REQUIRE(tasks.done());
    REQUIRE_FALSE(tasks.take());
  }
}

TEST_CASE("a feeder outlives its graph, queues what is put back, and names misuse") {
  using heddle::usage_error;
  heddle::feeder tasks{heddle::parse_dot("digraph { a; b; a -> c }")};
  const node_id a{0};
  CHECK_THROWS_MATCHES(tasks.finish(a), usage_error, says("task \"a\": it has not been taken"));
  REQUIRE(tasks.take() == a);
  tasks.put_back(a);
  CHECK_THROWS_MATCHES(tasks.put_back(a), usage_error, says("cannot put back task \"a\""));
  CHECK(tasks.take() == node_id{1});
  REQUIRE(tasks.take() == a);
  tasks.finish(a);
  CHECK_THROWS_MATCHES(tasks.finish(a), usage_error, says("has already finished"));
  CHECK_THROWS_MATCHES(tasks.finish(node_id{3}), usage_error, says("no node 3"));
  CHECK_THROWS_AS(heddle::feeder{heddle::parse_dot("digraph { a -> b -> a }")},
                  heddle::cycle_error);
}

TEST_CASE("the makespan is that of a list schedule") {
  for (std::uint32_t seed = 0; seed < 200; ++seed) {
    const std::size_t workers = 1 + seed % 3;
    CAPTURE(seed);
    const dag g = random_dag(seed, {.nodes = 12, .carried = true});
    const edge_kind mask = mask_for(seed);
    REQUIRE(estimate_makespan(g, workers, mask) == ticking_makespan(g, direct(g, mask), workers));
    REQUIRE(estimate_makespan(g, 1, mask) == work_and_span(g, mask).work);
    REQUIRE(estimate_makespan(g, 12, mask) == work_and_span(g, mask).span);
  }
  CHECK_THROWS_MATCHES(estimate_makespan(chain(1), 0), heddle::usage_error, says("one worker"));
}

}  // namespace dag_test
