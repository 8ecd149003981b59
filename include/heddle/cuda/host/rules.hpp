#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <heddle/cuda/host/memory_location.hpp>
#include <heddle/cuda/host/placement_rules.hpp>

namespace heddle::detail {

/// Refuses, while the task is still known, what CUDA would refuse later without saying why, or
/// would crash on. It also gives each copy its route, which depends on the same facts.
class cuda_rules {
public:
  cuda_rules(const lowering& lower, std::uint32_t task) noexcept
      : source_{lower.source()}, facts_{lower.facts()}, task_{task} {
    if (source_.options().device_launch) where_ = placement::device_launch;
    if (source_.declared().scope_of(task) != 0) where_ = placement::body;
  }

  void check(const operation* chain) const {
    for (const operation* op = chain; op != nullptr; op = op->next) {
      if (op->type->kind == operation_kind::copy) choose_route(*op);
      check_placement(*op, where_, facts_);
    }
    if (facts_.reaches_pageable && !facts_.has_siblings) return;
    const program& built = *source_.built();
    if (built.fusion_of(task_) == no_index) return check_memory(task_, chain);
    for (const std::uint32_t member : built.declared.fusions[built.fusion_of(task_)].members) {
      check_memory(member, chain);
    }
  }

private:
  using location = memory_location;

  /// A copy within the device is a kernel, which CUDA can patch to any size and which holds on to
  /// no allocation. So is any copy in a body or a device graph, where some drivers refuse copy
  /// nodes.
  HEDDLE_NOINLINE void choose_route(const operation& op) const {
    auto& copy = op.as<copy_payload>();
    if (op.count == 0) return;
    const location to = locate(copy.to, facts_);
    const location from = locate(copy.from, facts_);
    if (where_ != placement::top_level) {
      if (!kernels_reach(to, facts_)) refuse_unreachable(op, name_at(copy.to), to);
      if (!kernels_reach(from, facts_)) refuse_unreachable(op, name_at(copy.from), from);
    } else if (to != location::this_device || from != location::this_device) {
      const copy_route node{allocation_at(copy.to), allocation_at(copy.from), false};
      // Peer access does not open this device's pool, where temporaries are, to the peer's engine.
      const bool pool_and_peer = (to == location::peer && is_from_pool(node.from_allocation)) ||
                                 (from == location::peer && is_from_pool(node.to_allocation));
      if (!pool_and_peer || !kernels_reach(to, facts_) || !kernels_reach(from, facts_))
        copy.route = node;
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
                                 : locate(source_.bound().memory_of(access.slot).data, facts_);
      // Another device's memory is looked up each time, since peer access may yet be enabled.
      if (kernels_reach(where, facts_)) {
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
        refuse_unreachable(*op, text("\"{}\"", source_.declared().variables[slot]->name), where);
      }
    }
  }

  [[nodiscard]] HEDDLE_COLD std::string name_at(const void* address) const {
    return recording{source_.context(), task_}.name_at(address);
  }

  engine& source_;
  const device_facts& facts_;
  std::uint32_t task_;
  placement where_ = placement::top_level;
};

}  // namespace heddle::detail
