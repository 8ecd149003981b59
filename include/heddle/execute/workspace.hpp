#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <heddle/data/allocation.hpp>
#include <heddle/derive/slice_check.hpp>
#include <heddle/derive/temporary_packing.hpp>
#include <heddle/execute/options.hpp>
#include <heddle/execute/variable_values.hpp>

namespace heddle::detail {

/// The backend memory that an executable owns: one arena for its temporaries, and a block for each
/// operation that asks for scratch memory. Neither ever shrinks. Memory that is replaced goes
/// through the same two generations as in `operation_pool`.
class workspace {
public:
  workspace(const program& built, const backend_table& table, bool share) noexcept
      : built_{built}, table_{table}, share_{share} {}

  workspace(const workspace&) = delete;
  workspace& operator=(const workspace&) = delete;
  HEDDLE_COLD ~workspace() = default;

  /// Gives each temporary a view of its present size, and calls `on_new_view(variable)` for each
  /// whose view changed. If one has outgrown its room, all are packed into a new arena.
  template <class OnNewView>
  HEDDLE_COLD HEDDLE_NOINLINE void bind_temporaries(variable_values& values,
                                                    OnNewView on_new_view) {
    const flat_vector<temporary_record>& entries = built_.declared.temporaries;
    make_room(values);
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const temporary_record& entry = entries[index];
      const variable_index variable = entry.variable;
      const std::size_t count = count_of(entry, values);
      char* const data = count == 0 ? nullptr : static_cast<char*>(arena_.data()) + offsets_[index];
      const memory_range old = values.memory_of(variable);
      const bool has_view = values.all()[variable] != nullptr;
      if (has_view && old.data == data && old.bytes == count * entry.type.element_size) continue;
      if (slices_may_cross(built_, variable, count)) check_crossing(built_, variable, count);
      values.replace(variable, [&](void* room) { entry.type.make_view(room, data, count); });
      on_new_view(variable);
    }
  }

  /// As `recording_owner::scratch`.
  HEDDLE_NOINLINE void* scratch(task_index task, std::uint32_t ordinal, std::size_t bytes) {
    const auto is_before = [=](const scratch_block& block) {
      return block.task != task ? block.task < task : block.ordinal < ordinal;
    };
    scratch_block* block = std::partition_point(scratch_.begin(), scratch_.end(), is_before);
    if (block == scratch_.end() || block->task != task || block->ordinal != ordinal) {
      const auto at = static_cast<std::size_t>(block - scratch_.begin());
      block = &scratch_.insert(at, {task, ordinal, {}});
    }
    if (block->memory.bytes() < bytes) reallocate(block->memory, bytes);
    return block->memory.data();
  }

  /// Whether the address is in the present arena of temporaries.
  [[nodiscard]] bool arena_holds(const void* address) const noexcept {
    return address_range::of(arena_.data(), arena_.bytes())
        .contains(reinterpret_cast<std::uintptr_t>(address));
  }

  [[nodiscard]] const temporary_usage& usage() const noexcept { return usage_; }

  [[nodiscard]] bool has_retired() const noexcept { return !young_.empty() || !old_.empty(); }
  void free_old() noexcept { old_.clear(); }
  void age() noexcept { old_.swap(young_); }

private:
  struct scratch_block {
    task_index task;
    std::uint32_t ordinal;
    allocation memory;
  };

  static std::size_t aligned(std::size_t bytes) noexcept {
    return (bytes + allocation_alignment - 1) / allocation_alignment * allocation_alignment;
  }

  /// The temporary's present number of elements. One that no task uses has none.
  [[nodiscard]] HEDDLE_COLD HEDDLE_NOINLINE std::size_t count_of(
      const temporary_record& entry, const variable_values& values) const {
    constexpr std::size_t most_bytes = std::size_t{1} << 46U;
    if (built_.users[entry.variable].empty()) return 0;
    const std::size_t count = entry.size_variable == variable_index::none
                                  ? entry.count
                                  : entry.read_size(values.all()[entry.size_variable]->payload());
    if (count > most_bytes / entry.type.element_size) {
      fail<usage_error>("temporary \"{}\" has the size {}, which is negative or too large",
                        built_.declared.name_of(entry.variable), static_cast<std::int64_t>(count));
    }
    return count;
  }

  [[nodiscard]] std::size_t bytes_of(std::size_t index, const variable_values& values) const {
    const temporary_record& entry = built_.declared.temporaries[index];
    return count_of(entry, values) * entry.type.element_size;
  }

  void make_room(const variable_values& values) {
    capacities_.resize(built_.declared.temporaries.size());
    std::size_t sum = 0;
    bool is_outgrown = false;
    for (std::size_t index = 0; index < capacities_.size(); ++index) {
      const std::size_t bytes = aligned(bytes_of(index, values));
      sum += bytes;
      is_outgrown = is_outgrown || bytes > capacities_[index];
    }
    if (is_outgrown) repack(values);
    usage_ = {arena_.bytes(), sum};
  }

  HEDDLE_COLD void repack(const variable_values& values) {
    flat_vector<std::size_t> capacities = capacities_;
    for (std::size_t index = 0; index < capacities.size(); ++index) {
      const std::size_t bytes = bytes_of(index, values);
      // A quarter more, so that a size that creeps up does not move everything at each step.
      std::size_t& capacity = capacities[index];
      if (bytes > capacity) capacity = aligned(std::max(bytes, capacity + capacity / 4));
    }
    packing packed = pack_temporaries(built_, capacities, share_);
    reallocate(arena_, packed.bytes);
    offsets_ = std::move(packed.offsets);
    capacities_ = std::move(capacities);
  }

  /// Retires the old memory. If it throws, `held` is as it was.
  HEDDLE_COLD void reallocate(allocation& held, std::size_t bytes) {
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
  flat_vector<std::size_t> capacities_;  // in bytes, by temporary
  flat_vector<std::size_t> offsets_;     // in the arena, by temporary
  temporary_usage usage_;
  flat_vector<scratch_block> scratch_;  // sorted by task and ordinal
  flat_vector<allocation> young_;
  flat_vector<allocation> old_;
};

}  // namespace heddle::detail
