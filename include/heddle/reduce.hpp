#pragma once

// Lets `recorder::reduce` run on the GPU. It stands apart because CUB is slow to compile.

#include <heddle/heddle.hpp>

#if HEDDLE_HAS_CUDA
#include <heddle/cuda/reduction.hpp>
#endif
