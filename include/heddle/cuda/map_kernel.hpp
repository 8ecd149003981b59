#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <heddle/cuda/chunk.hpp>
#include <heddle/cuda/map_plan.hpp>
#include <heddle/record/map_body.hpp>

// The kernel of large maps. A compiler does not widen the loads and stores of a loop body, so each
// thread copies a chunk of every view into registers (which is what "staging" means here), applies
// the function to the copies, and stores the chunks of the written views.
//
// A written view is loaded too, since the function may leave an element alone. If the function
// always assigns it, the compiler removes that load.
//
// Of fused maps, one that uses what an earlier one wrote takes it from that one's registers, and
// only the last to write a view stores it. Which views are the same is known only at run time, so
// the kernel compares their addresses; all threads get the same answer.

namespace heddle::detail {

/// What a thread holds of one argument for `Items` items. Here that is nothing: the function gets
/// the parameter, or the element in memory.
template <class Argument, std::size_t Items>
struct held_argument {
  static constexpr bool staged = false;

  __device__ decltype(auto) at(std::size_t first, std::size_t offset) const {
    return source.at(first + offset);
  }

  const Argument& source;
};

template <class Element, std::size_t Items>
  requires moves_in_chunks<Element>
struct held_argument<element_argument<Element, false>, Items> {
  static constexpr bool staged = true;
  static constexpr bool written = !std::is_const_v<Element>;
  static constexpr std::size_t element_size = sizeof(Element);

  [[nodiscard]] __device__ Element& at(std::size_t /*first*/, std::size_t offset) {
    return copies[offset];
  }

  /// Whether `other` writes the very view that this is.
  template <class Other>
  [[nodiscard]] __device__ bool is_written_by(const Other& other) const noexcept {
    return Other::written && Other::element_size == element_size &&
           detail::address_of(source.data) == detail::address_of(other.source.data);
  }

  const element_argument<Element, false>& source;
  chunk<std::remove_const_t<Element>, Items> copies{};
};

/// The size of an argument's elements if they are staged, and else 0.
template <class Argument>
constexpr std::size_t staged_size() {
  if constexpr (held_argument<Argument, 1>::staged) {
    return held_argument<Argument, 1>::element_size;
  } else {
    return 0;
  }
}

template <class T>
map_view view_of(const parameter_argument<T>& /*parameter*/, std::size_t length,
                 std::size_t member) {
  return {.length = length, .member = member};
}

template <class Element, bool Accumulates>
map_view view_of(const element_argument<Element, Accumulates>& view, std::size_t length,
                 std::size_t member) {
  return {.address = detail::address_of(view.data),
          .element_size = sizeof(Element),
          .length = length,
          .member = member,
          .written = !std::is_const_v<Element>,
          .staged = staged_size<element_argument<Element, Accumulates>>() != 0};
}

/// What a thread holds of one map's arguments.
template <class Map, std::size_t Items>
class held_map;

template <class F, std::size_t... Index, class... Arguments, std::size_t Items>
class held_map<map_body<F, std::index_sequence<Index...>, Arguments...>, Items> {
public:
  using map_type = map_body<F, std::index_sequence<Index...>, Arguments...>;

  __device__ explicit held_map(const map_type& map)
      : function_{map.function}, arguments_{{{item_at<Index>(map.arguments)}}...} {}

  /// Calls `use(view)` for each staged view.
  template <class Use>
  __device__ void each_view(Use use) {
    const auto visit = [&use]<class Held>(Held& held) {
      if constexpr (Held::staged) use(held);
    };
    (visit(item_at<Index>(arguments_)), ...);
  }

  __device__ void apply(std::size_t first) {
    HEDDLE_UNROLL
    for (std::size_t offset = 0; offset < Items; ++offset) {
      detail::call_body(function_, item_at<Index>(arguments_).at(first, offset)...);
    }
  }

private:
  const F& function_;
  pack<held_argument<Arguments, Items>...> arguments_;
};

/// One chunk of the items of one map, or of several fused ones, from item `first` on.
template <std::size_t Items, class Indices, class... Maps>
class staged_items;

template <std::size_t Items, std::size_t... Member, class... Maps>
class staged_items<Items, std::index_sequence<Member...>, Maps...> {
public:
  /// `origin` is the first item of any chunk; it tells which views are aligned.
  __device__ staged_items(std::size_t origin, std::size_t first, const Maps&... maps)
      : origin_{origin}, first_{first}, maps_{{held_map<Maps, Items>{maps}}...} {}

