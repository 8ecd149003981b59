#include "fixture.hpp"

using namespace selftest;

TEST_CASE_METHOD(fixture, "a captured memory operation has no type, and keeps its order", "[sim]") {
  ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  sim::capture_memory_operation(stream);
  ok(launch(stream, store, &value, 1));
  ok(cudaStreamEndCapture(stream, &graph));
  std::size_t count = 1;
  ok(cudaGraphGetRootNodes(graph, &node, &count));
  cudaGraphNodeType type{};
  CHECK(cudaGraphNodeGetType(node, &type) == cudaErrorUnknown);
  CHECK(edge_count(graph) == 1);
  run(instantiate(graph));
  CHECK(value == 1);
  sim::capture_memory_operation(stream);
  CHECK(violated("not capturing"));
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
