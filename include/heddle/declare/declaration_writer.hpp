#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <heddle/declare/declarations.hpp>

namespace heddle::detail {

/// A name, and the line of the user's program that gave it.
struct label {
  template <std::convertible_to<std::string_view> Text>
  label(const Text& given, const char* file = __builtin_FILE(),
        std::uint32_t line = static_cast<std::uint32_t>(__builtin_LINE()))
      : name{given}, source{file, line} {}

  std::string_view name;
  source_line source;
};

/// The untyped half of `builder`. A call that throws leaves the declarations as they were.
class draft {
public:
  explicit draft(std::string_view name) : declared_{std::make_shared<declarations>()} {
    declared_->name = name;
    declared_->serial = builder_serial{the_registry().next_builder.fetch_add(1)};
    declared_->closures.push_back(std::make_shared<closure_store>());
  }

  [[nodiscard]] const declarations& declared() const {
    if (declared_ == nullptr) fail<usage_error>("this builder has been moved from");
    return *declared_;
  }

  /// Graphs share the tables; the next change then works on a copy.
  [[nodiscard]] std::shared_ptr<const declarations> share() const {
    if (region_ != 0) {
      fail<usage_error>("graph \"{}\" cannot be built inside a group or body", declared().name);
    }
    static_cast<void>(declared());
    shared_ = true;
    return declared_;
  }

  /// What has been declared up to some moment.
  struct checkpoint {
    std::size_t tasks, regions, controls, temporaries, control_edges, fusions;
    std::uint32_t region;
  };

  /// Runs `steps`, and takes back all that they declared if they throw.
  template <class Steps>
  void all_or_nothing(Steps steps) {
    const declarations& now = edit();
    const checkpoint before{now.tasks.size(),
                            now.regions.size(),
                            now.controls.size(),
                            now.temporaries.size(),
                            now.control_edges.size(),
                            now.fusions.size(),
                            region_};
    try {
      steps();
    } catch (...) {
      restore(before);
      throw;
    }
  }

  /// `declare` adds the accesses and returns the stored closure.
  template <class Declare>
  task_id add_task(const label& name, const task_type& type, Declare declare) {
    edit();
    try {
      return finish_task(name, type, declare());
    } catch (...) {
      drop_unfinished();
      throw;
    }
  }

  template <class T, access_mode Mode, bool Sliced>
  void add_access(const access<T, Mode, Sliced>& use) {
    add_use(*use.state, Mode, Sliced ? add_slice(use.bounds) : 0);
  }

  template <class Access>
  void add_access(const access_list<Access>& list) {
    declared_->accesses.push_back(access_record::make(no_index, {}, list.items.size()));
    for (const Access& item : list.items) add_access(item);
  }

  [[nodiscard]] closure_store& closures() const noexcept { return *declared_->closures[0]; }

  HEDDLE_NOINLINE void open_group(std::string_view name) {
    declarations& tables = edit();
    region_record group = tables.regions[region_];
    group.name = name;
    group.parent = region_;
    tables.regions.push_back(std::move(group));
    region_ = narrow_index(tables.regions.size() - 1);
  }

  void close_region() noexcept { region_ = declared_->regions[region_].parent; }

  /// Makes the latest task one that owns bodies, and gives its index among those.
  std::size_t add_control(std::uint64_t max_iterations) {
    const std::uint32_t task = declared_->task_count() - 1;
    declared_->controls.push_back(
        {task, task + 1, declared_->tasks[task].type->kind, max_iterations, {}});
    return declared_->controls.size() - 1;
  }

  HEDDLE_NOINLINE void open_body(std::size_t control) {
    control_record& owner = declared_->controls[control];
    const std::uint32_t choice = narrow_index(owner.bodies.size());
    const std::string_view name = declared_->name_of(owner.task);
    if (owner.kind == task_kind::branch) open_group(text("{}: {}", name, choice ? "else" : "then"));
    if (owner.kind == task_kind::select) open_group(text("{}: case {}", name, choice));
    if (owner.kind == task_kind::loop) open_group(text("{}: body", name));
    region_record& body = declared_->regions.back();
    body.scope = region_;
    body.control = owner.task;
    body.choice = choice;
    ++body.depth;
    owner.bodies.push_back(region_);
  }

