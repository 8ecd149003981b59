#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>

#include <heddle/cuda/host/driver.hpp>
#include <heddle/sync/timeline.hpp>

namespace heddle::detail {

/// Follows launches with two events. One is recorded after every launch; a checkpoint makes them
/// trade roles, so that an earlier launch can be seen to end while later ones keep coming.
class event_timeline final : public timeline {
public:
  event_timeline() = default;
  event_timeline(const event_timeline&) = delete;
  event_timeline& operator=(const event_timeline&) = delete;

  /// Any thread that has asked about a launch may be the last to let go of this.
  ~event_timeline() override {
    const cuda_scope scope{device_, std::nothrow};
    for (marker& each : markers_) each.event = {};
  }

  /// Before the first launch, with that device current.
  void prepare(int device) {
    device_ = device;
    for (marker& each : markers_) {
      if (each.event.get() == nullptr) each.event = make_event(cudaEventDisableTiming);
    }
  }

  /// Says that all of `launch` is on `stream`, which follows the earlier launches.
  cudaError_t publish(launch_number launch, cudaStream_t stream) noexcept {
    std::unique_lock lock{mutex_};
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

  void order_stream(void* stream, launch_number launch) override {
    if (known_reached(launch)) return;
    check_cuda(cudaStreamWaitEvent(static_cast<cudaStream_t>(stream), covering(launch).event, 0),
               "cudaStreamWaitEvent");
  }

  void checkpoint() override {
    const std::lock_guard lock{mutex_};
    if (known_reached(markers_[1 - latest_].launch)) next_ = 1 - latest_;
  }

private:
  struct marker {
    owned<cudaEvent_t> event;
    launch_number launch = 0;
  };

  struct sighting {
    cudaEvent_t event;
    launch_number launch;
  };

  [[nodiscard]] sighting earliest_from(launch_number launch) const noexcept {
    const marker& older = markers_[1 - latest_];
    const marker& chosen = older.launch >= launch ? older : markers_[latest_];
    return {chosen.event.get(), chosen.launch};
  }

  sighting covering(launch_number launch) {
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
    if (runs_here()) return false;
    const cuda_scope scope{device_};
    const std::lock_guard lock{mutex_};
    const sighting seen = earliest_from(launch);
    if (seen.launch < launch) return false;
    const cudaError_t status = cudaEventQuery(seen.event);
    if (status == cudaErrorNotReady) {
      if (cudaPeekAtLastError() == status) succeeded(status);
      return false;
    }
    check_cuda(status, "a launch");
    advance(seen.launch);
    return true;
  }

  void block(launch_number launch) override {
    const sighting seen = covering(launch);
    const cuda_scope scope{device_, std::nothrow};  // a destructor must wait in any case
    check_cuda(cudaEventSynchronize(seen.event), "a launch");
    advance(seen.launch);
  }

  int device_ = any_device;
  std::mutex mutex_;
  std::condition_variable published_;
  marker markers_[2];
  std::size_t latest_ = 0;
  std::size_t next_ = 0;
};

}  // namespace heddle::detail
