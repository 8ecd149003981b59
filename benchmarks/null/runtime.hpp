#pragma once

#include <cstddef>
#include <cstdint>

namespace bench {

/// All that the null runtime remembers. Only one thread may use it.
struct null_counts {
  std::size_t kernel_nodes = 0;
  std::size_t edges = 0;
  std::size_t instantiations = 0;
  std::size_t patches = 0;
  std::size_t launches = 0;
  /// The last argument of the `mix_kernel` that was last patched.
  std::uint64_t patched_salt = 0;
  /// Calls of `operator new`, by anyone.
  std::size_t allocations = 0;
};

inline null_counts counts;

}  // namespace bench
