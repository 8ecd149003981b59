#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <heddle/execute/recorded_graph.hpp>

namespace heddle::detail {

using byte_string = std::vector<unsigned char>;

/// A host copy of each variable's memory. It is empty for a variable that is not watched.
using memory_image = std::vector<byte_string>;

/// Reads and writes, through the backend, the memory of all variables and temporaries whose extent
/// is known. No launch may be using it.
class watched_memory {
public:
  /// `source` is up to date.
  explicit watched_memory(const recorded_graph& source)
      : table_{source.table()}, ranges_(source.declared().variables.size()) {
    for (const variable_index variable : ranges_.indices()) {
      const memory_range range = source.bound().values().memory_of(variable);
      const bool is_raw_pointer = !range.exact && range.bytes == 1;  // says nothing of its extent
      if (!is_raw_pointer) ranges_[variable] = range;
    }
  }

  [[nodiscard]] bool watches(variable_index variable) const noexcept {
    return ranges_[variable].bytes != 0;
  }

  /// Where a watched variable starts.
  [[nodiscard]] std::uint64_t address_of(variable_index variable) const noexcept {
    return addresses_of(ranges_[variable]).first;
  }

  [[nodiscard]] memory_image read() const {
    memory_image image(ranges_.size());
    for (const variable_index variable : ranges_.indices()) {
      if (!watches(variable)) continue;
      byte_string& bytes = image[number_of(variable)];
      bytes.resize(ranges_[variable].bytes);
      table_.copy(bytes.data(), ranges_[variable].data, bytes.size(), any_device);
    }
    return image;
  }

  void write(variable_index variable, const byte_string& bytes) const {
    HEDDLE_ASSERT(watches(variable) && bytes.size() == ranges_[variable].bytes);
    table_.copy(const_cast<void*>(ranges_[variable].data), bytes.data(), bytes.size(), any_device);
  }

  /// Makes memory that holds `from` hold `to`. It writes only the variables that differ, since the
  /// others may be read-only.
  void change(const memory_image& from, const memory_image& to) const {
    for (const variable_index variable : ranges_.indices()) {
      const std::size_t at = number_of(variable);
      if (from[at] != to[at]) write(variable, to[at]);
    }
  }

private:
  const backend_table& table_;
  flat_vector<memory_range, variable_index> ranges_;
};

/// The addresses that one access of a task covers.
struct declared_range {
  variable_index variable;
  access_mode mode;
  address_range addresses;  // empty if they are not known
};

inline declared_range range_of(const recorded_graph& source, const access_record& access) {
  const variable_values& values = source.bound().values();
  const address_range whole = addresses_of(values.memory_of(access.variable));
  if (access.slice == 0 || whole.empty()) return {access.variable, access.mode(), whole};

  const declarations& declared = source.declared();
  const void* const view = values.all()[access.variable]->payload();
  const std::size_t length = declared.variables[access.variable]->type->length(view);
  const std::uint64_t element_size = (whole.last - whole.first) / length;
  const slice_bounds bounds = declared.slices[access.slice].at_size(length);
  return {access.variable,
          access.mode(),
          {whole.first + bounds.first * element_size, whole.first + bounds.last * element_size}};
}

/// One for each access of the task, or of all members of its fusion.
inline flat_vector<declared_range> declared_ranges(const recorded_graph& source, task_index task) {
  const declarations& declared = source.declared();
  const fusion_index fused = source.built()->fusion_of(task);
  std::span<const task_index> members{&task, 1};
  if (fused != fusion_index::none) members = declared.fusions[fused].members;

  flat_vector<declared_range> ranges;
  for (const task_index member : members) {
    for (const access_record& access : declared.accesses_of(member)) {
      if (!access.starts_list()) ranges.push_back(range_of(source, access));
    }
  }
  return ranges;
}

}  // namespace heddle::detail
