#pragma once

#include <cstdint>

#include <heddle/cuda/host/node_table.hpp>

namespace heddle::detail {

enum class graph_use : std::uint8_t { updated, snapshot };

/// Adds an executable's nodes to a CUDA graph, always in the order of its schedule.
class emitter {
public:
  emitter(node_table& table, graph_use use)
      : table_{table},
        source_{table.lower.source()},
        declared_{source_.declared()},
        plan_{source_.plan()},
        frozen_{use == graph_use::snapshot},
        bodies_(declared_.regions.size()) {}

  /// The first nodes follow `after`.
  HEDDLE_NOINLINE void emit(cudaGraph_t graph, node_span after) {
    table_.nodes.reserve(plan_.size());
    table_.first_node.reserve(plan_.size() + std::size_t{1});
    bodies_[0] = graph;
    for (std::uint32_t scope = 0; scope < bodies_.size(); ++scope) {
      if (bodies_[scope] != nullptr) emit_scope(scope, scope == 0 ? after : node_span{});
    }
  }

  /// One node that follows all of the top level.
  cudaGraphNode_t emit_exit(node_span after) {
    follow_sinks(0);
    return add_node(bodies_[0], after_.empty() ? after : node_span{after_}, {});
  }

private:
  using job = condition_setter::job;

  [[nodiscard]] cudaGraphNode_t exit_of(std::uint32_t place) const noexcept {
    return table_.nodes[table_.first_node[place + 1] - 1].handle;
  }

  void follow_sinks(std::uint32_t scope) {
    const link places = plan_.places_in(scope);
    flat_vector<bool> followed(places.to - places.from);
    for (std::uint32_t place = places.from; place < places.to; ++place) {
      for (const std::uint32_t before : plan_.predecessors[place])
        followed[before - places.from] = true;
    }
    after_.clear();
    for (std::uint32_t place = places.from; place < places.to; ++place) {
      if (!followed[place - places.from]) after_.push_back(exit_of(place));
    }
  }

  void emit_scope(std::uint32_t scope, node_span outer) {
    graph_ = bodies_[scope];
    in_body_ = scope != 0;
    has_work_ = false;
    const link places = plan_.places_in(scope);
    for (std::uint32_t place = places.from; place < places.to; ++place) {
      const std::span<const std::uint32_t> before = plan_.predecessors[place];
      after_.clear();
      if (before.empty()) after_.append(outer);
      for (std::size_t at = before.size(); at-- > 0;) after_.push_back(exit_of(before[at]));
      emit_place(place);
      table_.first_node.push_back(narrow_index(table_.nodes.size()));
    }
    const std::uint32_t owner = declared_.regions[scope].control;
    if (in_body_ && declared_.tasks[owner].type->kind == task_kind::loop) {
      follow_sinks(scope);
      create(table_.nodes[table_.first_node[plan_.place_of[owner]] + (is_timed(owner) ? 1 : 0)]);
    } else if (in_body_ && !has_work_) {
      // Drivers before CUDA 12.8 may hang on a body with nothing to run.
      node_params idle;
      table_.lower.describe_idle(node_form::kernel, idle);
      add_node(graph_, {}, idle);
    } else if (places.from == places.to) {
      // CUDA does not promise to take a graph without nodes.
      add_node(graph_, outer, idle_params());
    }
  }

  [[nodiscard]] bool is_timed(std::uint32_t task) const noexcept {
    return table_.lower.is_timed(plan_.place_of[task]);
  }

  void emit_place(std::uint32_t place) {
    const std::uint32_t node = plan_.node_at[place];
    if (node >= declared_.task_count()) return append_frame(idle_params());
    try {
      const named_range range{source_.options().ranges, declared_.name_of(node)};
      const bool timed = table_.lower.is_timed(place);
      if (timed) append_timer(table_.lower.start_of(place));
      operation* const chain = source_.operations_of(node);
      if (chain == nullptr) {
        append_frame(idle_params());
      } else if (chain->type->kind == operation_kind::condition) {
        emit_control(node, chain);
      } else {
        for (operation* op = chain; op != nullptr; op = op->next) append(*op, source_.is_on(node));
      }
      if (timed) append_timer(table_.lower.end_of(place));
    } catch (const std::bad_alloc&) {
      throw;
    } catch (...) {
      rethrow_named(declared_, node);
    }
  }

  /// A graph for device launch may not hold empty nodes.
  [[nodiscard]] node_form idle_form() const noexcept {
    return source_.options().device_launch ? node_form::kernel : node_form::empty;
  }

  const node_params& idle_params() {
    table_.lower.describe_idle(idle_form(), idle_);
    return idle_;
  }

  void continue_after(cudaGraphNode_t handle) {
    after_.clear();
    after_.push_back(handle);
  }

  void create(graph_node& node) {
    node_params params;
    table_.describe(node, params);
    has_work_ = has_work_ || params.form != node_form::empty;
    continue_after(node.handle = add_node(graph_, after_, params));
  }

  void append_frame(const node_params& params) {
    graph_node& node = table_.nodes.push_back({});
    continue_after(node.handle = add_node(graph_, after_, params));
  }

