#pragma once

// <heddle/heddle.hpp>, and `check`, which finds tasks whose declared accesses are false.

#include <heddle/heddle.hpp>
#include <heddle/inspect/check.hpp>
