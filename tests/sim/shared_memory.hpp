#pragma once

namespace sim::detail {

/// Overwrites this thread's copy of every `__shared__` variable with a pattern. The variables are
/// found in the program's symbol table, so nothing happens in a stripped program.
void scribble_shared_memory();

}  // namespace sim::detail
