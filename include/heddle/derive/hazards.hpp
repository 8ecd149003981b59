#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <utility>

#include <heddle/declare/declarations.hpp>
#include <heddle/derive/edge_list.hpp>
#include <heddle/derive/slice_layout.hpp>

namespace heddle::detail {

/// A set of small integers that finds the nearest member at or below a number.
class marker_set {
public:
  explicit marker_set(std::uint32_t size) : bits_(size / 64 + 1), summary_(size / 4096 + 1) {}

  void insert(std::uint32_t at) noexcept {
    bits_[at / 64] |= bit(at);
    summary_[at / 4096] |= bit(at / 64);
  }

  void erase(std::uint32_t at) noexcept {
    if ((bits_[at / 64] &= ~bit(at)) == 0) summary_[at / 4096] &= ~bit(at / 64);
  }

  /// There must be such a member.
  [[nodiscard]] std::uint32_t at_or_below(std::uint32_t at) const noexcept {
    std::uint32_t word = at / 64;
    if (const std::uint64_t near = bits_[word] & (bit(at) * 2 - 1)) return word * 64 + top(near);
    std::uint32_t block = word / 64;
    std::uint64_t words = summary_[block] & (bit(word) - 1);
    while (words == 0) words = summary_[--block];
    word = block * 64 + top(words);
    return word * 64 + top(bits_[word]);
  }

private:
  static std::uint64_t bit(std::uint32_t at) noexcept { return std::uint64_t{1} << (at % 64); }
  static std::uint32_t top(std::uint64_t word) noexcept {
    return static_cast<std::uint32_t>(63 - std::countl_zero(word));
  }

  flat_vector<std::uint64_t> bits_;
  flat_vector<std::uint64_t> summary_;
};

enum class edge_detail : std::uint8_t {
  order_only,  // may leave out edges that others imply
  labelled,
};

/// Derives RAW, WAR and WAW edges from tasks that are shown to it in declaration order.
///
/// A segment is a run of cells with one history: the current group (one writer, or any number of
/// readers, or of accumulators) and the group before it. A task either joins the current group and
/// follows the one before, or follows the current group and starts the next.
class hazard_walker {
public:
  HEDDLE_NOINLINE hazard_walker(const declarations& declared, std::span<const short_view> shorts,
                                edge_detail level, edge_list& out)
      : declared_{declared},
        layout_{declared, shorts},
        labelled_{level == edge_detail::labelled},
        out_{out},
        tracks_(layout_.track_count()),
        segments_(layout_.cell_count()),
        starts_{layout_.cell_count()},
        last_target_(out.first_join, no_index) {
    for (std::uint32_t track = 0; track < layout_.track_count(); ++track) {
      const run all = layout_.whole(track);
      segments_[all.first].last = all.last;
      starts_.insert(all.first);
      tracks_[track].sliced = all.last - all.first > 1;
      any_sliced_ = any_sliced_ || tracks_[track].sliced;
    }
    // A join between the members of a fusion would look like a path that leaves the set.
    for (const fusion_request& request : declared.fusions) {
      for (const std::uint32_t task : request.members) {
        for (const access_record& access : declared.accesses_of(task)) {
          layout_.each_run(access, [this](run cells) { tracks_[cells.track].joins = false; });
        }
      }
    }
  }

  /// Walks the tasks of one scope, as nodes `task + offset`.
  HEDDLE_NOINLINE void walk(std::uint32_t scope, link tasks, std::uint32_t offset = 0) {
    scope_ = scope;
    for (std::uint32_t task = tasks.from; task < tasks.to; task = declared_.end_of(task)) {
      node_ = task + offset;
      const std::span<const access_record> accesses = declared_.accesses_within(task);
      if (any_sliced_) prepare(accesses);
      // Reads come first, so that a task that also writes the variable keeps its RAW edge.
      for (const access_record& access : accesses) {
        if (!access.writes()) apply(access);
      }
      for (const access_record& access : accesses) {
        if (access.writes()) apply(access);
      }
    }
  }

