#pragma once

// Two shared libraries with hidden visibility, each with its own copy of heddle.

namespace heddle {
class graph;
}

/// A type that both libraries know and neither exports.
struct cell {
  int row;
  int column;
};

/// Its one task reads the parameters "gain", a float of 2, and "origin", a cell of {3, 4}.
[[gnu::visibility("default")]] const heddle::graph& made_graph();

/// Runs that graph, always through one executable, and gives the gain that its task saw.
[[gnu::visibility("default")]] float run_made_graph();

/// Looks for those parameters, and sets the gain to 5. Gives what went wrong, or null.
[[gnu::visibility("default")]] const char* find_and_set(const heddle::graph& g);
