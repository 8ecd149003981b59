#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#if defined(__CUDACC__)
#define BENCH_HD __host__ __device__
#else
#define BENCH_HD
#endif

// The dependence patterns of Task Bench, over numbered cells of data.

namespace bench {

enum class shape : std::uint8_t { independent, chain, stencil, fft, tree, spread };

/// Where the results go. Two rows, written alternately, add no order to a chain or a stencil; the
/// other shapes need a cell for each task.
enum class storage : std::uint8_t { two_rows, per_task };

inline constexpr std::uint32_t zero_cell = 0;
inline constexpr std::uint32_t seed_cell = 1;

struct pattern_task {
  std::uint32_t column = 0;
  std::uint32_t output = 0;
  /// The first `input_count` are real, and the rest are `zero_cell`. Step 0 reads `seed_cell`.
  std::array<std::uint32_t, 3> inputs{};
  std::uint32_t input_count = 0;
  /// The tasks that wrote the inputs.
  std::array<std::uint32_t, 3> parents{};
  std::uint32_t parent_count = 0;
};

struct pattern {
  /// Has whole steps only, and at least `task_count` tasks. A chain has width 1.
  pattern(shape form, std::uint32_t columns, std::size_t task_count, storage cells);

  std::uint32_t width;
  std::size_t cell_count = seed_cell + 1;
  std::size_t edge_count = 0;
  std::vector<pattern_task> tasks;
};

/// What every task computes. A stale or missing input changes all that follows it.
BENCH_HD constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b, std::uint64_t c,
                                     std::uint64_t salt) {
  const std::uint64_t sum = a + b + c;
  return (sum << 7U | sum >> 57U) + salt;
}

/// The cells after the tasks have run one by one, each with `salt_of(task)`.
template <class Salt>
std::vector<std::uint64_t> evaluate(const pattern& graph, std::uint64_t seed, Salt salt_of) {
  std::vector<std::uint64_t> cells(graph.cell_count);
  cells[seed_cell] = seed;
  for (std::size_t at = 0; at < graph.tasks.size(); ++at) {
    const auto& in = graph.tasks[at].inputs;
    cells[graph.tasks[at].output] = mix(cells[in[0]], cells[in[1]], cells[in[2]], salt_of(at));
  }
  return cells;
}

}  // namespace bench
