#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace roost::macro {

/// A user's printf format, checked so that it is safe to apply: other text around exactly one conversion.
class PrintfFormat {
 public:
  /// `conversions` are the letters that fit the type of the value that will be given to apply().
  static std::optional<PrintfFormat> parse(std::string_view format, std::string_view conversions);

  std::string apply(std::int64_t number) const;
  std::string apply(double number) const;
  std::string apply(const std::string& text) const;

 private:
  template <typename Value>
  std::string print(std::string_view length_modifier, Value value) const;

  std::string before_, after_;
  /// From the `%` up to the precision.
  std::string specification_;
  char conversion_ = 0;
};

}  // namespace roost::macro
