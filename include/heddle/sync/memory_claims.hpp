#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

#include <heddle/sync/registry.hpp>

namespace heddle::detail {

/// One executable's claims on memory, and from them the executables that it conflicts with.
///
/// Each variable has one open claim, on the range that it holds now. Two claims conflict if they
/// overlap and one of them writes. When a claim opens or closes, the conflicts that it is part of
/// are counted, on both sides, in `subscriber::conflicts`. So a launch reads only that short list,
/// and never searches the registry. If a claim closes while a launch under it may be in flight, a
/// closed copy stays in the registry until that launch is known to be over.
///
/// The caller holds the registry's lock for every call but `has_closed` and `operator[]`.
class memory_claims {
public:
  memory_claims(subscriber& self, std::size_t variable_count)
      : self_{self}, open_(variable_count) {}

  /// The variable's open claim. Its owner is null if it has none.
  [[nodiscard]] const claim& operator[](variable_index variable) const noexcept {
    return open_[variable];
  }

  /// Claims a range for a variable that has no open claim, from the next launch on. Says whether
  /// the range conflicts with another variable of this executable. If it throws, nothing changed.
  HEDDLE_NOINLINE bool open(variable_index variable, address_range range, bool writes) {
    claim& fresh = open_[variable];
    HEDDLE_ASSERT(fresh.owner == nullptr);
    fresh.range = range;
    fresh.writes = writes;
    fresh.variable = variable;
    bool meets_own = false;
    bool meets_others = false;
    // All that can fail comes first, so that the counts are never half updated.
    for (claim* other = next_conflict(fresh); other != nullptr;
         other = next_conflict(fresh, other)) {
      if (other->owner == &self_) {
        meets_own = meets_own || other->is_open();
      } else {
        meets_others = true;
        entry_for(self_, *other->owner);
        entry_for(*other->owner, self_);
      }
    }
    if (meets_others) count_conflicts(fresh);
    fresh.owner = &self_;
    fresh.since = self_.issued + 1;
    fresh.until = claim::no_end;
    the_registry().claims.insert(fresh);
    return meets_own;
  }

  void set_exact(variable_index variable, bool exact) noexcept { open_[variable].exact = exact; }

  /// Ends the variable's open claim, if it has one. If it throws, nothing changed.
  HEDDLE_NOINLINE void close(variable_index variable) {
    claim& old = open_[variable];
    if (old.owner == nullptr) return;
    const bool was_used = self_.issued >= old.since;
    const bool in_flight = was_used && !self_.progress->known_reached(self_.issued);
    if (in_flight) keep_closed_copy(old);
    if (!self_.conflicts.empty()) uncount_conflicts(old, in_flight);
    withdraw(old);
  }

  [[nodiscard]] bool has_closed() const noexcept { return closed_count_ != 0; }

  /// Forgets the closed claims whose launches are known to be over.
  HEDDLE_NOINLINE void drop_finished() noexcept {
    for (std::size_t at = 0; at < closed_count_;) {
      if (self_.progress->known_reached(closed_[at]->until)) {
        withdraw(*closed_[at]);
        --closed_count_;
        closed_[at].swap(closed_[closed_count_]);
      } else {
        ++at;
      }
    }
  }

  /// Withdraws every claim, and takes this executable out of the others' conflicts.
  HEDDLE_COLD void withdraw_all() noexcept {
    for (claim& each : open_) withdraw(each);
    for (; closed_count_ != 0; --closed_count_) withdraw(*closed_[closed_count_ - 1]);
    for (const conflict& mine : self_.conflicts) {
      flat_vector<conflict>& theirs = mine.other->conflicts;
      for (std::size_t at = theirs.size(); at-- > 0;) {
        if (theirs[at].other == &self_) theirs.erase_range(at, 1);
      }
    }
    self_.conflicts.clear();
  }

  /// Whether one of this executable's open claims covers the address.
  [[nodiscard]] bool covers(const void* address) const noexcept {
    const address_range range = address_range::of(address, 1);
    const registry& all = the_registry();
    for (const claim* hit = all.next_claim(range, overlaps::all); hit != nullptr;
         hit = all.next_claim(range, overlaps::all, hit)) {
      if (hit->owner == &self_ && hit->is_open()) return true;
    }
    return false;
  }

  /// The next claim of any executable that conflicts with `subject`. That may be `subject` itself.
  static claim* next_conflict(const claim& subject, const claim* after = nullptr) noexcept {
    const overlaps which = subject.writes ? overlaps::all : overlaps::that_write;
    return the_registry().next_claim(subject.range, which, after);
  }

private:
  static void withdraw(claim& old) noexcept {
    if (old.owner != nullptr) the_registry().claims.erase(old);
    old.owner = nullptr;
  }

  /// Adds the entry if there is none.
  HEDDLE_NOINLINE static conflict& entry_for(subscriber& owner, subscriber& other) {
    for (conflict& entry : owner.conflicts) {
      if (entry.other == &other) return entry;
    }
    return owner.conflicts.push_back({.other = &other});
  }

  /// The entries exist already, so this cannot throw.
  void count_conflicts(const claim& fresh) {
    for (claim* other = next_conflict(fresh); other != nullptr;
         other = next_conflict(fresh, other)) {
      if (other->owner == &self_) continue;
      conflict& mine = entry_for(self_, *other->owner);
      if (other->is_open()) {
        ++mine.open_pairs;
        ++entry_for(*other->owner, self_).open_pairs;
      } else {
        mine.last_closed = std::max(mine.last_closed, other->until);
      }
    }
  }

  void uncount_conflicts(const claim& old, bool in_flight) {
    for (claim* other = next_conflict(old); other != nullptr; other = next_conflict(old, other)) {
      if (other->owner == &self_ || !other->is_open()) continue;
      conflict& mine = entry_for(self_, *other->owner);
      conflict& theirs = entry_for(*other->owner, self_);
      HEDDLE_ASSERT(mine.open_pairs != 0 && mine.open_pairs == theirs.open_pairs);
      --mine.open_pairs;
      --theirs.open_pairs;
      if (in_flight) theirs.last_closed = self_.issued;
    }
  }

  /// A closed claim of this executable that equals `old`, or null if a short search finds none.
  [[nodiscard]] claim* find_closed_copy(const claim& old) const noexcept {
    constexpr int longest_search = 16;
    const address_range start{old.range.first, old.range.first + 1};
    const overlaps which = old.writes ? overlaps::that_write : overlaps::all;
    claim* hit = nullptr;
    for (int tried = 0; tried < longest_search; ++tried) {
      hit = the_registry().next_claim(start, which, hit);
      if (hit == nullptr) break;
      const bool is_own_closed = hit->owner == &self_ && !hit->is_open();
      if (is_own_closed && hit->range == old.range && hit->writes == old.writes) return hit;
    }
    return nullptr;
  }

  /// Double buffering comes back to the same ranges, so an equal copy is extended, not repeated.
  void keep_closed_copy(const claim& old) {
    if (claim* const equal = find_closed_copy(old)) {
      equal->until = self_.issued;
      return;
    }
    if (closed_count_ == closed_.size()) closed_.push_back(std::make_unique<claim>());
    claim& copy = *closed_[closed_count_];
    ++closed_count_;
    copy = old;
    copy.until = self_.issued;
    the_registry().claims.insert(copy);
  }

  subscriber& self_;
  flat_vector<claim, variable_index> open_;
  flat_vector<std::unique_ptr<claim>> closed_;  // those past `closed_count_` are spare
  std::size_t closed_count_ = 0;
};

}  // namespace heddle::detail
