#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <heddle/cuda/lowering.hpp>

namespace heddle::detail {

/// Refuses, while the task is still known, what CUDA would refuse later without saying why, or
/// would crash on.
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
      if (restricted_ || op->type->kind == operation_kind::native) check_placement(*op);
    }
    if (facts_.reaches_pageable && !restricted_) return;
    const program& built = *source_.built();
    if (built.fusion_of(task_) == no_index) return check_memory(task_, chain);
    for (const std::uint32_t member : built.declared.fusions[built.fusion_of(task_)].members) {
      check_memory(member, chain);
    }
  }

private:
  [[noreturn]] HEDDLE_COLD void refuse(const char* what) const {
    fail<usage_error>("CUDA does not allow {} in {}", what,
                      in_body_ ? "a control-flow body" : "a graph for device launch");
  }

  HEDDLE_NOINLINE void check_placement(const operation& op) const {
    const node_form form = lowering::natural_form(op);
    if (form == node_form::child) return check_captured(op);
    if (!restricted_) return;
    if (form == node_form::host) refuse("a host function");
    if (form == node_form::record || form == node_form::wait) refuse("an event");
    if (op.type->kind == operation_kind::condition && !in_body_) refuse("control flow");
  }

  HEDDLE_COLD void check_captured(const operation& op) const {
    node_params params;
    device_of(op).describe(op, facts_, params);
    flat_vector<cudaGraph_t> graphs;
    if (params.child != nullptr) graphs.push_back(params.child);
    flat_vector<cudaGraphNode_t> nodes;
    while (!graphs.empty()) {
      cudaGraph_t graph = graphs.back();
      graphs.pop_back();
      std::size_t count = 0;
      check_cuda(cudaGraphGetNodes(graph, nullptr, &count), "cudaGraphGetNodes");
      if (count == 0) continue;
      nodes.resize(count);
      check_cuda(cudaGraphGetNodes(graph, nodes.data(), &count), "cudaGraphGetNodes");
      for (cudaGraphNode_t node : nodes) {
        if (check_captured_node(node) != cudaGraphNodeTypeGraph) continue;
        check_cuda(cudaGraphChildGraphNodeGetGraph(node, &graphs.push_back({})),
                   "cudaGraphChildGraphNodeGetGraph");
      }
    }
  }

  cudaGraphNodeType check_captured_node(cudaGraphNode_t node) const {
    cudaGraphNodeType type = cudaGraphNodeTypeEmpty;
    check_cuda(cudaGraphNodeGetType(node, &type), "cudaGraphNodeGetType");
    if (type == cudaGraphNodeTypeMemAlloc || type == cudaGraphNodeTypeMemFree) {
      fail<usage_error>(
          "its capture allocates or frees memory; give the library a workspace beforehand, as "
          "cublasSetWorkspace does");
    }
    if (type == cudaGraphNodeTypeConditional) {
      fail<usage_error>("its capture holds a conditional node; declare the control flow in heddle");
    }
    if (restricted_ && type == cudaGraphNodeTypeHost) refuse("a captured host function");
    if (restricted_ &&
        (type == cudaGraphNodeTypeEventRecord || type == cudaGraphNodeTypeWaitEvent)) {
      refuse("a captured event");
    }
    return type;
  }

  void check_memory(std::uint32_t task, const operation* chain) const {
    for (const access_record& access : source_.declared().accesses_of(task)) {
      if (access.opens_list()) continue;
      residence& where = source_.bound().residence_of(access.slot);
      if (where == residence::unknown) where = look_up(access.slot);
      if (where == residence::pageable) check_pageable(access.slot, chain);
    }
  }

  [[nodiscard]] HEDDLE_NOINLINE residence look_up(std::uint32_t slot) const {
    const bool pageable = is_unregistered(source_.bound().memory_of(slot).data);
    return pageable ? residence::pageable : residence::device;
  }

  /// A task may well name host memory for a copy or a host function, so what counts is whether a
  /// pointer into it is among a kernel's arguments.
  HEDDLE_NOINLINE void check_pageable(std::uint32_t slot, const operation* chain) const {
    const interval_tree::query range = var_state::addresses(source_.bound().memory_of(slot));
    for (const operation* op = chain; op != nullptr; op = op->next) {
      const node_form form = lowering::natural_form(*op);
      const bool unreachable = form == node_form::copy
                                   ? restricted_
                                   : form <= node_form::fill && !facts_.reaches_pageable;
      if (!unreachable || op->count == 0) continue;
      for (std::size_t at = 0; at + sizeof(void*) <= op->type->size; at += sizeof(void*)) {
        std::uintptr_t word = 0;
        std::memcpy(&word, static_cast<const char*>(op->payload()) + at, sizeof word);
        if (word < range.first || word >= range.last) continue;
        fail<usage_error>(
            "its {} uses \"{}\", which is pageable host memory that the GPU cannot reach{}; use "
            "device or pinned memory",
            op->type->label, source_.declared().variables[slot]->name,
            form == node_form::copy ? " from a body or a device launch" : "");
      }
    }
  }

  engine& source_;
  const device_facts& facts_;
  std::uint32_t task_;
  bool in_body_;
  bool restricted_;
};

}  // namespace heddle::detail
