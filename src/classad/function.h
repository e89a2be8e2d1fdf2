#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "classad/evaluator.h"

namespace roost::classad {

/// What a built-in function is given.
struct Call {
  Evaluator& evaluator;
  Place place;
  std::span<const Expr> written;
  std::vector<Value> values;  ///< Empty if the function takes its arguments unevaluated.

  std::size_t size() const { return written.size(); }
  const Value& operator[](std::size_t index) const { return values[index]; }
  Value evaluate(std::size_t index) const { return evaluator.evaluate(written[index], place); }
  Budget& budget() const { return evaluator.budget(); }

  /// For an argument that is known to be a string, if it is there at all.
  std::string_view string(std::size_t index, std::string_view absent = {}) const {
    return index < size() ? std::string_view{*values[index].as_string()} : absent;
  }
};

/// What is done with the arguments before a function's body sees them.
enum class Takes {
  unevaluated,
  anything,
  defined,              ///< Any error gives error; failing that, any undefined gives undefined.
  undefined_first,      ///< Any undefined gives undefined; failing that, any error gives error.
  strings,              ///< As `defined`, and then anything but a string gives error.
  nothing_but_strings,  ///< Anything but a string gives error, even undefined.
};

/// What a function's result depends on, beside its arguments.
enum class Reads {
  nothing,
  clock,  ///< When it is called with no argument.
  chance,
  other_scopes,
  anything,
};

inline constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

struct Function {
  std::string_view name;
  std::size_t fewest_arguments, most_arguments;
  Takes takes;
  Value (*body)(const Call&);
  Reads reads = Reads::nothing;
};

/// In any letter case. Null if there is none.
const Function* find_function(std::string_view name);

Value invoke(const Function& function, Call call);

// The families, each in a file of its name.
std::span<const Function> control_functions();
std::span<const Function> job_functions();
std::span<const Function> list_functions();
std::span<const Function> number_functions();
std::span<const Function> regexp_functions();
std::span<const Function> string_functions();
std::span<const Function> string_list_functions();
std::span<const Function> time_functions();
std::span<const Function> type_functions();

/// As string() converts a value that is neither undefined nor error.
std::string coerce_to_string(const Value& value, Budget& budget);
/// As real() converts.
std::optional<double> coerce_to_real(const Value& value);
/// As int() converts. Nothing if the number does not fit.
std::optional<std::int64_t> coerce_to_integer(const Value& value);

template <typename Result>
Value or_error(const std::optional<Result>& result) {
  return result ? Value{*result} : Value::error();
}

inline Value count_value(std::size_t count) { return static_cast<std::int64_t>(count); }

}  // namespace roost::classad
