#pragma once

// Two ways to tell whether a path leads from one position of a schedule to another.

#include <cstddef>
#include <cstdint>

#include <heddle/declare/declarations.hpp>
#include <heddle/derive/schedule.hpp>

namespace heddle::detail {

/// Searches backwards from the later position for each question. Edges only lead upwards, so the
/// search stays between the two positions, and costs at most the nodes and edges there.
class path_finder {
public:
  /// Both arguments must outlive the finder.
  path_finder(const declarations& declared, const schedule& order) noexcept
      : declared_{declared}, order_{order} {}

  /// Tasks of different scopes are compared through the control-flow tasks around them.
  [[nodiscard]] HEDDLE_NOINLINE bool precedes(task_pair tasks) {
    const task_pair pair = declared_.in_common_scope(tasks);
    const position_index early = order_.position_of(pair.first);
    const position_index late = order_.position_of(pair.second);
    if (early >= late) return false;

    seen_.assign((late - early) / 64 + 1, 0);
    stack_.clear();
    stack_.push_back(late);
    while (!stack_.empty()) {
      const position_index position = stack_.back();
      stack_.pop_back();
      for (const position_index before : order_.predecessors[position]) {
        if (before == early) return true;
        if (before < early) break;
        std::uint64_t& word = seen_[(before - early) / 64];
        const std::uint64_t bit = std::uint64_t{1} << ((before - early) % 64);
        if ((word & bit) == 0) stack_.push_back(before);
        word |= bit;
      }
    }
    return false;
  }

private:
  const declarations& declared_;
  const schedule& order_;
  flat_vector<std::uint64_t> seen_;  // a bit for each position from the earlier one on
  flat_vector<position_index> stack_;
};

/// The transitive closure, as a row of bits for each position. It answers in constant time, and
/// takes memory that is quadratic in the size of the schedule.
class ancestor_table {
public:
  /// The largest schedule that is worth a table, which then takes 8 MB.
  static constexpr std::uint32_t position_limit = 8192;

  explicit ancestor_table(const schedule& order)
      : row_words_{order.size() / 64 + 1}, bits_(row_words_ * order.size()) {
    for (const position_index position : order.positions()) {
      for (const position_index before : order.predecessors[position]) {
        const std::size_t last_word = number_of(before) / 64;
        for (std::size_t word = 0; word <= last_word; ++word) {
          bits_[row(position) + word] |= bits_[row(before) + word];
        }
        bits_[row(position) + last_word] |= bit(before);
      }
    }
  }

  [[nodiscard]] bool precedes(position_index early, position_index late) const noexcept {
    return (bits_[row(late) + number_of(early) / 64] & bit(early)) != 0;
  }

private:
  [[nodiscard]] std::size_t row(position_index position) const noexcept {
    return number_of(position) * row_words_;
  }
  static std::uint64_t bit(position_index position) noexcept {
    return std::uint64_t{1} << (number_of(position) % 64);
  }

  std::size_t row_words_;
  flat_vector<std::uint64_t> bits_;
};

}  // namespace heddle::detail
