#pragma once

// The library's definitions, for a build that does not use the CMake target `heddle::compiled`.
// With HEDDLE_SEPARATE_COMPILATION defined for a whole program, exactly one of its files includes
// this, and the others compile faster. For the CUDA backend that file must be built by nvcc.

#include <heddle/heddle.hpp>

#if HEDDLE_READS_HOST_CODE
#include <heddle/definitions/all.hpp>
#endif

#if HEDDLE_HAS_CUDA
#include <heddle/definitions/cuda.hpp>
#endif
