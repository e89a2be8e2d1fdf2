#include "controller/slot_macros.h"

#include <stdexcept>

#include <fmt/core.h>

#include "ads/values.h"
#include "classad/evaluate.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

constexpr std::string_view opening = "$$(";

std::string value_of(std::string_view macro, const classad::Context& context) {
  if (text::equal_ignoring_case(macro, "DOLLARDOLLAR")) return "$$";
  const bool is_expression = macro.starts_with('[');
  const std::size_t colon = is_expression ? std::string_view::npos : macro.find(':');
  classad::Value value;
  if (is_expression) {
    value =
        classad::evaluate(classad::parse(macro.substr(1, macro.size() - 2), classad::Syntax::old), context);
  } else {
    const std::string_view name = macro.substr(0, colon);
    value = classad::evaluate(name, {.my = context.target, .target = context.my, .now = context.now});
  }
  if (value.is_string()) return *value.as_string();
  if (!value.is_undefined() && !value.is_error()) return classad::unparse(value, classad::Syntax::old);
  if (colon != std::string_view::npos) return std::string{macro.substr(colon + 1)};
  throw std::runtime_error{fmt::format("Cannot expand $$ expression ({}).", macro)};
}

std::string expand(std::string_view rest, const classad::Context& context) {
  std::string expanded;
  for (std::size_t start = 0; (start = rest.find(opening)) != std::string_view::npos;) {
    const std::string_view inside = rest.substr(start + opening.size());
    const bool is_expression = inside.starts_with('[');
    const std::size_t closing = inside.find(is_expression ? "])" : ")");
    if (closing == std::string_view::npos) break;
    const std::size_t length = is_expression ? closing + 1 : closing;
    expanded.append(rest.substr(0, start)).append(value_of(inside.substr(0, length), context));
    rest = inside.substr(length + 1);
  }
  return expanded.append(rest);
}

}  // namespace

void expand_slot_macros(classad::Ad& job, const classad::Ad& slot, Time now) {
  std::vector<classad::Attribute> expanded;
  for (const classad::Ad* layer = &job; layer != nullptr; layer = layer->parent().get()) {
    for (const auto& [name, expr] : layer->own_attributes()) {
      const std::string* text = expr.literal() != nullptr ? expr.literal()->as_string() : nullptr;
      if (text == nullptr || text->find(opening) == std::string::npos || job.find(name) != &expr) continue;
      if (name.ends_with("Reason")) continue;  // It may be quoting one that could not be expanded.
      expanded.push_back(
          {name, classad::Expr{expand(*text, {.my = &job, .target = &slot, .now = to_seconds(now)})}});
    }
  }
  for (classad::Attribute& attribute : expanded) job.set(attribute.name, std::move(attribute.expr));
}

void expand_slot_macros_in_output(classad::Ad& job, const classad::Ad& slot, Time now) {
  for (const char* stream : {"Out", "Err"}) {
    if (const std::string path = ads::string_of(job, stream); path.find(opening) != std::string::npos)
      job.set(stream, expand(path, {.my = &job, .target = &slot, .now = to_seconds(now)}));
  }
}

}  // namespace roost::controller
