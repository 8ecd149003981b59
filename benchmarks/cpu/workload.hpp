#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "support/pattern.hpp"

namespace bench {

/// Does 16 multiply-adds `iterations` times, and gives that count as they arrive at it.
std::uint64_t compute(std::uint32_t iterations) noexcept;

/// A cache line of its own, so that no scheduler pays for false sharing.
struct alignas(64) cell {
  std::uint64_t value = 0;
};

struct job {
  std::array<std::uint32_t, 3> inputs;
  std::uint32_t output;
  std::uint32_t iterations;
};

/// The task of every contender. It is small enough for `std::function` to hold in place.
struct task_body {
  void operator()() const noexcept {
    const std::uint64_t done = work->iterations == 0 ? 0 : compute(work->iterations);
    const auto& in = work->inputs;
    cells[work->output].value =
        mix(cells[in[0]].value, cells[in[1]].value, cells[in[2]].value, done + work->output);
  }

  cell* cells;
  const job* work;
};

/// One contender's data for a pattern. Its tasks are empty until they are given iterations.
struct workload {
  explicit workload(const pattern& source);

  [[nodiscard]] task_body body(std::size_t task) { return {cells.data(), &jobs[task]}; }
  /// Before each launch, so that no result of an earlier one passes the check.
  void reseed() { ++cells[seed_cell].value; }
  [[nodiscard]] bool is_correct() const;

  const pattern& graph;
  std::vector<cell> cells;
  std::vector<job> jobs;
};

/// Runs a prepared graph once, and waits for it.
using launcher = std::function<void()>;

launcher prepare_taskflow(workload& data, std::size_t threads);
launcher prepare_tbb(workload& data, std::size_t threads);
launcher prepare_tbb_lightweight(workload& data, std::size_t threads);

}  // namespace bench
