#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>

#include <heddle/cuda/host/guards.hpp>
#include <heddle/cuda/host/handles.hpp>
#include <heddle/sync/timeline.hpp>

namespace heddle::detail {

/// Tells how far a CUDA executable's launches have come, with two events.
///
/// An event for each launch would have to be created, or pooled and queried. One event that is
/// recorded after every launch costs a single call, and since launches end in order, it answers for
/// all earlier ones too. But while launches keep coming, that event never completes, and nothing
/// that an old launch used could be freed. So a checkpoint leaves the event on the latest launch
/// and moves on to the other one, provided that the other one's launch is known to be over.
///
/// Invariant: `markers_[latest_]` has the highest launch that was published or skipped, and the
/// other marker an earlier one. A question about a launch goes to the earlier marker that covers
/// it. The event may be recorded again before it is used, which makes the wait longer, but not
/// wrong.
///
/// A launch gets its number before it is submitted, and another thread may ask about it in between.
/// That thread waits until `publish` or `skip` has been called, one of which always is.
class event_timeline final : public timeline {
public:
  event_timeline() noexcept : timeline{processor::device} {}
  event_timeline(const event_timeline&) = delete;
  event_timeline& operator=(const event_timeline&) = delete;

  /// Any thread that has asked about a launch may be the last to let go of this.
  ~event_timeline() override {
    const cuda_guard guard{device_, std::nothrow};
    for (marker& each : markers_) each.event = {};
  }

  /// Before the first launch, with that device current.
  void prepare(int device) {
    device_ = device;
    for (marker& each : markers_) {
      if (each.event.get() == nullptr) each.event = make_event(cudaEventDisableTiming);
    }
  }

  /// Says that all of `launch` is on `stream`, which follows the earlier launches. If the event
  /// cannot be recorded, it waits for the stream instead, and gives the error.
  cudaError_t publish(launch_number launch, cudaStream_t stream) noexcept {
    std::unique_lock lock{mutex_};
    HEDDLE_ASSERT(launch > markers_[latest_].launch);
    const cudaError_t status = cudaEventRecord(markers_[next_].event.get(), stream);
    if (succeeded(status)) {
      latest_ = next_;
    } else {
      lock.unlock();
      succeeded(cudaStreamSynchronize(stream));
      lock.lock();
    }
    markers_[latest_].launch = launch;
    published_.notify_all();
    return status;
  }

  /// Says that nothing of `launch` was issued.
  void skip(launch_number launch) noexcept {
    const std::lock_guard lock{mutex_};
    markers_[latest_].launch = launch;
    published_.notify_all();
  }

  /// Makes later work on the stream follow the launch. It waits only for the launch to be
  /// submitted.
  void order_stream(cudaStream_t stream, launch_number launch) {
    if (known_reached(launch)) return;
    check_cuda(cudaStreamWaitEvent(stream, covering(launch).event, 0), "cudaStreamWaitEvent");
  }

  void checkpoint() override {
    const std::lock_guard lock{mutex_};
    if (known_reached(markers_[1 - latest_].launch)) next_ = 1 - latest_;
  }

private:
  /// Once the event is complete, so are the launches up to this one.
  struct marker {
    owned<cudaEvent_t> event;
    launch_number launch = 0;
  };

  /// A copy of a marker, for use outside the lock.
  struct recorded_event {
    cudaEvent_t event;
    launch_number launch;
  };

  /// The earlier marker that covers the launch, or else the latest. The caller holds the lock.
  [[nodiscard]] recorded_event earliest_from(launch_number launch) const noexcept {
    const marker& older = markers_[1 - latest_];
    const marker& chosen = older.launch >= launch ? older : markers_[latest_];
    return {chosen.event.get(), chosen.launch};
  }

  /// Waits until the launch has been submitted.
  recorded_event covering(launch_number launch) {
    refuse_in_host_node();
    std::unique_lock lock{mutex_};
    published_.wait(lock, [&] { return markers_[latest_].launch >= launch; });
    return earliest_from(launch);
  }

  void advance(launch_number launch) noexcept {
    launch_number known = completed_.load();
    while (known < launch && !completed_.compare_exchange_weak(known, launch)) {
    }
  }

  bool poll(launch_number launch) override {
    if (is_running_here()) return false;
    const cuda_guard guard{device_};
    const std::lock_guard lock{mutex_};
    const recorded_event recorded = earliest_from(launch);
    if (recorded.launch < launch) return false;
    const cudaError_t status = cudaEventQuery(recorded.event);
    if (status == cudaErrorNotReady) {
      // "Not ready" must not stay as the last error, and an error of the user's must.
      if (cudaPeekAtLastError() == status) succeeded(status);
      return false;
    }
    check_cuda(status, "a launch");
    advance(recorded.launch);
    return true;
  }

  void block(launch_number launch) override {
    const recorded_event recorded = covering(launch);
    const cuda_guard guard{device_, std::nothrow};  // a destructor must wait in any case
    check_cuda(cudaEventSynchronize(recorded.event), "a launch");
    advance(recorded.launch);
  }

  int device_ = any_device;
  std::mutex mutex_;  // guards the markers
  std::condition_variable published_;
  marker markers_[2];
  std::size_t latest_ = 0;  // the marker that was recorded last
  std::size_t next_ = 0;    // the marker that the next launch records
};

/// Makes later work on the stream follow a launch of any backend. A stream cannot wait for the CPU
/// backend, so then this thread does.
HEDDLE_NOINLINE inline void order_stream(cudaStream_t stream, timeline& progress,
                                         launch_number launch) {
  if (progress.runs_on() == processor::device) {
    static_cast<event_timeline&>(progress).order_stream(stream, launch);
  } else {
    progress.wait_for(launch);
  }
}

}  // namespace heddle::detail
