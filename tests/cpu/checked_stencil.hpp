#pragma once

#include <heddle/heddle.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <string>
#include <vector>

namespace support {

/// A stencil of host tasks, each of which checks that its inputs are from this launch.
struct checked_stencil {
  static constexpr std::size_t width = 8;
  static constexpr std::size_t steps = 12;
  static constexpr std::size_t size = width * steps;

  /// Each task first calls `extra` with its number.
  template <class Extra>
  heddle::graph build(Extra extra) {
    const std::vector<heddle::token> cells(size);
    heddle::builder b;
    for (std::size_t at = 0; at < size; ++at) {
      std::vector<heddle::token> inputs;
      for (const std::size_t from : inputs_of(at)) inputs.push_back(cells[from]);
      const auto body = [this, at, extra, from = inputs_of(at)] {
        extra(at);
        for (const std::size_t input : from) {
          if (stamps[input] != launch) ++too_early;
        }
        if (stamps[at] == launch) ++repeated;
        stamps[at] = launch;
      };
      tasks.push_back(
          b.host("cell " + std::to_string(at), heddle::read_all(inputs), cells[at].write(), body));
    }
    return b.build();
  }

  static std::vector<std::size_t> inputs_of(std::size_t at) {
    if (at < width) return {};
    std::vector<std::size_t> from{at - width};
    if (at % width != 0) from.push_back(at - width - 1);
    return from;
  }

  /// How many tasks have run in this launch.
  [[nodiscard]] std::size_t finished() const {
    return static_cast<std::size_t>(std::count(stamps.begin(), stamps.end(), launch));
  }

  std::vector<heddle::task_id> tasks;
  std::vector<int> stamps = std::vector<int>(size);
  int launch = 0;
  std::atomic<int> too_early{0};
  std::atomic<int> repeated{0};
};

}  // namespace support
