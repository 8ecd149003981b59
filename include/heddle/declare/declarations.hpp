#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <heddle/dag/ids.hpp>
#include <heddle/data/access.hpp>
#include <heddle/data/var_state.hpp>
#include <heddle/declare/task_id.hpp>
#include <heddle/detail/arena.hpp>
#include <heddle/detail/format.hpp>

// All that a builder was told, in flat tables. Tasks are numbered in declaration order, with the
// tasks of a control-flow body straight after the task that owns it. A "slot" is a variable's
// number within one graph. A "scope" is the top level or one body; edges stay within a scope.

namespace heddle::detail {

class recording;

struct source_line {
  const char* file = "";
  std::uint32_t line = 0;
};

enum class task_kind : std::uint8_t { plain, host, map, branch, select, loop };

struct task_type {
  task_kind kind;
  void (*record)(void* closure, recording& out);
};

struct task_record {
  const task_type* type;
  void* closure;
  const char* file;
  std::uint32_t line;
  std::uint32_t name_end;
  std::uint32_t access_end;
  std::uint32_t region;
};

struct access_record {
  std::uint32_t slot;  // `no_index` opens a run-time list, whose length is then in `slice`
  std::uint32_t mode_bits : 2;
  std::uint32_t slice : 30;  // 0 is the whole view

  static access_record make(std::uint32_t slot, access_mode mode, std::size_t slice) noexcept {
    return {slot, static_cast<std::uint32_t>(mode) & 3U, narrow_index(slice) & 0x3fffffffU};
  }
  [[nodiscard]] bool opens_list() const noexcept { return slot == no_index; }
  [[nodiscard]] access_mode mode() const noexcept { return static_cast<access_mode>(mode_bits); }
  [[nodiscard]] bool writes() const noexcept { return mode() != access_mode::read; }
};

[[nodiscard]] constexpr bool modes_conflict(access_mode left, access_mode right) noexcept {
  return left != right || (left != access_mode::read && left != access_mode::accumulate);
}

/// The top level, a named group, or a body.
struct region_record {
  std::string name;
  std::uint32_t parent = no_index;
  std::uint32_t scope = 0;           // the nearest region that is no group; itself, for a body
  std::uint32_t control = no_index;  // the task that owns that scope
  std::uint32_t choice = 0;          // which of that task's bodies it is
  std::uint32_t depth = 0;           // of that scope
};

struct control_record {
  std::uint32_t task;
  std::uint32_t end;  // one past the last task inside it
  task_kind kind;
  std::uint64_t max_iterations;
  flat_vector<std::uint32_t> bodies;

  /// The scope that a condition's value selects, or `no_index`.
  [[nodiscard]] std::uint32_t choose(std::uint64_t value, std::uint64_t passes_done) const {
    if (kind == task_kind::loop && passes_done >= max_iterations) return no_index;
    const std::uint64_t choice = kind == task_kind::select ? value : (value != 0 ? 0 : 1);
    return choice < bodies.size() ? bodies[choice] : no_index;
  }
};

struct temporary_record {
  std::uint32_t slot;
  std::uint32_t scope;
  std::uint32_t size_slot;  // `no_index` if the size is `count`
  std::size_t count;
  std::size_t element_size;
  bool is_integer;
  std::size_t (*read_size)(const void* parameter);
  void (*make_view)(void* room, void* data, std::size_t count);
};

struct fusion_request {
  flat_vector<std::uint32_t> members;
  /// `run_order` indexes `members`, in the order in which they are applied to each element.
  void (*record)(const fusion_request&, std::span<const std::uint32_t> run_order, recording& out);
};

/// An ordered pair of tasks, nodes or slots.
struct link {
  std::uint32_t from;
  std::uint32_t to;
};

class closure_store {
public:
  closure_store() = default;
  closure_store(const closure_store&) = delete;
  closure_store& operator=(const closure_store&) = delete;

  ~closure_store() {
    for (const cleanup* entry = cleanups_; entry != nullptr; entry = entry->next) {
      entry->destroy(entry->object);
    }
  }

  template <class F>
  void* keep(F&& closure) {
    using stored = std::decay_t<F>;
    void* const room = arena_.allocate(sizeof(stored), alignof(stored));
    if constexpr (std::is_trivially_destructible_v<stored>) {
      return ::new (room) stored(std::forward<F>(closure));
    } else {
      void* const entry = arena_.allocate(sizeof(cleanup), alignof(cleanup));
      void* const object = ::new (room) stored(std::forward<F>(closure));
      cleanups_ = ::new (entry) cleanup{storage_type<stored>.destroy, object, cleanups_};
      return object;
    }
  }

private:
  struct cleanup {
    void (*destroy)(void*) noexcept;
    void* object;
    const cleanup* next;
  };

