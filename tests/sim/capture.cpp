#include <algorithm>
#include <unordered_set>

#include "runtime.hpp"

using namespace sim::detail;

namespace {

capture& healthy_capture(const stream& s) {
  require(s.capturing != nullptr, "the stream is not capturing", cudaErrorIllegalState);
  require(!s.capturing->invalidated, "the capture has failed", cudaErrorStreamCaptureInvalidated);
  return *s.capturing;
}

void extend_tail(stream& s, std::span<const cudaGraphNode_t> nodes) {
  for (cudaGraphNode_t handle : nodes) {
    if (std::ranges::find(s.capture_tail, handle) == s.capture_tail.end()) {
      s.capture_tail.push_back(handle);
    }
  }
}

stream& capturable_stream(cudaStream_t handle) {
  stream& s = find_stream(handle);
  require(s.kind != stream_kind::legacy, "the legacy stream cannot be captured",
          cudaErrorStreamCaptureUnsupported);
  require(!s.capturing, "the stream is already capturing", cudaErrorIllegalState);
  return s;
}

void begin_capture(stream& s, cudaGraph_t target, cudaStreamCaptureMode mode) {
  s.capturing = std::make_shared<capture>(capture{.id = ++state().last_handle,
                                                  .target = target,
                                                  .mode = mode,
                                                  .thread = std::this_thread::get_id(),
                                                  .members = {s.shared_from_this()}});
  state().captures.push_back(s.capturing);
}

bool all_streams_joined(const capture& c) {
  std::unordered_set<cudaGraphNode_t> joined;
  std::vector<cudaGraphNode_t> pending = c.members.front()->capture_tail;
  while (!pending.empty()) {
    const auto found = state().nodes.find(pending.back());
    pending.pop_back();
    if (found != state().nodes.end() && joined.insert(found->first).second) {
      for (const node* dependency : found->second->dependencies) {
        pending.push_back(dependency->handle);
      }
    }
  }
  return std::ranges::all_of(c.members, [&](const auto& member) {
    return std::ranges::all_of(member->capture_tail,
                               [&](cudaGraphNode_t tail) { return joined.contains(tail); });
  });
}

// A failed capture destroys its graph, even one that the caller supplied.
void discard_target(const capture& c) {
  if (state().owned_graphs.erase(c.target) == 0) {
    violate("a capture into a graph that a node owns has failed");
  }
}

void end_capture(cudaStream_t handle, cudaGraph_t* out, bool spoil) {
  if (out != nullptr) {
    *out = nullptr;
  }
  stream& s = find_stream(handle);
  require(s.capturing != nullptr, "the stream is not capturing", cudaErrorIllegalState);
  const std::shared_ptr<capture> c = s.capturing;
  if (c->members.front().get() != &s) {
    break_capture(*c, cudaErrorStreamCaptureUnmatched, "another stream began the capture");
  }
  if (c->mode != cudaStreamCaptureModeRelaxed && c->thread != std::this_thread::get_id()) {
    break_capture(*c, cudaErrorStreamCaptureWrongThread, "another thread began the capture");
  }

  const bool joined = all_streams_joined(*c);
  for (const auto& member : std::exchange(c->members, {})) {
    member->capturing = nullptr;
    member->capture_tail.clear();
  }
  std::erase(state().captures, c);
  if (spoil || c->invalidated || !joined) {
    discard_target(*c);
  }
  require(!spoil && !c->invalidated, "the capture has failed", cudaErrorStreamCaptureInvalidated);
  require(joined, "a forked stream was not joined", cudaErrorStreamCaptureUnjoined);
  if (out != nullptr) {
    *out = c->target;
  }
}

cudaStreamCaptureStatus capture_status(const stream& s) {
  const auto blocks_legacy = [&](const auto& c) {
    return std::ranges::any_of(c->members, [&](const auto& member) {
      return member->kind == stream_kind::blocking && member->device == s.device;
    });
  };
  require(s.kind != stream_kind::legacy || std::ranges::none_of(state().captures, blocks_legacy),
          "a blocking stream is capturing", cudaErrorStreamCaptureImplicit);
  if (!s.capturing) {
    return cudaStreamCaptureStatusNone;
  }
  return s.capturing->invalidated ? cudaStreamCaptureStatusInvalidated
                                  : cudaStreamCaptureStatusActive;
}

template <class T>
void set_if_wanted(T* out, std::type_identity_t<T> value) {
  if (out != nullptr) {
    *out = value;
  }
}

}  // namespace

