// Succeeds if a kernel runs. Without this check, GPU tests that skip themselves would pass.
#include <cstdio>

__global__ void nothing() {}

int main() {
  cudaDeviceProp device{};
  cudaError_t status = cudaGetDeviceProperties(&device, 0);
  if (status == cudaSuccess) {
    nothing<<<1, 1>>>();
    status = cudaGetLastError();
  }
  if (status == cudaSuccess) {
    status = cudaDeviceSynchronize();
  }
  std::printf("GPU: %s\n", status == cudaSuccess ? device.name : cudaGetErrorString(status));
  return status == cudaSuccess ? 0 : 1;
}
