#pragma once

#include <cstdint>

#include <heddle/cuda/host/capturer.hpp>
#include <heddle/cuda/host/driver.hpp>
#include <heddle/cuda/kernels.hpp>
#include <heddle/cuda/node_params.hpp>
#include <heddle/execute/engine.hpp>

namespace heddle::detail {

/// The node that an operation becomes. A fill is always a kernel: a memset node may not grow, holds
/// on to its allocation, and cannot be turned off in a body.
[[nodiscard]] inline node_form form_of(const operation& op) noexcept {
  switch (op.type->kind) {
    case operation_kind::copy:
      return op.as<copy_payload>().route.by_kernel ? node_form::kernel : node_form::copy;
    case operation_kind::host:
      return node_form::host;
    case operation_kind::fill:
    case operation_kind::condition:
      return node_form::kernel;
    default:
      return device_of(op).form;
  }
}

/// Whether the operation is a capture that allocates.
[[nodiscard]] inline bool has_memory_nodes(const operation& op) noexcept {
  return form_of(op) == node_form::child && capture_of(op).contents.has_memory_nodes();
}

/// Turns one executable's operations into node parameters.
class lowering {
public:
  lowering(engine& source, const own_kernels& kernels, cudaHostFn_t host_entry,
           capture_checks checks)
      : source_{source}, kernels_{kernels}, host_entry_{host_entry}, captures_{checks} {}

  [[nodiscard]] engine& source() const noexcept { return source_; }
  [[nodiscard]] const own_kernels& kernels() const noexcept { return kernels_; }
  [[nodiscard]] const device_facts& facts() const noexcept { return device_.facts(); }
  [[nodiscard]] capturer& captures() noexcept { return captures_; }

  /// The operation must have work to do.
  HEDDLE_NOINLINE void describe(const operation& op, node_params& out) {
    out.form = form_of(op);
    if (op.type->kind == operation_kind::host) {
      out.host = {host_entry_, const_cast<operation*>(&op)};
    } else if (op.type->kind == operation_kind::fill) {
      const auto& fill = op.as<fill_payload>();
      out.set_kernel(kernels_.fill, shape_to_move(kernels_.fill, op.count * fill.width),
                     {&fill, &op.count});
    } else if (op.type->kind != operation_kind::copy) {
      device_of(op).describe(op, device_, out);
    } else if (const auto& copy = op.as<copy_payload>(); copy.route.by_kernel) {
      out.set_kernel(kernels_.copy, shape_to_move(kernels_.copy, op.count),
                     {&copy.to, &copy.from, &op.count});
    } else {
      out.to = copy.to;
      out.from = copy.from;
      out.bytes = op.count;
    }
  }

  /// Parameters that do nothing, for an empty, kernel or host node. CUDA refuses an empty grid.
  void describe_idle(node_form form, node_params& out) const noexcept {
    out.form = form;
    if (form == node_form::kernel) out.set_kernel(kernels_.idle, {1, 1});
    if (form == node_form::host) out.host = {[](void*) {}, nullptr};
  }

  /// Whether two kernel operations have one cluster shape. Null stands for the idle kernel.
  [[nodiscard]] bool same_clusters(const operation* left, const operation* right) {
    const void* const one = user_kernel_of(left);
    const void* const other = user_kernel_of(right);
    return one == other || cluster_of(one) == cluster_of(other);
  }

  /// With the `profile` option: the origin, and then a start and an end for each top-level place.
  void make_timers() {
    const std::size_t count = 1 + 2 * std::size_t{source_.plan().places_in(0).to};
    timers_.reserve(count);
    while (timers_.size() < count) timers_.push_back(make_event(cudaEventDefault));
  }

  [[nodiscard]] bool is_timed(std::uint32_t place) const noexcept {
    return 2 * std::size_t{place} + 2 < timers_.size() &&
           source_.plan().node_at[place] < source_.declared().task_count();
  }
  [[nodiscard]] cudaEvent_t origin() const noexcept { return timers_[0].get(); }
  [[nodiscard]] cudaEvent_t start_of(std::size_t place) const noexcept {
    return timers_[2 * place + 1].get();
  }
  [[nodiscard]] cudaEvent_t end_of(std::size_t place) const noexcept {
    return timers_[2 * place + 2].get();
  }

private:
  [[nodiscard]] launch_shape shape_to_move(const void* kernel, std::uint64_t bytes) {
    const std::uint64_t threads = divide_up(bytes, bytes_per_thread);
    const unsigned block = device_.block_size(kernel, threads);
    return {device_.grid_size(threads, block), block};
  }

  /// Null for heddle's own kernels, which have no clusters.
  [[nodiscard]] static const void* user_kernel_of(const operation* op) {
    const bool is_users = op != nullptr && op->type->kind == operation_kind::native;
    return is_users ? device_of(*op).user_kernel(*op) : nullptr;
  }

  [[nodiscard]] cluster_shape cluster_of(const void* kernel) {
    return kernel == nullptr ? cluster_shape{} : device_.facts_of(kernel).cluster;
  }

  engine& source_;
  own_kernels kernels_;
  device_info device_;
  cudaHostFn_t host_entry_;
  capturer captures_;
  flat_vector<owned<cudaEvent_t>> timers_;
};

}  // namespace heddle::detail
