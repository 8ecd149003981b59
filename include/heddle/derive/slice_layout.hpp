#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>

#include <heddle/declare/declarations.hpp>

namespace heddle::detail {

/// A variable that was so short at `build()` that its slices from the start and from the end
/// overlapped. Its tasks are ordered for that size as well as for a long view.
struct short_view {
  std::uint32_t slot;
  std::uint64_t length;
};

/// For each slot, the length from which no slice counted from the start can meet one counted from
/// the end. Empty if there are no slices.
HEDDLE_NOINLINE inline flat_vector<std::uint64_t> safe_lengths(const declarations& declared) {
  if (declared.slices.size() == 1) return {};
  flat_vector<std::uint64_t> front(declared.variables.size());
  flat_vector<std::uint64_t> back(declared.variables.size());
  for (const access_record& use : declared.accesses) {
    if (use.opens_list() || use.slice == 0) continue;
    const slice_bounds& bounds = declared.slices[use.slice];
    if (!slice_bounds::counts_from_end(bounds.last)) {
      front[use.slot] = std::max(front[use.slot], bounds.last);
    } else if (slice_bounds::counts_from_end(bounds.first)) {
      back[use.slot] = std::max(back[use.slot], slice_bounds::end - bounds.first);
    }
  }
  for (std::size_t slot = 0; slot < front.size(); ++slot) {
    front[slot] = front[slot] != 0 && back[slot] != 0 ? front[slot] + back[slot] : 0;
  }
  return front;
}

HEDDLE_NOINLINE inline flat_vector<short_view> short_views(const declarations& declared) {
  const flat_vector<std::uint64_t> safe = safe_lengths(declared);
  flat_vector<short_view> found;
  const auto consider = [&](std::uint32_t slot, std::uint64_t length) {
    if (length < safe[slot]) found.push_back({slot, length});
  };
  if (safe.empty()) return found;
  const std::lock_guard lock{the_registry().mutex};
  for (std::uint32_t slot = 0; slot < safe.size(); ++slot) {
    const var_state& state = *declared.variables[slot];
    if (safe[slot] != 0 && state.value != nullptr) consider(slot, state.type->length(state.value));
  }
  for (const temporary_record& entry : declared.temporaries) {
    if (entry.size_slot == no_index) {
      consider(entry.slot, entry.count);
    } else if (const void* const size = declared.variables[entry.size_slot]->value) {
      consider(entry.slot, entry.read_size(size));
    }
  }
  return found;
}

/// Maps accesses to runs of cells on tracks. A track is a variable, or variables joined by
/// `may_alias`; its cells are the pieces between the bounds of all its slices.
class track_layout {
public:
  struct run {
    std::uint32_t track;
    std::uint32_t first;
    std::uint32_t last;
  };

  HEDDLE_NOINLINE track_layout(const declarations& declared, std::span<const short_view> shorts)
      : declared_{declared}, shorts_{shorts}, track_of_{alias_roots(declared)} {
    const std::size_t slots = declared.variables.size();
    aliased_.resize(slots);
    for (const link pair : declared.aliases) {
      if (pair.from != pair.to) aliased_[pair.from] = aliased_[pair.to] = 1;
    }
    if (!shorts.empty()) short_of_.assign(slots, no_index);
    for (std::uint32_t i = 0; i < shorts.size(); ++i) short_of_[shorts[i].slot] = i;

    // Every track has a bound at 0; its last cell runs to the end.
    first_cell_.assign(slots + shorts.size() + 1, 1);
    each_inner_bound([this](std::uint32_t track, std::uint64_t) { ++first_cell_[track]; });
    std::uint32_t total = 0;
    for (std::uint32_t& entry : first_cell_) entry = total += entry;
    bounds_.resize(total);
    each_inner_bound(
        [this](std::uint32_t track, std::uint64_t at) { bounds_[--first_cell_[track]] = at; });
    for (std::uint32_t& entry : first_cell_) --entry;
    std::uint32_t kept = 0;
    for (std::size_t track = 0; track + 1 < first_cell_.size(); ++track) {
      const auto begin = bounds_.begin() + first_cell_[track];
      const auto end = bounds_.begin() + first_cell_[track + 1];
      std::sort(begin, end);
      first_cell_[track] = kept;
      for (auto at = begin; at != end; ++at) {
        if (at == begin || *at != bounds_[kept - 1]) bounds_[kept++] = *at;
      }
    }
    first_cell_.back() = kept;
  }

  [[nodiscard]] std::uint32_t track_count() const { return narrow_index(first_cell_.size() - 1); }
  [[nodiscard]] std::uint32_t cell_count() const { return first_cell_.back(); }
  [[nodiscard]] run whole(std::uint32_t track) const {
    return {track, first_cell_[track], first_cell_[track + 1]};
  }

  /// Calls `use` with each run of cells that an access covers: none, one or two.
  template <class Use>
  void each_run(const access_record& access, Use use) const {
    if (access.opens_list()) return;
    if (access.slice == 0 && shorts_.empty()) return use(whole(track_of_[access.slot]));
    each_range(access, [&](std::uint32_t track, const slice_bounds& range) {
      use(run{track, cell_at(track, range.first), cell_at(track, range.last)});
    });
  }

private:
  template <class Use>
  void each_range(const access_record& access, Use use) const {
    if (aliased_[access.slot] != 0) return use(track_of_[access.slot], slice_bounds{});
    const slice_bounds& bounds = declared_.slices[access.slice];
    if (bounds.first == bounds.last) return;
    use(access.slot, bounds);
    if (short_of_.empty() || short_of_[access.slot] == no_index) return;
    const std::uint32_t index = short_of_[access.slot];
    const slice_bounds actual = bounds.at_size(shorts_[index].length);
    if (actual.fits(shorts_[index].length) && actual.first != actual.last) {
      use(narrow_index(track_of_.size()) + index, actual);
    }
  }

  template <class Use>
  void each_inner_bound(Use use) const {
    if (declared_.slices.size() == 1) return;
    for (const access_record& access : declared_.accesses) {
      if (access.opens_list()) continue;
      each_range(access, [&](std::uint32_t track, const slice_bounds& range) {
        if (range.first != 0) use(track, range.first);
        if (range.last != slice_bounds::end) use(track, range.last);
      });
    }
  }

  [[nodiscard]] std::uint32_t cell_at(std::uint32_t track, std::uint64_t bound) const {
    const auto found = std::lower_bound(bounds_.begin() + first_cell_[track],
                                        bounds_.begin() + first_cell_[track + 1], bound);
    return static_cast<std::uint32_t>(found - bounds_.begin());
  }

  const declarations& declared_;
  std::span<const short_view> shorts_;
  flat_vector<std::uint32_t> track_of_;
  flat_vector<std::uint8_t> aliased_;
  flat_vector<std::uint32_t> short_of_;
  flat_vector<std::uint32_t> first_cell_;
  flat_vector<std::uint64_t> bounds_;
};

}  // namespace heddle::detail
