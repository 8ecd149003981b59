#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <heddle/cuda/chunk.hpp>
#include <heddle/cuda/node_params.hpp>

// Decides whether a map can work on copies of its elements in registers, and for which items.

namespace heddle::detail {

/// One view of one map. Its size is 0 if the argument is a parameter.
struct map_view {
  std::uintptr_t address = 0;
  std::size_t element_size = 0;
  std::size_t length = 0;
  std::size_t member = 0;  // the map's position in its fusion
  bool written = false;
  bool staged = false;  // the kernel works on copies

  [[nodiscard]] std::uintptr_t end() const noexcept { return address + length * element_size; }
};

/// Each of the first `tiles` blocks stages one tile, and the tiles lie side by side from item
/// `first` on. The items before and after them are done one at a time.
struct map_plan {
  std::uint64_t count;
  std::uint32_t first;
  std::uint32_t tiles;
};

/// Whether copies give what the elements themselves would. They do unless a written view overlaps
/// another. The one overlap that the kernel handles is a view that several maps have in common.
HEDDLE_NOINLINE inline bool can_stage(std::span<const map_view> views) noexcept {
  for (const map_view& one : views) {
    for (const map_view& other : views) {
      if (&one == &other || !one.written || !(one.staged || other.staged)) continue;
      if (one.end() <= other.address || other.end() <= one.address) continue;
      const bool shared = one.address == other.address && one.element_size == other.element_size &&
                          one.member != other.member && one.staged && other.staged;
      if (!shared) return false;
    }
  }
  return true;
}

/// Whether the body holds a pointer into a staged view besides the views' own, as a function does
/// that scatters into its output. What it read or wrote through that would miss the copies.
HEDDLE_NOINLINE inline bool points_into_staged_views(std::span<const std::byte> body,
                                                     std::span<const map_view> views) noexcept {
  const auto is_staged = [views](std::uintptr_t address) {
    for (const map_view& view : views) {
      if (view.staged && view.address <= address && address <= view.end()) return true;
    }
    return false;
  };
  std::size_t own = 0;
  for (const map_view& view : views) own += is_staged(view.address) ? 1U : 0U;
  std::size_t found = 0;
  for (std::size_t at = 0; at + sizeof(void*) <= body.size(); at += sizeof(void*)) {
    std::uintptr_t bits = 0;
    std::memcpy(&bits, body.data() + at, sizeof bits);
    found += is_staged(bits) ? 1U : 0U;
  }
  return found > own;
}

/// The first item at which the most views are aligned for whole words. A written view counts
/// double, since narrow stores cost more than narrow loads.
HEDDLE_NOINLINE inline std::uint32_t best_first_item(std::span<const map_view> views,
                                                     std::size_t chunk_items) noexcept {
  std::uint32_t best = 0;
  std::size_t best_score = 0;
  for (std::uint32_t first = 0; first < chunk_items; ++first) {
    std::size_t score = 0;
    for (const map_view& view : views) {
      if (!view.staged) continue;
      const std::uintptr_t start = view.address + first * view.element_size;
      if (start % word_size_for(chunk_items * view.element_size) == 0) {
        score += view.written ? 2 : 1;
      }
    }
    if (score <= best_score) continue;
    best_score = score;
    best = first;
  }
  return best;
}

/// An instance of `map_kernel`, and the sizes that it was compiled for.
struct staging_kernel {
  const void* function;
  std::size_t chunk_items;
  std::size_t thread_items;
  bool fused;
};

/// Describes a launch of the staging kernel, or says that `loop_kernel` is the one to use.
HEDDLE_NOINLINE inline bool plan_map(const staging_kernel& staging, std::span<const std::byte> body,
                                     std::span<const map_view> views, std::uint64_t count,
                                     device_info& device, node_params& out) {
  // While the device has a thread for each item, all loads are in flight at once anyway. Fused maps
  // gain at any size, since they pass their values on in registers.
  if (!staging.fused && count <= device.facts().resident_threads) return false;
  std::uint64_t common = count;
  for (const map_view& view : views) common = at_most<std::uint64_t>(common, view.length);
  const std::uint32_t first = best_first_item(views, staging.chunk_items);
  const unsigned threads = device.block_size(staging.function, common / staging.thread_items);
  const std::uint64_t tile_items = threads * staging.thread_items;
  if (common < first + tile_items || !can_stage(views) || points_into_staged_views(body, views))
    return false;
  // The copies go to local memory if the function makes use of their addresses, as it does when it
  // works out an element's index. It must then get the elements themselves.
  if (device.facts_of(staging.function).local_bytes != 0) return false;
  const auto tiles = static_cast<unsigned>(
      at_most<std::uint64_t>((common - first) / tile_items, device.facts().widest_grid));
  const unsigned blocks_for_rest = device.grid_size(count - tiles * tile_items, threads);
  out.set_kernel(staging.function, {tiles > blocks_for_rest ? tiles : blocks_for_rest, threads},
                 {body.data(), out.keep(map_plan{count, first, tiles})});
  return true;
}

}  // namespace heddle::detail
