#pragma once

#include <initializer_list>
#include <span>
#include <string>

#include <heddle/core/builder.hpp>
#include <heddle/core/executable.hpp>
#include <heddle/core/picture.hpp>
#include <heddle/dot/write.hpp>

namespace heddle {
namespace detail {

inline subject subject_of(const graph& source) {
  return {program_of(source)->declared, source.structure(), program_of(source).get()};
}

HEDDLE_COLD inline std::string draw(const subject& what, const dot_options& options) {
  picture drawn{what.declared.name, options};
  drawn.add(what, picture::frame::none);
  return to_dot(drawn.result());
}

}  // namespace detail

/// A picture for Graphviz. Each edge says its kinds and variables.
[[nodiscard]] inline std::string to_dot(const graph& source, const dot_options& options = {}) {
  return detail::draw(detail::subject_of(source), options);
}

/// Several graphs, each in a cluster.
[[nodiscard]] inline std::string to_dot(std::span<const graph> sources,
                                        const dot_options& options = {}) {
  detail::picture drawn{"graphs", options};
  for (const graph& source : sources) {
    drawn.add(detail::subject_of(source), detail::picture::frame::cluster);
  }
  return to_dot(drawn.result());
}

[[nodiscard]] inline std::string to_dot(std::initializer_list<graph> sources,
                                        const dot_options& options = {}) {
  return to_dot(std::span{sources.begin(), sources.size()}, options);
}

/// The tasks so far, even if `build` would refuse them. A cycle is drawn in red.
[[nodiscard]] inline std::string to_dot(const builder& source, const dot_options& options = {}) {
  const auto declared = draft_of(source).share();
  return detail::draw(
      {*declared, detail::make_structure(*declared, detail::short_views(*declared))}, options);
}

/// Updates the executable, and lists the operations in each task.
[[nodiscard]] inline std::string to_dot(executable& source, const dot_options& options = {}) {
  source.update();
  const graph whole{engine_of(source).built()};
  detail::subject what = detail::subject_of(whole);
  what.recorded = &engine_of(source);
  return detail::draw(what, options);
}

}  // namespace heddle
