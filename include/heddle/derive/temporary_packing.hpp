#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <heddle/derive/program.hpp>

namespace heddle::detail {

struct packing {
  flat_vector<std::size_t> offsets;  // by temporary
  std::size_t bytes = 0;
};

/// Places temporaries in one arena. Two share a bin only if every use of one precedes every use of
/// the other.
class packer {
public:
  explicit packer(const program& built) : built_{built}, paths_{built.plan} {}

  HEDDLE_COLD HEDDLE_NOINLINE packing pack(const flat_vector<std::size_t>& sizes, bool share) {
    flat_vector<std::uint64_t> arrivals;  // the first user, then the temporary
    for (std::uint32_t index = 0; index < sizes.size(); ++index) {
      const auto users = built_.users[built_.declared.temporaries[index].slot];
      if (sizes[index] != 0) arrivals.push_back(std::uint64_t{users.front()} << 32U | index);
    }
    std::sort(arrivals.begin(), arrivals.end());

    packing made{flat_vector<std::size_t>(sizes.size())};
    for (const std::uint64_t arrival : arrivals) {
      const auto index = static_cast<std::uint32_t>(arrival);
      const temporary_record& entry = built_.declared.temporaries[index];
      const std::size_t chosen = share ? best_bin(entry, sizes[index]) : bins_.size();
      if (chosen == bins_.size()) bins_.push_back({});
      bins_[chosen].bytes = std::max(bins_[chosen].bytes, sizes[index]);
      if (share) bins_[chosen].last_users = frontier(entry, side::last);
      made.offsets[index] = chosen;
    }
    for (bin& each : bins_) made.bytes += std::exchange(each.bytes, made.bytes);
    for (const std::uint64_t arrival : arrivals) {
      std::size_t& offset = made.offsets[static_cast<std::uint32_t>(arrival)];
      offset = bins_[offset].bytes;
    }
    return made;
  }

private:
  // These bound the search. Past them memory is not shared, which is always safe.
  static constexpr std::size_t widest_frontier = 64;
  static constexpr std::size_t bins_tried = 64;

  enum class side : std::uint8_t { first, last };

  struct bin {
    std::size_t bytes = 0;
    flat_vector<std::uint32_t> last_users;
  };

  /// The users that no other one precedes, or follows. Empty if there are too many. A use inside a
  /// body counts as a use by the whole control-flow task, since the value may outlast a pass.
  flat_vector<std::uint32_t> frontier(const temporary_record& entry, side which) {
    const declarations& declared = built_.declared;
    const auto users = built_.users[entry.slot];
    flat_vector<std::uint32_t> kept;
    for (std::size_t at = 0; at < users.size(); ++at) {
      std::uint32_t task = users[which == side::first ? at : users.size() - 1 - at];
      while (declared.scope_of(task) != entry.scope) task = declared.region_of(task).control;
      const auto covers = [&](std::uint32_t other) {
        return other == task || paths_.precedes(declared, which == side::first ? link{other, task}
                                                                               : link{task, other});
      };
      if (std::none_of(kept.begin(), kept.end(), covers)) kept.push_back(task);
      if (kept.size() > widest_frontier) return {};
    }
    return kept;
  }

  std::size_t best_bin(const temporary_record& entry, std::size_t bytes) {
    const flat_vector<std::uint32_t> first_users = frontier(entry, side::first);
    const auto is_free = [&](const bin& candidate) {
      for (const std::uint32_t early : candidate.last_users) {
        for (const std::uint32_t late : first_users) {
          if (!paths_.precedes(built_.declared, {early, late})) return false;
        }
      }
      return !candidate.last_users.empty() && !first_users.empty();
    };
    // The smallest bin that is large enough, or else the largest.
    const auto better = [bytes](std::size_t size, std::size_t than) {
      return than < bytes ? size > than : size >= bytes && size < than;
    };
    std::size_t best = bins_.size();
    for (std::size_t at = bins_.size() - std::min(bins_.size(), bins_tried); at < bins_.size();
         ++at) {
      if (best != bins_.size() && !better(bins_[at].bytes, bins_[best].bytes)) continue;
      if (is_free(bins_[at])) best = at;
    }
    return best;
  }

  const program& built_;
  path_finder paths_;
  flat_vector<bin> bins_;
};

}  // namespace heddle::detail
