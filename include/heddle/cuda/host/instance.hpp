#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include <heddle/cuda/host/emitter.hpp>
#include <heddle/cuda/host/named_memory.hpp>

namespace heddle::detail {

/// One difference between a node and the operation that it stands for.
struct node_edit {
  operation* op;
  std::uint32_t node;
  bool on;
  bool needs_params;
  bool needs_switch;
  bool in_body;
};

/// One executable graph, with the source graph that its nodes are named by.
class instance {
public:
  static constexpr std::size_t unreachable = SIZE_MAX;
  /// This many changed nodes are always patched one by one.
  static constexpr std::size_t few_nodes = 16;

  HEDDLE_NOINLINE instance(lowering& lower, cudaStream_t upload_stream)
      : source_{lower.source()},
        table_{lower},
        graph_{make_graph()},
        is_stale_(source_.plan().size()) {
    stale_.reserve(is_stale_.size());
    emitter{table_, graph_use::updated}.emit(graph_.get(), {});
    instantiate();
    for (const graph_node& node : table_.nodes) {
      names_memory_ =
          names_memory_ || node.form == node_form::copy || node.form == node_form::child;
      if (node.role != node_role::switchable || node.on) continue;
      check_cuda(cudaGraphNodeSetEnabled(exec(), node.handle, 0), "cudaGraphNodeSetEnabled");
    }
    // Patches that come before the first upload make every later launch slower.
    upload(upload_stream);
  }

  [[nodiscard]] cudaGraph_t graph() const noexcept { return graph_.get(); }
  [[nodiscard]] cudaGraphExec_t exec() const noexcept { return exec_.get(); }
  [[nodiscard]] std::size_t node_count() const noexcept { return table_.nodes.size(); }

  void upload(cudaStream_t stream) const {
    check_cuda(cudaGraphUpload(exec(), stream), "cudaGraphUpload");
  }

  void note_changes(std::span<const std::uint32_t> tasks) noexcept {
    for (const std::uint32_t task : tasks) {
      const std::uint32_t place = source_.plan().place_of[task];
      if (std::exchange(is_stale_[place], std::uint8_t{1}) == 0) stale_.push_back(place);
    }
  }

  /// Lists and counts the edits that would bring this up to date. Gives `unreachable` if there are
  /// more than `limit`, or if no edits can.
  HEDDLE_NOINLINE std::size_t compare(flat_vector<node_edit>& edits, std::size_t limit) const {
    edits.clear();
    for (const std::uint32_t place : stale_) {
      if (!compare_place(place, edits) || edits.size() > limit) return unreachable;
    }
    return edits.size();
  }

  /// Whether a node names memory that has been freed. Nothing but destruction is safe then. Only a
  /// node that is off, or whose task has changed, can: the others use what their variables hold.
  [[nodiscard]] bool outlives_its_memory() const { return names_memory_ && finds_freed_memory(); }

  /// Patches or updates the graph. Returns null on success, or else the reason; the instance must
  /// then be destroyed.
  HEDDLE_NOINLINE const char* update(std::span<const node_edit> edits, update_report& report) {
    constexpr const char* refused = "CUDA refused to update the executable graph";
    std::size_t setter_calls = 0;
    bool in_body = false;
    for (const node_edit& edit : edits) {
      graph_node& node = table_.nodes[edit.node];
      node.on = edit.on;
      if (edit.needs_switch && node.form == node_form::copy) note_switched_copy(edit.node);
      if (!edit.needs_params) continue;
      table_.hold(node, edit.on ? edit.op : nullptr);
      node.source_lags = true;
      ++setter_calls;
      in_body = in_body || edit.in_body;
    }
    for (const std::uint32_t place : stale_) is_stale_[place] = 0;
    stale_.clear();
    report.nodes = edits.size();
    if (edits.empty()) return nullptr;

    const double share = source_.options().whole_update_share;
    report.step = update_step::whole_graph;
    if (in_body) {
      report.reason = "a node in a control-flow body changed";
    } else if (setter_calls > few_nodes && !table_.has_memory_nodes &&
               static_cast<double>(setter_calls) > share * static_cast<double>(node_count())) {
      report.reason = "a large share of the nodes changed";
    } else if (!patch(edits)) {
      report.reason = "CUDA refused to patch a node";
    } else {
      report.step = update_step::patch;
      report.reason = "operations changed";
    }
    if (report.step == update_step::whole_graph) {
      if (table_.has_memory_nodes)
        return "a capture allocates, which rules out a whole-graph update";
      if (!update_whole()) return refused;
    }
    return flip_switches(edits) ? nullptr : refused;
  }

  std::uint64_t last_used = 0;
  /// `bindings::layout` when it was last used.
  std::uint64_t layout = 0;

private:
  void instantiate() {
    cudaGraphInstantiateParams params{};
    if (source_.options().device_launch) params.flags = cudaGraphInstantiateFlagDeviceLaunch;
    cudaGraphExec_t made = nullptr;
    try {
      check_cuda(cudaGraphInstantiateWithParams(&made, graph(), &params),
                 "instantiating the graph");
    } catch (const cuda_error&) {
      const std::uint32_t node = table_.owner_of(params.errNode_out);
      if (node < source_.declared().task_count()) rethrow_named(source_.declared(), node);
      throw;
    }
    exec_ = owned{made};
  }

