#pragma once

// Every definition of the CUDA backend that is no template. A header-only program gets it in each
// file that nvcc compiles, and any other program in exactly one.
//
// What describes a loop, a kernel or an event is inline instead, so that a program which nvcc
// compiles and which uses the CPU backend alone links without this.
//
// nvcc's device pass must see heddle's own kernels. It skips the host code where CUDA allows that,
// which saves time.

#include <heddle/cuda/host/own_kernels.hpp>

#if HEDDLE_READS_HOST_CODE
#include <heddle/cuda/host/backend_impl.hpp>
#include <heddle/cuda/host/capture_impl.hpp>
#endif
