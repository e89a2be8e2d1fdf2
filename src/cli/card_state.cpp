#include "cli/card_state.h"

#include <algorithm>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "client/cards.h"
#include "client/nodes.h"
#include "model/time.h"
#include "model/troubles.h"
#include "protocol/phases.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using Machine = protocol::PoolInfo::NodeStatus;
using Cards = std::vector<CardState>;

CardState* find(Cards& cards, std::string_view id) {
  const auto found =
      std::ranges::find_if(cards, [&](const CardState& state) { return state.card.id() == id; });
  return found == cards.end() ? nullptr : &*found;
}

CardState& add(Cards& cards, const Machine& machine, const std::string& id) {
  CardState& state = cards.emplace_back();
  if (const protocol::Card* card = client::find_card(machine.node(), id)) state.card = *card;
  state.card.set_id(id);
  state.label = client::card_label(machine.node(), id);
  state.is_away = !client::is_in_contact(machine);
  state.is_paused = !machine.sighting().gpu_trouble().empty();
  return state;
}

void add_bookings(Cards& cards, const Machine& machine, const protocol::Stretch& job) {
  const protocol::Run& run = job.record().run();
  const protocol::Resource* booked = ads::find_resource(run.booked(), "GPUs");
  for (int index = 0; booked != nullptr && index < booked->ids_size(); ++index) {
    CardState* state = find(cards, booked->ids(index));
    if (state == nullptr) {
      state = &add(cards, machine, booked->ids(index));
      state->is_gone = true;
    }
    const std::int64_t size = state->card.memory_mib();
    const std::int64_t share = index < run.gpus().shares_mib_size() ? run.gpus().shares_mib(index) : 0;
    double part = booked->part() > 0 ? booked->part() : 1;
    // On cards of different sizes, the booking has only the largest part.
    if (booked->ids_size() > 1 && share > 0 && size > 0)
      part = static_cast<double>(share) / static_cast<double>(size);
    state->jobs.push_back({&job, part, booked->part() > 0 ? share : size});
  }
}

void add_run(Cards& cards, const Machine& machine, const protocol::RunOnCards& seen) {
  const auto listed = std::ranges::find(machine.runs(), seen.run(), [](const protocol::Stretch& job) {
    return job.record().run().state().run();
  });
  const protocol::Stretch* job = listed == machine.runs().end() ? nullptr : &*listed;
  for (const protocol::CardHold& hold : seen.cards()) {
    CardState* state = find(cards, hold.card());
    if (state == nullptr) continue;
    const auto booking = std::ranges::find(state->jobs, job, &CardState::Job::job);
    if (job != nullptr && booking != state->jobs.end()) {
      booking->seen = &hold;
    } else {
      state->jobs.push_back({.job = job, .seen = &hold});
    }
  }
}

bool sits_idle(const protocol::JobRecord& record) {
  return record.run().gpus().is_idle() && protocol::has_live_run(record);
}

}  // namespace

double CardState::booked() const {
  double sum = 0;
  for (const Job& job : jobs) sum += job.part;
  return std::min(sum, 1.0);
}

std::int64_t CardState::booked_mib() const {
  std::int64_t sum = 0;
  for (const Job& job : jobs) sum += job.booked_mib;
  return sum;
}

std::string_view CardState::obstacle() const {
  if (is_gone) return "gone";
  if (is_away) return "away";
  if (is_paused) return "paused";
  if (use == nullptr) return "";
  // A job that has strayed onto it keeps others off as an outsider does.
  if (use->is_taken() || std::ranges::count(jobs, 0.0, &Job::part) > 0) return "taken";
  return use->is_being_left() ? "being left" : "";
}

Cards cards_of(const Machine& machine) {
  Cards cards;
  if (const protocol::Resource* gpus = ads::find_resource(machine.node().resources(), "GPUs")) {
    for (const std::string& id : gpus->ids()) add(cards, machine, id);
  }
  for (const protocol::Stretch& job : machine.runs()) add_bookings(cards, machine, job);
  const protocol::Sighting& sighting = machine.sighting();
  for (const protocol::CardUse& use : sighting.cards()) {
    if (CardState* state = find(cards, use.card())) state->use = &use;
  }
  if (sighting.gpu_trouble().ends_with(card_has_vanished)) {
    // The driver still tells of the others.
    for (CardState& state : cards) state.is_gone |= client::is_real(state.card) && state.use == nullptr;
  }
  for (const protocol::RunOnCards& seen : sighting.runs()) add_run(cards, machine, seen);
  for (const protocol::Outsider& process : sighting.outsiders()) {
    for (const protocol::CardHold& hold : process.cards()) {
      if (CardState* state = find(cards, hold.card())) state->outsiders.push_back({&process, &hold});
    }
  }
  return cards;
}

bool has_gpu_warning(const protocol::JobRecord& record) {
  return sits_idle(record) || !record.run().gpus().wrong_card().empty();
}

std::string gpu_warning(const protocol::JobRecord& record, const protocol::PoolInfo& pool) {
  const protocol::Run& run = record.run();
  std::vector<std::string> parts;
  if (!run.gpus().wrong_card().empty()) {
    parts.push_back(
        fmt::format("it used the wrong card, GPU {}, which it has not booked",
                    client::card_label(client::node_named(pool, run.node()), run.gpus().wrong_card())));
  }
  if (sits_idle(record)) {
    const Duration idle =
        client::time_in(pool) - from_millis(std::max(run.gpus().busy_at(), run.started_at()));
    parts.push_back("its GPU has been idle for " +
                    text::format_duration(std::chrono::floor<std::chrono::seconds>(idle)));
  }
  return text::join(parts, ", and ");
}

}  // namespace roost::cli
