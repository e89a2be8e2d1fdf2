// Functions that choose what is evaluated and where, or that look at an expression itself.

#include <algorithm>
#include <set>

#include "classad/function.h"
#include "classad/pattern.h"
#include "text/strings.h"

namespace roost::classad {
namespace {

Value if_then_else(const Call& call) {
  const Value condition = call.evaluate(0);
  const auto truth = condition.as_bool();
  return truth ? call.evaluate(*truth ? 1 : 2) : unusable(condition);
}

Value evaluate_text(const Call& call) {
  if (call[0].is_undefined() || call[0].is_error()) return Value::error();
  const std::string source = coerce_to_string(call[0], call.budget());
  constexpr std::size_t cost_of_refusal = 200;
  call.budget().spend_steps(cost_of_refusal + 4 * source.size());
  try {
    return call.evaluator.evaluate(parse(source), call.place);
  } catch (const SyntaxError&) {
    return Value::error();
  }
}

/// The attribute that the first argument names. Unlike a reference, a bare name is not sought in the other
/// ad.
std::optional<Binding> named_attribute(const Call& call) {
  if (const auto* name = form_of<Name>(call.written[0])) return call.evaluator.find(*name, call.place);
  return call.evaluator.resolve(call.written[0], call.place);
}

std::string source_text(const Expr& expr, Budget& budget) {
  std::string text = unparse(expr);
  budget.spend_steps(text.size());
  return text;
}

Value unparse_attribute(const Call& call) {
  const auto attribute = named_attribute(call);
  if (!attribute) return Value::error();
  return *attribute ? source_text(*attribute->expr, call.budget()) : "";
}

using Names = std::set<std::string, text::LessIgnoringCase>;

/// The names that an attribute needs, directly or through others, and that its own ad does not have.
Names names_missing_from(Binding attribute, Evaluator& evaluator) {
  Names missing;
  std::set<const Expr*> seen{attribute.expr};
  for (std::vector<const Expr*> waiting{attribute.expr}; !waiting.empty();) {
    const Expr& expr = *waiting.back();
    waiting.pop_back();
    source_text(expr, evaluator.budget());  // To pay for the walk.
    for (const auto& [scope, name] : references(expr).attributes) {
      const Name sought{name};
      const bool is_ours = scope != Reference::Scope::target;
      const Binding found = evaluator.find(sought, is_ours ? attribute.place : attribute.place.opposite());
      if (!found && sought.meaning == Name::Meaning::nothing) missing.insert(name);
      if (found && is_ours && seen.insert(found.expr).second) waiting.push_back(found.expr);
    }
  }
  return missing;
}

Value unresolved(const Call& call) {
  const auto attribute = named_attribute(call);
  if (!attribute) return Value::error();
  if (!*attribute) return {};
  const Names missing = names_missing_from(*attribute, call.evaluator);
  if (call.size() == 1) return text::join(missing, ",");

  const Value source = call.evaluate(1);
  const auto pattern =
      source.is_string() ? Pattern::compile(*source.as_string(), "i", call.budget()) : std::nullopt;
  if (!pattern) return Value::error();
  return std::ranges::any_of(missing,
                             [&](const std::string& name) { return pattern->search(name).has_value(); });
}

/// If the first argument names an attribute, it is that attribute's expression that is evaluated in each ad.
Value evaluate_in_each(const Call& call) {
  const Value ads = call.evaluate(1);
  if (!ads.is_list()) return unusable(ads);
  const Binding named = call.evaluator.resolve(call.written[0], call.place).value_or(Binding{});
  const Expr& expr = named ? *named.expr : call.written[0];

  std::vector<Value> results;
  for (const Value& ad : *ads.as_list()) {
    call.budget().spend_steps(1);
    if (!ad.is_ad()) {
      results.push_back(unusable(ad));
      continue;
    }
    const auto scope = std::make_shared<Scope>(*ad.scope());
    scope->sees_other_side = true;
    results.push_back(call.evaluator.evaluate(expr, Place::inside(*scope)));
  }
  return call.evaluator.make_list(std::move(results));
}

Value count_matches(const Call& call) {
  const Value results = evaluate_in_each(call);
  if (!results.is_list()) return results.is_undefined() ? Value{0} : results;
  return std::ranges::count_if(*results.as_list(),
                               [](const Value& result) { return result.as_bool() == true; });
}

constexpr Function functions[] = {
    {"ifThenElse", 3, 3, Takes::unevaluated, if_then_else},
    {"eval", 1, 1, Takes::anything, evaluate_text, Reads::anything},
    {"debug", 1, 1, Takes::anything, [](const Call& call) { return call[0]; }},
    {"unparse", 1, 1, Takes::unevaluated, unparse_attribute},
    {"unresolved", 1, 2, Takes::unevaluated, unresolved},
    {"evalInEachContext", 2, 2, Takes::unevaluated, evaluate_in_each, Reads::other_scopes},
    {"countMatches", 2, 2, Takes::unevaluated, count_matches, Reads::other_scopes},
};

}  // namespace

std::span<const Function> control_functions() { return functions; }

}  // namespace roost::classad
