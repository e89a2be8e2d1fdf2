#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "classad/calendar.h"
#include "classad/expr.h"
#include "classad/lexer.h"
#include "classad/tree.h"
#include "text/strings.h"

namespace roost::classad {
namespace {

std::string real_literal(double number, Syntax syntax) {
  if (std::isnan(number)) return "real(\"NaN\")";
  if (std::isinf(number)) return number > 0 ? "real(\"INF\")" : "real(\"-INF\")";
  if (number == 0) return std::signbit(number) ? "-0.0" : "0.0";
  if (syntax == Syntax::old) {
    const std::string digits = fmt::format("{:.16G}", number);
    return digits.find_first_of(".E") == std::string::npos ? digits + ".0" : digits;
  }
  const std::string usual = fmt::format("{:.15E}", number);
  return text::to_number<double>(usual) == number ? usual : fmt::format("{:.16E}", number);
}

class Writer {
 public:
  explicit Writer(Syntax syntax) : syntax_{syntax} {}

  template <typename Thing>
  std::string text_of(const Thing& thing) && {
    write(thing);
    return std::move(out_);
  }

 private:
  template <typename... Pieces>
  void write_all(const Pieces&... pieces) {
    (write(pieces), ...);
  }

  void write(const char* text) { out_ += text; }
  void write(std::string_view text) { out_ += text; }
  void write(const std::string& text) { out_ += text; }

  void write(const Expr& expr) {
    std::visit([this](const auto& form) { write(form); }, expr.node().form);
  }

  void write(const Value& value) {
    switch (value.type()) {
      using enum Value::Type;
      case undefined: return write("undefined");
      case error: return write("error");
      case boolean: return write(*value.as_bool() ? "true" : "false");
      case integer: return write(std::to_string(*value.as_integer()));
      case real: return write(real_literal(*value.as_real(), syntax_));
      case string: return write_quoted(*value.as_string(), '"');
      case absolute_time: return write_all("absTime(\"", to_text(*value.as_absolute_time()), "\")");
      case relative_time: return write_all("relTime(\"", to_text(*value.as_relative_time()), "\")");
      case list: return write_all("{ ", *value.as_list(), " }");
      case ad: return write(*value.as_ad());
    }
  }

  template <typename Item>
  void write(const std::vector<Item>& items) {
    for (const char* separator = ""; const Item& item : items) write_all(std::exchange(separator, ","), item);
  }

  void write(const Ad& ad) {
    std::vector<Attribute> attributes = ad.attributes();
    // HTCondor's order within a nested ad, which string() lets users see.
    std::ranges::stable_sort(attributes, {},
                             [](const Attribute& attribute) { return attribute.name.size(); });
    write("[ ");
    for (const char* separator = ""; const auto& [name, expr] : attributes) {
      write(std::exchange(separator, "; "));
      write_name(name);
      write_all(" = ", expr);
    }
    write(" ]");
  }

  void write(const Name& name) { write_name(name.text); }
  void write(const RootName& root) { write_all(".", root.name); }
  void write(const Subscript& subscript) { write_all(subscript.container, "[", subscript.index, "]"); }
  void write(const Parentheses& parentheses) { write_all("(", parentheses.inner, ")"); }
  void write(const ListOf& list) { write_all("{ ", list.items, " }"); }

  void write(const Selection& selection) {
    // Straight after a number, the dot would be read as a part of it.
    const Value* constant = selection.ad.literal();
    write_all(selection.ad, constant != nullptr && constant->is_number() ? " ." : ".", selection.name);
  }

  void write(const Invocation& call) {
    write_name(call.name);
    write_all("(", call.arguments, ")");
  }

  void write(const Unary& unary) {
    if (!out_.empty()) out_ += ' ';
    out_ += static_cast<char>(unary.op);
    write(unary.operand);
  }

  void write(const Chain& chain) {
    write(chain.first);
    for (const auto& [op, operand] : chain.links) write_all(" ", spelling(op), " ", operand);
  }

  void write(const Conditional& conditional) {
    for (const auto& [condition, result] : conditional.cases) write_all(condition, " ? ", result, " : ");
    write(conditional.otherwise);
  }

  std::string_view spelling(Operator op) const {
    if (syntax_ == Syntax::current && op == Operator::is) return "is";
    if (syntax_ == Syntax::current && op == Operator::isnt) return "isnt";
    return symbol(op);
  }

  void write_name(std::string_view name) { is_plain_name(name) ? write(name) : write_quoted(name, '\''); }

  void write_quoted(std::string_view text, char quote) {
    out_ += quote;
    for (const char c : text) {
      if (c == quote || (c == '\\' && syntax_ == Syntax::current)) {
        out_ += {'\\', c};
      } else if ((c >= ' ' && c <= '~') || syntax_ == Syntax::old) {
        out_ += c;
      } else if (const std::size_t known = escaped_characters.find(c); known != std::string_view::npos) {
        out_ += {'\\', escape_letters[known]};
      } else {
        out_ += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
      }
    }
    out_ += quote;
  }

  Syntax syntax_;
  std::string out_;
};

}  // namespace

std::string unparse(const Expr& expr, Syntax syntax) { return Writer{syntax}.text_of(expr); }

std::string unparse(const Value& value, Syntax syntax) { return Writer{syntax}.text_of(value); }

}  // namespace roost::classad
