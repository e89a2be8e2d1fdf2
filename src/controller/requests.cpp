// The controller's dealings with clients. It trusts nothing that they send.
#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "controller/commands.h"
#include "controller/controller.h"
#include "controller/limits.h"
#include "model/version.h"
#include "protocol/phases.h"
#include "text/printable.h"

namespace roost::controller {
namespace {

using protocol::Act;
using protocol::Range;
using protocol::Request;
using protocol::Stretch;

constexpr int page_stretches = 2000;
constexpr std::size_t longest_key = 64;

void check_edits(const Act& request) {
  for (const protocol::Attribute& edit : request.edits()) {
    const std::string name = text::printable(edit.name());
    if (!classad::is_plain_name(edit.name()))
      throw std::runtime_error{fmt::format("'{}' is not an attribute's name", name)};
    if (ads::is_read_only(edit.name())) throw std::runtime_error{fmt::format("{} cannot be edited", name)};
    classad::parse(edit.expression());
  }
}

bool is_wanted(const Act& request, protocol::Phase phase) {
  if (request.only_phases().empty()) return request.verb() != Act::RETRY || phase == protocol::FAILED;
  return std::ranges::count(request.only_phases(), phase) > 0;
}

std::uint64_t to_cursor(JobId id) { return std::uint64_t{id.set} << 32 | id.proc; }
JobId from_cursor(std::uint64_t cursor) {
  return {static_cast<SetId>(cursor >> 32), static_cast<std::uint32_t>(cursor)};
}

}  // namespace

protocol::Reply& Controller::answer(Caller caller) {
  return effects_.answers.emplace_back(Answer{caller}).reply;
}

void Controller::on_request(Caller caller, const std::string& user, Request request, Time now) {
  const bool needs_store = request.has_list_sets() || request.has_get_submissions() ||
                           request.list_jobs().finished() || request.act().verb() == Act::RETRY;
  if (needs_store) return effects_.lookups.push_back({caller, std::move(request)});
  switch (request.kind_case()) {
    case Request::kDescribePool: *answer(caller).mutable_pool() = describe(); return;
    case Request::kListJobs: *answer(caller).mutable_jobs() = list_queue(request.list_jobs()); return;
    case Request::kSubmit: return submit(caller, user, std::move(*request.mutable_submit()), now);
    case Request::kAct: return act(caller, request.act(), now);
    case Request::kExplain: unexplained_.emplace_back(caller, request.explain()); return;
    case Request::kAccounting:
      *answer(caller).mutable_accounts() = account(request.accounting(), now);
      return;
    case Request::kWatch: return watches_.add(caller, request.watch(), now);
    default:
      answer(caller).set_error(
          "the running daemon is older than this command. `roost stop` lets a new one start.");
  }
}

protocol::PoolInfo Controller::describe() const {
  protocol::PoolInfo pool;
  std::map<std::string, protocol::PoolInfo::NodeStatus*> listed;
  for (const auto& [name, node] : nodes_)
    *(listed[name] = pool.add_nodes())->mutable_node() = node.description;
  for (const JobId id : live_runs_.jobs()) {
    Stretch job = queue_.job(id);
    const auto status = listed.find(job.record().run().node());
    if (status != listed.end() && job.record().run().slot() != 0)
      *status->second->add_runs() = std::move(job);
  }
  *pool.mutable_policy() = options_.policy;
  *pool.mutable_counts() = queue_.counts();
  pool.set_next_set(counters_.next_set);
  pool.set_host(options_.host);
  pool.set_owner(options_.owner.name);
  pool.set_version(std::string{version()});
  pool.set_pid(options_.pid);
  return pool;
}

protocol::SchedulerMemory Controller::account(const protocol::Accounting& request, Time now) {
  protocol::SchedulerMemory remembered = scheduler_.remember(now);
  if (!request.reset_usage()) return remembered;
  for (protocol::Account& account : *remembered.mutable_accounts()) {
    if (!request.name().empty() && account.name() != request.name()) continue;
    account.clear_usage();
    account.clear_core_hours();
    account.clear_first_used_at();
  }
  renew_scheduler(remembered, now);
  memory_due_ = now;
  return remembered;
}

protocol::JobPage Controller::list_queue(const protocol::ListJobs& request) const {
  const protocol::RangeSet selected{request.selection()};
  const auto [lowest, highest] = selected.bounds();
  const JobId from = std::max(from_cursor(request.cursor()), JobId{lowest, 0});
  protocol::JobPage page;
  queue_.for_each(from, [&, last = highest](const Stretch& jobs) {
    if (jobs.set() > last) return false;
    if (page.stretches_size() >= page_stretches) {
      page.set_cursor(to_cursor(protocol::first_job(jobs)));
      return false;
    }
    for (const Range& part : selected.overlap(protocol::range_of(jobs)))
      *page.add_stretches() = protocol::clip(jobs, part);
    return true;
  });
  return page;
}

void Controller::submit(Caller caller, const std::string& user, protocol::Submit request, Time now) {
  const std::string key = request.key().substr(0, longest_key);
  if (const std::vector<SetId> earlier = keys_.sets_of(key); !earlier.empty()) {
    Lookup& lookup = effects_.lookups.emplace_back(Lookup{caller});
    return lookup.request.mutable_list_sets()->mutable_ids()->Add(earlier.begin(), earlier.end());
  }

  protocol::SetInfo first;
  first.set_id(counters_.next_set);
  first.set_owner(user);
  first.set_host(options_.host);
  first.set_submitted_at(to_millis(now));
  std::vector<Admitted> sets;
  try {
    sets = admit(std::move(request), std::move(first));
  } catch (const std::exception& error) {
    return answer(caller).set_error(error.what());
  }

  Answer accepted{caller};
  accepted.reply.mutable_sets();
  for (Admitted& admitted : sets) {
    const store::SubmitKey keyed{key, counters_.next_set++};
    keys_.remember(keyed);
    effects_.changes.submissions.push_back({keyed, admitted.set.submission});
    queue_.open_set(std::move(admitted.set));
    for (Stretch& jobs : admitted.stretches) enqueue(std::move(jobs), accepted.log_entries, now);
    *accepted.reply.mutable_sets()->add_sets() = *queue_.find_set(keyed.set);
  }
  effects_.answers.push_back(std::move(accepted));
}

void Controller::enqueue(Stretch jobs, std::vector<std::uint64_t>& log_entries, Time now) {
  const auto ads = queue_.ads(jobs.set());
  Change change{std::move(jobs), now};
  change.log(now).mutable_submitted();
  const std::vector<std::uint64_t> entries = outbox_.add(*ads, change.jobs, change.events, options_.host);
  log_entries.insert(log_entries.end(), entries.begin(), entries.end());
  waiting_.note(change.jobs);
  patrol_.consider(*ads, change.jobs, now);
  queue_.add(std::move(change.jobs));
}

void Controller::act(Caller caller, const Act& request, Time now) {
  try {
    check_edits(request);
  } catch (const std::exception& error) {
    return answer(caller).set_error(error.what());
  }
  protocol::Acted acted;
  const auto act_on = [&](const Range& range, protocol::Acted::Result& result) {
    for (Stretch& jobs : queue_.select(range)) {
      const std::uint32_t count = jobs.count();
      Change change{std::move(jobs), now};
      if (is_wanted(request, change.phase()) && carry_out(request, change)) {
        result.set_changed(result.changed() + count);
        apply(std::move(change));
      } else {
        result.set_in_wrong_phase(result.in_wrong_phase() + count);
      }
    }
  };
  for (const protocol::JobRange& range : request.selection().ranges())
    act_on(protocol::range_of(range), *acted.add_results());
  if (request.selection().ranges().empty()) {
    protocol::Acted::Result& result = *acted.add_results();
    for (const Range& range : queue_.everything()) act_on(range, result);
  }
  *answer(caller).mutable_acted() = std::move(acted);
}

bool Controller::carry_out(const Act& request, Change& change) {
  const std::string reason = fmt::format("{} (by user {})", request.reason(), options_.owner.name);
  const auto running_job = [&] {
    if (!protocol::has_live_run(change.record())) return classad::Ad{};
    return queue_.ads(change.jobs.set())->ad(change.jobs.first(), change.record());
  };
  switch (request.verb()) {
    case Act::CANCEL: return cancel(change, reason, {.signal = signal_in(running_job(), "RemoveKillSig")});
    case Act::KILL: return cancel(change, reason, {.at_once = true});
    case Act::HOLD:
      return hold(change, make_hold(HoldCode::user_request, reason, request.hold_subcode()),
                  {.signal = signal_in(running_job(), "HoldKillSig")});
    case Act::RELEASE: return release(change, reason);
    case Act::SUSPEND: return suspend(change);
    case Act::CONTINUE: return resume(change);
    case Act::EDIT:
      edit(change, request.edits());
      if (protocol::has_live_run(change.record())) {
        *change.run().mutable_limits() = limits_for(running_job(), change.jobs);
        scheduler_.note_limit(protocol::first_job(change.jobs), running_job());
        order_time_limits(change);
      }
      break;
    case Act::RETRY:
      if (!retry(change)) return false;
      break;
    default: return false;
  }
  patrol_.consider(*queue_.ads(change.jobs.set()), change.jobs, change.now);
  return true;
}

void Controller::on_recalled(Caller caller, const Act& request, std::span<const store::Recalled> recalled,
                             Time now) {
  if (queue_.has_recalled()) {
    // Another retry has just taken rows out of the history, perhaps these. So we look again after that
    // commit.
    *effects_.lookups.emplace_back(Lookup{caller}).request.mutable_act() = request;
    return;
  }
  const protocol::RangeSet selected{request.selection()};
  for (const auto& [set, rows] : recalled) {
    for (const store::Recalled::Row& row : rows) {
      const std::vector<Range> parts = selected.overlap(protocol::range_of(row.stretch));
      if (!parts.empty() && is_wanted(request, row.stretch.record().phase())) queue_.recall(set, row, parts);
    }
  }
  act(caller, request, now);
}

}  // namespace roost::controller
