#include "classad/evaluator.h"

#include <sys/random.h>

#include <cerrno>
#include <system_error>
#include <type_traits>

#include "classad/function.h"

namespace roost::classad {
namespace {

std::uint64_t fresh_seed() {
  std::uint64_t seed = 0;
  if (::getentropy(&seed, sizeof seed) != 0)
    throw std::system_error{errno, std::generic_category(), "getentropy"};
  return seed;
}

}  // namespace

Value Evaluator::evaluate(const Expr& expr, Place place) {
  budget_.spend_steps(1);
  if (++depth_ > max_depth) throw OverBudget{};
  Value result = std::visit(
      [&]<typename Form>(const Form& form) {
        if constexpr (std::is_same_v<Form, ListOf>) {
          return value_of(form, expr, place);
        } else {
          return value_of(form, place);
        }
      },
      expr.node().form);
  --depth_;
  return result;
}

Value Evaluator::evaluate(Binding attribute) {
  if (const auto* literal = form_of<Value>(*attribute.expr)) return value_of(*literal, attribute.place);
  for (const Pending* pending = pending_; pending; pending = pending->caller) {
    budget_.spend_bytes(1);
    if (pending->attribute == attribute) return Value::error();
  }
  const Pending pending{attribute, pending_};
  pending_ = &pending;
  Value result = evaluate(*attribute.expr, attribute.place);
  pending_ = pending.caller;
  return result;
}

const Ad* Evaluator::ad_at(Place place) const {
  if (place.nested) return place.nested->ad.get();
  return place.side == Side::my ? context_.my : context_.target;
}

Binding Evaluator::find(const Name& name, Place place) {
  for (;; place = place.outer()) {
    budget_.spend_bytes(name.text.size() + 1);
    const Ad* ad = ad_at(place);
    if (const Expr* expr = ad ? ad->find(name.text, name.hash) : nullptr) return {expr, place};
    if (!place.nested) return {};
  }
}

Binding Evaluator::find_unscoped(const Name& name, Place place) {
  if (const Binding near = find(name, place)) return near;
  return !place.nested || place.nested->sees_other_side ? find(name, place.opposite()) : Binding{};
}

std::optional<Binding> Evaluator::resolve(const Expr& reference, Place place) {
  if (const auto* name = form_of<Name>(reference)) return find_unscoped(*name, place);
  const auto* selection = form_of<Selection>(reference);
  if (!selection || selection->scope() == Reference::Scope::none) return std::nullopt;
  return find(selection->name, selection->scope() == Reference::Scope::my ? place : place.opposite());
}

Value Evaluator::attribute_or_builtin(const Name& name, Binding attribute, Place place) {
  if (attribute) return evaluate(attribute);
  switch (name.meaning) {
    using enum Name::Meaning;
    case current_time: return context_.now;
    case my:
    case self: return ad_value(place);
    case target:
    case other: return ad_value(place.opposite());
    case parent: return place.nested ? ad_value(place.outer()) : Value{};
    case root: return ad_value({place.side});
    case nothing: break;
  }
  return {};
}

Value Evaluator::ad_value(Place place) {
  if (place.nested) return Value{place.nested->shared_from_this()};
  const Ad* ad = ad_at(place);
  if (!ad) return {};
  // A copy, because the value may outlive the context.
  auto scope = std::make_shared<Scope>(*Value{*ad}.scope());
  scope->side = place.side;
  scope->sees_other_side = true;
  budget_.spend_steps(scope->weight);
  return Value{std::shared_ptr<const Scope>{std::move(scope)}};
}

Value Evaluator::make_list(std::vector<Value> items, std::optional<Expr> source) {
  auto list = std::make_shared<const List>(std::move(items), std::move(source));
  budget_.spend_bytes(list->weight);
  return Value{std::move(list)};
}

Value Evaluator::value_of(const Value& literal, Place place) {
  if (const auto* string = literal.as_string()) budget_.spend_bytes(string->size());
  if (!holds_ads(literal)) return literal;

  // A nested ad learns here what surrounds it.
  budget_.spend_steps(1);
  if (const Scope* written = literal.scope()) {
    auto scope = std::make_shared<Scope>(written->ad, written->weight);
    scope->side = place.side;
    if (place.nested) scope->outer = place.nested->shared_from_this();
    return Value{std::shared_ptr<const Scope>{std::move(scope)}};
  }
  std::vector<Value> items;
  for (const Value& item : *literal.as_list()) items.push_back(value_of(item, place));
  return make_list(std::move(items));
}

Value Evaluator::value_of(const Name& name, Place place) {
  return attribute_or_builtin(name, find_unscoped(name, place), place);
}

Value Evaluator::value_of(const RootName& root, Place place) {
  const Place outermost{place.side};
  return attribute_or_builtin(root.name, find(root.name, outermost), outermost);
}

Value Evaluator::value_of(const Selection& selection, Place place) {
  const Reference::Scope scope = selection.scope();
  if (scope == Reference::Scope::none) return select(evaluate(selection.ad, place), selection.name);
  if (scope == Reference::Scope::target) place = place.opposite();
  if (scope == Reference::Scope::target && !ad_at(place)) return {};
  return attribute_or_builtin(selection.name, find(selection.name, place), place);
}

Value Evaluator::select(const Value& from, const Name& name) {
  if (const Scope* scope = from.scope()) {
    const Place place = Place::inside(*scope);
    return attribute_or_builtin(name, find(name, place), place);
  }
  if (!from.is_list()) return unusable(from);
  if (++depth_ > max_depth) throw OverBudget{};
  std::vector<Value> selected;
  for (const Value& item : *from.as_list()) selected.push_back(select(item, name));
  --depth_;
  return make_list(std::move(selected));
}

Value Evaluator::value_of(const Subscript& subscript, Place place) {
  const Value container = evaluate(subscript.container, place);
  const Value index = evaluate(subscript.index, place);
  if (container.is_error() || index.is_error()) return Value::error();
  if (container.is_undefined() || index.is_undefined()) return {};

  if (container.is_ad() && index.is_string()) {
    const Expr* expr = container.as_ad()->find(*index.as_string());
    return expr ? evaluate(Binding{expr, Place::inside(*container.scope())}) : Value{};
  }
  if (!container.is_list() || !index.is_integer()) return Value::error();
  const auto position = static_cast<std::size_t>(*index.as_integer());
  if (position >= container.as_list()->size()) return Value::error();
  const Value& item = (*container.as_list())[position];
  budget_.spend_bytes(weight_of(item));
  return item;
}

Value Evaluator::value_of(const Parentheses& parentheses, Place place) {
  return evaluate(parentheses.inner, place);
}

Value Evaluator::value_of(const Unary& unary, Place place) {
  return apply(unary.op, evaluate(unary.operand, place));
}

Value Evaluator::value_of(const Chain& chain, Place place) {
  Value result = evaluate(chain.first, place);
  for (const auto& [op, operand] : chain.links) {
    if (auto settled = short_circuit(op, result)) return std::move(*settled);
    result = apply(op, result, evaluate(operand, place));
  }
  return result;
}

Value Evaluator::value_of(const Conditional& conditional, Place place) {
  for (const auto& [condition, result] : conditional.cases) {
    const Value test = evaluate(condition, place);
    const auto truth = test.as_bool();
    if (!truth) return unusable(test);
    if (*truth) return evaluate(result, place);
  }
  return evaluate(conditional.otherwise, place);
}

Value Evaluator::value_of(const ListOf& list, const Expr& source, Place place) {
  std::vector<Value> items;
  items.reserve(list.items.size());
  for (const Expr& item : list.items) items.push_back(evaluate(item, place));
  return make_list(std::move(items), source);
}

Value Evaluator::value_of(const Invocation& invocation, Place place) {
  if (!invocation.function) return Value::error();
  return invoke(*invocation.function, Call{*this, place, invocation.arguments});
}

std::uint64_t Evaluator::random_bits() {
  if (!random_state_) random_state_ = fresh_seed();
  std::uint64_t bits = *random_state_ += 0x9e3779b97f4a7c15;  // SplitMix64.
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

Value evaluate(const Expr& expr, const Context& context) {
  try {
    return Evaluator{context}.evaluate(Binding{&expr});
  } catch (const OverBudget&) {
    return Value::error();
  }
}

Value evaluate(std::string_view attribute, const Context& context) {
  const Expr* expr = context.my ? context.my->find(attribute) : nullptr;
  return expr ? evaluate(*expr, context) : Value{};
}

bool is_true(const Expr& expr, const Context& context) { return evaluate(expr, context).as_bool() == true; }

bool is_true(std::string_view attribute, const Context& context) {
  return evaluate(attribute, context).as_bool() == true;
}

}  // namespace roost::classad
