#include "allocations.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "runtime.hpp"
#include "sanitizers.hpp"

namespace sim::detail {
namespace {

constexpr std::align_val_t block_alignment{256};
constexpr std::size_t max_quarantined_blocks = 256;
constexpr std::size_t max_quarantined_bytes = std::size_t{16} << 20U;
constexpr int fresh_pattern = 0xCD;
constexpr int freed_pattern = 0xDD;

std::uintptr_t key_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

// Only the start of a huge block is written, so that its pages stay uncommitted.
void scribble(const allocation& block, int pattern) {
  std::memset(block.address, pattern, std::min(block.bytes, max_quarantined_bytes));
}

void give_back(const allocation& block) {
  unpoison(block.address, block.bytes);
  ::operator delete(block.address, block_alignment);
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

allocation& heap::allocate(std::size_t bytes, cudaMemoryType type) {
  const std::size_t limit = state().settings.memory_bytes;
  require(bytes <= limit && live_bytes_ <= limit - bytes, "the simulated memory is full",
          cudaErrorMemoryAllocation);
  void* address = take_freed(bytes, type);
  if (address == nullptr) {
    address = ::operator new(bytes, block_alignment, std::nothrow);
  }
  require(address != nullptr, "the host's memory is full", cudaErrorMemoryAllocation);
  allocation& block = blocks_[key_of(address)];
  block = {static_cast<std::byte*>(address), bytes, type, this_thread().device, false};
  block.id = ++state().last_handle;
  revive(block);
  return block;
}

void* heap::take_freed(std::size_t bytes, cudaMemoryType type) {
  for (auto key = quarantined_.end(); key != quarantined_.begin();) {
    const allocation& block = blocks_.at(*--key);
    if (block.bytes == bytes && block.type == type) {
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
  unpoison(block.address, block.bytes);
  scribble(block, fresh_pattern);
}

void heap::release(allocation& block) {
  if (!std::exchange(block.live, false)) {
    return;
  }
  --live_count_;
  live_bytes_ -= block.bytes;
  scribble(block, freed_pattern);
  poison(block.address, block.bytes);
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
  *this = {};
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
  allocation& block = state().memory.allocate(bytes, cudaMemoryTypeDevice);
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
