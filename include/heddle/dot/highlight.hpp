#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <heddle/dag/dag.hpp>
#include <heddle/dag/paths.hpp>
#include <heddle/dag/subset.hpp>
#include <heddle/detail/format.hpp>

namespace heddle {

struct highlight_options {
  edge_kind mask = edge_kind::all;
  bool color_by_cost = false;  ///< Fills tasks from pale yellow at cost 0 to orange at the highest.
};

namespace detail {

/// Draws a node or an edge in bold red.
template <class Id>
void emphasise(dag& g, Id id) {
  g.set_attribute(id, {"color", "#c0262d"});
  g.set_attribute(id, {"penwidth", "2.5"});
}

inline void fill_by_share(attribute_list& own, const attribute_list& defaults, double share) {
  const auto blend = [share](double low, double high) {
    return static_cast<unsigned>(low + (high - low) * share);
  };
  const attribute* old = find_attribute(own, "style");
  if (old == nullptr) old = find_attribute(defaults, "style");
  std::string style = old != nullptr ? old->value : "";
  if (style.find("filled") == std::string::npos) style += style.empty() ? "filled" : ",filled";
  put_attribute(own, {"style", style});
  put_attribute(own, {"fillcolor", text("#{:02x}{:02x}{:02x}", blend(255, 245), blend(252, 140),
                                        blend(230, 50))});
}

[[nodiscard]] inline dag filled_by_cost(const dag& g) {
  const double highest = largest_or_zero(cost_weights(g));
  const auto fill = [&](node_id /*id*/, node_options& node) {
    if (!node.synthetic) {
      fill_by_share(node.attributes, g.node_defaults(), highest > 0 ? node.cost / highest : 0);
    }
    return true;
  };
  return edited_copy(g, fill, keep_unchanged);
}

/// The edges that order each node of `path` before the next.
[[nodiscard]] inline std::vector<edge_id> edges_along(const dag& g,
                                                      const std::vector<node_id>& path,
                                                      edge_kind mask) {
  std::vector<edge_id> found;
  for (std::size_t at = 1; at < path.size(); ++at) {
    for (const edge_id id : g.edges(path[at - 1], path[at])) {
      if (is_ordering(g.edges()[to_index(id)], mask)) found.push_back(id);
    }
  }
  return found;
}

}  // namespace detail

/// A copy, with the same ids, whose attributes draw the critical path in bold red.
[[nodiscard]] inline dag highlight_critical_path(const dag& g,
                                                 const highlight_options& options = {}) {
  const std::vector<node_id> path = critical_path(g, options.mask);
  dag drawn = options.color_by_cost ? detail::filled_by_cost(g) : g;
  for (const node_id node : path) detail::emphasise(drawn, node);
  for (const edge_id id : detail::edges_along(g, path, options.mask)) detail::emphasise(drawn, id);
  return drawn;
}

}  // namespace heddle
