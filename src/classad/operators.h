#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "classad/value.h"

namespace roost::classad {

enum class UnaryOperator : std::uint8_t { plus = '+', minus = '-', logical_not = '!', complement = '~' };

enum class Operator : std::uint8_t {
  loose_fallback,  ///< `a ? : b`, a conditional with no middle.
  logical_or,
  logical_and,
  bit_or,
  bit_xor,
  bit_and,
  equal,
  unequal,
  is,
  isnt,
  less,
  at_most,
  greater,
  at_least,
  shift_left,
  shift_right,
  shift_right_unsigned,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  fallback,  ///< `a ?: b`, which binds tighter than even the unary operators.
};

/// A higher one binds tighter.
int precedence(Operator op);
std::string_view symbol(Operator op);
std::optional<Operator> operator_with_symbol(std::string_view text);

Value apply(UnaryOperator op, const Value& operand);
Value apply(Operator op, const Value& left, const Value& right);

/// The result, if the left operand settles it, as in `false && x`.
std::optional<Value> short_circuit(Operator op, const Value& left);

/// What an operation gives for an operand that it cannot use: undefined for undefined, otherwise error.
inline Value unusable(const Value& operand) { return operand.is_undefined() ? Value{} : Value::error(); }

}  // namespace roost::classad
