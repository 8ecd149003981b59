#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <heddle/dag/dag.hpp>
#include <heddle/data/var.hpp>
#include <heddle/declare/task_id.hpp>

namespace heddle {
namespace detail {

struct declarations;
struct program;

}  // namespace detail

/// What became of one `builder::fuse` request.
struct fusion {
  bool applied = false;
  std::string reason;  ///< Why it was cancelled; empty if it was applied.
};

/// Tasks and the order among them. It is immutable; copies are cheap and share everything.
class graph {
public:
  explicit graph(std::shared_ptr<const detail::declarations> declared);
  explicit graph(std::shared_ptr<const detail::program> built) noexcept
      : program_{std::move(built)} {}

  // No move operations: a graph is never empty.
  graph(const graph&) = default;
  graph& operator=(const graph&) = default;
  ~graph() = default;

  [[nodiscard]] const std::string& name() const noexcept;
  [[nodiscard]] std::size_t task_count() const noexcept;

  /// The edges of the graph that runs, after reduction and fusion.
  [[nodiscard]] std::size_t edge_count() const noexcept;

  /// Whether `first` always finishes before `second` starts.
  [[nodiscard]] bool precedes(task_id first, task_id second) const;

  /// Every direct dependency, unreduced, with its kinds and variables. A task's id is its node.
  /// Synthetic nodes follow the tasks: joins, and the ends of control-flow tasks.
  [[nodiscard]] const dag& structure() const;

  /// One entry for each `builder::fuse` request, in order.
  [[nodiscard]] const std::vector<fusion>& fusions() const noexcept;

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
  friend const detail::declarations& declarations_of(const graph& self) noexcept {
    return self.declared();
  }

private:
  [[nodiscard]] const detail::declarations& declared() const noexcept;
  [[nodiscard]] std::shared_ptr<detail::var_state> find_state(std::string_view var_name,
                                                              const detail::value_type& type) const;

  std::shared_ptr<const detail::program> program_;
};

}  // namespace heddle
