#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "term/output.h"

namespace roost::cli {

/// A JSON value that is only ever written, so it is kept as its text.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  /// null
  Json() = default;
  /// A byte that is not UTF-8 becomes U+FFFD.
  Json(std::string_view string);
  Json(const std::string& string) : Json{std::string_view{string}} {}
  Json(double number);
  template <std::integral Number>
  Json(Number number) : text_{std::to_string(number)} {}
  template <typename Value>
  Json(const std::optional<Value>& value) : Json{value ? Json{*value} : Json{}} {}

  static Json boolean(bool truth) { return verbatim(truth ? "true" : "false"); }
  static Json object(const Members& members);
  static Json array(const std::vector<Json>& elements);
  /// null if it is empty.
  static Json unless_empty(std::string_view string) { return string.empty() ? Json{} : Json{string}; }
  /// "2026-03-01T09:30:00Z", or null for 0.
  static Json time(std::int64_t millis);

  const std::string& text() const { return text_; }

 private:
  static Json verbatim(std::string text);

  std::string text_ = "null";
};

/// An array that is written as it grows, an element on each line.
class JsonList {
 public:
  explicit JsonList(term::Output& output) : output_{output} {}

  void add(const Json& element);
  void finish();

 private:
  term::Output& output_;
  bool is_empty_ = true;
};

}  // namespace roost::cli
