#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <heddle/execute/serial_walk.hpp>
#include <heddle/inspect/finding.hpp>
#include <heddle/inspect/watched_memory.hpp>
#include <heddle/record/basic_operations.hpp>

namespace heddle::detail {

inline void add_finding(std::vector<finding>& found, const declarations& declared,
                        finding_kind kind, std::uint32_t task, std::uint32_t slot,
                        const std::string& what) {
  finding fresh{kind, task_id{declared.serial, task}, declared.variables[slot]->name,
                text("{} {}", declared.describe(task), what)};
  const auto same = [&fresh](const finding& old) {
    return old.kind == fresh.kind && old.task == fresh.task && old.variable == fresh.variable;
  };
  if (std::none_of(found.begin(), found.end(), same)) found.push_back(std::move(fresh));
}

/// One run of a graph, task by task, that compares the memory before and after each. It puts the
/// memory back when it ends.
///
/// The unwritten bytes of a temporary are zero. A task that names it runs a second time with other
/// bytes there: if its results differ, it has read them.
class checked_run final : serial_walk::visitor {
public:
  /// What one task left in one of the variables that it writes.
  struct outcome {
    std::uint32_t task;
    std::uint32_t slot;
    std::uint64_t hash;
  };

  checked_run(engine& source, std::vector<finding>& found)
      : source_{source},
        declared_{source.declared()},
        found_{found},
        memory_{source},
        original_{memory_.read()},
        now_{original_},
        poison_(now_.size()) {}

  checked_run(const checked_run&) = delete;
  checked_run& operator=(const checked_run&) = delete;

  ~checked_run() {
    try {
      memory_.change(memory_.read(), original_);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the error that broke the run is on its way
    }
  }

  std::vector<outcome> run() {
    forget_temporaries(no_index);
    serial_walk walk;
    for (std::uint32_t place = 0; place < source_.plan().places_in(0).to; ++place) {
      walk.run(declared_, source_.plan(), place, *this);
    }
    return std::move(outcomes_);
  }

private:
  using image = watched_memory::image;

  bool is_on(std::uint32_t /*task*/) override { return true; }

  std::uint64_t read(std::uint32_t task) override {
    check_plain_reads(task, declared_ranges(source_, task));
    forget_temporaries(task);
    condition_payload condition = source_.operations_of(task)->as<condition_payload>();
    unsigned char value[16] = {};
    source_.table().copy(value, condition.address, condition.width, any_device);
    condition.address = value;
    return condition.read();
  }

  void run(std::uint32_t task) override {
    const std::vector<declared_range> ranges = declared_ranges(source_, task);
    check_plain_reads(task, ranges);
    source_.run_alone(task);
    image after = memory_.read();
    for (std::size_t at = 0; at < after.size(); ++at) {
      if (after[at] != now_[at]) check_writes(task, ranges, at, after[at]);
    }
    std::vector<bool> probed(after.size());
    for (const declared_range& range : ranges) {
      const std::uint32_t at = memory_.region_of(range.slot);
      if (at == no_index) continue;
      if (!poison_[at].empty() && !probed[at]) probe(task, at, after);
      probed[at] = true;
      if (range.mode != access_mode::read) note_outcome(task, range, after[at]);
    }
    now_ = std::move(after);
  }

  /// Empties the temporaries that the bodies of `control`, or the top level, declare.
  void forget_temporaries(std::uint32_t control) {
    for (const temporary_record& entry : declared_.temporaries) {
      const std::uint32_t at = memory_.region_of(entry.slot);
      if (at == no_index || declared_.regions[entry.scope].control != control) continue;
      std::fill(now_[at].begin(), now_[at].end(), 0);
      source_.table().copy(memory_.regions()[at].data, now_[at].data(), now_[at].size(),
                           any_device);
      // An integer may be an index, so it becomes 1; a floating value becomes huge.
      poison_[at].assign(now_[at].size(), entry.is_integer ? 0 : 0x7f);
      for (std::size_t i = 0; entry.is_integer && i < now_[at].size(); i += entry.element_size) {
        poison_[at][i] = 1;
      }
    }
  }

  [[nodiscard]] std::size_t offset_of(std::uintptr_t address, std::size_t region) const {
    return address - reinterpret_cast<std::uintptr_t>(memory_.regions()[region].data);
  }

