// One kernel, and no library.

__global__ void axpy(float a, const float* x, float* y) { y[threadIdx.x] += a * x[threadIdx.x]; }

int main() {
  float* data = nullptr;
  if (cudaMalloc(&data, 512 * sizeof(float)) != cudaSuccess) return 0;
  axpy<<<1, 256>>>(2.0F, data, data + 256);
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
