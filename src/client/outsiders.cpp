#include "client/outsiders.h"

#include <cmath>
#include <vector>

#include <fmt/core.h>

#include "client/cards.h"
#include "client/reasons.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::client {

std::string outsider_name(const protocol::Outsider& outsider) {
  return fmt::format("{}{} (pid {})", outsider.user().empty() ? "" : outsider.user() + "'s ",
                     outsider.program().empty() ? "a hidden process" : outsider.program(), outsider.pid());
}

std::string outsider_use(const protocol::Outsider& outsider, std::string_view resource,
                         const protocol::Node& node) {
  if (resource == "Cpus") return outsider.cores() < 0.05 ? "" : measured_cpus(outsider.cores());
  if (resource == "Memory")
    return outsider.memory_mib() == 0 ? ""
                                      : named_amount(resource, static_cast<double>(outsider.memory_mib()));
  std::vector<std::string> cards;
  for (const protocol::CardHold& hold : outsider.cards()) {
    const std::string size = text::format_size(hold.memory_mib(), text::SizeUnit::mib);
    cards.push_back(
        fmt::format("{}GPU {}", hold.memory_mib() == 0 ? "" : size + " on ", card_label(node, hold.card())));
  }
  return text::join(cards, " and ");
}

const protocol::Obstacle* outside_obstacle(const protocol::Explanation& why) {
  using protocol::Obstacle;
  if (why.obstacle().kind() == Obstacle::OUTSIDE_USE) return &why.obstacle();
  if (why.obstacle().kind() != Obstacle::GANG || why.never()) return nullptr;
  for (const protocol::Explanation::Tally& tally : why.tallies()) {
    if (tally.obstacle().kind() == Obstacle::OUTSIDE_USE) return &tally.obstacle();
  }
  return nullptr;
}

std::string measured_cpus(double cores) { return named_amount("Cpus", std::round(cores * 10) / 10); }

}  // namespace roost::client
