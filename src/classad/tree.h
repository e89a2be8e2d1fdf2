#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "classad/ad.h"
#include "classad/expr.h"
#include "classad/operators.h"
#include "classad/value.h"

// The insides of expressions, lists and nested ads. Runs of one operator are flat, so a tree is only as deep
// as its text is nested, and everything that walks one may recurse.
namespace roost::classad {

struct Function;

struct Name {
  /// What the name means where no attribute has it.
  enum class Meaning : std::uint8_t { nothing, my, self, target, other, parent, root, current_time };

  explicit Name(std::string spelling);

  std::string text;
  std::uint32_t hash;
  Meaning meaning = Meaning::nothing;
};

/// `.name`, which is sought in the outermost ad.
struct RootName {
  Name name;
};

/// `ad.name`
struct Selection {
  Expr ad;
  Name name;

  /// Whether this is `MY.name` or `TARGET.name`.
  Reference::Scope scope() const;
};

/// `container[index]`
struct Subscript {
  Expr container, index;
};

struct Parentheses {
  Expr inner;
};

struct Unary {
  UnaryOperator op;
  Expr operand;
};

/// Operators of one precedence, applied from the left: `a + b - c`.
struct Chain {
  struct Link {
    Operator op;
    Expr operand;
  };

  Expr first;
  std::vector<Link> links;
};

/// `a ? x : b ? y : otherwise`
struct Conditional {
  struct Case {
    Expr condition, result;
  };

  std::vector<Case> cases;
  Expr otherwise;
};

/// `{a, b}`, unless every item is a Value.
struct ListOf {
  std::vector<Expr> items;
};

struct Invocation {
  std::string name;
  const Function* function;  ///< Null if there is no such function.
  std::vector<Expr> arguments;
};

struct Node {
  std::variant<Value, Name, RootName, Selection, Subscript, Parentheses, Unary, Chain, Conditional, ListOf,
               Invocation>
      form;
};

template <typename Form>
Expr make_expr(Form form) {
  return Expr{std::make_shared<const Node>(Node{std::move(form)})};
}

template <typename Form>
const Form* form_of(const Expr& expr) {
  return std::get_if<Form>(&expr.node().form);
}

struct List {
  explicit List(std::vector<Value> values, std::optional<Expr> written_as = std::nullopt);

  std::vector<Value> items;
  std::optional<Expr> source;  ///< string() shows a list as it was written, not as it evaluates.
  std::size_t weight = 0;
  bool holds_ads = false;  ///< At any depth.
};

enum class Side : std::uint8_t { my, target };

/// A nested ad, and where names that it lacks are sought.
struct Scope : std::enable_shared_from_this<Scope> {
  Scope(std::shared_ptr<const Ad> attributes, std::size_t bytes) : ad{std::move(attributes)}, weight{bytes} {}

  std::shared_ptr<const Ad> ad;
  std::size_t weight;
  std::shared_ptr<const Scope> outer;  ///< Null if it is directly inside the context's ad on `side`.
  Side side = Side::my;
  bool sees_other_side = false;
};

/// About as many bytes as it takes to write the value out. Sharing can make that far more than it occupies.
std::size_t weight_of(const Value& value);

bool holds_ads(const Value& value);

}  // namespace roost::classad
