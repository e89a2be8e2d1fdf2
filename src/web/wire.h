#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "web/http.h"

// HTTP/1.1 as bytes. Boost.Beast parses; this keeps its headers in one file.
namespace roost::web {

class RequestReader {
 public:
  RequestReader();
  ~RequestReader();

  void add(std::string_view bytes) { unread_.append(bytes); }
  /// Whether any part of the next request has come.
  bool has_begun() const;

  /// Nothing until a whole one has come. Throws Refusal for one that is malformed or too large, and is of no
  /// more use then. No route takes a body, so that is dropped.
  std::optional<Request> next();
  /// Whether the sender of the latest means to send another.
  bool keeps_alive() const { return keeps_alive_; }

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  std::string unread_;
  bool keeps_alive_ = false;
};

/// The status line and the headers, with those that protect the pages. It ends in the blank line.
std::string head_of(const Response& response, bool keeps_alive);

}  // namespace roost::web
