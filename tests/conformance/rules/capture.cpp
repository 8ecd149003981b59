// Stream capture, and what other calls may do meanwhile.

#include <functional>

#include "../support.hpp"

#ifndef __CUDACC__
#include "sim/sim.hpp"
#endif

using namespace conformance;

namespace {

/// Captures a fork into `side`, which is not joined yet.
void begin_fork(cudaStream_t stream, cudaStream_t side, int* values) {
  cudaEvent_t event = new_event();
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  call{append, values, 1}.launch(stream);
  must(cudaEventRecord(event, stream));
  must(cudaStreamWaitEvent(side, event));
  call{append, values, 2}.launch(side);
  call{append, values + 1, 4}.launch(stream);
}

/// Tells the error of a call during a capture of a blocking stream, if that invalidates the capture
/// and ending it makes the stream usable again.
std::string spoiling_error(const std::function<cudaError_t(cudaStream_t, cudaEvent_t)>& spoil) {
  cudaStream_t stream = new_stream(cudaStreamDefault);
  cudaEvent_t event = new_event();
  must(cudaEventRecord(event, stream));
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  const cudaError_t error = spoil(stream, event);
  cudaGraph_t graph = nullptr;
  const cudaError_t ended = cudaStreamEndCapture(stream, &graph);
  must(cudaStreamSynchronize(stream));
  const bool spoiled = ended == cudaErrorStreamCaptureInvalidated && graph == nullptr;
  return spoiled ? std::to_string(error) : "capture ends with " + std::to_string(ended);
}

using cuda_call = std::function<cudaError_t()>;

/// Makes a call during a capture. Tells "ok" if both succeed, and "banned" if both fail.
std::string during_capture(cudaStreamCaptureMode capture_mode, cudaStreamCaptureMode call_mode,
                           bool from_other_thread, const cuda_call& make_call) {
  cudaStream_t stream = new_stream();
  must(cudaStreamBeginCapture(stream, capture_mode));
  const auto in_mode = [&] {
    must(cudaThreadExchangeStreamCaptureMode(&call_mode));
    const cudaError_t status = make_call();
    must(cudaThreadExchangeStreamCaptureMode(&call_mode));
    return status;
  };
  const cudaError_t called = from_other_thread ? on_other_thread(in_mode) : in_mode();
  cudaGraph_t graph = nullptr;
  const cudaError_t ended = cudaStreamEndCapture(stream, &graph);
  if ((called == cudaSuccess) == (ended == cudaSuccess)) {
    return called == cudaSuccess ? "ok" : "banned";
  }
  return "call " + std::to_string(called) + " and capture " + std::to_string(ended);
}

/// Makes, each during a global capture of its own: cudaFree, cudaFreeHost, cudaMallocAsync,
/// cudaFreeAsync, an event query, an event and a stream synchronisation, an instantiation, an
/// upload and the destruction of an exec.
std::string unsafe_calls(cudaStreamCaptureMode call_mode, bool from_other_thread) {
  skip_unless(device_attribute(cudaDevAttrMemoryPoolsSupported) != 0, "there are no memory pools");
  cudaStream_t stream = new_stream();
  cudaEvent_t event = new_event();
  cudaGraph_t graph = new_graph();
  call{store, device_ints(), 1}.add_to(graph);
  cudaGraphExec_t exec = instantiate(graph);
  int* device = device_ints();
  int* pinned = pinned_ints();
  void* pooled = nullptr;
  void* more = nullptr;
  must(cudaMallocAsync(&pooled, 4, stream));
  must(cudaEventRecord(event, stream));
  must(cudaStreamSynchronize(stream));
  const std::array<cuda_call, 10> calls{[&] { return cudaFree(device); },
                                        [&] { return cudaFreeHost(pinned); },
                                        [&] { return cudaMallocAsync(&more, 4, stream); },
                                        [&] { return cudaFreeAsync(pooled, stream); },
                                        [&] { return cudaEventQuery(event); },
                                        [&] { return cudaEventSynchronize(event); },
                                        [&] { return cudaStreamSynchronize(stream); },
                                        [&] { return try_instantiate(graph); },
                                        [&] { return cudaGraphUpload(exec, stream); },
                                        [&] { return cudaGraphExecDestroy(exec); }};
  list outcome;
  for (const cuda_call& one : calls) {
    outcome.add(during_capture(cudaStreamCaptureModeGlobal, call_mode, from_other_thread, one));
  }
  return outcome;
}

}  // namespace

RELIED_ON("a capture forks and joins through events, and runs nothing", "0, 4, 123, 4") {
  int* values = pinned_ints(2);
  cudaStream_t stream = new_stream();
  cudaStream_t side = new_stream();
  cudaEvent_t event = new_event();
  begin_fork(stream, side, values);
  must(cudaEventRecord(event, side));
  must(cudaStreamWaitEvent(stream, event));
  call{append, values, 3}.launch(stream);
  cudaGraph_t graph = nullptr;
  must(cudaStreamEndCapture(stream, &graph));
  must(cudaDeviceSynchronize());
  const int before = values[0];
  run(instantiate(graph));
  return list{before, edge_count(graph), values[0], values[1]};
}

