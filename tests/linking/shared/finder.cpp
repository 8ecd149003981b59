#include <heddle/heddle.hpp>

#include "libraries.hpp"

namespace {

struct laid_out_like_cell {
  int row;
  int column;
};

struct local {
  int count;
};

template <class T>
bool is_refused(const heddle::graph& g, const char* name) {
  try {
    static_cast<void>(g.find<T>(name));
    return false;
  } catch (const heddle::usage_error&) {
    return true;
  }
}

}  // namespace

const char* find_and_set(const heddle::graph& g) {
  if (is_refused<float>(g, "gain")) return "a float is refused";
  if (is_refused<cell>(g, "origin")) return "a cell is refused";
  if (!is_refused<int>(g, "gain")) return "a float is found as an int";
  if (!is_refused<laid_out_like_cell>(g, "origin")) return "a cell is found as another struct";
  if (!is_refused<local>(g, "own")) return "two local types of one name are taken for one";
  if (g.find<float>("absent").has_value()) return "an absent variable is found";
  if (g.find<cell>("origin")->get().column != 4) return "the cell has another value";
  g.find<float>("gain")->set(5.0F);
  return nullptr;
}
