#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include <heddle/dag/adjacency.hpp>
#include <heddle/dag/components.hpp>
#include <heddle/dag/cycles.hpp>
#include <heddle/dag/dag.hpp>

namespace heddle {

/// A cycle through loop-carried edges. `edges[i]` leads from `nodes[i]` to the next node.
struct recurrence {
  std::vector<node_id> nodes{};
  std::vector<edge_id> edges{};
  double cost = 0;
  std::uint64_t distance = 0;
  double interval = 0;    ///< Cost over distance.
  double throughput = 0;  ///< Distance over cost; infinite if the cost is 0.
};

namespace detail {

/// Howard's policy iteration for the cycle with the largest ratio of cost to distance. Each node on
/// a cycle follows one of its edges; the choices improve until none can.
class ratio_search {
public:
  ratio_search(const dag& g, edge_kind mask)
      : graph_{&g},
        edges_{recurrent_edges(g, mask)},
        policy_(g.node_count(), unset),
        values_(g.node_count()) {
    const auto produce = [&](auto put) {
      for (const edge_id id : edges_) put(to(id), id);
    };
    incoming_ = compressed_rows<edge_id>::gather(g.node_count(), produce);
    for (const edge_id id : edges_) {
      if (policy_[from(id)] == unset) policy_[from(id)] = id;
    }
  }

  [[nodiscard]] std::optional<recurrence> find() && {
    if (edges_.empty()) return std::nullopt;
    evaluate();
    while (spread_best_cycles() || improve_paths()) evaluate();
    return cycle_from(anchors_.front());
  }

private:
  static constexpr edge_id unset{no_index};

  /// The cycle that a node leads to, and the path from the node to that cycle's anchor.
  struct value {
    std::size_t anchor = 0;
    long double ratio = 0;
    long double cost = 0;
    long double distance = 0;
  };

  [[nodiscard]] const edge& link(edge_id id) const { return graph_->edges()[to_index(id)]; }
  [[nodiscard]] std::size_t from(edge_id id) const { return to_index(link(id).from); }
  [[nodiscard]] std::size_t to(edge_id id) const { return to_index(link(id).to); }

  [[nodiscard]] value through(edge_id id) const {
    const value& rest = values_[to(id)];
    return {rest.anchor, rest.ratio, rest.cost + graph_->cost(link(id).from),
            rest.distance + link(id).distance};
  }

  // A cycle's anchor is its lowest node, so that a cycle which stays keeps its values. The
  // iteration relies on that to end.
  void add_cycle(std::size_t member) {
    std::size_t anchor = member;
    for (std::size_t at = to(policy_[member]); at != member; at = to(policy_[at])) {
      anchor = std::min(anchor, at);
    }
    long double cost = graph_->cost(node_at(anchor));
    long double distance = link(policy_[anchor]).distance;
    for (std::size_t at = to(policy_[anchor]); at != anchor; at = to(policy_[at])) {
      cost += graph_->cost(node_at(at));
      distance += link(policy_[at]).distance;
    }
    values_[anchor] = {anchor, cost / distance, 0, 0};
    anchors_.push_back(anchor);
  }

  void evaluate() {
    anchors_.clear();
    std::vector<std::uint32_t> walk(policy_.size(), no_index);
    for (std::uint32_t start = 0; start < policy_.size(); ++start) {
      if (policy_[start] == unset) continue;
      std::size_t at = start;
      for (; walk[at] == no_index; at = to(policy_[at])) walk[at] = start;
      if (walk[at] == start) add_cycle(at);
    }
    std::sort(anchors_.begin(), anchors_.end(), [&](std::size_t a, std::size_t b) {
      return values_[a].ratio != values_[b].ratio ? values_[a].ratio > values_[b].ratio : a < b;
    });
    search_from_anchors([&](edge_id id) {
      if (policy_[from(id)] != id) return false;
      values_[from(id)] = through(id);
      return true;
    });
  }

