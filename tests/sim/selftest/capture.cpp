#include <future>

#include "fixture.hpp"

using namespace selftest;

namespace {

cudaError_t try_malloc() {
  void* memory = nullptr;
  return cudaMalloc(&memory, 4);
}

cudaError_t malloc_during_capture(cudaStreamCaptureMode mode, bool on_other_thread) {
  const fixture f;
  ok(cudaStreamBeginCapture(f.stream, mode));
  return std::async(on_other_thread ? std::launch::async : std::launch::deferred, try_malloc).get();
}

}  // namespace

TEST_CASE_METHOD(fixture, "a capture forks and joins through events", "[sim]") {
  cudaStream_t side = new_stream();
  cudaEvent_t event = new_event();
  ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  ok(launch(stream, append, &value, 1));
  ok(cudaEventRecord(event, stream));
  ok(cudaStreamWaitEvent(side, event));
  ok(launch(side, append, &value, 2));
  ok(launch(stream, append, &value, 2));
  SECTION("joined") {
    ok(cudaEventRecord(event, side));
    ok(cudaStreamWaitEvent(stream, event));
    ok(launch(stream, append, &value, 3));
    ok(cudaStreamEndCapture(stream, &graph));
    CHECK(sim::pending_work() == 0);
    CHECK(edge_count(graph) == 4);
    run(instantiate(graph));
    CHECK(value == 1223);
  }
  SECTION("unjoined") {
    CHECK(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureUnjoined);
    CHECK(graph == nullptr);
  }
  SECTION("ended on the fork") {
    CHECK(cudaStreamEndCapture(side, &graph) == cudaErrorStreamCaptureUnmatched);
  }
}

TEST_CASE_METHOD(fixture, "an invalid call spoils a capture until it ends", "[sim]") {
  stream = new_stream(cudaStreamDefault);
  cudaEvent_t event = new_event();
  ok(cudaEventRecord(event, stream));
  const sim::handle_counts before = sim::live();
  ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  SECTION("stream sync") {
    CHECK(cudaStreamSynchronize(stream) == cudaErrorStreamCaptureUnsupported);
  }
  SECTION("device sync") { CHECK(cudaDeviceSynchronize() == cudaErrorStreamCaptureUnsupported); }
  SECTION("legacy stream") {
    CHECK(launch(nullptr, store, &value, 1) == cudaErrorStreamCaptureImplicit);
  }
  SECTION("uncaptured event") {
    CHECK(cudaStreamWaitEvent(stream, event) == cudaErrorStreamCaptureIsolation);
  }
  SECTION("query of a captured event") {
    ok(cudaEventRecord(event, stream));
    CHECK(cudaEventQuery(event) == cudaErrorCapturedEvent);
  }
  SECTION("event of another capture") {
    ok(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeRelaxed));
    ok(cudaEventRecord(event, cudaStreamPerThread));
    CHECK(cudaStreamWaitEvent(stream, event) == cudaErrorStreamCaptureMerge);
    CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph) != cudaSuccess);
  }
  cudaStreamCaptureStatus status{};
  ok(cudaStreamIsCapturing(stream, &status));
  CHECK(status == cudaStreamCaptureStatusInvalidated);
  CHECK(launch(stream, store, &value, 1) == cudaErrorStreamCaptureInvalidated);
  CHECK(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
  CHECK(graph == nullptr);
  CHECK(sim::live() == before);
  CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
}

TEST_CASE("the mode says which threads may make unsafe calls", "[sim]") {
  constexpr cudaError_t banned = cudaErrorStreamCaptureUnsupported;
  CHECK(malloc_during_capture(cudaStreamCaptureModeGlobal, false) == banned);
  CHECK(malloc_during_capture(cudaStreamCaptureModeGlobal, true) == banned);
  CHECK(malloc_during_capture(cudaStreamCaptureModeThreadLocal, false) == banned);
  CHECK(malloc_during_capture(cudaStreamCaptureModeThreadLocal, true) == cudaSuccess);
  CHECK(malloc_during_capture(cudaStreamCaptureModeRelaxed, false) == cudaSuccess);

  fixture f;
  CHECK(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal) == banned);
  ok(cudaStreamBeginCapture(f.stream, cudaStreamCaptureModeGlobal));
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  ok(cudaThreadExchangeStreamCaptureMode(&mode));
  CHECK(mode == cudaStreamCaptureModeGlobal);
  CHECK(try_malloc() == cudaSuccess);
  CHECK(std::async(std::launch::async, cudaStreamEndCapture, f.stream, &f.graph).get() ==
        cudaErrorStreamCaptureWrongThread);
}

TEST_CASE_METHOD(fixture, "nodes are spliced into a capture at its tail", "[sim]") {
  ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  ok(launch(stream, append, &value, 1));
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* tail = nullptr;
  std::size_t count = 0;
  ok(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &tail,
                              SELFTEST_NO_EDGE_DATA & count));
  node = add_kernel(graph, {tail, tail + count}, append, &value, 2);
  ok(cudaStreamUpdateCaptureDependencies(stream, &node, SELFTEST_NO_EDGE_DATA 1,
                                         cudaStreamSetCaptureDependencies));
  ok(launch(stream, append, &value, 3));
  ok(cudaEventRecordWithFlags(new_event(), stream, cudaEventRecordExternal));
  ok(cudaStreamEndCapture(stream, &graph));
  CHECK(node_count(graph) == 4);
  CHECK(edge_count(graph) == 3);
  run(instantiate(graph));
  CHECK(value == 123);
}

TEST_CASE_METHOD(fixture, "a failed capture destroys the graph that it captures into", "[sim]") {
  ok(cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0,
                                   cudaStreamCaptureModeGlobal));
  cudaGraph_t ended = graph;
  sim::fail_call("cudaStreamEndCapture");
  CHECK(cudaStreamEndCapture(stream, &ended) == cudaErrorUnknown);
  CHECK(ended == nullptr);
  CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
  CHECK(cudaGraphDestroy(graph) != cudaSuccess);
  CHECK(violated("destroyed graph"));
}
