#pragma once

// <heddle/heddle.hpp>, and `profile_of`, which says where the time of a launch went.

#include <heddle/heddle.hpp>
#include <heddle/inspect/profile.hpp>
