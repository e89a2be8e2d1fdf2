// Testing a value's type, and converting between types.

#include <cmath>
#include <cstdlib>

#include <fmt/core.h>

#include "classad/calendar.h"
#include "classad/function.h"
#include "text/strings.h"

namespace roost::classad {
namespace {

using Type = Value::Type;

template <Type type>
Value has_type(const Call& call) {
  return call[0].type() == type;
}

Value to_integer(const Call& call) { return or_error(coerce_to_integer(call[0])); }
Value to_real(const Call& call) { return or_error(coerce_to_real(call[0])); }
Value to_string(const Call& call) { return coerce_to_string(call[0], call.budget()); }

Value to_bool(const Call& call) {
  if (const auto* string = call[0].as_string()) {
    if (text::equal_ignoring_case(*string, "true")) return true;
    return text::equal_ignoring_case(*string, "false") ? Value{false} : Value{};
  }
  if (const auto* span = call[0].as_relative_time()) return span->seconds != 0;
  return or_error(call[0].as_bool());
}

std::string as_text(const Value& value) {
  if (const auto* string = value.as_string()) return *string;
  if (const auto* time = value.as_absolute_time()) return to_text(*time);
  if (const auto* span = value.as_relative_time()) return to_text(RelativeTime{std::trunc(span->seconds)});
  if (value.is_real() && std::isnormal(*value.as_real())) return fmt::format("{:.15E}", *value.as_real());
  if (value.is_list() && value.list()->source) return unparse(*value.list()->source);
  return unparse(value);
}

constexpr Function functions[] = {
    {"isUndefined", 1, 1, Takes::anything, has_type<Type::undefined>},
    {"isError", 1, 1, Takes::anything, has_type<Type::error>},
    {"isBoolean", 1, 1, Takes::anything, has_type<Type::boolean>},
    {"isInteger", 1, 1, Takes::anything, has_type<Type::integer>},
    {"isReal", 1, 1, Takes::anything, has_type<Type::real>},
    {"isString", 1, 1, Takes::anything, has_type<Type::string>},
    {"isAbstime", 1, 1, Takes::anything, has_type<Type::absolute_time>},
    {"isReltime", 1, 1, Takes::anything, has_type<Type::relative_time>},
    {"isList", 1, 1, Takes::anything, has_type<Type::list>},
    {"isClassAd", 1, 1, Takes::anything, has_type<Type::ad>},
    {"int", 1, 1, Takes::defined, to_integer},
    {"real", 1, 1, Takes::defined, to_real},
    {"string", 1, 1, Takes::defined, to_string},
    {"bool", 1, 1, Takes::defined, to_bool},
};

}  // namespace

std::span<const Function> type_functions() { return functions; }

std::string coerce_to_string(const Value& value, Budget& budget) {
  std::string text = as_text(value);
  budget.spend_bytes(text.size());
  return text;
}

std::optional<double> coerce_to_real(const Value& value) {
  if (const auto* string = value.as_string()) {
    char* end = nullptr;
    const double number = std::strtod(string->c_str(), &end);
    return end == string->c_str() ? std::nullopt : std::optional{number};
  }
  if (const auto* time = value.as_absolute_time()) return static_cast<double>(time->seconds);
  if (const auto* span = value.as_relative_time()) return span->seconds;
  return value.as_real();
}

std::optional<std::int64_t> coerce_to_integer(const Value& value) {
  // A real would lose the last digits of a large integer.
  if (value.is_integer()) return value.as_integer();
  if (const auto* string = value.as_string()) {
    if (const auto exact = text::to_number<std::int64_t>(*string)) return exact;
  }
  const auto number = coerce_to_real(value);
  const bool fits = number && *number >= -0x1p63 && *number < 0x1p63;
  return fits ? std::optional{static_cast<std::int64_t>(*number)} : std::nullopt;
}

}  // namespace roost::classad
