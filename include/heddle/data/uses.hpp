#pragma once

#include <algorithm>
#include <memory>
#include <mutex>

#include <heddle/data/var_state.hpp>

// Finds the launches that use a variable or a range of memory.

namespace heddle::detail {

inline void note_use(flat_vector<launch_ref>& uses, const std::shared_ptr<timeline>& line,
                     launch_number launch) {
  if (line == nullptr || line->known_reached(launch)) return;
  launch_ref* spare = nullptr;
  for (launch_ref& use : uses) {
    if (!use.line.owner_before(line) && !line.owner_before(use.line)) {
      use.launch = std::max(use.launch, launch);
      return;
    }
    if (use.line.expired()) spare = &use;
  }
  (spare != nullptr ? *spare : uses.push_back({})) = {line, launch};
}

/// The caller holds the registry's lock.
HEDDLE_NOINLINE inline void note_uses(flat_vector<launch_ref>& uses,
                                      const interval_tree::query& range) {
  if (range.first == range.last) return;
  const interval_tree& claims = the_registry().claims;
  for (const interval* hit = claims.next(range); hit != nullptr; hit = claims.next(range, hit)) {
    const auto& use = static_cast<const claim&>(*hit);
    const launch_number last = std::min(use.until, use.owner->issued);
    if (last >= use.since) note_use(uses, use.owner->line, last);
  }
}

enum class values : std::uint8_t { current, current_and_earlier };

HEDDLE_NOINLINE inline flat_vector<launch_ref> uses_of(const var_state& state, values which) {
  flat_vector<launch_ref> uses;
  const std::lock_guard lock{the_registry().mutex};
  note_uses(uses, state.extent());
  if (which == values::current_and_earlier || state.kind == var_kind::parameter) {
    for (const subscription* entry = state.subscribers; entry != nullptr; entry = entry->next) {
      note_use(uses, entry->owner->line, entry->owner->issued);
    }
  }
  if (which == values::current_and_earlier) {
    for (const launch_ref& use : state.earlier_uses) note_use(uses, use.line.lock(), use.launch);
  }
  return uses;
}

inline bool any_in_flight(const flat_vector<launch_ref>& uses) {
  for (const launch_ref& use : uses) {
    const auto line = use.line.lock();
    if (line != nullptr && !line->reached(use.launch)) return true;
  }
  return false;
}

inline void wait_for_all(const flat_vector<launch_ref>& uses) {
  for (const launch_ref& use : uses) {
    if (const auto line = use.line.lock()) line->wait_for(use.launch);
  }
}

}  // namespace heddle::detail
