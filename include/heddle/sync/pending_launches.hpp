#pragma once

#include <algorithm>
#include <memory>

#include <heddle/detail/array_view.hpp>
#include <heddle/sync/registry.hpp>

namespace heddle::detail {

/// Launches that may still be in flight: at most one for each executable, since its later launch
/// stands for the earlier ones.
class pending_launches {
public:
  /// Leaves out a launch that is known to be over. `source` may be null.
  HEDDLE_NOINLINE void add(const std::shared_ptr<timeline>& source, launch_number launch) {
    if (source == nullptr || source->known_reached(launch)) return;
    launch_ref* spare = nullptr;
    for (launch_ref& entry : entries_) {
      if (same_timeline(entry, source)) {
        entry.launch = std::max(entry.launch, launch);
        return;
      }
      if (entry.source.expired()) spare = &entry;
    }
    if (spare == nullptr) spare = &entries_.push_back({});
    *spare = {source, launch};
  }

  /// Adds the launches that use any of the range. The caller holds the registry's lock.
  HEDDLE_NOINLINE void add_users_of(address_range range) {
    if (range.empty()) return;
    const registry& all = the_registry();
    for (const claim* hit = all.next_claim(range, overlaps::all); hit != nullptr;
         hit = all.next_claim(range, overlaps::all, hit)) {
      const launch_number last = std::min(hit->until, hit->owner->issued);
      if (last >= hit->since) add(hit->owner->progress, last);
    }
  }

  [[nodiscard]] array_view<const launch_ref> entries() const noexcept { return entries_; }

  /// Asks the backends, and does not wait.
  [[nodiscard]] bool any_in_flight() const {
    for (const launch_ref& entry : entries_) {
      const std::shared_ptr<timeline> source = entry.source.lock();
      if (source != nullptr && !source->reached(entry.launch)) return true;
    }
    return false;
  }

  /// The caller does not hold the registry's lock.
  HEDDLE_NOINLINE void wait() const {
    for (const launch_ref& entry : entries_) {
      if (const std::shared_ptr<timeline> source = entry.source.lock()) {
        source->wait_for(entry.launch);
      }
    }
  }

private:
  /// Compares without locking the weak pointer, which could make this thread the last owner.
  static bool same_timeline(const launch_ref& entry,
                            const std::shared_ptr<timeline>& source) noexcept {
    return !entry.source.owner_before(source) && !source.owner_before(entry.source);
  }

  flat_vector<launch_ref> entries_;
};

}  // namespace heddle::detail
