#pragma once

// Lets `recorder::reduce` run on the GPU.

#include <heddle/heddle.hpp>

#if HEDDLE_HAS_CUDA
#include <heddle/cuda/reduction.hpp>
#endif
