#pragma once

#include <initializer_list>
#include <span>
#include <string>

#include <heddle/builder/builder.hpp>
#include <heddle/dot/write.hpp>
#include <heddle/execute/executable.hpp>

namespace heddle {

struct dot_options {
  /// Also draws the dependencies that others imply.
  bool all_edges = false;
  /// Draws each variable as a node, with an arrow for each access.
  bool variables = false;
};

/// A picture for Graphviz. Each edge says its kinds and variables.
[[nodiscard]] std::string to_dot(const graph& source, const dot_options& options = {});

/// Several graphs, each in a cluster.
[[nodiscard]] std::string to_dot(std::span<const graph> sources, const dot_options& options = {});

[[nodiscard]] inline std::string to_dot(std::initializer_list<graph> sources,
                                        const dot_options& options = {}) {
  return to_dot(std::span{sources.begin(), sources.size()}, options);
}

/// The tasks so far, even if `build` would refuse them. A cycle is drawn in red.
[[nodiscard]] std::string to_dot(const builder& source, const dot_options& options = {});

/// Updates the executable, and lists the operations in each task.
[[nodiscard]] std::string to_dot(executable& source, const dot_options& options = {});

}  // namespace heddle
