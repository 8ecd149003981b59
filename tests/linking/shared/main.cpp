#include <cstdio>

#include "libraries.hpp"

namespace {

const char* first_failure() {
  if (run_made_graph() != 2.0F) return "the graph does not run";
  if (const char* const failure = find_and_set(made_graph())) return failure;
  return run_made_graph() == 5.0F ? nullptr : "a value that the other library set is not used";
}

}  // namespace

int main() {
  const char* const failure = first_failure();
  if (failure == nullptr) return 0;
  std::puts(failure);
  return 1;
}
