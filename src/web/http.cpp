#include "web/http.h"

#include <charconv>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "text/strings.h"

namespace roost::web {
namespace {

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const bool is_plain = text::is_letter(c) || text::is_digit(c) || c == '-' || c == '.' || c == '_';
    encoded += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::string form_decoded(std::string_view text) { return percent_decoded(text::replace_all(text, "+", " ")); }

}  // namespace

void Request::set_target(std::string_view target) {
  if (!target.starts_with('/')) throw Refusal{Status::bad_request, "the request must name a path"};
  const std::size_t mark = target.find('?');
  path = target.substr(0, mark);
  if (mark == std::string_view::npos) return;
  for (const std::string_view pair : text::split(target.substr(mark + 1), "&")) {
    const std::size_t sign = pair.find('=');
    query.emplace_back(form_decoded(pair.substr(0, sign)),
                       sign == std::string_view::npos ? "" : form_decoded(pair.substr(sign + 1)));
  }
}

std::optional<std::string_view> Request::header(std::string_view name) const {
  return only_value(headers, name);
}

Response Response::of(std::string_view type, std::string body) {
  return {Status::ok, type, std::make_shared<const std::string>(std::move(body))};
}

Response Response::json(const cli::Json& value) { return of("application/json", value.text() + '\n'); }

Response Response::error(Status status, std::string_view why) {
  Response response = json(cli::Json::object({{"error", why}}));
  response.status = status;
  if (status == Status::unauthorized) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (status == Status::unavailable) response.headers.emplace_back("Retry-After", "2");
  return response;
}

std::optional<std::string_view> only_value(const Fields& fields, std::string_view name) {
  std::optional<std::string_view> found;
  for (const auto& [its_name, value] : fields) {
    if (its_name != name) continue;
    if (found) throw Refusal{Status::bad_request, fmt::format("{} is given twice", cli::quote(name))};
    found = value;
  }
  return found;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      const std::string_view digits = text.substr(at + 1, 2);
      if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr - digits.data() != 2)
        throw Refusal{Status::bad_request, "in an address, `%` must be followed by two hex digits"};
      at += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

std::string url_of(std::string_view path, const Fields& query) {
  std::string url{path};
  for (char joint = '?'; const auto& [name, value] : query)
    url += fmt::format("{}{}={}", std::exchange(joint, '&'), percent_encoded(name), percent_encoded(value));
  return url;
}

}  // namespace roost::web
