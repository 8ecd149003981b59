#pragma once

// Reads and writes a `dag` as Graphviz DOT; see docs/dot.md. Every function here leaves its
// arguments unchanged, does not wait, and may be called from several threads at once.

#include <heddle/dag/components.hpp>
#include <heddle/dot/cache.hpp>
#include <heddle/dot/highlight.hpp>
#include <heddle/dot/read.hpp>
#include <heddle/dot/write.hpp>
#include <heddle/platform/config.hpp>

#if HEDDLE_HEADER_ONLY && HEDDLE_READS_HOST_CODE
#include <heddle/definitions/dag.hpp>
#endif
