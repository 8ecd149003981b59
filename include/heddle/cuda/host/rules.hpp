#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <heddle/cuda/host/lowering.hpp>

namespace heddle::detail {

/// Refuses, while the task is still known, what CUDA would refuse later without saying why, or
/// would crash on. It also gives each copy its route, which depends on the same facts.
class cuda_rules {
public:
  cuda_rules(const lowering& lower, std::uint32_t task) noexcept
      : source_{lower.source()},
        facts_{lower.facts()},
        task_{task},
        in_body_{source_.declared().scope_of(task) != 0},
        restricted_{in_body_ || source_.options().device_launch} {}

  void check(const operation* chain) const {
    for (const operation* op = chain; op != nullptr; op = op->next) {
      if (op->type->kind == operation_kind::loop && op->type->device == nullptr) {
        fail<usage_error>(
            "the CUDA backend cannot run its {}, whose body is host_only or was not compiled by "
            "nvcc",
            op->type->label);
      }
      if (op->type->kind == operation_kind::copy) choose_route(*op);
      if (restricted_ || op->type->kind == operation_kind::native) check_placement(*op);
    }
    if (facts_.reaches_pageable && !facts_.has_siblings) return;
    const program& built = *source_.built();
    if (built.fusion_of(task_) == no_index) return check_memory(task_, chain);
    for (const std::uint32_t member : built.declared.fusions[built.fusion_of(task_)].members) {
      check_memory(member, chain);
    }
  }

private:
  /// Where memory is, as this executable's kernels see it.
  enum class location : std::uint8_t {
    this_device,
    peer,    // another device's, with peer access
    mapped,  // pinned or managed
    other_device,
    pageable,
  };

  [[nodiscard]] HEDDLE_NOINLINE location locate(const void* address) const {
    cudaPointerAttributes found{};
    check_cuda(cudaPointerGetAttributes(&found, address), "cudaPointerGetAttributes");
    if (found.type == cudaMemoryTypeUnregistered) return location::pageable;
    if (found.type != cudaMemoryTypeDevice) return location::mapped;
    if (found.device == facts_.ordinal) return location::this_device;
    return found.devicePointer != nullptr ? location::peer : location::other_device;
  }

  [[nodiscard]] bool kernels_reach(location where) const noexcept {
    return where == location::pageable ? facts_.reaches_pageable : where != location::other_device;
  }

  /// A copy within the device is a kernel, which CUDA can patch to any size and which holds on to
  /// no allocation. So is any copy in a body or a device graph, where some drivers refuse copy
  /// nodes.
  HEDDLE_NOINLINE void choose_route(const operation& op) const {
    auto& copy = op.as<copy_payload>();
    if (op.count == 0) return;
    const location to = locate(copy.to);
    const location from = locate(copy.from);
    if (restricted_) {
      if (!kernels_reach(to)) refuse_memory(op, name_at(copy.to), to);
      if (!kernels_reach(from)) refuse_memory(op, name_at(copy.from), from);
    } else if (to != location::this_device || from != location::this_device) {
      const copy_route node{allocation_at(copy.to), allocation_at(copy.from), false};
      // Peer access does not open this device's pool, where temporaries are, to the peer's engine.
      const bool pool_and_peer = (to == location::peer && is_from_pool(node.from_allocation)) ||
                                 (from == location::peer && is_from_pool(node.to_allocation));
      if (!pool_and_peer || !kernels_reach(to) || !kernels_reach(from)) copy.route = node;
    }
  }

  [[noreturn]] HEDDLE_COLD void refuse(const char* what) const {
    fail<usage_error>("CUDA does not allow {} in {}", what,
                      in_body_ ? "a control-flow body" : "a graph for device launch");
  }

  HEDDLE_NOINLINE void check_placement(const operation& op) const {
    const node_form form = form_of(op);
    if (form == node_form::child) return check_captured(capture_of(op).contents);
    if (!restricted_) return;
    if (form == node_form::host) refuse("a host function");
    if (form == node_form::record || form == node_form::wait) refuse("an event");
    if (op.type->kind == operation_kind::condition && !in_body_) refuse("control flow");
  }

