#pragma once

#include <heddle/heddle.hpp>

#include <span>

/// Only the device link can resolve a call of this from another file's kernel.
HEDDLE_HD int square(int value);

/// Runs a graph of its own, so that both files hold heddle's kernels.
void fill_with_threes(heddle::backend where, const heddle::var<std::span<int>>& x);
