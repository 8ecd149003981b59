#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <heddle/dag/adjacency.hpp>
#include <heddle/dag/cycles.hpp>
#include <heddle/dag/dag.hpp>
#include <heddle/dag/subset.hpp>

namespace heddle {
namespace detail {

/// Finds the edges that a longer path implies. Only a node with several parents can be the target
/// of one. Such targets are taken in batches, with one bit each, and a batch visits only the
/// stretch of the topological order that its edges span: memory is linear, and so is time when
/// edges are short.
class implied_edge_finder {
public:
  implied_edge_finder(const dag& g, edge_kind mask) : graph_{&g}, mask_{mask} {
    const adjacency next = adjacency_if(
        g, [mask](const edge& link) { return orders(link, mask) && link.from != link.to; });
    sorted_ = sort_or_throw(g, next, mask);
    const std::vector<std::uint32_t> position = positions_in(sorted_);
    const auto produce = [&](auto put) {
      for (std::uint32_t from = 0; from < sorted_.size(); ++from) {
        for (const std::uint32_t to : next[sorted_[from]]) put(position[to], from);
      }
    };
    parents_ = adjacency{sorted_.size(), produce};
  }

  [[nodiscard]] std::vector<bool> find() {
    implied_.assign(graph_->edges().size(), false);
    std::vector<std::uint32_t> batch;
    for (std::uint32_t at = 0; at < sorted_.size(); ++at) {
      if (parents_[at].size() > 1) batch.push_back(at);
      if (batch.size() == batch_size || (at + 1 == sorted_.size() && !batch.empty())) {
        examine(batch);
        batch.clear();
      }
    }
    return implied_;
  }

private:
  using bit_set = std::array<std::uint64_t, 8>;
  static constexpr std::size_t batch_size = 512;

  void examine(const std::vector<std::uint32_t>& batch) {
    std::uint32_t first = batch.front();
    for (const std::uint32_t target : batch) {
      if (parents_[target].front() < first) first = parents_[target].front();
    }
    // The targets that each node reaches by two edges or more, and by one or more.
    far_.assign(batch.back() - first + 1, bit_set{});
    any_.assign(far_.size(), bit_set{});
    for (std::size_t bit = 0; bit < batch.size(); ++bit) {
      for (const std::uint32_t parent : parents_[batch[bit]]) {
        any_[parent - first][bit / 64] |= std::uint64_t{1} << (bit % 64);
      }
    }
    for (std::uint32_t at = batch.back(); at > first; --at) pass_to_parents(at, first);
    for (std::size_t bit = 0; bit < batch.size(); ++bit) {
      for (const std::uint32_t parent : parents_[batch[bit]]) {
        if (((far_[parent - first][bit / 64] >> (bit % 64)) & 1U) != 0) mark(parent, batch[bit]);
      }
    }
  }

  void pass_to_parents(std::uint32_t at, std::uint32_t first) {
    bit_set reached = any_[at - first];
    std::uint64_t some = 0;
    for (std::size_t word = 0; word < reached.size(); ++word) {
      reached[word] |= far_[at - first][word];
      some |= reached[word];
    }
    if (some == 0) return;
    for (const std::uint32_t parent : parents_[at]) {
      if (parent < first) continue;
      bit_set& into = far_[parent - first];
      for (std::size_t word = 0; word < reached.size(); ++word) into[word] |= reached[word];
    }
  }

  void mark(std::uint32_t from, std::uint32_t to) {
    for (const edge_id id : graph_->edges(node_id{sorted_[from]}, node_id{sorted_[to]})) {
      implied_[to_index(id)] = orders(graph_->edges()[to_index(id)], mask_);
    }
  }

  const dag* graph_;
  edge_kind mask_;
  std::vector<std::uint32_t> sorted_;
  adjacency parents_;  // By position in `sorted_`, ascending.
  std::vector<bit_set> far_;
  std::vector<bit_set> any_;
  std::vector<bool> implied_;
};

}  // namespace detail

/// A copy, with the same node ids, that lacks the dependencies which a longer path over `mask`
/// implies. Kinds outside `mask`, loop-carried edges and self edges stay. Any other cycle throws
/// `cycle_error`. Every `when` counts as true.
[[nodiscard]] inline dag transitive_reduction(const dag& g, edge_kind mask = edge_kind::all) {
  const std::vector<bool> implied = detail::implied_edge_finder{g, mask}.find();
  const auto others =
      static_cast<edge_kind>(static_cast<unsigned>(edge_kind::all) & ~static_cast<unsigned>(mask));
  return detail::edited_copy(g, detail::keep_unchanged, [&](edge_id id, edge_options& options) {
    if (implied[to_index(id)]) options.kinds = options.kinds & others;
    return options.kinds != edge_kind::none;
  });
}

}  // namespace heddle
