#pragma once

#include <heddle/derive/graph.hpp>
#include <heddle/derive/program.hpp>
#include <heddle/derive/structure.hpp>

namespace heddle {

HEDDLE_ENTRY graph::graph(std::shared_ptr<const detail::declarations> declared)
    : program_{new detail::program{std::move(declared)}} {}

HEDDLE_ENTRY const detail::declarations& graph::declared() const noexcept {
  return program_->declared;
}

HEDDLE_ENTRY const std::string& graph::name() const noexcept { return declared().name; }

HEDDLE_ENTRY std::size_t graph::task_count() const noexcept { return declared().task_count(); }

HEDDLE_ENTRY std::size_t graph::edge_count() const noexcept {
  return program_->plan.predecessors.items.size();
}

HEDDLE_ENTRY bool graph::precedes(task_id first, task_id second) const {
  return program_->precedes({declared().index_of(first), declared().index_of(second)});
}

HEDDLE_ENTRY const dag& graph::structure() const { return detail::structure_of(*program_); }

HEDDLE_ENTRY const std::vector<fusion>& graph::fusions() const noexcept {
  return program_->fusions;
}

HEDDLE_ENTRY std::shared_ptr<detail::var_state> graph::find_state(
    std::string_view var_name, const detail::value_type& type) const {
  std::shared_ptr<detail::var_state> found;
  for (const auto& state : declared().variables) {
    if (state->name != var_name || state->kind == detail::var_kind::temporary) continue;
    if (found != nullptr) {
      detail::fail<usage_error>("graph \"{}\" has several variables named \"{}\"", name(),
                                var_name);
    }
    found = state;
  }
  if (found != nullptr && found->type != &type) {
    detail::fail<usage_error>("variable \"{}\" of graph \"{}\" has another type", var_name, name());
  }
  return found;
}

}  // namespace heddle
