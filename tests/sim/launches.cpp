// Queueing graph launches and uploads, from the host and from kernels.

#include <algorithm>

#include "device_code.hpp"
#include "runtime.hpp"

using namespace sim::detail;

namespace {

constexpr std::uintptr_t tail_launch_stream = 0x0100000000000000;
constexpr std::uintptr_t fire_and_forget_stream = 0x0200000000000000;
constexpr std::size_t max_fire_and_forget = 120;
constexpr std::size_t max_pending_tails = 255;

void check_launch_stream(const exec& e, stream& s) {
  require_not_capturing(s);
  require(s.device == e.device, "the stream is not on the device of the exec");
}

void enqueue_launch(std::shared_ptr<launch> l, stream& s) {
  exec& e = *l->target;
  check_operands(e);
  for (const std::size_t index : e.dirty_slots) {
    l->patches.push_back({index, e.slots[index].next});
    e.slots[index].dirty = false;
  }
  e.dirty_slots.clear();
  l->version = e.version;
  work item;
  item.after = {e.last_launch};
  item.graph_launch = std::move(l);
  e.last_launch = enqueue(s, std::move(item));
}

void claim_graph_memory(const exec& e) {
  const bool auto_free = (e.flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) != 0;
  for (const std::size_t index : e.memory_slots) {
    const operation& op = *e.slots[index].next.op;
    require(!op.reserved || !op.reserved->block->owned || auto_free,
            "an allocation of the last launch is not freed");
  }
  for (const std::size_t index : e.memory_slots) {
    const operation& op = *e.slots[index].next.op;
    if (allocation* block = state().memory.find(op.memory)) {
      block->owned = op.type == cudaGraphNodeTypeMemAlloc;
    }
  }
}

// Wait nodes take the record that is the latest when the launch is queued; record nodes make their
// event pending from then on.
void bind_events(launch& l, stream& s) {
  const exec& e = *l.target;
  for (const std::size_t index : e.event_slots) {
    l.event_points[index] = state().events.at(e.slots[index].next.op->event).recorded;
  }
  for (const std::size_t index : e.event_slots) {
    if (e.slots[index].type == cudaGraphNodeTypeEventRecord) {
      event& recorded = state().events.at(e.slots[index].next.op->event);
      recorded.recorded = l.event_points[index] = std::make_shared<milestone>(milestone{&s, 0});
      recorded.captured = false;
    }
  }
}

void launch_from_host(const std::shared_ptr<exec>& e, stream& s) {
  check_launch_stream(*e, s);
  for (const std::size_t index : e->event_slots) {
    find_event(e->slots[index].next.op->event);
  }
  claim_graph_memory(*e);
  auto l = std::make_shared<launch>();
  l->target = e;
  bind_events(*l, s);
  enqueue_launch(std::move(l), s);
}

// Kernels seldom look at the result, so every refusal here is a violation too.
void require_on_device(bool holds, const char* reason) {
  if (!holds) {
    refuse_undefined(cudaErrorInvalidValue, reason);
  }
}

void launch_tail(launch& parent, const std::shared_ptr<exec>& e) {
  const auto own_end = parent.tails.begin() + static_cast<std::ptrdiff_t>(parent.own_tails);
  require_on_device(parent.tails.size() < max_pending_tails, "too many tail launches are pending");
  require_on_device(e != parent.target || std::find(parent.tails.begin(), own_end, e) == own_end,
                    "a graph tail-launches itself twice");
  parent.tails.insert(own_end, e);
  ++parent.own_tails;
}

void fire_and_forget(launch& parent, const std::shared_ptr<exec>& e) {
  require_on_device(parent.fired.size() < max_fire_and_forget, "too many fire-and-forget launches");
  require_on_device(!e->running && reached(e->last_device_launch),
                    "a graph is launched from the device while it runs");
  work item;
  item.graph_launch = std::make_shared<launch>();
  item.graph_launch->target = e;
  const auto own_stream = std::make_shared<stream>();
  own_stream->device = e->device;
  e->last_device_launch = enqueue(*own_stream, std::move(item));
  parent.fired.push_back(e->last_device_launch);
}

void launch_from_device(cudaGraphExec_t handle, cudaStream_t mode) {
  launch* parent = this_thread().within;
  if (parent == nullptr) {
    refuse_undefined(cudaErrorInvalidValue, "a kernel outside a graph launches a graph");
  }
  require_on_device(handle != nullptr, "a null exec is launched from the device");
  require_on_device(!this_thread().in_conditional,
                    "a kernel in a conditional body launches a graph");
  const std::shared_ptr<exec>& e = find_exec(handle);
  require_on_device((e->flags & cudaGraphInstantiateFlagDeviceLaunch) != 0,
                    "a graph is launched from the device without the device-launch flag");
  require_on_device(e->uploaded_version == e->version,
                    "a graph is launched from the device without an upload since its last change");
  require_on_device(e->device == parent->target->device, "a graph is launched from another device");
  check_operands(*e);
  const auto mode_id = reinterpret_cast<std::uintptr_t>(mode);
  if (mode_id == tail_launch_stream) {
    launch_tail(*parent, e);
  } else {
    require_on_device(mode_id == fire_and_forget_stream, "a device launch names a host stream");
    fire_and_forget(*parent, e);
  }
}

}  // namespace

namespace sim::detail {

void enqueue_upload(const std::shared_ptr<exec>& e, stream& s) {
  check_launch_stream(*e, s);
  auto l = std::make_shared<launch>();
  l->target = e;
  l->upload_only = true;
  enqueue_launch(std::move(l), s);
}

cudaGraphExec_t current_graph_exec() {
  const locked_scope lock;
  const launch* l = this_thread().within;
  const bool device_graph =
      l != nullptr && (l->target->flags & cudaGraphInstantiateFlagDeviceLaunch) != 0;
  return device_graph ? l->target->handle : nullptr;
}

}  // namespace sim::detail

cudaError_t cudaGraphUpload(cudaGraphExec_t handle, cudaStream_t on) {
  return api(__func__, [&] {
    require_safe_in_capture();
    enqueue_upload(find_exec(handle), find_stream(on));
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t handle, cudaStream_t on) {
  if (const locked_scope lock; this_thread().running == running_code::kernel) {
    try {
      launch_from_device(handle, on);
      return cudaSuccess;
    } catch (const refusal& refused) {
      return refused.code;
    }
  }
  return api(__func__, [&] { launch_from_host(find_exec(handle), find_stream(on)); });
}
