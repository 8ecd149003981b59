#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <heddle/analysis.hpp>
#include <heddle/dot.hpp>

#include "arguments.hpp"

namespace dag_tool {

/// The commands. Each prints to standard output, and throws `cycle_error` if a cycle stops it.
class commands {
public:
  commands(const heddle::dag& g, const arguments& args)
      : graph_{g}, args_{args}, keys_{dot_identifiers(g)} {}

  void run() const {
    if (args_.action == command::check) {
      check();
    } else if (args_.action == command::reduce) {
      reduce();
    } else if (args_.action == command::loops) {
      loops();
    } else if (args_.dot) {
      draw(graph_);
    } else if (args_.action == command::stats) {
      stats();
    } else if (args_.action == command::order) {
      order();
    } else {
      simulate();
    }
  }

private:
  [[nodiscard]] const std::string& key(heddle::node_id node) const { return keys_[to_index(node)]; }

  [[nodiscard]] std::string joined(const std::vector<heddle::node_id>& nodes,
                                   const char* separator) const {
    std::string text;
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      if (at > 0) text += separator;
      text += key(nodes[at]);
    }
    return text;
  }

  void draw(const heddle::dag& g) const {
    fmt::print("{}", to_dot(highlight_critical_path(g, {args_.mask, args_.color})));
  }

  void draw_marked(const heddle::dag& g, const std::vector<heddle::edge_id>& marked) const {
    fmt::print("{}", to_dot(highlight_edges(g, marked, {args_.mask, args_.color})));
  }

  /// The edges of distance 0 from each node of the cycle to the next.
  [[nodiscard]] std::vector<heddle::edge_id> edges_around(
      const std::vector<heddle::node_id>& cycle) const {
    std::vector<heddle::edge_id> found;
    for (std::size_t at = 0; at < cycle.size(); ++at) {
      for (const heddle::edge_id id : graph_.edges(cycle[at], cycle[(at + 1) % cycle.size()])) {
        if (graph_.edges()[to_index(id)].distance == 0) found.push_back(id);
      }
    }
    return found;
  }

  void check() const {
    if (const auto cycle = find_cycle(graph_, args_.mask)) {
      if (args_.dot) draw_marked(graph_, edges_around(*cycle));
      static_cast<void>(levels(graph_, args_.mask));  // throws the error that spells out this cycle
    }
    if (args_.dot) {
      draw(graph_);
    } else {
      fmt::print("no cycle: {} nodes, {} edges\n", graph_.node_count(),
                 graph_.edge_count(args_.mask));
    }
  }

  void stats() const {
    const bool acyclic = !find_cycle(graph_, args_.mask);
    const auto carried = std::ranges::count_if(graph_.edges(), [&](const heddle::edge& link) {
      return link.distance != 0 && has_any(link.kinds, args_.mask);
    });
    fmt::print("nodes: {}\nedges: {}\nloop-carried edges: {}\nacyclic: {}\n", graph_.node_count(),
               graph_.edge_count(args_.mask), carried, acyclic ? "yes" : "no");
    if (!acyclic) return;
    std::uint32_t depth = 0;
    const std::vector<std::uint32_t> level = levels(graph_, args_.mask);
    for (std::uint32_t at = 0; at < level.size(); ++at) {
      if (!graph_.synthetic(heddle::node_id{at})) depth = std::max(depth, level[at] + 1);
    }
    const heddle::work_span measure = work_and_span(graph_, args_.mask);
    fmt::print("levels: {}\nwork: {:.15g}\nspan: {:.15g}\nparallelism: {:.4g}\ncritical path: {}\n",
               depth, measure.work, measure.span, measure.parallelism,
               joined(critical_path(graph_, args_.mask), " -> "));
  }

  void order() const {
    for (const heddle::node_id node : heddle::order(graph_, args_.rule, args_.mask)) {
      if (!graph_.synthetic(node)) fmt::print("{}\n", key(node));
    }
  }

  void reduce() const {
    const heddle::dag reduced = transitive_reduction(graph_, args_.mask);
    if (args_.dot) {
      draw(reduced);
    } else {
      fmt::print("{}", to_dot(reduced));
    }
  }

  void loops() const {
    const heddle::dag carried = carry_back_edges(graph_, args_.mask);
    const std::optional<heddle::recurrence> cycle = critical_cycle(carried, args_.mask);
    if (args_.dot) {
      draw_marked(carried, cycle.value_or(heddle::recurrence{}).edges);
      return;
    }
    if (!cycle) {
      fmt::print("no loops\n");
      return;
    }
    for (const std::vector<heddle::node_id>& nodes : strong_components(graph_, args_.mask)) {
      if (nodes.size() > 1 || has_any(graph_.kinds(nodes[0], nodes[0]), args_.mask)) {
        fmt::print("component: {}\n", joined(nodes, ", "));
      }
    }
    for (const heddle::edge_id id : back_edges(graph_, args_.mask)) {
      const heddle::edge& link = graph_.edges()[to_index(id)];
      fmt::print("back edge, taken as distance 1: {} -> {}\n", key(link.from), key(link.to));
    }
    fmt::print("critical cycle: {} -> {}\n", joined(cycle->nodes, " -> "), key(cycle->nodes[0]));
    fmt::print("cost: {:.15g}\ndistance: {}\nminimum interval: {:.15g}\nthroughput: {:.6g}\n",
               cycle->cost, cycle->distance, cycle->interval, cycle->throughput);
  }

  void simulate() const {
    const double makespan = estimate_makespan(graph_, args_.workers, args_.mask);
    const double work = work_and_span(graph_, args_.mask).work;
    fmt::print("workers: {}\nmakespan: {:.15g}\nspeedup: {:.4g}\n", args_.workers, makespan,
               makespan > 0 ? work / makespan : 1);
    if (args_.mask == heddle::edge_kind::all && graph_.edge_count(heddle::edge_kind::control) > 0) {
      fmt::print("makespan without control edges: {:.15g}\n",
                 estimate_makespan(graph_, args_.workers, heddle::edge_kind::data));
    }
  }

  const heddle::dag& graph_;
  const arguments& args_;
  std::vector<std::string> keys_;  // Names made distinct, each on one line.
};

}  // namespace dag_tool
