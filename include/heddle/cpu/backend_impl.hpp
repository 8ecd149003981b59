#pragma once

#include <heddle/cpu/backend.hpp>
#include <heddle/cpu/engine.hpp>

namespace heddle {

HEDDLE_ENTRY backend cpu_backend() noexcept { return detail::backend_of(detail::cpu_table); }

}  // namespace heddle
