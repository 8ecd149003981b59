#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>

#include <heddle/cpu/plan_chooser.hpp>
#include <heddle/cpu/ready_queue.hpp>
#include <heddle/cpu/shared_loop.hpp>
#include <heddle/cpu/work_plan.hpp>
#include <heddle/execute/node_time.hpp>
#include <heddle/execute/task_failure.hpp>
#include <heddle/record/basic_operations.hpp>

namespace heddle::detail {

/// What a dispatcher needs from the owner of its threads.
class crew : public timeline {
public:
  /// There is work for this many more threads.
  virtual void call_for_help(std::uint32_t count) noexcept = 0;
  [[nodiscard]] virtual bool short_handed() const noexcept = 0;
  virtual void launch_finished() noexcept = 0;
};

/// Runs one launch at a time, on threads that each hold a numbered seat.
///
/// A batched plan that overruns its time, or meets an exception, is abandoned: its batches mark the
/// nodes that they have not run, and a second pass over those follows in the fine plan.
class dispatcher {
public:
  HEDDLE_NOINLINE dispatcher(crew& owner, const declarations& declared, const schedule& nodes,
                             std::uint32_t threads, const executable_options& options,
                             bool keeps_priorities)
      : crew_{owner},
        declared_{declared},
        nodes_{nodes},
        threads_{threads},
        ranges_{options.ranges},
        observed_{options.profile || options.ranges.push != nullptr},
        strict_{keeps_priorities || threads == 1},
        clock_stride_{std::clamp(nodes.size() / 64, 4U, 256U)},
        operations_(nodes.size()),
        seats_(threads),
        links_(nodes.size()),
        marks_(nodes.size()),
        heavy_(threads == 1 ? 0 : nodes.size()),
        scopes_(declared.regions.size()),
        times_(options.profile ? nodes.size() : 0),
        fine_{fine_plan(nodes)},
        serial_{serial_plan(nodes)},
        loop_{threads} {
    const bool may_batch = declared.controls.empty() && !observed_;
    // A small graph has little overhead to save, and its tasks may count on running side by side.
    adaptive_ = may_batch && threads > 1 && nodes.size() >= 32;
    if (adaptive_) levels_ = level_plan(nodes, threads);
    chooser_ = {nodes.size(), threads, levels_.begin.size() > 2};
    fixed_ = may_batch && threads == 1 ? &serial_ : &fine_;
  }

  /// Only between launches. Null is a node that does nothing.
  void set_operations(std::uint32_t place, const operation* chain) noexcept {
    operations_[place] = chain;
  }

  [[nodiscard]] const flat_vector<node_time>& times() const noexcept { return times_; }

  /// Begins a launch, and works on it for as long as there is a next step for this seat.
  HEDDLE_NOINLINE void start(std::uint32_t seat) noexcept {
    if (nodes_.size() == 0) return crew_.launch_finished();
    plan_ = fixed_;
    if (adaptive_ || observed_) started_ = clock_now();
    if (adaptive_) {
      const work_plan* const plans[] = {&fine_, &levels_, &serial_};
      plan_ = plans[static_cast<std::size_t>(chooser_.next())];
      deadline_ = started_ + chooser_.allowance();
      overran_ = false;
    }
    std::fill(times_.begin(), times_.end(), node_time{});
    run_from(seat, open_scope(seat, 0));
  }

  [[nodiscard]] bool has_work() const noexcept {
    for (std::uint32_t seat = 0; seat < threads_; ++seat) {
      if (!seats_[seat].queue.empty()) return true;
    }
    return loop_.wants_help();
  }

  /// Does some work, if there is any that belongs to a launch up to `until`.
  HEDDLE_NOINLINE void step(std::uint32_t seat, launch_number until) noexcept {
    for (std::uint32_t step = 0, from = seat; step < threads_; ++step) {
      ready_queue& queue = seats_[from].queue;
      from = from + 1 == threads_ ? 0 : from + 1;
      const std::uint32_t batch = queue.pop(links_.data());
      if (batch == no_index) continue;
      if (crew_.known_reached(until)) return hand_over(seat, batch);
      pass_call_on();
      return run_from(seat, batch);
    }
    if (!loop_.wants_help()) return;
    pass_call_on();
    loop_.help(seat, [&] { return !crew_.known_reached(until); });
  }

private:
  enum class mark : std::uint8_t { none, left_over, poisoned };

