#include "cli/json.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "text/calendar.h"

namespace roost::cli {

Json::Json(std::string_view string) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(string, is_plain)) {
    text_.assign(1, '"').append(string).push_back('"');
  } else {
    // ASCII alone, so that no C1 control character reaches a terminal.
    text_ = nlohmann::json(string).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  }
}

Json::Json(double number) : text_{nlohmann::json(number).dump()} {}

Json Json::verbatim(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

Json Json::object(const Members& members) {
  std::string text = "{";
  for (const auto& [name, value] : members) {
    text.append(text.size() > 1 ? ", " : "").append(Json{name}.text_).append(": ").append(value.text_);
  }
  return verbatim(std::move(text) + '}');
}

Json Json::array(const std::vector<Json>& elements) {
  std::string text = "[";
  for (const Json& element : elements) text.append(text.size() > 1 ? ", " : "").append(element.text_);
  return verbatim(std::move(text) + ']');
}

Json Json::time(std::int64_t millis) {
  if (millis == 0) return {};
  return text::calendar_time("%FT%TZ", millis, text::Zone::utc);
}

void JsonList::add(const Json& element) {
  output_.write(std::exchange(is_empty_, false) ? "[\n" : ",\n");
  output_.write(element.text());
}

void JsonList::finish() { output_.line(is_empty_ ? "[]" : "\n]"); }

}  // namespace roost::cli
