#pragma once

#include <algorithm>
#include <memory>

#include <heddle/data/var_state.hpp>

namespace heddle::detail {

/// One executable's claims on memory, and from them the executables that it must take turns with.
/// Conflicts are counted when a binding changes, so a launch only looks at its list of rivals.
/// The caller holds the registry's lock for every call.
class claim_book {
public:
  explicit claim_book(tenant& self) noexcept : self_{self} {}

  /// Enters `fresh`, and says whether it may overlap another variable of this executable.
  HEDDLE_NOINLINE bool open(claim& fresh) {
    bool overlaps_own = false;
    bool contested = false;
    // All that can fail comes first, so that the counts are never half updated.
    for (claim* other = conflict(fresh); other != nullptr; other = conflict(fresh, other)) {
      if (other->owner == &self_) {
        overlaps_own = overlaps_own || bound(*other);
        continue;
      }
      contested = true;
      rival_of(self_, *other->owner);
      rival_of(*other->owner, self_);
    }
    for (claim* other = contested ? conflict(fresh) : nullptr; other != nullptr;
         other = conflict(fresh, other)) {
      if (other->owner == &self_) continue;
      rival& entry = rival_of(self_, *other->owner);
      if (bound(*other)) {
        ++entry.conflicts;
        ++rival_of(*other->owner, self_).conflicts;
      } else {
        entry.through = std::max(entry.through, other->until);
      }
    }
    fresh.owner = &self_;
    fresh.since = self_.issued + 1;
    fresh.until = claim::still_bound;
    claims().insert(fresh);
    return overlaps_own;
  }

  /// Ends `old`. If a launch under it may be in flight, a record of that stays in the registry.
  HEDDLE_NOINLINE void close(claim& old) {
    if (old.owner == nullptr) return;
    const bool in_flight = self_.issued >= old.since && !self_.line->known_reached(self_.issued);
    if (in_flight) keep_record(old);
    for (claim* other = self_.rivals.empty() ? nullptr : conflict(old); other != nullptr;
         other = conflict(old, other)) {
      if (other->owner == &self_ || !bound(*other)) continue;
      --rival_of(self_, *other->owner).conflicts;
      rival& theirs = rival_of(*other->owner, self_);
      --theirs.conflicts;
      if (in_flight) theirs.through = self_.issued;
    }
    drop(old);
  }

  /// Forgets ended claims whose launches are known to be over.
  HEDDLE_NOINLINE void sweep() noexcept {
    for (std::size_t i = 0; i < ended_count_;) {
      if (self_.line->known_reached(ended_[i]->until)) {
        drop(*ended_[i]);
        ended_[i].swap(ended_[--ended_count_]);
      } else {
        ++i;
      }
    }
  }

  [[nodiscard]] bool has_ended_claims() const noexcept { return ended_count_ != 0; }

  /// For an executable that is going away; its bound claims are dropped by the caller.
  void leave() noexcept {
    while (ended_count_ != 0) drop(*ended_[--ended_count_]);
    for (const rival& entry : self_.rivals) {
      flat_vector<rival>& theirs = entry.other->rivals;
      for (std::size_t at = theirs.size(); at-- > 0;) {
        if (theirs[at].other == &self_) theirs.erase_range(at, 1);
      }
    }
  }

  static void drop(claim& old) noexcept {
    if (old.owner != nullptr) claims().erase(old);
    old.owner = nullptr;
  }

  static bool bound(const claim& entry) noexcept { return entry.until == claim::still_bound; }

  /// The next claim that overlaps `subject`, where one of the two writes.
  static claim* conflict(const claim& subject, const claim* after = nullptr) noexcept {
    return static_cast<claim*>(
        claims().next({subject.first, subject.last, !subject.writes}, after));
  }

private:
  static interval_tree& claims() noexcept { return the_registry().claims; }

  static rival& rival_of(tenant& owner, tenant& other) {
    for (rival& entry : owner.rivals) {
      if (entry.other == &other) return entry;
    }
    return owner.rivals.push_back({.other = &other});
  }

  /// Buffers that take turns come back to the same ranges, so their records are reused.
  void keep_record(const claim& old) {
    const interval_tree::query range{old.first, old.first + 1, old.writes};
    int budget = 16;
    for (interval* hit = claims().next(range); hit != nullptr && budget-- > 0;
         hit = claims().next(range, hit)) {
      auto& other = static_cast<claim&>(*hit);
      if (other.owner == &self_ && !bound(other) && other.first == old.first &&
          other.last == old.last && other.writes == old.writes) {
        other.until = self_.issued;
        return;
      }
    }
    if (ended_count_ == ended_.size()) ended_.push_back(box<claim>{new claim});
    claim& record = *ended_[ended_count_++];
    record = old;
    record.until = self_.issued;
    claims().insert(record);
  }

  tenant& self_;
  flat_vector<box<claim>> ended_;  // those past `ended_count_` are spare
  std::size_t ended_count_ = 0;
};

}  // namespace heddle::detail
