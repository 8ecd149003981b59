#pragma once

#include <cstdint>

#include <heddle/core/engine.hpp>
#include <heddle/cuda/kernels.hpp>
#include <heddle/cuda/node_params.hpp>

namespace heddle::detail {

/// Turns one executable's operations into node parameters.
class lowering {
public:
  lowering(engine& source, const own_kernels& kernels, cudaHostFn_t host_entry)
      : source_{source},
        kernels_{kernels},
        facts_{device_facts::of_current()},
        host_entry_{host_entry} {}

  [[nodiscard]] engine& source() const noexcept { return source_; }
  [[nodiscard]] const own_kernels& kernels() const noexcept { return kernels_; }
  [[nodiscard]] const device_facts& facts() const noexcept { return facts_; }

  /// The node that an operation is by nature.
  [[nodiscard]] static node_form natural_form(const operation& op) noexcept {
    switch (op.type->kind) {
      case operation_kind::fill:
        return node_form::fill;
      case operation_kind::copy:
        return node_form::copy;
      case operation_kind::host:
        return node_form::host;
      case operation_kind::condition:
        return node_form::kernel;
      default:
        return device_of(op).form;
    }
  }

  /// A memset node may not grow past what it reserved, so fills that start empty, or have been
  /// refused once, are kernels. In a body so are all fills and copies, since there only a kernel
  /// can be turned off, and some drivers refuse copies.
  [[nodiscard]] node_form form_for(const operation& op, bool in_body) const noexcept {
    const node_form form = natural_form(op);
    const bool may_grow = op.count == 0 || fills_as_kernels_;
    if (form == node_form::fill && (in_body || may_grow)) return node_form::kernel;
    return form == node_form::copy && in_body ? node_form::kernel : form;
  }

  void make_fills_kernels() noexcept { fills_as_kernels_ = true; }

  HEDDLE_NOINLINE void describe(const operation& op, node_form form, node_params& out) const {
    const operation_kind kind = op.type->kind;
    out.form = form;
    if (kind == operation_kind::host) {
      out.host = {host_entry_, const_cast<operation*>(&op)};
    } else if (kind != operation_kind::fill && kind != operation_kind::copy) {
      device_of(op).describe(op, facts_, out);
    } else if (form == node_form::fill) {
      const auto& fill = op.as<fill_payload>();
      out.fill = {fill.data, op.count * fill.width, fill.pattern, fill.width, op.count, 1};
    } else if (form == node_form::copy) {
      out.to = op.as<copy_payload>().to;
      out.from = op.as<copy_payload>().from;
      out.bytes = op.count;
    } else if (kind == operation_kind::fill) {
      out.set_kernel(kernels_.fill, blocks_for(op.count, facts_.most_blocks), block_threads,
                     op.payload(), &op.count);
    } else {
      out.set_kernel(kernels_.copy, blocks_for(op.count / 16 + 1, facts_.most_blocks),
                     block_threads, op.payload(), &op.count);
    }
  }

  /// Valid parameters that do nothing. CUDA refuses an empty grid and a copy of no bytes.
  HEDDLE_NOINLINE void describe_idle(node_form form, node_params& out) {
    out.form = form;
    if (form == node_form::kernel) {
      out.set_kernel(kernels_.idle, 1, 1);
    } else if (form == node_form::host) {
      out.host = {[](void*) {}, nullptr};
    } else if (form == node_form::copy) {
      if (spare_.data() == nullptr) spare_ = allocation{source_.table(), memory::device, 2};
      out.to = spare_.data();
      out.from = static_cast<const char*>(spare_.data()) + 1;
      out.bytes = 1;
    }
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
  engine& source_;
  own_kernels kernels_;
  device_facts facts_;
  cudaHostFn_t host_entry_;
  bool fills_as_kernels_ = false;
  allocation spare_;
  flat_vector<owned<cudaEvent_t>> timers_;
};

}  // namespace heddle::detail
