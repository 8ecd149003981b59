#include <heddle/dot.hpp>

int main() {
  const heddle::dag read = heddle::parse_dot("digraph { a [cost=2]; a -> b }");
  const heddle::dot_cache cache = heddle::load_dot_cache(heddle::to_dot_cache(read), read);
  const std::string picture = heddle::to_dot(heddle::highlight_critical_path(read));
  return !cache.stale() && heddle::parse_dot(picture).node_count() == 2 ? 0 : 1;
}
