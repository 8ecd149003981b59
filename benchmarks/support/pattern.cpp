#include "support/pattern.hpp"

#include <algorithm>
#include <bit>

namespace bench {
namespace {

/// The columns of the step before that a task depends on. Some may not exist.
std::array<std::int64_t, 3> parent_columns(shape form, std::int64_t width, std::int64_t step,
                                           std::int64_t column) {
  constexpr std::int64_t none = -1;
  constexpr std::int64_t radix = 3;
  constexpr std::int64_t period = 3;
  switch (form) {
    case shape::independent:
      break;
    case shape::chain:
      return {column, none, none};
    case shape::stencil:
      return {column - 1, column, column + 1};
    case shape::fft: {
      const auto levels = std::bit_width(static_cast<std::uint64_t>(width - 1));
      const std::int64_t stride = std::int64_t{1} << (step - 1) % static_cast<int>(levels);
      return {column - stride, column, column + stride};
    }
    case shape::tree:
      return {column / 2, none, none};
    case shape::spread:
      return {column, (column + width / radix + step % period) % width,
              (column + 2 * width / radix + step % period) % width};
  }
  return {none, none, none};
}

}  // namespace

pattern::pattern(shape form, std::uint32_t columns, std::size_t task_count, storage cells)
    : width{form == shape::chain ? 1 : columns} {
  tasks.reserve(task_count + width);
  std::uint32_t previous_width = 0;
  for (std::uint32_t step = 0; tasks.size() < task_count; ++step) {
    const auto first = static_cast<std::uint32_t>(tasks.size());
    const std::uint32_t step_width =
        form == shape::tree ? std::clamp(2 * previous_width, 1U, width) : width;
    for (std::uint32_t column = 0; column < step_width; ++column) {
      const std::uint32_t place = cells == storage::two_rows ? step % 2 * width : first;
      pattern_task task{.column = column, .output = seed_cell + 1 + place + column};
      if (step != 0) {
        for (const std::int64_t from : parent_columns(form, width, step, column)) {
          if (from < 0 || from >= previous_width) continue;
          const std::uint32_t parent = first - previous_width + static_cast<std::uint32_t>(from);
          task.parents[task.parent_count++] = parent;
          task.inputs[task.input_count++] = tasks[parent].output;
        }
      }
      if (task.input_count == 0) task.inputs[task.input_count++] = seed_cell;
      edge_count += task.parent_count;
      cell_count = std::max(cell_count, std::size_t{task.output} + 1);
      tasks.push_back(task);
    }
    previous_width = step_width;
  }
}

}  // namespace bench
