// Allocation, copies and memsets outside graphs.

#include <chrono>

#include "../gate.hpp"
#include "../support.hpp"

using namespace conformance;

namespace {

CUresult query_buffer_id(const void* address, unsigned long long& id) {
  return DRIVER(cuPointerGetAttribute)(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID,
                                       reinterpret_cast<CUdeviceptr>(address));
}

unsigned long long buffer_id(const void* address) {
  unsigned long long id = 0;
  must(query_buffer_id(address, id));
  return id;
}

constexpr std::chrono::milliseconds short_patience{200};

template <class Code>
std::string time_beside_gate(const char* name, Code code) {
  gate blocked{short_patience};
  const auto start = std::chrono::steady_clock::now();
  code();
  const auto elapsed = std::chrono::steady_clock::now() - start;
  return name + (' ' + std::to_string(elapsed / std::chrono::microseconds{1})) + " us (" +
         blocked.open() + ')';
}

}  // namespace

RELIED_ON("a pointer tells its kind of memory", "yes, yes, yes, yes") {
  const auto is = [](const void* address, cudaMemoryType type) {
    cudaPointerAttributes attributes{};
    must(cudaPointerGetAttributes(&attributes, address));
    return attributes.type == type;
  };
  int* managed = nullptr;
  must(cudaMallocManaged(&managed, sizeof(int)));
  const std::vector<int> pageable(1);
  return list{is(device_ints(4) + 3, cudaMemoryTypeDevice), is(pinned_ints(), cudaMemoryTypeHost),
              is(managed, cudaMemoryTypeManaged), is(pageable.data(), cudaMemoryTypeUnregistered)};
}

RELIED_ON("each allocation has its own buffer id, also at an address that recurs",
          "yes, yes, yes, yes") {
  list outcome;
  for (const std::size_t count : {std::size_t{4}, std::size_t{4} << 20U}) {
    device_ints(count);  // a neighbour, which may keep the same pages mapped
    int* first = device_ints(count);
    const unsigned long long id = buffer_id(first);
    outcome.add(buffer_id(first + count - 1) == id);
    must(cudaFree(first));
    outcome.add(buffer_id(device_ints(count)) != id);
  }
  return outcome;
}

RELIED_ON("only a pool's memory has a pool's handle, and it has a buffer id", "yes, no, no, yes") {
  const auto has_pool = [](const void* address) {
    CUmemoryPool pool = nullptr;
    return DRIVER(cuPointerGetAttribute)(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
                                         reinterpret_cast<CUdeviceptr>(address)) == CUDA_SUCCESS &&
           pool != nullptr;
  };
  cudaStream_t stream = new_stream();
  void* pooled = nullptr;
  must(cudaMallocAsync(&pooled, 4, stream));
  must(cudaStreamSynchronize(stream));
  return list{has_pool(pooled), has_pool(device_ints()), has_pool(pinned_ints()),
              buffer_id(pooled) != 0};
}

PROBE("freed and pageable memory have no buffer id, and a freed address recurs at once",
      "yes, yes, cudaSuccess, yes",
      "an id cannot tell that memory is gone, or addresses recur later") {
  int* first = device_ints(4);
  must(cudaFree(first));
  unsigned long long id = 0;
  return list{query_buffer_id(first, id) == CUDA_ERROR_INVALID_VALUE,
              query_buffer_id(&id, id) == CUDA_ERROR_INVALID_VALUE, cudaGetLastError(),
              device_ints(4) == first};
}

RELIED_ON("a copy reads pageable memory during the call, and pinned memory when it runs", "5, 2") {
  int* device = device_ints(2);
  int* pinned = pinned_ints();
  int pageable = 5;
  must(cudaMemcpy(device, &pageable, sizeof(int), cudaMemcpyHostToDevice));
  pageable = 6;
  must(cudaDeviceSynchronize());
  gate blocked;
  must(cudaMemcpyAsync(device + 1, pinned, sizeof(int), cudaMemcpyDefault, blocked.stream()));
  *pinned = 2;
  blocked.open();
  return list{read_int(device), read_int(device + 1)};
}

MINOR_PROBE("a memset runs past its allocation", "refused", "the simulator is too strict") {
  return verdict(cudaMemset(device_ints(2) + 1, 0, 5));
}

RELIED_ON("memory is allocated, set and freed on a new stream while a host node blocks",
          "does not wait") {
  skip_unless(device_attribute(cudaDevAttrMemoryPoolsSupported) != 0, "there are no memory pools");
  constexpr std::size_t bytes = std::size_t{1} << 20U;
  gate blocked;
  cudaStream_t stream = new_stream();
  void* memory = nullptr;
  must(cudaMallocAsync(&memory, bytes, stream));
  must(cudaMemsetAsync(memory, 0, bytes, stream));
  must(cudaFreeAsync(memory, stream));
  must(cudaStreamSynchronize(stream));
  return blocked.open();
}

TIMED_PROBE("cudaFree and cudaFreeHost wait for a host node of another stream", "waits, waits",
            "harmless: heddle assumes that they may") {
  int* device = device_ints();
  int* pinned = pinned_ints();
  const auto beside_gate = [](cudaError_t (*release)(void*), void* memory) {
    gate blocked{short_patience};
    must(release(memory));
    return blocked.open();
  };
  return list{beside_gate(cudaFree, device), beside_gate(cudaFreeHost, pinned)};
}

TIMED_NOTE("calls while a host node blocks for up to 200 ms") {
  constexpr std::size_t count = std::size_t{1} << 20U;
  int* device = nullptr;
  std::vector<int> pageable(count);
  const auto download = [&] {
    cudaStream_t stream = new_stream();
    must(cudaMemcpyAsync(pageable.data(), device, count * sizeof(int), cudaMemcpyDefault, stream));
    must(cudaStreamSynchronize(stream));
  };
  return list{time_beside_gate("cudaMalloc", [&] { device = device_ints(count); }),
              time_beside_gate("a copy on a new stream", download),
              time_beside_gate("cudaFree", [&] { must(cudaFree(device)); })};
}
