#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "dialects/condor/terms.h"

namespace roost::condor {

/// Turns `\n`, `\t`, `\101`, `\x41` and the like into the characters that they mean in C.
std::string unescape(std::string_view text);

/// The argument of -format: text around at most one conversion. Beside printf's there are %v (any value),
/// %V (strings in quotes), %r (unevaluated), %T (a duration) and %Y (a date).
class PrintfFormat {
 public:
  /// Throws UsageError.
  explicit PrintfFormat(std::string_view format);

  /// Nothing if the value does not suit the conversion, as `undefined` does not suit %d or %s.
  std::optional<std::string> apply(const Term& term, const classad::Context& context) const;

  std::size_t width() const { return width_; }

 private:
  std::string_view read_conversion(std::string_view rest);
  std::optional<std::string> convert(const Term& term, const classad::Context& context) const;
  std::string fit(std::string text) const;

  std::string before_, after_;
  std::string flags_;
  std::size_t width_ = 0;
  int precision_ = -1;
  char letter_ = 0;
};

}  // namespace roost::condor
