#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <heddle/dot/read.hpp>
#include <heddle/dot/write.hpp>

#include "../dag/support.hpp"

namespace dag_test {

using heddle::parse_dot;

/// The value of an attribute of a node or an edge, with the graph's defaults applied.
template <class Id>
std::string attribute_of(const dag& g, Id id, std::string_view name) {
  const heddle::attribute* found = find_attribute(g.attributes(id), name);
  if (found == nullptr) {
    found =
        find_attribute(std::is_same_v<Id, node_id> ? g.node_defaults() : g.edge_defaults(), name);
  }
  return found != nullptr ? found->value : "";
}

inline std::vector<double> costs_of(const dag& g) {
  std::vector<double> costs(g.node_count());
  for (std::size_t at = 0; at < costs.size(); ++at) costs[at] = g.cost(node_at(at));
  return costs;
}

inline void require_same(const dag& a, const dag& b) {
  REQUIRE(a.name() == b.name());
  REQUIRE(a.attributes() == b.attributes());
  REQUIRE(a.node_defaults() == b.node_defaults());
  REQUIRE(a.edge_defaults() == b.edge_defaults());
  REQUIRE(a.node_count() == b.node_count());
  for (std::size_t at = 0; at < a.node_count(); ++at) {
    const node_id node = node_at(at);
    REQUIRE(a.name(node) == b.name(node));
    REQUIRE(a.cost(node) == b.cost(node));
    REQUIRE(a.when(node) == b.when(node));
    REQUIRE(a.synthetic(node) == b.synthetic(node));
    REQUIRE(a.attributes(node) == b.attributes(node));
  }
  REQUIRE(std::ranges::equal(a.edges(), b.edges()));
  for (std::size_t at = 0; at < a.edges().size(); ++at) {
    REQUIRE(a.variables(edge_at(at)) == b.variables(edge_at(at)));
    REQUIRE(a.when(edge_at(at)) == b.when(edge_at(at)));
    REQUIRE(a.attributes(edge_at(at)) == b.attributes(edge_at(at)));
  }
  REQUIRE(a.subgraphs().size() == b.subgraphs().size());
  for (std::size_t at = 0; at < a.subgraphs().size(); ++at) {
    REQUIRE(a.subgraphs()[at].name == b.subgraphs()[at].name);
    REQUIRE(a.subgraphs()[at].parent == b.subgraphs()[at].parent);
    REQUIRE(a.subgraphs()[at].attributes == b.subgraphs()[at].attributes);
    REQUIRE(a.subgraphs()[at].members == b.subgraphs()[at].members);
  }
}

inline void require_round_trip(const dag& g) { require_same(g, parse_dot(to_dot(g))); }

}  // namespace dag_test
