#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "classad/value.h"

namespace roost::classad {

struct Node;

/// An immutable expression. Copies share one tree, and may be used from several threads.
class Expr {
 public:
  Expr() : Expr{Value{}} {}
  explicit Expr(Value literal);
  explicit Expr(std::shared_ptr<const Node> node) : node_{std::move(node)} {}

  /// The value, if the expression is a constant: `3`, `-2.5`, `"a"`, `{1, 2}`, but not `1 + 2`, `(3)` or a
  /// nested ad, whose attributes may refer to anything.
  const Value* literal() const;
  /// The ad, if the expression is just `[...]`.
  const Ad* literal_ad() const;

  const Node& node() const { return *node_; }

 private:
  std::shared_ptr<const Node> node_;
};

enum class Syntax {
  current,
  old,  ///< As in submit files, configuration files and `-long` output: a backslash escapes only a quote.
};

/// Brackets, calls, and unary and conditional operators nest this deep at most. Flat chains have no limit.
inline constexpr int max_nesting = 200;

struct SyntaxError : std::runtime_error {
  SyntaxError(const std::string& message, std::size_t place, std::string fix = {})
      : std::runtime_error{message}, offset{place}, hint{std::move(fix)} {}

  std::size_t offset;  ///< Of the byte to mark.
  std::string hint;    ///< The likely fix; may be empty.
};

/// Throws SyntaxError.
Expr parse(std::string_view text, Syntax syntax = Syntax::current);

/// Spaced as HTCondor prints it. Only the current syntax can carry every string.
std::string unparse(const Expr& expr, Syntax syntax = Syntax::current);
std::string unparse(const Value& value, Syntax syntax = Syntax::current);

/// Whether an attribute of this name can be written without quotes.
bool is_plain_name(std::string_view name);

struct Reference {
  enum class Scope { none, my, target };

  Scope scope = Scope::none;
  std::string name;
  bool operator==(const Reference&) const = default;
};

/// What an expression's own text depends on. The attributes that it names may depend on more.
struct References {
  std::vector<Reference> attributes;  ///< Each once, in order of appearance.
  bool reads_clock = false;           ///< time(), CurrentTime and the like.
  bool is_random = false;
  bool is_open_ended = false;  ///< It can reach attributes that are not listed, as eval() and MY["a"] do.
};

References references(const Expr& expr);

/// Functions that the expression calls and that do not exist, each once. Such a call evaluates to error.
std::vector<std::string> unknown_functions(const Expr& expr);
std::vector<std::string_view> function_names();

/// The clauses of a chain of `&&`, without their outer parentheses. Any other expression is one clause.
std::vector<Expr> conjuncts(const Expr& expr);

}  // namespace roost::classad
