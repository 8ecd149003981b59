#pragma once

#include <algorithm>
#include <cstdint>

#include <heddle/cuda/host/lowering.hpp>

namespace heddle::detail {

enum class node_role : std::uint8_t {
  frame,       // stands for no operation
  switchable,  // an operation that CUDA can disable
  swappable,   // an operation that is turned off by parameters that do nothing
  setter,      // gives a conditional node its value
  rigid,       // an operation that cannot be turned off
  omitted,     // an empty node for such an operation while it is off
};

/// The shadow of one CUDA node, whose parameters cannot be read back from an executable graph.
struct graph_node {
  cudaGraphNode_t handle = nullptr;
  operation* held = nullptr;  // whose parameters it has; null if they do nothing
  std::uint32_t setter = 0;
  node_form form = node_form::empty;
  node_role role = node_role::frame;
  bool on = true;
  bool source_lags = false;  // the executable graph was patched, and the source graph was not
};

/// The nodes of one CUDA graph, by place. A place's last node is the one that its successors
/// follow.
class node_table {
public:
  explicit node_table(lowering& its_lowering) : lower{its_lowering} {}
  node_table(const node_table&) = delete;
  node_table& operator=(const node_table&) = delete;

  ~node_table() { clear(); }

  void clear() noexcept {
    for (const graph_node& node : nodes) lower.source().pool().release(node.held);
    nodes.clear();
  }

  void hold(graph_node& node, operation* op) const noexcept {
    lower.source().pool().release(std::exchange(node.held, operation_pool::hold(op)));
  }

  void describe(const graph_node& node, node_params& out) {
    if (node.role == node_role::setter) {
      condition_setter& setter = setters[node.setter];
      setter.condition = node.held ? node.held->as<condition_payload>() : condition_payload{};
      out.set_kernel(lower.kernels().condition, {1, 1}, {&setter});
    } else if (node.held != nullptr) {
      lower.describe(*node.held, out);
    } else {
      lower.describe_idle(node.form, out);
    }
  }

  /// The task or join that a handle belongs to, or `no_index`.
  [[nodiscard]] HEDDLE_COLD std::uint32_t owner_of(cudaGraphNode_t handle) const noexcept {
    for (std::uint32_t place = 0; place + 1 < first_node.size(); ++place) {
      for (std::uint32_t at = first_node[place]; at < first_node[place + 1]; ++at) {
        if (nodes[at].handle == handle) return lower.source().plan().node_at[place];
      }
    }
    return no_index;
  }

  lowering& lower;
  flat_vector<graph_node> nodes;
  flat_vector<std::uint32_t> first_node{0};
  flat_vector<condition_setter> setters;
  /// A capture allocates, so CUDA cannot update the graph as a whole.
  bool has_memory_nodes = false;
};

}  // namespace heddle::detail