  /// Drops the history that `walk` made, before another scope.
  HEDDLE_NOINLINE void forget(link tasks) {
    for (std::uint32_t i = declared_.access_begin(tasks.from); i < declared_.access_begin(tasks.to);
         ++i) {
      layout_.each_run(declared_.accesses[i], [this](run cells) {
        const run all = layout_.whole(cells.track);
        coalesce(all);
        segments_[all.first] = {.last = all.last};
      });
    }
    sweeps_.clear();
  }

private:
  using run = track_layout::run;
  static constexpr std::uint32_t many = 8;

  /// Groups are lists that share their tails, so that splitting a segment copies none.
  struct member {
    std::uint32_t node;
    std::uint32_t next;
    std::uint32_t size;  // of the list from here on
    std::uint32_t join;  // that stands for the list from here on, if one was made
  };

  struct segment {
    std::uint32_t last = 0;
    std::uint32_t current = no_index;
    std::uint32_t previous = no_index;
    access_mode mode = access_mode::write;
    bool previous_reads = false;
  };

  struct track_state {
    std::uint32_t visitor = no_index;
    access_mode visitor_mode = access_mode::read;
    bool mixed = false;  // the visitor uses the track in more than one mode
    bool sliced = false;
    bool joins = true;
  };

  /// Readers or accumulators of one run of many segments. All follow one join, and they are
  /// entered into the segments together, once something conflicts with them.
  struct sweep {
    run cells;
    access_mode mode;
    std::uint32_t slot;
    std::uint32_t join;
    edge_kind kinds;
    std::uint32_t members;
  };

  static edge_kind hazard(bool after_reads, access_mode mode) noexcept {
    if (after_reads) return edge_kind::war;
    if (mode == access_mode::read) return edge_kind::raw;
    return mode == access_mode::write ? edge_kind::waw : edge_kind::raw | edge_kind::waw;
  }

  void emit(std::uint32_t from, std::uint32_t to, edge_kind kinds) {
    if (from == to) return;
    if (labelled_) {
      out_.labels.push_back({kinds, slot_});
    } else if (from < out_.first_join && std::exchange(last_target_[from], to) == to) {
      return;
    }
    out_.links.push_back({from, to});
  }

  std::uint32_t push(std::uint32_t node, std::uint32_t list) {
    const member entry{node, list, list == no_index ? 1 : members_[list].size + 1, no_index};
    if (spare_ == no_index) {
      members_.push_back(entry);
      return narrow_index(members_.size() - 1);
    }
    const std::uint32_t at = std::exchange(spare_, members_[spare_].next);
    members_[at] = entry;
    return at;
  }

  void recycle(std::uint32_t list) noexcept {
    while (list != no_index) list = std::exchange(members_[list].next, std::exchange(spare_, list));
  }

  std::uint32_t new_join() {
    out_.join_scopes.push_back(scope_);
    return out_.node_count() - 1;
  }

  HEDDLE_NOINLINE std::uint32_t join_of(std::uint32_t list, edge_kind kinds) {
    if (members_[list].join != no_index) return members_[list].join;
    const std::uint32_t join = new_join();
    std::uint32_t at = list;
    for (; at != no_index && members_[at].join == no_index; at = members_[at].next) {
      emit(members_[at].node, join, kinds);
    }
    if (at != no_index) emit(members_[at].join, join, kinds);
    return members_[list].join = join;
  }

  void follow(std::uint32_t list, std::uint32_t to, edge_kind kinds, std::uint32_t join_from) {
    if (list == no_index) return;
    if (members_[list].size >= join_from) return emit(join_of(list, kinds), to, kinds);
    for (; list != no_index; list = members_[list].next) emit(members_[list].node, to, kinds);
  }