  __device__ void load() {
    each_view([this](auto& view, std::size_t member) {
      if (is_written_by(view, 0, member)) return;
      view.copies.load(view.source.data + first_, is_aligned(view));
    });
  }

  __device__ void apply() { (apply_member<Member>(), ...); }

  __device__ void store() {
    each_view([this]<class View>(View& view, std::size_t member) {
      if constexpr (View::written) {
        if (is_written_by(view, member + 1, sizeof...(Member))) return;
        view.copies.store(view.source.data + first_, is_aligned(view));
      }
    });
  }

private:
  /// Calls `use(view, member)` for the staged views of all maps, in order.
  template <class Use>
  __device__ void each_view(Use use) {
    const auto visit = [&use](auto& map, std::size_t member) {
      map.each_view([&use, member](auto& view) { use(view, member); });
    };
    (visit(item_at<Member>(maps_), Member), ...);
  }

  template <class View>
  [[nodiscard]] __device__ bool is_aligned(const View& view) const noexcept {
    return view.copies.is_aligned(view.source.data + origin_);
  }

  /// Whether one of the members `from` up to `to` writes this view.
  template <class View>
  [[nodiscard]] __device__ bool is_written_by(const View& view, std::size_t from, std::size_t to) {
    bool found = false;
    each_view([&](const auto& other, std::size_t member) {
      found = found || (from <= member && member < to && view.is_written_by(other));
    });
    return found;
  }

  template <std::size_t Which>
  __device__ void apply_member() {
    item_at<Which>(maps_).each_view([&]<class View>(View& view) {
      each_view([&view]<class Other>(const Other& other, std::size_t member) {
        if constexpr (Other::element_size == View::element_size) {
          if (member + 1 <= Which && view.is_written_by(other)) view.copies.assign(other.copies);
        }
      });
    });
    item_at<Which>(maps_).apply(first_);
  }

  std::size_t origin_;
  std::size_t first_;
  pack<held_map<Maps, Items>...> maps_;
};

/// What the kernel and its plan need to know of a body that consists of `Maps`.
template <class... Maps>
struct map_layout {
  /// Calls `use(size, written)` for each argument of each map, with the size 0 unless it is staged.
  template <class Use>
  static constexpr void each_argument(Use use) {
    const auto visit = [&use]<class F, class Indices, class... Arguments>(
                           const map_body<F, Indices, Arguments...>* /*map*/) {
      (use(staged_size<Arguments>(),
           !std::is_const_v<std::remove_reference_t<decltype(std::declval<Arguments>().at(0))>>),
       ...);
    };
    (visit(static_cast<const Maps*>(nullptr)), ...);
  }

  struct sizes {
    std::size_t arguments = 0;
    std::size_t staged_bytes = 0;  // of one item
    std::size_t read_bytes = 0;    // of those, in views that are only read
    /// The widest elements fill whole words. Narrower ones then take narrower words, and every
    /// access of a warp still covers consecutive addresses.
    std::size_t chunk_items = widest_word;
  };

  static constexpr sizes measured = [] {
    sizes all;
    each_argument([&all](std::size_t size, bool written) {
      ++all.arguments;
      if (size == 0) return;
      all.staged_bytes += size;
      all.read_bytes += written ? 0 : size;
      all.chunk_items = at_most(all.chunk_items, items_per_chunk(size));
    });
    return all;
  }();

  static constexpr std::size_t arguments = measured.arguments;
  static constexpr std::size_t chunk_items = measured.chunk_items;
  /// 32 bytes in flight for each thread are 64 KiB for a full multiprocessor, which is enough for
  /// the fastest memory.
  static constexpr std::size_t thread_chunks = measured.read_bytes * chunk_items < 32 ? 2 : 1;
  /// Past 128 registers of copies, too few threads would be resident.
  static constexpr bool worth_staging =
      measured.staged_bytes != 0 && measured.staged_bytes * chunk_items * thread_chunks <= 512;

