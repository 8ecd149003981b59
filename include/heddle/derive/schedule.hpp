#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include <heddle/declare/declarations.hpp>
#include <heddle/derive/edge_list.hpp>

namespace heddle::detail {

/// One copy of the sort for all callers, which saves compile time.
HEDDLE_NOINLINE inline void sort_indices(std::span<std::uint32_t> indices) noexcept {
  std::sort(indices.data(), indices.data() + indices.size());
}

inline void sort_descending(std::span<std::uint32_t> indices) noexcept {
  if (indices.size() > 8) {
    sort_indices(indices);
    return std::reverse(indices.begin(), indices.end());
  }
  for (std::size_t next = 1; next < indices.size(); ++next) {
    const std::uint32_t value = indices[next];
    std::size_t at = next;
    for (; at != 0 && indices[at - 1] < value; --at) indices[at] = indices[at - 1];
    indices[at] = value;
  }
}

/// Lists of numbers, stored end to end.
struct index_lists {
  flat_vector<std::uint32_t> begin{0};
  flat_vector<std::uint32_t> items;

  [[nodiscard]] std::span<const std::uint32_t> operator[](std::uint32_t key) const noexcept {
    return {items.data() + begin[key], items.data() + begin[key + 1]};
  }

  /// `produce(put)` calls `put(key, item)` for every entry. It is called twice.
  template <class Produce>
  static index_lists gather(std::size_t keys, Produce produce) {
    index_lists lists;
    lists.begin.assign(keys + 2, 0);
    produce([&lists](std::uint32_t key, std::uint32_t) { ++lists.begin[key + 2]; });
    for (std::size_t key = 2; key < keys + 2; ++key) lists.begin[key] += lists.begin[key - 1];
    lists.items.resize(lists.begin.back());
    produce([&lists](std::uint32_t key, std::uint32_t item) {
      lists.items[lists.begin[key + 1]++] = item;
    });
    lists.begin.pop_back();
    return lists;
  }
};

/// The graph that runs: nodes in a topological order, one scope after another, with transitively
/// reduced edges. A "place" is an index into that order.
struct schedule {
  flat_vector<std::uint32_t> node_at;      // by place: a task, or a join if past the last task
  flat_vector<std::uint32_t> place_of;     // by node; the members of a fusion share one
  flat_vector<std::uint32_t> scope_begin;  // by region, and one more
  index_lists predecessors;                // places, by place, in descending order

  [[nodiscard]] std::uint32_t size() const noexcept { return narrow_index(node_at.size()); }
  [[nodiscard]] link places_in(std::uint32_t scope) const noexcept {
    return {scope_begin[scope], scope_begin[scope + 1]};
  }
};

/// Orders the nodes that `seeds` reach backwards, each as early in `seeds` as its predecessors
/// allow. Gives a task on a cycle if there is one, else `no_index`.
HEDDLE_NOINLINE inline std::uint32_t order_nodes(const index_lists& predecessors,
                                                 std::span<const std::uint32_t> seeds,
                                                 flat_vector<std::uint32_t>& order) {
  enum mark : std::uint8_t { unseen, on_path, placed };
  flat_vector<std::uint8_t> marks(predecessors.begin.size(), unseen);
  order.reserve_for_use(predecessors.begin.size() - 1);
  flat_vector<link> path;  // a node, and the index of its next predecessor
  for (const std::uint32_t seed : seeds) {
    if (marks[seed] != unseen) continue;
    marks[seed] = on_path;
    for (link top{seed, predecessors.begin[seed]};;) {
      if (top.to == predecessors.begin[top.from + 1]) {
        marks[top.from] = placed;
        order.push_back(top.from);
        if (path.empty()) break;
        top = path.back();
        path.pop_back();
        continue;
      }
      const std::uint32_t before = predecessors.items[top.to++];
      if (marks[before] == placed) continue;
      if (marks[before] == on_path) {
        // Tasks have lower numbers than joins.
        std::uint32_t lowest = top.from;
        for (; top.from != before; path.pop_back())
          lowest = std::min(lowest, (top = path.back()).from);
        return lowest;
      }
      marks[before] = on_path;
      path.push_back(top);
      top = {before, predecessors.begin[before]};
    }
  }
  return no_index;
}

/// Drops the edges that other paths imply. Each node keeps its ancestors as a bit set: all of them
/// in exact mode, else those among the last few hundred places, with a short search for the rest.
class edge_pruner {
public:
  static constexpr std::uint32_t exact_task_limit = 10'000;

