#include "cpu/workload.hpp"

#include <algorithm>

namespace bench {

// The lanes are independent, so that the processor cannot hide one task's work behind another's.
std::uint64_t compute(std::uint32_t iterations) noexcept {
  static const volatile double unknown_one = 1;
  const double one = unknown_one;
  std::array<double, 16> lanes{0, 1, 2, 3, 4, 5, 6, 7, -1, -2, -3, -4, -5, -6, -8, 1};
  for (std::uint32_t pass = 0; pass < iterations; ++pass) {
    for (double& lane : lanes) lane = lane * one + one;
  }
  double sum = 0;
  for (const double lane : lanes) sum += lane;
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(sum)) / lanes.size();
}

workload::workload(const pattern& source) : graph{source}, cells(source.cell_count) {
  jobs.reserve(graph.tasks.size());
  for (const pattern_task& task : graph.tasks) jobs.push_back({task.inputs, task.output, 0});
}

bool workload::is_correct() const {
  const auto expected = evaluate(graph, cells[seed_cell].value, [this](std::size_t task) {
    return std::uint64_t{jobs[task].iterations} + jobs[task].output;
  });
  return std::ranges::equal(cells, expected, {}, &cell::value);
}

}  // namespace bench
