#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <heddle/data/allocation.hpp>
#include <heddle/derive/temporary_packing.hpp>
#include <heddle/execute/bindings.hpp>
#include <heddle/execute/options.hpp>

namespace heddle::detail {

/// The backend memory that an executable owns: its temporaries, and its operations' scratch.
/// Memory that is replaced goes through the same two generations as operations do.
class workspace {
public:
  workspace(const program& built, const backend_table& table, bool share) noexcept
      : built_{built}, table_{table}, share_{share} {}

  /// Gives each temporary a view of its present size, and calls `changed(slot)` for each new view.
  template <class Changed>
  HEDDLE_NOINLINE void place_temporaries(bindings& bound, operation_pool& pool, Changed changed) {
    const flat_vector<temporary_record>& entries = built_.declared.temporaries;
    capacities_.resize(entries.size());
    std::size_t sum = 0;
    bool outgrown = false;
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const std::size_t bytes =
          aligned(count_of(entries[index], bound) * entries[index].element_size);
      sum += bytes;
      outgrown = outgrown || bytes > capacities_[index];
    }
    if (outgrown) repack(bound);
    usage_ = {arena_.bytes(), sum};
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const temporary_record& entry = entries[index];
      const std::size_t count = count_of(entry, bound);
      char* const data = count == 0 ? nullptr : static_cast<char*>(arena_.data()) + offsets_[index];
      const memory_range old = bound.memory_of(entry.slot);
      const bool placed = bound.values()[entry.slot] != nullptr;
      if (placed && old.data == data && old.bytes == count * entry.element_size) continue;
      if (slices_may_cross(built_, entry.slot, count)) check_crossing(built_, entry.slot, count);
      bound.replace(entry.slot,
                    pool.create(*built_.declared.variables[entry.slot]->type->storage,
                                [&](void* room) { entry.make_view(room, data, count); }));
      changed(entry.slot);
    }
  }

  HEDDLE_NOINLINE void* scratch(std::uint32_t task, std::uint32_t ordinal, std::size_t bytes) {
    const std::uint64_t key = std::uint64_t{task} << 32U | ordinal;
    auto at = std::partition_point(scratch_.begin(), scratch_.end(),
                                   [key](const scratch_entry& entry) { return entry.key < key; });
    if (at == scratch_.end() || at->key != key) {
      at = &scratch_.insert(static_cast<std::size_t>(at - scratch_.begin()), {key, {}});
    }
    if (at->memory.bytes() < bytes) renew(at->memory, bytes);
    return at->memory.data();
  }

  [[nodiscard]] bool arena_holds(const void* address) const noexcept {
    const auto first = reinterpret_cast<std::uintptr_t>(arena_.data());
    return reinterpret_cast<std::uintptr_t>(address) - first < arena_.bytes();
  }

  [[nodiscard]] const temporary_usage& usage() const noexcept { return usage_; }

  [[nodiscard]] bool has_retired() const noexcept { return !young_.empty() || !old_.empty(); }
  void free_old() noexcept { old_.clear(); }
  void age() noexcept { old_.swap(young_); }

private:
  struct scratch_entry {
    std::uint64_t key;
    allocation memory;
  };

  static std::size_t aligned(std::size_t bytes) noexcept {
    return (bytes + allocation_alignment - 1) / allocation_alignment * allocation_alignment;
  }

  [[nodiscard]] std::size_t count_of(const temporary_record& entry, const bindings& bound) const {
    constexpr std::size_t most_bytes = std::size_t{1} << 46U;
    if (built_.users[entry.slot].empty()) return 0;
    const std::size_t count = entry.size_slot == no_index
                                  ? entry.count
                                  : entry.read_size(bound.values()[entry.size_slot]->payload());
    if (count > most_bytes / entry.element_size) {
      fail<usage_error>("temporary \"{}\" has the size {}, which is negative or too large",
                        built_.declared.variables[entry.slot]->name,
                        static_cast<std::int64_t>(count));
    }
    return count;
  }

  HEDDLE_COLD void repack(const bindings& bound) {
    flat_vector<std::size_t> capacities = capacities_;
    for (std::size_t index = 0; index < capacities.size(); ++index) {
      const temporary_record& entry = built_.declared.temporaries[index];
      const std::size_t bytes = count_of(entry, bound) * entry.element_size;
      // Headroom, so that a size that creeps up does not move everything at each step.
      std::size_t& held = capacities[index];
      if (bytes > held) held = aligned(std::max(bytes, held + held / 4));
    }
    packing packed = packer{built_}.pack(capacities, share_);
    renew(arena_, packed.bytes);
    offsets_ = std::move(packed.offsets);
    capacities_ = std::move(capacities);
  }

  void renew(allocation& held, std::size_t bytes) {
    allocation fresh{table_.workspace_memory, bytes};
    if (held.data() != nullptr) {
      allocation& retired = young_.push_back({});
      retired = std::move(held);
    }
    held = std::move(fresh);
  }

  const program& built_;
  const backend_table& table_;
  bool share_;
  allocation arena_;
  flat_vector<std::size_t> capacities_;
  flat_vector<std::size_t> offsets_;
  temporary_usage usage_;
  flat_vector<scratch_entry> scratch_;
  flat_vector<allocation> young_;
  flat_vector<allocation> old_;
};

}  // namespace heddle::detail