  void report_unwritten(std::uint32_t task, std::uint32_t slot) {
    add_finding(
        found_, declared_, finding_kind::read_before_write, task, slot,
        text("reads temporary \"{}\" before it is written", declared_.variables[slot]->name));
  }

  /// A read of nothing but unwritten memory is wrong even if no result shows it.
  void check_plain_reads(std::uint32_t task, const std::vector<declared_range>& ranges) {
    for (const declared_range& range : ranges) {
      const std::uint32_t at = memory_.region_of(range.slot);
      if (at == no_index || poison_[at].empty() || range.first == range.last) continue;
      const auto overwrites = [&range](const declared_range& other) {
        return other.slot == range.slot && modes_conflict(other.mode, other.mode);
      };
      if (std::any_of(ranges.begin(), ranges.end(), overwrites)) continue;
      const std::size_t step = element_size(range.slot);
      std::size_t i = offset_of(range.first, at);
      while (i < offset_of(range.last, at) && poison_[at][i] != 0) i += step;
      if (i >= offset_of(range.last, at)) report_unwritten(task, range.slot);
    }
  }

  /// The distance between the bytes of a temporary that are poisoned.
  [[nodiscard]] std::size_t element_size(std::uint32_t slot) const {
    for (const temporary_record& entry : declared_.temporaries) {
      if (entry.slot == slot && entry.is_integer) return entry.element_size;
    }
    return 1;
  }

  void check_writes(std::uint32_t task, const std::vector<declared_range>& ranges, std::size_t at,
                    const byte_string& after) {
    const watched_memory::region& region = memory_.regions()[at];
    const auto& roots = source_.built()->alias_root;
    bool reported[2] = {false, false};
    for (std::size_t i = 0; i < region.bytes; ++i) {
      if (after[i] == now_[at][i]) continue;
      bool may_write = false;
      bool reads = false;
      for (const declared_range& range : ranges) {
        const bool alias = range.slot != region.slot && roots[range.slot] == roots[region.slot];
        if (!alias && !range.holds(region.data + i)) continue;
        (range.mode == access_mode::read ? reads : may_write) = true;
      }
      if (may_write || std::exchange(reported[reads ? 1 : 0], true)) continue;
      add_finding(
          found_, declared_,
          reads ? finding_kind::write_to_read_only : finding_kind::undeclared_write, task,
          region.slot,
          text("writes byte {} of \"{}\", which it {}", i, declared_.variables[region.slot]->name,
               reads ? "declares read-only" : "does not declare"));
    }
  }

  /// Runs the task again from `start`, and leaves `after` in the memory.
  image run_again(std::uint32_t task, const image& start, const image& after) {
    memory_.change(after, start);
    source_.run_alone(task);
    image result = memory_.read();
    memory_.change(result, after);
    return result;
  }

  void probe(std::uint32_t task, std::size_t at, const image& after) {
    byte_string& poison = poison_[at];
    image start = now_;
    for (std::size_t i = 0; i < poison.size(); ++i) {
      if (poison[i] != 0) start[at][i] = poison[i];
    }
    image other = run_again(task, start, after);
    for (std::size_t i = 0; i < poison.size(); ++i) {
      if (after[at][i] != now_[at][i] || other[at][i] != poison[i]) poison[i] = 0;
      if (poison[i] != 0) other[at][i] = after[at][i];
    }
    // A task that differs from run to run anyway proves nothing.
    if (other != after && run_again(task, now_, after) == after) {
      report_unwritten(task, memory_.regions()[at].slot);
    }
    if (std::all_of(poison.begin(), poison.end(), [](unsigned char c) { return c == 0; })) {
      poison.clear();
    }
  }

  void note_outcome(std::uint32_t task, const declared_range& range, const byte_string& bytes) {
    const std::uint32_t at = memory_.region_of(range.slot);
    std::uint64_t hash = 0;
    for (std::size_t i = offset_of(range.first, at); i < offset_of(range.last, at); ++i) {
      hash = (hash ^ bytes[i]) * 0x100000001b3ULL;
    }
    outcomes_.push_back({task, range.slot, hash});
  }

  engine& source_;
  const declarations& declared_;
  std::vector<finding>& found_;
  watched_memory memory_;
  image original_;
  image now_;
  std::vector<byte_string> poison_;  // by region: not zero where a temporary is unwritten
  std::vector<outcome> outcomes_;
};

}  // namespace heddle::detail
