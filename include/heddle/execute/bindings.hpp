#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>

#include <heddle/derive/program.hpp>
#include <heddle/derive/slice_check.hpp>
#include <heddle/record/operation_pool.hpp>
#include <heddle/sync/memory_claims.hpp>

namespace heddle::detail {

enum class residence : std::uint8_t {
  device,  // the executable's device can reach it, or there is no memory at all
  buffer,  // a `buffer` on some device
  unknown,
  pageable,
};

/// One executable's copies of its variables' values, and its claims on their memory.
class bindings {
public:
  HEDDLE_NOINLINE bindings(const program& built, operation_pool& pool, bool on_cuda,
                           std::shared_ptr<timeline> line)
      : built_{built},
        pool_{pool},
        on_cuda_{on_cuda},
        values_(built.declared.variables.size()),
        slots_(values_.size()) {
    self_.line = std::move(line);
    for (auto* list : {&self_.changed_slots, &taken_}) list->reserve(slots_.size());
    for (const temporary_record& entry : built.declared.temporaries) {
      if (entry.size_slot == no_index || built.users[entry.slot].empty()) continue;
      slots_[entry.size_slot].sizes = entry.slot;
    }
    const std::lock_guard lock{the_registry().mutex};
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
      const bool needed = !built.users[slot].empty() || sizes_a_temporary(slot);
      if (needed && state(slot).kind != var_kind::temporary) subscribe(slot);
    }
    self_.any_changed = true;
  }

  bindings(const bindings&) = delete;
  bindings& operator=(const bindings&) = delete;

  HEDDLE_NOINLINE ~bindings() {
    detach();
    for (operation* value : values_) pool_.release(value);
  }

  /// Keeps the values, but stops following the variables.
  HEDDLE_NOINLINE void detach() noexcept {
    const std::lock_guard lock{the_registry().mutex};
    for (slot_state& each : slots_) {
      claim_book::drop(each.use);
      if (each.entry.link == nullptr) continue;
      if (each.entry.next != nullptr) each.entry.next->link = each.entry.link;
      *std::exchange(each.entry.link, nullptr) = each.entry.next;
    }
    book_.leave();
    self_.rivals.clear();
  }

  [[nodiscard]] bool any_changed() const noexcept {
    return self_.any_changed.load(std::memory_order_acquire);
  }

  /// Takes the values that have changed, and gives their slots. If it throws, they stay changed.
  HEDDLE_NOINLINE std::span<const std::uint32_t> refresh() {
    const std::lock_guard lock{the_registry().mutex};
    for (const std::uint32_t slot : self_.changed_slots) {
      const var_state& source = state(slot);
      if (source.type != nullptr) {
        if (source.value == nullptr) refuse_unset(slot);
        replace(slot, pool_.create(*source.type->storage,
                                   [&](void* room) { source.type->copy(room, source.value); }));
      }
      claim& use = slots_[slot].use;
      const interval_tree::query range = source.extent();
      if (range.first != use.first || range.last != use.last) book_.close(use);
    }
    // Only now, or two views that trade places would seem to overlap.
    for (const std::uint32_t slot : self_.changed_slots) claim_memory(slot);
    novelty_ = 0;
    for (const std::uint32_t slot : self_.changed_slots) {
      slots_[slot].entry.changed = false;
      layout_ -= layout_term(slot);
      if (!returns(slots_[slot])) novelty_ += built_.users[slot].size();
      layout_ += layout_term(slot);
    }
    self_.any_changed.store(false, std::memory_order_relaxed);
    taken_.clear();
    taken_.swap(self_.changed_slots);
    return taken_;
  }

  /// Throws if the values cannot be used together.
  void verify() {
    for (; !suspects_.empty(); suspects_.pop_back()) {
      examine(suspects_.back());
      slots_[suspects_.back()].suspect = false;
    }
  }

