// Rounding, powers and random numbers.

#include <cmath>

#include "classad/function.h"

namespace roost::classad {
namespace {

Value rounded(const Value& value, double (*rounding)(double)) {
  if (value.is_integer()) return value;
  const auto number = coerce_to_real(value);
  return number ? or_error(coerce_to_integer(rounding(*number))) : Value::error();
}

Value round_down(const Call& call) { return rounded(call[0], std::floor); }
Value round_up(const Call& call) { return rounded(call[0], std::ceil); }
Value round_to_even(const Call& call) { return rounded(call[0], std::nearbyint); }

/// Wraps around on overflow, as multiplication does.
std::int64_t integer_power(std::int64_t base, std::int64_t exponent) {
  std::uint64_t result = 1;
  for (auto square = static_cast<std::uint64_t>(base); exponent > 0; exponent /= 2, square *= square) {
    if (exponent % 2 == 1) result *= square;
  }
  return static_cast<std::int64_t>(result);
}

Value power(const Call& call) {
  if (call[0].is_integer() && call[1].is_integer() && *call[1].as_integer() >= 0) {
    return integer_power(*call[0].as_integer(), *call[1].as_integer());
  }
  const auto base = coerce_to_real(call[0]);
  const auto exponent = coerce_to_real(call[1]);
  return base && exponent ? Value{std::pow(*base, *exponent)} : Value::error();
}

Value next_multiple(const Value& value, const Value& step) {
  const auto number = coerce_to_real(value);
  const auto size = coerce_to_real(step);
  if (!number || !size) return Value::error();
  if (std::abs(*size) <= 1e-8) return value;
  if (!value.is_integer() || !step.is_integer()) return std::ceil(*number / *size) * *size;

  const Value excess = apply(Operator::remainder, value, step);
  const Value towards_zero = apply(Operator::subtract, value, excess);
  return *excess.as_real() * *size > 0 ? apply(Operator::add, towards_zero, step) : towards_zero;
}

/// With a list: its first item that is large enough, or else a multiple of its last.
Value quantize(const Call& call) {
  const auto* steps = call[1].as_list();
  if (!steps) return next_multiple(call[0], call[1]);

  const auto number = coerce_to_real(call[0]);
  if (!number) return Value::error();
  for (const Value& step : *steps) {
    const auto size = coerce_to_real(step);
    if (!size) return Value::error();
    if (*size >= *number) return step;
  }
  return steps->empty() ? call[0] : next_multiple(call[0], steps->back());
}

Value random_below(const Call& call) {
  const Value limit = call.size() == 0 ? Value{1.0} : call[0];
  if (!limit.is_number() || !(*limit.as_real() > 0)) return Value::error();
  const std::uint64_t bits = call.evaluator.random_bits();
  if (limit.is_integer()) return static_cast<std::int64_t>(bits >> 1) % *limit.as_integer();
  return static_cast<double>(bits >> 11) * 0x1p-53 * *limit.as_real();
}

constexpr Function functions[] = {
    {"floor", 1, 1, Takes::anything, round_down},
    {"ceil", 1, 1, Takes::anything, round_up},
    {"ceiling", 1, 1, Takes::anything, round_up},
    {"round", 1, 1, Takes::anything, round_to_even},
    {"pow", 2, 2, Takes::anything, power},
    {"quantize", 2, 2, Takes::anything, quantize},
    {"random", 0, 1, Takes::anything, random_below, Reads::chance},
};

}  // namespace

std::span<const Function> number_functions() { return functions; }

}  // namespace roost::classad
