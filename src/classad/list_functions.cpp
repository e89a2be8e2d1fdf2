// Searching and summing up lists.

#include <algorithm>

#include "classad/function.h"

namespace roost::classad {
namespace {

Value size(const Call& call) {
  if (const auto* string = call[0].as_string()) return count_value(string->size());
  if (const auto* items = call[0].as_list()) return count_value(items->size());
  if (const auto* ad = call[0].as_ad()) return count_value(ad->attributes().size());
  return Value::error();
}

template <Operator sameness>
Value member(const Call& call) {
  const Value& wanted = call[0];
  constexpr bool is_strict = sameness == Operator::equal;
  if (call[1].is_undefined() || (is_strict && wanted.is_undefined())) return {};
  if (!call[1].is_list() || wanted.is_list() || wanted.is_ad() || (is_strict && wanted.is_error())) {
    return Value::error();
  }
  return std::ranges::any_of(
      *call[1].as_list(), [&](const Value& item) { return apply(sameness, item, wanted).as_bool() == true; });
}

std::optional<Operator> comparison_named(const Value& name) {
  if (name == "is") return Operator::is;
  if (name == "isnt") return Operator::isnt;
  for (const Operator op : {Operator::equal, Operator::unequal, Operator::less, Operator::at_most,
                            Operator::greater, Operator::at_least}) {
    if (name == symbol(op)) return op;
  }
  return std::nullopt;
}

/// `deciding` is the outcome of one comparison that settles the result: true for any, false for all.
template <bool deciding>
Value compare_each(const Call& call) {
  const auto op = comparison_named(call[0]);
  if (!op) return unusable(call[0]);
  if (!call[1].is_list()) return unusable(call[1]);
  for (const Value& item : *call[1].as_list()) {
    const Value outcome = apply(*op, item, call[2]);
    if (outcome.is_error()) return Value::error();
    if (outcome.is_undefined()) return false;  // HTCondor looks no further, in anyCompare() too.
    if (outcome.as_bool() == deciding) return deciding;
  }
  return !deciding;
}

/// Combines the numbers in a list, passing over undefined items. Undefined if there are none.
Value fold(const Value& list, Value (*combine)(const Value&, const Value&)) {
  if (!list.is_list()) return Value::error();
  Value result;
  for (const Value& item : *list.as_list()) {
    if (item.is_undefined()) continue;
    if (!item.as_real() || result.is_error()) return Value::error();
    result = result.is_undefined() ? item : combine(result, item);
  }
  return result;
}

Value sum(const Call& call) {
  const Value total =
      fold(call[0], [](const Value& a, const Value& b) { return apply(Operator::add, a, b); });
  return total.is_undefined() ? Value{0} : total;
}

Value average(const Call& call) {
  Value total = sum(call);
  if (total.is_error()) return total;
  const auto count =
      std::ranges::count_if(*call[0].as_list(), [](const Value& item) { return !item.is_undefined(); });
  return count == 0 ? total : apply(Operator::divide, total, static_cast<double>(count));
}

/// One real among the numbers makes the result real.
template <Operator beats>
Value extreme(const Call& call) {
  return fold(call[0], [](const Value& best, const Value& item) {
    const Value& winner = apply(beats, item, best) == true ? item : best;
    return best.is_real() || item.is_real() ? Value{*winner.as_real()} : Value{*winner.as_integer()};
  });
}

constexpr Function functions[] = {
    {"size", 1, 1, Takes::defined, size},
    {"member", 2, 2, Takes::anything, member<Operator::equal>},
    {"identicalMember", 2, 2, Takes::anything, member<Operator::is>},
    {"anyCompare", 3, 3, Takes::anything, compare_each<true>},
    {"allCompare", 3, 3, Takes::anything, compare_each<false>},
    {"sum", 1, 1, Takes::defined, sum},
    {"avg", 1, 1, Takes::defined, average},
    {"min", 1, 1, Takes::defined, extreme<Operator::less>},
    {"max", 1, 1, Takes::defined, extreme<Operator::greater>},
};

}  // namespace

std::span<const Function> list_functions() { return functions; }

}  // namespace roost::classad
