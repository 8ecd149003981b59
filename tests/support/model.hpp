#pragma once

#include <heddle/heddle.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "support/programs.hpp"

// Random graphs with real work, driven by random changes, beside a serial interpreter.

namespace support {

/// Mixes one view into another. Only `accumulate` gives the same result in any order.
struct mix_body {
  HEDDLE_HD void operator()(std::size_t i) const {
    const word term = (from_size == 0 ? 0 : from[i % from_size]) * 3 + salt + static_cast<word>(i);
    if (how == mode::write) to[i] = term;
    if (how == mode::read_write) to[i] = to[i] * 5 + term;
    if (how == mode::accumulate) heddle::atomic_add(to[i], term);
  }

  word* to;
  const word* from;
  std::size_t from_size;
  word salt;
  mode how;
};

/// Sets a condition from data, or counts it down.
struct flag_body {
  HEDDLE_HD void operator()(std::size_t /*i*/) const {
    *flag = from != nullptr ? *from / 7 % 4 : *flag - (*flag != 0 ? 1 : 0);
  }

  word* flag;
  const word* from;
};

class model {
public:
  struct settings {
    heddle::executable_options options{};
    std::size_t most_tasks = 24;
    bool control_flow = false;
    std::size_t graphs = 1;
    /// Every other buffer is pinned, and buffers are freed and allocated again.
    bool changing_memory = false;
  };

  model(dice& roll, heddle::backend where, const settings& given)
      : roll_{roll}, where_{where}, given_{given}, views_{unset_views(2 + roll.below(4))} {
    for (std::size_t at = 0; at < views_.size() + 2; ++at) {
      buffers_.emplace_back(where, 4 * margin, kind_of(at));
      shadows_.emplace_back(4 * margin);
      bindings_.push_back({at, 3 * margin});
      if (at < views_.size()) bind(at);
    }
    for (std::size_t at = 0; at < 3; ++at) salts_.emplace_back("salt", static_cast<word>(at));
    for (std::size_t at = 0; at < given.graphs; ++at) {
      heddle::builder b;
      programs_.push_back(declare_steps(b, at, 0, given.most_tasks));
      executables_.emplace_back(b.build(), where, given.options);
    }
  }

  /// Makes one random change, or launches.
  void act() {
    const std::size_t one = roll_.below(views_.size());
    const std::size_t other = roll_.below(bindings_.size());
    if (given_.changing_memory && roll_.one_in(8)) return reallocate(other);
    switch (roll_.below(9)) {
      case 0:
        return salts_[roll_.below(salts_.size())].set(static_cast<word>(roll_.below(12)));
      case 1:
        std::swap(bindings_[one], bindings_[other]);
        return other < views_.size() ? swap(views_[one], views_[other]) : bind(one);
      case 2:
        bindings_[one].size = 2 * margin + roll_.below(2 * margin + 1);
        return bind(one);
      case 3:
        return toggle();
      case 4:
        static_cast<void>(executables_[roll_.below(executables_.size())].update());
        return views_[one].touch();
      default:
        return launch(roll_.below(executables_.size()));
    }
  }

  void launch(std::size_t graph) {
    executables_[graph].launch();
    interpret(programs_[graph]);
  }

  [[nodiscard]] bool agrees() {
    for (heddle::executable& each : executables_) each.wait();
    for (std::size_t at = 0; at < buffers_.size(); ++at) {
      if (buffers_[at].to_vector() != shadows_[at]) return false;
    }
    return true;
  }

private:
  enum class kind : std::uint8_t { mix, set_flag, count_down, branch, select, loop };

  struct step {
    kind does = kind::mix;
    use from{};
    use to{};
    std::size_t salt = 0;
    std::size_t flag = 0;
    std::size_t id = 0;
    std::vector<std::vector<step>> bodies{};
  };

  struct binding {
    std::size_t buffer, size;
  };

  struct switchable {
    std::size_t graph;
    heddle::task_id task;
    bool on = true;
  };

  struct flag_state {
    heddle::buffer<word> memory;
    heddle::var<words> view;
    word shadow = 0;
  };

  static constexpr std::uint64_t most_passes = 2;

  void bind(std::size_t at) {
    views_[at].set(buffers_[bindings_[at].buffer].view().first(bindings_[at].size));
  }

  [[nodiscard]] heddle::memory kind_of(std::size_t buffer) const {
    return given_.changing_memory && buffer % 2 == 1 ? heddle::memory::pinned
                                                     : heddle::memory::device;
  }

  /// Frees first, so that the new buffer is likely to get the old address.
  void reallocate(std::size_t binding_number) {
    const std::size_t buffer = bindings_[binding_number].buffer;
    for (heddle::executable& each : executables_) each.wait();
    const std::vector<word> values = buffers_[buffer].to_vector();
    buffers_[buffer] = {};
    buffers_[buffer] = {where_, values, kind_of(buffer)};
    if (binding_number < views_.size()) bind(binding_number);
  }

  void toggle() {
    if (switches_.empty()) return;
    switchable& chosen = switches_[roll_.below(switches_.size())];
    chosen.on = !chosen.on;
    executables_[chosen.graph].enable(chosen.task, chosen.on);
  }

  /// The salt picks the operations, so a task changes their number and kind as it changes.
  template <class Sink>
  static void emit(Sink& sink, words to, std::span<const word> from, word salt, mode how) {
    const std::size_t common = salt == 7 ? 0 : std::min(to.size(), from.size());
    if (how != mode::accumulate && (salt == 9 || salt == 7))
      sink.copy(to.first(common), from.first(common));
    if (how != mode::accumulate && salt % 5 == 3) sink.fill(to.first(to.size() / 2), salt);
    if (salt == 11) return;
    sink.for_each(salt == 6 ? 0 : to.size(),
                  mix_body{to.data(), from.data(), from.size(), salt, how});
  }

