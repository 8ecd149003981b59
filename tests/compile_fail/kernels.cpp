#include <heddle/cuda.hpp>

__global__ void scale(float* data, float factor) { *data *= factor; }

void record(heddle::recorder& r, float* data, const float* input) {
#if CASE == 1
  // expect: heddle: the arguments must match the kernel's parameters
  heddle::launch_kernel(r, scale, {1, 1}, input, 2.0F);
#elif CASE == 2
  // expect: heddle: the arguments must match the kernel's parameters
  heddle::launch_kernel(r, scale, {1, 1}, data);
#else
  heddle::launch_kernel(r, scale, {1, 1}, data, *input);
#endif
}
