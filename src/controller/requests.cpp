// The controller's dealings with clients. It trusts nothing that they send.
#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "controller/controller.h"
#include "controller/needs.h"
#include "controller/privacy.h"
#include "controller/queue_page.h"
#include "controller/shorten.h"
#include "protocol/pages.h"
#include "submit/occasions.h"
#include "text/printable.h"

namespace roost::controller {
namespace {

using protocol::Act;
using protocol::Range;
using protocol::Request;
using protocol::Stretch;

constexpr std::size_t page_edit_bytes = 4 << 20;
constexpr std::size_t longest_key = 64;
constexpr std::size_t longest_drain_reason = 500;

std::uint64_t to_cursor(JobId id) { return std::uint64_t{id.set} << 32 | id.proc; }
JobId from_cursor(std::uint64_t cursor) {
  return {static_cast<SetId>(cursor >> 32), static_cast<std::uint32_t>(cursor)};
}

/// Whether it may help a full disk.
bool is_relief(const Request& request) {
  const Act::Verb verb = request.act().verb();
  return request.has_set_drain() ||
         (request.has_act() && (verb == Act::CANCEL || verb == Act::KILL || verb == Act::HOLD));
}

}  // namespace

protocol::Reply& Controller::answer(Caller caller) {
  return effects_.answers.emplace_back(Answer{caller}).reply;
}

void Controller::on_request(Caller caller, const Asker& asker, Request request, Time now) {
  const bool needs_store = (request.has_list_sets() && !asks_for_children(request.list_sets())) ||
                           request.has_list_runs() || request.has_get_submissions() ||
                           request.has_get_usage() || request.has_get_traces() ||
                           request.list_jobs().finished() || request.act().verb() == Act::RETRY;
  protocol::Reply reply;
  try {
    require_voice(asker);
    if (request.has_act() || request.has_set_drain() || request.accounting().reset_usage())
      require_writable(is_relief(request));
    if (needs_store) return effects_.lookups.push_back({caller, asker, std::move(request)});
    switch (request.kind_case()) {
      case Request::kSubmit: return submit(caller, asker, std::move(*request.mutable_submit()), now);
      case Request::kExplain:
        return questions_.of(asker.name).push_back({caller, std::move(*request.mutable_explain())});
      case Request::kWatch: return watches_.add(caller, request.watch(), now);
      case Request::kFollow: return follow(caller, asker, request.follow().set());
      case Request::kLookAtPool:
      case Request::kDescribePool: *reply.mutable_pool() = describe(asker, now); break;
      case Request::kGlance: *reply.mutable_glance() = glance(asker, now); break;
      case Request::kListQueue: *reply.mutable_queue() = page_of(queue_, asker, request.list_queue()); break;
      case Request::kListSets: *reply.mutable_sets() = children_in(queue_, request.list_sets()); break;
      case Request::kListJobs: *reply.mutable_jobs() = list_queue(asker, request.list_jobs()); break;
      case Request::kAct:
        return begin_errand({caller, asker, plan_act(asker, std::move(*request.mutable_act()))}, now);
      case Request::kAccounting: *reply.mutable_accounts() = account(asker, request.accounting(), now); break;
      case Request::kSetDrain:
        set_drain(asker, request.set_drain(), now);
        *reply.mutable_pool() = describe(asker, now);
        break;
      case Request::kInvite: *reply.mutable_invited() = invite(asker, request.invite(), now); break;
      case Request::kGiveUpNodes:
        give_up_nodes(asker, request.give_up_nodes(), now);
        *reply.mutable_pool() = describe(asker, now);
        break;
      case Request::kChangeOutlet:
        *reply.mutable_overflow() = change_outlet(asker, request.change_outlet(), now);
        break;
      case Request::kListOutlets: *reply.mutable_overflow() = list_outlets(asker, true, now); break;
      default:
        reply.set_error(fmt::format("the running daemon is older than this command. {} lets a new one start.",
                                    options_.is_shared ? "`sudo systemctl restart roost`" : "`roost stop`"));
    }
  } catch (const Refusal& refusal) {
    reply.set_error(refusal.what());
  }
  answer(caller) = std::move(reply);
}

Stretch Controller::as_seen_by(const Asker& asker, Stretch jobs) const {
  if (!asker.speaks_for(queue_.find_set(jobs.set())->owner())) hide_environment(*jobs.mutable_record());
  return jobs;
}

void Controller::require_administrator(const Asker& asker, std::string_view deed) const {
  if (asker.is_administrator) return;
  throw Refusal{
      fmt::format("only root and the members of the group {} may {}", options_.policy.admin_group(), deed)};
}

void Controller::require_writable(bool is_relief) const {
  if (options_.trouble.empty() || (is_relief && options_.has_ballast)) return;
  throw Refusal{
      fmt::format("{}, so nothing can be submitted or changed{}. Running jobs carry on, and the pool resumes "
                  "by itself once there is room.",
                  options_.trouble, options_.has_ballast ? ", though jobs can be cancelled or held" : "")};
}

void Controller::set_drain(const Asker& asker, const protocol::SetDrain& request, Time now) {
  require_administrator(asker, request.has_note() ? "set a machine's note" : "drain or resume a machine");
  if (std::max(request.reason().size(), request.note().size()) > longest_drain_reason) {
    throw Refusal{fmt::format("a {} may have {} bytes at most", request.has_note() ? "note" : "reason",
                              longest_drain_reason)};
  }
  std::set<std::string> named;
  for (const std::string& name : request.nodes()) {
    if (!nodes_.is_expected(name))
      throw Refusal{fmt::format("the pool has no machine '{}'", text::printable(name))};
    named.insert(name);
  }
  if (request.nodes().empty()) {
    for (const auto& [name, node] : nodes_.all()) named.insert(name);
  }
  protocol::Drain drain;
  drain.set_reason(request.reason());
  drain.set_by(asker.name);
  drain.set_since(to_millis(now));
  for (const std::string& name : named) {
    if (request.has_note()) {
      nodes_.set_note(name, request.note());
      continue;
    }
    drain.set_node(name);
    request.drains() ? nodes_.drain(drain) : nodes_.resume(name);
    effects_.journal_lines.push_back(
        text::printable(fmt::format("{} {} {}{}{}", asker.name, request.drains() ? "drained" : "resumed",
                                    name, request.reason().empty() ? "" : ": ", request.reason())));
  }
  effects_.changes.drains = nodes_.drains();
  renew_scheduler(now);
}

protocol::SchedulerMemory Controller::account(const Asker& asker, const protocol::Accounting& request,
                                              Time now) {
  protocol::SchedulerMemory remembered = scheduler_.remember(now);
  if (!request.reset_usage()) return remembered;
  require_administrator(asker, "reset anyone's usage");
  for (protocol::Account& account : *remembered.mutable_accounts()) {
    if (!request.name().empty() && account.name() != request.name()) continue;
    account.clear_usage();
    account.clear_core_hours();
    account.clear_first_used_at();
  }
  effects_.journal_lines.push_back(
      text::printable(fmt::format("{} reset the usage of {}", asker.name,
                                  request.name().empty() ? "everyone" : shorten(request.name()))));
  renew_scheduler(remembered, now);
  memory_due_ = now;
  return remembered;
}

protocol::JobPage Controller::list_queue(const Asker& asker, const protocol::ListJobs& request) const {
  const protocol::RangeSet selected{request.selection()};
  const auto [lowest, highest] = selected.bounds();
  const JobId from = std::max(from_cursor(request.cursor()), JobId{lowest, 0});
  protocol::JobPage page;
  std::size_t edit_bytes = 0;
  queue_.for_each(from, [&, last = highest](const Stretch& jobs) {
    if (jobs.set() > last) return false;
    if (request.has_phase() && jobs.record().phase() != request.phase()) return true;
    for (const Range& part : selected.overlap(protocol::range_of(jobs))) {
      if (JobId{part.set, part.end} <= from) continue;  // An earlier page ended within this stretch.
      if (page.stretches_size() >= protocol::stretches_per_page(request.limit()) ||
          edit_bytes >= page_edit_bytes) {
        page.set_cursor(to_cursor({part.set, part.first}));
        return false;
      }
      edit_bytes += bytes_of(jobs.record());
      *page.add_stretches() = as_seen_by(asker, protocol::clip(jobs, part));
    }
    return true;
  });
  return page;
}

void Controller::follow(Caller caller, const Asker& asker, SetId set) {
  const protocol::SetInfo* found = queue_.find_set(set);
  if (found == nullptr || !asker.speaks_for(found->owner()))
    throw Refusal{fmt::format("{} has no set {} in the queue", text::printable(asker.name), set)};
  followers_.ask(caller, set);
}

void Controller::submit(Caller caller, const Asker& asker, protocol::Submit request, Time now) {
  if (!asker.may_run_jobs) {
    throw Refusal{
        fmt::format("{0} is a system account, and those may not run jobs. Submit as an ordinary user, or put "
                    "`ALLOW_SYSTEM_ACCOUNTS = {0}` in roost.conf and run `roost reconfigure`.",
                    asker.name)};
  }
  std::string key = request.key().substr(0, longest_key);
  begin_errand({caller, asker, Submitting{std::move(request), std::move(key)}}, now);
}

bool Controller::go_on(Caller caller, const Asker& asker, Submitting& submitting, Time now) {
  if (!submitting.admission) {
    if (const std::vector<SetId> earlier = keys_.sets_of(submitting.key); !earlier.empty()) {
      Lookup& lookup = effects_.lookups.emplace_back(Lookup{caller, asker});
      lookup.request.mutable_list_sets()->mutable_ids()->Add(earlier.begin(), earlier.end());
      return false;
    }
    require_writable();
    protocol::SetInfo first;
    first.set_id(counters_.next_set);
    first.set_owner(asker.name);
    first.set_host(asker.node.empty() ? options_.host : asker.node);
    first.set_submitted_at(to_millis(now));
    counters_.next_set =
        submitting.admission
            .emplace(std::move(submitting.request), std::move(first), log_writer(asker.node, asker.name))
            .ids()
            .second;
  }
  Admission& admission = *submitting.admission;
  if (!admission.is_done()) admission.go_on();
  require_room_for(asker.name, admission.load());
  if (!admission.is_done()) return true;
  for (const Admitted& admitted : admission.sets()) require_parent(admitted.set.info);

  Answer accepted{caller, {}, outbox_.append(admission.take_log_entries())};
  effects_.changes.needs.merge(admission.take_needs());
  protocol::Sets& sets = *accepted.reply.mutable_sets();
  for (Admitted& admitted : admission.take_sets()) {
    const SetId id = admitted.set.info.id();
    enqueue(std::move(admitted), submitting.key, now);
    *sets.add_sets() = *queue_.find_set(id);
  }
  effects_.answers.push_back(std::move(accepted));
  return false;
}

void Controller::enqueue(Admitted admitted, const std::string& key, Time now) {
  const Range all{admitted.set.info.id(), 0, admitted.set.info.job_count()};
  const store::SubmitKey keyed{key, all.set};
  keys_.remember(keyed);
  settled_.note_change(all.set);
  effects_.changes.submissions.push_back({keyed, admitted.set.submission});
  if (admitted.may_have_policies) patrol_.add(admitted.set.info.owner(), all.set, now);
  const bool may_ask_for_notices = roost::submit::mentions_notices(*admitted.set.submission);
  queue_.open_set(std::move(admitted.set), std::move(admitted.ads));
  for (Stretch& jobs : admitted.stretches) {
    if (jobs.record().phase() != protocol::WAITING) followers_.note(*queue_.find_set(all.set), jobs);
    queue_.add(std::move(jobs));
  }
  if (may_ask_for_notices) {
    Stretch whole;
    whole.set_set(all.set);
    whole.set_count(all.end);
    notices_.consider(whole);
  }
  waiting_.look_again_at({&all, 1});
  watches_.note_change(all);
}

}  // namespace roost::controller
