#include "support.hpp"

#include <algorithm>
#include <map>

namespace {

const char* type_name(cudaGraphNode_t node) {
  constexpr std::array names{
      "kernel",     "memcpy",       "memset",           "host",           "child", "empty",
      "event wait", "event record", "semaphore signal", "semaphore wait", "alloc", "free"};
  cudaGraphNodeType type{};
  const bool known = cudaGraphNodeGetType(node, &type) == cudaSuccess &&
                     static_cast<std::size_t>(type) < names.size();
  return known ? names[type] : "other";
}

}  // namespace

namespace conformance {

__global__ void store(int* to, int value) { *to = value; }

__global__ void append(int* to, int digit) { *to = *to * 10 + digit; }

__global__ void append_late(int* to, int digit) {
#ifdef __CUDA_ARCH__
  for (const long long start = clock64(); clock64() - start < 10'000'000;) {
  }
#endif
  volatile int* target = to;
  *target = *target * 10 + digit;
}

__global__ void count_down(int* left, cudaGraphConditionalHandle handle) {
  cudaGraphSetConditional(handle, --*left > 0 ? 1 : 0);
}

cudaStream_t new_stream(unsigned flags) {
  cudaStream_t made = nullptr;
  must(cudaStreamCreateWithFlags(&made, flags));
  return made;
}

cudaEvent_t new_event() {
  cudaEvent_t made = nullptr;
  must(cudaEventCreate(&made));
  return made;
}

cudaGraph_t new_graph() {
  cudaGraph_t made = nullptr;
  must(cudaGraphCreate(&made, 0));
  return made;
}

int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  must(cudaDeviceGetAttribute(&value, attribute, 0));
  return value;
}

int* pinned_ints(std::size_t count) {
  int* made = nullptr;
  must(cudaMallocHost(&made, count * sizeof(int)));
  std::fill_n(made, count, 0);
  return made;
}

int* device_ints(std::size_t count) {
  int* made = nullptr;
  must(cudaMalloc(&made, count * sizeof(int)));
  return made;
}

int read_int(const int* from) {
  int value = 0;
  must(cudaMemcpy(&value, from, sizeof value, cudaMemcpyDefault));
  return value;
}

cudaError_t try_instantiate(cudaGraph_t from, unsigned long long flags) {
  cudaGraphExec_t made = nullptr;
  return cudaGraphInstantiate(&made, from, flags);
}

cudaGraphExec_t instantiate(cudaGraph_t from, unsigned long long flags) {
  cudaGraphExec_t made = nullptr;
  must(cudaGraphInstantiate(&made, from, flags));
  return made;
}

cudaError_t update(cudaGraphExec_t exec, cudaGraph_t from) {
  cudaGraphExecUpdateResultInfo info{};
  return cudaGraphExecUpdate(exec, from, &info);
}

cudaError_t try_run(cudaGraphExec_t exec) {
  cudaStream_t on = new_stream();
  const cudaError_t status = cudaGraphLaunch(exec, on);
  return status == cudaSuccess ? cudaStreamSynchronize(on) : status;
}

void run(cudaGraphExec_t exec, const char* file, int line) { must(try_run(exec), file, line); }

nodes nodes_of(cudaGraph_t graph) {
  std::size_t count = 0;
  must(cudaGraphGetNodes(graph, nullptr, &count));
  nodes found(count);
  if (count != 0) {
    must(cudaGraphGetNodes(graph, found.data(), &count));
  }
  return found;
}

std::size_t edge_count(cudaGraph_t graph) {
  std::size_t count = 0;
  must(cudaGraphGetEdges(graph, nullptr, nullptr, NO_EDGE_DATA & count));
  return count;
}

std::string node_types(cudaGraph_t graph) {
  std::map<std::string, int> counts;
  for (cudaGraphNode_t node : nodes_of(graph)) {
    ++counts[type_name(node)];
  }
  std::string text;
  for (const auto& [name, count] : counts) {
    text += (text.empty() ? "" : " + ") + std::to_string(count) + ' ' + name;
  }
  return text.empty() ? "no nodes" : text;
}

cudaGraphNode_t add_copy(cudaGraph_t in, int* to, const int* from, std::size_t count) {
  cudaGraphNode_t added = nullptr;
  must(cudaGraphAddMemcpyNode1D(&added, in, nullptr, 0, to, from, count * sizeof(int),
                                cudaMemcpyDefault));
  return added;
}

cudaGraphNode_t add_fill(cudaGraph_t in, int* to, unsigned value, std::size_t count) {
  const cudaMemsetParams params{to, 0, value, sizeof(int), count, 1};
  cudaGraphNode_t added = nullptr;
  must(cudaGraphAddMemsetNode(&added, in, nullptr, 0, &params));
  return added;
}

cudaGraphNode_t add_child(cudaGraph_t in, cudaGraph_t child) {
  cudaGraphNode_t added = nullptr;
  must(cudaGraphAddChildGraphNode(&added, in, nullptr, 0, child));
  return added;
}

cudaGraphConditionalHandle new_condition(cudaGraph_t in, unsigned initial) {
  cudaGraphConditionalHandle made = 0;
  must(cudaGraphConditionalHandleCreate(&made, in, initial, cudaGraphCondAssignDefault));
  return made;
}

conditional_node try_add_conditional(cudaGraph_t in, cudaGraphConditionalHandle handle,
                                     cudaGraphConditionalNodeType type, unsigned size,
                                     const nodes& after) {
  cudaGraphNodeParams params{};
  params.type = cudaGraphNodeTypeConditional;
  params.conditional.handle = handle;
  params.conditional.type = type;
  params.conditional.size = size;
  conditional_node made;
  made.status = cudaGraphAddNode(&made.node, in, after.data(), NO_EDGE_DATA after.size(), &params);
  made.bodies = params.conditional.phGraph_out;
  return made;
}

cudaGraph_t add_body(cudaGraph_t in, cudaGraphConditionalHandle handle,
                     cudaGraphConditionalNodeType type, const nodes& after) {
  const conditional_node made = try_add_conditional(in, handle, type, 1, after);
  must(made.status);
  return made.bodies[0];
}

cudaGraph_t add_taken_body(cudaGraph_t in) {
  return add_body(in, new_condition(in, 1), cudaGraphCondTypeIf);
}

void* driver_entry_point(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  must(cudaGetDriverEntryPointByVersion(name, &address, 12040, cudaEnableDefault));
#else
  must(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault));
#endif
  must(address != nullptr ? cudaSuccess : cudaErrorSymbolNotFound);
  return address;
}

}  // namespace conformance
