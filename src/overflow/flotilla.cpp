#include "overflow/flotilla.h"

#include <algorithm>

#include <fmt/core.h>

#include "overflow/rules.h"
#include "protocol/costs.h"
#include "protocol/token.h"

namespace roost::overflow {
namespace {

using namespace std::chrono_literals;
using protocol::Allocation;
using protocol::Outlet;

/// The pause doubles each time, so a cluster that refuses everything has the outlet paused in half a minute.
constexpr std::uint32_t failures_to_pause = 5;
constexpr Duration first_pause = 2s;

protocol::Shape shape_of(const protocol::Node& node) {
  protocol::Shape shape;
  for (const protocol::Resource& resource : node.resources()) {
    if (resource.name() == "Cpus") shape.set_cpus(resource.amount());
    if (resource.name() == "Memory") shape.set_memory_mib(resource.amount());
    if (resource.name() == "GPUs") shape.set_gpus(resource.amount());
    if (resource.name() == "Disk") shape.set_disk_kib(resource.amount());
  }
  return shape;
}

}  // namespace

void Flotilla::recover(Allocation allocation, Time now) {
  const AllocationId id = allocation.id();
  allocations_[id] = {.stored = std::move(allocation), .idle_since = now, .stirred_at = now};
  has_errand_ |= !allocations_[id].stored.is_swept();
}

std::uint32_t Flotilla::live() const {
  return std::ranges::count_if(allocations_, [](const auto& entry) { return entry.second.is_live(); });
}

std::uint32_t Flotilla::coming() const {
  return std::ranges::count_if(allocations_, [](const auto& entry) {
    const Allocation& stored = entry.second.stored;
    // An earlier controller had it, so its agent is on its way back.
    const bool is_expected_back =
        stored.state() == Allocation::RUNNING && !entry.second.is_connected && stored.lost_at() == 0;
    return stored.state() < Allocation::RUNNING || is_expected_back;
  });
}

bool Flotilla::has_idle() const {
  return std::ranges::any_of(allocations_, [](const auto& entry) {
    return entry.second.stored.state() == Allocation::RUNNING && entry.second.runs == 0;
  });
}

Outlet& Flotilla::edit() {
  logbook_.changed_outlets.insert(outlet_.tag());
  due_ = Time{};
  return outlet_;
}

Allocation& Flotilla::edit(Tracked& allocation) {
  logbook_.changed_allocations.insert(allocation.stored.id());
  due_ = Time{};
  return allocation.stored;
}

void Flotilla::note(const std::string& subject, std::string_view what) {
  logbook_.news.journal_lines.push_back(fmt::format("{} of {} {}", subject, outlet_.owner(), what));
}

void Flotilla::doubt_demand() {
  demand_.reset();
  logbook_.news.is_demand_stale = true;
}

void Flotilla::set_demand(Demand demand) {
  if (!demand_ || demand_->wanted != demand.wanted || demand_->useful != demand.useful) due_ = Time{};
  demand_ = demand;
}

void Flotilla::pause() {
  edit().set_state(Outlet::PAUSED);
  outlet_.clear_has_paused_itself();
  doubt_demand();
}

void Flotilla::resume() {
  edit().set_state(Outlet::OPEN);
  outlet_.clear_has_paused_itself();
  note_success();
  // Whatever the trouble was, it may have been mended, and allocations be other than they were.
  outlet_.clear_sample();
  logbook_.news.have_prospects_changed = true;
  doubt_demand();
}

void Flotilla::remove(const protocol::ChangeOutlet& request, Time now) {
  edit().set_state(Outlet::REMOVED);
  outlet_.set_key(request.key());
  logbook_.news.have_prospects_changed = true;
  for (auto& [id, allocation] : allocations_) {
    if (!allocation.is_live()) continue;
    if (request.forgets()) {
      end(allocation, "its outlet was removed", now);
    } else {
      release(id, "its outlet was removed", request.despite_jobs(), now);
    }
  }
  is_done_ |= request.forgets();
}

bool Flotilla::is_secret_of(AllocationId id, std::string_view secret) const {
  return !secret.empty() && protocol::is_same_secret(allocations_.at(id).stored.secret(), secret);
}

void Flotilla::admit(AllocationId id, Time now) {
  Allocation& stored = edit(allocations_.at(id));
  stored.clear_secret();
  stored.clear_has_failed();
  stored.clear_remark();
  stored.set_state(Allocation::STARTING);
  if (stored.started_at() == 0) stored.set_started_at(to_millis(now));
}

void Flotilla::greet(AllocationId id, const protocol::Node& node, Time now) {
  Tracked& allocation = allocations_.at(id);
  Allocation& stored = edit(allocation);
  const bool is_new = stored.joined_at() == 0;
  allocation.is_connected = true;
  stored.clear_lost_at();
  if (is_new) {
    const std::int64_t told = node.tenancy().ends_at();
    const std::int64_t ends_at = told != 0 ? told : stored.started_at() + outlet_.shape().time_ms();
    stored.set_ends_at(stored.ends_at() == 0 ? ends_at : std::min(stored.ends_at(), ends_at));
    stored.set_joined_at(to_millis(now));
    if (stored.host().empty()) stored.set_host(node.host_name());
    *stored.mutable_granted() = shape_of(node);
    stored.mutable_granted()->set_time_ms(std::max<std::int64_t>(stored.ends_at() - stored.started_at(), 0));
    if (stored.state() < Allocation::RUNNING) stored.set_state(Allocation::RUNNING);
    allocation.idle_since = now;
  }
  if (is_new && stored.granted().cpus() > 0) {
    *edit().mutable_sample() = node;
    outlet_.mutable_sample()->clear_trouble();
    logbook_.news.have_prospects_changed = true;
  }
  doubt_demand();
}

protocol::Tenancy Flotilla::tenancy_of(AllocationId id) const {
  protocol::Tenancy tenancy;
  tenancy.set_owner(outlet_.owner());
  tenancy.set_outlet(outlet_.name());
  tenancy.set_allocation(id);
  tenancy.set_ends_at(allocations_.at(id).stored.ends_at());
  tenancy.set_length_ms(outlet_.shape().time_ms());
  return tenancy;
}

void Flotilla::lose_touch(AllocationId id, Time now) {
  Tracked& allocation = allocations_.at(id);
  allocation.is_connected = false;
  allocation.stirred_at = now;
  edit(allocation).set_lost_at(to_millis(now));
}

void Flotilla::note_start(AllocationId id) { ++allocations_.at(id).runs; }

void Flotilla::note_end(AllocationId id, const protocol::Cost& cost, bool has_exited, Time now) {
  Tracked& allocation = allocations_.at(id);
  --allocation.runs;
  add(*edit(allocation).mutable_cost(), cost);
  if (!allocation.is_live()) return add(*edit().mutable_cost(), cost);
  // Starts that fail must not keep it for ever.
  if (cost.runs() > 0) allocation.idle_since = std::max(allocation.idle_since, now);
  if (has_exited && outlet_.state() == Outlet::OPEN && allocation.stored.asked_at() > outlet_.failed_at())
    note_success();
  if (allocation.stored.state() != Allocation::RELEASING || allocation.runs > 0) return;
  allocation.stirred_at = now;
  has_errand_ = true;
  dismiss_if_vacant(allocation, now);
}

void Flotilla::release(AllocationId id, std::string why, bool despite_jobs, Time now) {
  Tracked& allocation = allocations_.at(id);
  Allocation& stored = edit(allocation);
  if (despite_jobs) stored.set_despite_jobs(true);
  allocation.stirred_at = now;
  has_errand_ |= allocation.runs == 0 || despite_jobs;
  if (stored.state() == Allocation::RELEASING) return;
  note("allocation " + stored.node(), "is given back: " + why);
  stored.set_state(Allocation::RELEASING);
  stored.set_remark(std::move(why));
  stored.clear_secret();
  logbook_.news.changed_nodes.push_back(id);
  dismiss_if_vacant(allocation, now);
  doubt_demand();
}

/// An agent that is no longer a member exits, which gives the allocation back even if no cancel gets through.
void Flotilla::dismiss_if_vacant(const Tracked& allocation, Time now) {
  if (allocation.runs == 0) logbook_.news.departures.push_back({allocation.stored.id(), now});
}

void Flotilla::end(Tracked& allocation, std::string remark, Time at) {
  Allocation& stored = edit(allocation);
  stored.set_state(Allocation::ENDED);
  stored.set_remark(std::move(remark));
  stored.set_ended_at(to_millis(at));
  stored.clear_secret();
  if (stored.started_at() != 0) {
    *stored.mutable_cost() = cost_until(stored, at);
    add(*edit().mutable_cost(), stored.cost());
    logbook_.news.charges.push_back(charge_until(stored, at));
  }
  logbook_.news.departures.push_back({stored.id(), at});
  doubt_demand();
}

bool Flotilla::awaits_verdict(const Tracked& allocation) const {
  const Allocation& stored = allocation.stored;
  return stored.has_failed() && !stored.is_swept() && stored.asked_at() > outlet_.failed_at();
}

void Flotilla::note_failure(std::string trouble, Time now) {
  const std::uint32_t failures = std::min(outlet_.failures_in_a_row() + 1, failures_to_pause);
  edit().set_failures_in_a_row(failures);
  outlet_.set_failed_at(to_millis(now));
  outlet_.set_next_try_at(to_millis(now + first_pause * (1 << (failures - 1))));
  outlet_.set_trouble(std::move(trouble));
  if (outlet_.state() != Outlet::OPEN) return;
  const bool pauses = failures == failures_to_pause;
  note("outlet " + outlet_.name(),
       fmt::format("{}: {}", pauses ? "is paused" : "has failed", outlet_.trouble()));
  if (!pauses) return;
  outlet_.set_state(Outlet::PAUSED);
  outlet_.set_has_paused_itself(true);
  outlet_.clear_next_try_at();
}

void Flotilla::note_success() {
  if (outlet_.failures_in_a_row() == 0) return;
  edit().clear_failures_in_a_row();
  outlet_.clear_next_try_at();
  outlet_.clear_trouble();
}

}  // namespace roost::overflow
