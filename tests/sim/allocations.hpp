#pragma once

#include <cuda_runtime_api.h>

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>

#include "arena.hpp"
#include "operation.hpp"

namespace sim::detail {

using device_set = std::bitset<64>;

inline device_set only(int device) { return device_set{}.set(static_cast<std::size_t>(device)); }

struct allocation {
  std::byte* address = nullptr;
  std::size_t bytes = 0;
  cudaMemoryType type = cudaMemoryTypeDevice;
  int device = 0;
  /// Usable by work that runs now.
  bool live = true;
  /// Not yet given to a free call or to a launch that frees it, whether or not that has run.
  bool owned = true;
  /// An alloc node keeps the address.
  bool reserved = false;
  /// From cudaMallocAsync.
  bool pooled = false;
  /// Never used again, although the address is.
  std::uint64_t id = 0;

  /// Whether new work may name the block.
  [[nodiscard]] bool exists() const { return owned || reserved; }
};

/// All memory that CUDA calls have allocated. Freed blocks are poisoned and kept for a while, so
/// that a stale pointer is recognised. A request for the size of a freed block gets its address.
class heap {
public:
  allocation& allocate(std::size_t bytes, cudaMemoryType type, int device);
  void revive(allocation& block);
  /// Notes a call that frees the block, whether now or in stream order.
  void disown(allocation& block);
  void release(allocation& block);
  void unreserve(allocation& block);
  void clear();

  /// Replaces the devices whose memory this thread needs. A device's memory is accessible, to all
  /// threads, for as long as one of them needs it. Pinned and managed memory always is.
  void allow_access(device_set devices);
  /// Whether the address is set aside for CUDA's memory, allocated or not.
  [[nodiscard]] bool in_an_arena(std::uintptr_t address) const;

  /// The block, live or not, that holds `address`; null for pageable memory.
  allocation* find(const void* address);

  [[nodiscard]] std::size_t live_count() const { return live_count_; }
  [[nodiscard]] std::size_t live_bytes() const { return live_bytes_; }
  /// Grows whenever a block may have ceased to exist.
  [[nodiscard]] std::uint64_t frees() const { return frees_; }

private:
  arena& arena_for(cudaMemoryType type, int device);
  std::byte* take_freed(std::size_t bytes, cudaMemoryType type, int device);
  void scribble(const allocation& block, int pattern);
  void give_back(const allocation& block);
  void quarantine(const allocation& block);

  std::map<int, arena> device_arenas_;
  /// For pinned and managed memory.
  std::optional<arena> host_arena_;
  std::map<std::uintptr_t, allocation> blocks_;
  std::deque<std::uintptr_t> quarantined_;
  std::size_t quarantined_bytes_ = 0;
  std::size_t live_count_ = 0;
  std::size_t live_bytes_ = 0;
  std::uint64_t frees_ = 0;
};

/// Keeps the address of an alloc node for as long as a graph or exec has the node.
struct reservation {
  explicit reservation(allocation& reserved_block);
  reservation(const reservation&) = delete;
  reservation& operator=(const reservation&) = delete;
  ~reservation();

  allocation* block;
};

/// Refuses a range that is freed or runs past the end of its allocation.
operand describe_range(const void* address, std::size_t bytes);
/// Whether work that runs now may use the range; records a violation if not.
bool still_valid(const operand& range, const char* user);
/// False for a copy or memset that was given an allocation which no longer exists.
bool has_its_memory(const operation& op);

operation_ptr alloc_node_operation(std::size_t bytes);
operation_ptr free_node_operation(void* address);

}  // namespace sim::detail
