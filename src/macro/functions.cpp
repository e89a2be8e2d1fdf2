#include "macro/functions.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include <fmt/core.h>

#include "classad/effort.h"
#include "classad/evaluate.h"
#include "macro/diagnostic.h"
#include "macro/expander.h"
#include "macro/file_parts.h"
#include "macro/printf_format.h"
#include "text/strings.h"

namespace roost::macro {
namespace {

/// What parsing and evaluating an expression counts for, in plain references.
/// Only a call or a nested ad can make that take much longer than reading it.
std::size_t evaluation_cost(std::string_view expression) {
  return expression.find_first_of("([") == std::string_view::npos ? 20 : 2000;
}

constexpr std::size_t steps_per_reference = 5;

/// One call of a function, which takes its arguments from left to right.
class Call {
 public:
  Call(Expander& expander, const Reference& reference)
      : expander_{expander}, reference_{reference}, rest_{reference.body} {}

  std::string_view function() const { return reference_.function; }
  Scope& scope() { return expander_.scope(); }
  bool has_more() const { return rest_.has_value(); }

  /// All that is left, commas and blanks included, expanded.
  std::string take_rest() {
    if (!rest_) fail("an argument is missing");
    return expander_.expanded(*std::exchange(rest_, std::nullopt));
  }

  std::string take() {
    const std::size_t comma = separating_comma(rest_.value_or(""));
    if (comma == std::string_view::npos) return std::string{text::trim(take_rest())};
    const std::string argument = expander_.expanded(rest_->substr(0, comma));
    rest_->remove_prefix(comma + 1);
    return std::string{text::trim(argument)};
  }

  void finish() const {
    if (rest_) fail("there are too many arguments");
  }

  std::optional<std::string> macro(std::string_view name) {
    return expander_.value_of(text::trim(name), reference_);
  }

  /// The value of the macro that the argument names, or else the argument itself.
  std::string resolve(const std::string& argument) { return macro(argument).value_or(argument); }

  std::optional<classad::Value> evaluate(std::string_view expression) {
    if (const auto number = text::to_number<std::int64_t>(expression)) return classad::Value{*number};
    if (!expression.empty() && text::is_digit(expression[0])) {
      if (const auto number = text::to_number<double>(expression)) return classad::Value{*number};
    }
    expander_.charge(evaluation_cost(expression), reference_);
    classad::count_steps(expression.size());
    try {
      const classad::Expr parsed = classad::parse(expression, classad::Syntax::old);
      // The scope is asked only for what is used, since a caller may be tracing it.
      const classad::References uses = classad::references(parsed);
      const classad::Tally tally;
      classad::Value value =
          classad::evaluate(parsed, {.now = uses.reads_clock || uses.is_open_ended ? scope().now() : 0,
                                     .seed = uses.is_random || uses.is_open_ended ? scope().random() : 0});
      if (classad::steps_left() == 0) fail("the job's expressions take too many steps to evaluate");
      expander_.charge(tally.steps() / steps_per_reference, reference_);
      return value;
    } catch (const classad::SyntaxError&) {
      return std::nullopt;
    }
  }

  classad::Value take_number() {
    const std::string argument = take();
    const std::optional<std::string> value = macro(argument);
    const std::string& expression = value ? *value : argument;
    if (std::optional<classad::Value> result = evaluate(expression); result && result->as_real()) {
      return *result;
    }
    if (!value && is_name(argument)) fail(backquoted(argument) + " is not defined");
    if (expression.empty()) fail(value ? backquoted(argument) + " is empty" : "a number is missing");
    fail(backquoted(expression) + " does not evaluate to a number",
         "in an expression, write a macro as $(name)");
  }

  std::int64_t take_integer() { return take_number().as_integer().value_or(0); }

  /// The items that are left, or those of the one macro that they name, cut at `separators`.
  std::vector<std::string> take_list(std::string_view separators, bool one_item_must_be_a_name) {
    const std::string typed = take_rest();
    const std::optional<std::string> named = macro(typed);
    if (!named && one_item_must_be_a_name && typed.find(',') == std::string::npos) {
      fail("there is no list named " + backquoted(text::trim(typed)));
    }
    const std::vector<std::string_view> items =
        named ? text::split(*named, separators) : text::split(typed, ",");
    if (items.empty()) fail("the list is empty");
    return {items.begin(), items.end()};
  }

  PrintfFormat take_format(std::string_view conversions, std::string_view example) {
    const std::string format = take_rest();
    if (std::optional<PrintfFormat> parsed = PrintfFormat::parse(format, conversions)) return *parsed;
    fail(backquoted(format) + " is not a format that fits",
         fmt::format("give one conversion, such as {}", example));
  }

  [[noreturn]] void fail(std::string_view message, std::string fix = {}) const {
    expander_.fail(reference_, fmt::format("${}(): {}", function(), message), std::move(fix));
  }

