#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

#include <heddle/platform/compiler.hpp>

namespace heddle {

/// A task's name, and the line of the program that declares the task, both for messages. Any text
/// converts to it. It refers to that text, so it is meant to be a function's argument.
struct task_name {
  /// `source_file` must live as long as the graph; the default does.
  template <std::convertible_to<std::string_view> Text>
  task_name(const Text& name, const char* source_file = HEDDLE_CALLER_FILE,
            std::uint32_t source_line = HEDDLE_CALLER_LINE)
      : text{name}, file{source_file}, line{source_line} {}

  std::string_view text;  ///< The builder copies it. It need not be unique.
  const char* file;       ///< The source file that declares the task.
  std::uint32_t line;     ///< The line in that file.
};

}  // namespace heddle