namespace sim::detail {

void break_capture(capture& c, cudaError_t code, const char* reason) {
  c.invalidated = true;
  refuse(code, reason);
}

void capture_operation(stream& s, operation_ptr op) {
  graph& target = find_graph(healthy_capture(s).target);
  auto dependencies = find_dependencies(target, s.capture_tail.data(), s.capture_tail.size());
  s.capture_tail = {add_node(target, std::move(dependencies), std::move(op)).handle};
}

void capture_wait(stream& s, const event& e) {
  const std::shared_ptr<capture> theirs = e.captured ? e.captured_in.lock() : nullptr;
  if (s.capturing) {
    capture& mine = healthy_capture(s);
    if (!theirs) {
      break_capture(mine, cudaErrorStreamCaptureIsolation, "the event is not of this capture");
    }
    if (theirs != s.capturing) {
      theirs->invalidated = true;
      break_capture(mine, cudaErrorStreamCaptureMerge, "the event is of another capture");
    }
  } else {
    require(theirs != nullptr, "the event was last recorded in a capture that has ended",
            cudaErrorCapturedEvent);
    if (s.kind == stream_kind::legacy) {
      break_capture(*theirs, cudaErrorStreamCaptureImplicit,
                    "the legacy stream cannot be captured");
    }
    s.capturing = theirs;
    theirs->members.push_back(s.shared_from_this());
  }
  extend_tail(s, e.capture_tail);
}

void require_not_capturing(stream& s) {
  if (s.capturing) {
    break_capture(*s.capturing, cudaErrorStreamCaptureUnsupported, "the stream is capturing");
  }
  require_no_implicit_capture(s);
}

void require_no_implicit_capture(const stream& s) {
  if (s.kind != stream_kind::legacy) {
    return;
  }
  for (const auto& c : state().captures) {
    for (const auto& member : c->members) {
      if (member->kind == stream_kind::blocking && member->device == s.device) {
        break_capture(*c, cudaErrorStreamCaptureImplicit, "a blocking stream is capturing");
      }
    }
  }
}

void require_safe_in_capture() {
  const cudaStreamCaptureMode mine = this_thread().capture_mode;
  if (mine == cudaStreamCaptureModeRelaxed) {
    return;
  }
  for (const auto& c : state().captures) {
    const bool banned =
        c->thread == std::this_thread::get_id()
            ? c->mode != cudaStreamCaptureModeRelaxed
            : c->mode == cudaStreamCaptureModeGlobal && mine == cudaStreamCaptureModeGlobal;
    if (banned) {
      break_capture(*c, cudaErrorStreamCaptureUnsupported, "a capture's mode bans this call");
    }
  }
}

}  // namespace sim::detail

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return api(__func__, [&] {
    stream& s = capturable_stream(handle);
    begin_capture(s, publish(std::make_unique<graph>()), mode);
  });
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t handle, cudaGraph_t target,
                                          const cudaGraphNode_t* dependencies,
                                          const cudaGraphEdgeData* edge_data, std::size_t count,
                                          cudaStreamCaptureMode mode) {
  return api(__func__, [&] {
    stream& s = capturable_stream(handle);
    require_default_edges(edge_data, count);
    find_dependencies(find_graph(target), dependencies, count);
    begin_capture(s, target, mode);
    extend_tail(s, {dependencies, count});
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* out) {
  return api(
      __func__, [&] { end_capture(handle, out, false); }, [&] { end_capture(handle, out, true); });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return api(__func__, [&] { std::swap(required(mode), this_thread().capture_mode); });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, cudaStreamCaptureStatus* status) {
  return api(__func__, [&] { required(status) = capture_status(find_stream(handle)); });
}

cudaError_t SIM_WITH_EDGE_DATA(cudaStreamGetCaptureInfo,
                               _v3)(cudaStream_t handle, cudaStreamCaptureStatus* status,
                                    unsigned long long* id, cudaGraph_t* target,
                                    const cudaGraphNode_t** dependencies,
                                    const cudaGraphEdgeData** edge_data, std::size_t* count) {
  return api(__func__, [&] {
    const stream& s = find_stream(handle);
    required(status) = capture_status(s);
    if (*status != cudaStreamCaptureStatusActive) {
      return;
    }
    thread_local std::vector<cudaGraphEdgeData> default_edges;
    default_edges.resize(s.capture_tail.size());
    set_if_wanted(id, s.capturing->id);
    set_if_wanted(target, s.capturing->target);
    set_if_wanted(dependencies, s.capture_tail.data());
    set_if_wanted(edge_data, default_edges.data());
    set_if_wanted(count, s.capture_tail.size());
  });
}

cudaError_t SIM_WITH_EDGE_DATA(cudaStreamUpdateCaptureDependencies,
                               _v2)(cudaStream_t handle, cudaGraphNode_t* dependencies,
                                    const cudaGraphEdgeData* edge_data, std::size_t count,
                                    unsigned flags) {
  return api(__func__, [&] {
    stream& s = find_stream(handle);
    require(flags <= cudaStreamSetCaptureDependencies, "unknown flags");
    require_default_edges(edge_data, count);
    find_dependencies(find_graph(healthy_capture(s).target), dependencies, count);
    // The array may be the one that cudaStreamGetCaptureInfo gave out.
    const std::vector<cudaGraphNode_t> given(dependencies, dependencies + count);
    if (flags == cudaStreamSetCaptureDependencies) {
      s.capture_tail.clear();
    }
    extend_tail(s, given);
  });
}
