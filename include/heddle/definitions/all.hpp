#pragma once

// The bodies of the public functions that are only declared elsewhere, and through them all the
// code that is no template. nvcc's device pass leaves it out, and so does separate compilation.

#include <heddle/definitions/executable.hpp>
#include <heddle/definitions/export.hpp>
#include <heddle/definitions/graph.hpp>
