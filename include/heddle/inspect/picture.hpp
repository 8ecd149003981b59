#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <heddle/dag/cycles.hpp>
#include <heddle/dag/subset.hpp>
#include <heddle/dag/transitive_reduction.hpp>
#include <heddle/dot/strings.hpp>
#include <heddle/execute/engine.hpp>
#include <heddle/inspect/to_dot.hpp>

namespace heddle::detail {

/// What to draw: the declarations, and as much as is known beyond them.
struct subject {
  const declarations& declared;
  const dag& structure;
  const program* built = nullptr;
  const engine* recorded = nullptr;
};

/// A `dag` whose attributes make it a picture of one or more graphs.
class picture {
public:
  HEDDLE_COLD picture(const std::string& name, const dot_options& options)
      : options_{options}, out_{name} {
    for (const char* const key : {"fontname", "fontsize"}) {
      const bool font = key[4] == 'n';
      out_.set_attribute({key, font ? "Helvetica" : "12"});
      out_.set_node_default({key, font ? "Helvetica" : "12"});
      out_.set_edge_default({key, font ? "Helvetica" : "10"});
    }
    out_.set_attribute({"ranksep", "0.35"});
    out_.set_node_default({"shape", "box"});
    out_.set_node_default({"height", "0.4"});
    out_.set_node_default({"style", "rounded,filled"});
    out_.set_node_default({"color", "#4a6785"});
    out_.set_node_default({"fillcolor", "#e3eefa"});
    out_.set_edge_default({"arrowsize", "0.7"});
  }

  enum class frame : std::uint8_t { none, cluster };

  HEDDLE_COLD HEDDLE_NOINLINE void add(const subject& what, frame around) {
    const std::vector<node_id> cycle = find_cycle(what.structure).value_or(std::vector<node_id>{});
    const bool whole = options_.all_edges || !cycle.empty();
    const dag reduced = whole ? dag{} : transitive_reduction(what.structure);
    const dag& shown = whole ? what.structure : reduced;
    std::vector<std::uint32_t> next_on_cycle(shown.node_count(), no_index);
    for (std::size_t at = 0; at < cycle.size(); ++at) {
      next_on_cycle[to_index(cycle[at])] = narrow_index(to_index(cycle[(at + 1) % cycle.size()]));
    }

    first_ = out_.node_count();
    const std::size_t first_end = shown.node_count() - what.declared.controls.size();
    for (std::uint32_t node = 0; node < shown.node_count(); ++node) {
      node_options look = options_of(shown, node_id{node});
      if (!look.synthetic) {
        style_task(what, node, look.attributes);
      } else {
        put(look.attributes, "shape", "point");
        put(look.attributes, "width", node < first_end ? "0.08" : "0.14");
        put(look.attributes, "fillcolor", "#4a6785");
      }
      if (next_on_cycle[node] != no_index) alarm(look.attributes);
      out_.add_node(shown.name(node_id{node}), std::move(look));
    }
    for (std::size_t at = 0; at < shown.edges().size(); ++at) {
      const edge& link = shown.edges()[at];
      edge_options look = options_of(shown, edge_at(at));
      style_edge(look);
      if (next_on_cycle[to_index(link.from)] == to_index(link.to)) alarm(look.attributes);
      out_.add_edge(placed(to_index(link.from)), placed(to_index(link.to)), std::move(look));
    }
    for (std::size_t at = 0; at < what.declared.controls.size(); ++at) {
      const control_record& control = what.declared.controls[at];
      if (control.kind != task_kind::loop) continue;
      edge_options look{.kinds = edge_kind::control, .distance = 1};
      put(look.attributes, "label", " repeat");
      put(look.attributes, "color", "#808080");
      put(look.attributes, "style", "dashed");
      put(look.attributes, "constraint", "false");
      out_.add_edge(placed(first_end + at), placed(control.task), std::move(look));
    }
    add_clusters(shown, around);
    if (options_.variables) add_variables(what.declared);
  }

  [[nodiscard]] const dag& result() const noexcept { return out_; }

private:
  HEDDLE_COLD HEDDLE_NOINLINE static void put(attribute_list& list, const char* name,
                                              std::string_view value) {
    put_attribute(list, {name, std::string{value}});
  }

  static void alarm(attribute_list& list) {
    put(list, "color", "#c0262d");
    put(list, "fontcolor", "#c0262d");
    put(list, "penwidth", "2.5");
  }

  [[nodiscard]] node_id placed(std::size_t node) const noexcept { return node_at(first_ + node); }

  HEDDLE_COLD static void style_task(const subject& what, std::uint32_t task,
                                     attribute_list& look) {
    const declarations& declared = what.declared;
    const task_kind kind = declared.tasks[task].type->kind;
    std::string notes;
    if (kind == task_kind::host) put(look, "fillcolor", "#fdf3d0");
    if (declared.is_control(task)) {
      put(look, "shape", "hexagon");
      put(look, "style", "filled");
      put(look, "fillcolor", "#e4f3e1");
      notes = kind == task_kind::loop ? "\nwhile "
                                      : (kind == task_kind::branch ? "\nif " : "\nswitch ");
      notes += declared.variables[declared.accesses_of(task).front().slot]->name;
    }
    if (what.built != nullptr && what.built->fusion_of(task) != no_index) {
      put(look, "fillcolor", "#ece3f7");
      const std::uint32_t leader = what.built->leader_of(task);
      append(notes, leader == task ? "\nfused" : "\nfused into {}", declared.name_of(leader));
    }
    if (what.recorded != nullptr) list_operations(*what.recorded, task, notes, look);
    if (!notes.empty()) put(look, "label", label_text(std::string{declared.name_of(task)} + notes));
  }