MINOR_PROBE("a capture ends with a fork not joined, on the fork, or on another thread",
            "904, 903, 908", "the simulator gives other error codes") {
  int* values = pinned_ints(2);
  const std::array streams{new_stream(), new_stream(), new_stream(), new_stream(), new_stream()};
  cudaGraph_t graph = nullptr;
  const auto end = [&](std::size_t index) {
    return int{cudaStreamEndCapture(streams[index], &graph)};
  };
  begin_fork(streams[0], streams[1], values);
  list outcome{end(0)};
  begin_fork(streams[2], streams[3], values);
  outcome.add(end(3));
  must(cudaStreamBeginCapture(streams[4], cudaStreamCaptureModeGlobal));
  outcome.add(on_other_thread([&] { return end(4); }));
  return outcome;
}

RELIED_ON("waiting for a capturing stream spoils the capture, and the stream recovers", "900") {
  return spoiling_error(
      [](cudaStream_t stream, cudaEvent_t) { return cudaStreamSynchronize(stream); });
}

MINOR_PROBE(
    "a capture is spoiled by a device synchronisation, the legacy stream, an uncaptured event, "
    "a query of a captured event, and an event of another capture",
    "900, 906, 905, 907, 902", "the simulator is too strict, or gives other error codes") {
  int* value = pinned_ints();
  cudaStream_t other = new_stream();
  const auto query_captured = [](cudaStream_t stream, cudaEvent_t event) {
    must(cudaEventRecord(event, stream));
    return cudaEventQuery(event);
  };
  const auto merge = [&](cudaStream_t stream, cudaEvent_t event) {
    must(cudaStreamBeginCapture(other, cudaStreamCaptureModeRelaxed));
    must(cudaEventRecord(event, other));
    const cudaError_t status = cudaStreamWaitEvent(stream, event);
    cudaGraph_t ignored = nullptr;
    cudaStreamEndCapture(other, &ignored);
    return status;
  };
  return list{spoiling_error([](cudaStream_t, cudaEvent_t) { return cudaDeviceSynchronize(); }),
              spoiling_error([&](cudaStream_t, cudaEvent_t) {
                return call{store, value, 1}.try_launch(nullptr);
              }),
              spoiling_error(
                  [](cudaStream_t s, cudaEvent_t event) { return cudaStreamWaitEvent(s, event); }),
              spoiling_error(query_captured), spoiling_error(merge)};
}

MINOR_PROBE("a capture's mode says which threads may call cudaMalloc",
            "banned, banned, banned, ok, ok, refused", "the simulator's capture modes are wrong") {
  const auto allocate = [](cudaStreamCaptureMode mode, bool from_other_thread) {
    void* memory = nullptr;
    return during_capture(mode, cudaStreamCaptureModeGlobal, from_other_thread,
                          [&] { return cudaMalloc(&memory, 4); });
  };
  return list{allocate(cudaStreamCaptureModeGlobal, false),
              allocate(cudaStreamCaptureModeGlobal, true),
              allocate(cudaStreamCaptureModeThreadLocal, false),
              allocate(cudaStreamCaptureModeThreadLocal, true),
              allocate(cudaStreamCaptureModeRelaxed, false),
              verdict(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal))};
}

RELIED_ON("unsafe calls in relaxed mode leave this thread's global capture valid",
          "ok, ok, ok, ok, ok, ok, ok, ok, ok, ok") {
  return unsafe_calls(cudaStreamCaptureModeRelaxed, false);
}

RELIED_ON("unsafe calls in relaxed mode leave another thread's global capture valid",
          "ok, ok, ok, ok, ok, ok, ok, ok, ok, ok") {
  return unsafe_calls(cudaStreamCaptureModeRelaxed, true);
}

MINOR_PROBE("unsafe calls in the default mode break a global capture",
            "banned, banned, banned, banned, banned, banned, banned, banned, banned, banned",
            "heddle makes these calls in relaxed mode") {
  return unsafe_calls(cudaStreamCaptureModeGlobal, false);
}

RELIED_ON("nodes are spliced into a capture at its tail", "1 event record + 3 kernel, 3, 123") {
  int* value = pinned_ints();
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = capture(stream, [&] {
    call{append, value, 1}.launch(stream);
    cudaStreamCaptureStatus status{};
    cudaGraph_t target = nullptr;
    const cudaGraphNode_t* tail = nullptr;
    std::size_t count = 0;
    must(cudaStreamGetCaptureInfo(stream, &status, nullptr, &target, &tail, NO_EDGE_DATA & count));
    cudaGraphNode_t node = call{append, value, 2}.add_to(target, {tail, tail + count});
    must(cudaStreamUpdateCaptureDependencies(stream, &node, NO_EDGE_DATA 1,
                                             cudaStreamSetCaptureDependencies));
    call{append, value, 3}.launch(stream);
    must(cudaEventRecordWithFlags(new_event(), stream, cudaEventRecordExternal));
  });
  run(instantiate(graph));
  return list{node_types(graph), edge_count(graph), *value};
}

MINOR_PROBE("the runtime is asked for the type of a captured stream memory operation",
            "cudaErrorUnknown", "heddle takes such a node for one of another kind") {
  cudaStream_t stream = new_stream();
#ifdef __CUDACC__
  const auto address = reinterpret_cast<CUdeviceptr>(device_ints());
  cudaGraph_t graph =
      capture(stream, [&] { must(DRIVER(cuStreamWriteValue32)(stream, address, 1, 0)); });
#else
  cudaGraph_t graph = capture(stream, [&] { sim::capture_memory_operation(stream); });
#endif
  cudaGraphNodeType type{};
  return list{cudaGraphNodeGetType(nodes_of(graph).at(0), &type)};
}
