#pragma once

#include <cstdint>

#include <heddle/cuda/host/lowering.hpp>
#include <heddle/execute/serial_walk.hpp>

namespace heddle::detail {

/// Serial mode: puts the operations on one stream, with no graph. It waits for each condition.
class stream_issuer final : serial_walk::visitor {
public:
  explicit stream_issuer(lowering& lower) noexcept : lower_{lower}, source_{lower.source()} {}

  HEDDLE_NOINLINE void issue_all(cudaStream_t stream) {
    stream_ = stream;
    for (std::uint32_t place = 0; place < source_.plan().places_in(0).to; ++place) {
      const bool timed = lower_.is_timed(place);
      if (timed) check_cuda(cudaEventRecord(lower_.start_of(place), stream), "cudaEventRecord");
      walk_.run(source_.declared(), source_.plan(), place, *this);
      if (timed) check_cuda(cudaEventRecord(lower_.end_of(place), stream), "cudaEventRecord");
    }
  }

  void issue_task(cudaStream_t stream, std::uint32_t task) {
    stream_ = stream;
    run(task);
  }

private:
  bool is_on(std::uint32_t task) override { return source_.is_on(task); }

  void run(std::uint32_t task) override {
    try {
      const named_range range{source_.options().ranges, source_.declared().name_of(task)};
      for (const operation* op = source_.operations_of(task); op != nullptr; op = op->next) {
        if (op->count != 0) issue(*op);
      }
    } catch (const std::bad_alloc&) {
      throw;
    } catch (...) {
      rethrow_named(source_.declared(), task);
    }
  }

  void issue(const operation& op) const {
    const node_form form = form_of(op);
    if (form == node_form::child) return capture_of(op).call(op, stream_);
    // CUDA may read pageable memory during the call, before earlier work has written it.
    if (form == node_form::copy && op.as<copy_payload>().route.from_allocation == 0) {
      check_cuda(cudaStreamSynchronize(stream_), "a launch");
    }
    node_params params;
    lower_.describe(op, params);
    issue_on_stream(stream_, params);
  }

  std::uint64_t read(std::uint32_t task) override {
    condition_payload condition = source_.operations_of(task)->as<condition_payload>();
    check_cuda(
        cudaMemcpyAsync(value_, condition.address, condition.width, cudaMemcpyDefault, stream_),
        "reading a condition");
    check_cuda(cudaStreamSynchronize(stream_), "a launch");
    condition.address = value_;
    return condition.read();
  }

  lowering& lower_;
  engine& source_;
  serial_walk walk_;
  cudaStream_t stream_ = nullptr;
  unsigned char value_[16] = {};
};

}  // namespace heddle::detail
