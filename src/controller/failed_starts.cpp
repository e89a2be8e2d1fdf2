// Whose fault it is that a run could not start, and what follows for its job and its node.
#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include "controller/controller.h"
#include "controller/origin.h"
#include "controller/vetting.h"
#include "launch/failures.h"

namespace roost::controller {
namespace {

using launch::Failure;

/// The record names each, so in a large pool a job that fails everywhere does not try them all.
constexpr int most_nodes_tried = 100;

/// The node then reports a trouble of its own, and says when that has passed.
bool is_shortage(const Failure& failure) {
  return (failure.error_number() == ENOSPC && failure.step() <= Failure::STAGE_IN) ||
         (failure.error_number() == EAGAIN && failure.step() == Failure::PREPARE);
}

bool would_fail_any_job(const Failure& failure, bool is_shared) {
  const int error = failure.error_number();
  // Each user of a shared pool has a folder for scratch folders, and can spoil it.
  const bool is_in_users_folder =
      is_shared && (error == EACCES || error == ENOTDIR || error == EEXIST || error == ELOOP);
  return failure.step() == Failure::PREPARE && !launch::lacks_account(failure) && error != EDQUOT &&
         !is_in_users_folder;
}

/// A path that fails on the submit host is the job's own mistake, as is an order that could not be worded.
bool may_do_better_elsewhere(const Failure& failure, bool is_on_submit_host) {
  switch (failure.step()) {
    case Failure::PREPARE: return true;
    case Failure::STAGE_IN: return failure.error_number() == ENOSPC || failure.error_number() == EDQUOT;
    case Failure::STAGE_OUT: return false;
    default: return !is_on_submit_host && failure.error_number() != 0;
  }
}

/// Whether all jobs of the set have one program and folder, and another has shown that those work.
bool works_elsewhere(Queue& queue, const protocol::SetInfo& set, const std::string& node) {
  constexpr int most_looked_at = 100;
  bool has_worked = set.counts().succeeded() > 0;
  int looked_at = 0;
  queue.for_each({set.id(), 0}, [&](const protocol::Stretch& jobs) {
    if (has_worked || jobs.set() != set.id()) return false;
    const protocol::Run& run = jobs.record().run();
    has_worked = run.state().stage() == launch::RunState::EXECUTING && run.node() != node;
    return ++looked_at < most_looked_at;
  });
  if (!has_worked) return false;
  protocol::Stretch all;
  all.set_count(set.job_count());
  const auto ads = queue.ads(set.id());
  return ads->alike(all, 0, ads->ad(0, all.record()), {"Cmd", "Iwd"}) == all.count();
}

}  // namespace

std::optional<std::string> Controller::excuse_failure(JobId id, const protocol::Run& run,
                                                      protocol::JobRecord& record, Time now) {
  const Failure& failure = run.state().failure();
  const std::string& name = run.node();
  const std::string& trouble = nodes_.description_of(name).trouble();
  if (is_shortage(failure) && !trouble.empty())
    return members_.all().empty() ? trouble : fmt::format("{} could not start it: {}", name, trouble);
  if (members_.all().empty() || !run.state().has_failure()) return std::nullopt;

  std::string excuse = fmt::format("{} could not start it: {}", name, failure.message());
  const protocol::SetInfo& set = *queue_.find_set(id.set);
  const bool lacks_a_path = failure.step() == Failure::ENTER_DIRECTORY || failure.step() == Failure::EXECUTE;
  const bool is_the_nodes_fault = would_fail_any_job(failure, options_.is_shared);
  // Or an idle node would fail each job of a sweep in turn.
  if (is_the_nodes_fault ||
      (lacks_a_path && failure.error_number() != 0 && works_elsewhere(queue_, set, name))) {
    if (nodes_.note_failed_start(name, vetted_text(failure.message()), now)) {
      effects_.journal_lines.push_back(
          fmt::format("{} is set aside: {}", name, nodes_.find(name)->set_aside_for));
      note_node_change(name, now);
    }
  }
  if (is_the_nodes_fault) return excuse;
  if (run.slot() == 0 || !may_do_better_elsewhere(failure, name == submit_host(set)) ||
      record.failed_on_size() >= most_nodes_tried || std::ranges::count(record.failed_on(), name) > 0)
    return std::nullopt;
  record.add_failed_on(name);
  protocol::JobRecord waiting = record;
  waiting.set_phase(protocol::WAITING);
  if (!scheduler_.has_node_left_for(origin_of(set), queue_.ads(id.set)->ad(id.proc, waiting), now))
    return std::nullopt;
  return excuse;
}

void Controller::note_good_start(const std::string& node) {
  if (Nodes::Known* known = nodes_.find(node)) known->failed_starts_in_a_row = 0;
}

}  // namespace roost::controller
