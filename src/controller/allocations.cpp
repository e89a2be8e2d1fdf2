// Where the fleet meets the rest of the pool: its allocations become nodes, and waiting jobs its demand.
#include <algorithm>

#include <fmt/core.h>

#include "ads/overflow.h"
#include "controller/controller.h"
#include "controller/vetting.h"
#include "overflow/fleet.h"
#include "overflow/rules.h"
#include "protocol/costs.h"
#include "scheduler/demand.h"
#include "text/printable.h"

namespace roost::controller {
namespace {

using overflow::Flotilla;
using protocol::Allocation;
using protocol::ChangeOutlet;
using protocol::Outlet;

/// One that has paused itself asks for no more, but may keep its places in the cluster's queue.
bool heeds_demand(const Outlet& outlet) {
  return outlet.state() == Outlet::OPEN || (outlet.state() == Outlet::PAUSED && outlet.has_paused_itself());
}

scheduler::Supply supply_of(const Flotilla& flotilla) {
  const Outlet& outlet = flotilla.outlet();
  const std::uint32_t room = outlet.most_allocations() - std::min(flotilla.live(), outlet.most_allocations());
  // With no room, it still needs to know whether jobs wait that its idle allocations cannot take.
  const bool is_asked_anyway = outlet.state() == Outlet::OPEN && room == 0 && flotilla.has_idle();
  const std::uint32_t more = is_asked_anyway ? 1 : outlet.state() == Outlet::OPEN ? room : 0;
  return {outlet.owner(), outlet.name(), flotilla.coming(), flotilla.coming() + more};
}

std::string_view past_tense(ChangeOutlet::Verb verb) {
  switch (verb) {
    case ChangeOutlet::ADD: return "added";
    case ChangeOutlet::PAUSE: return "paused";
    case ChangeOutlet::RESUME: return "resumed";
    default: return "removed";
  }
}

}  // namespace

const Allocation* Controller::allocation_at(const std::string& node) const {
  const protocol::Member* member = members_.find(node);
  return member == nullptr ? nullptr : fleet_->allocation(member->allocation());
}

protocol::Overflow Controller::change_outlet(const Asker& asker, const ChangeOutlet& request, Time now) {
  require_writable();
  const std::string& owner = request.outlet().owner().empty() ? asker.name : request.outlet().owner();
  if (owner != asker.name) {
    if (request.verb() != ChangeOutlet::PAUSE && request.verb() != ChangeOutlet::REMOVE)
      throw Refusal{"an outlet spends its owner's account on the cluster, so only they may add or resume it"};
    require_administrator(asker, "pause or remove another user's outlet");
  }
  if (request.verb() == ChangeOutlet::ADD && !asker.may_run_jobs)
    throw Refusal{
        fmt::format("{} is a system account, which runs no jobs, and so can have no outlet", asker.name)};
  if (request.verb() == ChangeOutlet::ADD && !asker.node.empty()) {
    throw Refusal{fmt::format("the cluster's commands are run from the controller, so add the outlet on {}",
                              options_.host)};
  }
  if (const auto refusal = fleet_->change(owner, request, now)) throw Refusal{*refusal};
  effects_.journal_lines.push_back(text::printable(fmt::format(
      "{} {} the outlet {} of {}", asker.name, past_tense(request.verb()), request.outlet().name(), owner)));
  follow_fleet(now);
  return list_outlets(asker, true, now);
}

protocol::Overflow Controller::list_outlets(const Asker& asker, bool in_full, Time now) const {
  protocol::Overflow all = fleet_->list(now);
  for (Outlet& outlet : *all.mutable_outlets()) {
    if (!in_full || !asker.speaks_for(outlet.owner())) outlet.clear_route();
    if (!asker.speaks_for(outlet.owner())) outlet.clear_sample();
  }
  for (Allocation& allocation : *all.mutable_allocations()) {
    if (allocation.state() == Allocation::ENDED) continue;
    for (const RunId id : live_runs_.on(allocation.node()))
      protocol::add(*allocation.mutable_cost(), cost_of(*find_run(id), to_millis(now)));
  }
  return all;
}

bool Controller::enrol_allocation(const protocol::Enrol& request, Time now) {
  const overflow::AllocationId id = fleet_->id_for(request.name());
  Flotilla* flotilla = fleet_->holder_of(id);
  if (flotilla == nullptr || !flotilla->is_secret_of(id, request.secret())) return false;
  members_.enrol_allocation(request, id, {options_.host, {}}, now);
  flotilla->admit(id, now);
  // Even before it has described itself, it must not pass for one of the lab's nodes.
  protocol::Node node = blank_node(request.name());
  *node.mutable_tenancy() = flotilla->tenancy_of(id);
  members_.describe(node);
  nodes_.describe(std::move(node));
  return true;
}

protocol::Node Controller::meet_allocation(const protocol::Node& reported, const std::string& name,
                                           Time now) {
  const overflow::AllocationId id = members_.find(name)->allocation();
  Flotilla& flotilla = *fleet_->holder_of(id);
  protocol::Node node = vetted_allocation(reported, name, now);
  flotilla.greet(id, node, now);
  *node.mutable_tenancy() = flotilla.tenancy_of(id);
  return node;
}

void Controller::recover_allocations(Time now) {
  if (fleet_->empty()) return;
  for (const JobId job : live_runs_.jobs()) {
    for (const protocol::Run* run : runs_of(queue_.record(job))) {
      if (Flotilla* flotilla = fleet_->holder_of(run->allocation())) flotilla->note_start(run->allocation());
    }
  }
  for (const auto& [name, member] : members_.all()) {
    const Allocation* allocation = allocation_at(name);
    nodes_.find(name)->is_closing = allocation != nullptr && allocation->state() == Allocation::RELEASING;
  }
  demand_due_ = now;
}

/// For a run that has been given up. A job may have been slow just once, so the first time counts for half an
/// allocation at most, which leaves it a try at a fresh one.
void Controller::note_outlasting(const protocol::Run& run, protocol::JobRecord& record, Time now) const {
  const Allocation* allocation = fleet_->allocation(run.allocation());
  if (allocation == nullptr || !overflow::was_time_up(*allocation) || run.state().executing_at() == 0) return;
  std::int64_t lasted = std::max(to_millis(now), allocation->ends_at()) - run.started_at();
  if (record.outlasted_ms() == 0) lasted = std::min(lasted, allocation->granted().time_ms() / 2);
  record.set_outlasted_ms(std::max(record.outlasted_ms(), lasted));
}

void Controller::on_voyage(const std::string& tag, const protocol::VoyageReport& report, Time now) {
  if (Flotilla* flotilla = fleet_->with_tag(tag)) flotilla->take_report(report, now);
  follow_fleet(now);
}

/// For after a pass. Returns when there will be more to do.
std::optional<Time> Controller::look_after_allocations(Time now) {
  if (fleet_->empty()) return std::nullopt;
  follow_fleet(now);
  if (const std::optional<Time> due = next_demand(); due && *due <= now) tell_fleet_of_demand(now);
  const std::optional<Time> next = fleet_->advance(now);
  follow_fleet(now);
  return sooner(next, next_demand());
}

std::optional<Time> Controller::next_demand() const {
  // A scheduler that lacks some of the jobs would have every pending allocation withdrawn.
  if (!demand_due_ || is_scheduler_stale_ || !waiting_.being_sorted().empty()) return std::nullopt;
  return std::max(*demand_due_, demand_rests_until_);
}

void Controller::tell_fleet_of_demand(Time now) {
  std::vector<Flotilla*> asking;
  for (const auto& [tag, flotilla] : fleet_->flotillas()) {
    if (heeds_demand(flotilla.outlet())) asking.push_back(fleet_->with_tag(tag));
  }
  std::ranges::stable_sort(asking, {},
                           [](const Flotilla* flotilla) { return flotilla->outlet().added_at(); });
  std::vector<scheduler::Supply> supplies;
  supplies.reserve(asking.size());
  for (const Flotilla* flotilla : asking) supplies.push_back(supply_of(*flotilla));
  const scheduler::Demand demand = scheduler::demand_for(scheduler_, supplies, now);
  for (std::size_t at = 0; at < asking.size(); ++at)
    asking[at]->set_demand({demand.allocations[at].wanted, demand.allocations[at].useful});
  demand_due_ = demand.look_again;
  demand_rests_until_ = demand.rests_until;
}

void Controller::follow_fleet(Time now) {
  // Giving up a run is news to the fleet in its turn.
  for (overflow::News news; !(news = fleet_->take_news()).empty();) {
    for (const overflow::AllocationId id : news.changed_nodes) {
      const Allocation& allocation = *fleet_->allocation(id);
      if (allocation_at(allocation.node()) != &allocation) continue;
      Nodes::Known& known = *nodes_.find(allocation.node());
      known.is_closing = allocation.state() >= Allocation::RELEASING;
      protocol::Node node = known.own_description;
      node.set_trouble(known.description.trouble());
      node.mutable_tenancy()->set_ends_at(allocation.ends_at());
      members_.describe(node);
      nodes_.describe(std::move(node));
      note_node_change(allocation.node(), now);
    }
    for (const auto& [id, at] : news.departures) {
      const Allocation& allocation = *fleet_->allocation(id);
      if (allocation_at(allocation.node()) != &allocation) continue;
      const std::string how = allocation.remark().empty() ? "" : fmt::format(" ({})", allocation.remark());
      cut_off(allocation.node(), true, fmt::format("Its allocation {} has ended{}", allocation.node(), how),
              at, now);
    }
    for (protocol::Voyage& voyage : news.voyages)
      effects_.voyages.push_back(std::make_shared<const protocol::Voyage>(std::move(voyage)));
    std::ranges::move(news.charges, std::back_inserter(effects_.changes.charges));
    for (const std::string& line : news.journal_lines) effects_.journal_lines.push_back(line);
    is_scheduler_stale_ |= news.have_prospects_changed;
    if (news.is_demand_stale || news.have_prospects_changed) demand_due_ = now;
  }
}

/// A site that lacked the controller's own machine would look like a pool with no CPUs, whose jobs all go.
void Controller::add_prospects(std::vector<protocol::Node>& nodes) const {
  if (!nodes_.all().contains(options_.host)) return;
  for (const auto& [tag, flotilla] : fleet_->flotillas()) {
    if (flotilla.outlet().state() != Outlet::REMOVED)
      nodes.push_back(ads::prospect_of(flotilla.outlet(), nodes_.description_of(options_.host).arch()));
  }
}

}  // namespace roost::controller
