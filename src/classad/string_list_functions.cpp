// Lists that are written as one string: "a, b, c".

#include <algorithm>

#include "classad/character_set.h"
#include "classad/function.h"
#include "classad/pattern.h"
#include "text/strings.h"

namespace roost::classad {
namespace {

using Items = std::vector<std::string_view>;

constexpr std::string_view usual_separators = ", ";
constexpr std::string_view membership_separators = ", \t\r\n";

/// Trimmed, and without the empty ones.
Items items_in(std::string_view list, std::string_view separators, Budget& budget) {
  const CharacterSet marks{separators};
  Items items;
  for (std::size_t start = 0, end = 0; end <= list.size(); ++end) {
    if (end < list.size() && !marks.contains(list[end])) continue;
    const std::string_view item = text::trim(list.substr(start, end - start));
    start = end + 1;
    if (item.empty()) continue;
    budget.spend_steps(1);
    items.push_back(item);
  }
  return items;
}

Items items_in(const Call& call, std::size_t list, std::size_t separators) {
  return items_in(call.string(list), call.string(separators, usual_separators), call.budget());
}

Value size(const Call& call) { return count_value(items_in(call, 0, 1).size()); }

Value number_in(std::string_view item) {
  const bool is_whole = item.find_first_not_of("+-0123456789") == std::string_view::npos;
  return is_whole ? or_error(coerce_to_integer(item)) : or_error(coerce_to_real(item));
}

Value total(const Items& items) {
  Value result = items.empty() ? Value{0.0} : Value{0};
  for (const std::string_view item : items) result = apply(Operator::add, result, number_in(item));
  return result;
}

Value sum(const Call& call) { return total(items_in(call, 0, 1)); }

/// An integer only where that loses nothing.
Value average(const Call& call) {
  const Items items = items_in(call, 0, 1);
  if (items.empty()) return 0.0;
  const Value all = total(items);
  const Value count = count_value(items.size());
  return apply(Operator::divide, all, apply(Operator::remainder, all, count) == 0 ? count : *count.as_real());
}

template <Operator beats>
Value extreme(const Call& call) {
  Value best;
  bool any_real = false;
  for (const std::string_view item : items_in(call, 0, 1)) {
    Value number = number_in(item);
    if (number.is_error()) return number;
    any_real = any_real || number.is_real();
    if (best.is_undefined() || apply(beats, number, best) == true) best = std::move(number);
  }
  return any_real ? *best.as_real() : best;
}

enum class Case { counts, ignored };
enum class Sought { item, subset };

/// Here an undefined argument is an empty string, unless both lists are undefined.
template <Sought sought, Case letter_case>
Value contains(const Call& call) {
  if (!std::ranges::all_of(call.values,
                           [](const Value& value) { return value.is_string() || value.is_undefined(); })) {
    return Value::error();
  }
  if (call[0].is_undefined() && call[1].is_undefined()) return {};
  const auto string = [&](std::size_t index, std::string_view absent = {}) {
    return index < call.size() && call[index].is_string() ? call.string(index) : absent;
  };
  const auto less = [](std::string_view a, std::string_view b) {
    return letter_case == Case::counts ? a < b : text::compare_ignoring_case(a, b) < 0;
  };

  const std::string_view separators = string(2, membership_separators);
  const Items wanted =
      sought == Sought::item ? Items{string(0)} : items_in(string(0), separators, call.budget());
  if (wanted.empty()) return string(0).empty();  // Separators alone are a subset of nothing.
  Items held = items_in(string(1), separators, call.budget());
  std::ranges::sort(held, less);
  return std::ranges::all_of(
      wanted, [&](std::string_view item) { return std::ranges::binary_search(held, item, less); });
}

Value intersect(const Call& call) {
  Items held = items_in(call, 1, 2);
  std::ranges::sort(held);
  return std::ranges::any_of(items_in(call, 0, 2),
                             [&](std::string_view item) { return std::ranges::binary_search(held, item); });
}

Value any_item_matches(const Call& call) {
  const Items items = items_in(call, 1, 2);
  if (items.empty()) return {};
  auto pattern = Pattern::compile(call.string(0), text::lower(call.string(3)), call.budget());
  if (!pattern) return Value::error();
  return std::ranges::any_of(items, [&](std::string_view item) { return pattern->search(item).has_value(); });
}

constexpr Function functions[] = {
    {"stringListSize", 1, 2, Takes::nothing_but_strings, size},
    {"stringListSum", 1, 2, Takes::nothing_but_strings, sum},
    {"stringListAvg", 1, 2, Takes::nothing_but_strings, average},
    {"stringListMin", 1, 2, Takes::nothing_but_strings, extreme<Operator::less>},
    {"stringListMax", 1, 2, Takes::nothing_but_strings, extreme<Operator::greater>},
    {"stringListMember", 2, 3, Takes::anything, contains<Sought::item, Case::counts>},
    {"stringListIMember", 2, 3, Takes::anything, contains<Sought::item, Case::ignored>},
    {"stringListSubsetMatch", 2, 3, Takes::anything, contains<Sought::subset, Case::counts>},
    {"stringListISubsetMatch", 2, 3, Takes::anything, contains<Sought::subset, Case::ignored>},
    {"stringListsIntersect", 2, 3, Takes::strings, intersect},
    {"stringList_regexpMember", 2, 4, Takes::nothing_but_strings, any_item_matches},
};

}  // namespace

std::span<const Function> string_list_functions() { return functions; }

}  // namespace roost::classad
