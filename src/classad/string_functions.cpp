// Joining, cutting and comparing strings.

#include <algorithm>

#include "classad/character_set.h"
#include "classad/function.h"
#include "text/strings.h"

namespace roost::classad {
namespace {

std::string text_of(const Call& call, std::size_t index) {
  return coerce_to_string(call[index], call.budget());
}

Value concatenate(const Call& call) {
  std::string joined;
  for (const Value& piece : call.values) {
    if (piece.is_undefined() || piece.is_error()) return piece;
    joined += coerce_to_string(piece, call.budget());
  }
  return joined;
}

/// Passes over undefined pieces, but gives undefined if it met nothing else.
Value join_pieces(const Value& separator, std::span<const Value> pieces, Budget& budget) {
  if (separator.is_error()) return separator;
  const std::string between = separator.is_undefined() ? "" : coerce_to_string(separator, budget);
  std::optional<std::string> joined;
  for (const Value& piece : pieces) {
    if (piece.is_error()) return piece;
    if (piece.is_undefined()) continue;
    budget.spend_bytes(between.size());
    // As in HTCondor, empty pieces at the start draw no separator.
    (joined && !joined->empty() ? joined->append(between) : joined.emplace()) +=
        coerce_to_string(piece, budget);
  }
  if (joined) return std::move(*joined);
  return pieces.empty() && !separator.is_undefined() ? Value{""} : Value{};
}

Value join(const Call& call) {
  if (call.size() == 0) return "";
  if (call.size() <= 2 && call.values.back().is_list()) {
    return join_pieces(call.size() == 2 ? call[0] : "", *call.values.back().as_list(), call.budget());
  }
  return join_pieces(call[0], std::span{call.values}.subspan(1), call.budget());
}

/// A negative offset counts from the end, and a negative length leaves that much off the end.
Value substring(const Call& call) {
  const auto* string = call[0].as_string();
  if (!string || !call[1].is_integer() || !call.values.back().is_integer()) return Value::error();
  const std::int64_t size = std::ssize(*string);
  const std::int64_t offset = *call[1].as_integer();
  const std::int64_t start = std::clamp<std::int64_t>(offset < 0 ? size + offset : offset, 0, size);
  std::int64_t length = call.size() == 3 ? *call[2].as_integer() : size;
  if (length < 0) length = std::max<std::int64_t>(0, size - start + length);
  return string->substr(static_cast<std::size_t>(start), static_cast<std::size_t>(length));
}

Value to_upper(const Call& call) { return text::upper(text_of(call, 0)); }
Value to_lower(const Call& call) { return text::lower(text_of(call, 0)); }

Value compare(const Call& call) { return std::clamp(text_of(call, 0).compare(text_of(call, 1)), -1, 1); }

Value compare_ignoring_case(const Call& call) {
  return std::clamp(text::compare_ignoring_case(text_of(call, 0), text_of(call, 1)), -1, 1);
}

std::string_view leading_digits(std::string_view text) {
  return text.substr(0, text.find_first_not_of("0123456789"));
}

int padding_zeros(std::string_view digits) {
  return static_cast<int>(std::min(digits.find_first_not_of('0'), digits.size() - 1));
}

/// Like strcmp, but runs of digits compare as numbers, and those that start with zeros as fractions.
int version_order(const std::string& a, const std::string& b) {
  const auto differs = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  const int by_character = a[differs] - b[differs];

  std::size_t start = differs;
  while (start > 0 && text::is_digit(a[start - 1])) --start;
  const std::string_view first = leading_digits(std::string_view{a}.substr(start));
  const std::string_view second = leading_digits(std::string_view{b}.substr(start));
  if (first.empty() || second.empty()) return by_character;

  if (padding_zeros(first) != padding_zeros(second)) return padding_zeros(second) - padding_zeros(first);
  if (padding_zeros(first) > 0 || first.size() == second.size()) return by_character;
  return static_cast<int>(std::ssize(first) - std::ssize(second));
}

Value compare_versions(const Call& call) { return version_order(text_of(call, 0), text_of(call, 1)); }

template <Operator op>
Value versions_are(const Call& call) {
  return apply(op, compare_versions(call), 0);
}

Value version_in_range(const Call& call) {
  if (call[1].is_undefined() || call[2].is_undefined()) return {};
  if (call[0].is_undefined() || std::ranges::any_of(call.values, &Value::is_error)) return Value::error();
  const std::string version = text_of(call, 0);
  return version_order(text_of(call, 1), version) <= 0 && version_order(version, text_of(call, 2)) <= 0;
}

/// A run of separators is one cut, but a mark that repeats within the run has an empty item between.
Value split(const Call& call) {
  const CharacterSet separators{call.string(1, ", \t")};
  std::vector<Value> items;
  std::string item;
  char last_mark = '\0';
  const auto finish_item = [&] {
    call.budget().spend_steps(1);
    items.emplace_back(std::exchange(item, {}));
  };
  for (const char c : call.string(0)) {
    if (!separators.contains(c)) {
      item += c;
      last_mark = '\0';
      continue;
    }
    if (!item.empty() || c == last_mark) finish_item();
    if (!text::is_blank(c)) last_mark = c;
  }
  if (!item.empty()) finish_item();
  return Value{std::move(items)};
}

Value pair(std::string_view first, std::string_view second) {
  return Value{std::vector<Value>{first, second}};
}

/// The parts before and after the first `@`. With none, a user's name is the first part, and a slot's the
/// second.
template <bool whole_is_first>
Value split_at_sign(const Call& call) {
  const std::string_view name = call.string(0);
  const std::size_t sign = name.find('@');
  if (sign != std::string_view::npos) return pair(name.substr(0, sign), name.substr(sign + 1));
  return whole_is_first ? pair(name, "") : pair("", name);
}

constexpr Function functions[] = {
    {"strcat", 0, any_number, Takes::anything, concatenate},
    {"join", 0, any_number, Takes::anything, join},
    {"substr", 2, 3, Takes::undefined_first, substring},
    {"toUpper", 1, 1, Takes::defined, to_upper},
    {"toLower", 1, 1, Takes::defined, to_lower},
    {"strcmp", 2, 2, Takes::undefined_first, compare},
    {"stricmp", 2, 2, Takes::undefined_first, compare_ignoring_case},
    {"versioncmp", 2, 2, Takes::undefined_first, compare_versions},
    {"versionLT", 2, 2, Takes::undefined_first, versions_are<Operator::less>},
    {"versionLE", 2, 2, Takes::undefined_first, versions_are<Operator::at_most>},
    {"versionEQ", 2, 2, Takes::undefined_first, versions_are<Operator::equal>},
    {"versionGE", 2, 2, Takes::undefined_first, versions_are<Operator::at_least>},
    {"versionGT", 2, 2, Takes::undefined_first, versions_are<Operator::greater>},
    {"version_in_range", 3, 3, Takes::anything, version_in_range},
    {"split", 1, 2, Takes::nothing_but_strings, split},
    {"splitUserName", 1, 1, Takes::nothing_but_strings, split_at_sign<true>},
    {"splitSlotName", 1, 1, Takes::nothing_but_strings, split_at_sign<false>},
};

}  // namespace

std::span<const Function> string_functions() { return functions; }

}  // namespace roost::classad
