#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include <heddle/data/var_state.hpp>
#include <heddle/data/view_traits.hpp>
#include <heddle/detail/format.hpp>
#include <heddle/error.hpp>

namespace heddle {

/// A slice bound counted back from the end of the view, whatever its size is at the time.
struct from_end {
  std::size_t offset = 0;
};

namespace detail {

enum class access_mode : std::uint8_t { read, write, read_write, accumulate };

/// A slice's bounds, as positions in a view of `end` elements. Bounds from the end then sort after
/// bounds from the start, and slices compare without knowing the real size.
struct slice_bounds {
  static constexpr std::uint64_t end = std::uint64_t{1} << 63U;
  static constexpr std::uint64_t largest_offset = end / 4;

  std::uint64_t first = 0;
  std::uint64_t last = end;

  static constexpr bool counts_from_end(std::uint64_t bound) noexcept { return bound >= end / 2; }

  /// Where `bound` falls in a view of `size` elements. Before the start gives a huge value.
  static constexpr std::uint64_t resolve(std::uint64_t bound, std::uint64_t size) noexcept {
    return counts_from_end(bound) ? size - (end - bound) : bound;
  }

  [[nodiscard]] constexpr slice_bounds at_size(std::uint64_t size) const noexcept {
    return {resolve(first, size), resolve(last, size)};
  }
  [[nodiscard]] constexpr bool fits(std::uint64_t size) const noexcept {
    return first <= last && last <= size;
  }
  [[nodiscard]] constexpr bool overlaps(const slice_bounds& other) const noexcept {
    return first < last && other.first < other.last && first < other.last && other.first < last;
  }
  friend constexpr bool operator==(const slice_bounds&, const slice_bounds&) = default;
};

/// The value type of a token.
struct no_data {};

/// How one task uses one variable. It refers to the variable and does not keep it alive.
template <class T, access_mode Mode, bool Sliced>
struct access {
  var_state* state;
  slice_bounds bounds;
};

/// Accesses whose number is known only at run time.
template <class Access>
struct access_list {
  std::vector<Access> items;
};

/// The four ways to use a variable, a slice, a temporary or a token.
template <class T, bool Sliced>
class accessible {
public:
  /// The closure gets the read-only form.
  [[nodiscard]] access<T, access_mode::read, Sliced> read() const { return {state_, bounds_}; }

  /// The closure overwrites the data without reading it.
  [[nodiscard]] access<T, access_mode::write, Sliced> write() const {
    return writing<access_mode::write>();
  }

  [[nodiscard]] access<T, access_mode::read_write, Sliced> read_write() const {
    return writing<access_mode::read_write>();
  }

  /// Atomic updates: unordered among themselves, ordered against all else.
  [[nodiscard]] access<T, access_mode::accumulate, Sliced> accumulate() const {
    return writing<access_mode::accumulate>();
  }

  explicit accessible(var_state* state, slice_bounds bounds = {})
      : state_{state}, bounds_{bounds} {}

protected:
  var_state* state_;

private:
  template <access_mode Mode>
  [[nodiscard]] access<T, Mode, Sliced> writing() const {
    static_assert(view<T> || std::is_same_v<T, no_data>,
                  "heddle: a parameter can only be read; to write it, make it a view of memory");
    static_assert(!read_only_view<T>, "heddle: a view of const elements can only be read");
    return {state_, bounds_};
  }

  slice_bounds bounds_;
};

HEDDLE_NOINLINE inline std::uint64_t checked_offset(const var_state& state, std::size_t offset) {
  if (offset >= slice_bounds::largest_offset) {
    fail<usage_error>("a slice of \"{}\" has the bound {}, which is negative or too large",
                      state.name, static_cast<std::int64_t>(offset));
  }
  return offset;
}

/// An `accessible` that can also be cut into slices.
template <class T>
class sliceable : public accessible<T, false> {
public:
  using accessible<T, false>::accessible;

  [[nodiscard]] accessible<T, true> slice(std::size_t first, std::size_t count) const {
    return between(position(first), position(first) + position(count));
  }
  [[nodiscard]] accessible<T, true> slice(from_end first, std::size_t count) const {
    return between(position(first), position(first) + position(count));
  }
  /// From `first` up to, and not including, `last`.
  [[nodiscard]] accessible<T, true> slice(std::size_t first, from_end last) const {
    return between(position(first), position(last));
  }
  [[nodiscard]] accessible<T, true> slice(from_end first, from_end last) const {
    return between(position(first), position(last));
  }

private:
  [[nodiscard]] std::uint64_t position(std::size_t offset) const {
    return checked_offset(*this->state_, offset);
  }
  [[nodiscard]] std::uint64_t position(from_end bound) const {
    return slice_bounds::end - checked_offset(*this->state_, bound.offset);
  }

  [[nodiscard]] accessible<T, true> between(std::uint64_t first, std::uint64_t last) const {
    static_assert(sliceable_view<T>, "heddle: only a contiguous 1-D view can be sliced");
    if (!slice_bounds{first, last}.fits(slice_bounds::end)) {
      fail<usage_error>("a slice of \"{}\" ends before it starts, or past the end at every size",
                        this->state_->name);
    }
    return accessible<T, true>{this->state_, {first, last}};
  }
};

template <class Range, class Use>
auto access_each(const Range& range, Use use) {
  access_list<decltype(use(*std::begin(range)))> list;
  for (const auto& item : range) list.items.push_back(use(item));
  return list;
}

}  // namespace detail

/// Each of these takes a range of variables, slices or tokens of one type. The closure gets one
/// `const std::vector<V>&` of the values, or nothing for tokens.
template <class Range>
[[nodiscard]] auto read_all(const Range& range) {
  return detail::access_each(range, [](const auto& item) { return item.read(); });
}

template <class Range>
[[nodiscard]] auto write_all(const Range& range) {
  return detail::access_each(range, [](const auto& item) { return item.write(); });
}

template <class Range>
[[nodiscard]] auto read_write_all(const Range& range) {
  return detail::access_each(range, [](const auto& item) { return item.read_write(); });
}

template <class Range>
[[nodiscard]] auto accumulate_all(const Range& range) {
  return detail::access_each(range, [](const auto& item) { return item.accumulate(); });
}

}  // namespace heddle
