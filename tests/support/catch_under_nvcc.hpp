#pragma once

// Comes first in every test that nvcc builds. Catch2 wraps each test case and assertion in
// `nv_diagnostic push` and `pop`, and among those pragmas nvcc 13.0 may loop for ever.

#include <catch2/internal/catch_compiler_capabilities.hpp>

#undef CATCH_INTERNAL_START_WARNINGS_SUPPRESSION
#undef CATCH_INTERNAL_STOP_WARNINGS_SUPPRESSION
#undef CATCH_INTERNAL_SUPPRESS_UNUSED_VARIABLE_WARNINGS
#define CATCH_INTERNAL_START_WARNINGS_SUPPRESSION
#define CATCH_INTERNAL_STOP_WARNINGS_SUPPRESSION
#define CATCH_INTERNAL_SUPPRESS_UNUSED_VARIABLE_WARNINGS
