#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <span>

#include <heddle/execute/bindings.hpp>
#include <heddle/execute/node_time.hpp>
#include <heddle/execute/options.hpp>
#include <heddle/execute/task_failure.hpp>
#include <heddle/execute/workspace.hpp>
#include <heddle/record/recording.hpp>

namespace heddle::detail {

enum class caller : std::uint8_t { goes_on, waits };

/// What every backend's executable does: it follows the variables, runs the closures that are due,
/// and keeps what launches in flight still use.
class engine : public recording_host {
public:
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;

  virtual ~engine() {
    for (operation* chain : chains_) pool_.release_chain(chain);
    for (operation* chain : kept_) pool_.release_chain(chain);
  }

  /// How an executable deletes its engine.
  virtual void destroy() noexcept { delete this; }

  virtual void update() {
    const turn mine{*this};
    bring_up_to_date();
  }

  virtual void launch(caller after) = 0;

  HEDDLE_NOINLINE virtual void wait() {
    refuse_from_task();
    line_->wait_for(launches_.load(std::memory_order_acquire));
    if (const std::unique_lock lock{mutex_, std::try_to_lock}; lock && !in_turn_) collect();
    if (const std::exception_ptr failure = line_->take_failure()) std::rethrow_exception(failure);
  }

  [[nodiscard]] bool done() const {
    return line_->reached(launches_.load(std::memory_order_acquire));
  }

  HEDDLE_NOINLINE void enable(task_id id, bool on) {
    const std::uint32_t task = declared().index_of(id);
    const turn mine{*this};
    if (is_enabled(task) == on) return;
    flags_[task] ^= disabled;
    if (built_->fusion_of(task) != no_index) {
      mark_due(task);
    } else {
      mark_changed(task);
    }
  }

  [[nodiscard]] bool is_enabled(std::uint32_t task) const final {
    return (flags_[task] & disabled) == 0;
  }

  void* scratch(std::uint32_t task, std::uint32_t ordinal, std::size_t bytes) final {
    return workspace_.scratch(task, ordinal, bytes);
  }

  /// Runs one task's operations and waits for them. Needs a serial engine that is up to date.
  virtual void run_alone(std::uint32_t task) = 0;

  /// By place, for the last launch, which must be over. Needs the `profile` option.
  [[nodiscard]] virtual flat_vector<node_time> times() = 0;

  [[nodiscard]] const std::shared_ptr<const program>& built() const noexcept { return built_; }
  [[nodiscard]] const declarations& declared() const noexcept { return built_->declared; }
  [[nodiscard]] const schedule& plan() const noexcept {
    return reordered_.size() != 0 ? reordered_ : built_->plan;
  }
  [[nodiscard]] const executable_options& options() const noexcept { return options_; }
  [[nodiscard]] const backend_table& table() const noexcept { return context_.table; }
  [[nodiscard]] const std::shared_ptr<timeline>& line() const noexcept { return line_; }
  [[nodiscard]] const recording::context& context() const noexcept { return context_; }
  [[nodiscard]] bindings& bound() noexcept { return bound_; }
  [[nodiscard]] operation_pool& pool() noexcept { return pool_; }
  [[nodiscard]] const update_report& report() const noexcept { return report_; }
  [[nodiscard]] const temporary_usage& usage() const noexcept { return workspace_.usage(); }
  [[nodiscard]] launch_number launches() const noexcept { return launches_.load(); }
  [[nodiscard]] bool has_been_updated() const noexcept { return updated_; }

  [[nodiscard]] bool owns_as_temporary(const void* address) const noexcept {
    return workspace_.arena_holds(address);
  }

  /// Null for a join, and for a task that was fused into another.
  [[nodiscard]] operation* operations_of(std::uint32_t node) const noexcept {
    return node < chains_.size() ? chains_[node] : nullptr;
  }

  /// Whether a node's operations are to run. A fusion leaves out its disabled members by itself.
  [[nodiscard]] bool is_on(std::uint32_t node) const noexcept {
    return node >= flags_.size() || is_enabled(node) || built_->fusion_of(node) != no_index;
  }

protected:
  HEDDLE_NOINLINE engine(std::shared_ptr<const program> source, const backend_table& its_table,
                         const executable_options& given, std::shared_ptr<timeline> line)
      : built_{std::move(source)},
        options_{given},
        line_{std::move(line)},
        bound_{*built_, pool_, its_table.is_cuda, line_},
        workspace_{*built_, its_table, given.share_temporaries},
        context_{declared(), bound_.values(), pool_, its_table, *this},
        chains_(declared().task_count()),
        flags_(chains_.size()),
        temporaries_due_{!declared().temporaries.empty()} {
    if (!given.order.empty()) reordered_ = built_->reordered(std::exchange(options_.order, {}));
    due_.reserve_for_use(chains_.size());
    changed_.reserve_for_use(chains_.size());
    for (std::uint32_t task = 0; task < chains_.size(); ++task) mark_due(task);
  }

