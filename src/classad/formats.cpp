#include "classad/formats.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "classad/calendar.h"
#include "classad/parser.h"
#include "classad/tree.h"
#include "text/printable.h"
#include "text/strings.h"
#include "text/utf8.h"

namespace roost::classad {
namespace {

std::vector<Attribute> projected(const Ad& ad, Projection only) {
  std::vector<Attribute> attributes = ad.attributes();
  if (only.empty()) return attributes;
  std::erase_if(attributes, [&](const Attribute& attribute) {
    return std::ranges::none_of(
        only, [&](const auto& name) { return text::equal_ignoring_case(name, attribute.name); });
  });
  return attributes;
}

std::string name_literal(const std::string& name) {
  return is_plain_name(name) ? name : unparse(make_expr(Name{name}));
}

/// The old syntax has no escapes, yet a string must not forge a line or drive a terminal. Tabs do neither.
std::string one_line(std::string whole) {
  if (std::ranges::all_of(whole, [](char c) { return c >= ' ' && c <= '~'; })) return whole;
  std::string line;
  std::string_view text = whole;
  for (std::size_t tab; (tab = text.find('\t')) != std::string_view::npos; text.remove_prefix(tab + 1)) {
    line.append(text::printable(text.substr(0, tab))).append("\t");
  }
  return line + text::printable(text);
}

/// Bytes that are not UTF-8 are taken for Latin-1, since JSON cannot hold them.
std::string json_escaped(std::string_view text) {
  static constexpr std::string_view special = "\"\\\b\f\n\r\t";
  static constexpr std::string_view letters = "\"\\bfnrt";
  std::string escaped;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const std::size_t length = text::first_character(text).size();
    if (const std::size_t known = special.find(text[0]); known != std::string_view::npos) {
      escaped += {'\\', letters[known]};
    } else if (lead < ' ' || length == 0) {
      escaped += fmt::format("\\u{:04X}", lead);
    } else {
      escaped += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return escaped;
}

std::string xml_escaped(std::string_view text) {
  return text::replace_all(text::replace_all(text::replace_all(text, "&", "&amp;"), "<", "&lt;"), ">",
                           "&gt;");
}

/// The items of a list as it is written, whether or not they are constants.
std::optional<std::vector<Expr>> written_items(const Expr& expr) {
  if (const auto* list = form_of<ListOf>(expr)) return list->items;
  const auto* value = form_of<Value>(expr);
  if (!value || !value->is_list()) return std::nullopt;
  return std::vector<Expr>(value->as_list()->begin(), value->as_list()->end());
}

std::string json_block(char opener, const std::vector<std::string>& entries, char closer,
                       std::size_t indent) {
  std::string block{opener};
  for (const char* separator = "\n"; const std::string& entry : entries) {
    block.append(std::exchange(separator, ",\n")).append(indent + 2, ' ').append(entry);
  }
  return block.append("\n").append(indent, ' ') + closer;
}

std::string json_value(const Expr& expr, std::size_t indent);

std::string json_object(const std::vector<Attribute>& attributes, std::size_t indent) {
  std::vector<std::string> members;
  members.reserve(attributes.size());
  for (const auto& [name, expr] : attributes) {
    members.push_back(fmt::format("\"{}\": {}", json_escaped(name), json_value(expr, indent + 2)));
  }
  return json_block('{', members, '}', indent);
}

std::string json_value(const Expr& expr, std::size_t indent) {
  if (const auto items = written_items(expr)) {
    std::vector<std::string> elements;
    for (const Expr& item : *items) elements.push_back(json_value(item, indent + 2));
    return json_block('[', elements, ']', indent);
  }
  if (const auto* value = form_of<Value>(expr)) {
    if (value->is_undefined()) return "null";
    if (value->is_string()) return fmt::format("\"{}\"", json_escaped(*value->as_string()));
    if (value->is_ad()) return json_object(value->as_ad()->attributes(), indent);
    if (const auto number = value->as_real(); number && std::isfinite(*number))
      return unparse(*value, Syntax::old);
  }
  return fmt::format(R"("\/Expr({})\/")", json_escaped(unparse(expr)));
}

std::string xml_value(const Expr& expr, std::size_t indent);

std::string xml_ad(const std::vector<Attribute>& attributes, std::size_t indent) {
  std::string element = "<c>\n";
  for (const auto& [name, expr] : attributes) {
    const std::string quoted_name = text::replace_all(xml_escaped(text::printable(name)), "\"", "&quot;");
    element.append(indent + 4, ' ') +=
        fmt::format("<a n=\"{}\">{}</a>\n", quoted_name, xml_value(expr, indent + 4));
  }
  return element.append(indent, ' ') + "</c>";
}

/// A string keeps the escapes of the current syntax, except those of quotes.
std::string xml_string(const Value& string) {
  const std::string literal = unparse(string);
  return xml_escaped(
      text::replace_all(std::string_view{literal}.substr(1, literal.size() - 2), "\\\"", "\""));
}

std::string xml_value(const Expr& expr, std::size_t indent) {
  if (const auto items = written_items(expr)) {
    std::string element = "<l>";
    for (const Expr& item : *items) element += xml_value(item, indent);
    return element + "</l>";
  }
  if (const auto* value = form_of<Value>(expr)) {
    switch (value->type()) {
      using enum Value::Type;
      case undefined: return "<un/>";
      case error: return "<er/>";
      case boolean: return *value->as_bool() ? R"(<b v="t"/>)" : R"(<b v="f"/>)";
      case integer: return fmt::format("<i>{}</i>", *value->as_integer());
      case real:
        return *value->as_real() == 0 ? "<r>0.0</r>" : fmt::format("<r>{:.15E}</r>", *value->as_real());
      case string: return fmt::format("<s>{}</s>", xml_string(*value));
      case absolute_time: return fmt::format("<at>{}</at>", to_text(*value->as_absolute_time()));
      case relative_time: return fmt::format("<rt>{}</rt>", to_text(*value->as_relative_time()));
      case ad: return xml_ad(value->as_ad()->attributes(), indent);
      case list: break;
    }
  }
  return fmt::format("<e>{}</e>", xml_escaped(unparse(expr)));
}

/// Runs `read`, and makes the offset of a syntax error in `part` count from the start of `whole`.
template <typename Read>
auto read_part(std::string_view whole, std::string_view part, Read read) {
  try {
    return read(part);
  } catch (SyntaxError& error) {
    error.offset += static_cast<std::size_t>(part.data() - whole.data());
    throw;
  }
}

Attribute parse_line(std::string_view line) {
  const std::size_t equals = line.find('=');
  const std::string_view name = text::trim(line.substr(0, equals));
  if (equals == std::string_view::npos || !is_plain_name(name)) {
    throw SyntaxError{"this line sets no attribute", 0, "write Name = value"};
  }
  return {std::string{name}, read_part(line, line.substr(equals + 1),
                                       [](std::string_view text) { return parse(text, Syntax::old); })};
}

std::vector<Ad> parse_long_form(std::string_view text) {
  std::vector<Ad> ads;
  bool in_ad = false;
  // Among other line ends, a lone CR may be a part of a string.
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(line_end, start), text.size());
    const std::string_view line = text::trim(text.substr(start, end - start));
    if (line.empty() || line.starts_with("***")) {  // The stars end each ad in a history file.
      in_ad = false;
    } else if (!line.starts_with('#')) {
      if (!std::exchange(in_ad, true)) ads.emplace_back();
      const auto [name, expr] = read_part(text, line, parse_line);
      ads.back().set(name, expr);
    }
  }
  return ads;
}

}  // namespace

std::string to_long_form(const Ad& ad, Projection only) {
  std::string lines;
  for (const auto& [name, expr] : projected(ad, only)) {
    lines.append(name_literal(name))
        .append(" = ")
        .append(one_line(unparse(expr, Syntax::old)))
        .push_back('\n');
  }
  return lines;
}

std::string to_new_syntax(const Ad& ad, Projection only) {
  std::vector<std::string> assignments;
  for (const auto& [name, expr] : projected(ad, only)) {
    assignments.push_back(fmt::format("{} = {}", name_literal(name), unparse(expr)));
  }
  return fmt::format("[ {} ]\n", text::join(assignments, "; "));
}

std::string to_json(const Ad& ad, Projection only) { return json_object(projected(ad, only), 0) + '\n'; }

std::string to_xml(const Ad& ad, Projection only) { return xml_ad(projected(ad, only), 0) + '\n'; }

std::vector<Ad> parse_ads(std::string_view text) {
  const std::string_view body = text::trim(text::without_byte_order_mark(text));
  const bool is_bracketed = body.find_first_of("[{/") == 0;
  return read_part(text, body, is_bracketed ? parse_bracketed_ads : parse_long_form);
}

}  // namespace roost::classad