  /// Loops this long are shared without a look at the clock.
  static constexpr std::uint64_t long_loop = std::uint64_t{1} << 17U;
  static constexpr nanoseconds worth_sharing = 6000;

  struct alignas(cache_line) seat_state {
    ready_queue queue;
    alignas(cache_line) std::uint32_t until_clock = 1;  // tasks
  };

  struct alignas(cache_line) scope_state {
    std::atomic<std::uint32_t> sinks_left{0};
    std::atomic<bool> failed{false};
    std::uint64_t passes = 0;
    nanoseconds entered = 0;
  };

  /// For a thread that takes work: several calls for help may have counted on it while it was idle.
  void pass_call_on() noexcept {
    if (crew_.short_handed() && has_work()) crew_.call_for_help(1);
  }

  void run_from(std::uint32_t seat, std::uint32_t batch) noexcept {
    while (batch != no_index) {
      if (plan_ == &fine_) {
        batch = run_node(seat, batch);
      } else {
        run_batch(seat, batch);
        batch = complete(seat, batch, false);
      }
    }
  }

  void hand_over(std::uint32_t seat, std::uint32_t batch) noexcept {
    ready_list one{links_.data()};
    one.append(batch);
    seats_[seat].queue.push(links_.data(), one);
  }

  /// Spreads ascending batches over the seats, and gives the one that this seat should run next.
  HEDDLE_NOINLINE std::uint32_t distribute(std::uint32_t seat,
                                           std::span<const std::uint32_t> batches) noexcept {
    const std::size_t parts = strict_ ? 1 : threads_;
    std::uint32_t mine = no_index;
    for (std::size_t part = 0, at = 0; part < parts; ++part) {
      ready_list list{links_.data()};
      for (const std::size_t end = ((part + 1) * batches.size() + parts - 1) / parts; at < end;
           ++at) {
        const bool keep =
            mine == no_index && !strict_ && (part == seat || at + 1 == batches.size());
        if (keep) mine = batches[at];
        if (!keep) list.append(batches[at]);
      }
      if (list.size() != 0) seats_[part].queue.push(links_.data(), list);
    }
    if (batches.size() > 1) crew_.call_for_help(narrow_index(batches.size() - 1));
    return mine;
  }

  std::uint32_t open_scope(std::uint32_t seat, std::uint32_t scope) noexcept {
    scopes_[scope].sinks_left.store(plan_->sinks[scope], std::memory_order_relaxed);
    const std::span<const std::uint32_t> roots = plan_->roots[scope];
    return roots.size() == 1 && plan_ != &fine_ ? roots[0] : distribute(seat, roots);
  }

  void share(std::uint32_t seat, const operation& op, std::uint64_t first) {
    loop_.run(op, first, seat, [this] { crew_.call_for_help(threads_ - 1); });
  }

  HEDDLE_NOINLINE void run_long(std::uint32_t seat, const operation& op) {
    const std::uint64_t least = op.type->kind == operation_kind::copy ? 4 * long_loop : long_loop;
    if (threads_ == 1 || op.count < least) return op.type->run(op, 0, op.count);
    share(seat, op, 0);
  }

  /// Shares a loop if its first items, or its last run, show that it takes long enough.
  HEDDLE_NOINLINE void run_probed(std::uint32_t seat, std::uint32_t place, const operation& op) {
    const nanoseconds began = clock_now();
    if (heavy_[place] != 0) {
      share(seat, op, 0);
      heavy_[place] = (clock_now() - began) * 2 > worth_sharing ? 1 : 0;
      return;
    }
    const std::uint64_t probe = op.count / 16 + 1;
    op.type->run(op, 0, probe);
    const auto estimate = (clock_now() - began) * static_cast<nanoseconds>(op.count / probe);
    if (estimate < worth_sharing) return op.type->run(op, probe, op.count);
    heavy_[place] = 1;
    share(seat, op, probe);
  }