  /// The right to change the executable. Other threads wait for it; tasks and closures are refused.
  class turn {
  public:
    explicit turn(engine& owner) : owner_{owner} { owner.begin_turn(); }
    turn(const turn&) = delete;
    turn& operator=(const turn&) = delete;

    ~turn() {
      owner_.in_turn_ = false;
      owner_.mutex_.unlock();
    }

  private:
    engine& owner_;
  };

  /// Throws if this backend cannot run the operations that `task` has just recorded. It may
  /// complete their payloads, which are compared with the earlier ones afterwards.
  virtual void vet(std::uint32_t task, const operation* chain) = 0;

  /// Makes the next launch use the present operations of `tasks`, and fills in the report's step,
  /// nodes and reason. After a throw it is called again with the same tasks, and perhaps more.
  virtual void apply(std::span<const std::uint32_t> tasks, update_report& report) = 0;

  /// Runs the closures that are due.
  HEDDLE_NOINLINE std::size_t record_due() {
    if (bound_.any_changed()) {
      for (const std::uint32_t slot : bound_.refresh()) {
        mark_users_due(slot);
        temporaries_due_ = temporaries_due_ || bound_.sizes_a_temporary(slot);
      }
    }
    bound_.verify();
    if (temporaries_due_) {
      workspace_.place_temporaries(bound_, pool_, [this](std::uint32_t s) { mark_users_due(s); });
      temporaries_due_ = false;
    }
    sort_due();
    std::size_t recorded = 0;
    try {
      // The first tasks show how much memory the rest will take.
      const std::size_t sample = !updated_ && due_.size() >= 512 ? due_.size() / 8 : 0;
      const std::size_t before = pool_.memory().used();
      for (; recorded < sample; ++recorded) record(due_[recorded]);
      pool_.memory().reserve_for_use(
          std::min(7 * (pool_.memory().used() - before), 256 * due_.size()));
      for (; recorded < due_.size(); ++recorded) record(due_[recorded]);
    } catch (...) {
      const std::uint32_t task = due_[recorded];
      due_.erase_range(0, recorded);
      rethrow_from_closure(task);
    }
    due_.clear();
    return recorded;
  }

  /// The caller has the turn.
  HEDDLE_NOINLINE void bring_up_to_date() {
    collect();
    update_report fresh{.reason = "nothing changed"};
    if (!updated_ || bound_.any_changed() || unsettled_ || !due_.empty() || !changed_.empty()) {
      unsettled_ = true;
      fresh.tasks = record_due();
      if (fresh.tasks != 0) fresh.reason = "the tasks recorded what they had before";
      apply(changed_, fresh);
      for (const std::uint32_t task : changed_) clear(task, changed);
      changed_.clear();
      updated_ = true;
      unsettled_ = false;
    }
    report_ = fresh;
  }

  /// Makes the next update call `apply`, also if no task has changed.
  void request_apply() noexcept { unsettled_ = true; }

  /// Numbers a launch and calls `submit(number, launches_to_follow)`. Even if that throws, it must
  /// see to it that the timeline reaches the number.
  template <class Submit>
  void issue(Submit submit) {
    const launch_number number = bound_.begin_launch(follows_);
    launches_.store(number, std::memory_order_release);
    try {
      submit(number, std::span<const launch_ref>{follows_});
    } catch (...) {
      bound_.launch_failed();
      throw;
    }
  }

  /// For destructors.
  void wait_quietly() noexcept {
    try {
      line_->wait_for(launches());
    } catch (...) {  // NOLINT(bugprone-empty-catch): nobody is left to tell
    }
  }

  /// For a backend that runs the operations as they are.
  void report_without_graph(std::span<const std::uint32_t> tasks,
                            update_report& made) const noexcept {
    for (const std::uint32_t task : tasks) {
      for (const operation* op = chains_[task]; op != nullptr; op = op->next) ++made.nodes;
    }
    if (!updated_) {
      made.step = update_step::instantiate;
      made.reason = "this is the first update";
    } else if (!tasks.empty()) {
      made.step = update_step::patch;
      made.reason = "operations changed";
    }
  }

