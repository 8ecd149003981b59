#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <heddle/core/program.hpp>
#include <heddle/core/task_id.hpp>
#include <heddle/core/var.hpp>
#include <heddle/dag/dag.hpp>

namespace heddle {

/// Tasks and the order among them. It is immutable; copies are cheap and share everything.
class graph {
public:
  explicit graph(std::shared_ptr<const detail::program> built) noexcept
      : program_{std::move(built)} {}

  // No move operations: a graph is never empty.
  graph(const graph&) = default;
  graph& operator=(const graph&) = default;
  ~graph() = default;

  [[nodiscard]] const std::string& name() const noexcept { return program_->declared.name; }
  [[nodiscard]] std::size_t task_count() const noexcept { return program_->declared.task_count(); }

  /// The edges of the graph that runs, after reduction and fusion.
  [[nodiscard]] std::size_t edge_count() const noexcept {
    return program_->plan.predecessors.items.size();
  }

  /// Whether `first` always finishes before `second` starts.
  [[nodiscard]] bool precedes(task_id first, task_id second) const {
    const detail::declarations& declared = program_->declared;
    const detail::schedule& plan = program_->unfused();
    const detail::link pair =
        declared.in_common_scope({declared.index_of(first), declared.index_of(second)});
    const std::uint32_t early = plan.place_of[pair.from];
    const std::uint32_t late = plan.place_of[pair.to];
    if (plan.size() > largest_table) return detail::path_finder{plan}.precedes(early, late);
    const auto& table = program_->ancestors.get([&plan] { return ancestor_table(plan); });
    return (table[late * row_words(plan) + early / 64] >> (early % 64) & 1U) != 0;
  }

  /// Every direct dependency, unreduced, with its kinds and variables. A task's id is its node.
  /// Synthetic nodes follow the tasks: joins, and the ends of control-flow tasks.
  [[nodiscard]] const dag& structure() const {
    return program_->structure.get(
        [this] { return detail::make_structure(program_->declared, program_->shorts); });
  }

  /// One entry for each `builder::fuse` request, in order.
  [[nodiscard]] const std::vector<fusion>& fusions() const noexcept { return program_->fusions; }

  /// The variable of that name. Throws if there are several, or if it is no `var<T>`.
  template <class T>
  [[nodiscard]] std::optional<var<T>> find(std::string_view var_name) const {
    auto state = find_state(var_name, detail::value_type_of<T>);
    if (state == nullptr) return std::nullopt;
    return var<T>{detail::adopt_state{}, std::move(state)};
  }

  friend const std::shared_ptr<const detail::program>& program_of(const graph& self) noexcept {
    return self.program_;
  }

private:
  static constexpr std::uint32_t largest_table = 8192;

  static std::size_t row_words(const detail::schedule& plan) { return plan.size() / 64 + 1; }

  static std::vector<std::uint64_t> ancestor_table(const detail::schedule& plan) {
    const std::size_t words = row_words(plan);
    std::vector<std::uint64_t> table(words * plan.size());
    for (std::uint32_t place = 0; place < plan.size(); ++place) {
      for (const std::uint32_t before : plan.predecessors[place]) {
        for (std::size_t word = 0; word <= before / 64; ++word) {
          table[place * words + word] |= table[before * words + word];
        }
        table[place * words + before / 64] |= std::uint64_t{1} << (before % 64);
      }
    }
    return table;
  }

  [[nodiscard]] std::shared_ptr<detail::var_state> find_state(
      std::string_view var_name, const detail::value_type& type) const {
    std::shared_ptr<detail::var_state> found;
    for (const auto& state : program_->declared.variables) {
      if (state->name != var_name || state->kind == detail::var_kind::temporary) continue;
      if (found != nullptr) {
        detail::fail<usage_error>("graph \"{}\" has several variables named \"{}\"", name(),
                                  var_name);
      }
      found = state;
    }
    if (found != nullptr && found->type != &type) {
      detail::fail<usage_error>("variable \"{}\" of graph \"{}\" has another type", var_name,
                                name());
    }
    return found;
  }

  std::shared_ptr<const detail::program> program_;
};

}  // namespace heddle
