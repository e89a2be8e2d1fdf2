#include "classad/parser.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include <fmt/core.h>

#include "classad/diagnosis.h"
#include "classad/function.h"
#include "classad/lexer.h"
#include "classad/tree.h"
#include "text/strings.h"

namespace roost::classad {
namespace {

Value number_from(std::string_view written, std::size_t offset) {
  if (written.find_first_of(".eE") != std::string_view::npos)
    return std::strtod(std::string{written}.c_str(), nullptr);

  const std::string_view digits = written.substr(written.starts_with('-') ? 1 : 0);
  if (digits.size() > 1 && digits.starts_with('0')) {
    throw SyntaxError{"an integer cannot start with 0", offset,
                      "drop the zero, or put text in double quotes"};
  }
  if (const auto integer = text::to_number<std::int64_t>(written)) return *integer;
  throw SyntaxError{"this integer does not fit in 64 bits", offset,
                    "add .0 for a real, or put text in double quotes"};
}

Expr list_from(std::vector<Expr> items) {
  if (!std::ranges::all_of(items, form_of<Value>)) return make_expr(ListOf{std::move(items)});
  std::vector<Value> values;
  values.reserve(items.size());
  for (const Expr& item : items) values.push_back(*form_of<Value>(item));
  return Expr{Value{std::move(values)}};
}

/// Recursive descent, with precedence climbing for the binary operators.
class Parser {
 public:
  Parser(std::string_view text, Syntax syntax) : text_{text}, lexer_{text, syntax}, token_{lexer_.next()} {}

  Expr whole_expression() {
    Expr expr = expression();
    expect_end();
    return expr;
  }

  std::vector<Ad> whole_ads() {
    const Token opener = token_;
    const bool in_list = accept("{");
    std::vector<Ad> ads;
    while (accept("[")) {
      ads.push_back(attributes());
      accept(",");
    }
    if (in_list) close(opener, "}");
    expect_end();
    return ads;
  }

 private:
  void advance() { previous_ = std::exchange(token_, lexer_.next()); }

  bool accept(std::string_view symbol) {
    if (!token_.is(symbol)) return false;
    advance();
    return true;
  }

  void close(const Token& opener, std::string_view closer) {
    if (!accept(closer)) throw misplaced(text_, previous_, token_, &opener, closer);
  }

  void expect_end() const {
    if (token_.kind != Token::Kind::end) throw misplaced(text_, previous_, token_);
  }

  void descend() { check_nesting(++nesting_); }

  void check_nesting(int nesting) const {
    if (nesting > max_nesting) {
      throw SyntaxError{fmt::format("the expression is nested more than {} deep", max_nesting),
                        previous_.offset};
    }
  }

  Expr nested_expression() {
    descend();
    Expr expr = expression();
    --nesting_;
    return expr;
  }

  Expr expression() {
    std::vector<Conditional::Case> cases;
    Expr last = binary(precedence(Operator::logical_or));
    while (accept("?")) {
      const Token question = previous_;
      if (accept(":")) {
        last = make_expr(Chain{last, {{Operator::loose_fallback, nested_expression()}}});
        break;
      }
      cases.push_back({last, nested_expression()});
      close(question, ":");
      last = binary(precedence(Operator::logical_or));
    }
    return cases.empty() ? last : make_expr(Conditional{std::move(cases), last});
  }

  Expr binary(int lowest) {
    Expr left = unary();
    while (token_.op && precedence(*token_.op) >= lowest) {
      const int level = precedence(*token_.op);
      Chain chain{left, {}};
      while (token_.op && precedence(*token_.op) == level) {
        const Operator op = *token_.op;
        advance();
        chain.links.push_back({op, binary(level + 1)});
      }
      left = make_expr(std::move(chain));
    }
    return left;
  }

  /// A minus sign that touches a number is part of it, or the lowest integer could not be written.
  bool at_negative_number() const {
    return token_.is("-") && token_.end() < text_.size() &&
           (text::is_digit(text_[token_.end()]) ||
            (text_[token_.end()] == '.' && Lexer{lexer_}.next().kind == Token::Kind::number));
  }

