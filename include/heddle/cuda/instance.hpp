#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <heddle/cuda/emitter.hpp>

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

  /// Takes step 2 or 3 and gives null, or gives the reason why not, and may then only be destroyed.
  HEDDLE_NOINLINE const char* update(std::span<const node_edit> edits, update_report& report) {
    constexpr const char* refused = "CUDA refused to update the executable graph";
    std::size_t setter_calls = 0;
    bool in_body = false;
    for (const node_edit& edit : edits) {
      graph_node& node = table_.nodes[edit.node];
      node.on = edit.on;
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
    } else if (setter_calls > few_nodes &&
               static_cast<double>(setter_calls) > share * static_cast<double>(node_count())) {
      report.reason = "a large share of the nodes changed";
    } else if (!patch(edits)) {
      report.reason = "CUDA refused to patch a node";
    } else {
      report.step = update_step::patch;
      report.reason = "operations changed";
    }
    if (report.step == update_step::whole_graph && names_freed_memory()) {
      return "a disabled copy or fill names memory that has been freed";
    }
    if (report.step == update_step::whole_graph && !update_whole()) {
      for (const node_edit& edit : edits) {
        if (table_.nodes[edit.node].form == node_form::fill) table_.lower.make_fills_kernels();
      }
      return refused;
    }
    return flip_switches(edits) ? nullptr : refused;
  }

  std::uint64_t last_used = 0;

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

  [[nodiscard]] static bool can_stand_for(const graph_node& node, const operation& op, bool on,
                                          bool in_body) noexcept {
    if (node.role == node_role::omitted) return !on;
    if (node.role == node_role::rigid && !on) return false;
    const node_form form = lowering::natural_form(op);
    if (form == node.form) return true;
    return node.form == node_form::kernel &&
           (form == node_form::fill || (form == node_form::copy && in_body));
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
      if (!can_stand_for(node, *op, on, in_body)) return false;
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
      const graph_node& node = table_.nodes[edit.node];
      node_params params;
      table_.describe(node, params);
      if (!succeeded(set_in_exec(exec(), node.handle, params))) return false;
    }
    return true;
  }

  /// A disabled node keeps its last parameters. CUDA looks up the memory of copies and fills, so a
  /// whole-graph update must not see one that has outlived its memory.
  [[nodiscard]] bool names_freed_memory() const {
    for (std::uint32_t place = 0; place < is_stale_.size(); ++place) {
      const operation* const chain = source_.operations_of(source_.plan().node_at[place]);
      for (std::uint32_t at = table_.first_node[place]; at < table_.first_node[place + 1]; ++at) {
        const graph_node& node = table_.nodes[at];
        if (!node.on && node.held != nullptr && is_orphan(node, chain)) return true;
      }
    }
    return false;
  }

  [[nodiscard]] static bool is_orphan(const graph_node& node, const operation* chain) {
    if (node.form != node_form::copy && node.form != node_form::fill) return false;
    for (; chain != nullptr; chain = chain->next) {
      if (same_operation(*chain, *node.held)) return false;
    }
    if (node.form == node_form::fill) return is_unregistered(node.held->as<fill_payload>().data);
    const auto& copy = node.held->as<copy_payload>();
    return is_unregistered(copy.to) || is_unregistered(copy.from);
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
};

}  // namespace heddle::detail
