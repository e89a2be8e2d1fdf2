// A set's children, such as the nodes of a DAG, do not outlive it. They are cancelled when it is. What it
// submits while it is being stopped may run until it has ended, so that it can clear up.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "controller/controller.h"
#include "protocol/phases.h"

namespace roost::controller {

using protocol::Act;

void Controller::require_parent(const protocol::SetInfo& child) const {
  if (child.parent() == 0) return;
  const auto refuse = [&](const char* why) {
    throw Refusal{fmt::format("set {} cannot be a parent, as it {}", child.parent(), why)};
  };
  if (is_orphan(child)) refuse("is not in the queue, or has finished");
  const protocol::SetInfo& parent = *queue_.find_set(child.parent());
  if (parent.owner() != child.owner()) refuse("is another user's");
  if (parent.job_count() != 1) refuse("has more than one job");
  if (parent.id() > child.id()) refuse("was submitted later");
}

bool Controller::is_orphan(const protocol::SetInfo& set) const {
  if (set.parent() == 0) return false;
  const protocol::SetInfo* parent = queue_.find_set(set.parent());
  return parent == nullptr || protocol::unfinished(parent->counts()) == 0;
}

void Controller::cancel_children_if_due(const protocol::Stretch& jobs, protocol::Phase before) {
  const protocol::JobRecord& record = jobs.record();
  const protocol::Phase phase = record.phase();
  const bool is_cancelled = phase == protocol::CANCELLING || phase == protocol::CANCELLED;
  if (phase == before || !(is_cancelled || protocol::is_finished(phase))) return;
  const bool is_killed = is_cancelled && record.run().stop_order().verb() == launch::Control::KILL;
  begin_cancelling(queue_.children_of(jobs.set()), is_killed ? Act::KILL : Act::CANCEL,
                   is_cancelled ? "was cancelled" : "has ended");
}

void Controller::cancel_orphans() {
  const auto is_due = [&](const protocol::SetInfo& set) {
    if (set.parent() == 0 || is_orphan(set)) return set.parent() != 0;
    const protocol::JobRecord& parent = queue_.record({set.parent(), 0});
    return parent.phase() == protocol::CANCELLING && set.submitted_at() <= parent.phase_since();
  };
  std::map<SetId, std::vector<SetId>> by_parent;
  for (const protocol::Range& all : queue_.everything()) {
    if (const protocol::SetInfo& set = *queue_.find_set(all.set); is_due(set))
      by_parent[set.parent()].push_back(set.id());
  }
  for (const auto& [parent, children] : by_parent)
    begin_cancelling(children, Act::CANCEL, "was cancelled or has ended");
}

/// The children are of one parent. There may be many, so it is an errand of their owner's.
void Controller::begin_cancelling(std::span<const SetId> children, Act::Verb verb, std::string_view fate) {
  if (children.empty()) return;
  const protocol::SetInfo& first = *queue_.find_set(children.front());
  Acting acting{.is_begun = true};
  acting.request.set_verb(verb);
  acting.request.set_reason(fmt::format("job {}.0, which submitted it, {}", first.parent(), fate));
  for (const protocol::Phase phase :
       {protocol::WAITING, protocol::RUNNING, protocol::SUSPENDED, protocol::HELD, protocol::CANCELLING})
    acting.request.add_only_phases(phase);
  acting.acted.add_results();
  for (const SetId id : children) acting.left.push_back({{id, 0, queue_.find_set(id)->job_count()}, 0});
  errands_.of(first.owner()).push_back({std::nullopt, {.name = first.owner()}, std::move(acting)});
}

}  // namespace roost::controller
