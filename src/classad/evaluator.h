#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "classad/budget.h"
#include "classad/evaluate.h"
#include "classad/tree.h"

namespace roost::classad {

/// Where an expression stands: in one of the context's two ads, or in an ad nested within it.
struct Place {
  Side side = Side::my;
  const Scope* nested = nullptr;

  static Place inside(const Scope& scope) { return {scope.side, &scope}; }
  Place outer() const { return {side, nested->outer.get()}; }
  Place opposite() const { return {side == Side::my ? Side::target : Side::my}; }
  bool operator==(const Place&) const = default;
};

/// An attribute's expression, and where it was found.
struct Binding {
  const Expr* expr = nullptr;
  Place place;

  explicit operator bool() const { return expr != nullptr; }
  bool operator==(const Binding&) const = default;
};

/// One evaluation. Any member may throw OverBudget, after which the object is spent.
class Evaluator {
 public:
  explicit Evaluator(const Context& context) : context_{context}, random_state_{context.seed} {}

  Value evaluate(const Expr& expr, Place place);
  /// Error, if the attribute is already being evaluated.
  Value evaluate(Binding attribute);

  /// Looks at `place`, then in the ads around it.
  Binding find(const Name& name, Place place);
  /// The attribute that `name`, `MY.name` or `TARGET.name` means; nothing for any other expression.
  std::optional<Binding> resolve(const Expr& reference, Place place);
  const Ad* ad_at(Place place) const;

  /// Charges for a list's whole weight, however much of it is shared.
  Value make_list(std::vector<Value> items, std::optional<Expr> source = std::nullopt);

  std::uint64_t random_bits();
  const Context& context() const { return context_; }
  Budget& budget() { return budget_; }

 private:
  struct Pending {
    Binding attribute;
    const Pending* caller;
  };

  Value value_of(const Value& literal, Place place);
  Value value_of(const Name& name, Place place);
  Value value_of(const RootName& root, Place place);
  Value value_of(const Selection& selection, Place place);
  Value value_of(const Subscript& subscript, Place place);
  Value value_of(const Parentheses& parentheses, Place place);
  Value value_of(const Unary& unary, Place place);
  Value value_of(const Chain& chain, Place place);
  Value value_of(const Conditional& conditional, Place place);
  Value value_of(const Invocation& invocation, Place place);
  Value value_of(const ListOf& list, const Expr& source, Place place);

  Binding find_unscoped(const Name& name, Place place);
  Value attribute_or_builtin(const Name& name, Binding attribute, Place place);
  Value ad_value(Place place);
  Value select(const Value& from, const Name& name);

  const Context& context_;
  Budget budget_;
  std::size_t depth_ = 0;
  const Pending* pending_ = nullptr;
  std::optional<std::uint64_t> random_state_;
};

}  // namespace roost::classad
