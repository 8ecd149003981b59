#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include "../../../device_code.hpp"

namespace cub {

/// Stands in for CUB's block reduction. The simulator runs a block's threads from the highest index
/// down, so each folds its value into shared storage and thread 0, the last, sees them all. Every
/// thread of a 1-D block of `BlockThreads` must call it, and each reduction in a kernel needs its
/// own storage.
template <class T, int BlockThreads>
class BlockReduce {
public:
  struct TempStorage {
    std::array<std::byte, sizeof(T)> partial;
  };

  explicit BlockReduce(TempStorage& storage) : storage_{&storage} {}

  template <class Op>
  T Reduce(T value, Op op, int num_valid = BlockThreads) {
    const int thread = static_cast<int>(sim::threadIdx.x);
    const int valid = num_valid < BlockThreads ? num_valid : BlockThreads;
    if (thread >= valid) {
      return value;
    }
    const T partial =
        thread == valid - 1 ? value : static_cast<T>(op(value, std::bit_cast<T>(*storage_)));
    *storage_ = std::bit_cast<TempStorage>(partial);
    return partial;
  }

private:
  TempStorage* storage_;
};

}  // namespace cub
