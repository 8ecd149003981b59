#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <heddle/record/body.hpp>
#include <heddle/record/operation.hpp>

// The operations that every backend knows, and how each runs on the host.

namespace heddle::detail {

/// Supplies kernels. The CUDA backend specialises it for `device_compiler`.
template <class Compiler>
struct device_code;

template <>
struct device_code<host_compiler> {
  template <class Loop>
  static constexpr const void* loop() {
    return nullptr;
  }
};

/// The extents after the first; the operation's count is the product of all.
template <int Rank>
struct loop_shape {
  std::uint64_t inner[Rank - 1];
  friend bool operator==(const loop_shape&, const loop_shape&) = default;
};

template <>
struct loop_shape<1> {
  friend bool operator==(const loop_shape&, const loop_shape&) = default;
};

template <class Body, int Rank>
struct loop_payload {
  using body_type = Body;
  static constexpr int rank = Rank;

  static bool same_payload(const loop_payload& left, const loop_payload& right) {
    return left.shape == right.shape && same_value(left.body, right.body);
  }

  Body body;
  loop_shape<Rank> shape;
};

template <class Body, int Rank>
void run_loop(const operation& op, std::uint64_t first, std::uint64_t last) {
  const auto& loop = op.as<loop_payload<Body, Rank>>();
  // A local copy cannot alias what the body writes, which lets the compiler vectorise.
  constexpr bool cheap = std::is_trivially_copyable_v<Body> && sizeof(Body) <= 256;
  const std::conditional_t<cheap, Body, const Body&> body = loop.body;
  if constexpr (Rank == 1) {
    if constexpr (composite<Body> && requires { body.run_range(first, last); }) {
      body.run_range(first, last);
    } else {
      HEDDLE_INDEPENDENT_LOOP
      for (std::size_t i = first; i < last; ++i) body(std::size_t{i});
    }
  } else {
    const std::size_t width = loop.shape.inner[Rank - 2];
    if (first == last) return;
    for (std::size_t row = first / width; row * width < last; ++row) {
      const std::size_t from = std::max<std::size_t>(first, row * width) - row * width;
      const std::size_t to = std::min<std::size_t>(width, last - row * width);
      if constexpr (Rank == 2) {
        HEDDLE_INDEPENDENT_LOOP
        for (std::size_t i = from; i < to; ++i) body(std::size_t{row}, std::size_t{i});
      } else {
        const std::size_t plane = row / loop.shape.inner[0];
        const std::size_t line = row % loop.shape.inner[0];
        HEDDLE_INDEPENDENT_LOOP
        for (std::size_t i = from; i < to; ++i) body(plane, line, std::size_t{i});
      }
    }
  }
}

template <class Body, int Rank, class Compiler>
constexpr operation_type describe_loop(const char* label) {
  using payload = loop_payload<Body, Rank>;
  operation_type type = describe_operation<payload>(operation_kind::loop, label);
  if constexpr (runs_on_host<Body>()) type.run = &run_loop<Body, Rank>;
  if constexpr (runs_on_device<Body>()) {
    type.device = device_code<Compiler>::template loop<payload>();
  }
  return type;
}

template <class Body>
constexpr const char* loop_label() {
  if constexpr (composite<Body> && requires { Body::label; }) {
    return Body::label;
  } else {
    return "for_each";
  }
}

template <class Body, int Rank, class Compiler>
inline constexpr operation_type loop_type = describe_loop<Body, Rank, Compiler>(loop_label<Body>());

template <class Payload>
constexpr operation_type describe_plain(operation_kind kind, const char* label) {
  operation_type type = describe_operation<Payload>(kind, label);
  type.run = &Payload::run;
  return type;
}

/// The count is in elements of `width` bytes: 1, 2 or 4.
struct fill_payload {
  void* data;
  std::uint32_t pattern;
  std::uint32_t width;

  static bool same_payload(const fill_payload& left, const fill_payload& right) {
    return left.data == right.data && left.pattern == right.pattern && left.width == right.width;
  }

  template <class Word>
  void fill(std::uint64_t first, std::uint64_t last) const {
    char* const bytes = static_cast<char*>(data);
    const auto word = static_cast<Word>(pattern);
    for (std::uint64_t i = first; i < last; ++i) {
      std::memcpy(bytes + i * sizeof(Word), &word, sizeof(Word));
    }
  }

  static void run(const operation& op, std::uint64_t first, std::uint64_t last) {
    const auto& self = op.as<fill_payload>();
    if (self.width == 1) self.fill<std::uint8_t>(first, last);
    if (self.width == 2) self.fill<std::uint16_t>(first, last);
    if (self.width == 4) self.fill<std::uint32_t>(first, last);
  }
};

inline constexpr operation_type fill_type =
    describe_plain<fill_payload>(operation_kind::fill, "fill");

/// How a GPU backend makes a copy. It fills this in when the copy has been recorded.
struct copy_route {
  /// Tell apart allocations that had one address in turn. Both are 0 for a kernel, which holds
  /// nothing but addresses, and each is 0 for pageable memory.
  std::uint64_t to_allocation = 0;
  std::uint64_t from_allocation = 0;
  bool by_kernel = true;

  friend bool operator==(const copy_route&, const copy_route&) = default;
};

/// The count is in bytes.
struct copy_payload {
  void* to;
  const void* from;
  copy_route route{};

  static bool same_payload(const copy_payload& left, const copy_payload& right) {
    return left.to == right.to && left.from == right.from && left.route == right.route;
  }

  static void run(const operation& op, std::uint64_t first, std::uint64_t last) {
    const auto& self = op.as<copy_payload>();
    if (first == last) return;
    std::memcpy(static_cast<char*>(self.to) + first, static_cast<const char*>(self.from) + first,
                last - first);
  }
};

inline constexpr operation_type copy_type =
    describe_plain<copy_payload>(operation_kind::copy, "copy");

/// Opens every host payload: a CUDA host node gets nothing but the operation's address.
struct host_origin {
  void* engine;
  std::uint32_t task;
};

template <class F>
struct host_payload {
  host_origin origin;
  F function;

  static bool same_payload(const host_payload& left, const host_payload& right) {
    // A function that changes its own state may be doing so in a launch right now.
    return std::is_invocable_v<const F&> && same_value(left.function, right.function);
  }

  static void run(const operation& op, std::uint64_t /*first*/, std::uint64_t /*last*/) {
    static_cast<void>(op.as<host_payload>().function());
  }
};

template <class F>
inline constexpr operation_type host_type =
    describe_plain<host_payload<F>>(operation_kind::host, "host");

/// Where a control-flow task reads its value.
struct condition_payload {
  const void* address;
  std::uint32_t width;
  bool is_signed;

  static bool same_payload(const condition_payload& left, const condition_payload& right) {
    return left.address == right.address;
  }

  /// A negative value comes out huge, and so picks no case.
  [[nodiscard]] std::uint64_t read() const {
    const auto* const bytes = static_cast<const unsigned char*>(address);
    std::uint64_t value = is_signed && bytes[width - 1] >= 0x80 ? ~std::uint64_t{0} : 0;
    for (std::uint32_t i = width; i-- > 0;) value = value << 8U | bytes[i];  // little-endian
    return value;
  }
};

inline constexpr operation_type condition_type =
    describe_operation<condition_payload>(operation_kind::condition, "condition");

}  // namespace heddle::detail
