#include <limits>

#include <heddle/dag/order.hpp>
#include <heddle/dot/read.hpp>

#include "support.hpp"

namespace dag_test {
namespace {

using heddle::order_by;

/// Scans all nodes for the ready one with the highest `priority(node, order so far)`.
template <class Priority>
node_list greedy_order(const matrix& joined, Priority priority) {
  node_list placed;
  std::vector<bool> done(joined.size());
  while (placed.size() < joined.size()) {
    std::size_t best = joined.size();
    for (std::size_t node = 0; node < joined.size(); ++node) {
      bool ready = !done[node];
      for (std::size_t from = 0; from < joined.size(); ++from) {
        ready = ready && (done[from] || !joined[from][node]);
      }
      if (ready && (best == joined.size() || priority(node, placed) > priority(best, placed))) {
        best = node;
      }
    }
    done[best] = true;
    placed.push_back(node_at(best));
  }
  return placed;
}

std::ptrdiff_t place_of(const node_list& sequence, node_id node) {
  return std::ranges::find(sequence, node) - sequence.begin();
}

}  // namespace

TEST_CASE("each order takes the ready node that its rule names") {
  for (std::uint32_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const dag g = random_dag(seed, {.carried = true});
    const edge_kind mask = mask_for(seed);
    const matrix joined = direct(g, mask);
    const std::vector<double> zero(g.node_count());
    std::vector<double> shallow = zero;
    std::vector<double> height = zero;
    std::vector<double> ahead = zero;
    std::vector<double> own = zero;
    for (const node_list& path : all_paths(joined)) {
      const std::size_t first = to_index(path.front());
      const auto length = static_cast<double>(path.size());
      shallow[to_index(path.back())] = std::min(shallow[to_index(path.back())], -length);
      height[first] = std::max(height[first], length);
      ahead[first] = std::max(ahead[first], cost_of(g, path));
      own[first] = g.cost(path.front());
    }
    const auto by = [&](const std::vector<double>& priority) {
      return greedy_order(joined, [&](std::size_t at, const node_list&) { return priority[at]; });
    };
    const auto released_at = [&](std::size_t node, const node_list& placed) {
      std::size_t last = placed.size();
      while (last > 0 && !joined[to_index(placed[last - 1])][node]) --last;
      return last;
    };
    REQUIRE(order(g, order_by::declaration, mask) == by(zero));
    REQUIRE(order(g, order_by::topological, mask) == greedy_order(joined, released_at));
    REQUIRE(order(g, order_by::asap, mask) == by(shallow));
    REQUIRE(order(g, order_by::alap, mask) == by(height));
    REQUIRE(order(g, order_by::critical_path, mask) == by(ahead));
    REQUIRE(order(g, own, mask) == by(own));
  }
}

TEST_CASE("the mixed order puts a carried edge's target first unless that makes a cycle") {
  int impossible = 0;
  for (std::uint32_t seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    const dag g = random_dag(seed, {.nodes = 14, .density = 3, .carried = true});
    const edge_kind mask = mask_for(seed);
    const node_list sequence = order(g, order_by::mixed, mask);
    REQUIRE(std::ranges::is_permutation(sequence, order(g, order_by::declaration, mask)));
    matrix honoured = direct(g, mask);
    std::vector<edge> unmet;
    bool valid = true;
    for (const edge& link : g.edges()) {
      if (!has_any(link.kinds, mask) || link.from == link.to) continue;
      const bool forward = place_of(sequence, link.from) < place_of(sequence, link.to);
      if (link.distance == 0) {
        valid = valid && forward;
      } else if (forward) {
        unmet.push_back(link);
      } else {
        honoured[to_index(link.to)][to_index(link.from)] = true;
      }
    }
    REQUIRE(valid);
    const matrix reach = closure(honoured);
    for (const edge& link : unmet) REQUIRE(reach[to_index(link.from)][to_index(link.to)]);
    impossible += unmet.empty() ? 0 : 1;
  }
  CHECK(impossible > 100);
}

TEST_CASE("the mixed order is ALAP but for recurrences") {
  for (std::uint32_t seed = 0; seed < 50; ++seed) {
    const dag g = random_dag(seed);
    REQUIRE(order(g, order_by::mixed) == order(g, order_by::alap));
  }
  const dag g = heddle::parse_dot(
      "digraph { a -> b -> c -> d; late -> d; count -> d; count -> count [distance=1] }");
  CHECK(names_of(g, order(g, order_by::alap)) == "a b c late count d");
  CHECK(names_of(g, order(g, order_by::mixed)) == "count a b c late d");
}

TEST_CASE("the mixed order places what a decision steers before the decision") {
  const dag g = heddle::parse_dot(R"(digraph {
    residual -> decide -> report; load -> scale -> weights;
    decide -> residual [distance=1]; decide -> weights [distance=1] })");
  CHECK(names_of(g, order(g, order_by::alap)) == "residual load decide scale report weights");
  CHECK(names_of(g, order(g, order_by::mixed)) == "residual load scale weights decide report");
}

TEST_CASE("a synthetic node does not hold up the declaration order") {
  dag g;
  for (const char* name : {"a", "b", "c"}) g.add_node(name);
  const node_id join = g.add_node("join", {.cost = 0, .synthetic = true});
  g.add_edge(node_id{0}, join);
  g.add_edge(join, node_id{1});
  CHECK(names_of(g, order(g, order_by::declaration)) == "a join b c");
}

TEST_CASE("order refuses cycles and bad priorities") {
  dag g = chain(2);
  CHECK_THROWS_MATCHES(order(g, std::vector{1.0}), heddle::usage_error, says("but 1 priorities"));
  CHECK_THROWS_MATCHES(order(g, std::vector{1.0, std::numeric_limits<double>::quiet_NaN()}),
                       heddle::usage_error, says("task \"1\" is not a number"));
  g.add_edge(node_id{1}, node_id{1});
  CHECK_THROWS_MATCHES(order(g, order_by::mixed), heddle::cycle_error, says("1 -(data)-> 1"));
}

}  // namespace dag_test
