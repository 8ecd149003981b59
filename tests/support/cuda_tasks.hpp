#pragma once

#include <heddle/heddle.hpp>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/common.hpp"

// A few kinds of task over integers, so that the CUDA suites instantiate few templates.

namespace support {

using numbers = std::vector<int>;

/// An `int_array` on a given backend, of one element unless told otherwise.
struct array : int_array {
  array(heddle::backend where, std::string_view name, std::size_t size = 1,
        heddle::memory kind = heddle::memory::device)
      : int_array{name, size, where, kind} {}

  void assign(const numbers& given) { memory.copy_from(given); }
  void resize(std::size_t size) { view.set(memory.view().first(size)); }
};

struct affine {
  HEDDLE_HD void operator()(std::size_t i) const { to[i] = from[i] * factor + offset; }

  int* to;
  const int* from;
  int factor;
  int offset;
};

inline void add(heddle::recorder& r, ints x, int amount) {
  r.for_each(x.size(), affine{x.data(), x.data(), 1, amount});
}

/// Appends a decimal digit, so that the result shows the order of tasks.
inline void append(heddle::recorder& r, ints x, int digit) {
  r.for_each(x.size(), affine{x.data(), x.data(), 10, digit});
}

inline void fill(heddle::recorder& r, ints x, int value) { r.fill(x, value); }
inline void copy(heddle::recorder& r, ints to, const_ints from) { r.copy(to, from); }

inline void plus_one(heddle::recorder& r, ints to, const_ints from) {
  r.for_each(to.size(), affine{to.data(), from.data(), 1, 1});
}

using change = std::function<void(heddle::recorder&, ints, int)>;
using transfer = std::function<void(heddle::recorder&, ints, const_ints)>;

inline heddle::task_id task(heddle::builder& b, const std::string& name, const array& x,
                            const heddle::var<int>& parameter, change closure) {
  return b.task(name, x.view.read_write(), parameter.read(), std::move(closure));
}

inline heddle::task_id task(heddle::builder& b, const std::string& name, const array& x,
                            int constant, change closure) {
  return task(b, name, x, heddle::var<int>{"constant", constant}, std::move(closure));
}

inline heddle::task_id task(heddle::builder& b, const std::string& name, const array& to,
                            const array& from, transfer closure) {
  return b.task(name, to.view.write(), from.view.read(), std::move(closure));
}

/// A graph of one task.
inline heddle::graph alone(const std::string& name, const array& x,
                           const heddle::var<int>& parameter, change closure) {
  heddle::builder b;
  task(b, name, x, parameter, std::move(closure));
  return b.build();
}

using task_list = std::function<void(heddle::builder&)>;

/// A control-flow body of one task.
inline task_list only(const array& x, int constant, const change& closure) {
  return [&x, constant, closure](heddle::builder& b) { task(b, "body", x, constant, closure); };
}

}  // namespace support
