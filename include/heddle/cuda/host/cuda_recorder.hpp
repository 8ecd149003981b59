#pragma once

#include <atomic>
#include <cstring>
#include <memory>

#include <heddle/cuda/host/rules.hpp>
#include <heddle/execute/engine.hpp>

namespace heddle::detail {

/// What a CUDA executable and its snapshots share: they record operations for one device.
class cuda_recorder : public engine {
public:
  /// In serial mode the calls are made at each launch instead.
  void capture(operation& op) {
    if (!options().serial) lower_.captures().complete(op);
  }

  void destroy() noexcept final {
    const cuda_guard guard{device(), std::nothrow};
    delete this;
  }

  [[nodiscard]] int device() const noexcept { return lower_.facts().ordinal; }

  /// Destroys the snapshots whose graphs are gone. CUDA says so where CUDA may not be called.
  HEDDLE_COLD static void release_finished() noexcept {
    cuda_recorder* next = finished().exchange(nullptr);
    while (next != nullptr) std::exchange(next, next->next_finished_)->destroy();
  }

protected:
  cuda_recorder(std::shared_ptr<const program> source, const backend_table& its_table,
                const executable_options& given, std::shared_ptr<timeline> its_line,
                capture_checks checks)
      : engine{std::move(source), its_table, given, std::move(its_line)},
        lower_{*this, &run_host_node, checks} {}

  void vet(std::uint32_t task, const operation* chain) final {
    cuda_rules{lower_, task}.check(chain);
  }

  /// The destructor of a CUDA user object.
  static void CUDART_CB finish(void* data) {
    auto* const self = static_cast<cuda_recorder*>(data);
    self->next_finished_ = finished().load();
    while (!finished().compare_exchange_weak(self->next_finished_, self)) {
    }
  }

  lowering lower_;

private:
  HEDDLE_SHARED_STATE static std::atomic<cuda_recorder*>& finished() noexcept {
    static std::atomic<cuda_recorder*> list{nullptr};
    return list;
  }

  static void CUDART_CB run_host_node(void* data) {
    const auto& op = *static_cast<const operation*>(data);
    host_origin origin{};
    std::memcpy(&origin, op.payload(), sizeof origin);
    auto& self = static_cast<cuda_recorder&>(*static_cast<recording_host*>(origin.engine));
    const timeline::presence inside{*self.line()};
    in_host_node() = true;
    try {
      op.type->run(op, 0, 1);
    } catch (...) {
      note_task_failure(*self.line(), self.declared(), origin.task);
    }
    in_host_node() = false;
  }

  cuda_recorder* next_finished_ = nullptr;
};

}  // namespace heddle::detail
