#pragma once

#include <cstdint>
#include <string>

#include <heddle/declare/task_id.hpp>

namespace heddle {

enum class finding_kind : std::uint8_t {
  write_to_read_only,
  undeclared_write,
  read_before_write,  ///< Of a temporary.
  /// The task's result changes with the order of unrelated tasks, as after an undeclared read.
  depends_on_order,
};

/// A declaration that `check` found to be false.
struct finding {
  finding_kind kind{};
  task_id task{};
  std::string variable{};
  /// A sentence with the task's name and source line.
  std::string message{};
};

}  // namespace heddle
