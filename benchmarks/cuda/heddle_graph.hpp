#pragma once

#include <heddle/heddle.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cuda/kernel.hpp"
#include "support/pattern.hpp"

namespace bench {

using words = std::span<std::uint64_t>;
using const_words = std::span<const std::uint64_t>;
using word_variables = std::vector<heddle::var<words>>;

/// The tasks whose salt is a parameter, evenly spaced. Any other task's salt is its number.
struct tuning {
  [[nodiscard]] bool covers(std::size_t task, std::size_t task_count) const {
    return count != 0 && (task + 1) * count / task_count != task * count / task_count;
  }

  std::size_t count = 0;
  heddle::var<std::uint64_t> salt{"salt", 0};
};

inline word_variables variables_of(words cells) {
  word_variables variables;
  variables.reserve(cells.size());
  for (std::uint64_t& each : cells) variables.emplace_back("cell", words{&each, 1});
  return variables;
}

/// Records `mix_kernel` for one to three inputs.
struct mix_closure {
  void operator()(heddle::recorder& r, std::uint64_t given_salt, words out, const_words a,
                  const_words b = {}, const_words c = {}) const {
    heddle::launch_kernel(r, mix_kernel, {1, 1}, out.data(), a.data(), b.empty() ? zero : b.data(),
                          c.empty() ? zero : c.data(), given_salt);
  }

  void operator()(heddle::recorder& r, words out, const_words a, const_words b = {},
                  const_words c = {}) const {
    (*this)(r, salt, out, a, b, c);
  }

  const std::uint64_t* zero;
  std::uint64_t salt;
};

inline heddle::graph graph_of(const pattern& graph, const word_variables& variables,
                              const tuning& tuned = {}) {
  const std::uint64_t* const zero = variables[zero_cell].get().data();
  heddle::builder b{"pattern"};
  for (std::size_t at = 0; at < graph.tasks.size(); ++at) {
    const pattern_task& task = graph.tasks[at];
    const auto read = [&](std::size_t input) { return variables[task.inputs[input]].read(); };
    const mix_closure closure{zero, at};
    const auto declare = [&](const auto&... first) {
      if (task.input_count == 1) b.task("task", first..., read(0), closure);
      if (task.input_count == 2) b.task("task", first..., read(0), read(1), closure);
      if (task.input_count == 3) b.task("task", first..., read(0), read(1), read(2), closure);
    };
    if (tuned.covers(at, graph.tasks.size())) {
      declare(tuned.salt.read(), variables[task.output].write());
    } else {
      declare(variables[task.output].write());
    }
  }
  return b.build();
}

}  // namespace bench
