// The forms without edge data, which CUDA 13 does not have.

#include <cuda_runtime_api.h>

#include <cstddef>

#if CUDART_VERSION < 13000

cudaError_t cudaGraphAddNode(cudaGraphNode_t* out, cudaGraph_t in,
                             const cudaGraphNode_t* dependencies, std::size_t count,
                             cudaGraphNodeParams* params) {
  return cudaGraphAddNode_v2(out, in, dependencies, nullptr, count, params);
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t in, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, std::size_t count) {
  return cudaGraphAddDependencies_v2(in, from, to, nullptr, count);
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t in, const cudaGraphNode_t* from,
                                        const cudaGraphNode_t* to, std::size_t count) {
  return cudaGraphRemoveDependencies_v2(in, from, to, nullptr, count);
}

cudaError_t cudaGraphGetEdges(cudaGraph_t in, cudaGraphNode_t* from, cudaGraphNode_t* to,
                              std::size_t* count) {
  return cudaGraphGetEdges_v2(in, from, to, nullptr, count);
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t handle, cudaGraphNode_t* out,
                                         std::size_t* count) {
  return cudaGraphNodeGetDependencies_v2(handle, out, nullptr, count);
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t handle, cudaGraphNode_t* out,
                                           std::size_t* count) {
  return cudaGraphNodeGetDependentNodes_v2(handle, out, nullptr, count);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t handle, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* target,
                                     const cudaGraphNode_t** dependencies, std::size_t* count) {
  return cudaStreamGetCaptureInfo_v3(handle, status, id, target, dependencies, nullptr, count);
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t handle, cudaGraphNode_t* dependencies,
                                                std::size_t count, unsigned flags) {
  return cudaStreamUpdateCaptureDependencies_v2(handle, dependencies, nullptr, count, flags);
}

#endif
