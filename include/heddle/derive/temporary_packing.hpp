#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <heddle/derive/program.hpp>
#include <heddle/derive/reachability.hpp>
#include <heddle/detail/array_view.hpp>
#include <heddle/detail/sort_keys.hpp>

namespace heddle::detail {

/// Where the temporaries of a graph lie in one block of memory.
struct packing {
  flat_vector<std::size_t> offsets;  // by temporary
  std::size_t bytes = 0;
};

/// Lets temporaries share memory where the graph keeps their uses apart.
///
/// Tasks that are not ordered may run at once, so two temporaries can share only if every use of
/// one precedes every use of the other. The packer is greedy. It takes the temporaries in the order
/// of their first users, and puts each into a *bin* whose last occupant it follows in that way, or
/// else into a new bin. So the occupants of a bin form a chain, and a bin is as large as the
/// largest of them. It is enough to compare the last users of one temporary with the first of the
/// next.
class temporary_packer {
public:
  explicit temporary_packer(const program& built)
      : built_{built}, paths_{built.declared, built.final_schedule} {}

  /// See `pack_temporaries`. Call it once.
  HEDDLE_COLD packing pack(const flat_vector<std::size_t>& sizes, bool share) {
    flat_vector<std::size_t> bin_of(sizes.size());
    for (const std::uint64_t key : by_first_user(sizes)) {
      const std::uint32_t index = secondary_of(key);
      bin_of[index] = put_in_bin(built_.declared.temporaries[index], sizes[index], share);
    }

    packing made{flat_vector<std::size_t>(sizes.size())};
    for (bin& each : bins_) {
      each.offset = made.bytes;
      made.bytes += each.bytes;
    }
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      if (sizes[index] != 0) made.offsets[index] = bins_[bin_of[index]].offset;
    }
    return made;
  }

private:
  // These bound the search. Past them memory is not shared, which is always safe.
  static constexpr std::size_t most_outer_users = 64;
  static constexpr std::size_t most_bins_tried = 64;

  enum class side : std::uint8_t { first, last };

  struct bin {
    std::size_t bytes = 0;
    std::size_t offset = 0;
    flat_vector<task_index> last_users;  // of its last occupant; empty if they are not known
  };

  /// Sorted keys of the first user and the index of each temporary that needs memory.
  [[nodiscard]] flat_vector<std::uint64_t> by_first_user(
      const flat_vector<std::size_t>& sizes) const {
    flat_vector<std::uint64_t> keys;
    for (std::uint32_t index = 0; index < sizes.size(); ++index) {
      if (sizes[index] == 0) continue;
      const auto users = built_.users[built_.declared.temporaries[index].variable];
      HEDDLE_ASSERT(!users.empty());
      keys.push_back(make_sort_key(number_of(users.front()), index));
    }
    sort_keys(keys);
    return keys;
  }

  HEDDLE_COLD std::size_t put_in_bin(const temporary_record& entry, std::size_t bytes, bool share) {
    const std::size_t chosen = share ? best_free_bin(entry, bytes) : bins_.size();
    if (chosen == bins_.size()) bins_.push_back({});
    bins_[chosen].bytes = std::max(bins_[chosen].bytes, bytes);
    if (share) bins_[chosen].last_users = outer_users(entry, side::last);
    return chosen;
  }

  /// The smallest free bin that is large enough, or else the largest. `bins_.size()` if none is
  /// free.
  HEDDLE_COLD std::size_t best_free_bin(const temporary_record& entry, std::size_t bytes) {
    const flat_vector<task_index> first_users = outer_users(entry, side::first);
    const auto is_better = [bytes](std::size_t size, std::size_t best_size) {
      if (best_size < bytes) return size > best_size;
      return size >= bytes && size < best_size;
    };
    const std::size_t count = bins_.size();
    std::size_t best = count;
    for (std::size_t at = count - std::min(count, most_bins_tried); at < count; ++at) {
      if (best != count && !is_better(bins_[at].bytes, bins_[best].bytes)) continue;
      if (all_precede(bins_[at].last_users, first_users)) best = at;
    }
    return best;
  }

  /// False if either list is empty, which stands for users that are not known.
  bool all_precede(array_view<const task_index> earlier, array_view<const task_index> later) {
    for (const task_index early : earlier) {
      for (const task_index late : later) {
        if (!paths_.precedes({early, late})) return false;
      }
    }
    return !earlier.empty() && !later.empty();
  }

  /// The users that no other one precedes, or follows. Empty if there are too many. A use inside a
  /// body counts as a use by the whole control-flow task, since the value may outlast a pass.
  HEDDLE_COLD HEDDLE_NOINLINE flat_vector<task_index> outer_users(const temporary_record& entry,
                                                                  side which) {
    const declarations& declared = built_.declared;
    const array_view<const task_index> users = built_.users[entry.variable];
    flat_vector<task_index> outer;
    for (std::size_t at = 0; at < users.size(); ++at) {
      task_index task = users[which == side::first ? at : users.size() - 1 - at];
      while (declared.scope_of(task) != entry.scope) task = declared.region_of(task).owner;
      if (!is_covered(task, outer, which)) outer.push_back(task);
      if (outer.size() > most_outer_users) return {};
    }
    return outer;
  }

  /// Whether one of `outer` is the task, or lies beyond it on that side.
  bool is_covered(task_index task, array_view<const task_index> outer, side which) {
    for (const task_index other : outer) {
      const task_pair pair = which == side::first ? task_pair{other, task} : task_pair{task, other};
      if (other == task || paths_.precedes(pair)) return true;
    }
    return false;
  }

  const program& built_;
  path_finder paths_;
  flat_vector<bin> bins_;
};

/// `sizes` has the bytes of each temporary, rounded up to the alignment that the offsets must have,
/// and 0 for one that no task uses. Without `share`, each gets memory of its own.
[[nodiscard]] HEDDLE_COLD HEDDLE_NOINLINE inline packing pack_temporaries(
    const program& built, const flat_vector<std::size_t>& sizes, bool share) {
  HEDDLE_ASSERT(sizes.size() == built.declared.temporaries.size());
  return temporary_packer{built}.pack(sizes, share);
}

}  // namespace heddle::detail
