// The pool as commands see it.
#include "controller/controller.h"
#include "controller/outside.h"
#include "controller/privacy.h"
#include "model/troubles.h"
#include "model/version.h"
#include "overflow/fleet.h"
#include "protocol/ranges.h"

namespace roost::controller {

using NodeStatus = protocol::PoolInfo::NodeStatus;

protocol::PoolInfo Controller::describe(const Asker& asker, Time now) const {
  protocol::PoolInfo pool;
  std::map<std::string_view, NodeStatus*> listed;
  for (const auto& [name, node] : nodes_.all())
    describe(node, asker, *(listed[name] = pool.add_nodes()), now);
  for (const JobId id : live_runs_.jobs()) {
    protocol::Stretch job = queue_.job(id);
    job.mutable_record()->clear_mates();
    for (const protocol::Run* run : runs_of(queue_.record(id))) {
      const auto status = listed.find(run->node());
      if (status == listed.end()) continue;
      if (run->rank() > 0) *job.mutable_record()->mutable_run() = *run;
      if (run->slot() != 0) {
        *status->second->add_runs() = as_seen_by(asker, job);
      } else {
        status->second->set_slotless_runs(status->second->slotless_runs() + 1);
      }
    }
  }
  if (!fleet_->empty()) *pool.mutable_overflow() = list_outlets(asker, false, now);
  *pool.mutable_policy() = options_.policy;
  *pool.mutable_marks() = nodes_.drains();
  *pool.mutable_counts() = queue_.counts();
  pool.set_next_set(counters_.next_set);
  pool.set_host(options_.host);
  pool.set_users_host(asker.node.empty() ? options_.host : asker.node);
  pool.set_user(asker.name);
  pool.set_user_is_administrator(asker.is_administrator);
  pool.set_is_shared(options_.is_shared);
  pool.set_version(std::string{version()});
  pool.set_pid(options_.pid);
  pool.set_trouble(options_.trouble);
  return pool;
}

protocol::Glance Controller::glance(const Asker& asker, Time now) const {
  protocol::Glance seen;
  *seen.mutable_pool() = describe(asker, now);
  std::set<SetId> sets;
  for (const JobId id : live_runs_.jobs()) {
    sets.insert(id.set);
    if (queue_.record(id).run().slot() == 0) *seen.add_slotless() = as_seen_by(asker, queue_.job(id));
  }
  for (const SetId id : sets) *seen.add_sets() = *queue_.find_set(id);
  for (protocol::Tally& user : queue_.tallies()) *seen.add_users() = std::move(user);
  return seen;
}

void Controller::describe(const Nodes::Known& node, const Asker& asker, NodeStatus& status, Time now) const {
  const std::string& name = node.description.name();
  *status.mutable_node() = node.description;
  status.mutable_node()->set_trouble(node.trouble());
  describe_outside(node, asker, status);
  if (const protocol::Drain* drain = nodes_.drain_of(name)) *status.mutable_drain() = *drain;

  const protocol::Member* member = members_.find(name);
  if (member == nullptr) {
    // A frozen controller hears no reports, so it cannot tell.
    if (!node.is_connected && options_.is_shared && options_.trouble.empty())
      status.mutable_node()->set_trouble(std::string{keeper_is_away});
    return;
  }
  protocol::PoolInfo::Standing& standing = *status.mutable_standing();
  standing.set_is_connected(node.is_connected);
  standing.set_may_submit(member->may_submit());
  standing.set_is_dead(member->is_dead());
  standing.set_is_awaited(member->is_awaited());
  *standing.mutable_contact() = node.contact;
  if (const auto end = node.is_connected ? std::nullopt : leases_end_at(name, now))
    standing.set_leases_end_at(to_millis(*end));
}

}  // namespace roost::controller