  void copy_switches(const engine& from) noexcept {
    for (std::size_t task = 0; task < flags_.size(); ++task) {
      if (!from.is_enabled(narrow_index(task))) flags_[task] |= disabled;
    }
  }

private:
  enum flag : std::uint8_t { due = 1, changed = 2, disabled = 4 };

  void clear(std::uint32_t task, flag which) noexcept {
    flags_[task] = static_cast<std::uint8_t>(flags_[task] & ~which);
  }

  void refuse_from_task() const {
    if (!line_->runs_here()) return;
    fail<usage_error>(
        "graph \"{}\" cannot be launched, updated or awaited from inside one of its own tasks",
        declared().name);
  }

  HEDDLE_NOINLINE void begin_turn() {
    refuse_from_task();
    mutex_.lock();
    if (!std::exchange(in_turn_, true)) return;
    mutex_.unlock();
    fail<usage_error>("graph \"{}\" cannot be launched or updated from inside its own update",
                      declared().name);
  }

  // Both lists have room for every task.
  void mark_due(std::uint32_t member) noexcept {
    const std::uint32_t task = built_->leader_of(member);
    if ((flags_[task] & due) == 0) due_.push_back(task);
    flags_[task] |= due;
  }

  void mark_changed(std::uint32_t task) noexcept {
    if ((flags_[task] & changed) == 0) changed_.push_back(task);
    flags_[task] |= changed;
  }

  void mark_users_due(std::uint32_t slot) noexcept {
    for (const std::uint32_t task : built_->users[slot]) mark_due(task);
  }

  void sort_due() noexcept {
    if (std::is_sorted(due_.begin(), due_.end())) return;
    if (due_.size() < flags_.size() / 16) return sort_indices(due_);
    due_.clear();
    for (std::uint32_t task = 0; task < flags_.size(); ++task) {
      if ((flags_[task] & due) != 0) due_.push_back(task);
    }
  }

  static bool same_chain(const operation* left, const operation* right) {
    for (; left != nullptr && right != nullptr; left = left->next, right = right->next) {
      if (!same_operation(*left, *right)) return false;
    }
    return left == right;
  }

  void record(std::uint32_t task) {
    recording out{context_, task};
    if (const std::uint32_t index = built_->fusion_of(task); index != no_index) {
      const fusion_request& request = declared().fusions[index];
      request.record(request, built_->fusion_orders[index], out);
    } else {
      declared().tasks[task].type->record(declared().tasks[task].closure, out);
    }
    vet(task, out.operations());
    if (out.keeps_values()) kept_.resize(chains_.size());
    if (!same_chain(chains_[task], out.operations())) {
      pool_.release_chain(std::exchange(chains_[task], out.take_operations()));
      if (!kept_.empty()) pool_.release_chain(std::exchange(kept_[task], out.take_kept()));
      mark_changed(task);
    }
    clear(task, due);
  }

  [[noreturn]] HEDDLE_COLD void rethrow_from_closure(std::uint32_t task) const {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (...) {
      rethrow_named(declared(), task);
    }
  }

  /// Frees what no launch can use any more. After a failed update the backend may still point to
  /// retired operations, but it does not launch before it has been told of their successors.
  void collect() {
    while ((pool_.has_retired() || workspace_.has_retired()) && line_->reached(old_until_)) {
      pool_.free_old();
      workspace_.free_old();
      bound_.sweep();
      pool_.age();
      workspace_.age();
      old_until_ = launches();
      if (!line_->known_reached(old_until_)) return line_->checkpoint();
    }
  }

  std::shared_ptr<const program> built_;
  executable_options options_;
  schedule reordered_;  // empty without the option `order`
  std::shared_ptr<timeline> line_;
  operation_pool pool_;
  bindings bound_;
  workspace workspace_;
  recording::context context_;
  flat_vector<operation*> chains_;  // by task
  flat_vector<operation*> kept_;    // by task, or empty: values that the chains may point into
  flat_vector<std::uint8_t> flags_;
  flat_vector<std::uint32_t> due_;
  flat_vector<std::uint32_t> changed_;
  flat_vector<launch_ref> follows_;
  update_report report_;
  std::atomic<launch_number> launches_{0};
  launch_number old_until_ = 0;
  std::recursive_mutex mutex_;
  bool in_turn_ = false;
  bool temporaries_due_;
  bool updated_ = false;
  bool unsettled_ = false;  // the last update threw, or the backend asked for another
};

}  // namespace heddle::detail
