#pragma once

#include <cstdint>

#include <heddle/dag/ids.hpp>

namespace heddle {
namespace detail {

/// Tells one builder's tasks from another's. Zero is no builder.
enum class builder_serial : std::uint32_t {};

}  // namespace detail

/// Names a task of one builder. It converts to the task's node in `graph::structure()`.
class task_id {
public:
  task_id() = default;
  task_id(detail::builder_serial builder, std::uint32_t index) noexcept
      : builder_{builder}, index_{index} {}

  operator node_id() const noexcept { return node_id{index_}; }

  friend bool operator==(const task_id&, const task_id&) = default;
  friend bool operator==(const task_id& task, node_id node) noexcept {
    return node_id{task.index_} == node;
  }

  friend detail::builder_serial builder_of(const task_id& task) noexcept { return task.builder_; }

private:
  detail::builder_serial builder_{};
  std::uint32_t index_ = 0;
};

}  // namespace heddle