  HEDDLE_NOINLINE void run_batch(std::uint32_t seat, std::uint32_t batch) noexcept {
    const std::uint32_t* const places = plan_->places.empty() ? nullptr : plan_->places.data();
    const operation* const* const chains = operations_.data();
    const auto place_at = [places](std::uint32_t at) { return places ? places[at] : at; };
    const std::uint32_t end = plan_->begin[batch + 1];
    std::uint32_t at = plan_->begin[batch];
    std::uint32_t& until_clock = seats_[seat].until_clock;
    try {
      while (at < end && !abandoned_.load(std::memory_order_relaxed)) {
        const std::uint32_t stop = std::min(end, at + until_clock);
        until_clock -= stop - at;
        for (; at < stop; ++at) {
          for (const operation* op = chains[place_at(at)]; op != nullptr; op = op->next) {
            if (op->count < long_loop) [[likely]] {
              op->type->run(*op, 0, op->count);
            } else {
              run_long(seat, *op);
            }
          }
        }
        if (until_clock != 0) continue;
        until_clock = clock_stride_;
        if (adaptive_ && clock_now() > deadline_) abandoned_ = true;
      }
    } catch (...) {
      note_task_failure(crew_, declared_, nodes_.node_at[place_at(at)]);
      marks_[place_at(at++)].store(mark::poisoned, std::memory_order_relaxed);
      until_clock = clock_stride_;
      abandoned_ = true;
    }
    for (; at < end; ++at) marks_[place_at(at)].store(mark::left_over, std::memory_order_relaxed);
  }

  void run_chain(std::uint32_t seat, std::uint32_t place) {
    for (const operation* op = operations_[place]; op != nullptr; op = op->next) {
      if (op->count >= long_loop) {
        run_long(seat, *op);
      } else if (op->count > 1 && threads_ > 1 && op->type->kind == operation_kind::loop) {
        run_probed(seat, place, *op);
      } else {
        op->type->run(*op, 0, op->count);
      }
    }
  }

  void note_time(std::uint32_t seat, std::uint32_t place, nanoseconds began) noexcept {
    if (times_.empty()) return;
    node_time& time = times_[place];
    time.duration += static_cast<double>(clock_now() - began) * 1e-9;
    if (time.runs++ != 0) return;
    time.start = static_cast<double>(began - started_) * 1e-9;
    time.lane = seat;
  }

  HEDDLE_NOINLINE void run_observed(std::uint32_t seat, std::uint32_t place) {
    const named_range range{ranges_, declared_.name_of(nodes_.node_at[place])};
    const nanoseconds began = clock_now();
    run_chain(seat, place);
    note_time(seat, place, began);
  }

  /// The body that a control-flow node runs next, or `no_index`.
  HEDDLE_NOINLINE std::uint32_t choose_body(std::uint32_t place, std::uint64_t passes) const {
    const std::uint64_t value = operations_[place]->as<condition_payload>().read();
    const std::uint32_t scope = declared_.control_of(nodes_.node_at[place]).choose(value, passes);
    return scope != no_index && fine_.sinks[scope] != 0 ? scope : no_index;
  }

  std::uint32_t run_node(std::uint32_t seat, std::uint32_t place) noexcept {
    const mark left = marks_[place].load(std::memory_order_relaxed);
    if (left != mark::none) marks_[place].store(mark::none, std::memory_order_relaxed);
    const operation* const first = operations_[place];
    if (left == mark::poisoned || first == nullptr) {
      return complete(seat, place, left == mark::poisoned);
    }
    if (first->type->kind == operation_kind::condition) {
      const std::uint32_t scope = choose_body(place, 0);
      if (scope == no_index) return complete(seat, place, false);
      scopes_[scope].passes = 0;
      if (observed_) scopes_[scope].entered = clock_now();
      return open_scope(seat, scope);
    }
    bool failed = false;
    try {
      observed_ ? run_observed(seat, place) : run_chain(seat, place);
    } catch (...) {
      note_task_failure(crew_, declared_, nodes_.node_at[place]);
      failed = true;
    }
    return complete(seat, place, failed);
  }

  /// Opens the gates after a batch, and gives the batch that this seat should run next.
  std::uint32_t release(std::uint32_t seat, const work_plan& plan, std::uint32_t batch,
                        bool poisoned) noexcept {
    std::uint32_t mine = no_index;
    std::uint32_t handed = 0;
    ready_list surplus{links_.data()};
    for (const std::uint32_t next : plan.successors[batch]) {
      if (poisoned) marks_[next].store(mark::poisoned, std::memory_order_relaxed);
      work_plan::gate& gate = plan.gates[next];
      if (gate.total != 1) {
        if (gate.waiting.fetch_sub(1, std::memory_order_acq_rel) != 1) continue;
        gate.waiting.store(gate.total, std::memory_order_relaxed);
      }
      if (!plan.home.empty() && plan.home[next] != seat) {
        hand_over(plan.home[next], next);
        ++handed;
      } else if (mine == no_index && !(strict_ && &plan == &fine_)) {
        mine = next;
      } else {
        surplus.append(next);
      }
    }
    if (surplus.size() != 0) seats_[strict_ ? 0 : seat].queue.push(links_.data(), surplus);
    const std::uint32_t ready = handed + surplus.size() + (mine == no_index ? 0 : 1);
    if (ready > 1) crew_.call_for_help(ready - 1);
    return mine;
  }

