#pragma once

#include <cstdint>

#include "support/pattern.hpp"

namespace bench {

/// One task of a pattern, for one thread.
static __global__ void mix_kernel(std::uint64_t* out, const std::uint64_t* a,
                                  const std::uint64_t* b, const std::uint64_t* c,
                                  std::uint64_t salt) {
  *out = mix(*a, *b, *c, salt);
}

}  // namespace bench
