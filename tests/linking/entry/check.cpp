#include <heddle/check.hpp>

int main() {
  heddle::builder b;
  b.task("reads too early", b.temporary<int>("scratch", 4).read());
  const std::vector<heddle::finding> found = heddle::check(b.build(), heddle::cpu_backend());
  return found.size() == 1 && found[0].kind == heddle::finding_kind::read_before_write ? 0 : 1;
}
