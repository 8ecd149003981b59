// Succeeds if a kernel runs, and describes the GPU. `./dev gpu` builds for the architecture that
// this prints.
#include <cstdio>

__global__ void nothing() {}

int main() {
  cudaDeviceProp device{};
  int driver = 0;
  cudaError_t status = cudaGetDeviceProperties(&device, 0);
  if (status == cudaSuccess) status = cudaDriverGetVersion(&driver);
  if (status == cudaSuccess) {
    nothing<<<1, 1>>>();
    status = cudaGetLastError();
  }
  if (status == cudaSuccess) status = cudaDeviceSynchronize();
  if (status != cudaSuccess) {
    std::printf("%s\n", cudaGetErrorString(status));
    return 1;
  }
  std::printf("%s, sm_%d%d, driver for CUDA %d.%d, toolkit %d.%d\n", device.name, device.major,
              device.minor, driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
              CUDART_VERSION % 1000 / 10);
  return 0;
}
