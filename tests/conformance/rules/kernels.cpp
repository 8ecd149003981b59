// Launches, the cooperation of a block's threads, and faults.

#include "../support.hpp"

using namespace conformance;

namespace {

struct alignas(16) wide_argument {
  int value;
};

__global__ void append_wide(int* to, const __grid_constant__ wide_argument from) {
  *to = *to * 10 + from.value;
}

__global__ void shuffle_in_groups(int* results, int width) {
  constexpr unsigned all_lanes = 0xFFFFFFFF;
  const int lane = static_cast<int>(threadIdx.x);
  results[lane] = __shfl_sync(all_lanes, lane, 10, width);
  results[32 + lane] = __shfl_up_sync(all_lanes, lane, 2, width);
  results[64 + lane] = static_cast<int>(__shfl_down_sync(all_lanes, 1.0 * lane, 2, width));
  results[96 + lane] = __shfl_xor_sync(all_lanes, lane, 8, width);
}

/// `cells` holds the total, a ticket counter, and a partial sum for each block.
__global__ void sum_in_last_block(int* cells, int term) {
  __shared__ int terms[64];
  terms[threadIdx.x] = term;
  __syncthreads();
  if (threadIdx.x != 0) {
    return;
  }
  volatile int* partial = cells + 2;
  int sum = 0;
  for (const int one : terms) {
    sum += one;
  }
  partial[blockIdx.x] = sum;
  __threadfence();
  if (atomicInc(reinterpret_cast<unsigned*>(cells + 1), gridDim.x - 1) == gridDim.x - 1) {
    __threadfence();
    cells[0] = 0;
    for (unsigned block = 0; block < gridDim.x; ++block) {
      cells[0] += partial[block];
    }
  }
}

__global__ void copy_16_bytes(int* data, int offset) {
  *reinterpret_cast<uint4*>(data + 8) = *reinterpret_cast<const uint4*>(data + offset);
}

}  // namespace

RELIED_ON("the launch call copies the arguments", "73") {
  int* value = pinned_ints();
  cudaStream_t stream = new_stream();
  call{append_wide, value, {7}}.launch(stream);
  call{append, value, 3}.launch(stream);
  must(cudaStreamSynchronize(stream));
  return list{*value};
}

MINOR_PROBE("launch configurations have limits", "refused, refused, refused, refused, accepted",
            "the simulator's limits are too strict") {
  int* value = pinned_ints();
  const auto with = [&](dim3 grid, dim3 block, unsigned shared_bytes) {
    call kernel{store, value, 1};
    kernel.params()->gridDim = grid;
    kernel.params()->blockDim = block;
    kernel.params()->sharedMemBytes = shared_bytes;
    return verdict(kernel.try_launch(nullptr));
  };
  list outcome{with(0, 1, 0), with({1, 65536}, 1, 0), with(1, {32, 33}, 0), with(1, 1, 50000)};
  must(cudaFuncSetAttribute(address_of(store), cudaFuncAttributeMaxDynamicSharedMemorySize, 50000));
  outcome.add(with(1, 1, 50000));
  return outcome;
}

RELIED_ON("shuffles stay within their group of lanes", "10, 9, 13, 14, 11, 7, 4, 4") {
  int* results = pinned_ints(128);
  call kernel{shuffle_in_groups, results, 8};
  kernel.params()->blockDim = 32;
  kernel.launch(nullptr);
  must(cudaDeviceSynchronize());
  return list{results[15],     results[32 + 9], results[32 + 15], results[64 + 14],
              results[64 + 9], results[64 + 5], results[96 + 4],  results[96 + 12]};
}

RELIED_ON("the block with the last ticket sees all partial sums, and the counter wraps",
          "12800, 0") {
  int* cells = device_ints(102);
  must(cudaMemset(cells, 0, 102 * sizeof(int)));
  for (const int term : {1, 2}) {
    call kernel{sum_in_last_block, cells, term};
    kernel.params()->gridDim = 100;
    kernel.params()->blockDim = 64;
    kernel.launch(nullptr);
  }
  return list{read_int(cells), read_int(cells + 1)};
}

RELIED_ON("the driver gives a captured kernel's arguments", "0, 8, yes, 16, 16, 7, yes") {
  int* value = pinned_ints();
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = capture(stream, [&] { call{append_wide, value, {7}}.launch(stream); });
  CUDA_KERNEL_NODE_PARAMS params{};
  must(DRIVER(cuGraphKernelNodeGetParams)(nodes_of(graph).at(0), &params));
  if (params.func == nullptr) {
    return "the node names no CUfunction";
  }
  if (params.kernelParams == nullptr) {
    return "the arguments are packed";
  }
  std::array<std::size_t, 3> offsets{};
  std::array<std::size_t, 3> sizes{};
  const auto describe = [&](std::size_t index) {
    return DRIVER(cuFuncGetParamInfo)(params.func, index, &offsets[index], &sizes[index]);
  };
  must(describe(0));
  must(describe(1));
  return list{offsets[0],
              sizes[0],
              *static_cast<int**>(params.kernelParams[0]) == value,
              offsets[1],
              sizes[1],
              *static_cast<int*>(params.kernelParams[1]),
              describe(2) == CUDA_ERROR_INVALID_VALUE};
}

MINOR_PROBE("a kernel writes pageable memory, and the error stays",
            "cudaErrorIllegalAddress, cudaErrorIllegalAddress",
            "the simulator reports faults that this GPU does not") {
  skip_unless(device_attribute(cudaDevAttrPageableMemoryAccess) == 0,
              "the GPU can use pageable memory");
  expect_violation();
  std::vector<int> pageable(1);
  call{store, pageable.data(), 1}.launch(nullptr);
  return list{cudaDeviceSynchronize(), cudaDeviceSynchronize()};
}

MINOR_PROBE("a kernel loads 16 bytes from an address that is aligned to 8",
            "cudaErrorMisalignedAddress", "heddle aligns its wide accesses") {
#ifndef SIM_CHECKS_ALIGNMENT
  skip_unless(!on_simulator, "a build with sanitizers leaves this to UBSan");
#endif
  expect_violation();
  call{copy_16_bytes, device_ints(12), 2}.launch(nullptr);
  return list{cudaDeviceSynchronize()};
}
