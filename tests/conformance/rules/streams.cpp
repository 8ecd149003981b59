// Streams, events, host functions and the last error.

#include "../gate.hpp"
#include "../support.hpp"

using namespace conformance;

RELIED_ON("events and the legacy stream order work", "12, 12, 12, 12") {
  const auto order = [](cudaStream_t first, cudaStream_t second, bool with_event) {
    int* value = pinned_ints();
    call{append, pinned_ints(), 0}.launch(second);  // loading a kernel may wait for other work
    must(cudaDeviceSynchronize());
    call{append_late, value, 1}.launch(first);
    if (with_event) {
      cudaEvent_t event = new_event();
      must(cudaEventRecord(event, first));
      must(cudaStreamWaitEvent(second, event));
    }
    call{append, value, 2}.launch(second);
    must(cudaStreamSynchronize(second));
    return *value;
  };
  return list{order(new_stream(), new_stream(), true),
              order(cudaStreamLegacy, new_stream(cudaStreamDefault), false),
              order(new_stream(cudaStreamDefault), cudaStreamLegacy, false),
              order(cudaStreamPerThread, cudaStreamLegacy, false)};
}

RELIED_ON("a launch returns while its host node blocks", "does not wait") { return gate{}.open(); }

RELIED_ON("a blocked host node holds up only its own stream", "12, does not wait, 123") {
  int* value = pinned_ints();
  cudaStream_t other = new_stream();
  call{append, value, 1}.launch(other);
  must(cudaStreamSynchronize(other));
  gate blocked;
  call{append, value, 3}.launch(blocked.stream());
  call{append, value, 2}.launch(other);
  must(cudaStreamSynchronize(other));
  return list{int{*value}, blocked.open(), *value};
}

RELIED_ON(
    "a query tells of pending work, and that is not an error",
    "cudaSuccess, cudaErrorNotReady, cudaErrorNotReady, cudaSuccess, does not wait, cudaSuccess") {
  cudaEvent_t event = new_event();
  const cudaError_t unrecorded = cudaEventQuery(event);
  gate blocked;
  must(cudaEventRecord(event, blocked.stream()));
  return list{unrecorded,         cudaEventQuery(event), cudaStreamQuery(blocked.stream()),
              cudaGetLastError(), blocked.open(),        cudaEventQuery(event)};
}

RELIED_ON("work and its events outlive their stream", "refused, 1, yes") {
  int* value = pinned_ints();
  cudaStream_t stream = new_stream();
  cudaEvent_t start = new_event();
  cudaEvent_t end = new_event();
  float elapsed = 0;
  const cudaError_t unrecorded = cudaEventElapsedTime(&elapsed, start, end);
  must(cudaEventRecord(start, stream));
  call{append_late, value, 1}.launch(stream);
  must(cudaEventRecord(end, stream));
  must(cudaStreamDestroy(stream));
  must(cudaEventSynchronize(end));
  must(cudaEventElapsedTime(&elapsed, start, end));
  return list{verdict(unrecorded), *value, elapsed > 0};
}

RELIED_ON("the last error belongs to one thread, and clears when read",
          "cudaErrorInvalidDevice, cudaSuccess, cudaErrorInvalidDevice, cudaSuccess") {
  must(cudaFree(nullptr));
  return list{cudaSetDevice(1000), on_other_thread([] { return cudaGetLastError(); }),
              cudaGetLastError(), cudaGetLastError()};
}

MINOR_PROBE("a host function calls CUDA", "cudaErrorNotPermitted", "heddle makes no such call") {
  expect_violation();
  cudaError_t status = cudaSuccess;
  cudaStream_t stream = new_stream();
  const cudaHostFn_t query = [](void* out) {
    *static_cast<cudaError_t*>(out) = cudaStreamQuery(cudaStreamLegacy);
  };
  must(cudaLaunchHostFunc(stream, query, &status));
  must(cudaStreamSynchronize(stream));
  return list{status};
}