  void check_captured(const capture_contents& captured) const {
    if (captured.has_memory_nodes()) check_allocations(captured);
    if (captured.has_conditional_nodes) {
      fail<usage_error>("its capture holds a conditional node; declare the control flow in heddle");
    }
    if (!restricted_) return;
    if (captured.has_host_nodes) refuse("a captured host function");
    if (captured.has_event_nodes) refuse("a captured event");
    if (captured.copies_pageable) refuse("a captured copy of pageable host memory");
  }

  HEDDLE_COLD void check_allocations(const capture_contents& captured) const {
    if (restricted_ || !facts_.moves_child_graphs) {
      fail<usage_error>(
          "its capture allocates or frees memory, which CUDA allows {}; give the library a "
          "workspace beforehand, as cublasSetWorkspace does",
          restricted_ ? "neither in a control-flow body nor in a graph for device launch"
                      : "only with a toolkit and a driver of version 12.9 or later");
    }
    if (captured.allocations != captured.frees && !captured.has_unknown_nodes) {
      fail<usage_error>(
          "its capture must free all that it allocates, and nothing else (allocations: {}, "
          "frees: {})",
          captured.allocations, captured.frees);
    }
  }

  void check_memory(std::uint32_t task, const operation* chain) const {
    for (const access_record& access : source_.declared().accesses_of(task)) {
      if (access.opens_list()) continue;
      residence& known = source_.bound().residence_of(access.slot);
      if (known == residence::device || (known == residence::buffer && !facts_.has_siblings)) {
        continue;
      }
      const location where = known == residence::pageable
                                 ? location::pageable
                                 : locate(source_.bound().memory_of(access.slot).data);
      // Another device's memory is looked up each time, since peer access may yet be enabled.
      if (kernels_reach(where)) {
        known = residence::device;
        continue;
      }
      if (where == location::pageable) known = residence::pageable;
      check_unreachable(access.slot, where, chain);
    }
  }

  /// A task may well name such memory for a copy or a host function, so what counts is whether a
  /// pointer into it is among a kernel's arguments.
  HEDDLE_NOINLINE void check_unreachable(std::uint32_t slot, location where,
                                         const operation* chain) const {
    const interval_tree::query range = var_state::addresses(source_.bound().memory_of(slot));
    for (const operation* op = chain; op != nullptr; op = op->next) {
      if (form_of(*op) != node_form::kernel || op->count == 0) continue;
      for (std::size_t at = 0; at + sizeof(void*) <= op->type->size; at += sizeof(void*)) {
        std::uintptr_t word = 0;
        std::memcpy(&word, static_cast<const char*>(op->payload()) + at, sizeof word);
        if (word < range.first || word >= range.last) continue;
        refuse_memory(*op, text("\"{}\"", source_.declared().variables[slot]->name), where);
      }
    }
  }

  [[nodiscard]] HEDDLE_COLD std::string name_at(const void* address) const {
    return recording{source_.context(), task_}.name_at(address);
  }

  [[noreturn]] HEDDLE_COLD static void refuse_memory(const operation& op, const std::string& name,
                                                     location where) {
    const bool pageable = where == location::pageable;
    fail<usage_error>(
        "its {} uses {}, which is {} that the GPU cannot reach{}; {}", op.type->label, name,
        pageable ? "pageable host memory" : "another device's memory",
        op.type->kind == operation_kind::copy ? " from a body or a device launch" : "",
        pageable
            ? "use device or pinned memory"
            : "copy it, or call cudaDeviceEnablePeerAccess (for a pool, cudaMemPoolSetAccess)");
  }

  engine& source_;
  const device_facts& facts_;
  std::uint32_t task_;
  bool in_body_;
  bool restricted_;
};

}  // namespace heddle::detail