  /// Gives the next launch its number, and lists the launches that it must follow.
  HEDDLE_NOINLINE launch_number begin_launch(flat_vector<launch_ref>& follows) {
    const auto needed = [](const rival& r) { return r.conflicts ? r.other->issued : r.through; };
    follows.clear();
    follows.reserve(rivals_seen_);
    const std::lock_guard lock{the_registry().mutex};
    rivals_seen_ = self_.rivals.size();
    for (const rival& entry : self_.rivals) {
      const std::shared_ptr<timeline>& line = entry.other->line;
      if (needed(entry) <= entry.followed || line->known_reached(needed(entry))) continue;
      if (line->runs_here()) {
        fail<usage_error>(
            "a task cannot launch graph \"{}\", which must wait for that task's graph",
            built_.declared.name);
      }
      follows.push_back({line, needed(entry)});
    }
    for (rival& entry : self_.rivals) entry.followed = needed(entry);
    return ++self_.issued;
  }

  /// The launch that was begun last may not have followed anything.
  HEDDLE_COLD void launch_failed() noexcept {
    const std::lock_guard lock{the_registry().mutex};
    for (rival& entry : self_.rivals) entry.followed = 0;
  }

  void sweep() noexcept {
    if (!book_.has_ended_claims()) return;
    const std::lock_guard lock{the_registry().mutex};
    book_.sweep();
  }

  /// Takes over `value`.
  void replace(std::uint32_t slot, operation* value) noexcept {
    pool_.release(std::exchange(values_[slot], value));
  }

  [[nodiscard]] const flat_vector<operation*>& values() const noexcept { return values_; }
  [[nodiscard]] residence& residence_of(std::uint32_t slot) noexcept { return slots_[slot].where; }
  [[nodiscard]] bool sizes_a_temporary(std::uint32_t slot) const noexcept {
    return slots_[slot].sizes != no_index;
  }

  /// Empty unless the variable is a view that says where its memory is.
  [[nodiscard]] memory_range memory_of(std::uint32_t slot) const {
    const value_type* const type = state(slot).type;
    if (type == nullptr || type->memory == nullptr || values_[slot] == nullptr) return {};
    return type->memory(values_[slot]->payload());
  }

  /// Whether one of this executable's variables covers the address now.
  [[nodiscard]] HEDDLE_NOINLINE bool holds(const void* address) const {
    const interval_tree::query range = var_state::addresses({address, 1});
    const std::lock_guard lock{the_registry().mutex};
    const interval_tree& claims = the_registry().claims;
    for (const interval* hit = claims.next(range); hit != nullptr; hit = claims.next(range, hit)) {
      const auto& use = static_cast<const claim&>(*hit);
      if (use.owner == &self_ && claim_book::bound(use)) return true;
    }
    return false;
  }

  /// How many accesses the last refresh changed, other than back to memory that they had lately.
  [[nodiscard]] std::size_t novelty() const noexcept { return novelty_; }

  /// A hash of which memory each view holds. It recurs when buffers are swapped back.
  [[nodiscard]] std::uint64_t layout() const noexcept { return layout_; }

private:
  struct slot_state {
    subscription entry;
    claim use;
    std::uint32_t recent[4] = {};    // hashes of the latest ranges
    std::uint32_t sizes = no_index;  // the slot of a temporary
    residence where = residence::device;
    bool suspect = false;
  };

  [[nodiscard]] var_state& state(std::uint32_t slot) const noexcept {
    return *built_.declared.variables[slot];
  }

  void subscribe(std::uint32_t slot) noexcept {
    subscription*& head = state(slot).subscribers;
    subscription& entry = slots_[slot].entry;
    entry = {&self_, head, &head, slot, true};
    if (head != nullptr) head->link = &entry.next;
    head = &entry;
    self_.changed_slots.push_back(slot);
  }

  [[nodiscard]] std::uint64_t layout_term(std::uint32_t slot) const noexcept {
    const std::uint64_t mixed =
        (std::uint64_t{slot} << 32U | slots_[slot].recent[0]) * 0x9e3779b97f4a7c15ULL;
    return (mixed ^ mixed >> 32U) * 0xbf58476d1ce4e5b9ULL;
  }