 private:
  Expander& expander_;
  const Reference& reference_;
  std::optional<std::string_view> rest_;
};

std::string integer(Call& call) {
  const std::int64_t number = call.take_integer();
  if (!call.has_more()) return std::to_string(number);
  std::string result = call.take_format("diouxXc", "%03d").apply(number);
  if (result.find('\0') != std::string::npos) call.fail("%c cannot make a NUL character");
  return result;
}

std::string real(Call& call) {
  const double number = call.take_number().as_real().value_or(0);
  if (!call.has_more()) return fmt::format("{:.16G}", number);
  std::string result = call.take_format("aAeEfFgG", "%.2f").apply(number);
  // HTCondor keeps a formatted real from reading as an integer.
  if (result.find_first_not_of("0123456789+- ") == std::string::npos && !result.ends_with(' ')) {
    result += ".0";
  }
  return result;
}

std::string string(Call& call) {
  std::string result = call.resolve(call.take());
  if (const auto value = call.evaluate(result); value && value->is_string()) result = *value->as_string();
  return call.has_more() ? call.take_format("s", "%s").apply(result) : result;
}

std::string eval(Call& call) {
  const std::string expression = call.resolve(call.take_rest());
  if (text::trim(expression).empty()) return {};
  const std::optional<classad::Value> value = call.evaluate(expression);
  if (!value) call.fail(backquoted(expression) + " is not an expression");
  return value->is_string() ? *value->as_string() : classad::unparse(*value);
}

std::string choice(Call& call) {
  const std::int64_t index = call.take_integer();
  const std::vector<std::string> items = call.take_list(",", true);
  if (index < 0 || index >= std::ssize(items)) {
    call.fail(fmt::format("there is no item {} in a list of {}", index, text::counted(items.size(), "item")),
              "items count from 0");
  }
  return items[static_cast<std::size_t>(index)];
}

std::string random_choice(Call& call) {
  const std::vector<std::string> items = call.take_list(", \t\n", false);
  return items[call.scope().random() % items.size()];
}

std::string random_integer(Call& call) {
  const std::int64_t low = call.take_integer();
  const std::int64_t high = call.take_integer();
  const std::int64_t step = call.has_more() ? call.take_integer() : 1;
  call.finish();
  if (low > high) call.fail(fmt::format("the minimum, {}, is above the maximum, {}", low, high));
  if (step < 1) call.fail("the step must be at least 1");

  // Unsigned, because the range may be wider than any signed number.
  const auto start = static_cast<std::uint64_t>(low);
  const auto stride = static_cast<std::uint64_t>(step);
  const std::uint64_t steps = (static_cast<std::uint64_t>(high) - start) / stride;
  const std::uint64_t bits = call.scope().random();
  const std::uint64_t taken = steps == std::numeric_limits<std::uint64_t>::max() ? bits : bits % (steps + 1);
  return std::to_string(static_cast<std::int64_t>(start + taken * stride));
}

std::string substring(Call& call) {
  const std::string whole = call.macro(call.take()).value_or("");
  const std::int64_t size = std::ssize(whole);
  std::int64_t start = call.take_integer();
  start = std::clamp<std::int64_t>(start < 0 ? size + start : start, 0, size);
  std::int64_t length = call.has_more() ? call.take_integer() : size;
  call.finish();
  if (length < 0) length = std::max<std::int64_t>(size - start + length, 0);
  return whole.substr(static_cast<std::size_t>(start), static_cast<std::size_t>(length));
}

std::string base_name(Call& call) {
  std::string name = file_parts("nx", call.resolve(call.take()), call.scope());
  const std::string suffix = call.has_more() ? call.take() : "";
  call.finish();
  if (text::lower(name).ends_with(text::lower(suffix))) name.resize(name.size() - suffix.size());
  return name;
}

std::string directory_name(Call& call) {
  return file_parts("p", call.resolve(call.take_rest()), call.scope());
}

std::string parts(Call& call) {
  return file_parts(call.function().substr(1), call.resolve(call.take_rest()), call.scope());
}

using Function = std::string (*)(Call&);

Function find_function(std::string_view name) {
  static constexpr std::pair<std::string_view, Function> functions[] = {
      {"INT", integer},
      {"REAL", real},
      {"STRING", string},
      {"EVAL", eval},
      {"CHOICE", choice},
      {"RANDOM_CHOICE", random_choice},
      {"RANDOM_INTEGER", random_integer},
      {"SUBSTR", substring},
      {"BASENAME", base_name},
      {"DIRNAME", directory_name},
  };
  for (const auto& [known, function] : functions) {
    if (name == known) return function;
  }
  return is_file_function(name) ? parts : nullptr;
}

}  // namespace

bool is_function(std::string_view function) { return find_function(function) != nullptr; }

bool takes_name(std::string_view function, std::size_t index, bool is_last) {
  if (function == "SUBSTR" || function == "RANDOM_INTEGER") return true;
  if (function == "RANDOM_CHOICE") return index == 0 && is_last;
  return index == 0 || (function == "CHOICE" && index == 1 && is_last);
}

std::string call_function(Expander& expander, const Reference& call) {
  Call arguments{expander, call};
  return find_function(call.function)(arguments);
}

}  // namespace roost::macro
