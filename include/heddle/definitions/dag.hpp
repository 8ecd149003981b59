#pragma once

// The bodies of what dag/ and dot/ only declare: the class `dag`, the DOT writer and `parse_error`.

#include <heddle/dag/attributes_impl.hpp>
#include <heddle/dag/dag_impl.hpp>
#include <heddle/dag/when_impl.hpp>
#include <heddle/detail/error_impl.hpp>
#include <heddle/dot/write_impl.hpp>