  void close_body(std::size_t control) noexcept {
    declared_->controls[control].end = declared_->task_count();
    close_region();
  }

  HEDDLE_NOINLINE void precede(task_id first, task_id second) {
    declarations& tables = edit();
    const link given{tables.index_of(first), tables.index_of(second)};
    const link pair = tables.in_common_scope(given);
    if (pair.from == pair.to && given.from != given.to) {
      fail<usage_error>(
          "{} cannot precede {}: one holds the other, or they are in two bodies of {}",
          tables.describe(given.from), tables.describe(given.to), tables.describe(pair.from));
    }
    tables.control_edges.push_back(pair);
  }

  void may_alias(var_state& left, var_state& right) {
    declarations& tables = edit();
    tables.aliases.push_back({slot_of(left), slot_of(right)});
  }

  HEDDLE_NOINLINE void add_temporary(const std::shared_ptr<var_state>& state, var_state* size,
                                     temporary_record entry) {
    declarations& tables = edit();
    entry.size_slot = size == nullptr ? no_index : slot_of(*size);
    entry.slot = add_slot(state);
    entry.scope = tables.regions[region_].scope;
    tables.temporaries.push_back(entry);
  }

  HEDDLE_NOINLINE void add_fusion(std::initializer_list<task_id> tasks, fusion_request request) {
    declarations& tables = edit();
    for (const task_id task : tasks) {
      const std::uint32_t index = tables.index_of(task);
      for (const std::uint32_t earlier : request.members) {
        if (earlier == index) fail<usage_error>("a fusion names {} twice", tables.describe(index));
      }
      request.members.push_back(index);
    }
    tables.fusions.push_back(std::move(request));
  }

  /// Appends another graph's declarations inside the current region.
  HEDDLE_COLD HEDDLE_NOINLINE void append(const declarations& other) {
    declarations& tables = edit();
    const std::uint32_t first_task = tables.task_count();
    const std::uint32_t region_shift = narrow_index(tables.regions.size() - 1);
    const region_record here = tables.regions[region_];
    const auto region_at = [&](std::uint32_t at) { return at == 0 ? region_ : at + region_shift; };
    const auto scope_at = [&](std::uint32_t at) { return at == 0 ? here.scope : region_at(at); };

    tables.closures.append(other.closures);
    flat_vector<std::uint32_t> slots;
    for (const auto& state : other.variables) {
      // Each inclusion gets temporaries of its own, which no handle can name.
      const bool fresh = state->kind == var_kind::temporary;
      if (fresh) tables.variables.push_back(state);
      slots.push_back(fresh ? narrow_index(tables.variables.size() - 1) : slot_of(*state));
    }
    for (std::uint32_t task = 0; task < other.task_count(); ++task) {
      for (access_record use : other.accesses_of(task)) {
        if (!use.opens_list()) {
          use = access_record::make(slots[use.slot], use.mode(),
                                    use.slice == 0 ? 0 : add_slice(other.slices[use.slice]));
        }
        tables.accesses.push_back(use);
      }
      const task_record& original = other.tasks[task];
      finish_task({other.name_of(task), original.file, original.line}, *original.type,
                  original.closure);
      tables.tasks.back().region = region_at(original.region);
    }
    for (std::size_t at = 1; at < other.regions.size(); ++at) {
      const region_record& region = other.regions[at];
      const bool top = region.scope == 0;
      tables.regions.push_back({region.name, region_at(region.parent), scope_at(region.scope),
                                top ? here.control : region.control + first_task,
                                top ? here.choice : region.choice, region.depth + here.depth});
    }
    for (control_record control : other.controls) {
      control.task += first_task;
      control.end += first_task;
      for (std::uint32_t& body : control.bodies) body = region_at(body);
      tables.controls.push_back(std::move(control));
    }
    for (temporary_record entry : other.temporaries) {
      entry.slot = slots[entry.slot];
      entry.scope = scope_at(entry.scope);
      if (entry.size_slot != no_index) entry.size_slot = slots[entry.size_slot];
      tables.temporaries.push_back(entry);
    }
    for (const link pair : other.control_edges) {
      tables.control_edges.push_back({pair.from + first_task, pair.to + first_task});
    }
    for (fusion_request request : other.fusions) {
      for (std::uint32_t& member : request.members) member += first_task;
      tables.fusions.push_back(std::move(request));
    }
    for (const link pair : other.aliases)
      tables.aliases.push_back({slots[pair.from], slots[pair.to]});
  }

private:
  struct index_entry {
    const var_state* state = nullptr;
    std::uint32_t slot = 0;
  };

