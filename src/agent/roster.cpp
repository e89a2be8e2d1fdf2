#include "agent/roster.h"

#include <algorithm>

#include <fmt/core.h>

#include "hardware/hardware.h"
#include "model/troubles.h"
#include "text/strings.h"

namespace roost::agent {
namespace {

using protocol::Card;
using watch::Board;
using watch::Inventory;

std::vector<Board> boards_in_proc() {
  std::vector<Board> boards;
  for (const hardware::Gpu& gpu : hardware::detect_gpus()) {
    Board& board = boards.emplace_back();
    board.set_uuid(gpu.uuid);
    Card& card = *board.add_cards();
    card.set_uuid(gpu.uuid);
    card.set_model(gpu.model);
    card.set_minor(gpu.minor);
  }
  return boards;
}

bool has(const Inventory& inventory, const Board& board) {
  return std::ranges::count(inventory.boards(), board.uuid(), &Board::uuid) > 0;
}

bool is_named(const Card& card, std::string_view id) {
  if (id.find('-') != std::string_view::npos) return text::starts_with_ignoring_case(card.uuid(), id);
  if (text::starts_with_ignoring_case(id, "CUDA")) id.remove_prefix(4);
  return !card.uuid().starts_with("MIG-") && text::to_number<std::uint32_t>(id) == card.index();
}

}  // namespace

Roster::Roster(Inventory first) {
  take(std::move(first));
  if (!has_library_worked_) boards_ = boards_in_proc();
}

bool Roster::take(Inventory inventory) {
  latest_ = std::move(inventory);
  if (latest_.state() != Inventory::WORKING) return false;
  std::vector<Board> boards{latest_.boards().begin(), latest_.boards().end()};
  // A container's /proc also lists the cards that it was not given.
  if (std::exchange(has_library_worked_, true))
    std::ranges::copy_if(boards_, std::back_inserter(boards),
                         [&](const Board& old) { return !has(latest_, old); });
  std::ranges::stable_sort(boards, {}, &Board::address);
  boards_.swap(boards);
  return !std::ranges::equal(boards_, boards, {}, &Board::SerializeAsString, &Board::SerializeAsString);
}

std::vector<Card> Roster::cards() const {
  std::vector<Card> cards;
  for (std::uint32_t index = 0; index < boards_.size(); ++index) {
    for (const Card& card : boards_[index].cards()) cards.emplace_back(card).set_index(index);
  }
  return cards;
}

std::vector<std::string> Roster::vanished() const {
  std::vector<std::string> names;
  for (std::size_t index = 0; index < boards_.size() && latest_.state() == Inventory::WORKING; ++index) {
    if (!has(latest_, boards_[index]))
      names.push_back(fmt::format("GPU {} ({})", index, boards_[index].uuid()));
  }
  return names;
}

std::string Roster::trouble(const std::vector<Card>& offered) const {
  if (offered.empty()) return "";
  if (latest_.state() == Inventory::BROKEN) return latest_.fault();
  if (!has_library_worked_) return "";
  if (latest_.state() == Inventory::NO_LIBRARY) return "the NVIDIA driver's library has gone";
  if (const std::vector<std::string> lost = vanished(); !lost.empty())
    return fmt::format("{} {}", lost.front(), card_has_vanished);
  const std::vector<Card> real = cards();
  const auto is_real = [&](const Card& card) {
    return std::ranges::count(real, card.uuid(), &Card::uuid) > 0;
  };
  return std::ranges::all_of(offered, is_real) ? "" : "the cards have changed, and roost.conf is refused";
}

std::vector<Card> cards_named(const std::vector<std::string>& ids, std::vector<Card> real) {
  std::vector<Card> named(ids.size());
  for (std::size_t at = 0; at < ids.size(); ++at) {
    const auto is_meant = [&](const Card& card) { return is_named(card, ids[at]); };
    if (std::ranges::count_if(real, is_meant) == 1) {
      const auto found = std::ranges::find_if(real, is_meant);
      named[at] = std::move(*found);
      real.erase(found);
    }
    named[at].set_id(ids[at]);
  }
  return named;
}

}  // namespace roost::agent
