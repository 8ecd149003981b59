#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include <heddle/dag/adjacency.hpp>
#include <heddle/dag/cycles.hpp>
#include <heddle/dag/dag.hpp>
#include <heddle/detail/format.hpp>
#include <heddle/detail/text.hpp>

namespace heddle {

/// Hands the nodes of a graph to an outside scheduler as their parents finish.
///
/// It keeps no reference to the graph. It is for one thread at a time, and no member waits. A
/// member that is given a node which the graph did not have throws `usage_error`.
class feeder {
public:
  /// The nodes without parents are ready at once. Throws `cycle_error` if the edges in `mask` form
  /// a cycle; loop-carried edges do not count.
  explicit feeder(const dag& g, edge_kind mask = edge_kind::all)
      : children_{detail::ordering_adjacency(g, mask)},
        parents_{detail::reversed(children_)},
        unfinished_parents_{detail::in_degrees(children_)},
        states_(g.node_count(), state::waiting),
        unfinished_{g.node_count()} {
    detail::sort_or_throw(g, children_, mask);
    names_.reserve(g.node_count());
    for (const node_id node : detail::node_ids(g.node_count())) {
      names_.push_back(g.name(node));
      if (unfinished_parents_[node] == 0) make_ready(node);
    }
  }

  /// The node that has been ready longest, or nothing if none is ready.
  [[nodiscard]] std::optional<node_id> take() {
    if (ready_.empty()) return std::nullopt;
    const node_id node = ready_.front();
    ready_.pop_front();
    HEDDLE_ASSERT(states_[node] == state::ready);
    states_[node] = state::taken;
    return node;
  }

  /// Makes a taken node ready again, behind those that are ready now. Throws `usage_error` for a
  /// node that is not taken.
  void put_back(node_id node) {
    validate_taken(node, "put back");
    make_ready(node);
  }

  /// Completes a taken node, and makes ready the children that waited only for it. Throws
  /// `usage_error` for a node that is not taken.
  void finish(node_id node) {
    validate_taken(node, "finish");
    states_[node] = state::finished;
    --unfinished_;
    for (const node_id child : children_[node]) {
      if (--unfinished_parents_[child] == 0) make_ready(child);
    }
  }

  /// Whether all nodes have finished.
  [[nodiscard]] bool done() const noexcept { return unfinished_ == 0; }

  /// The parents that have not finished, each once, ascending.
  [[nodiscard]] std::vector<node_id> unreleased_parents(node_id node) const {
    validate(node);
    std::vector<node_id> found;
    for (const node_id parent : parents_[node]) {
      if (states_[parent] != state::finished) found.push_back(parent);
    }
    return found;
  }

private:
  enum class state : std::uint8_t { waiting, ready, taken, finished };

  void make_ready(node_id node) {
    ready_.push_back(node);
    states_[node] = state::ready;
  }

  void validate(node_id node) const {
    if (to_index(node) < states_.size()) return;
    detail::fail<usage_error>("the feeder has no node {}: it has {}", to_index(node),
                              states_.size());
  }

  void validate_taken(node_id node, const char* action) const {
    validate(node);
    if (states_[node] == state::taken) return;
    detail::fail<usage_error>(
        R"(cannot {} task "{}": it {})", action, detail::excerpt(names_[node]),
        states_[node] == state::finished ? "has already finished" : "has not been taken");
  }

  detail::adjacency children_;
  detail::adjacency parents_;
  detail::by_node<std::uint32_t> unfinished_parents_;
  detail::by_node<state> states_;
  detail::by_node<std::string> names_;  // for messages
  std::deque<node_id> ready_;
  std::size_t unfinished_;
};

}  // namespace heddle
