#include "term/harmless.h"

#include <fmt/core.h>

#include "text/printable.h"

namespace roost::term {

std::string harmless(std::string_view text) {
  std::string result;
  for (std::size_t end = 0; (end = text.find_first_of("\t\n")) != std::string_view::npos;) {
    result.append(text::printable(text.substr(0, end))).push_back(text[end]);
    text.remove_prefix(end + 1);
  }
  result += text::printable(text);
  // The next piece could complete a C1 control character, or a mark of direction.
  for (const std::string_view start : {"\xc2", "\xd8", "\xe2", "\xe2\x80", "\xe2\x81"}) {
    if (!result.ends_with(start)) continue;
    result.erase(result.size() - start.size());
    for (const char byte : start) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  }
  return result;
}

}  // namespace roost::term
