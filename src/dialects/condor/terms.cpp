#include "dialects/condor/terms.h"

#include <fmt/core.h>

#include "dialects/condor/flags.h"
#include "model/time.h"
#include "text/nearest.h"
#include "text/printable.h"

namespace roost::condor {
namespace {

constinit Duration own_clock_ahead{};

Time first_asked() {
  static const Time now = current_time();
  return now;
}

}  // namespace

classad::Expr parse_expression(std::string_view text, std::string_view role) {
  try {
    return classad::parse(text, classad::Syntax::old);
  } catch (const classad::SyntaxError& error) {
    const std::size_t column = text::printable(text.substr(0, error.offset)).size();
    throw UsageError{fmt::format("parse error in {}: {}\n  {}\n  {:{}}^ {}", role, error.what(),
                                 text::printable(text), "", column, error.hint)};
  }
}

classad::Expr parse_constraint(std::string_view text) {
  classad::Expr constraint = parse_expression(text, "the constraint");
  if (const auto unknown = classad::unknown_functions(constraint); !unknown.empty()) {
    const auto meant = text::nearest(unknown.front(), classad::function_names());
    throw UsageError{fmt::format("there is no function {}(){}", unknown.front(),
                                 meant ? fmt::format("; did you mean {}()?", *meant) : "")};
  }
  return constraint;
}

Term::Term(std::string_view typed) : text{typed}, expr{parse_expression(typed, "an expression to print")} {}

void Reads::add(const classad::Expr& expr) {
  classad::References references = classad::references(expr);
  is_everything |= references.is_open_ended || references.is_random;
  for (classad::Reference& reference : references.attributes) attributes.push_back(std::move(reference.name));
}

classad::Context context_of(const classad::Ad& ad) {
  return {.my = &ad, .now = listing_time(), .may_look_up_users = true};
}

std::int64_t listing_time() { return to_seconds(first_asked() - own_clock_ahead); }

void correct_listing_time(Duration clock_ahead) { own_clock_ahead = clock_ahead; }

std::string string_of(std::string_view attribute, const classad::Context& context) {
  const classad::Value value = classad::evaluate(attribute, context);
  return value.is_string() ? *value.as_string() : std::string{};
}

std::int64_t integer_of(std::string_view attribute, const classad::Context& context) {
  return classad::evaluate(attribute, context).as_integer().value_or(0);
}

}  // namespace roost::condor