  /// Ends a batch, and each body and control-flow node that ends with it.
  std::uint32_t complete(std::uint32_t seat, std::uint32_t batch, bool poisoned) noexcept {
    const work_plan& plan = *plan_;
    while (plan.successors[batch].empty()) {
      const std::uint32_t scope =
          declared_.controls.empty() ? 0 : declared_.scope_of(nodes_.node_at[batch]);
      scope_state& state = scopes_[scope];
      if (poisoned && scope != 0) state.failed.store(true, std::memory_order_relaxed);
      if (state.sinks_left.fetch_sub(1, std::memory_order_acq_rel) != 1) return no_index;
      if (scope == 0) return finish_pass(seat);
      const std::uint32_t owner = declared_.regions[scope].control;
      batch = nodes_.place_of[owner];
      poisoned = state.failed.exchange(false, std::memory_order_relaxed);
      if (!poisoned && declared_.tasks[owner].type->kind == task_kind::loop &&
          choose_body(batch, ++state.passes) != no_index) {
        return open_scope(seat, scope);
      }
      note_time(seat, batch, state.entered);
    }
    return release(seat, plan, batch, poisoned);
  }

  HEDDLE_NOINLINE std::uint32_t finish_pass(std::uint32_t seat) noexcept {
    if (abandoned_.load(std::memory_order_relaxed)) {
      abandoned_ = false;
      overran_ = true;
      if (resume_finely(seat)) return no_index;
    }
    if (adaptive_) chooser_.report(clock_now() - started_, overran_);
    crew_.launch_finished();
    return no_index;
  }

  /// Sets the fine plan up for the marked nodes alone. Says whether there are any.
  HEDDLE_NOINLINE bool resume_finely(std::uint32_t seat) noexcept {
    const auto marked = [this](std::uint32_t place) {
      return marks_[place].load(std::memory_order_relaxed) != mark::none;
    };
    ready_list roots{links_.data()};
    std::uint32_t sinks = 0;
    for (std::uint32_t place = 0; place < nodes_.size(); ++place) {
      if (!marked(place)) continue;
      std::uint32_t waiting = 0;
      for (const std::uint32_t before : nodes_.predecessors[place])
        waiting += marked(before) ? 1U : 0U;
      if (waiting == 0) roots.append(place);
      if (waiting != 0) fine_.gates[place].waiting.store(waiting, std::memory_order_relaxed);
      if (fine_.successors[place].empty()) ++sinks;
    }
    if (sinks == 0) return false;
    plan_ = &fine_;
    scopes_[0].sinks_left.store(sinks, std::memory_order_relaxed);
    seats_[strict_ ? 0 : seat].queue.push(links_.data(), roots);
    if (roots.size() > 1) crew_.call_for_help(roots.size() - 1);
    return true;
  }

  crew& crew_;
  const declarations& declared_;
  const schedule& nodes_;
  const std::uint32_t threads_;
  const range_hooks ranges_;
  const bool observed_;
  const bool strict_;  // ready nodes always start in the schedule's order
  const std::uint32_t clock_stride_;
  bool adaptive_ = false;
  flat_vector<const operation*> operations_;  // by place
  flat_vector<seat_state> seats_;
  flat_vector<heap_links> links_;
  flat_vector<std::atomic<mark>> marks_;
  flat_vector<std::uint8_t> heavy_;
  flat_vector<scope_state> scopes_;
  flat_vector<node_time> times_;
  work_plan fine_;
  work_plan levels_;
  work_plan serial_;
  const work_plan* fixed_ = nullptr;

  alignas(cache_line) const work_plan* plan_ = nullptr;
  nanoseconds started_ = 0;
  nanoseconds deadline_ = 0;
  std::atomic<bool> abandoned_{false};
  bool overran_ = false;
  plan_chooser chooser_;
  shared_loop loop_;
};

}  // namespace heddle::detail
