// What the controller hears from nodes, and what it makes of their silence.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "controller/controller.h"
#include "controller/limits.h"
#include "controller/vetting.h"
#include "overflow/fleet.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using launch::Control;
using launch::RunState;

/// Of one report. No honest node has more.
constexpr std::size_t most_strays = 10'000;
constexpr std::size_t runs_reviewed_at_once = 200;

}  // namespace

void Controller::on_contact(const std::string& node, const protocol::Contact& contact, Time now) {
  if (members_.find(node) == nullptr) return;
  leases_.renew(node, now);
  Nodes::Known& known = *nodes_.find(node);
  known.contact = vetted(contact, now);
  known.is_connected |= !options_.trouble.empty();  // A frozen controller hears no reports.
  on_load(node, contact.load_average());
}

void Controller::on_load(const std::string& node, double load_average) {
  if (Nodes::Known* known = nodes_.find(node)) known->description.set_load_average(vetted_load(load_average));
}

void Controller::on_disconnect(const std::string& node, Time now) {
  Nodes::Known* known = nodes_.find(node);
  if (known == nullptr || !std::exchange(known->is_connected, false)) return;
  if (members_.find(node) != nullptr) leases_.review_after(node, {}, now);
  if (const protocol::Allocation* allocation = allocation_at(node);
      allocation != nullptr && options_.trouble.empty())
    fleet_->holder_of(allocation->id())->lose_touch(allocation->id(), now);
  note_node_change(node, now);
}

void Controller::on_report(const protocol::AgentReport& report, Time now) {
  const std::string& name = report.from().empty() ? report.node().name() : report.from();
  const bool is_member = members_.find(name) != nullptr;
  if (!is_member && name != options_.host) return;
  const bool is_allocation = is_member && members_.find(name)->allocation() != 0;
  if (report.has_node() && is_allocation) {
    meet_node(name, meet_allocation(report.node(), name, now), now);
  } else if (report.has_node()) {
    meet_node(name, is_member ? vetted(report.node(), name) : report.node(), now);
  }
  Nodes::Known* node = nodes_.find(name);
  if (node == nullptr || (is_member && !node->is_connected)) return;

  if (const std::string trouble = vetted_text(report.trouble());
      report.has_trouble() && trouble != node->description.trouble()) {
    node->description.set_trouble(trouble);
    note_node_change(name, now);
  }
  const bool had_strays = !node->strays.empty();
  const std::set<RunId> mentioned = take_states(name, report, now);
  if (had_strays == node->strays.empty()) note_node_change(name, now);
  if (report.has_node()) {
    for (const RunId run : live_runs_.on(name)) {
      if (live_runs_.job_of(run)) catch_up_with(run, mentioned.contains(run), now);
    }
  }
  if (report.has_sighting() && is_allocation) {
    take_sighting(name, vetted_on_allocation(report.sighting(), now), now);
  } else if (report.has_sighting()) {
    take_sighting(name, is_member ? vetted(report.sighting(), now) : report.sighting(), now);
  }
  if (is_member && node->strays.empty()) stop_awaiting(name, now);
}

void Controller::meet_node(const std::string& name, protocol::Node description, Time now) {
  const bool has_changed = nodes_.describe(std::move(description));
  Nodes::Known& node = *nodes_.find(name);
  node.is_connected = true;
  node.strays.clear();
  if (name == options_.host) relays_.clear();
  if (members_.find(name) != nullptr) {
    if (has_changed) members_.describe(node.own_description);
    members_.set_dead(name, false);
    leases_.renew(name, now);
    leases_.cancel_review(name);
    forget_stranded_sets();
  }
  note_node_change(name, now);
  // Any order may have been lost before this, so each is worked out again from what the node knows.
  forget_orders_for(name);
}

void Controller::forget_orders_for(const std::string& node) {
  std::erase_if(effects_.starts, [&](const Start& start) {
    return ads::run_of(start.job->record(), static_cast<int>(start.rank)).node() == node;
  });
  std::erase_if(effects_.orders, [&](const protocol::AgentOrder& order) { return order.node() == node; });
  patient_orders_ = 0;
}

