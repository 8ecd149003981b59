#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include <heddle/cuda/node_params.hpp>
#include <heddle/detail/flat_vector.hpp>
#include <heddle/record/recorder.hpp>

// The operation that records a library's calls through stream capture.

namespace heddle {
namespace detail {

/// An address that a copy or memset node holds, and the allocation that was there at the time.
struct named_memory {
  const void* address;
  std::uint64_t allocation;
};

/// What heddle has read from a captured graph.
struct capture_contents {
  /// All that an update cannot change: the nodes' types, the edges, and the kernels' cluster shapes
  /// and cooperative launches.
  flat_vector<unsigned char> shape;
  /// The nodes' parameters.
  flat_vector<unsigned char> values;
  flat_vector<named_memory> memory;
  std::size_t allocations = 0;
  std::size_t frees = 0;
  bool has_all_values = false;
  bool has_unknown_nodes = false;
  bool has_conditional_nodes = false;
  bool has_host_nodes = false;
  bool has_event_nodes = false;
  bool copies_pageable = false;

  /// Such a graph cannot be copied or updated. It moves into one other graph, and is then gone.
  [[nodiscard]] bool has_memory_nodes() const noexcept { return allocations + frees != 0; }

  [[nodiscard]] bool can_be_patched_to(const capture_contents& other) const noexcept {
    return !has_memory_nodes() && same_bytes(shape, other.shape);
  }

  [[nodiscard]] bool does_the_same_as(const capture_contents& other) const noexcept {
    return has_all_values && other.has_all_values && can_be_patched_to(other) &&
           same_bytes(values, other.values);
  }

private:
  static bool same_bytes(const flat_vector<unsigned char>& left,
                         const flat_vector<unsigned char>& right) noexcept {
    return left.size() == right.size() &&
           (left.empty() || std::memcmp(left.data(), right.data(), left.size()) == 0);
  }
};

/// Opens every capture's payload.
struct capture_record {
  void (*call)(const operation& op, cudaStream_t stream);
  cudaStreamCaptureMode mode;
  /// Null in serial mode, if nothing was captured, and once it has moved into another graph.
  owned<cudaGraph_t> graph{};
  capture_contents contents{};
};

[[nodiscard]] inline capture_record& capture_of(const operation& op) noexcept {
  return *static_cast<capture_record*>(op.payload());
}

template <class F>
struct capture_payload {
  static bool same_payload(const capture_payload& left, const capture_payload& right) {
    return left.record.contents.does_the_same_as(right.record.contents);
  }

  /// `<<<>>>` reports a bad launch through the last error alone.
  static void call(const operation& op, cudaStream_t stream) {
    const bool clean = cudaPeekAtLastError() == cudaSuccess;
    F& calls = op.as<capture_payload>().function;
    if constexpr (std::is_same_v<std::invoke_result_t<F&, cudaStream_t>, cudaError_t>) {
      check_cuda(calls(stream), "a captured call");
    } else {
      static_cast<void>(calls(stream));
    }
    if (clean) check_cuda(cudaGetLastError(), "a captured call");
  }

  capture_record record;
  F function;
};

inline void describe_capture(const operation& op, device_info& /*device*/, node_params& out) {
  out.form = node_form::child;
  out.child = capture_of(op).graph.get();
}

inline constexpr device_operation capture_on_device{node_form::child, &describe_capture};

template <class F>
inline constexpr operation_type capture_type = describe_device_operation<capture_payload<F>>(
    operation_kind::native, "stream capture", capture_on_device);

/// Captures the operation's calls now, unless they are to be made at each launch. `host` is an
/// executable of the CUDA backend.
void capture_for(recording_host& host, operation& op);

}  // namespace detail

/// Records all that `calls(stream)` puts on that stream. It is called now, or in serial mode at
/// each launch, so it must capture by value. If it allocates on the stream, it is also called for
/// each later instantiation. It is kept for as long as launches need it, and may return a
/// `cudaError_t`. Throws `cuda_error` if the capture fails.
template <class F>
void capture(recorder& r, F calls, cudaStreamCaptureMode mode = cudaStreamCaptureModeThreadLocal) {
  static_assert(std::is_invocable_v<F&, cudaStream_t>,
                "heddle: the function to capture must take a cudaStream_t");
  using payload = detail::capture_payload<F>;
  detail::recording& out = recording_of(r);
  // The function is called where it stays, since the graph may point to what it has captured.
  detail::operation& op = out.append<payload>(
      detail::capture_type<F>, 1, detail::capture_record{&payload::call, mode}, std::move(calls));
  if (r.target().is_cuda()) detail::capture_for(out.where().host, op);
}

}  // namespace heddle
