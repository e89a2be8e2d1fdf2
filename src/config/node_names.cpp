#include "config/node_names.h"

#include <cstdint>

#include <fmt/core.h>

#include "config/address.h"
#include "macro/diagnostic.h"
#include "text/strings.h"

namespace roost::config {
namespace {

constexpr std::size_t npos = std::string_view::npos;

[[noreturn]] void refuse_range(std::string_view word) {
  throw NodeNamesError{word, macro::backquoted(word) + " is not a range of nodes",
                       "write one range, as in `node[01-16]`"};
}

}  // namespace

std::vector<std::string> node_names(std::string_view word, std::size_t earlier) {
  std::vector<std::string> names;
  const auto add = [&](std::string name) {
    if (const auto objection = objection_to_node_name(name))
      throw NodeNamesError{word, *objection,
                           "begin the line with the node's name, and part its words by blanks"};
    if (earlier + names.size() >= most_listed_nodes)
      throw NodeNamesError{word, fmt::format("there can be {} nodes at most", most_listed_nodes)};
    names.push_back(std::move(name));
  };

  const std::size_t open = word.find('['), close = word.find(']', open);
  if (open == npos) {
    add(std::string{word});
    return names;
  }
  if (close == npos || word.find('[', open + 1) != npos) refuse_range(word);
  for (const std::string_view range : text::split(word.substr(open + 1, close - open - 1), ",")) {
    const std::string_view from = range.substr(0, range.find('-')), to = range.substr(range.find('-') + 1);
    const auto first = text::to_number<std::uint32_t>(from), last = text::to_number<std::uint32_t>(to);
    if (!first || !last) refuse_range(word);
    if (*last < *first)
      throw NodeNamesError{range, "this range runs backwards", fmt::format("write `{}-{}`", to, from)};
    for (std::uint64_t number = *first; number <= *last; ++number)
      add(fmt::format("{}{:0{}}{}", word.substr(0, open), number, from.size(), word.substr(close + 1)));
  }
  if (names.empty()) refuse_range(word);
  return names;
}

}  // namespace roost::config