  edge_pruner(std::uint32_t places, bool exact)
      : words_{exact ? places / 64 + 1 : window_words},
        word_mask_{exact ? no_index : window_words - 1},
        row_mask_{exact ? no_index : window_words * 64 - 1},
        places_{places} {
    rows_.resize_for_overwrite(std::size_t{exact ? places : window_words * 64} * words_);
  }

  /// Appends the needed ones among the next place's `candidates`, which are in descending order.
  void add(std::span<const std::uint32_t> candidates, index_lists& out) {
    const std::uint32_t place = narrow_index(out.begin.size() - 1);
    const std::uint32_t top_word = place / 64;
    const std::uint32_t low_word = top_word >= words_ ? top_word - words_ + 1 : 0;
    std::uint64_t* const mine = row(place);
    for (std::uint32_t word = low_word; word <= top_word; ++word) mine[word & word_mask_] = 0;
    std::size_t at = 0;
    for (; at < candidates.size() && candidates[at] / 64 >= low_word; ++at) {
      const std::uint32_t before = candidates[at];
      const std::uint64_t bit = std::uint64_t{1} << (before % 64);
      if ((mine[(before / 64) & word_mask_] & bit) != 0) continue;
      const std::uint64_t* const theirs = row(before);
      for (std::uint32_t word = low_word; word <= before / 64; ++word) {
        mine[word & word_mask_] |= theirs[word & word_mask_];
      }
      mine[(before / 64) & word_mask_] |= bit;
      out.items.push_back(before);
    }
    if (at < candidates.size()) add_distant(candidates.subspan(at), out);
    out.begin.push_back(narrow_index(out.items.size()));
  }

private:
  static constexpr std::uint32_t window_words = 4;

  [[nodiscard]] std::uint64_t* row(std::uint32_t place) noexcept {
    return rows_.data() + std::size_t{place & row_mask_} * words_;
  }

  HEDDLE_NOINLINE void add_distant(std::span<const std::uint32_t> candidates, index_lists& out) {
    const std::uint32_t place = narrow_index(out.begin.size() - 1);
    if (seen_by_.empty()) seen_by_.assign(places_, no_index);
    queue_.clear();
    queue_.append({out.items.begin() + out.begin.back(), out.items.end()});
    std::size_t budget = 32 + 8 * (queue_.size() + candidates.size());
    std::size_t head = 0;
    for (const std::uint32_t before : candidates) {
      for (; head < queue_.size() && budget != 0 && seen_by_[before] != place; ++head) {
        for (const std::uint32_t ancestor : out[queue_[head]]) {
          if (budget == 0 || ancestor < candidates.back()) break;
          --budget;
          if (std::exchange(seen_by_[ancestor], place) != place) queue_.push_back(ancestor);
        }
      }
      if (std::exchange(seen_by_[before], place) == place) continue;
      out.items.push_back(before);
      queue_.push_back(before);
    }
  }

