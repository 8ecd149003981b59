#include <heddle/reduce.hpp>

using floats = std::span<float>;

struct unmarked_map {
  void operator()(float& x) const { x = 1; }
};

struct unmarked_loop {
  void operator()(std::size_t /*i*/) const {}
  void operator()(std::size_t /*row*/, std::size_t /*column*/) const {}
};

struct unmarked_term {
  float operator()(std::size_t /*i*/) const { return 1; }
};

struct unmarked_sum {
  float operator()(float left, float right) const { return left + right; }
};

struct host_number {
  host_number operator+(host_number other) const { return {value + other.value}; }
  float value;
};

void plain_function(float& x) { x = 1; }

void declare(heddle::builder& b, heddle::recorder& r, const heddle::var<floats>& x, floats values,
             std::span<host_number> numbers) {
#if CASE == 1
  // expect: error[^(]*\("unmarked_map.*HEDDLE_HD_or_wrap_it_in_host_only
  b.map("map", x.write(), unmarked_map{});
#elif CASE == 2
  // expect: error[^(]*\("unmarked_loop.*HEDDLE_HD_or_wrap_it_in_host_only
  r.for_each(1, unmarked_loop{});
#elif CASE == 3
  // expect: error[^(]*\("unmarked_loop.*HEDDLE_HD_or_wrap_it_in_host_only
  r.for_each(1, 1, heddle::device_only(unmarked_loop{}));
#elif CASE == 4
  // expect: error[^(]*\("unmarked_term.*HEDDLE_HD_or_wrap_it_in_host_only
  r.transform_reduce(values, 1, 0.0F, heddle::plus{}, unmarked_term{});
#elif CASE == 5
  // expect: error[^(]*\("unmarked_sum.*HEDDLE_HD_or_wrap_it_in_host_only
  r.reduce(values, values, 0.0F, unmarked_sum{});
#elif CASE == 6
  // expect: error[^(]*\("host_number::operator.*mark_the_operator_HEDDLE_HD
  r.reduce(numbers, numbers, host_number{}, heddle::plus{});
#elif CASE == 7
  // expect: error: The closure type.*mark_HEDDLE_HD_or_host_only
  b.map("map", x.write(), [](float& element) { element = 1; });
#else
  // CUDA refuses all of these by the task's name, when it is asked to run them.
  b.map("function", x.write(), &plain_function);
  b.map("lambda", x.write(), heddle::host_only([](float& element) { element = 1; }));
  b.fuse(b.map("host", x.write(), heddle::host_only(unmarked_map{})),
         b.map("device", x.write(), [] __device__(float& element) { element = 1; }));
  r.for_each(1, heddle::host_only(unmarked_loop{}));
  r.reduce(values, values, 0.0F, heddle::host_only(unmarked_sum{}));
  r.transform_reduce(values, 1, 0.0F, heddle::plus{}, heddle::host_only(unmarked_term{}));
  r.transform_reduce(values, 1, 0.0F, heddle::host_only(unmarked_sum{}), unmarked_term{});
#endif
}
