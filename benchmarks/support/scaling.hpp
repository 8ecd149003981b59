#pragma once

#include <fmt/format.h>

#include <string>

#include "support/harness.hpp"
#include "support/pattern.hpp"

namespace bench {

/// The graphs of the sections that cover every size: calls `row(label, pattern)` for each.
template <class Row>
void for_each_sized_pattern(Row row) {
  struct variant {
    const char* name;
    shape form;
    storage cells;
  };
  for (const variant& each : {variant{"chain", shape::chain, storage::two_rows},
                              variant{"stencil", shape::stencil, storage::two_rows},
                              variant{"stencil, own cells", shape::stencil, storage::per_task}}) {
    for (const std::size_t tasks : sizes({1000, 100'000, 1'000'000}, {200, 400})) {
      const std::string label = fmt::format("{}, {}", each.name, show_count(tasks));
      if (wanted(label)) row(label, each.name, pattern{each.form, 64, tasks, each.cells});
    }
  }
}

/// Prints the heap that a backend needs. `Subject{pattern}` holds only the user's data; it has
/// `make_variables()`, `make_graph()`, and `make_executable()`, which also runs and checks it.
template <class Subject>
void report_footprint(const char* title) {
  constexpr double target = 400;
  table out{title,
            "Heap bytes. Target: at most 400 a task for the graph and the executable together.",
            {"tasks", "a variable", "graph, a task", "executable, a task", "both", "target"}};
  for_each_sized_pattern([&](const std::string& label, const char*, const pattern& graph) {
    Subject subject{graph};
    const auto growth = [&subject](void (Subject::*step)(), std::size_t count) {
      const double before = heap_bytes();
      (subject.*step)();
      return (heap_bytes() - before) / static_cast<double>(count);
    };
    const double variable = growth(&Subject::make_variables, graph.cell_count);
    const double built = growth(&Subject::make_graph, graph.tasks.size());
    const double executable = growth(&Subject::make_executable, graph.tasks.size());
    // The allocator's caches hide the few variables of a chain.
    out.add({label, graph.width == 1 ? "-" : show_number(variable, ""), show_number(built, ""),
             show_number(executable, ""), show_number(built + executable, ""),
             at_most(built + executable, target)});
  });
  out.print();
}

}  // namespace bench