  declarations& edit() {
    if (shared_ || declared_ == nullptr) unshare();
    return *declared_;
  }

  HEDDLE_COLD HEDDLE_NOINLINE void unshare() {
    declared_ = std::make_shared<declarations>(declared());
    shared_ = false;
  }

  HEDDLE_NOINLINE task_id finish_task(const label& name, const task_type& type, void* closure) {
    declarations& tables = *declared_;
    tables.task_names += name.name;
    constexpr std::size_t limit = std::size_t{1} << 30U;
    if ((tables.task_names.size() | tables.accesses.size() | tables.tasks.size()) >= limit) {
      fail<usage_error>("graph \"{}\" has over 2^30 tasks, accesses or bytes of names",
                        tables.name);
    }
    tables.tasks.push_back({&type, closure, name.source.file, name.source.line,
                            narrow_index(tables.task_names.size()),
                            narrow_index(tables.accesses.size()), region_});
    return {tables.serial, tables.task_count() - 1};
  }

  HEDDLE_NOINLINE void add_use(var_state& state, access_mode mode, std::size_t slice) {
    declared_->accesses.push_back(access_record::make(slot_of(state), mode, slice));
  }

  std::size_t add_slice(const slice_bounds& bounds) {
    declared_->slices.push_back(bounds);
    return declared_->slices.size() - 1;
  }

  index_entry& entry_for(const var_state* state) noexcept {
    const std::size_t mask = index_.size() - 1;
    std::size_t at =
        (reinterpret_cast<std::uintptr_t>(state) * 0x9e3779b97f4a7c15ULL >> 32U) & mask;
    while (index_[at].state != state && index_[at].state != nullptr) at = (at + 1) & mask;
    return index_[at];
  }

  std::uint32_t slot_of(var_state& state) {
    const index_entry& entry = entry_for(&state);
    if (entry.state != nullptr && entry.slot != no_index) return entry.slot;
    if (state.kind == var_kind::temporary) {
      fail<usage_error>("temporary \"{}\" does not belong to the builder of graph \"{}\"",
                        state.name, declared_->name);
    }
    return add_slot(state.shared_from_this());
  }

  HEDDLE_NOINLINE std::uint32_t add_slot(const std::shared_ptr<var_state>& state) {
    auto& variables = declared_->variables;
    if (2 * variables.size() >= index_.size()) {
      for (const index_entry& old :
           std::exchange(index_, flat_vector<index_entry>(2 * index_.size()))) {
        if (old.state != nullptr) entry_for(old.state) = old;
      }
    }
    variables.push_back(state);
    return (entry_for(state.get()) = {state.get(), narrow_index(variables.size() - 1)}).slot;
  }

  HEDDLE_COLD void drop_unfinished() noexcept {
    declared_->accesses.truncate(declared_->access_begin(declared_->task_count()));
    declared_->task_names.resize(declared_->name_begin(declared_->task_count()));
  }

  HEDDLE_COLD void restore(const checkpoint& before) noexcept {
    declarations& tables = *declared_;
    for (std::size_t i = before.temporaries; i < tables.temporaries.size(); ++i) {
      index_entry& entry = entry_for(tables.variables[tables.temporaries[i].slot].get());
      if (entry.slot == tables.temporaries[i].slot) entry.slot = no_index;
    }
    tables.tasks.truncate(before.tasks);
    tables.regions.truncate(before.regions);
    tables.controls.truncate(before.controls);
    tables.temporaries.truncate(before.temporaries);
    tables.control_edges.truncate(before.control_edges);
    tables.fusions.truncate(before.fusions);
    region_ = before.region;
    drop_unfinished();
  }

  std::shared_ptr<declarations> declared_;
  mutable bool shared_ = false;
  std::uint32_t region_ = 0;
  flat_vector<index_entry> index_ = flat_vector<index_entry>(16);  // open addressing
};

}  // namespace heddle::detail
