// The shapes that make a naive derivation quadratic, or exponential.

#include <fmt/format.h>
#include <heddle/heddle.hpp>

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "cpu/sections.hpp"
#include "support/harness.hpp"

namespace bench {
namespace {

using array_variable = heddle::var<std::span<int>>;

/// Two tasks of a shape that must be ordered, and two that must not.
struct probes {
  std::array<heddle::task_id, 2> ordered;
  std::array<heddle::task_id, 2> unordered;
};

/// Declares `add(0)` to `add(count - 1)`, and gives the first and the last.
template <class Add>
std::array<heddle::task_id, 2> repeat(std::size_t count, Add add) {
  std::array<heddle::task_id, 2> ends{add(0), {}};
  for (std::size_t at = 1; at < count; ++at) ends[1] = add(at);
  return ends;
}

probes readers(heddle::builder& b, const array_variable& x, std::size_t count) {
  b.task("write", x.write());
  const auto reads = repeat(count - 2, [&](std::size_t) { return b.task("read", x.read()); });
  return {{reads[0], b.task("write", x.write())}, reads};
}

probes accumulators(heddle::builder& b, const array_variable& x, std::size_t count) {
  const auto adds = repeat(count / 2, [&](std::size_t) { return b.task("add", x.accumulate()); });
  const auto reads = repeat(count / 2, [&](std::size_t) { return b.task("read", x.read()); });
  return {{adds[0], reads[1]}, adds};
}

/// The slices come in a scattered order: 7919 is prime, and divides no count in use.
probes slices(heddle::builder& b, const array_variable& x, std::size_t count) {
  const auto writes = repeat(count - 1, [&](std::size_t at) {
    return b.task("write", x.slice(at * 7919 % (count - 1), 1).write());
  });
  return {{writes[0], b.task("read", x.read())}, writes};
}

probes halos(heddle::builder& b, const array_variable& x, std::size_t count) {
  const auto writes = repeat(
      count / 2 + 1, [&](std::size_t at) { return b.task("write", x.slice(at, 1).write()); });
  const auto reads =
      repeat(count / 2 - 1, [&](std::size_t at) { return b.task("read", x.slice(at, 3).read()); });
  return {{writes[1], reads[1]}, {writes[0], reads[1]}};
}

probes slices_then_readers(heddle::builder& b, const array_variable& x, std::size_t count) {
  const auto writes =
      repeat(count / 2, [&](std::size_t at) { return b.task("write", x.slice(at, 1).write()); });
  const auto reads = repeat(count / 2, [&](std::size_t) { return b.task("read", x.read()); });
  return {{writes[0], reads[1]}, reads};
}

probes diamonds(heddle::builder& b, const array_variable& x, std::size_t count) {
  const heddle::token left{"left"};
  const heddle::token right{"right"};
  std::array<heddle::task_id, 2> sides{};
  const auto joins = repeat(count / 3, [&](std::size_t) {
    sides = {b.task("left", x.read(), left.write()), b.task("right", x.read(), right.write())};
    return b.task("join", left.read(), right.read(), x.write());
  });
  return {joins, sides};
}

}  // namespace

void derive() {
  table out{"Shapes that are hard to derive",
            "Time a task. Growth compares the sum of both times with that of the size before.",
            {"tasks", "declare and build", "first update", "edges a task", "growth"}};
  using declaration = probes (*)(heddle::builder&, const array_variable&, std::size_t);
  const std::array<std::pair<const char*, declaration>, 6> shapes{
      {{"readers", readers},
       {"accumulators, then readers", accumulators},
       {"slices", slices},
       {"slices, then halos", halos},
       {"slices, then readers", slices_then_readers},
       {"stacked diamonds", diamonds}}};
  for (const auto& each : shapes) {
    result previous;
    for (const std::size_t count : sizes({1000, 10'000, 100'000, 1'000'000}, {100, 300})) {
      const std::string label = fmt::format("{}, {}", each.first, show_count(count));
      if (!wanted(label)) continue;
      std::vector<int> data(count);
      const array_variable x{"x", data};
      std::optional<heddle::graph> graph;
      probes pairs{};
      const sampler build = [&] {
        graph.reset();
        trim_heap();
        return time_of([&] {
          heddle::builder b{"shape"};
          pairs = each.second(b, x, count);
          graph = b.build();
        });
      };
      const sampler update = [&] {
        std::optional<heddle::cpu_executable> step;
        trim_heap();
        return time_of([&] {
          step.emplace(*graph, heddle::executable_options{.threads = options().threads}).update();
        });
      };
      const auto times = interleave({build, update}, count > 100'000 ? 3 : 7);
      require(graph->precedes(pairs.ordered[0], pairs.ordered[1]), label + " lacks an order");
      require(!graph->precedes(pairs.unordered[0], pairs.unordered[1]),
              label + " has a needless order");

      const auto tasks = static_cast<double>(graph->task_count());
      const figure both{(times[0]->median + times[1]->median) / tasks};
      out.add({label, show_time(times[0], tasks), show_time(times[1], tasks),
               show_number(static_cast<double>(graph->edge_count()) / tasks, ""),
               show_number(ratio(both, previous))});
      previous = both;
    }
  }
  out.print();
}

}  // namespace bench
