#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <thread>
#include <vector>

#include "operation.hpp"

namespace sim::detail {

struct stream;
struct launch;
struct capture;

/// A point in a stream's work that others can wait for.
struct milestone {
  /// The stream that must advance; null once the point is reached.
  stream* pending_on = nullptr;
  std::uint64_t microseconds = 0;
};

using milestone_ptr = std::shared_ptr<milestone>;

inline bool reached(const milestone_ptr& point) { return !point || point->pending_on == nullptr; }

/// One entry in a stream: an operation, a graph launch, or neither, which only waits.
struct work {
  std::vector<milestone_ptr> after;
  operation_ptr op;
  std::shared_ptr<launch> graph_launch;
  milestone_ptr done;
  bool running = false;
};

enum class stream_kind : std::uint8_t { legacy, blocking, non_blocking };

struct stream : std::enable_shared_from_this<stream> {
  stream_kind kind = stream_kind::non_blocking;
  int device = 0;
  int priority = 0;
  std::deque<work> queue;
  std::shared_ptr<capture> capturing;
  std::vector<cudaGraphNode_t> capture_tail;
};

struct event {
  int device = 0;
  bool timed = true;
  milestone_ptr recorded;
  /// Whether the last record was captured, and if so where.
  bool captured = false;
  std::weak_ptr<capture> captured_in;
  std::vector<cudaGraphNode_t> capture_tail;
};

struct capture {
  unsigned long long id = 0;
  cudaGraph_t target = nullptr;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  std::thread::id thread;
  /// The first is the stream that began the capture.
  std::vector<std::shared_ptr<stream>> members;
  bool invalidated = false;
};

stream& find_stream(cudaStream_t handle);
event& find_event(cudaEvent_t handle);
/// Captures the operation or queues it. Gives null if it was captured.
milestone_ptr submit(stream& s, operation_ptr op);

milestone_ptr enqueue(stream& s, work item);
/// The work of other streams that new work in `s` implicitly follows.
std::vector<milestone_ptr> implicit_waits(const stream& s);
/// Runs work until the point is reached. Other threads' calls proceed meanwhile.
void wait_for(milestone_ptr point);
/// Whether the point is reached, after one step if queries advance.
bool poll(milestone_ptr point);
/// Waits for the work queued so far on one device, or on all.
void wait_for_device(int device);
inline constexpr int all_devices = -1;

void capture_operation(stream& s, operation_ptr op);
void capture_wait(stream& s, const event& e);
/// Invalidates the capture and refuses the call.
[[noreturn]] void break_capture(capture& c, cudaError_t code, const char* reason);
void require_not_capturing(stream& s);
/// Refuses use of the legacy stream while a blocking stream captures.
void require_no_implicit_capture(const stream& s);
/// Refuses a potentially unsafe call if a capture's mode bans it.
void require_safe_in_capture();

/// Runs the destructors of user objects that have lost their last reference.
void destroy_due_user_objects();

}  // namespace sim::detail
