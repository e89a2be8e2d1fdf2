#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace roost::notify {

/// Users' text as one line of valid UTF-8. Whatever could end the line, or reorder it, becomes an escape.
std::string plain(std::string_view text);

struct Mail {
  /// These are addresses with domains, as ads::read_addresses passes them.
  std::string from;
  std::vector<std::string> to;
  std::string id;
  std::int64_t date_ms = 0;
  /// Any bytes.
  std::string subject, body;
};

/// As RFC 5322 has it, but with the line ends that sendmail takes. It is all ASCII.
std::string to_message(const Mail& mail);

}  // namespace roost::notify