  /// Searches backwards from each anchor, best first, along the edges that `follow` accepts.
  template <class Follow>
  void search_from_anchors(Follow follow) {
    std::vector<bool> seen(policy_.size());
    reached_.clear();
    for (const std::size_t anchor : anchors_) {
      if (seen[anchor]) continue;
      seen[anchor] = true;
      reached_.push_back(anchor);
      for (std::size_t at = reached_.size() - 1; at < reached_.size(); ++at) {
        for (const edge_id id : incoming_[reached_[at]]) {
          if (seen[from(id)] || !follow(id)) continue;
          seen[from(id)] = true;
          reached_.push_back(from(id));
        }
      }
    }
  }

  /// Leads every node to the best cycle of its component.
  bool spread_best_cycles() {
    bool changed = false;
    search_from_anchors([&](edge_id id) {
      if (values_[from(id)].anchor != values_[to(id)].anchor) {
        values_[from(id)].anchor = values_[to(id)].anchor;
        policy_[from(id)] = id;
        changed = true;
      }
      return true;
    });
    return changed;
  }

  /// Nodes near an anchor go first, and one that gains after its turn gets a few more turns.
  /// Without them a gain would travel towards the anchor by one edge in each iteration.
  bool improve_paths() {
    // Above the rounding error of the longest path, so that ties cannot alternate for ever.
    const long double tolerance = 4 * static_cast<long double>(reached_.size() + 16) *
                                  std::numeric_limits<long double>::epsilon();
    bool changed = false;
    std::vector<std::uint8_t> turns_left(policy_.size(), 3);
    std::vector<bool> queued(policy_.size(), true);
    for (std::size_t at = 0; at < reached_.size(); ++at) {
      const std::size_t node = reached_[at];
      queued[node] = false;
      --turns_left[node];
      for (const edge_id id : incoming_[node]) {
        const value offered = through(id);
        value& held = values_[from(id)];
        const long double gain =
            (offered.cost - held.cost) - held.ratio * (offered.distance - held.distance);
        const long double scale =
            offered.cost + held.cost + held.ratio * (offered.distance + held.distance);
        if (gain <= tolerance * scale) continue;
        changed = changed || policy_[from(id)] != id;
        policy_[from(id)] = id;
        held = offered;
        if (queued[from(id)] || turns_left[from(id)] == 0) continue;
        queued[from(id)] = true;
        reached_.push_back(from(id));
      }
    }
    return changed;
  }

  [[nodiscard]] recurrence cycle_from(std::size_t anchor) const {
    recurrence found;
    for (std::size_t at = anchor; at != anchor || found.nodes.empty(); at = to(policy_[at])) {
      found.nodes.push_back(node_at(at));
      found.edges.push_back(policy_[at]);
      found.cost += graph_->cost(node_at(at));
      found.distance += link(policy_[at]).distance;
    }
    const auto distance = static_cast<double>(found.distance);
    found.interval = found.cost / distance;
    found.throughput =
        found.cost > 0 ? distance / found.cost : std::numeric_limits<double>::infinity();
    return found;
  }

  const dag* graph_;
  std::vector<edge_id> edges_;
  compressed_rows<edge_id> incoming_;
  std::vector<edge_id> policy_;
  std::vector<value> values_;
  std::vector<std::size_t> anchors_;  // One for each cycle of the policy, best first.
  std::vector<std::size_t> reached_;
};

}  // namespace detail

/// The cycle with the largest ratio of cost to distance, from its lowest node; nothing if there is
/// no cycle. One of distance 0 throws `cycle_error`.
[[nodiscard]] inline std::optional<recurrence> critical_cycle(const dag& g,
                                                              edge_kind mask = edge_kind::all) {
  (void)detail::sort_or_throw(g, detail::ordering_adjacency(g, mask), mask);
  return detail::ratio_search{g, mask}.find();
}

/// The least time between the starts of iterations that any number of workers can sustain: the
/// interval of `critical_cycle`, or 0 if there is none.
[[nodiscard]] inline double min_interval(const dag& g, edge_kind mask = edge_kind::all) {
  const std::optional<recurrence> cycle = critical_cycle(g, mask);
  return cycle ? cycle->interval : 0;
}

}  // namespace heddle
