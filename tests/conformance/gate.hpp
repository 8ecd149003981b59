#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <future>
#include <string>

namespace conformance {

/// A host node that holds up a stream of its own. It gives up after a time, so that a call which
/// waits for it is slow and does not hang.
class gate {
public:
  /// Returns once the host node is running. Ends the rule if that takes over 10 s.
  explicit gate(std::chrono::milliseconds patience = std::chrono::seconds{3});
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;
  ~gate();

  /// Work that goes into this stream waits for the gate.
  [[nodiscard]] cudaStream_t stream() const { return stream_; }

  /// Lets the host node end, and waits for the stream. Gives "waits" if the node had given up,
  /// which means that a call since the constructor waited for it, and else "does not wait". Call it
  /// once.
  std::string open();

private:
  static void block(void* data);

  std::chrono::milliseconds patience_;
  cudaStream_t stream_;
  std::promise<void> entered_;
  std::promise<void> opened_;
  bool gave_up_ = false;
  std::future<cudaError_t> waiter_;
};

}  // namespace conformance
