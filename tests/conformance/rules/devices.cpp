// Contexts, and several GPUs.

#include "../support.hpp"

using namespace conformance;

namespace {

bool context_exists(int ordinal) {
  CUdevice device = 0;
  unsigned flags = 0;
  int active = 0;
  must(DRIVER(cuDeviceGet)(&device, ordinal));
  must(DRIVER(cuDevicePrimaryCtxGetState)(device, &flags, &active));
  return active != 0;
}

int current_device() {
  int device = -1;
  must(cudaGetDevice(&device));
  return device;
}

/// Looks the driver's calls up beforehand, so that only their own effects count.
class device_visitor {
public:
  /// Uses a device inside a pushed context. Tells the runtime's device before, inside and after,
  /// and whether the thread then has a context.
  [[nodiscard]] std::string visit(int ordinal) const {
    const int before = current_device();
    CUdevice device = 0;
    CUcontext context = nullptr;
    must(get_(&device, ordinal));
    must(retain_(&context, device));
    must(push_(context));
    const int inside = current_device();
    cudaStream_t stream = new_stream();
    call{store, device_ints(), 1}.launch(stream);
    must(cudaStreamSynchronize(stream));
    must(pop_(&context));
    must(release_(device));
    must(current_(&context));
    return list{before, inside, current_device(), context != nullptr};
  }

  [[nodiscard]] std::string visit_from_new_thread(int ordinal) const {
    return on_other_thread([&] { return visit(ordinal); });
  }

private:
  decltype(&cuDeviceGet) get_ = DRIVER(cuDeviceGet);
  decltype(&cuDevicePrimaryCtxRetain) retain_ = DRIVER(cuDevicePrimaryCtxRetain);
  decltype(&cuDevicePrimaryCtxRelease) release_ = DRIVER(cuDevicePrimaryCtxRelease);
  decltype(&cuCtxPushCurrent) push_ = DRIVER(cuCtxPushCurrent);
  decltype(&cuCtxPopCurrent) pop_ = DRIVER(cuCtxPopCurrent);
  decltype(&cuCtxGetCurrent) current_ = DRIVER(cuCtxGetCurrent);
};

}  // namespace

NOTE("versions and attributes") {
  int driver = 0;
  int count = 0;
  must(cudaDriverGetVersion(&driver));
  must(cudaGetDeviceCount(&count));
  const auto attribute = [](const char* name, cudaDeviceAttr id) {
    return name + std::to_string(device_attribute(id));
  };
  return list{
      "toolkit " + std::to_string(CUDART_VERSION),
      "driver " + std::to_string(driver),
      "devices " + std::to_string(count),
      attribute("sm_", cudaDevAttrComputeCapabilityMajor) +
          attribute("", cudaDevAttrComputeCapabilityMinor),
      attribute("pageable memory access ", cudaDevAttrPageableMemoryAccess),
      attribute("through host page tables ", cudaDevAttrPageableMemoryAccessUsesHostPageTables),
      attribute("memory pools ", cudaDevAttrMemoryPoolsSupported)};
}

RELIED_ON("the runtime works in a pushed primary context, which outlives its release",
          "0, 0, 0, no, 5") {
  int* value = device_ints();
  call{store, value, 5}.launch(nullptr);
  return list{device_visitor{}.visit_from_new_thread(0), read_int(value)};
}

RELIED_ON("a new thread that pushes and pops device 1 makes no context on device 0",
          "0, 1, 0, no, no") {
  require_two_devices();
  must(cudaSetDevice(1));
  return list{device_visitor{}.visit_from_new_thread(1), context_exists(0)};
}

RELIED_ON("a pop restores the runtime's device", "1, 0, 1, yes") {
  require_two_devices();
  must(cudaSetDevice(1));
  return device_visitor{}.visit(0);
}

PROBE("queries of devices and entry points make no context, and a new capture mode does", "no, yes",
      "a thread that only asks about devices may make a context on device 0") {
  current_device();
  device_attribute(cudaDevAttrWarpSize);
  const bool after_queries = context_exists(0);
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  must(cudaThreadExchangeStreamCaptureMode(&mode));
  return list{after_queries, context_exists(0)};
}

MINOR_PROBE("streams, events and execs stay on their device", "refused, refused, refused, refused",
            "heddle makes the device current first") {
  require_two_devices();
  int* value = pinned_ints();
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node = call{store, value, 1}.add_to(graph);
  cudaGraphExec_t exec = instantiate(graph);
  must(cudaSetDevice(1));
  return list{verdict(call{store, value, 1}.try_launch(stream)),
              verdict(cudaEventRecord(new_event(), stream)),
              verdict(cudaGraphLaunch(exec, nullptr)),
              verdict(call{store, value, 2}.patch(exec, node))};
}

RELIED_ON("another device's memory has a device pointer only with peer access", "0, no, yes") {
  require_two_devices();
  int can = 0;
  must(cudaDeviceCanAccessPeer(&can, 1, 0));
  skip_unless(can != 0, "the GPUs are not peers");
  int* remote = device_ints();
  must(cudaSetDevice(1));
  cudaPointerAttributes before{};
  cudaPointerAttributes after{};
  must(cudaPointerGetAttributes(&before, remote));
  must(cudaDeviceEnablePeerAccess(0, 0));
  must(cudaPointerGetAttributes(&after, remote));
  return list{before.device, before.devicePointer != nullptr, after.devicePointer == remote};
}

RELIED_ON("a memcpy node copies a pool's memory to another device, without peer access", "7") {
  require_two_devices();
  must(cudaSetDevice(1));
  int* remote = device_ints();
  must(cudaSetDevice(0));
  cudaStream_t stream = new_stream();
  int* pooled = nullptr;
  must(cudaMallocAsync(&pooled, sizeof(int), stream));
  call{store, pooled, 7}.launch(stream);
  must(cudaStreamSynchronize(stream));
  cudaGraph_t graph = new_graph();
  add_copy(graph, remote, pooled);
  run(instantiate(graph));
  return list{read_int(remote)};
}
