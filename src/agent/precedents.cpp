#include "agent/precedents.h"

#include <algorithm>
#include <string_view>

#include <fmt/core.h>

namespace roost::agent {
namespace {

constexpr Duration validity = std::chrono::seconds{1};
constexpr std::size_t most_precedents = 64;

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

std::string question_of(const protocol::TransferPlan& plan) {
  return fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}{6}{0}{7}{0}{8}{0}{9}", '\0', plan.set(),
                     plan.submitted_at(), plan.directory(), plan.executable(), plan.input(),
                     folder_of(plan.output()), folder_of(plan.error()), plan.stays_in_place(),
                     plan.always_moves());
}

}  // namespace

void Precedents::apply_to(protocol::StartRun& order, Time now) {
  if (!order.has_transfer_apart()) return;
  std::erase_if(
      recent_, [&](const Precedent& each) { return now < each.asked_at || each.asked_at + validity <= now; });
  std::string question = question_of(order.transfer_apart());
  const auto found = std::ranges::find(recent_, question, &Precedent::question);
  if (found == recent_.end()) {
    if (recent_.size() < most_precedents) recent_.push_back({std::move(question), order.run(), now});
  } else if (found->has_stayed_in_place) {
    order.clear_transfer_apart();
    order.clear_program_apart();
  }
}

void Precedents::note(const launch::RunState& state) {
  const auto found = std::ranges::find(recent_, state.run(), &Precedent::run);
  if (found == recent_.end()) return;
  found->has_stayed_in_place =
      state.executing_at() != 0 && state.apart() == launch::RunState::NOTHING && !state.has_failure();
}

}  // namespace roost::agent