  arena arena_;
  const cleanup* cleanups_ = nullptr;
};

struct declarations {
  std::string name;
  builder_serial serial{};
  flat_vector<task_record> tasks;
  std::string task_names;
  flat_vector<access_record> accesses;
  flat_vector<slice_bounds> slices{slice_bounds{}};
  flat_vector<std::shared_ptr<var_state>> variables;
  flat_vector<region_record> regions{region_record{}};
  flat_vector<control_record> controls;
  flat_vector<temporary_record> temporaries;
  flat_vector<link> control_edges;
  flat_vector<link> aliases;
  flat_vector<fusion_request> fusions;
  flat_vector<std::shared_ptr<closure_store>> closures;

  [[nodiscard]] std::uint32_t task_count() const noexcept { return narrow_index(tasks.size()); }

  [[nodiscard]] std::uint32_t name_begin(std::uint32_t task) const noexcept {
    return task == 0 ? 0 : tasks[task - 1].name_end;
  }
  [[nodiscard]] std::uint32_t access_begin(std::uint32_t task) const noexcept {
    return task == 0 ? 0 : tasks[task - 1].access_end;
  }

  [[nodiscard]] std::string_view name_of(std::uint32_t task) const noexcept {
    return {task_names.data() + name_begin(task), tasks[task].name_end - name_begin(task)};
  }

  [[nodiscard]] std::span<const access_record> accesses_of(std::uint32_t task) const noexcept {
    return {accesses.data() + access_begin(task), accesses.data() + tasks[task].access_end};
  }

  /// The task's accesses and those of all tasks in its bodies.
  [[nodiscard]] std::span<const access_record> accesses_within(std::uint32_t task) const noexcept {
    return {accesses.data() + access_begin(task),
            accesses.data() + tasks[end_of(task) - 1].access_end};
  }

  [[nodiscard]] bool is_control(std::uint32_t task) const noexcept {
    return tasks[task].type->kind >= task_kind::branch;
  }

  [[nodiscard]] std::uint32_t control_index(std::uint32_t task) const noexcept {
    const auto before = [task](const control_record& entry) { return entry.task < task; };
    const auto found = std::partition_point(controls.begin(), controls.end(), before);
    return static_cast<std::uint32_t>(found - controls.begin());
  }
  [[nodiscard]] const control_record& control_of(std::uint32_t task) const noexcept {
    return controls[control_index(task)];
  }

  [[nodiscard]] std::uint32_t end_of(std::uint32_t task) const noexcept {
    return !controls.empty() && is_control(task) ? control_of(task).end : task + 1;
  }

  [[nodiscard]] const region_record& region_of(std::uint32_t task) const noexcept {
    return regions[tasks[task].region];
  }
  [[nodiscard]] std::uint32_t scope_of(std::uint32_t task) const noexcept {
    return region_of(task).scope;
  }

  /// Replaces each task by the control-flow task around it until both are in one scope.
  [[nodiscard]] link in_common_scope(link pair) const noexcept {
    while (scope_of(pair.from) != scope_of(pair.to)) {
      const bool from_is_deeper = region_of(pair.from).depth >= region_of(pair.to).depth;
      std::uint32_t& deeper = from_is_deeper ? pair.from : pair.to;
      deeper = region_of(deeper).control;
    }
    return pair;
  }

  /// How messages name a task.
  [[nodiscard]] HEDDLE_COLD HEDDLE_NOINLINE std::string describe(std::uint32_t task) const {
    const std::string_view file = tasks[task].file;
    return text("task \"{}\" ({}:{})", name_of(task), file.substr(file.find_last_of("/\\") + 1),
                tasks[task].line);
  }

  [[nodiscard]] std::uint32_t index_of(task_id task) const {
    const auto index = static_cast<std::uint32_t>(node_id{task});
    if (builder_of(task) == builder_serial{}) {
      fail<usage_error>("graph \"{}\" was given a task id that names no task", name);
    }
    if (builder_of(task) != serial) {
      fail<usage_error>("graph \"{}\" was given the id of task {} of another builder", name, index);
    }
    if (index >= task_count()) {
      fail<usage_error>("graph \"{}\" was built before task {} was declared", name, index);
    }
    return index;
  }
};

/// For each slot, the smallest slot that `may_alias` joined it with.
HEDDLE_NOINLINE inline flat_vector<std::uint32_t> alias_roots(const declarations& declared) {
  flat_vector<std::uint32_t> root(declared.variables.size());
  for (std::uint32_t slot = 0; slot < root.size(); ++slot) root[slot] = slot;
  const auto find = [&root](std::uint32_t slot) {
    while (root[slot] != slot) slot = root[slot] = root[root[slot]];
    return slot;
  };
  for (const link pair : declared.aliases) {
    const std::uint32_t left = find(pair.from);
    const std::uint32_t right = find(pair.to);
    root[std::max(left, right)] = std::min(left, right);
  }
  for (std::uint32_t& parent : root) parent = root[parent];
  return root;
}

}  // namespace heddle::detail
