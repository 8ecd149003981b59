#pragma once

#include <span>
#include <stdexcept>

#include <fmt/core.h>
#include <nccl.h>

#include "halo/transport.hpp"

namespace halo {

/// Captures NCCL calls. It must outlive its executables: destroying a communicator waits until the
/// CUDA graphs that use it are gone.
class nccl_transport final : public transport {
public:
  /// Makes a GPU of its own current for this rank, and says whether all ranks found one.
  static bool claim_gpus(ring place) {
    int gpus = 0;
    int found = cudaGetDeviceCount(&gpus) == cudaSuccess && gpus >= place.local_ranks &&
                cudaSetDevice(place.local_rank) == cudaSuccess;
    MPI_Allreduce(MPI_IN_PLACE, &found, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return found != 0;
  }

  explicit nccl_transport(ring place) : place_{place} {
    ncclUniqueId id{};
    if (place.rank == 0) check(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    check(ncclCommInitRank(&communicator_, place.ranks, id, place.rank));
  }

  nccl_transport(const nccl_transport&) = delete;
  nccl_transport& operator=(const nccl_transport&) = delete;
  ~nccl_transport() override { ncclCommDestroy(communicator_); }

  [[nodiscard]] const char* name() const override { return "NCCL"; }
  [[nodiscard]] heddle::backend backend() const override { return heddle::cuda_backend(); }

  void exchange(heddle::recorder& r, edges rows) const override {
    const auto calls = [rows, this](cudaStream_t stream) {
      const std::size_t count = rows.top.size();
      check(ncclGroupStart());
      check(ncclSend(rows.top.data(), count, ncclFloat, place_.above(), communicator_, stream));
      check(ncclRecv(rows.below.data(), count, ncclFloat, place_.below(), communicator_, stream));
      check(ncclSend(rows.bottom.data(), count, ncclFloat, place_.below(), communicator_, stream));
      check(ncclRecv(rows.above.data(), count, ncclFloat, place_.above(), communicator_, stream));
      check(ncclGroupEnd());
    };
    heddle::capture(r, calls, mode);
  }

  void sum_over_ranks(heddle::recorder& r, std::span<double> values) const override {
    const auto call = [values, this](cudaStream_t stream) {
      check(ncclAllReduce(values.data(), values.data(), values.size(), ncclDouble, ncclSum,
                          communicator_, stream));
    };
    heddle::capture(r, call, mode);
  }

private:
  /// NCCL connects the ranks at their first call, which allocates.
  static constexpr cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;

  static void check(ncclResult_t result) {
    if (result == ncclSuccess) return;
    throw std::runtime_error{fmt::format("NCCL: {}", ncclGetErrorString(result))};
  }

  ring place_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace halo
