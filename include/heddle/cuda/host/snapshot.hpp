#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include <heddle/cuda/host/engine.hpp>

namespace heddle::detail {

/// An executable's tasks, recorded once more with the present values, for a graph of the caller's.
/// That graph owns it.
class snapshot final : public cuda_recorder {
public:
  /// Gives the node that ends it.
  HEDDLE_COLD static cudaGraphNode_t add(cuda_engine& original, cudaGraph_t graph,
                                         node_span after) {
    const auto mine = original.take_turn();
    const cuda_guard guard{original.device()};
    flat_vector<cudaGraphNode_t> dependencies;
    dependencies.append(after);
    release_finished();
    box<snapshot> made{new snapshot{original}};
    snapshot& self = *made;
    self.record_due();
    self.bound().detach();

    node_table table{self.lower_};
    const profile_timers no_timers{self};
    emitter nodes{table, no_timers, graph_use::snapshot};
    // A child graph is added whole or not at all, but cannot hold conditional or allocation nodes.
    node_params child;
    owned<cudaGraph_t> own;
    if (self.declared().controls.empty() && !self.allocates()) {
      own = make_graph();
      nodes.emit(own.get(), {});
      child.form = node_form::child;
      child.child = own.get();
    }
    cudaUserObject_t object = nullptr;
    check_cuda(cudaUserObjectCreate(&object, static_cast<cuda_recorder*>(&self), &finish, 1,
                                    cudaUserObjectNoDestructorSync),
               "cudaUserObjectCreate");
    static_cast<void>(made.release());
    const reference ours{object, table};
    check_cuda(cudaGraphRetainUserObject(graph, object, 1, 0), "cudaGraphRetainUserObject");
    if (own.get() != nullptr) return add_node(graph, dependencies, child);
    nodes.emit(graph, dependencies);
    return nodes.emit_exit(dependencies);
  }

  explicit snapshot(cuda_engine& original)
      : cuda_recorder{original.built(),
                      original.table(),
                      {.share_temporaries = original.options().share_temporaries},
                      original.line(),
                      capture_checks::none} {
    copy_switches(original);
  }

private:
  /// Keeps the snapshot alive until the node table has let go of its operations.
  struct reference {
    ~reference() {
      table.clear();
      succeeded(cudaUserObjectRelease(object, 1));
    }
    cudaUserObject_t object;
    node_table& table;
  };

  [[nodiscard]] bool allocates() const noexcept {
    for (std::uint32_t task = 0; task < declared().task_count(); ++task) {
      for (const operation* op = operations_of(task); op != nullptr; op = op->next) {
        if (has_memory_nodes(*op)) return true;
      }
    }
    return false;
  }

  // The caller's graph launches it, and it is never updated.
  void launch(caller /*after*/) override {}
  void run_alone(std::uint32_t /*task*/) override {}
  flat_vector<node_time> times() override { return {}; }
  void apply(std::span<const std::uint32_t> /*tasks*/, update_report& /*made*/) override {}
};

}  // namespace heddle::detail
