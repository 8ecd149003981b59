#include "support/cuda_fixture.hpp"

#if HEDDLE_TEST_HAS_NCCL

#include <nccl.h>

#include <memory>
#include <numeric>
#include <stdexcept>

namespace nccl_test {

using namespace support;

void check(ncclResult_t result) {
  if (result != ncclSuccess) throw std::runtime_error{ncclGetErrorString(result)};
}

numbers counting_from(int first, std::size_t count) {
  numbers made(count);
  std::iota(made.begin(), made.end(), first);
  return made;
}

/// A communicator of one rank, whose every transfer amounts to a copy.
struct one_rank : cuda_fixture {
  using transfer_calls = void (*)(const_ints from, ints to, ncclComm_t, cudaStream_t);

  one_rank() {
    ncclUniqueId id{};
    check(ncclGetUniqueId(&id));
    ncclComm_t made = nullptr;
    check(ncclCommInitRank(&made, 1, id, 0));
    communicator.reset(made);
  }

  /// Launches the transfer twice, updates it to other memory of another size, and launches again.
  void check_transfer(transfer_calls calls) {
    constexpr std::size_t small = 1000;
    constexpr std::size_t large = 300'000;
    array from{gpu, "from", small}, to{gpu, "to", small};
    heddle::buffer<int> large_from{gpu, counting_from(7, large)}, large_to{gpu, large};
    heddle::builder b;
    task(b, "transfer", to, from, [&](heddle::recorder& r, ints target, const_ints source) {
      const auto on_stream = [=, ranks = communicator.get()](cudaStream_t stream) {
        calls(source, target, ranks, stream);
      };
      heddle::capture(r, on_stream, cudaStreamCaptureModeRelaxed);
    });
    {
      heddle::cuda_executable exec{b.build()};
      for (const int first : {1, 5000}) {
        from.assign(counting_from(first, small));
        exec.run();
        CHECK(to.values() == counting_from(first, small));
      }
      from.view.set(large_from.view());
      to.view.set(large_to.view());
      CHECK(step_of_run(exec) != update_step::none);
      const bool all_arrived = large_to.to_vector() == counting_from(7, large);
      CHECK(all_arrived);
    }
    // This waits for every CUDA graph that holds the communicator, so it hangs if heddle kept one.
    CHECK(ncclCommDestroy(communicator.release()) == ncclSuccess);
  }

  std::unique_ptr<ncclComm, decltype(&ncclCommAbort)> communicator{nullptr, ncclCommAbort};
};

TEST_CASE_METHOD(one_rank, "an NCCL all-reduce is captured and updated") {
  check_transfer([](const_ints from, ints to, ncclComm_t ranks, cudaStream_t stream) {
    check(ncclAllReduce(from.data(), to.data(), to.size(), ncclInt, ncclSum, ranks, stream));
  });
}

TEST_CASE_METHOD(one_rank, "an NCCL send and receive within one rank is captured and updated") {
  check_transfer([](const_ints from, ints to, ncclComm_t ranks, cudaStream_t stream) {
    check(ncclGroupStart());
    check(ncclSend(from.data(), from.size(), ncclInt, 0, ranks, stream));
    check(ncclRecv(to.data(), to.size(), ncclInt, 0, ranks, stream));
    check(ncclGroupEnd());
  });
}

}  // namespace nccl_test

#else

TEST_CASE("NCCL is captured") { SKIP("NCCL is not installed"); }

#endif
