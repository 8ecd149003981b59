#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <heddle/dag/buckets.hpp>
#include <heddle/dag/dag.hpp>
#include <heddle/detail/format.hpp>
#include <heddle/dot/keys.hpp>
#include <heddle/dot/strings.hpp>

namespace heddle {
namespace detail {

/// The value of a `var` attribute. An empty name is marked by a comma at the end.
[[nodiscard]] inline std::string variables_text(const std::vector<std::string>& names) {
  std::string out;
  for (const std::string& name : names) (out += escape_text(name, ",")) += ',';
  if (!names.empty() && !names.back().empty()) out.pop_back();
  return out;
}

class dot_writer {
public:
  explicit dot_writer(const dag& g) : graph_{&g}, keys_{node_keys(g)} {}

  // All nodes come first, so that a reader numbers them as this graph does.
  [[nodiscard]] std::string write() && {
    out_ = "digraph ";
    open_graph(graph_->name(), spellable(graph_->name()), graph_->attributes());
    write_defaults("node", graph_->node_defaults());
    write_defaults("edge", graph_->edge_defaults());
    for (std::size_t at = 0; at < graph_->node_count(); ++at) write_node(node_at(at));
    write_subgraphs();
    for (std::size_t at = 0; at < graph_->edges().size(); ++at) write_edge(edge_at(at));
    out_ += "}\n";
    return std::move(out_);
  }

private:
  void start_statement() {
    constexpr std::size_t deepest_indent = 16;
    out_.append(2 * (depth_ < deepest_indent ? depth_ : deepest_indent), ' ');
    in_list_ = false;
  }

  void end_statement() { out_ += in_list_ ? "];\n" : ";\n"; }

  void write_name(std::string_view name) {
    out_ += std::exchange(in_list_, true) ? ", " : " [";
    append_dot_id(out_, name);
    out_ += '=';
  }

  void write_field(std::string_view name, std::string_view value) {
    write_name(name);
    append_dot_id(out_, value);
  }

  void write_attributes(const attribute_list& list) {
    for (const attribute& each : list) {
      if (!each.html) {
        write_field(each.name, each.value);
        continue;
      }
      std::ptrdiff_t open = 0;
      for (const char c : each.value) {
        if (open >= 0) open += (c == '<' ? 1 : 0) - (c == '>' ? 1 : 0);
      }
      if (open != 0) {
        fail<usage_error>(R"(the HTML value of attribute "{}" has unbalanced < and >: {})",
                          excerpt(each.name), excerpt(each.value));
      }
      write_name(each.name);
      ((out_ += '<') += each.value) += '>';
    }
  }

  void write_defaults(std::string_view keyword, const attribute_list& list) {
    if (list.empty()) return;
    start_statement();
    out_ += keyword;
    write_attributes(list);
    end_statement();
  }

  void open_graph(const std::string& name, const std::string& key, const attribute_list& list) {
    if (!name.empty()) {
      append_dot_id(out_, key);
      out_ += ' ';
    }
    out_ += "{\n";
    ++depth_;
    if (!name.empty() && key != name) write_defaults("graph", {{"heddle_name", escape_text(name)}});
    write_defaults("graph", list);
  }

  void write_node(node_id node) {
    const std::string& name = graph_->name(node);
    const std::string& key = keys_[to_index(node)];
    start_statement();
    append_dot_id(out_, key);
    if (key != name) write_field("heddle_name", escape_text(name));
    if (graph_->cost(node) != 1) write_field("cost", text("{}", graph_->cost(node)));
    if (!graph_->when(node).empty()) write_field("when", escape_text(graph_->when(node)));
    if (graph_->synthetic(node)) write_field("heddle_synthetic", "true");
    write_attributes(graph_->attributes(node));
    if (shows_its_key(node)) {
      const std::string label = label_text(name);
      if (label != key) {
        write_field("label", label);
        write_field("heddle_label", "generated");
      }
    }
    end_statement();
  }

  [[nodiscard]] bool shows_its_key(node_id node) const {
    const attribute* const fallback = find_attribute(graph_->node_defaults(), "label");
    return find_attribute(graph_->attributes(node), "label") == nullptr &&
           (fallback == nullptr || fallback->value == "\\N");
  }

  void write_edge(edge_id id) {
    const edge& link = graph_->edges()[to_index(id)];
    start_statement();
    append_dot_id(out_, keys_[to_index(link.from)]);
    out_ += " -> ";
    append_dot_id(out_, keys_[to_index(link.to)]);
    if (link.kinds != edge_kind::unstated) write_field("kind", kinds_text(link.kinds));
    if (!graph_->variables(id).empty()) write_field("var", variables_text(graph_->variables(id)));
    if (link.distance != 0) write_field("distance", text("{}", link.distance));
    if (!graph_->when(id).empty()) write_field("when", escape_text(graph_->when(id)));
    write_attributes(graph_->attributes(id));
    end_statement();
  }

  void write_subgraphs() {
    const auto groups = graph_->subgraphs();
    std::vector<std::string> keys;
    for (const subgraph& group : groups) keys.push_back(spellable(group.name));
    make_unique_keys(keys);
    const auto produce = [&](auto put) {
      for (std::uint32_t at = 0; at < groups.size(); ++at) {
        put(to_index(groups[at].parent.value_or(subgraph_id{narrow_index(groups.size())})), at);
      }
    };
    const buckets<std::uint32_t> children{groups.size() + 1, produce};

    std::vector<std::uint32_t> written(children.size());
    std::vector<std::uint32_t> path{narrow_index(groups.size())};
    for (;;) {
      const std::uint32_t parent = path.back();
      if (written[parent] < children[parent].size()) {
        path.push_back(children[parent][written[parent]++]);
        open_subgraph(groups[path.back()], keys[path.back()]);
        continue;
      }
      path.pop_back();
      if (path.empty()) return;
      --depth_;
      start_statement();
      out_ += "}\n";
    }
  }

  void open_subgraph(const subgraph& group, const std::string& key) {
    start_statement();
    out_ += "subgraph ";
    open_graph(group.name, key, group.attributes);
    for (const node_id member : group.members) {
      start_statement();
      append_dot_id(out_, keys_[to_index(member)]);
      end_statement();
    }
  }

  const dag* graph_;
  std::vector<std::string> keys_;
  std::string out_;
  std::size_t depth_ = 0;
  bool in_list_ = false;
};

}  // namespace detail

/// The graph as DOT text, from which `parse_dot` gives it back with the same node and edge ids.
[[nodiscard]] inline std::string to_dot(const dag& g) { return detail::dot_writer{g}.write(); }

}  // namespace heddle