  HEDDLE_COLD static void list_operations(const engine& recorded, std::uint32_t task,
                                          std::string& notes, attribute_list& look) {
    for (const operation* op = recorded.operations_of(task); op != nullptr; op = op->next) {
      const operation_kind kind = op->type->kind;
      if (kind == operation_kind::condition) continue;
      append(notes, "\n[{}", op->type->label);
      if (kind == operation_kind::loop || kind == operation_kind::fill)
        append(notes, " {}", op->count);
      if (kind == operation_kind::copy) append(notes, " {} bytes", op->count);
      notes += ']';
    }
    if (recorded.is_enabled(task)) return;
    notes += "\ndisabled";
    put(look, "fillcolor", "#f2f2f2");
    put(look, "fontcolor", "#808080");
  }

  HEDDLE_COLD static void style_edge(edge_options& look) {
    const edge_kind kinds = look.kinds;
    const char* color = "#808080";
    if (has_any(kinds, edge_kind::waw)) color = "#7b4fa3";
    if (has_any(kinds, edge_kind::war)) color = "#b8621b";
    if (has_any(kinds, edge_kind::raw)) color = "#27496d";
    put(look.attributes, "color", color);
    if (has_any(kinds, edge_kind::unstated)) return;  // into or out of a body
    std::string label;
    for (const hazard_name& hazard : hazard_names) {
      if (has_any(kinds, hazard.kind))
        append(label, "{}{}", label.empty() ? " " : "+", hazard.name);
    }
    if (has_any(kinds, edge_kind::control)) label += label.empty() ? " control" : "+control";
    // Wide labels push the tasks apart, so several variables get a line of their own.
    if (look.variables.size() > 1) label += " \n";
    constexpr std::size_t most_names = 4;
    for (std::size_t at = 0; at < look.variables.size() && at <= most_names; ++at) {
      append(label, "{}{}", at == 0 ? " " : ", ", at == most_names ? "..." : look.variables[at]);
    }
    put(look.attributes, "label", label_text(label + ' '));
    put(look.attributes, "fontcolor", color);
    if (kinds == edge_kind::control) put(look.attributes, "style", "dashed");
  }

  subgraph_id add_cluster(subgraph group) {
    group.name = text("cluster_{}", out_.subgraphs().size() + 1);
    put(group.attributes, "style", "rounded,filled");
    put(group.attributes, "fillcolor", "#4a67850d");  // translucent, so nesting shows
    put(group.attributes, "fontcolor", "#4a6785");
    put(group.attributes, "color", "#9aa8b6");
    put(group.attributes, "labeljust", "l");
    return out_.add_subgraph(std::move(group));
  }

  HEDDLE_COLD void add_clusters(const dag& shown, frame around) {
    std::optional<subgraph_id> outer;
    if (around == frame::cluster) {
      subgraph all;
      put(all.attributes, "label", label_text(shown.name()));
      for (std::size_t node = 0; node < shown.node_count(); ++node)
        all.members.push_back(placed(node));
      outer = add_cluster(std::move(all));
    }
    const std::size_t shift = out_.subgraphs().size();
    for (subgraph group : shown.subgraphs()) {
      for (node_id& member : group.members) member = placed(to_index(member));
      group.parent =
          group.parent ? subgraph_id{narrow_index(to_index(*group.parent) + shift)} : outer;
      add_cluster(std::move(group));
    }
  }

  /// Graphs that share a variable share its node.
  HEDDLE_COLD node_id node_for(const var_state& state) {
    const std::uint64_t hash = reinterpret_cast<std::uintptr_t>(&state) * 0x9e3779b97f4a7c15ULL;
    const std::uint32_t known = variable_index_.find(
        hash, [&](std::uint32_t node) { return variable_at_[node] == &state; });
    if (known != no_index) return node_id{known};
    node_options look{.cost = 0};
    put(look.attributes, "shape", state.kind == var_kind::parameter ? "plaintext" : "ellipse");
    put(look.attributes, "style", state.kind == var_kind::temporary ? "dashed" : "solid");
    put(look.attributes, "color", "#4f8a5b");
    put(look.attributes, "fontcolor", "#2f6b3c");
    put(look.attributes, "height", "0.3");
    const node_id node = out_.add_node(state.name, std::move(look));
    variable_at_.resize(out_.node_count());
    variable_at_.back() = &state;
    variable_index_.insert(hash, narrow_index(to_index(node)));
    return node;
  }

  HEDDLE_COLD void add_variables(const declarations& declared) {
    for (std::uint32_t task = 0; task < declared.task_count(); ++task) {
      for (const access_record& access : declared.accesses_of(task)) {
        if (access.opens_list()) continue;
        const node_id variable = node_for(*declared.variables[access.slot]);
        edge_options look;
        put(look.attributes, "color", "#7fb08a");
        put(look.attributes, "style", "dotted");
        if (access.writes() && access.mode() != access_mode::write)
          put(look.attributes, "dir", "both");
        if (access.mode() == access_mode::accumulate) put(look.attributes, "label", " +");
        // The dependencies alone decide where the tasks go.
        put(look.attributes, "weight", "0");
        out_.add_edge(access.writes() ? placed(task) : variable,
                      access.writes() ? variable : placed(task), std::move(look));
      }
    }
  }

  dot_options options_;
  dag out_;
  std::size_t first_ = 0;  // the node at which the graph being added starts
  hash_index variable_index_;
  std::vector<const var_state*> variable_at_;
};

}  // namespace heddle::detail
