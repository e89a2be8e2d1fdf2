#include "text/grouped_words.h"

namespace roost::text {

std::optional<std::string> GroupedWords::next() {
  while (!rest_.empty() && separates(rest_.front())) rest_.remove_prefix(1);
  if (rest_.empty()) return std::nullopt;

  std::string word;
  for (; !rest_.empty() && (in_group_ || !separates(rest_.front())); rest_.remove_prefix(1)) {
    if (rest_.front() != '\'') {
      word += rest_.front();
    } else if (in_group_ && rest_.starts_with("''")) {
      word += '\'';
      rest_.remove_prefix(1);
    } else {
      in_group_ = !in_group_;
    }
  }
  return word;
}

}  // namespace roost::text
