#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <heddle/derive/hazards.hpp>
#include <heddle/derive/schedule.hpp>
#include <heddle/detail/text.hpp>

// Spells out a builder's cycle. It does without a `dag`, which `build` would otherwise compile into
// every program.

namespace heddle::detail {

class cycle_report {
public:
  HEDDLE_COLD cycle_report(const declarations& declared, std::span<const short_view> shorts)
      : declared_{declared},
        edges_{derive_edges(declared, shorts, edge_detail::labelled)},
        incoming_{index_lists::gather(edges_.node_count(), [this](auto put) {
          for (std::uint32_t at = 0; at < edges_.links.size(); ++at) put(edges_.links[at].to, at);
        })} {}

  /// `inside` is a node on a cycle. A long cycle loses its middle.
  [[nodiscard]] HEDDLE_COLD std::string describe(std::uint32_t inside) const {
    constexpr std::size_t shown_at_each_end = 25;
    const flat_vector<link> steps = shortest_cycle(inside);
    std::size_t first = 0;
    for (std::size_t at = 0; at < steps.size(); ++at) {
      if (steps[at].from < steps[first].from) first = at;
    }
    std::string out = text("graph \"{}\" has a cycle: ", excerpt(declared_.name));
    for (std::size_t at = 0; at < steps.size(); ++at) {
      if (at == shown_at_each_end && steps.size() > 2 * shown_at_each_end) {
        append(out, "... {} more ... ", steps.size() - 2 * shown_at_each_end);
        at = steps.size() - shown_at_each_end;
      }
      const link step = steps[(first + at) % steps.size()];
      append(out, "{} -({})-> ", excerpt(declared_.name_of(step.from)), reasons(step));
    }
    return out + excerpt(declared_.name_of(steps[first].from));
  }

private:
  /// Each task on the cycle, with the node after it.
  [[nodiscard]] flat_vector<link> shortest_cycle(std::uint32_t start) const {
    flat_vector<std::uint32_t> next(edges_.node_count(), no_index);
    flat_vector<std::uint32_t> queue{start};
    for (std::size_t head = 0; next[start] == no_index; ++head) {
      for (const std::uint32_t index : incoming_[queue[head]]) {
        const link each = edges_.links[index];
        if (next[each.from] == no_index) next[queue.push_back(each.from)] = each.to;
      }
    }
    flat_vector<link> steps;
    std::uint32_t node = start;
    do {
      if (node < edges_.first_join) steps.push_back({node, next[node]});
    } while ((node = next[node]) != start);
    return steps;
  }

  /// Such as "RAW+WAW x y, control".
  [[nodiscard]] std::string reasons(link step) const {
    edge_kind kinds = edge_kind::none;
    flat_vector<std::uint32_t> slots;
    for (const std::uint32_t index : incoming_[step.to]) {
      if (edges_.links[index].from != step.from) continue;
      kinds |= edges_.labels[index].kinds;
      slots.push_back(edges_.labels[index].slot);
    }
    std::string out;
    for (const char* const word : {"RAW", "WAR", "WAW"}) {
      const edge_kind kind =
          word[0] == 'R' ? edge_kind::raw : (word[2] == 'R' ? edge_kind::war : edge_kind::waw);
      if (has_any(kinds, kind)) append(out, "{}{}", out.empty() ? "" : "+", word);
    }
    sort_indices(slots);
    for (std::size_t at = 0; at < slots.size() && slots[at] != no_index; ++at) {
      if (at != 0 && slots[at] == slots[at - 1]) continue;
      append(out, " {}", excerpt(declared_.variables[slots[at]]->name));
    }
    if (has_any(kinds, edge_kind::control)) out += out.empty() ? "control" : ", control";
    return out;
  }

  const declarations& declared_;
  edge_list edges_;
  index_lists incoming_;
};

}  // namespace heddle::detail