  /// Enters the current task into a segment, and gives `to` the edges that the task needs there.
  edge_kind enter(segment& history, const track_state& track, access_mode mode, std::uint32_t to) {
    bool shares = !modes_conflict(mode, mode);
    const bool present = history.current != no_index && members_[history.current].node == node_;
    if (present && history.mode == access_mode::write) return edge_kind::none;
    if (shares && history.mode == mode) {
      const edge_kind kinds = hazard(history.previous_reads, mode);
      follow(history.previous, to, kinds, track.joins ? 2 : no_index);
      if (!present) history.current = push(node_, history.current);
      return kinds;
    }
    // A task that uses the segment in two modes conflicts with all others, like a writer.
    shares = shares && !present;
    const bool after_reads = history.mode == access_mode::read;
    const edge_kind kinds = hazard(after_reads, mode);
    const std::uint32_t others = present ? members_[history.current].next : history.current;
    const std::uint32_t join_from = shares ? 2 : (track.sliced ? many : no_index);
    follow(others, to, kinds, track.joins ? join_from : no_index);
    if (labelled_ && after_reads && !shares && history.previous != no_index &&
        members_[history.previous].size == 1) {
      emit(members_[history.previous].node, to, hazard(false, mode));
    }
    if (!track.sliced) recycle(history.previous);
    history.previous = history.current;
    history.previous_reads = after_reads;
    history.current = push(node_, no_index);
    history.mode = shares ? mode : access_mode::write;
    return kinds;
  }

  /// Does what `enter` does in its two commonest cases, on a whole variable and without labels.
  bool enter_common(segment& history, access_mode mode) {
    if (history.current == no_index || members_[history.current].node == node_) return false;
    const bool joins_readers = mode == access_mode::read && history.mode == access_mode::read;
    if (joins_readers) {
      if (history.previous != no_index) {
        if (members_[history.previous].size != 1) return false;
        emit(members_[history.previous].node, node_, edge_kind::raw);
      }
      history.current = push(node_, history.current);
      return true;
    }
    if (mode == access_mode::accumulate) return false;
    if (mode == access_mode::read && members_[history.current].size != 1) return false;
    follow(history.current, node_, edge_kind::raw, no_index);
    recycle(std::exchange(history.previous, history.current));
    history.previous_reads = history.mode == access_mode::read;
    history.current = push(node_, no_index);
    history.mode = mode == access_mode::read ? mode : access_mode::write;
    return true;
  }

  void apply(const access_record& access) {
    slot_ = access.slot;
    layout_.each_run(access, [&](run cells) {
      const track_state& track = tracks_[cells.track];
      if (track.sliced) return apply_to_slices(cells, access.mode());
      segment& history = segments_[cells.first];
      if (labelled_ || !enter_common(history, access.mode()))
        enter(history, track, access.mode(), node_);
    });
  }

  HEDDLE_NOINLINE void apply_to_slices(run cells, access_mode mode) {
    const track_state& track = tracks_[cells.track];
    const bool shares = !modes_conflict(mode, mode);
    if (shares && track.joins && !track.mixed && enter_sweep(cells, mode)) return;
    // An earlier write of the same task may have merged the segments that `prepare` split.
    for (std::uint32_t at = starts_.at_or_below(cells.first); at < cells.last;
         at = segments_[at].last) {
      enter(segments_[at], track, mode, node_);
    }
    if (!shares) coalesce(cells);
  }

  bool enter_sweep(run cells, access_mode mode) {
    for (sweep& open : sweeps_) {
      if (open.cells.first != cells.first || open.cells.last != cells.last) continue;
      emit(open.join, node_, open.kinds);
      open.members = push(node_, open.members);
      return true;
    }
    std::uint32_t count = 0;
    for (std::uint32_t at = cells.first; at < cells.last && count < many; at = segments_[at].last) {
      ++count;
    }
    if (count < many) return false;
    // The oldest sweep makes room, unless this task is in it and may yet conflict with it.
    if (sweeps_.size() == 2 * many) {
      if (tracks_[sweeps_[0].cells.track].visitor == node_ &&
          tracks_[sweeps_[0].cells.track].mixed) {
        return false;
      }
      close_sweep(0);
    }
    sweep open{cells, mode, slot_, new_join(), edge_kind::none, no_index};
    for (std::uint32_t at = cells.first; at < cells.last; at = segments_[at].last) {
      open.kinds |= enter(segments_[at], tracks_[cells.track], mode, open.join);
    }
    emit(open.join, node_, open.kinds);
    sweeps_.push_back(open);
    return true;
  }

