#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <heddle/dot/fields.hpp>
#include <heddle/dot/graph_assembler.hpp>
#include <heddle/dot/lexer.hpp>
#include <heddle/dot/options.hpp>

namespace heddle::detail {

/// The grammar of DOT. A subgraph may stand in the middle of an edge statement, so each open brace
/// has its own unfinished statement.
class dot_parser {
public:
  dot_parser(std::string_view source, const parse_options& options)
      : lexer_{source}, options_{&options}, draft_{source, options}, token_{lexer_.next()} {}

  [[nodiscard]] dot_draft parse() && {
    parse_header();
    while (!braces_.empty()) {
      if (!braces_.back().chain.empty()) {
        continue_statement();
      } else if (at("}")) {
        close_brace();
      } else {
        start_statement();
      }
    }
    if (at("digraph") || at("graph") || at("strict")) {
      refuse("a second graph starts here; give heddle one graph at a time");
    }
    if (token_.is != type::end) expected("the end of the text after the graph's closing '}'");
    return std::move(draft_);
  }

private:
  using type = dot_token::type;

  struct brace {
    std::size_t offset = 0;
    std::vector<dot_draft::operand> chain{};
  };

  [[nodiscard]] bool at(std::string_view word) const {
    return token_.is != type::id && token_.text == word;
  }

  dot_token take() {
    draft_.locate(token_.offset);
    return std::exchange(token_, lexer_.next());
  }

  bool accept(std::string_view word) {
    if (!at(word)) return false;
    take();
    return true;
  }

  [[noreturn]] void refuse(const std::string& message) const {
    lexer_.fail_at(token_.offset, message);
  }

  [[noreturn]] void expected(std::string_view what) const {
    if (token_.is == type::end) refuse(text("expected {}, but the text ends", what));
    refuse(text("expected {}, but found {}'{}'", what,
                token_.is == type::keyword ? "the keyword " : "", excerpt(token_.text)));
  }

  dot_token take_id(std::string_view what) {
    if (token_.is != type::id) expected(what);
    return take();
  }

  [[nodiscard]] std::optional<std::string> optional_id() {
    if (token_.is != type::id) return std::nullopt;
    return take().text;
  }

  void open_brace() {
    if (!at("{")) expected("'{'");
    braces_.push_back({.offset = take().offset});
  }

  void close_brace() {
    take();
    braces_.pop_back();
    if (!braces_.empty()) braces_.back().chain.push_back(draft_.close_subgraph());
  }

  void parse_header() {
    const bool strict = accept("strict");
    if (at("graph")) refuse("the graph is undirected; dependencies need a 'digraph'");
    if (!accept("digraph")) expected("'digraph'");
    draft_.begin_graph(optional_id().value_or(""), strict);
    open_brace();
  }

  void start_statement() {
    if (token_.is == type::end)
      lexer_.fail_at(braces_.back().offset, "this '{' has no closing '}'");
    if (at("graph") || at("node") || at("edge")) {
      parse_attribute_statement();
    } else if (token_.is != type::id) {
      start_subgraph("a statement");
    } else if (dot_token first = take(); at("=")) {
      draft_.set_graph_attribute(parse_value(attribute_owner::graph, std::move(first.text)));
      accept(";");
    } else {
      parse_nodes(std::move(first.text));
    }
  }

  void continue_statement() {
    if (at("--")) refuse("'--' is an undirected edge; a digraph needs '->'");
    if (accept("->")) {
      if (token_.is == type::id) {
        parse_nodes(take().text);
      } else {
        start_subgraph("a node or a subgraph after '->'");
      }
      return;
    }
    std::vector<dot_draft::operand> chain = std::exchange(braces_.back().chain, {});
    if (chain.size() == 1) {
      draft_.set_attributes(chain.front(), parse_lists(attribute_owner::node));
    } else {
      draft_.add_edges(std::move(chain), parse_lists(attribute_owner::edge));
    }
    accept(";");
  }

  void start_subgraph(std::string_view what) {
    const bool has_keyword = accept("subgraph");
    if (!has_keyword && !at("{")) expected(what);
    const std::optional<std::string> name = optional_id();
    open_brace();
    draft_.open_subgraph(name, has_keyword);
  }

  void parse_nodes(std::string key) {
    dot_draft::operand list;
    for (;;) {
      dot_draft::node_end end{draft_.mention(std::move(key)), {}};
      if (accept(":")) end.port = take_id("a port after ':'").text;
      if (accept(":")) end.port += ':' + take_id("a compass point after ':'").text;
      list.nodes.push_back(std::move(end));
      if (!accept(",")) break;
      key = take_id("a node after ','").text;
    }
    braces_.back().chain.push_back(std::move(list));
  }

  void parse_attribute_statement() {
    attribute_owner owner = attribute_owner::graph;
    if (at("node")) owner = attribute_owner::node;
    if (at("edge")) owner = attribute_owner::edge;
    const std::string keyword = take().text;
    if (!at("["))
      expected(text("'[' after the keyword '{}' (quote it to use it as a name)", keyword));
    attribute_list list = parse_lists(owner);
    if (owner == attribute_owner::graph) {
      for (attribute& each : list) draft_.set_graph_attribute(std::move(each));
    } else {
      draft_.set_defaults(owner, std::move(list));
    }
    accept(";");
  }

  [[nodiscard]] attribute_list parse_lists(attribute_owner owner) {
    attribute_list list;
    while (accept("[")) {
      while (!accept("]")) {
        draft_.put(list, parse_value(owner, take_id("an attribute or ']'").text));
        if (!accept(",")) accept(";");
      }
    }
    return list;
  }

  [[nodiscard]] attribute parse_value(attribute_owner owner, std::string name) {
    if (!accept("=")) expected(text("'=' after attribute '{}'", excerpt(name)));
    if (token_.is != type::id) expected(text("a value for attribute '{}'", excerpt(name)));
    dot_token value = take();
    // Graphviz reads 1e9 as 1 and e9, which makes sense only if e9 starts the next assignment.
    if (value.cut_number && dot_lexer{lexer_}.next().text != "=") {
      lexer_.fail_at(
          value.offset,
          text("the value of '{}' is not a plain number; put it in double quotes", excerpt(name)));
    }
    attribute field{std::move(name), std::move(value.text), value.html};
    if (const char* const wanted = expected_of(owner, field, options_->cost_attribute)) {
      lexer_.fail_at(value.offset, text(R"({}="{}": expected {})", excerpt(field.name),
                                        excerpt(field.value), wanted));
    }
    return field;
  }

  dot_lexer lexer_;
  const parse_options* options_;
  dot_draft draft_;
  dot_token token_;
  std::vector<brace> braces_;
};

}  // namespace heddle::detail
