#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "classad/evaluate.h"
#include "model/time.h"

// Expressions typed on a command line, and the look-ups that listings make in an ad.
namespace roost::condor {

/// Throws UsageError, with the place marked. `role` says what the text was given as: "the constraint".
classad::Expr parse_expression(std::string_view text, std::string_view role);

/// The same, and a call of a function that does not exist is refused too: it would quietly match nothing.
classad::Expr parse_constraint(std::string_view text);

/// An attribute's name or an expression, to be printed for each ad.
struct Term {
  explicit Term(std::string_view typed);

  std::string text;
  classad::Expr expr;
};

/// The attributes that something looks up in an ad.
struct Reads {
  std::vector<std::string> attributes;
  bool is_everything = false;

  void add(const classad::Expr& expr);
};

/// For evaluating in `ad`, at the time when the command first asked.
classad::Context context_of(const classad::Ad& ad);
std::int64_t listing_time();
/// A pool's times are by its controller's clock, so the listing's must be too.
void correct_listing_time(Duration clock_ahead);

/// Empty, or 0, if the attribute is missing or of another type.
std::string string_of(std::string_view attribute, const classad::Context& context);
std::int64_t integer_of(std::string_view attribute, const classad::Context& context);

}  // namespace roost::condor