  bool at_unary_operator() const {
    return token_.is("!") || token_.is("~") || token_.is("+") || (token_.is("-") && !at_negative_number());
  }

  Expr unary() {
    if (!at_unary_operator()) return fallbacks();
    const auto op = static_cast<UnaryOperator>(token_.text[0]);
    advance();
    descend();
    Expr operand = unary();
    --nesting_;
    return make_expr(Unary{op, std::move(operand)});
  }

  Expr fallbacks() {
    Chain chain{postfix(), {}};
    while (accept("?:"))
      chain.links.push_back({Operator::fallback, at_unary_operator() ? unary() : postfix()});
    return chain.links.empty() ? chain.first : make_expr(std::move(chain));
  }

  // Each suffix buries all that came before it one level deeper, the insides of brackets included.
  Expr postfix() {
    const int outer_deepest = std::exchange(deepest_, nesting_);
    Expr expr = primary();
    while (accept(".") || accept("[")) {
      const Token opener = previous_;
      check_nesting(++deepest_);
      if (opener.is(".")) {
        expr = make_expr(Selection{expr, name()});
      } else {
        expr = make_expr(Subscript{expr, nested_expression()});
        close(opener, "]");
      }
    }
    deepest_ = std::max(deepest_, outer_deepest);
    return expr;
  }

  Expr primary() {
    if (token_.kind == Token::Kind::number || at_negative_number()) return number();
    if (token_.kind == Token::Kind::name) return name_or_call();
    if (token_.kind == Token::Kind::literal) {
      advance();
      return Expr{previous_.value};
    }
    if (accept("(")) return parentheses();
    if (accept("{")) return list_from(items("}"));
    if (accept("[")) return nested_ad();
    if (accept(".")) return make_expr(RootName{name()});
    throw missing_operand(text_, previous_, token_);
  }

  Expr number() {
    const std::size_t start = token_.offset;
    accept("-");
    Expr expr{number_from(text_.substr(start, token_.end() - start), start)};
    advance();
    return expr;
  }

  Name name() {
    if (token_.kind == Token::Kind::name) {
      advance();
      return Name{*previous_.value.as_string()};
    }
    throw missing_name(text_, previous_, token_);
  }

  Expr name_or_call() {
    Name word = name();
    if (!accept("(")) return make_expr(std::move(word));
    const Function* function = find_function(word.text);
    return make_expr(Invocation{std::move(word.text), function, items(")")});
  }

  // The rest are called just after their opening bracket.

  Expr parentheses() {
    const Token opener = previous_;
    Expr inner = nested_expression();
    close(opener, ")");
    return make_expr(Parentheses{std::move(inner)});
  }

  std::vector<Expr> items(std::string_view closer) {
    const Token opener = previous_;
    std::vector<Expr> found;
    if (!token_.is(closer) && token_.kind != Token::Kind::end) {
      do {
        found.push_back(nested_expression());
      } while (accept(",") || (opener.is("(") && accept(";")));
    }
    close(opener, closer);
    return found;
  }

  Expr nested_ad() {
    const std::size_t start = previous_.offset;
    auto ad = std::make_shared<const Ad>(attributes());
    return Expr{Value{std::make_shared<const Scope>(std::move(ad), previous_.end() - start)}};
  }

  Ad attributes() {
    const Token opener = previous_;
    Ad ad;
    while (!token_.is("]") && token_.kind != Token::Kind::end) {
      const Name attribute = name();
      if (!accept("=")) throw SyntaxError{"'=' and a value must follow this name", previous_.offset};
      ad.set(attribute.text, nested_expression());
      if (!token_.is(";")) break;
      while (token_.is(";")) advance();
    }
    close(opener, "]");
    return ad;
  }

  std::string_view text_;
  Lexer lexer_;
  Token previous_, token_;
  int nesting_ = 0;
  int deepest_ = 0;  ///< The greatest nesting within the operand being read.
};

}  // namespace

Expr parse(std::string_view text, Syntax syntax) { return Parser{text, syntax}.whole_expression(); }

std::vector<Ad> parse_bracketed_ads(std::string_view text) {
  return Parser{text, Syntax::current}.whole_ads();
}

}  // namespace roost::classad
