#include "term/xml.h"

#include <fmt/core.h>

#include "term/width.h"
#include "text/printable.h"

namespace roost::term {

std::string xml_text(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view character = text.substr(0, utf8_length(text));
    if (character.empty() || character == "\ufffe" || character == "\uffff") {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
      continue;
    }
    switch (character.front()) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&apos;"; break;
      case '\t':
      case '\n':
      case '\r': result += fmt::format("&#{};", int{character.front()}); break;
      default: result += text::printable(character);
    }
    text.remove_prefix(character.size());
  }
  return result;
}

}  // namespace roost::term
