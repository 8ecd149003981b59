#pragma once

#include <heddle/dot/cache.hpp>
#include <heddle/dot/highlight.hpp>
#include <heddle/dot/read.hpp>
#include <heddle/dot/write.hpp>
