#pragma once

#include <cstddef>
#include <span>
#include <thread>

#include <mpi.h>
#include <heddle/heddle.hpp>

namespace halo {

using input = std::span<const float>;
using output = std::span<float>;

/// This process's place among the ranks, which form a ring.
struct ring {
  ring() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank);
    MPI_Comm_size(machine, &local_ranks);
    MPI_Comm_free(&machine);
  }

  [[nodiscard]] int above() const { return (rank + ranks - 1) % ranks; }
  [[nodiscard]] int below() const { return (rank + 1) % ranks; }

  int rank = 0, ranks = 1;
  int local_rank = 0, local_ranks = 1;  // on this machine
};

/// A rank's first and last rows, and the places for its copies of the rows beyond them.
struct edges {
  input top, bottom;
  output above, below;
};

/// Records communication. All ranks must run these operations in the same order.
class transport {
public:
  virtual ~transport() = default;

  [[nodiscard]] virtual const char* name() const = 0;
  [[nodiscard]] virtual heddle::backend backend() const = 0;
  virtual void exchange(heddle::recorder& r, edges rows) const = 0;
  virtual void sum_over_ranks(heddle::recorder& r, std::span<double> values) const = 0;
};

/// Any of heddle's threads may make these calls, so MPI must allow `MPI_THREAD_SERIALIZED`.
class mpi_transport final : public transport {
public:
  explicit mpi_transport(ring place) : place_{place} {}

  [[nodiscard]] const char* name() const override { return "MPI"; }
  [[nodiscard]] heddle::backend backend() const override { return heddle::cpu_backend(); }

  void exchange(heddle::recorder& r, edges rows) const override {
    r.host([rows, place = place_] {
      const int count = static_cast<int>(rows.top.size());
      MPI_Request requests[4];
      MPI_Irecv(rows.below.data(), count, MPI_FLOAT, place.below(), upwards, MPI_COMM_WORLD,
                &requests[0]);
      MPI_Irecv(rows.above.data(), count, MPI_FLOAT, place.above(), downwards, MPI_COMM_WORLD,
                &requests[1]);
      MPI_Isend(rows.top.data(), count, MPI_FLOAT, place.above(), upwards, MPI_COMM_WORLD,
                &requests[2]);
      MPI_Isend(rows.bottom.data(), count, MPI_FLOAT, place.below(), downwards, MPI_COMM_WORLD,
                &requests[3]);
      finish(requests);
    });
  }

  void sum_over_ranks(heddle::recorder& r, std::span<double> values) const override {
    r.host([values] {
      MPI_Request request[1];
      MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE,
                     MPI_SUM, MPI_COMM_WORLD, request);
      finish(request);
    });
  }

private:
  static constexpr int upwards = 0, downwards = 1;  // tags

  /// `MPI_Waitall` would spin on a core that the interior's work may need.
  static void finish(std::span<MPI_Request> requests) {
    for (int done = 0; done == 0; std::this_thread::yield()) {
      MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
    }
  }

  ring place_;
};

}  // namespace halo
