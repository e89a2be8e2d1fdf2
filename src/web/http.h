#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/json.h"

namespace roost::web {

using Fields = std::vector<std::pair<std::string, std::string>>;

enum class Status : std::uint16_t {
  ok = 200,
  not_modified = 304,
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  wrong_method = 405,
  too_slow = 408,
  conflict = 409,
  body_too_large = 413,
  head_too_large = 431,
  fault = 500,
  unavailable = 503,
};

/// Becomes an answer with this status.
struct Refusal : std::runtime_error {
  Refusal(Status its_status, const std::string& why) : runtime_error{why}, status{its_status} {}
  Status status;
};

struct Request {
  std::string method;
  /// As it was sent, without the query.
  std::string path;
  /// Decoded.
  Fields query;
  /// Their names are in lower case.
  Fields headers;
  /// The address of ours that it came to, as a URL has it.
  std::string local_host;

  /// Throws if it is not a path with an optional query.
  void set_target(std::string_view target);
  /// Throws if there are two, since a proxy might have gone by the other.
  std::optional<std::string_view> header(std::string_view name) const;
};

struct Response {
  Status status = Status::ok;
  std::string_view type;
  /// Many viewers may be sent the same.
  std::shared_ptr<const std::string> body;
  /// Only a body that has one may be kept by the browser.
  std::string etag = {};
  Fields headers = {};

  static Response of(std::string_view type, std::string body);
  static Response json(const cli::Json& value);
  static Response error(Status status, std::string_view why);
};

/// Throws if the name occurs twice.
std::optional<std::string_view> only_value(const Fields& fields, std::string_view name);

/// Throws for a `%` without two hex digits.
std::string percent_decoded(std::string_view text);
/// "/sets?user=a%20b"
std::string url_of(std::string_view path, const Fields& query);

}  // namespace roost::web