/// Returns those of the node's own runs that the report mentions.
std::set<RunId> Controller::take_states(const std::string& name, const protocol::AgentReport& report,
                                        Time now) {
  std::set<std::uint64_t>& strays = nodes_.find(name)->strays;
  // In the order of their starts, so that a run has left its cores before the next is taken over on them.
  std::map<RunId, const RunState*> furthest;
  for (const RunState& state : report.runs()) {
    const RunState*& kept = furthest[RunId{state.run()}];
    if (kept == nullptr || kept->stage() <= state.stage()) kept = &state;
  }
  const bool is_own = name == options_.host;
  if (is_own) relays_.note_begun(report);
  std::set<RunId> mentioned;
  std::size_t strays_told = 0;
  for (const auto& [id, state] : furthest) {
    const std::optional<protocol::Warrant> warrant =
        is_own ? relays_.take_warrant(state->run(), report) : std::nullopt;
    if (warrant) honour(*warrant, now);
    if (const protocol::Run* run = find_run(id); run != nullptr && run->node() == name) {
      mentioned.insert(id);
      take_state(name, is_own ? *state : vetted(*state, from_millis(run->started_at()), now), now);
      continue;
    }
    // Its end is in the store already, or it was given up, or it belongs to a store that is no more.
    // A new store counts its runs from 1, and the keeper would take one with this id for a repeated order.
    if (is_own) counters_.next_run = std::max(counters_.next_run, state->run() + 1);
    const bool has_ended = state->stage() == RunState::ENDED;
    if (has_ended) strays.erase(state->run());
    if (++strays_told > most_strays) continue;
    if (!has_ended && (report.has_node() || warrant)) strays.insert(state->run());
    order(name, id, has_ended ? Control::FORGET : Control::KILL);
  }
  if (is_own && report.has_recalled()) relays_.clear();
  return mentioned;
}

bool Controller::may_run_unknown_to_us(SetId set) const {
  if (set >= first_new_set_) return false;
  const auto own = nodes_.all().find(options_.host);
  return awaited_for(set) != nullptr || (own != nodes_.all().end() && !own->second.strays.empty());
}

/// An allocation can have been given only its owner's jobs.
const std::string* Controller::awaited_for(SetId set) const {
  for (const std::string& name : members_.awaited()) {
    const protocol::Allocation* allocation = allocation_at(name);
    if (allocation == nullptr || allocation->owner() == queue_.owner_of(set)) return &name;
  }
  return nullptr;
}

Duration Controller::longest_lease_in_backup() {
  Duration longest = leases_.usual();
  queue_.for_each({}, [&](const protocol::Stretch& jobs) {
    if (jobs.set() >= first_new_set_) return false;
    longest = lease_of(queue_.ads(jobs.set())->ad(jobs.first(), jobs.record()), longest);
    return true;
  });
  return longest;
}

void Controller::stop_awaiting(const std::string& name, Time now) {
  if (members_.stop_awaiting(name) && (members_.awaited().empty() || !fleet_->empty()))
    note_node_change(name, now);
}

/// Returns when there will be more to do.
std::optional<Time> Controller::look_after_nodes(Time now) {
  for (std::size_t reviewed = 0; reviewed < runs_reviewed_at_once;) {
    const std::optional<std::string> name = leases_.take_due(now);
    if (!name) break;
    reviewed += 1 + live_runs_.on(*name).size();
    review_leases(*name, now);
  }
  while (const std::optional<std::string> name = nodes_.take_rested(now)) note_node_change(*name, now);
  if (killed_by_ <= leases_.elapsed(now)) {
    for (const JobId job : std::exchange(being_killed_, {}))
      waiting_.look_again_at(std::array{protocol::Range{job.set, job.proc, job.proc + 1}});
  }
  if (stranded_due_ && *stranded_due_ <= now) recall_stranded_runs(now);
  const std::optional<Time> next = sooner(leases_.next_look(now), stranded_due_);
  return being_killed_.empty() ? next : sooner(next, leases_.look_towards(killed_by_, now));
}

/// For a member that is away.
void Controller::review_leases(const std::string& name, Time now) {
  expect_stranded_runs(now);
  std::size_t lost = 0;
  for (const RunId id : live_runs_.on(name)) {
    const protocol::Run* run = find_run(id);
    const Duration lease{run == nullptr ? 0 : run->limits().lease_ms()};
    if (lease == Duration{} || leases_.time_left(name, lease, now) > Duration{}) continue;
    const std::string length = text::format_duration(std::chrono::ceil<std::chrono::seconds>(lease));
    give_up(id, fmt::format("Its node {} was out of contact for longer than its lease of {}", name, length),
            now);
    ++lost;
  }
  if (lost > 0) {
    effects_.journal_lines.push_back(
        fmt::format("{} is out of contact, and has lost the lease of {}", name, text::counted(lost, "run")));
  }
  std::optional<Time> next = leases_end_at(name, now);
  // The former controller's machine has no key yet, and its runs have no leases.
  if (members_.awaited().contains(name) && !members_.find(name)->key().empty()) {
    Duration left = leases_.time_left(name, leases_.usual(), now);
    if (left <= Duration{}) left = leases_.time_left(name, longest_lease_in_backup(), now);
    if (left > Duration{}) {
      next = sooner(next, now + left);
    } else {
      stop_awaiting(name, now);
    }
  }
  if (next) leases_.review_after(name, *next - now, now);
}

/// When the first of its runs will be given up, unless it makes contact.
std::optional<Time> Controller::leases_end_at(const std::string& name, Time now) const {
  std::optional<Time> first;
  for (const RunId id : live_runs_.on(name)) {
    if (const Duration lease{find_run(id)->limits().lease_ms()}; lease > Duration{})
      first = sooner(first, now + leases_.time_left(name, lease, now));
  }
  return first;
}

}  // namespace roost::controller