  static bool returns(slot_state& each) noexcept {
    if (each.use.owner == nullptr) return false;
    const std::uint64_t mixed = (each.use.first * 31 + each.use.last) * 0x9e3779b97f4a7c15ULL;
    const auto hash = static_cast<std::uint32_t>(mixed >> 32U);
    if (hash == each.recent[0]) return false;
    bool found = false;
    std::uint32_t moving = hash;
    for (std::uint32_t& older : each.recent) {
      std::swap(moving, older);
      if ((found = moving == hash)) break;
    }
    return found;
  }

  void claim_memory(std::uint32_t slot) {
    slot_state& each = slots_[slot];
    const var_state& source = state(slot);
    const interval_tree::query range = source.extent();
    each.where = residence::device;
    if (range.first == range.last) return;
    if (suspects_.size() == suspects_.capacity()) suspects_.reserve(2 * suspects_.size() + 8);
    const bool located = source.type != nullptr && source.type->memory != nullptr;
    const bool listed = located && the_registry().device_buffers.next(range) != nullptr;
    const bool exact = located && memory_of(slot).exact;
    if (located) each.where = listed ? residence::buffer : residence::unknown;
    bool suspect = (listed && !on_cuda_) || may_cross(slot);
    if (each.use.owner == nullptr) {
      each.use.first = range.first;
      each.use.last = range.last;
      each.use.writes = built_.written[slot] != 0;
      each.use.slot = slot;
      suspect = book_.open(each.use) || suspect;
    } else {
      suspect = suspect || exact != each.use.exact;
    }
    each.use.exact = exact;
    if (suspect && !std::exchange(each.suspect, true)) suspects_.push_back(slot);
  }

  [[nodiscard]] std::uint64_t length_of(std::uint32_t slot) const {
    return state(slot).type->length(values_[slot]->payload());
  }

  [[nodiscard]] bool may_cross(std::uint32_t slot) const {
    return !built_.safe_length.empty() && built_.safe_length[slot] != 0 &&
           slices_may_cross(built_, slot, length_of(slot));
  }

  HEDDLE_NOINLINE void examine(std::uint32_t slot) const {
    if (may_cross(slot)) check_crossing(built_, slot, length_of(slot));
    const claim& use = slots_[slot].use;
    const std::lock_guard lock{the_registry().mutex};
    if (use.owner == nullptr) return;
    if (!on_cuda_ && the_registry().device_buffers.next({use.first, use.last}) != nullptr) {
      fail<usage_error>("{} uses \"{}\", which is device memory, on the CPU backend",
                        first_user(slot), state(slot).name);
    }
    for (const claim* other = use.exact ? claim_book::conflict(use) : nullptr; other != nullptr;
         other = claim_book::conflict(use, other)) {
      if (other->owner != &self_ || !claim_book::bound(*other) || !other->exact) continue;
      if (built_.alias_root[other->slot] == built_.alias_root[slot]) continue;
      const link pair{std::min(slot, other->slot), std::max(slot, other->slot)};
      fail<usage_error>(
          "variables \"{}\" of {} and \"{}\" of {} overlap in memory, and one is written; use "
          "slices of one variable, or declare may_alias",
          state(pair.from).name, first_user(pair.from), state(pair.to).name, first_user(pair.to));
    }
  }

  [[nodiscard]] HEDDLE_COLD std::string first_user(std::uint32_t slot) const {
    if (built_.users[slot].empty()) return text("temporary \"{}\"", state(slots_[slot].sizes).name);
    return built_.declared.describe(built_.users[slot].front());
  }

  [[noreturn]] HEDDLE_COLD void refuse_unset(std::uint32_t slot) const {
    fail<usage_error>("{} uses variable \"{}\", which is not set", first_user(slot),
                      state(slot).name);
  }

  const program& built_;
  operation_pool& pool_;
  bool on_cuda_;
  tenant self_;
  claim_book book_{self_};
  flat_vector<operation*> values_;
  flat_vector<slot_state> slots_;
  flat_vector<std::uint32_t> taken_;
  flat_vector<std::uint32_t> suspects_;
  std::size_t novelty_ = 0;
  std::uint64_t layout_ = 0;
  std::size_t rivals_seen_ = 0;
};

}  // namespace heddle::detail
