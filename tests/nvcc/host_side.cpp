#include "host_side.hpp"

using namespace support;

heddle::backend host_side::best_backend() { return heddle::best_backend(); }

std::vector<std::size_t> host_side::class_sizes() { return sizes_in_this_file(); }

void host_side::record_loop(heddle::recorder& r, ints x, int amount) {
  r.for_each(x.size(), affine{x.data(), x.data(), 1, amount});
}

void host_side::declare_map(heddle::builder& b, const array& x) {
  b.map("from the host compiler", x.view.read_write(), add_one{});
}

numbers host_side::upload_and_fill(heddle::backend where) {
  array x{where, "x", 2, heddle::memory::pinned};
  x.assign({7, 8});
  const array y{where, "y", 2};
  heddle::builder b;
  task(b, "upload", y, x, copy);
  task(b, "fill", x, 0, [](heddle::recorder& r, ints to, int value) { r.fill(to, value); });
  heddle::executable{b.build(), where}.run();
  return y.values();
}