  void append_timer(cudaEvent_t event) {
    node_params params;
    params.form = node_form::record;
    params.event = event;
    append_frame(params);
  }

  /// An operation that is off gets a node that it can take over later, if its kind has one. A copy
  /// node needs memory that exists, so a copy that is off starts as an idle kernel.
  void append(operation& op, bool task_on) {
    graph_node& node = table_.nodes.push_back({});
    node.form = form_of(op);
    node.on = task_on && op.count != 0;
    if (node.form > node_form::host || frozen_) {
      node.role = node.on ? node_role::rigid : node_role::omitted;
      if (!node.on) node.form = idle_form();
    } else {
      const bool can_disable = node.form != node_form::host && !in_body_;
      node.role = can_disable ? node_role::switchable : node_role::swappable;
    }
    const bool waits_disabled =
        node.role == node_role::switchable && node.form == node_form::kernel && op.count != 0;
    if (node.on || waits_disabled) table_.hold(node, &op);
    if (!node.on && node.form == node_form::copy) node.form = node_form::kernel;
    if (!node.on || !has_memory_nodes(op)) return create(node);
    table_.has_memory_nodes = true;
    node.handle = add_moved_child(graph_, after_, table_.lower.captures().take_graph(op));
    continue_after(node.handle);
  }

  graph_node& add_setter(std::uint32_t task, operation* condition, const condition_setter& setter) {
    table_.setters.push_back(setter);
    graph_node& node = table_.nodes.push_back({});
    node.setter = narrow_index(table_.setters.size() - 1);
    node.form = node_form::kernel;
    node.role = node_role::setter;
    node.on = source_.is_on(task);
    if (node.on) table_.hold(node, condition);
    return node;
  }

  cudaGraphConditionalHandle make_handle() {
    cudaGraphConditionalHandle handle = 0;
    check_cuda(cudaGraphConditionalHandleCreate(&handle, graph_, 0, 0),
               "cudaGraphConditionalHandleCreate");
    return handle;
  }

  void append_conditional(cudaGraphConditionalHandle handle, cudaGraphConditionalNodeType type,
                          std::span<const std::uint32_t> scopes) {
    cudaGraphNodeParams params{};
    params.type = cudaGraphNodeTypeConditional;
    params.conditional.handle = handle;
    params.conditional.type = type;
    params.conditional.size = narrow_index(scopes.size());
    graph_node& node = table_.nodes.push_back({});
    check_cuda(add_generic_node(&node.handle, graph_, after_, &params),
               "adding a conditional node");
    continue_after(node.handle);
    for (std::size_t at = 0; at < scopes.size(); ++at) {
      bodies_[scopes[at]] = params.conditional.phGraph_out[at];
    }
  }

  /// A setter runs before each conditional node, so nothing counts on a handle's default.
  HEDDLE_NOINLINE void emit_control(std::uint32_t task, operation* condition) {
    const control_record& control = declared_.control_of(task);
    const std::span<const std::uint32_t> scopes = control.bodies;
    condition_setter setter{.handle = make_handle(), .by_value = control.kind == task_kind::select};
    if (control.kind == task_kind::loop) {
      // An empty body cannot end the loop, and has no effect either.
      const link places = plan_.places_in(scopes[0]);
      setter.max_iterations = places.from == places.to ? 0 : control.max_iterations;
      if (setter.max_iterations != UINT64_MAX) {
        setter.passes =
            static_cast<std::uint64_t*>(source_.scratch(task, 0, sizeof(std::uint64_t)));
      }
      setter.does = job::repeat_loop;
      add_setter(task, condition, setter);  // created at the end of the body
      setter.does = job::enter_loop;
      create(add_setter(task, condition, setter));
      return append_conditional(setter.handle, cudaGraphCondTypeWhile, scopes);
    }
#if CUDART_VERSION >= 12080
    if (scopes.size() > 1 && table_.lower.facts().has_switch_nodes) {
      setter.does = job::pick;
      setter.body = narrow_index(scopes.size());
      create(add_setter(task, condition, setter));
      return append_conditional(setter.handle, cudaGraphCondTypeSwitch, scopes);
    }
#endif
    // One IF for each body. All are decided first, since a body may write the condition.
    const std::size_t first = table_.setters.size();
    for (; setter.body < scopes.size(); ++setter.body) {
      if (setter.body != 0) setter.handle = make_handle();
      create(add_setter(task, condition, setter));
    }
    for (std::size_t at = 0; at < scopes.size(); ++at) {
      append_conditional(table_.setters[first + at].handle, cudaGraphCondTypeIf,
                         scopes.subspan(at, 1));
    }
  }

  node_table& table_;
  engine& source_;
  const declarations& declared_;
  const schedule& plan_;
  const bool frozen_;
  flat_vector<cudaGraph_t> bodies_;  // by region; null for a group
  flat_vector<cudaGraphNode_t> after_;
  node_params idle_;
  cudaGraph_t graph_ = nullptr;
  bool in_body_ = false;
  bool has_work_ = false;  // this scope has a node that is not empty
};

}  // namespace heddle::detail
