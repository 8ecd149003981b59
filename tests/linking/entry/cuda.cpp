#include <heddle/cuda.hpp>

__global__ void store(int* to, int value) { *to = value; }

int main() {
  heddle::buffer<int> values{heddle::cuda_backend(), 2};
  const heddle::var<std::span<int>> x{"x", values.view()};
  heddle::builder b;
  b.task("set", x.write(), [](heddle::recorder& r, std::span<int> to) {
    heddle::capture(r, [=](cudaStream_t stream) {
      return cudaMemsetAsync(to.data(), 0xff, to.size_bytes(), stream);
    });
    heddle::launch_kernel(r, store, {.grid = 1, .block = 1}, to.data(), 7);
  });
  heddle::cuda_executable step{b.build()};
  step.launch();
  heddle::stream_wait(step.stream(), x);
  step.wait();
  return step.native_exec() != nullptr && values.to_vector() == std::vector{7, -1} ? 0 : 1;
}
