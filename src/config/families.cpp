#include "config/families.h"

#include "config/unused.h"
#include "text/strings.h"

namespace roost::config {

std::vector<Member> members(std::string_view family, const Configuration& configuration) {
  const std::string_view head = family.substr(0, family.find('<'));
  const std::string_view tail = family.substr(family.find('>') + 1);
  std::vector<Member> found;
  for (const macro::Definition& definition : configuration.table()) {
    const std::string_view name = configuration.without_prefix(definition.name);
    if (name.size() < head.size() + tail.size() || !text::starts_with_ignoring_case(name, head)) continue;
    if (!text::equal_ignoring_case(name.substr(name.size() - tail.size()), tail)) continue;
    if (configuration.definition(name) != &definition || is_lookalike(name)) continue;
    found.push_back({name, name.substr(head.size(), name.size() - head.size() - tail.size()), &definition});
  }
  return found;
}

}  // namespace roost::config