  /// Whether an update can make the node do what `op` does, or nothing if that is not `on`.
  [[nodiscard]] bool can_stand_for(const graph_node& node, const operation& op, bool on) const {
    if (node.role == node_role::omitted) return !on;
    if (!on && node.role == node_role::switchable) return true;
    if (!on && node.role == node_role::rigid) return false;
    if (on && node.held == &op) return true;
    if (on && form_of(op) != node.form) return false;
    if (node.form == node_form::child) {
      return capture_of(*node.held).contents.can_be_patched_to(capture_of(op).contents);
    }
    // CUDA accepts a kernel with another cluster shape, and then launches it with the old one.
    return node.form != node_form::kernel ||
           table_.lower.same_clusters(node.held, on ? &op : nullptr);
  }

  bool compare_place(std::uint32_t place, flat_vector<node_edit>& edits) const {
    const std::uint32_t task = source_.plan().node_at[place];
    const bool task_on = source_.is_on(task);
    const bool in_body = place >= source_.plan().places_in(0).to;
    operation* op = source_.operations_of(task);
    for (std::uint32_t at = table_.first_node[place]; at < table_.first_node[place + 1]; ++at) {
      const graph_node& node = table_.nodes[at];
      if (node.role == node_role::frame) continue;
      if (op == nullptr) return false;
      const bool on = task_on && op->count != 0;
      if (!can_stand_for(node, *op, on)) return false;
      const bool switchable = node.role == node_role::switchable;
      const bool needs_params =
          on ? node.held == nullptr || !same_operation(*node.held, *op) : node.on && !switchable;
      const bool needs_switch = switchable && on != node.on;
      const bool setter = node.role == node_role::setter;
      if (needs_params || needs_switch) {
        const bool at_loop_end =
            setter && table_.setters[node.setter].does == condition_setter::job::repeat_loop;
        edits.push_back({op, at, on, needs_params, needs_switch, in_body || at_loop_end});
      }
      if (!setter) op = op->next;
    }
    return op == nullptr || op->type->kind == operation_kind::condition;
  }

  bool patch(std::span<const node_edit> edits) {
    for (const node_edit& edit : edits) {
      if (!edit.needs_params) continue;
      graph_node& node = table_.nodes[edit.node];
      node_params params;
      table_.describe(node, params);
      if (!succeeded(set_in_exec(exec(), node.handle, params))) return false;
      // The source graph must let go of the old memory too, which may be freed from now on.
      if (node.held == nullptr || !names_memory(*node.held)) continue;
      if (!succeeded(set_in_graph(node.handle, params))) return false;
      node.source_lags = false;
    }
    return true;
  }

  void note_switched_copy(std::uint32_t node) {
    if (!table_.nodes[node].on) {
      disabled_copies_.push_back(node);
      return;
    }
    *std::find(disabled_copies_.begin(), disabled_copies_.end(), node) = disabled_copies_.back();
    disabled_copies_.pop_back();
  }

  [[nodiscard]] HEDDLE_NOINLINE bool finds_freed_memory() const {
    for (const std::uint32_t node : disabled_copies_) {
      if (may_name_freed_memory(*table_.nodes[node].held, nullptr, source_)) return true;
    }
    for (const std::uint32_t place : stale_) {
      const std::uint32_t task = source_.plan().node_at[place];
      const operation* const present = source_.is_on(task) ? source_.operations_of(task) : nullptr;
      for (std::uint32_t at = table_.first_node[place]; at < table_.first_node[place + 1]; ++at) {
        const operation* const held = table_.nodes[at].held;
        if (held != nullptr && may_name_freed_memory(*held, present, source_)) return true;
      }
    }
    return false;
  }

  /// The source graph first gets every patch so far, or the update would undo them.
  bool update_whole() {
    for (graph_node& node : table_.nodes) {
      if (!std::exchange(node.source_lags, false)) continue;
      node_params params;
      table_.describe(node, params);
      if (!succeeded(set_in_graph(node.handle, params))) return false;
    }
    cudaGraphExecUpdateResultInfo result{};
    return succeeded(cudaGraphExecUpdate(exec(), graph(), &result));
  }

  [[nodiscard]] bool flip_switches(std::span<const node_edit> edits) const {
    for (const node_edit& edit : edits) {
      if (!edit.needs_switch) continue;
      cudaGraphNode_t node = table_.nodes[edit.node].handle;
      if (!succeeded(cudaGraphNodeSetEnabled(exec(), node, edit.on ? 1 : 0))) return false;
    }
    return true;
  }

  engine& source_;
  node_table table_;
  owned<cudaGraph_t> graph_;
  owned<cudaGraphExec_t> exec_;
  flat_vector<std::uint8_t> is_stale_;  // by place
  flat_vector<std::uint32_t> stale_;
  flat_vector<std::uint32_t> disabled_copies_;  // nodes; each keeps its last parameters
  bool names_memory_ = false;                   // some node may
};

}  // namespace heddle::detail
