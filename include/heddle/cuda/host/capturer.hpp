#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <heddle/cuda/capture.hpp>
#include <heddle/cuda/host/capture_reader.hpp>

namespace heddle::detail {

/// Whether a captured function is held to its capture's mode. In a snapshot it is not, since a call
/// that the mode forbids would break the caller's own capture too.
enum class capture_checks : std::uint8_t { by_mode, none };

/// Turns one executable's `capture` operations into graphs. Its device must be current.
class capturer {
public:
  explicit capturer(capture_checks checks) noexcept : checks_{checks} {}

  /// For an operation that has just been recorded.
  void complete(operation& op) {
    capture_record& record = capture_of(op);
    record.graph = capture(op);
    std::size_t nodes = 0;
    check_cuda(cudaGraphGetNodes(record.graph.get(), nullptr, &nodes), "cudaGraphGetNodes");
    if (nodes == 0) record.graph = {};
    op.count = nodes == 0 ? 0 : 1;
    record.contents = capture_reader::read(record.graph.get());
  }

  /// A graph of the operation's calls for the caller to own. Each one after the first is captured
  /// anew.
  [[nodiscard]] owned<cudaGraph_t> take_graph(const operation& op) {
    capture_record& record = capture_of(op);
    return record.graph.get() != nullptr ? std::move(record.graph) : capture(op);
  }

private:
  /// Captures into a graph of its own, since a failed capture destroys the graph that it went to.
  HEDDLE_NOINLINE owned<cudaGraph_t> capture(const operation& op) {
    const capture_record& record = capture_of(op);
    // Non-blocking, or any use of the default stream would break the capture.
    if (stream_.get() == nullptr) stream_ = make_stream(cudaStreamNonBlocking);
    check_cuda(cudaStreamBeginCapture(stream_.get(), record.mode), "cudaStreamBeginCapture");
    cudaGraph_t raw = nullptr;
    bool open = true;
    try {
      {
        const capture_mode_scope checked{
            checks_ == capture_checks::by_mode ? record.mode : cudaStreamCaptureModeRelaxed};
        record.call(op, stream_.get());
      }
      open = false;
      check_cuda(cudaStreamEndCapture(stream_.get(), &raw), "the stream capture");
    } catch (...) {
      if (open) succeeded(cudaStreamEndCapture(stream_.get(), &raw));
      const owned discarded{raw};
      static_cast<void>(cudaGetLastError());
      rethrow_explained();
    }
    return owned{raw};
  }

  [[noreturn]] HEDDLE_COLD static void rethrow_explained() {
    try {
      throw;
    } catch (const cuda_error& cause) {
      const int code = cause.code();
      if (code < cudaErrorStreamCaptureUnsupported || code > cudaErrorStreamCaptureWrongThread) {
        throw;
      }
      throw cuda_error{code, text("{}; a capture may not synchronise or read results back, and may "
                                  "call cudaMalloc only in cudaStreamCaptureModeRelaxed",
                                  cause.what())};
    }
  }

  capture_checks checks_;
  owned<cudaStream_t> stream_;
};

}  // namespace heddle::detail
