#include "allocations.hpp"

#include <algorithm>
#include <cstring>

#include "runtime.hpp"
#include "sanitizers.hpp"

namespace sim::detail {
namespace {

constexpr std::size_t max_quarantined_blocks = 256;
constexpr std::size_t max_quarantined_bytes = std::size_t{16} << 20U;
constexpr int fresh_pattern = 0xCD;
constexpr int freed_pattern = 0xDD;

std::uintptr_t key_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

// Only the start of a huge block is overwritten and poisoned, so that its pages stay uncommitted.
std::size_t marked_bytes(const allocation& block) {
  return std::min(block.bytes, max_quarantined_bytes);
}

bool holds_range(const allocation& block, const void* address, std::size_t bytes) {
  return bytes <= block.bytes - (key_of(address) - key_of(block.address));
}

const allocation* original_block(const operand& range) {
  const allocation* block = state().memory.find(range.address);
  return block != nullptr && block->id == range.allocation_id ? block : nullptr;
}

bool still_exists(const operand& range) {
  if (range.allocation_id == 0) {
    return true;
  }
  const allocation* block = original_block(range);
  return block != nullptr && block->exists();
}

}  // namespace

allocation& heap::allocate(std::size_t bytes, cudaMemoryType type, int device) {
  const std::size_t limit = state().settings.memory_bytes;
  require(bytes <= limit && live_bytes_ <= limit - bytes, "the simulated memory is full",
          cudaErrorMemoryAllocation);
  std::byte* address = take_freed(bytes, type, device);
  if (address == nullptr) {
    address = arena_for(type, device).take(bytes);
  }
  require(address != nullptr, "no range of addresses is large enough", cudaErrorMemoryAllocation);
  allocation& block = blocks_[key_of(address)];
  block = {address, bytes, type, device, false};
  block.id = ++state().last_handle;
  revive(block);
  return block;
}

arena& heap::arena_for(cudaMemoryType type, int device) {
  if (type == cudaMemoryTypeDevice) {
    return device_arenas_[device];
  }
  if (!host_arena_) {
    host_arena_.emplace().open();
  }
  return *host_arena_;
}

void heap::allow_access(device_set devices) {
  thread_local device_set needed;
  if (devices == needed) {
    return;
  }
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (devices[i] != needed[i]) {
      arena& memory = device_arenas_[static_cast<int>(i)];
      devices[i] ? memory.open() : memory.close();
    }
  }
  needed = devices;
}

bool heap::in_an_arena(std::uintptr_t address) const {
  return (host_arena_ && host_arena_->contains(address)) ||
         std::ranges::any_of(device_arenas_,
                             [&](const auto& entry) { return entry.second.contains(address); });
}

void heap::scribble(const allocation& block, int pattern) {
  if (block.type == cudaMemoryTypeDevice) {
    allow_access(only(block.device));
  }
  std::memset(block.address, pattern, marked_bytes(block));
}

void heap::give_back(const allocation& block) {
  unpoison(block.address, marked_bytes(block));
  arena_for(block.type, block.device).give_back(block.address, block.bytes);
}

std::byte* heap::take_freed(std::size_t bytes, cudaMemoryType type, int device) {
  for (auto key = quarantined_.end(); key != quarantined_.begin();) {
    const allocation& block = blocks_.at(*--key);
    if (block.bytes == bytes && block.type == type && block.device == device) {
      quarantined_.erase(key);
      quarantined_bytes_ -= bytes;
      return block.address;
    }
  }
  return nullptr;
}

void heap::disown(allocation& block) {
  block.owned = false;
  ++frees_;
}

void heap::revive(allocation& block) {
  if (!std::exchange(block.live, true)) {
    ++live_count_;
    live_bytes_ += block.bytes;
  }
  unpoison(block.address, marked_bytes(block));
  scribble(block, fresh_pattern);
}

void heap::release(allocation& block) {
  if (!std::exchange(block.live, false)) {
    return;
  }
  --live_count_;
  live_bytes_ -= block.bytes;
  scribble(block, freed_pattern);
  poison(block.address, marked_bytes(block));
  if (!block.reserved) {
    quarantine(block);
  }
}

void heap::unreserve(allocation& block) {
  block.reserved = false;
  ++frees_;
  if (!block.live) {
    quarantine(block);
  }
}

void heap::quarantine(const allocation& block) {
  quarantined_.push_back(key_of(block.address));
  quarantined_bytes_ += block.bytes;
  while (quarantined_.size() > max_quarantined_blocks ||
         (quarantined_.size() > 1 && quarantined_bytes_ > max_quarantined_bytes)) {
    const auto oldest = blocks_.find(quarantined_.front());
    quarantined_.pop_front();
    quarantined_bytes_ -= oldest->second.bytes;
    give_back(oldest->second);
    blocks_.erase(oldest);
  }
}

void heap::clear() {
  for (const auto& [key, block] : blocks_) {
    give_back(block);
  }
  for (auto& [device, memory] : device_arenas_) {
    memory.clear();
  }
  if (host_arena_) {
    host_arena_->clear();
  }
  blocks_.clear();
  quarantined_.clear();
  quarantined_bytes_ = live_count_ = live_bytes_ = 0;
}

allocation* heap::find(const void* address) {
  auto above = blocks_.upper_bound(key_of(address));
  if (above == blocks_.begin()) {
    return nullptr;
  }
  allocation& block = (--above)->second;
  return key_of(address) - above->first < block.bytes ? &block : nullptr;
}

reservation::reservation(allocation& reserved_block) : block{&reserved_block} {
  block->reserved = true;
  block->owned = false;
  state().memory.release(*block);
}

reservation::~reservation() { state().memory.unreserve(*block); }

operand describe_range(const void* address, std::size_t bytes) {
  require(address != nullptr, "an address is null");
  operand range{.address = const_cast<void*>(address)};
  if (const allocation* block = state().memory.find(address)) {
    if (!block->exists()) {
      refuse_undefined(cudaErrorInvalidValue, "a copy or memset is given freed memory");
    }
    require(holds_range(*block, address, bytes), "a range runs past the end of its allocation");
    range.type = block->type;
    range.device = block->device;
    range.allocation_id = block->id;
  }
  return range;
}

bool has_its_memory(const operation& op) {
  return still_exists(op.copy.to) && still_exists(op.copy.from) && still_exists(op.fill.to);
}

bool still_valid(const operand& range, const char* user) {
  const allocation* block = original_block(range);
  if (range.allocation_id == 0 || (block != nullptr && block->live)) {
    return true;
  }
  violate(std::string{user} + " ran on freed memory");
  return false;
}

operation_ptr alloc_node_operation(std::size_t bytes) {
  require(bytes != 0, "an alloc node has no size");
  allocation& block = state().memory.allocate(bytes, cudaMemoryTypeDevice, this_thread().device);
  auto op = std::make_shared<operation>();
  op->type = cudaGraphNodeTypeMemAlloc;
  op->memory = block.address;
  op->reserved = std::make_shared<reservation>(block);
  return op;
}

operation_ptr free_node_operation(void* address) {
  const allocation* block = state().memory.find(address);
  require(block != nullptr && block->address == address && block->reserved,
          "a free node takes only the address of an alloc node");
  auto op = std::make_shared<operation>();
  op->type = cudaGraphNodeTypeMemFree;
  op->memory = address;
  return op;
}

}  // namespace sim::detail
