#pragma once

#include <cstddef>
#include <vector>

#include <heddle/declare/declaration_writer.hpp>
#include <heddle/sync/registry.hpp>

#include "support/cuda_tasks.hpp"

// What the host compiler builds, for the file that nvcc builds to call.

namespace host_side {

heddle::backend best_backend();
std::vector<std::size_t> class_sizes();
void record_loop(heddle::recorder& r, support::ints x, int amount);
void declare_map(heddle::builder& b, const support::array& x);

/// Fills one buffer and copies it to another, which needs no kernel.
support::numbers upload_and_fill(heddle::backend where);

}  // namespace host_side

// Both compilers instantiate heddle's templates with the same arguments.

struct add_one {
  HEDDLE_HD void operator()(int& x) const { ++x; }
};

static inline std::vector<std::size_t> sizes_in_this_file() {
  return {sizeof(heddle::backend),
          sizeof(heddle::builder),
          sizeof(heddle::graph),
          sizeof(heddle::executable),
          sizeof(heddle::recorder),
          sizeof(heddle::executable_options),
          sizeof(heddle::update_report),
          sizeof(heddle::var<int>),
          sizeof(heddle::buffer<int>),
          sizeof(heddle::detail::operation_type),
          sizeof(heddle::detail::declaration_writer),
          sizeof(heddle::detail::registry)};
}
