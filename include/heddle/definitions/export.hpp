#pragma once

#include <heddle/derive/structure.hpp>
#include <heddle/inspect/picture.hpp>
#include <heddle/inspect/to_dot.hpp>

namespace heddle {
namespace detail {

inline subject subject_of(const program& built, const engine* recorded = nullptr) {
  return {built.declared, structure_of(built), &built, recorded};
}

HEDDLE_COLD inline std::string draw(const subject& what, const dot_options& options) {
  picture drawn{what.declared.name, options};
  drawn.add(what, picture::frame::none);
  return to_dot(drawn.result());
}

}  // namespace detail

HEDDLE_ENTRY std::string to_dot(const graph& source, const dot_options& options) {
  return detail::draw(detail::subject_of(*program_of(source)), options);
}

HEDDLE_ENTRY std::string to_dot(std::span<const graph> sources, const dot_options& options) {
  detail::picture drawn{"graphs", options};
  for (const graph& source : sources) {
    drawn.add(detail::subject_of(*program_of(source)), detail::picture::frame::cluster);
  }
  return to_dot(drawn.result());
}

HEDDLE_ENTRY std::string to_dot(const builder& source, const dot_options& options) {
  const auto declared = draft_of(source).share();
  return detail::draw(
      {*declared, detail::make_structure(*declared, detail::short_views(*declared))}, options);
}

HEDDLE_ENTRY std::string to_dot(executable& source, const dot_options& options) {
  source.update();
  const detail::engine& recorded = engine_of(source);
  return detail::draw(detail::subject_of(*recorded.built(), &recorded), options);
}

}  // namespace heddle
