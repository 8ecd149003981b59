#include "runtime.hpp"

using namespace sim::detail;

namespace {

void allocate_now(void** out, std::size_t bytes, cudaMemoryType type) {
  void*& address = required(out);
  require_safe_in_capture();
  address =
      bytes == 0 ? nullptr : state().memory.allocate(bytes, type, this_thread().device).address;
}

allocation& disown(void* address, bool pinned) {
  allocation* block = state().memory.find(address);
  if (block == nullptr || block->address != address || !block->owned) {
    refuse_undefined(cudaErrorInvalidValue, "memory is freed twice, or was never allocated");
  }
  if ((block->type == cudaMemoryTypeHost) != pinned) {
    refuse_undefined(cudaErrorInvalidValue, "cudaFree and cudaFreeHost are mixed up");
  }
  state().memory.disown(*block);
  return *block;
}

// Every device can use pinned memory.
void free_now(void* address, bool pinned) {
  require_safe_in_capture();
  if (address == nullptr) {
    return;
  }
  if (const allocation* block = state().memory.find(address)) {
    wait_for_device(pinned ? all_devices : block->device);
  }
  state().memory.release(disown(address, pinned));
}

stream& find_allocating_stream(cudaStream_t handle) {
  require(state().settings.memory_pools, "the device has no memory pools", cudaErrorNotSupported);
  stream& s = find_stream(handle);
  require_no_implicit_capture(s);
  if (!s.capturing) {
    require_safe_in_capture();
  }
  return s;
}

bool is_host_side(const operand& range) {
  return range.type == cudaMemoryTypeUnregistered || range.type == cudaMemoryTypeHost;
}

bool is_pageable_upload(const copy_params& copy) {
  return copy.from.type == cudaMemoryTypeUnregistered && !is_host_side(copy.to);
}

operation_ptr staged_copy(const operation& op) {
  auto staged = std::make_shared<operation>(op);
  const auto* source = static_cast<const std::byte*>(op.copy.from.address);
  staged->copy.staged.assign(source, source + op.copy.bytes);
  staged->copy.from.address = staged->copy.staged.data();
  return staged;
}

milestone_ptr submit_fill(stream& s, void* address, int value, std::size_t bytes) {
  const cudaMemsetParams params{address, 0, static_cast<unsigned>(value) & 0xFFU, 1, bytes, 1};
  return bytes == 0 ? nullptr : submit(s, fill_operation(&params));
}

}  // namespace

cudaError_t cudaMalloc(void** out, std::size_t bytes) {
  return api(__func__, [&] { allocate_now(out, bytes, cudaMemoryTypeDevice); });
}

cudaError_t cudaMallocHost(void** out, std::size_t bytes) {
  return api(__func__, [&] { allocate_now(out, bytes, cudaMemoryTypeHost); });
}

cudaError_t cudaHostAlloc(void** out, std::size_t bytes, unsigned /*flags*/) {
  return api(__func__, [&] { allocate_now(out, bytes, cudaMemoryTypeHost); });
}

cudaError_t cudaMallocManaged(void** out, std::size_t bytes, unsigned /*flags*/) {
  return api(__func__, [&] {
    require(bytes != 0, "managed memory has no size");
    allocate_now(out, bytes, cudaMemoryTypeManaged);
  });
}

cudaError_t cudaFree(void* address) {
  return unstoppable_api(__func__, [&] { free_now(address, false); });
}

cudaError_t cudaFreeHost(void* address) {
  return unstoppable_api(__func__, [&] { free_now(address, true); });
}

cudaError_t cudaMallocAsync(void** out, std::size_t bytes, cudaStream_t handle) {
  return api(__func__, [&] {
    void*& address = required(out);
    stream& s = find_allocating_stream(handle);
    if (bytes == 0) {
      address = nullptr;
    } else if (s.capturing) {
      const operation_ptr op = alloc_node_operation(bytes);
      submit(s, op);
      address = op->memory;
    } else {
      allocation& block = state().memory.allocate(bytes, cudaMemoryTypeDevice, s.device);
      block.pooled = true;
      address = block.address;
    }
  });
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t handle) {
  return unstoppable_api(__func__, [&] {
    stream& s = find_allocating_stream(handle);
    if (address == nullptr) {
      return;
    }
    if (s.capturing) {
      submit(s, free_node_operation(address));
      return;
    }
    auto op = std::make_shared<operation>();
    op->type = cudaGraphNodeTypeMemFree;
    op->memory = disown(address, false).address;
    submit(s, op);
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  return api(__func__, [&] {
    void* same = const_cast<void*>(address);
    const allocation* block = state().memory.find(address);
    const bool known = block != nullptr && block->exists();
    const bool reachable = known ? block->type != cudaMemoryTypeDevice ||
                                       reaches_device(this_thread().device, block->device)
                                 : state().settings.pageable_memory_access;
    required(attributes) = {};
    attributes->type = known ? block->type : cudaMemoryTypeUnregistered;
    attributes->device = known ? block->device : cudaInvalidDeviceId;
    attributes->devicePointer = reachable ? same : nullptr;
    attributes->hostPointer = attributes->type == cudaMemoryTypeDevice ? nullptr : same;
  });
}

// Only a copy that involves host memory is complete on return, and a pageable upload is not: it
// waits for the stream, reads its source, and lands later.
cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return api(__func__, [&] {
    if (bytes == 0) {
      return;
    }
    stream& s = find_stream(cudaStreamLegacy);
    require_no_implicit_capture(s);
    const operation_ptr op = copy_operation(to, from, bytes, kind);
    if (is_pageable_upload(op->copy)) {
      wait_for(enqueue(s, {}));
      submit(s, staged_copy(*op));
      return;
    }
    const milestone_ptr done = submit(s, op);
    if (is_host_side(op->copy.to) || is_host_side(op->copy.from) ||
        kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyHostToHost) {
      wait_for(done);
    }
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t handle) {
  return api(__func__, [&] {
    stream& s = find_stream(handle);
    if (bytes == 0) {
      return;
    }
    const operation_ptr op = copy_operation(to, from, bytes, kind);
    const bool stage = !s.capturing && is_pageable_upload(op->copy);
    const milestone_ptr done = submit(s, stage ? staged_copy(*op) : op);
    if (done && is_host_side(op->copy.to) && is_host_side(op->copy.from)) {
      wait_for(done);
    }
  });
}

cudaError_t cudaMemset(void* address, int value, std::size_t bytes) {
  return api(__func__, [&] {
    const milestone_ptr done = submit_fill(find_stream(cudaStreamLegacy), address, value, bytes);
    if (done && describe_range(address, bytes).type == cudaMemoryTypeHost) {
      wait_for(done);
    }
  });
}

cudaError_t cudaMemsetAsync(void* address, int value, std::size_t bytes, cudaStream_t handle) {
  return api(__func__, [&] { submit_fill(find_stream(handle), address, value, bytes); });
}
