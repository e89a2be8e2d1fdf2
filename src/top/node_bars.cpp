#include "top/node_bars.h"

#include <algorithm>
#include <map>
#include <vector>

#include <fmt/core.h>

#include "cli/wording.h"

namespace roost::top {
namespace {

using overview::Amounts;
using overview::Card;
using overview::Node;
using overview::Outsider;
using Segments = std::vector<Segment>;

/// Bookings by user, and then outside use, by user as far as that is known. That is drawn even where it
/// costs the queue nothing, and on a full node it takes its cells from the bookings.
template <typename Amount>
Segments segments_of(const Node& node, Amount Amounts::* booked, Amount Outsider::* used) {
  Segments segments;
  segments.reserve(node.shares.size() + node.outsiders.size() + 1);
  for (const Node::Share& share : node.shares)
    segments.push_back({share.user, static_cast<double>(share.booked.*booked)});
  std::map<std::string_view, double> by_user;
  auto unexplained = static_cast<double>(node.outside.*booked);
  for (const Outsider& outsider : node.outsiders) {
    by_user[outsider.user] += static_cast<double>(outsider.*used);
    unexplained -= static_cast<double>(outsider.*used);
  }
  by_user[{}] += std::max(unexplained, 0.0);
  for (const auto& [user, amount] : by_user) {
    // A sliver would get a whole cell.
    if (amount > static_cast<double>(node.total.*booked) / 50) segments.push_back({user, amount, true});
  }
  return segments;
}

/// An outsider who keeps jobs off a card has all that is not booked of it.
Segments segments_of(const Card& card) {
  Segments segments;
  for (const Card::Tenant& tenant : card.tenants) {
    if (tenant.part > 0) segments.push_back({tenant.user, tenant.part});
  }
  const auto outsider = std::ranges::find_if(card.tenants, [](const auto& tenant) { return !tenant.job; });
  if (card.obstacle == "taken")
    segments.push_back(
        {outsider == card.tenants.end() ? std::string_view{} : outsider->user, 1 - card.booked, true});
  return segments;
}

bool has_outside_use(const Node& node) {
  return !node.outsiders.empty() || node.outside.cpus > 0 || node.outside.memory > 0 || node.outside.gpus > 0;
}

}  // namespace

Line core_bar(const Node& node, const Palette& palette, std::size_t width) {
  return palette.bar(segments_of(node, &Amounts::cpus, &Outsider::cpus), node.total.cpus, width);
}

Line memory_bar(const Node& node, const Palette& palette, std::size_t width) {
  return palette.bar(segments_of(node, &Amounts::memory, &Outsider::memory),
                     static_cast<double>(node.total.memory), width);
}

bool is_out_of_order(const Card& card) { return card.obstacle == "gone" || card.obstacle == "paused"; }

Line card_bar(const Card& card, const Palette& palette, std::size_t width) {
  if (is_out_of_order(card) && card.booked == 0) return Line{}.repeat("×", width, trouble);
  return palette.bar(segments_of(card), 1, width);
}

Line cards_bar(const Node& node, const Palette& palette, std::size_t width) {
  const std::size_t each = (width + 1) / node.cards.size();
  Line line;
  if (width >= node.cards.size()) {
    for (const Card& card : node.cards)
      line.add(line.width() > 0 && each > 1 ? " " : "")
          .add(card_bar(card, palette, std::clamp<std::size_t>(each - 1, 1, 4)));
    return line;
  }
  std::map<std::pair<bool, std::string_view>, double> sums;
  for (const Card& card : node.cards) {
    for (const Segment& segment : segments_of(card))
      sums[{segment.is_outside, segment.user}] += segment.amount;
  }
  Segments segments;
  segments.reserve(sums.size());
  for (const auto& [who, amount] : sums) segments.push_back({who.second, amount, who.first});
  return palette.bar(segments, static_cast<double>(node.cards.size()), width);
}

Line draw_legend(const overview::Snapshot& pool, const Palette& palette, std::size_t columns) {
  std::vector<const overview::User*> users;
  for (const overview::User& user : pool.users) {
    if (user.booked.cpus > 0 || user.booked.gpus > 0) users.push_back(&user);
  }
  std::ranges::stable_sort(users, std::greater{}, [](const auto* user) { return user->booked.cpus; });
  const bool has_outsiders = std::ranges::any_of(pool.nodes, has_outside_use);
  const Line outside = has_outsiders ? palette.swatch({{}, 1, true}).add(" outside", faint) : Line{};

  Line line;
  for (const bool with_amounts : {true, false}) {
    line = {" "};
    std::size_t shown = 0;
    for (const overview::User* user : users) {
      Line entry = palette.swatch({user->name, 1}).add(" ").add(palette.name(user->name));
      if (with_amounts) {
        entry.add(fmt::format(" {} CPU", cli::format_fraction(user->booked.cpus)), faint);
        if (user->booked.gpus > 0) entry.add(fmt::format(" {:.3g} GPU", user->booked.gpus), faint);
      }
      if (line.width() + entry.width() + outside.width() + 7 > columns) break;
      line.add(entry).add("  ");
      ++shown;
    }
    if (shown == users.size()) break;
    if (!with_amounts) line.add(fmt::format("+{}  ", users.size() - shown), faint);
  }
  return line.add(outside);
}

}  // namespace roost::top
