#include "term/harmless.h"

#include "text/printable.h"

namespace roost::term {

std::string harmless(std::string_view text) {
  std::string result;
  for (std::size_t end = 0; (end = text.find_first_of("\t\n")) != std::string_view::npos;) {
    result.append(text::printable(text.substr(0, end))).push_back(text[end]);
    text.remove_prefix(end + 1);
  }
  result += text::printable(text);
  // The next piece could complete a C1 control character.
  if (result.ends_with('\xc2')) result.replace(result.size() - 1, 1, "\\xc2");
  return result;
}

}  // namespace roost::term
