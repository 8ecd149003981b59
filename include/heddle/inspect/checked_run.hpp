#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include <heddle/execute/engine.hpp>
#include <heddle/execute/serial_walk.hpp>
#include <heddle/inspect/finding_list.hpp>
#include <heddle/inspect/unwritten_reads.hpp>
#include <heddle/inspect/watched_memory.hpp>
#include <heddle/record/basic_operations.hpp>

namespace heddle::detail {

/// What one run of a task left in the memory of one access that writes.
struct task_outcome {
  task_index task;
  variable_index variable;
  std::uint64_t hash;
};

/// One run of a graph, task by task, that copies all watched memory after each task and compares it
/// with the copy before. A byte that changed must lie in an access that writes. The memory is put
/// back when this is destroyed. It costs the number of tasks times the size of all memory.
class checked_run final : serial_walk::visitor {
public:
  /// `source` is serial and up to date. Both arguments must outlive the run.
  checked_run(engine& source, finding_list& found)
      : source_{source},
        recorded_{source.recorded()},
        found_{found},
        memory_{recorded_},
        unwritten_{source, memory_, found},
        original_{memory_.read()},
        present_{original_} {}

  checked_run(const checked_run&) = delete;
  checked_run& operator=(const checked_run&) = delete;

  ~checked_run() {
    try {
      memory_.change(memory_.read(), original_);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the error that broke the run is on its way
    }
  }

  /// Gives the outcomes in the order in which the tasks ran. Call it once.
  flat_vector<task_outcome> run_all() {
    unwritten_.forget(task_index::none, present_);
    const schedule& order = recorded_.active_schedule();
    serial_walk walk;
    for (const position_index position : order.positions_in(scope_index::top)) {
      walk.run(recorded_.declared(), order, position, *this);
    }
    return std::move(outcomes_);
  }

private:
  /// The most that a task's accesses allow it to do with a byte.
  enum class permission : std::uint8_t { none, read, write };

  bool is_on(task_index /*task*/) override { return true; }

  std::uint64_t read(task_index task) override {
    unwritten_.check_declared_reads(task, declared_ranges(recorded_, task));
    unwritten_.forget(task, present_);
    condition_payload condition = recorded_.operations_of(task)->as<condition_payload>();
    unsigned char host_copy[16] = {};
    HEDDLE_ASSERT(condition.width <= sizeof host_copy);
    recorded_.table().copy(host_copy, condition.address, condition.width, any_device);
    condition.address = host_copy;
    return condition.read();
  }

  void run(task_index task) override {
    const flat_vector<declared_range> ranges = declared_ranges(recorded_, task);
    unwritten_.check_declared_reads(task, ranges);
    source_.run_alone(task);
    memory_image after = memory_.read();
    for (const variable_index variable : recorded_.declared().variables.indices()) {
      check_writes(task, ranges, variable, after[number_of(variable)]);
    }

    flat_vector<bool, variable_index> is_probed(after.size());
    for (const declared_range& range : ranges) {
      const variable_index variable = range.variable;
      if (!memory_.watches(variable)) continue;
      if (unwritten_.has_unwritten(variable) && !is_probed[variable]) {
        unwritten_.probe(task, variable, present_, after);
      }
      is_probed[variable] = true;
      if (range.mode != access_mode::read) note_outcome(task, range, after[number_of(variable)]);
    }
    present_ = std::move(after);
  }

  /// An access to a variable that may alias `variable` counts for all of its bytes.
  [[nodiscard]] permission permission_for(std::span<const declared_range> ranges,
                                          variable_index variable, std::size_t offset) const {
    const variable_map& root = recorded_.built()->alias_root;
    permission most = permission::none;
    for (const declared_range& range : ranges) {
      const bool is_alias = range.variable != variable && root[range.variable] == root[variable];
      if (!is_alias && !range.addresses.contains(memory_.address_of(variable) + offset)) continue;
      if (range.mode != access_mode::read) return permission::write;
      most = permission::read;
    }
    return most;
  }

  /// Reports the first byte of a variable that changed though it was read-only, and the first that
  /// changed though it was not declared.
  void check_writes(task_index task, std::span<const declared_range> ranges,
                    variable_index variable, const byte_string& after) {
    const byte_string& before = present_[number_of(variable)];
    if (after == before) return;
    bool found_read_only = false;
    bool found_undeclared = false;
    for (std::size_t offset = 0; offset < after.size(); ++offset) {
      if (after[offset] == before[offset]) continue;
      const permission allowed = permission_for(ranges, variable, offset);
      if (allowed == permission::write) continue;
      const bool is_read_only = allowed == permission::read;
      bool& is_reported = is_read_only ? found_read_only : found_undeclared;
      if (is_reported) continue;
      is_reported = true;
      found_.add(is_read_only ? finding_kind::write_to_read_only : finding_kind::undeclared_write,
                 task, variable,
                 text("writes byte {} of \"{}\", which it {}", offset,
                      recorded_.declared().name_of(variable),
                      is_read_only ? "declares read-only" : "does not declare"));
    }
  }

  void note_outcome(task_index task, const declared_range& range, const byte_string& bytes) {
    constexpr std::uint64_t fnv_prime = 0x100000001b3;
    const std::uint64_t start = memory_.address_of(range.variable);
    std::uint64_t hash = 0;
    for (std::uint64_t at = range.addresses.first; at < range.addresses.last; ++at) {
      hash = (hash ^ bytes[at - start]) * fnv_prime;
    }
    outcomes_.push_back({task, range.variable, hash});
  }

  engine& source_;
  const recorded_graph& recorded_;
  finding_list& found_;
  watched_memory memory_;
  unwritten_read_finder unwritten_;
  memory_image original_;
  memory_image present_;  // what the memory holds between tasks
  flat_vector<task_outcome> outcomes_;
};

}  // namespace heddle::detail
