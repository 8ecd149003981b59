#pragma once

// What the host decides for a launch of `map_kernel`: whether the map can work on copies of its
// elements at all, and for which items. See map_kernel.hpp for the terms.

#include <cstddef>
#include <cstdint>

#include <heddle/cuda/node_params.hpp>

namespace heddle::detail {

/// One argument of one map, without its type. For a parameter, the address and the size are 0.
struct map_view {
  std::uintptr_t address = 0;
  std::size_t element_size = 0;
  std::size_t length = 0;
  std::size_t member = 0;  ///< which of the fused maps it belongs to
  bool written = false;
  bool staged = false;

  [[nodiscard]] std::uintptr_t end() const noexcept { return address + length * element_size; }
};

/// The second argument of `map_kernel`. Each of the first `tiles` blocks stages one tile, and the
/// tiles lie side by side from item `first` on. The other items below `count` are done one by one.
struct map_plan {
  std::uint64_t count;
  std::uint32_t first;
  std::uint32_t tiles;
};

/// A map or several fused ones, with their instance of `map_kernel` and the sizes built into it.
struct map_launch {
  const void* kernel;
  std::size_t chunk_items;
  std::size_t thread_items;  ///< one chunk or two
  bool fused;
  const void* body;  ///< in the operation's payload
  std::size_t body_size;
  const map_view* views;
  std::size_t view_count;
  std::uint64_t count;  ///< of items
};

/// Describes the launch, or gives false if `loop_kernel` is the one to use.
[[nodiscard]] bool plan_map(const map_launch& map, device_info& device, node_params& out);

}  // namespace heddle::detail
