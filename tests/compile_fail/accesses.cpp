#include <heddle/heddle.hpp>

#include <span>
#include <utility>

using floats = std::span<float>;
using const_floats = std::span<const float>;

void declare(heddle::builder& b, heddle::var<floats>& x, heddle::var<floats>& y,
             heddle::var<float>& a) {
#if CASE == 1
  // expect: heddle: the closure writes through a read access
  b.task("t", x.read(), [](heddle::recorder&, floats) {});
#elif CASE == 2
  // expect: heddle: a parameter can only be read
  b.task("t", a.write(), [](heddle::recorder&, float) {});
#elif CASE == 3
  // expect: heddle: the closure must take recorder&, then one value per access
  b.task("t", a.read(), x.read(), [](heddle::recorder&, const_floats) {});
#elif CASE == 4
  // expect: heddle: fill writes through a read access
  b.task("t", x.read(), [](heddle::recorder& r, const_floats to) { r.fill(to, 0.0F); });
#elif CASE == 5
  // expect: heddle: a map function takes parameters by value
  b.map("t", x.read(), [](float& value) { value = 0; });
#elif CASE == 6
  // expect: heddle: after the name come accesses
  b.task("t", x, [](heddle::recorder&, floats) {});
#elif CASE == 7
  // expect: deleted
  x = y;
#elif CASE == 8
  // expect: no matching function
  std::swap(x, y);
#elif CASE == 9
  // expect: heddle: a condition is a read
  b.if_then("t", x.read(), [](heddle::builder&) {});
#else
  b.task("t", a.read(), x.read(), y.write(), [](heddle::recorder&, float, const_floats, floats) {});
  swap(x, y);
#endif
}