  using items = staged_items<chunk_items, std::index_sequence_for<Maps...>, Maps...>;
};

/// Gives one map, or a fill, the same form as fused maps.
template <class Body>
struct maps_of {
  static constexpr bool worth_staging = false;
};

template <class F, std::size_t... Index, class... Arguments>
struct maps_of<map_body<F, std::index_sequence<Index...>, Arguments...>>
    : map_layout<map_body<F, std::index_sequence<Index...>, Arguments...>> {
  using body_type = map_body<F, std::index_sequence<Index...>, Arguments...>;
  static constexpr bool fused = false;

  __device__ static typename maps_of::items stage(const body_type& map, std::size_t origin,
                                                  std::size_t first) {
    return {origin, first, map};
  }

  /// Writes an entry for each argument, and moves `views` past them.
  static void list_views(const body_type& map, std::size_t length, map_view*& views,
                         std::size_t member = 0) {
    ((*views++ = detail::view_of(item_at<Index>(map.arguments), length, member)), ...);
  }
};

template <class T>
struct maps_of<fill_body<T>> : maps_of<typename fill_body<T>::map_type> {};

template <std::size_t... Member, class... Maps>
struct maps_of<fused_body<std::index_sequence<Member...>, Maps...>> : map_layout<Maps...> {
  using body_type = fused_body<std::index_sequence<Member...>, Maps...>;
  static constexpr bool fused = true;

  __device__ static typename maps_of::items stage(const body_type& all, std::size_t origin,
                                                  std::size_t first) {
    return {origin, first, item_at<Member>(all.bodies)...};
  }

  static void list_views(const body_type& all, std::size_t /*count*/, map_view*& views) {
    (maps_of<Maps>::list_views(item_at<Member>(all.bodies), all.lengths[Member], views, Member),
     ...);
  }
};

template <class Body>
inline constexpr bool has_map_kernel = maps_of<Body>::worth_staging;

template <class Body>
__global__ void __launch_bounds__(most_block_threads)
    map_kernel(const __grid_constant__ Body body, map_plan plan) {
  using maps = maps_of<Body>;
  const std::size_t pass_items = blockDim.x * maps::chunk_items;
  const std::size_t tile_items = maps::thread_chunks * pass_items;
  if (blockIdx.x < plan.tiles) {
    const std::size_t first =
        plan.first + blockIdx.x * tile_items + threadIdx.x * maps::chunk_items;
    // All loads come first, so that they are in flight together.
    const auto run = [](auto... chunks) {
      (chunks.load(), ...);
      (chunks.apply(), ...);
      (chunks.store(), ...);
    };
    if constexpr (maps::thread_chunks == 1) {
      run(maps::stage(body, plan.first, first));
    } else {
      run(maps::stage(body, plan.first, first), maps::stage(body, plan.first, first + pass_items));
    }
  }
  const std::uint64_t staged = plan.tiles * tile_items;
  HEDDLE_NO_UNROLL
  for (std::uint64_t rest = global_thread_index(); rest < plan.count - staged;
       rest += grid_threads()) {
    body(std::size_t{rest < plan.first ? rest : rest + staged});
  }
}

/// Describes a launch of `map_kernel`, or says that `loop_kernel` is the one to use.
template <class Body>
bool describe_map_kernel(const Body& body, std::uint64_t count, device_info& device,
                         node_params& out) {
  using maps = maps_of<Body>;
  if constexpr (maps::fused) {
    if (!body.in_listed_order) return false;  // the kernel's order is fixed when it is compiled
  }
  map_view views[maps::arguments];
  map_view* next = views;
  maps::list_views(body, count, next);
  void (*const kernel)(Body, map_plan) = &map_kernel<Body>;
  return plan_map({.function = HEDDLE_KERNEL_ADDRESS(kernel),
                   .chunk_items = maps::chunk_items,
                   .thread_items = maps::chunk_items * maps::thread_chunks,
                   .fused = maps::fused},
                  {reinterpret_cast<const std::byte*>(std::addressof(body)), sizeof(Body)}, views,
                  count, device, out);
}

}  // namespace heddle::detail
