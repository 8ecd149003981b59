#include "operation.hpp"

#include <algorithm>
#include <cstring>

#include "kernels.hpp"
#include "runtime.hpp"

namespace sim::detail {
namespace {

std::shared_ptr<operation> new_operation(cudaGraphNodeType type) {
  auto op = std::make_shared<operation>();
  op->type = type;
  return op;
}

bool can_be(const operand& range, bool on_device) {
  return range.type == cudaMemoryTypeManaged || (range.type == cudaMemoryTypeDevice) == on_device;
}

void check_direction(const copy_params& copy) {
  if (copy.kind == cudaMemcpyDefault) {
    return;
  }
  const bool to_device =
      copy.kind == cudaMemcpyHostToDevice || copy.kind == cudaMemcpyDeviceToDevice;
  const bool from_device =
      copy.kind == cudaMemcpyDeviceToHost || copy.kind == cudaMemcpyDeviceToDevice;
  if (!can_be(copy.to, to_device) || !can_be(copy.from, from_device)) {
    refuse_undefined(cudaErrorInvalidValue, "the pointers of a copy contradict its kind");
  }
}

bool ranges_overlap(const copy_params& copy) {
  const auto to = reinterpret_cast<std::uintptr_t>(copy.to.address);
  const auto from = reinterpret_cast<std::uintptr_t>(copy.from.address);
  return std::max(to, from) - std::min(to, from) < copy.bytes;
}

std::size_t fill_extent(const cudaMemsetParams& shape) {
  return (shape.height - 1) * shape.pitch + shape.width * shape.elementSize;
}

device_set owner_of(const operand& range) {
  return range.type == cudaMemoryTypeDevice ? only(range.device) : device_set{};
}

void run_copy(const copy_params& copy) {
  if (!still_valid(copy.to, "a copy") || !still_valid(copy.from, "a copy")) {
    return;
  }
  if (ranges_overlap(copy)) {
    violate("the ranges of a copy overlap");
  }
  state().memory.allow_access(owner_of(copy.to) | owner_of(copy.from));
  std::memmove(copy.to.address, copy.from.address, copy.bytes);
}

void run_fill(const fill_params& fill) {
  const cudaMemsetParams& shape = fill.shape;
  if (!still_valid(fill.to, "a memset")) {
    return;
  }
  state().memory.allow_access(owner_of(fill.to));
  const std::size_t row_bytes = shape.width * shape.elementSize;
  for (std::size_t y = 0; y < shape.height; ++y) {
    std::byte* row = static_cast<std::byte*>(shape.dst) + y * shape.pitch;
    std::memcpy(row, &shape.value, shape.elementSize);
    for (std::size_t done = shape.elementSize; done < row_bytes; done *= 2) {
      std::memcpy(row + done, row, std::min(done, row_bytes - done));
    }
  }
}

void run_free(const void* address) {
  allocation* block = state().memory.find(address);
  if (block == nullptr || !block->live) {
    violate("a free ran on memory that is not allocated");
    return;
  }
  state().memory.release(*block);
}

}  // namespace

operation_ptr plain_operation(cudaGraphNodeType type) { return new_operation(type); }

operation_ptr kernel_operation(const cudaKernelNodeParams* params) {
  auto op = new_operation(cudaGraphNodeTypeKernel);
  op->kernel = bind_kernel(required(params));
  return op;
}

operation_ptr with_attributes(const operation_ptr& op, const kernel_attributes& attributes) {
  if (op->type != cudaGraphNodeTypeKernel) {
    return op;
  }
  auto changed = std::make_shared<operation>(*op);
  changed->attributes = attributes;
  return changed;
}

operation_ptr copy_operation(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  require(bytes != 0, "a memcpy node has no size");
  auto op = new_operation(cudaGraphNodeTypeMemcpy);
  op->copy = {describe_range(to, bytes), describe_range(from, bytes), bytes, kind, {}};
  check_direction(op->copy);
  return op;
}

operation_ptr copy_operation(const cudaMemcpy3DParms* params) {
  const cudaMemcpy3DParms& p = required(params);
  require(p.extent.height != 0 && p.extent.depth != 0, "a memcpy node has no size");
  require(p.srcArray == nullptr && p.dstArray == nullptr && p.extent.height == 1 &&
              p.extent.depth == 1 && p.srcPos.y + p.srcPos.z + p.dstPos.y + p.dstPos.z == 0,
          "only 1-D copies are simulated", cudaErrorNotSupported);
  require(p.dstPtr.ptr != nullptr && p.srcPtr.ptr != nullptr, "an address is null");
  return copy_operation(static_cast<std::byte*>(p.dstPtr.ptr) + p.dstPos.x,
                        static_cast<const std::byte*>(p.srcPtr.ptr) + p.srcPos.x, p.extent.width,
                        p.kind);
}

operation_ptr fill_operation(const cudaMemsetParams* params) {
  const cudaMemsetParams& shape = required(params);
  const unsigned size = shape.elementSize;
  require(size == 1 || size == 2 || size == 4, "memset elements have 1, 2 or 4 bytes");
  require(shape.width != 0 && shape.height != 0, "a memset node has no size");
  require(shape.width <= state().settings.memory_bytes / size, "a memset is too wide");
  require(shape.height == 1 || shape.pitch >= shape.width * size, "a memset's rows overlap");
  require(reinterpret_cast<std::uintptr_t>(shape.dst) % size == 0, "a memset is misaligned");
  auto op = new_operation(cudaGraphNodeTypeMemset);
  op->fill = {describe_range(shape.dst, fill_extent(shape)), shape};
  require(op->fill.to.type != cudaMemoryTypeUnregistered, "a memset cannot reach pageable memory");
  return op;
}

operation_ptr host_operation(const cudaHostNodeParams* params) {
  require(required(params).fn != nullptr, "a host function is null");
  auto op = new_operation(cudaGraphNodeTypeHost);
  op->host = *params;
  return op;
}

operation_ptr event_operation(cudaGraphNodeType type, cudaEvent_t handle) {
  find_event(handle);
  auto op = new_operation(type);
  op->event = handle;
  return op;
}

operation_ptr generic_operation(const cudaGraphNodeParams& params) {
  switch (params.type) {
    case cudaGraphNodeTypeKernel: {
      const auto& k = params.kernel;
      const cudaKernelNodeParams typed{k.func,           k.gridDim,      k.blockDim,
                                       k.sharedMemBytes, k.kernelParams, k.extra};
      return kernel_operation(&typed);
    }
    case cudaGraphNodeTypeMemcpy:
      require(params.memcpy.flags == 0, "memcpy flags must be zero");
      return copy_operation(&params.memcpy.copyParams);
    case cudaGraphNodeTypeMemset: {
      const auto& m = params.memset;
      const cudaMemsetParams typed{m.dst, m.pitch, m.value, m.elementSize, m.width, m.height};
      return fill_operation(&typed);
    }
    case cudaGraphNodeTypeHost: {
      const cudaHostNodeParams typed{params.host.fn, params.host.userData};
      return host_operation(&typed);
    }
    case cudaGraphNodeTypeEventRecord:
      return event_operation(params.type, params.eventRecord.event);
    case cudaGraphNodeTypeWaitEvent:
      return event_operation(params.type, params.eventWait.event);
    case cudaGraphNodeTypeEmpty:
      return plain_operation(params.type);
    default:
      refuse(cudaErrorInvalidValue, "the parameters of this node type cannot be set");
  }
}

void execute(const operation& op, launch* within) {
  switch (op.type) {
    case cudaGraphNodeTypeKernel:
      run_kernel(op, within);
      break;
    case cudaGraphNodeTypeMemcpy:
      run_copy(op.copy);
      break;
    case cudaGraphNodeTypeMemset:
      run_fill(op.fill);
      break;
    case cudaGraphNodeTypeHost:
      run_user_code(running_code::host_function, nullptr, [&] { op.host.fn(op.host.userData); });
      break;
    case cudaGraphNodeTypeMemAlloc:
      state().memory.revive(*op.reserved->block);
      break;
    case cudaGraphNodeTypeMemFree:
      run_free(op.memory);
      break;
    default:
      return;
  }
  ++state().microseconds;
}

}  // namespace sim::detail
