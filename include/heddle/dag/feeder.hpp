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

namespace heddle {

/// Hands the nodes of a graph to an outside scheduler as their parents finish. It keeps no
/// reference to the graph, and is for one thread at a time.
class feeder {
public:
  /// Throws `cycle_error` if the edges in `mask` form a cycle.
  explicit feeder(const dag& g, edge_kind mask = edge_kind::all)
      : children_{detail::ordering_adjacency(g, mask)},
        parents_{detail::reversed(children_)},
        waiting_{detail::in_degrees(children_)},
        states_(g.node_count(), state::waiting),
        unfinished_{g.node_count()} {
    (void)detail::sort_or_throw(g, children_, mask);
    names_.reserve(g.node_count());
    for (std::uint32_t node = 0; node < waiting_.size(); ++node) {
      names_.push_back(g.name(node_id{node}));
      if (waiting_[node] == 0) make_ready(node);
    }
  }

  /// The node that has been ready longest, or nothing if none is ready.
  [[nodiscard]] std::optional<node_id> take() {
    if (ready_.empty()) return std::nullopt;
    const std::uint32_t node = ready_.front();
    ready_.pop_front();
    states_[node] = state::taken;
    return node_id{node};
  }

  /// Makes a taken node ready again, behind those that are ready now.
  void put_back(node_id node) { make_ready(checked_taken(node, "put back")); }

  /// Completes a taken node and releases its children.
  void finish(node_id node) {
    const std::uint32_t at = checked_taken(node, "finish");
    states_[at] = state::finished;
    --unfinished_;
    for (const std::uint32_t child : children_[at]) {
      if (--waiting_[child] == 0) make_ready(child);
    }
  }

  [[nodiscard]] bool done() const noexcept { return unfinished_ == 0; }

  /// The parents that have not finished, each once, ascending.
  [[nodiscard]] std::vector<node_id> unreleased_parents(node_id node) const {
    std::vector<node_id> found;
    for (const std::uint32_t parent : parents_[checked(node)]) {
      if (states_[parent] != state::finished) found.push_back(node_id{parent});
    }
    return found;
  }

private:
  enum class state : std::uint8_t { waiting, ready, taken, finished };

  void make_ready(std::uint32_t node) {
    ready_.push_back(node);
    states_[node] = state::ready;
  }

  [[nodiscard]] std::uint32_t checked(node_id node) const {
    if (to_index(node) >= states_.size()) {
      detail::fail<usage_error>("the feeder has no node {}: it has {}", to_index(node),
                                states_.size());
    }
    return detail::narrow_index(to_index(node));
  }

  [[nodiscard]] std::uint32_t checked_taken(node_id node, const char* action) const {
    const std::uint32_t at = checked(node);
    if (states_[at] != state::taken) {
      detail::fail<usage_error>(
          R"(cannot {} task "{}": it {})", action, detail::excerpt(names_[at]),
          states_[at] == state::finished ? "has already finished" : "has not been taken");
    }
    return at;
  }

  detail::adjacency children_;
  detail::adjacency parents_;
  std::vector<std::uint32_t> waiting_;
  std::vector<state> states_;
  std::vector<std::string> names_;
  std::deque<std::uint32_t> ready_;
  std::size_t unfinished_;
};

}  // namespace heddle
