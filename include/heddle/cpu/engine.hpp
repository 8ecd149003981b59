#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>

#include <heddle/cpu/executor.hpp>
#include <heddle/data/allocation.hpp>
#include <heddle/derive/graph.hpp>
#include <heddle/execute/engine.hpp>

namespace heddle::detail {

/// The CPU backend's engine. It runs the recorded operations as they are, so an update only tells
/// the executor which nodes have new ones.
class cpu_engine final : public engine {
public:
  cpu_engine(std::shared_ptr<const program> source, const backend_table& its_table,
             const executable_options& given)
      : engine{std::move(source), its_table, given,
               std::shared_ptr<timeline>{
                   static_cast<timeline*>(new cpu_executor{threads_for(given)})}},
        ordered_{!given.order.empty()} {}

  cpu_engine(const cpu_engine&) = delete;
  cpu_engine& operator=(const cpu_engine&) = delete;

  ~cpu_engine() override {
    wait_quietly();
    executor().close();
  }

  void launch(caller after) override {
    const turn mine{*this};
    bring_up_to_date();
    issue([&](launch_number number, std::span<const launch_ref> follows) {
      executor().submit(number, follows, after == caller::waits);
    });
  }

  void run_alone(std::uint32_t task) override {
    try {
      for (const operation* op = operations_of(task); op != nullptr; op = op->next) {
        op->type->run(*op, 0, op->count);
      }
    } catch (...) {
      rethrow_named(declared(), task);
    }
  }

  [[nodiscard]] flat_vector<node_time> times() override {
    return executor().get_dispatcher().timer().times();
  }

  [[nodiscard]] cpu_executor& executor() const noexcept {
    return static_cast<cpu_executor&>(*line());
  }

private:
  static std::uint32_t threads_for(const executable_options& given) {
    const std::int64_t threads = given.threads.value;
    if (threads < 0 || threads > 4096) {
      fail<usage_error>("an executable takes from 0 to 4096 threads, not {}", threads);
    }
    if (given.serial) return 1;
    return threads == 0 ? core_count() : static_cast<std::uint32_t>(threads);
  }

  void vet(std::uint32_t /*task*/, const operation* chain) override {
    for (const operation* op = chain; op != nullptr; op = op->next) {
      if (op->type->run != nullptr || op->type->kind == operation_kind::condition) continue;
      fail<usage_error>("the CPU backend cannot run its {}, which is for CUDA only",
                        op->type->label);
    }
  }

  void apply(std::span<const std::uint32_t> tasks, update_report& made) override {
    if (!has_been_updated()) executor().prepare(declared(), plan(), options(), ordered_);
    executor().patch(tasks, [this](std::uint32_t task) {
      return operation_patch{plan().place_of[task], is_on(task) ? operations_of(task) : nullptr};
    });
    report_without_graph(tasks, made);
  }

  bool ordered_;  // whether the option `order` was given
};

inline engine* make_cpu_engine(const graph& source, const executable_options& options);

inline constexpr backend_table cpu_table{
    .name = "cpu",
    .is_cuda = false,
    .make_engine = &make_cpu_engine,
    .device_memory = host_memory,
    .pinned_memory = host_memory,
    .workspace_memory = host_memory,
    .copy = [](void* to, const void* from, std::size_t bytes, int /*device*/) {
      std::memmove(to, from, bytes);
    }};

inline engine* make_cpu_engine(const graph& source, const executable_options& options) {
  return new cpu_engine{program_of(source), cpu_table, options};
}

}  // namespace heddle::detail
