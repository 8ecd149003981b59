#pragma once

#include <charconv>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <heddle/analysis.hpp>
#include <heddle/dot.hpp>

namespace dag_tool {

inline constexpr std::string_view help = R"(usage: heddle-dag COMMAND [FILE] [OPTION...]

Analyses a dependency graph in Graphviz DOT. With no FILE, or -, it reads standard input.

commands:
  check      say whether the graph has a cycle, and name one
  stats      counts, depth, work, span and the critical path
  order      the tasks in an order that can run, one on a line
  reduce     the graph as DOT, without the edges that longer paths imply
  loops      components, back edges, the critical cycle and its throughput
  simulate   the time that some workers need, with and without the control edges

options:
  --cost NAME        the node attribute that holds the cost (default: cost)
  --edges KINDS      all, data or control (default: all)
  --when COND=VALUE  keep only what is active for this value; may be repeated
  --by RULE          for order: declaration, topological, asap, alap, critical-path
                     or mixed (default: declaration)
  --workers N        for simulate (default: 4)
  --dot              write DOT with the critical path in red instead; check marks
                     the cycle that it finds, and loops the critical cycle
  --color            as --dot, and fill the tasks by cost
  -h, --help         show this text

exit status: 0 success; 1 the graph has a cycle; 2 bad arguments, input or output
)";

class argument_error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

enum class command { check, stats, order, reduce, loops, simulate };

struct arguments {
  bool help = false;
  command action = command::check;
  std::string file = "-";
  heddle::parse_options parsing;
  heddle::edge_kind mask = heddle::edge_kind::all;
  std::vector<heddle::choice> choices;
  heddle::order_by rule = heddle::order_by::declaration;
  std::size_t workers = 4;
  bool dot = false;
  bool color = false;
};

template <class T>
T one_of(std::string_view what, std::string_view word,
         std::initializer_list<std::pair<std::string_view, T>> table) {
  std::string known;
  for (const auto& [name, value] : table) {
    if (name == word) return value;
    known.append(known.empty() ? "" : ", ") += name;
  }
  throw argument_error{fmt::format("{} must be one of {}; got '{}'", what, known, word)};
}

inline std::size_t worker_count(const std::string& value) {
  std::size_t count = 0;
  const char* const end = value.data() + value.size();
  if (std::from_chars(value.data(), end, count).ptr != end || count == 0) {
    throw argument_error{fmt::format("--workers needs a whole number above 0; got '{}'", value)};
  }
  return count;
}

/// `value()` fetches the option's value, so that an unknown option consumes none.
template <class Value>
void set_option(arguments& into, std::string_view name, Value value) {
  using heddle::edge_kind;
  using heddle::order_by;
  if (name == "--cost") {
    into.parsing.cost_attribute = value();
  } else if (name == "--edges") {
    into.mask = one_of<edge_kind>(
        name, value(),
        {{"all", edge_kind::all}, {"data", edge_kind::data}, {"control", edge_kind::control}});
  } else if (name == "--when") {
    const std::string term = value();
    const std::size_t equals = term.find('=');
    if (equals == std::string::npos) {
      throw argument_error{fmt::format("--when needs COND=VALUE; got '{}'", term)};
    }
    into.choices.push_back({term.substr(0, equals), term.substr(equals + 1)});
  } else if (name == "--by") {
    into.rule = one_of<order_by>(name, value(),
                                 {{"declaration", order_by::declaration},
                                  {"topological", order_by::topological},
                                  {"asap", order_by::asap},
                                  {"alap", order_by::alap},
                                  {"critical-path", order_by::critical_path},
                                  {"mixed", order_by::mixed}});
  } else if (name == "--workers") {
    into.workers = worker_count(value());
  } else {
    throw argument_error{fmt::format("unknown option '{}'", name)};
  }
}

inline arguments parse_arguments(std::span<const std::string> words) {
  arguments parsed;
  std::vector<std::string> positional;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (word == "-h" || word == "--help") {
      parsed.help = true;
      return parsed;
    }
    if (word == "--dot" || word == "--color") {
      parsed.dot = true;
      parsed.color = parsed.color || word == "--color";
    } else if (word.size() > 1 && word.front() == '-') {
      const std::size_t equals = word.find('=');
      set_option(parsed, word.substr(0, equals), [&] {
        if (equals != std::string::npos) return word.substr(equals + 1);
        if (++at == words.size()) throw argument_error{fmt::format("{} needs a value", word)};
        return words[at];
      });
    } else {
      positional.push_back(word);
    }
  }
  if (positional.empty()) throw argument_error{"no command given"};
  parsed.action = one_of<command>("the command", positional[0],
                                  {{"check", command::check},
                                   {"stats", command::stats},
                                   {"order", command::order},
                                   {"reduce", command::reduce},
                                   {"loops", command::loops},
                                   {"simulate", command::simulate}});
  if (positional.size() > 2) {
    throw argument_error{fmt::format("one file at a time; '{}' is a second", positional[2])};
  }
  if (positional.size() == 2) parsed.file = positional[1];
  return parsed;
}

}  // namespace dag_tool
