#include "web/wire.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/core.h>

#include "text/strings.h"

namespace roost::web {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t longest_part = 16 << 10;

/// On every answer. Only our own files may run or be fetched, no string can become markup, no other site may
/// frame or embed anything, and no address, which may hold the token, is passed on.
constexpr std::string_view protections =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Referrer-Policy: no-referrer\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "X-Frame-Options: DENY\r\n";

std::string_view view_of(boost::beast::string_view text) { return {text.data(), text.size()}; }

Refusal refusal_for(const boost::beast::error_code& error) {
  if (error == http::error::header_limit)
    return {Status::head_too_large, "the request's head is over 16 KiB"};
  if (error == http::error::body_limit) return {Status::body_too_large, "the request's body is over 16 KiB"};
  return {Status::bad_request, fmt::format("this is no HTTP/1.1 request: {}", error.message())};
}

}  // namespace

struct RequestReader::Parser : http::request_parser<http::string_body> {
  Parser() {
    header_limit(longest_part);
    body_limit(longest_part);
  }
};

RequestReader::RequestReader() : parser_{std::make_unique<Parser>()} {}
RequestReader::~RequestReader() = default;

bool RequestReader::has_begun() const { return !unread_.empty() || parser_->got_some(); }

std::optional<Request> RequestReader::next() {
  while (!parser_->is_done()) {
    if (unread_.empty()) return std::nullopt;
    boost::beast::error_code error;
    unread_.erase(0, parser_->put(boost::asio::const_buffer{unread_.data(), unread_.size()}, error));
    if (error == http::error::need_more) {
      // The parser's limits leave out the lines that frame a chunk.
      if (unread_.size() > longest_part) throw refusal_for(http::error::body_limit);
      return std::nullopt;
    }
    if (error) throw refusal_for(error);
  }

  const std::unique_ptr<Parser> done = std::exchange(parser_, std::make_unique<Parser>());
  const auto& message = done->get();
  keeps_alive_ = message.version() == 11 && message.keep_alive();
  Request request;
  request.method = view_of(message.method_string());
  request.set_target(view_of(message.target()));
  for (const auto& field : message)
    request.headers.emplace_back(text::lower(view_of(field.name_string())), view_of(field.value()));
  return request;
}

std::string head_of(const Response& response, bool keeps_alive) {
  const auto code = static_cast<unsigned>(response.status);
  std::string head = fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n{}", code,
                                 view_of(http::obsolete_reason(http::int_to_status(code))), response.type,
                                 response.body->size(), protections);
  head += response.etag.empty() ? "Cache-Control: no-store\r\n"
                                : fmt::format("Cache-Control: no-cache\r\nETag: {}\r\n", response.etag);
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  return head + (keeps_alive ? "\r\n" : "Connection: close\r\n\r\n");
}

}  // namespace roost::web