  struct plain_sink {
    static void copy(words to, std::span<const word> from) { std::ranges::copy(from, to.begin()); }
    static void fill(words to, word value) { std::ranges::fill(to, value); }
    static void for_each(std::size_t count, const mix_body& body) {
      for (std::size_t i = 0; i < count; ++i) body(i);
    }
  };

  using lists = const std::vector<words>&;

  step declare_mix(heddle::builder& b, std::size_t graph) {
    step made{.from = random_use(roll_, views_.size(), true),
              .to = random_use(roll_, views_.size() - 1, true),
              .salt = roll_.below(salts_.size()),
              .id = switches_.size()};
    made.from.how = mode::read;
    if (made.to.how == mode::read) made.to.how = mode::read_write;
    if (made.to.variable >= made.from.variable) ++made.to.variable;
    const auto closure = [how = made.to.how](heddle::recorder& r,
                                             const std::vector<std::span<const word>>& from,
                                             lists w, lists rw, lists sum, word salt) {
      emit(r, (!w.empty() ? w : (!rw.empty() ? rw : sum))[0], from[0], salt, how);
    };
    switches_.push_back({graph, declare(b, "mix", {made.from, made.to}, views_,
                                        salts_[made.salt].read(), closure)});
    return made;
  }

  // NOLINTBEGIN(misc-no-recursion): bodies nest two deep
  void declare_control(heddle::builder& b, std::size_t graph, int depth, std::vector<step>& out) {
    heddle::buffer<word> memory{where_, 1};
    const heddle::var<words> flag{"flag", memory.view()};
    flags_.push_back({std::move(memory), flag});
    const std::size_t index = flags_.size() - 1;
    const use source{roll_.below(views_.size())};
    b.task("decide", views_[source.variable].read(), flag.write(),
           [](heddle::recorder& r, std::span<const word> from, words to) {
             r.for_each(1, flag_body{to.data(), from.data() + 3});
           });
    out.push_back({.does = kind::set_flag, .from = source, .flag = index});

    step made{.does = static_cast<kind>(3 + roll_.below(3)), .flag = index};
    const auto body = [&](heddle::builder& inner) {
      made.bodies.push_back(declare_steps(inner, graph, depth + 1, 3));
      if (roll_.one_in(4)) return;
      inner.task("count", flag.read_write(), [](heddle::recorder& r, words to) {
        r.for_each(1, flag_body{to.data(), nullptr});
      });
      made.bodies.back().push_back({.does = kind::count_down, .flag = index});
    };
    heddle::task_id task;
    if (made.does == kind::loop) {
      task = b.while_loop("while", flag.read(), body, {.max_iterations = most_passes});
    } else if (made.does == kind::select) {
      task = b.switch_on("switch", flag.read(), body, body, body);
    } else {
      task = roll_.one_in(2) ? b.if_then("if", flag.read(), body)
                             : b.if_else("if", flag.read(), body, body);
    }
    made.id = switches_.size();
    switches_.push_back({graph, task});
    out.push_back(std::move(made));
  }

  std::vector<step> declare_steps(heddle::builder& b, std::size_t graph, int depth,
                                  std::size_t most) {
    std::vector<step> out;
    for (std::size_t count = roll_.below(most + 1); count != 0; --count) {
      if (given_.control_flow && depth < 2 && roll_.one_in(5)) {
        declare_control(b, graph, depth, out);
      } else {
        out.push_back(declare_mix(b, graph));
      }
    }
    return out;
  }

  words shadow_of(const use& part) {
    const binding& bound = bindings_[part.variable];
    const use::range range = part.in(bound.size);
    return words{shadows_[bound.buffer]}.subspan(range.first, range.last - range.first);
  }

  void interpret(const std::vector<step>& steps) {
    for (const step& each : steps) {
      if (each.does == kind::mix) {
        plain_sink sink;
        if (!switches_[each.id].on) continue;
        emit(sink, shadow_of(each.to), shadow_of(each.from), salts_[each.salt].get(), each.to.how);
        continue;
      }
      word& flag = flags_[each.flag].shadow;
      if (each.does == kind::set_flag) flag_body{&flag, &shadow_of(each.from)[3]}(0);
      if (each.does == kind::count_down) flag_body{&flag, nullptr}(0);
      if (each.bodies.empty() || !switches_[each.id].on) continue;
      if (each.does == kind::loop) {
        for (std::size_t pass = 0; pass < most_passes && flag != 0; ++pass)
          interpret(each.bodies[0]);
        continue;
      }
      const std::size_t choice = each.does == kind::select ? flag : (flag != 0 ? 0 : 1);
      if (choice < each.bodies.size()) interpret(each.bodies[choice]);
    }
  }
  // NOLINTEND(misc-no-recursion)

  dice& roll_;
  heddle::backend where_;
  settings given_;
  std::vector<heddle::var<words>> views_;
  std::vector<heddle::var<word>> salts_;
  std::vector<heddle::buffer<word>> buffers_;
  std::vector<std::vector<word>> shadows_;
  std::vector<binding> bindings_;  // of the views, and then of two spare buffers
  std::vector<flag_state> flags_;
  std::vector<switchable> switches_;
  std::vector<std::vector<step>> programs_;
  std::vector<heddle::executable> executables_;
};

/// Whether a random program keeps the serial result through `actions` changes and launches.
inline bool follows_the_rule(dice& roll, heddle::backend where, const model::settings& given,
                             std::size_t actions = 60) {
  model system{roll, where, given};
  for (std::size_t at = 0; at < actions; ++at) {
    system.act();
    if (roll.one_in(12) && !system.agrees()) return false;
  }
  return system.agrees();
}

}  // namespace support
