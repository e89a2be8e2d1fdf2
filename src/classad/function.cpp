#include "classad/function.h"

#include <algorithm>

#include "text/strings.h"

namespace roost::classad {
namespace {

/// Every built-in, sorted by name.
const std::vector<const Function*>& all_functions() {
  static const auto table = [] {
    std::vector<const Function*> functions;
    for (const auto family :
         {control_functions(), job_functions(), list_functions(), number_functions(), regexp_functions(),
          string_functions(), string_list_functions(), time_functions(), type_functions()}) {
      for (const Function& function : family) functions.push_back(&function);
    }
    std::ranges::sort(functions, text::LessIgnoringCase{}, &Function::name);
    return functions;
  }();
  return table;
}

/// The result of the call, if its arguments settle that before the body runs.
std::optional<Value> screen(Takes takes, const std::vector<Value>& arguments) {
  if (takes == Takes::anything) return std::nullopt;
  const bool any_error = std::ranges::any_of(arguments, &Value::is_error);
  if (takes != Takes::nothing_but_strings && std::ranges::any_of(arguments, &Value::is_undefined)) {
    return any_error && takes != Takes::undefined_first ? Value::error() : Value{};
  }
  const bool wants_strings = takes == Takes::strings || takes == Takes::nothing_but_strings;
  if (any_error || (wants_strings && !std::ranges::all_of(arguments, &Value::is_string)))
    return Value::error();
  return std::nullopt;
}

}  // namespace

const Function* find_function(std::string_view name) {
  const auto& table = all_functions();
  const auto found = std::ranges::lower_bound(table, name, text::LessIgnoringCase{}, &Function::name);
  return found != table.end() && text::equal_ignoring_case((*found)->name, name) ? *found : nullptr;
}

std::vector<std::string_view> function_names() {
  std::vector<std::string_view> names;
  for (const Function* function : all_functions()) names.push_back(function->name);
  return names;
}

Value invoke(const Function& function, Call call) {
  if (call.size() < function.fewest_arguments || call.size() > function.most_arguments) return Value::error();
  if (function.takes != Takes::unevaluated) {
    call.values.reserve(call.size());
    for (std::size_t i = 0; i < call.size(); ++i) {
      call.values.push_back(call.evaluate(i));
      // That pays for one pass over each argument. A body that does more than that pays for it itself.
      call.budget().spend_bytes(weight_of(call[i]));
    }
    if (auto settled = screen(function.takes, call.values)) return std::move(*settled);
  }
  return function.body(call);
}

}  // namespace roost::classad
