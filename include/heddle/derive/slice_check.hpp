#pragma once

#include <cstdint>

#include <heddle/derive/program.hpp>

namespace heddle::detail {

/// Whether slices from the start and from the end of a view this short can meet in a way that the
/// graph was not built for.
inline bool slices_may_cross(const program& built, std::uint32_t slot, std::uint64_t length) {
  if (built.safe_length.empty() || length >= built.safe_length[slot]) return false;
  for (const short_view& known : built.shorts) {
    if (known.slot == slot && known.length == length) return false;
  }
  return true;
}

/// Throws if two such slices do meet, and the graph leaves their tasks unordered.
HEDDLE_COLD HEDDLE_NOINLINE inline void check_crossing(const program& built, std::uint32_t slot,
                                                       std::uint64_t length) {
  struct use {
    std::uint32_t task;
    access_mode mode;
    slice_bounds bounds;
  };
  const declarations& declared = built.declared;
  flat_vector<use> sides[2];
  for (const std::uint32_t task : built.users[slot]) {
    for (const access_record& access : declared.accesses_of(task)) {
      if (access.slot != slot) continue;
      const slice_bounds& bounds = declared.slices[access.slice];
      const bool back = slice_bounds::counts_from_end(bounds.first);
      if (back != slice_bounds::counts_from_end(bounds.last)) continue;
      const use entry{task, access.mode(), bounds.at_size(length)};
      if (entry.bounds.fits(length)) sides[back ? 1 : 0].push_back(entry);
    }
  }
  path_finder paths{built.unfused()};
  for (const use& front : sides[0]) {
    for (const use& back : sides[1]) {
      if (!front.bounds.overlaps(back.bounds) || !modes_conflict(front.mode, back.mode)) continue;
      const link tasks{std::min(front.task, back.task), std::max(front.task, back.task)};
      const link pair = declared.in_common_scope(tasks);
      if (pair.from == pair.to || paths.precedes(declared, pair)) continue;
      fail<usage_error>(
          "with only {} elements in \"{}\", the slices of {} and {} overlap, and the graph does "
          "not order them; build it again at this size",
          length, declared.variables[slot]->name, declared.describe(tasks.from),
          declared.describe(tasks.to));
    }
  }
}

}  // namespace heddle::detail
