#include "watch/neighbours.h"

#include <unistd.h>

namespace roost::watch {

Forebears neighbours_in(const Census& census, const ProcessTable& table, const std::string& mark) {
  constexpr std::size_t home_at = 4;  // In a personal keeper's command line, which its supervisors inherit.
  Forebears neighbours;
  if (mark.empty()) return neighbours;
  for (const auto& [pid, entry] : census.entries()) {
    if (entry.is_ours || entry.belongings.user != ::geteuid()) continue;
    if (entry.process.name != "roost-keeper" && entry.process.name != "roost-run") continue;
    const std::vector<std::string> words = table.arguments_of(pid);
    if (words.size() > home_at && table.sees(pid, words[home_at] + mark)) neighbours.emplace(pid, 0);
  }
  return neighbours;
}

}  // namespace roost::watch
