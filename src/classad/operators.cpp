#include "classad/operators.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "text/strings.h"

namespace roost::classad {
namespace {

using enum Operator;

struct Spelling {
  std::string_view symbol;
  int precedence;
};

// In the order of Operator.
constexpr Spelling spellings[] = {
    {"? :", 0}, {"||", 1},  {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5},  {"==", 6},  {"!=", 6},
    {"=?=", 6}, {"=!=", 6}, {"<", 7},  {"<=", 7}, {">", 7},  {">=", 7}, {"<<", 8},  {">>", 8},
    {">>>", 8}, {"+", 9},   {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}, {"?:", 11},
};
static_assert(std::size(spellings) == static_cast<std::size_t>(fallback) + 1);

// Integers wrap around on overflow, which only unsigned arithmetic is allowed to do.
std::uint64_t bits(std::int64_t number) { return static_cast<std::uint64_t>(number); }
Value from_bits(std::uint64_t number) { return static_cast<std::int64_t>(number); }

bool is_whole(const Value& value) { return value.is_integer() || value.is_bool(); }

/// `deciding` is the truth value that settles the result: true for `||`, false for `&&`.
Value logic(bool deciding, const Value& left, const Value& right) {
  for (const Value* operand : {&left, &right}) {
    const auto truth = operand->as_bool();
    if (truth == deciding) return deciding;
    if (!truth && !operand->is_undefined()) return Value::error();
  }
  return left.is_undefined() || right.is_undefined() ? Value{} : Value{!deciding};
}

Value identity(bool wanted, const Value& left, const Value& right) {
  if (left.type() == right.type() && (left.is_list() || left.is_ad())) return Value::error();
  return (left == right) == wanted;
}

template <typename Number>
bool holds(Operator op, Number left, Number right) {
  switch (op) {
    case equal: return left == right;
    case unequal: return left != right;
    case less: return left < right;
    case at_most: return left <= right;
    case greater: return left > right;
    default: return left >= right;
  }
}

Value comparison(Operator op, const Value& left, const Value& right) {
  if (is_whole(left) && is_whole(right)) return holds(op, *left.as_integer(), *right.as_integer());
  if (const auto a = left.as_real(), b = right.as_real(); a && b) return holds(op, *a, *b);
  if (left.type() != right.type()) return Value::error();
  if (const auto* string = left.as_string()) {
    return holds(op, text::compare_ignoring_case(*string, *right.as_string()), 0);
  }
  if (const auto* time = left.as_absolute_time())
    return holds(op, time->seconds, right.as_absolute_time()->seconds);
  if (const auto* time = left.as_relative_time())
    return holds(op, time->seconds, right.as_relative_time()->seconds);
  return Value::error();
}

Value bitwise(Operator op, const Value& left, const Value& right) {
  if (!left.is_integer() || !right.is_integer()) return Value::error();
  const std::int64_t a = *left.as_integer();
  const std::int64_t b = *right.as_integer();
  switch (op) {
    case bit_or: return a | b;
    case bit_xor: return a ^ b;
    case bit_and: return a & b;
    case shift_left: return from_bits(bits(a) << (b & 63));
    case shift_right: return a >> (b & 63);
    default: return from_bits(bits(a) >> (b & 63));
  }
}

Value integer_arithmetic(Operator op, std::int64_t a, std::int64_t b) {
  if (op == add) return from_bits(bits(a) + bits(b));
  if (op == subtract) return from_bits(bits(a) - bits(b));
  if (op == multiply) return from_bits(bits(a) * bits(b));
  if (b == 0) return Value::error();
  if (b == -1 && a == std::numeric_limits<std::int64_t>::min()) {  // The processor would trap.
    return op == divide ? std::numeric_limits<std::int64_t>::max() : 0;
  }
  return op == divide ? a / b : a % b;
}

Value real_arithmetic(Operator op, double a, double b) {
  if (op == Operator::remainder) return Value::error();
  const double result = op == add ? a + b : op == subtract ? a - b : op == multiply ? a * b : a / b;
  // As in HTCondor, overflow is an error only upwards.
  return result == HUGE_VAL ? Value::error() : Value{result};
}

Value duration(const Value& seconds) {
  const auto number = seconds.as_real();
  return number && std::isfinite(*number) ? Value{RelativeTime{*number}} : Value::error();
}

Value moved(Operator op, AbsoluteTime time, RelativeTime by) {
  const Value seconds = integer_arithmetic(op, time.seconds, *Value{by.seconds}.as_integer());
  return AbsoluteTime{*seconds.as_integer(), time.offset};
}

Value time_arithmetic(Operator op, const Value& left, const Value& right) {
  const auto* left_instant = left.as_absolute_time();
  const auto* right_instant = right.as_absolute_time();
  const auto* left_span = left.as_relative_time();
  const auto* right_span = right.as_relative_time();

  if (op == add || op == subtract) {
    if (left_span && right_span)
      return duration(real_arithmetic(op, left_span->seconds, right_span->seconds));
    if (left_instant && right_span) return moved(op, *left_instant, *right_span);
    if (op == add && left_span && right_instant) return moved(op, *right_instant, *left_span);
    if (op == subtract && left_instant && right_instant) {
      return duration(integer_arithmetic(op, left_instant->seconds, right_instant->seconds));
    }
  } else if (left_span && right.is_number()) {
    return duration(real_arithmetic(op, left_span->seconds, *right.as_real()));
  } else if (op == multiply && left.is_number() && right_span) {
    return duration(real_arithmetic(op, *left.as_real(), right_span->seconds));
  }
  return Value::error();
}

Value arithmetic(Operator op, const Value& left, const Value& right) {
  if (is_whole(left) && is_whole(right))
    return integer_arithmetic(op, *left.as_integer(), *right.as_integer());
  if (const auto a = left.as_real(), b = right.as_real(); a && b) return real_arithmetic(op, *a, *b);
  return time_arithmetic(op, left, right);
}

}  // namespace

int precedence(Operator op) { return spellings[static_cast<std::size_t>(op)].precedence; }

std::string_view symbol(Operator op) { return spellings[static_cast<std::size_t>(op)].symbol; }

std::optional<Operator> operator_with_symbol(std::string_view text) {
  const auto* found = std::ranges::find(spellings, text, &Spelling::symbol);
  if (found == std::end(spellings)) return std::nullopt;
  return static_cast<Operator>(found - spellings);
}

Value apply(UnaryOperator op, const Value& operand) {
  switch (op) {
    case UnaryOperator::logical_not:
      if (const auto truth = operand.as_bool()) return !*truth;
      break;
    case UnaryOperator::complement:
      if (operand.is_integer()) return ~*operand.as_integer();
      break;
    case UnaryOperator::plus:
      if (operand.is_number() || operand.as_relative_time()) return operand;
      break;
    case UnaryOperator::minus:
      if (operand.is_integer()) return from_bits(-bits(*operand.as_integer()));
      if (operand.is_real()) return -*operand.as_real();
      if (const auto* span = operand.as_relative_time()) return RelativeTime{-span->seconds};
      break;
  }
  return unusable(operand);
}

std::optional<Value> short_circuit(Operator op, const Value& left) {
  if (op == fallback || op == loose_fallback) return left.is_undefined() ? std::nullopt : std::optional{left};
  if ((op != logical_or && op != logical_and) || left.is_undefined()) return std::nullopt;
  const auto truth = left.as_bool();
  if (!truth) return Value::error();
  return *truth == (op == logical_or) ? std::optional<Value>{*truth} : std::nullopt;
}

Value apply(Operator op, const Value& left, const Value& right) {
  if (op == logical_or || op == logical_and) return logic(op == logical_or, left, right);
  if (op == is || op == isnt) return identity(op == is, left, right);
  if (op == fallback || op == loose_fallback) return left.is_undefined() ? right : left;

  if (left.is_error() || right.is_error()) return Value::error();
  if (left.is_undefined() || right.is_undefined()) return {};
  if (op >= equal && op <= at_least) return comparison(op, left, right);
  if (op >= add && op <= Operator::remainder) return arithmetic(op, left, right);
  return bitwise(op, left, right);
}

}  // namespace roost::classad
