#include "cli/suggestion.h"

#include <algorithm>
#include <vector>

#include "text/nearest.h"
#include "text/strings.h"

namespace roost::cli {

std::optional<std::string_view> suggest(std::string_view word, std::span<const KnownName> known) {
  if (word.empty()) return std::nullopt;
  std::vector<std::string_view> names;
  for (const auto& [name, elsewhere] : known) {
    if (std::ranges::count(text::split(elsewhere), word) > 0) return name;
    names.push_back(name);
  }
  for (const std::string_view name : names) {
    if (text::starts_with_ignoring_case(name, word)) return name;
  }
  if (const auto near = text::nearest(word, names)) return near;
  // There are so few names that a second slip still points to one.
  for (const std::string_view name : names) {
    if (word.size() > 3 && word.size() <= name.size() + 2 && text::edit_distance(word, name) <= 2)
      return name;
  }
  return std::nullopt;
}

}  // namespace roost::cli
