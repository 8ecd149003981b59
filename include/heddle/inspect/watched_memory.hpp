#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include <heddle/execute/engine.hpp>

namespace heddle::detail {

using byte_string = std::vector<unsigned char>;

/// Host copies of all the memory that a graph's variables and temporaries cover.
class watched_memory {
public:
  struct region {
    std::uint32_t slot;
    unsigned char* data;
    std::size_t bytes;
  };

  using image = std::vector<byte_string>;  // by region

  explicit watched_memory(engine& source)
      : table_{source.table()}, region_of_(source.declared().variables.size(), no_index) {
    for (std::uint32_t slot = 0; slot < region_of_.size(); ++slot) {
      const memory_range range = source.bound().memory_of(slot);
      // A raw pointer says nothing of its extent.
      if (range.bytes == 0 || (!range.exact && range.bytes == 1)) continue;
      region_of_[slot] = narrow_index(regions_.size());
      regions_.push_back(
          {slot, static_cast<unsigned char*>(const_cast<void*>(range.data)), range.bytes});
    }
  }

  [[nodiscard]] const std::vector<region>& regions() const noexcept { return regions_; }
  /// `no_index` if the variable's memory is not known.
  [[nodiscard]] std::uint32_t region_of(std::uint32_t slot) const { return region_of_[slot]; }

  [[nodiscard]] image read() const {
    image copy(regions_.size());
    for (std::size_t at = 0; at < copy.size(); ++at) {
      copy[at].resize(regions_[at].bytes);
      table_.copy(copy[at].data(), regions_[at].data, regions_[at].bytes, any_device);
    }
    return copy;
  }

  /// Writes only what differs, since some of the memory may be read-only.
  void change(const image& from, const image& to) const {
    for (std::size_t at = 0; at < to.size(); ++at) {
      if (from[at] != to[at])
        table_.copy(regions_[at].data, to[at].data(), regions_[at].bytes, any_device);
    }
  }

private:
  const backend_table& table_;
  std::vector<region> regions_;
  std::vector<std::uint32_t> region_of_;
};

/// The addresses that one access of a task covers.
struct declared_range {
  std::uint32_t slot;
  access_mode mode;
  std::uintptr_t first;
  std::uintptr_t last;

  [[nodiscard]] bool holds(const void* address) const noexcept {
    const auto at = reinterpret_cast<std::uintptr_t>(address);
    return first <= at && at < last;
  }
};

/// For a fusion, those of all its members.
inline std::vector<declared_range> declared_ranges(engine& source, std::uint32_t task) {
  const program& built = *source.built();
  std::span<const std::uint32_t> members{&task, 1};
  if (built.fusion_of(task) != no_index) {
    members = built.declared.fusions[built.fusion_of(task)].members;
  }
  std::vector<declared_range> found;
  for (const std::uint32_t member : members) {
    for (const access_record& access : built.declared.accesses_of(member)) {
      if (access.opens_list()) continue;
      const interval_tree::query all = var_state::addresses(source.bound().memory_of(access.slot));
      found.push_back({access.slot, access.mode(), all.first, all.last});
      if (access.slice == 0 || all.first == all.last) continue;
      const std::size_t length = built.declared.variables[access.slot]->type->length(
          source.bound().values()[access.slot]->payload());
      const slice_bounds bounds = built.declared.slices[access.slice].at_size(length);
      const std::size_t element = (all.last - all.first) / length;
      found.back().first = all.first + bounds.first * element;
      found.back().last = all.first + bounds.last * element;
    }
  }
  return found;
}

}  // namespace heddle::detail
