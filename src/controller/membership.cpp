// How nodes come to belong to the pool, and cease to.
#include <algorithm>

#include <fmt/core.h>

#include "controller/controller.h"
#include "controller/shorten.h"
#include "controller/vetting.h"
#include "overflow/fleet.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

/// For an order to kill to reach a node that is in contact, before the job starts elsewhere.
constexpr Duration time_to_kill = std::chrono::seconds{2};

}  // namespace

const protocol::Member* Controller::member(const std::string& name) const { return members_.find(name); }

const std::string& Controller::submit_host(const protocol::SetInfo& set) const {
  const protocol::Member* node = members_.find(set.host());
  return node != nullptr && node->may_submit() ? node->name() : options_.host;
}

std::string Controller::log_writer_of(const protocol::SetInfo& set) const {
  const std::string& host = submit_host(set);
  return log_writer(host == options_.host ? "" : host, set.owner());
}

void Controller::list_members(Time now) {
  for (const auto& [name, member] : members_.all()) {
    nodes_.describe(member.has_description() ? member.description() : blank_node(name));
    leases_.review_after(name, {}, now);
  }
}

void Controller::require_voice(const Asker& asker) const {
  if (asker.node.empty()) return;
  const protocol::Member* node = members_.find(asker.node);
  if (node == nullptr) throw Refusal{fmt::format("{} has been removed from the pool", asker.node)};
  if (node->allocation() != 0)
    throw Refusal{fmt::format("{} is an allocation on another cluster, which only runs jobs", asker.node)};
  if (!options_.is_shared && asker.name != options_.owner) {
    throw Refusal{fmt::format("this is {}'s personal pool, which serves nobody else", options_.owner)};
  }
  if (node->may_submit()) return;
  throw Refusal{
      fmt::format("{} was not invited as a submit host. Use the pool from {}.", asker.node, options_.host)};
}

protocol::Invited Controller::invite(const Asker& asker, const protocol::Invite& request, Time now) {
  require_administrator(asker, "invite nodes");
  require_writable();
  protocol::Invited invited;
  invited.set_expires_at(to_millis(members_.invite(request, now)));
  effects_.journal_lines.push_back(text::printable(
      fmt::format("{} invited {}", asker.name,
                  text::counted(request.nodes(), request.may_submit() ? "submit host" : "node"))));
  return invited;
}

void Controller::on_enrol(Caller caller, const protocol::Enrol& request, Time now) {
  protocol::Reply reply;
  try {
    if (!request.secret().empty()) require_writable();
    // It could be given a job that has had a head start here.
    if (const Nodes::Known* own = nodes_.find(options_.host);
        members_.all().empty() && own != nullptr && !own->is_connected && !queue_.empty())
      throw Refusal{fmt::format("the keeper of {} is not running, so no first node can join", options_.host)};
    const std::string owner = options_.is_shared ? "" : options_.owner;
    if (enrol_allocation(request, now) || members_.enrol(request, {options_.host, owner}, now)) {
      if (nodes_.find(request.name()) == nullptr) nodes_.describe(blank_node(request.name()));
      is_scheduler_stale_ = true;
      effects_.journal_lines.push_back(request.name() + " joined the pool");
    }
    *reply.mutable_member() = *members_.find(request.name());
  } catch (const Refusal& refusal) {
    reply.set_error(refusal.what());
  }
  answer(caller) = std::move(reply);
}

void Controller::on_leave(const std::string& node, Time now) {
  if (members_.find(node) == nullptr || !options_.trouble.empty()) return;
  const std::uint64_t id = members_.find(node)->allocation();
  if (id == 0) return give_up_node(node, true, "its administrator", now);
  // Only the cluster's word frees its jobs.
  fleet_->holder_of(id)->release(id, "its agent has left the pool", true, now);
  follow_fleet(now);
}

void Controller::give_up_nodes(const Asker& asker, const protocol::GiveUpNodes& request, Time now) {
  require_administrator(asker, request.removes() ? "remove a node" : "declare a node dead");
  require_writable();
  if (request.nodes().empty()) throw Refusal{"no node was named"};
  const std::set<std::string> names{request.nodes().begin(), request.nodes().end()};
  for (const std::string& name : names) {
    if (name == options_.host) {
      throw Refusal{fmt::format(
          "{0} is the controller's own machine. `roost nodes drain {0}` keeps jobs off it.", name)};
    }
    if (members_.find(name) == nullptr)
      throw Refusal{fmt::format("the pool has no machine '{}'", text::printable(shorten(name)))};
    const std::size_t runs = live_runs_.on(name).size();
    if (runs == 0 || !request.removes() || request.despite_jobs()) continue;
    throw Refusal{
        fmt::format("{0} is still running {1}. Let them end with `roost nodes drain {0}`, or queue "
                    "them again with --force.",
                    name, text::counted(runs, "job"))};
  }
  for (const std::string& name : names) give_up_node(name, request.removes(), asker.name, now);
}

void Controller::give_up_node(const std::string& name, bool removes, const std::string& by, Time now) {
  const std::string deed = text::printable(
      fmt::format("{} was {} by {}", name, removes ? "removed from the pool" : "declared dead", by));
  if (const std::uint64_t id = members_.find(name)->allocation(); id != 0)
    fleet_->holder_of(id)->release(id, deed, true, now);
  effects_.journal_lines.push_back(deed);
  cut_off(name, removes, "Its node " + deed, now, now);
  follow_fleet(now);
}

void Controller::cut_off(const std::string& name, bool removes, const std::string& reason, Time lost_at,
                         Time now) {
  Nodes::Known& node = *nodes_.find(name);
  forget_orders_for(name);
  for (const RunId run : live_runs_.on(name)) {
    const std::optional<JobId> job = live_runs_.job_of(run);
    if (!job) continue;
    if (node.is_connected) {
      order(name, run, launch::Control::KILL);
      being_killed_.insert(*job);
      killed_by_ = leases_.elapsed(now) + time_to_kill;
    }
    give_up(run, reason, std::min(std::max(from_millis(find_run(run)->started_at()), lost_at), now));
  }
  node.is_connected = false;
  members_.stop_awaiting(name);
  members_.set_dead(name, true);
  effects_.nodes_given_up.push_back(name);
  if (removes) {
    members_.remove(name);
    leases_.forget(name);
    nodes_.remove(name);
    effects_.changes.drains = nodes_.drains();
  }
  note_node_change(name, now);
}

}  // namespace roost::controller
