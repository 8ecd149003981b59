#include <set>

#include "fixture.hpp"

using namespace selftest;

namespace {

constexpr unsigned all_lanes = 0xFFFFFFFF;

template <class T>
__device__ T block_sum(T value, bool with_barrier) {
  __shared__ T partial[32];
  for (unsigned delta = 16; delta != 0; delta /= 2) {
    value += __shfl_down_sync(all_lanes, value, delta);
  }
  if (threadIdx.x % 32 == 0) {
    partial[threadIdx.x / 32] = value;
  }
  if (with_barrier) {
    __syncthreads();
  }
  T sum = 0;
  for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) {
    sum += partial[warp];
  }
  return sum;
}

__global__ void sum_thread_numbers(int* total, const __grid_constant__ bool with_barrier) {
  const auto sum = block_sum<unsigned long long>(threadIdx.x + 1, with_barrier);
  if (threadIdx.x == 0) {
    atomicAdd(total, static_cast<int>(sum));
  }
}

SIM_DYNAMIC_SHARED(int, dynamic_ints);

template <int Offset>
__global__ void read_unwritten_shared(int* zeros, int) {
  extern __shared__ int dynamic_ints[];
  __shared__ int fixed;
  *zeros += (fixed == 0 ? 1 : 0) + (dynamic_ints[Offset] == 0 ? 1 : 0);
  fixed = dynamic_ints[Offset] = 0;
}

enum class misuse : std::uint8_t { early_exit, two_barriers, missing_lane, not_in_mask };

__global__ void misuse_barriers(int* finished, misuse kind) {
  if (kind == misuse::not_in_mask) {
    __syncwarp(1);
  } else if (threadIdx.x != 3) {
    kind == misuse::missing_lane ? __syncwarp() : __syncthreads();
  } else if (kind == misuse::two_barriers) {
    __syncthreads();
  }
  ++*finished;
}

template <class Second>
void run_blocks(unsigned blocks, unsigned threads, void (*kernel)(int*, Second), int* first,
                Second second) {
  std::array<void*, 2> arguments{&first, &second};
  ok(cudaLaunchKernel(HEDDLE_KERNEL_ADDRESS(kernel), blocks, threads, arguments.data(), 64,
                      nullptr));
  sim::drain();
}

}  // namespace

TEST_CASE("a block's sum is right with its barrier, and wrong without", "[sim][threads]") {
  const auto sums_over_seeds = [](bool with_barrier) {
    std::set<int> sums;
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
      fixture f{seed};
      run_blocks(3, 128, sum_thread_numbers, &f.value, with_barrier);
      CHECK(sim::violations().empty());
      sums.insert(f.value);
    }
    return sums;
  };
  CHECK(sums_over_seeds(true) == std::set{3 * 128 * 129 / 2});
  CHECK(sums_over_seeds(false).size() > 1);
}

TEST_CASE_METHOD(fixture, "a large grid of cooperating threads finishes", "[sim]") {
  run_blocks(1024, 256, sum_thread_numbers, &value, true);
  CHECK(value == 1024 * (256 * 257 / 2));
}

TEST_CASE_METHOD(fixture, "no block finds shared memory zeroed", "[sim]") {
  run_blocks(4, 1, read_unwritten_shared<3>, &value, 0);
  CHECK(value == 0);
}

TEST_CASE_METHOD(fixture, "a barrier that not all threads reach is a violation", "[sim]") {
  const auto reported = [&](misuse kind, std::string_view words) {
    run_blocks(2, 64, misuse_barriers, &value, kind);
    return violated(words) && value < 64;
  };
  SECTION("early exit") { CHECK(reported(misuse::early_exit, "reach __syncthreads")); }
  SECTION("two barriers") { CHECK(reported(misuse::two_barriers, "different calls")); }
  SECTION("missing lane") { CHECK(reported(misuse::missing_lane, "reach a shuffle")); }
  SECTION("lane outside the mask") { CHECK(reported(misuse::not_in_mask, "not in the mask")); }
  value = 0;
  run_blocks(1, 32, sum_thread_numbers, &value, true);
  CHECK(value == 32 * 33 / 2);
}