  std::uint32_t words_;
  std::uint32_t word_mask_;
  std::uint32_t row_mask_;
  flat_vector<std::uint64_t> rows_;
  std::uint32_t places_;
  flat_vector<std::uint32_t> seen_by_;
  flat_vector<std::uint32_t> queue_;
};

/// `seeds` lists the tasks that run, in the preferred order. Gives a task on a cycle if there is
/// one, else `no_index`.
HEDDLE_NOINLINE inline std::uint32_t make_schedule(const declarations& declared,
                                                   const edge_list& edges,
                                                   std::span<const std::uint32_t> seeds,
                                                   schedule& made) {
  const index_lists incoming = index_lists::gather(edges.node_count(), [&edges](auto put) {
    for (const link each : edges.links) put(each.to, each.from);
  });
  flat_vector<std::uint32_t> order;
  if (const std::uint32_t inside = order_nodes(incoming, seeds, order); inside != no_index)
    return inside;
  if (declared.controls.empty()) {
    made.node_at = std::move(order);
    made.scope_begin.assign(declared.regions.size() + 1, made.size());
    made.scope_begin[0] = 0;
  } else {
    index_lists by_scope = index_lists::gather(declared.regions.size(), [&](auto put) {
      for (const std::uint32_t node : order) {
        const bool is_task = node < edges.first_join;
        put(is_task ? declared.scope_of(node) : edges.join_scopes[node - edges.first_join], node);
      }
    });
    made.node_at = std::move(by_scope.items);
    made.scope_begin = std::move(by_scope.begin);
  }
  made.place_of.assign(edges.node_count(), no_index);
  for (std::uint32_t place = 0; place < made.size(); ++place) {
    made.place_of[made.node_at[place]] = place;
  }

  edge_pruner pruner{made.size(), declared.task_count() <= edge_pruner::exact_task_limit};
  made.predecessors.begin.reserve_for_use(made.size() + std::size_t{1});
  made.predecessors.items.reserve(edges.links.size());
  flat_vector<std::uint32_t> candidates;
  for (const std::uint32_t node : made.node_at) {
    candidates.clear();
    for (const std::uint32_t before : incoming[node]) candidates.push_back(made.place_of[before]);
    sort_descending(candidates);
    pruner.add(candidates, made.predecessors);
  }
  if (made.predecessors.items.size() < edges.links.size() / 2) {
    made.predecessors.items = flat_vector<std::uint32_t>{made.predecessors.items};
  }
  return no_index;
}

/// The edges of a schedule, by node, so that it can be sorted or contracted again.
HEDDLE_NOINLINE inline edge_list edges_of(const declarations& declared, const schedule& plan) {
  edge_list edges;
  edges.first_join = declared.task_count();
  edges.join_scopes.resize(plan.place_of.size() - edges.first_join);
  for (std::uint32_t scope = 0; scope < declared.regions.size(); ++scope) {
    for (std::uint32_t place = plan.scope_begin[scope]; place < plan.scope_begin[scope + 1];
         ++place) {
      const std::uint32_t node = plan.node_at[place];
      if (node >= edges.first_join) edges.join_scopes[node - edges.first_join] = scope;
      for (const std::uint32_t before : plan.predecessors[place]) {
        edges.links.push_back({plan.node_at[before], node});
      }
    }
  }
  return edges;
}

/// Answers whether one place precedes another by searching back from the later one.
class path_finder {
public:
  explicit path_finder(const schedule& plan) : plan_{plan} {}

  HEDDLE_NOINLINE bool precedes(std::uint32_t early, std::uint32_t late) {
    if (early >= late) return false;
    seen_.assign((late - early) / 64 + 1, 0);
    stack_.assign(1, late);
    while (!stack_.empty()) {
      const std::uint32_t place = stack_.back();
      stack_.pop_back();
      for (const std::uint32_t before : plan_.predecessors[place]) {
        if (before == early) return true;
        if (before < early) break;
        std::uint64_t& word = seen_[(before - early) / 64];
        const std::uint64_t bit = std::uint64_t{1} << ((before - early) % 64);
        if ((word & bit) == 0) stack_.push_back(before);
        word |= bit;
      }
    }
    return false;
  }

  /// The same for two tasks, through the control-flow tasks around them.
  bool precedes(const declarations& declared, link tasks) {
    const link pair = declared.in_common_scope(tasks);
    return precedes(plan_.place_of[pair.from], plan_.place_of[pair.to]);
  }

private:
  const schedule& plan_;
  flat_vector<std::uint64_t> seen_;
  flat_vector<std::uint32_t> stack_;
};

}  // namespace heddle::detail
