#pragma once

#include <heddle/heddle.hpp>

#include <cstddef>
#include <span>

// The names that the manual's fragments take for granted. docs/guide.md lists them.

using floats = std::span<float>;
using const_floats = std::span<const float>;

extern const heddle::backend where;
extern heddle::builder b;
extern const heddle::graph g;
extern heddle::executable step;
extern heddle::var<float> a;
extern heddle::var<floats> x, y, z;