  void close_sweep(std::size_t index) {
    const sweep open = sweeps_[index];
    sweeps_.erase_range(index, 1);
    if (open.members == no_index) return;
    const std::uint32_t slot = std::exchange(slot_, open.slot);
    const std::uint32_t join =
        join_of(open.members, hazard(open.mode == access_mode::read, access_mode::read));
    slot_ = slot;
    for (std::uint32_t at = open.cells.first; at < open.cells.last; at = segments_[at].last) {
      segments_[at].current = push(join, segments_[at].current);
    }
  }

  /// Splits segments and closes sweeps before the task enters any group, so that no join made
  /// here can come to both follow and precede it.
  HEDDLE_NOINLINE void prepare(std::span<const access_record> accesses) {
    for (const access_record& access : accesses) {
      slot_ = access.slot;
      layout_.each_run(access, [&](run cells) {
        track_state& track = tracks_[cells.track];
        if (!track.sliced) return;
        const bool again = std::exchange(track.visitor, node_) == node_;
        track.mixed = again && (track.mixed || track.visitor_mode != access.mode());
        track.visitor_mode = access.mode();
        for (std::size_t i = sweeps_.size(); i-- > 0;) {
          const sweep& open = sweeps_[i];
          if (open.mode != access.mode() && open.cells.first < cells.last &&
              cells.first < open.cells.last) {
            close_sweep(i);
          }
        }
        split(cells.first, track);
        if (cells.last != layout_.whole(cells.track).last) split(cells.last, track);
      });
    }
  }

  void split(std::uint32_t at, const track_state& track) {
    const std::uint32_t start = starts_.at_or_below(at);
    if (start == at) return;
    segment& left = segments_[start];
    if (track.joins && left.current != no_index && members_[left.current].size >= many) {
      const edge_kind kinds = hazard(left.mode == access_mode::read, access_mode::read);
      left.current = push(join_of(left.current, kinds), no_index);
    }
    segments_[at] = left;
    left.last = at;
    starts_.insert(at);
  }

  /// Makes one segment of those that cover `cells`.
  void coalesce(run cells) {
    segment& first = segments_[starts_.at_or_below(cells.first)];
    while (first.last < cells.last) {
      starts_.erase(first.last);
      first.last = segments_[first.last].last;
    }
  }

  const declarations& declared_;
  track_layout layout_;
  bool labelled_;
  edge_list& out_;
  flat_vector<track_state> tracks_;
  flat_vector<segment> segments_;
  marker_set starts_;
  flat_vector<std::uint32_t> last_target_;
  flat_vector<member> members_;
  flat_vector<sweep> sweeps_;
  std::uint32_t spare_ = no_index;
  bool any_sliced_ = false;
  std::uint32_t scope_ = 0;
  std::uint32_t node_ = 0;
  std::uint32_t slot_ = 0;
};

/// For each region, the range of tasks that it spans if it is a scope.
inline flat_vector<link> scope_ranges(const declarations& declared) {
  flat_vector<link> ranges(declared.regions.size(), link{0, 0});
  ranges[0] = {0, declared.task_count()};
  for (std::uint32_t task = declared.controls.empty() ? 0 : declared.task_count(); task-- > 0;) {
    link& range = ranges[declared.scope_of(task)];
    range = {task, std::max(range.to, declared.end_of(task))};
  }
  return ranges;
}

/// The data and control edges of all scopes.
HEDDLE_NOINLINE inline edge_list derive_edges(const declarations& declared,
                                              std::span<const short_view> shorts,
                                              edge_detail level) {
  edge_list edges;
  edges.first_join = declared.task_count();
  edges.links.reserve(declared.accesses.size() + declared.control_edges.size());
  hazard_walker walker{declared, shorts, level, edges};
  const flat_vector<link> ranges = scope_ranges(declared);
  for (std::uint32_t scope = 0; scope < ranges.size(); ++scope) {
    walker.walk(scope, ranges[scope]);
    if (!declared.controls.empty()) walker.forget(ranges[scope]);
  }
  join_dissolver{edges}.run();
  edges.links.append(declared.control_edges);
  if (level == edge_detail::labelled) {
    edges.labels.resize(edges.links.size(), {edge_kind::control, no_index});
  }
  return edges;
}

}  // namespace heddle::detail
