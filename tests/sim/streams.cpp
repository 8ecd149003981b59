#include "streams.hpp"

#include <algorithm>

#include "runtime.hpp"

using namespace sim::detail;

namespace {

constexpr int greatest_priority = -5;

std::shared_ptr<stream> new_stream(stream_kind kind) {
  auto s = std::make_shared<stream>();
  s->kind = kind;
  s->device = this_thread().device;
  return s;
}

void create_stream(cudaStream_t* out, unsigned flags, int priority) {
  cudaStream_t& handle = required(out);
  require(flags == cudaStreamDefault || flags == cudaStreamNonBlocking, "unknown stream flags");
  auto s =
      new_stream(flags == cudaStreamDefault ? stream_kind::blocking : stream_kind::non_blocking);
  s->priority = std::clamp(priority, greatest_priority, 0);
  handle = new_handle<cudaStream_t>();
  state().streams[handle] = std::move(s);
}

/// What a synchronisation or query of the stream covers.
std::vector<milestone_ptr> outstanding_work(cudaStream_t handle) {
  stream& s = find_stream(handle);
  require_not_capturing(s);
  require_safe_in_capture();
  std::vector<milestone_ptr> points;
  if (s.kind == stream_kind::legacy) {
    points = implicit_waits(s);
  }
  points.push_back(s.queue.empty() ? nullptr : s.queue.back().done);
  return points;
}

}  // namespace

namespace sim::detail {

stream& find_stream(cudaStream_t handle) {
  const bool per_thread = handle == cudaStreamPerThread;
  if (!per_thread && handle != nullptr && handle != cudaStreamLegacy) {
    return *find_handle(state().streams, handle, "a destroyed stream is used");
  }
  const auto thread = per_thread ? std::this_thread::get_id() : std::thread::id{};
  auto& s = state().built_in_streams[{thread, this_thread().device}];
  if (!s) {
    s = new_stream(per_thread ? stream_kind::blocking : stream_kind::legacy);
  }
  return *s;
}

milestone_ptr submit(stream& s, operation_ptr op) {
  if (s.capturing) {
    capture_operation(s, std::move(op));
    return nullptr;
  }
  require_no_implicit_capture(s);
  work item;
  item.op = std::move(op);
  return enqueue(s, std::move(item));
}

}  // namespace sim::detail

cudaError_t cudaStreamCreate(cudaStream_t* out) {
  return api(__func__, [&] { create_stream(out, cudaStreamDefault, 0); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* out, unsigned flags) {
  return api(__func__, [&] { create_stream(out, flags, 0); });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* out, unsigned flags, int priority) {
  return api(__func__, [&] { create_stream(out, flags, priority); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return api(__func__, [&] {
    if (least != nullptr) {
      *least = 0;
    }
    if (greatest != nullptr) {
      *greatest = greatest_priority;
    }
  });
}

// Work that is queued still runs.
cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  return unstoppable_api(__func__, [&] {
    const auto& s =
        find_handle(state().streams, handle, "a destroyed or built-in stream is destroyed");
    if (s->capturing && s->capturing->members.front() == s) {
      violate("a stream is destroyed before its capture ends");
    }
    state().streams.erase(handle);
  });
}

cudaError_t cudaStreamGetFlags(cudaStream_t handle, unsigned* flags) {
  return api(__func__, [&] {
    const bool non_blocking = find_stream(handle).kind == stream_kind::non_blocking;
    required(flags) = non_blocking ? cudaStreamNonBlocking : cudaStreamDefault;
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t handle, int* priority) {
  return api(__func__, [&] { required(priority) = find_stream(handle).priority; });
}

#if CUDART_VERSION >= 12080
cudaError_t cudaStreamGetDevice(cudaStream_t handle, int* device) {
  return api(__func__, [&] { required(device) = find_stream(handle).device; });
}
#endif

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return unstoppable_api(__func__, [&] {
    for (const milestone_ptr& point : outstanding_work(handle)) {
      wait_for(point);
    }
  });
}

// "Not ready" is an answer, so it does not become the last error.
cudaError_t cudaStreamQuery(cudaStream_t handle) {
  bool ready = true;
  const cudaError_t status = api(
      __func__, [&] { ready = std::ranges::all_of(outstanding_work(handle), sim::detail::poll); });
  return ready ? status : cudaErrorNotReady;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void* data) {
  return api(__func__, [&] {
    const cudaHostNodeParams params{function, data};
    submit(find_stream(handle), host_operation(&params));
  });
}
