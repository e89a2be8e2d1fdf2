#include <unistd.h>

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/values.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/dag_state.h"
#include "cli/outside.h"
#include "cli/overrun.h"
#include "cli/reports.h"
#include "cli/requests.h"
#include "cli/wording.h"
#include "client/answer.h"
#include "client/dags.h"
#include "client/nodes.h"
#include "model/codes.h"
#include "model/troubles.h"
#include "protocol/phases.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using protocol::Explanation;
using protocol::Obstacle;

/// How far a chain of dependencies is followed.
constexpr int most_links = 5;

/// What there is to say of one job.
struct Finding {
  JobId id;
  protocol::Phase phase;
  std::string sentence;
  /// A sentence for each job that it waits for, directly or through the one before.
  std::vector<std::string> chain = {};
  /// What to do next for a job that does not wait, and the command that does it.
  std::string advice = {}, command = {};
  Explanation why = {};
  std::optional<client::Answer> answer = {};
};

/// The job that best tells why a selection is not done.
JobId telling_job(Jobs& jobs, const Selection& selection) {
  const protocol::Counts counts = jobs.count(selection);
  const protocol::Range first = selection.ranges().front();
  JobId found{first.set, first.first};
  for (const protocol::Phase phase :
       {protocol::WAITING, protocol::HELD, protocol::SUSPENDED, protocol::RUNNING, protocol::CANCELLING,
        protocol::FAILED, protocol::CANCELLED}) {
    if (count_of(counts, phase) == 0) continue;
    const auto goes_on = [&](JobId id, const protocol::JobRecord& record) {
      if (record.phase() == phase) found = id;
      return record.phase() != phase;
    };
    if (protocol::is_finished(phase)) {
      jobs.for_each(selection, goes_on);
    } else {  // The queue alone, since a large set's history is slow to go through.
      client::for_each_stretch(
          jobs.pool(), client::Listing::queue, selection.message(),
          [&](const protocol::Stretch& some) { return goes_on(protocol::first_job(some), some.record()); });
    }
    break;
  }
  return found;
}

/// Twice what it had, if the job is held for having passed its time limit.
std::optional<std::chrono::seconds> longer_limit(const protocol::JobRecord& record) {
  const HoldCode code{record.hold().code()};
  if (code != HoldCode::run_limit_exceeded && code != HoldCode::execute_limit_exceeded) return std::nullopt;
  const launch::Limits& limits = record.run().limits();
  return std::chrono::seconds{
      2 * (code == HoldCode::run_limit_exceeded ? limits.run_ms() : limits.execute_ms()) / 1000};
}

bool may_release_itself(const Job& job) {
  const classad::Expr* policy = job.ad.find("PeriodicRelease");
  return policy != nullptr && policy->literal() == nullptr &&
         HoldCode{job.record.hold().code()} != HoldCode::user_request;
}

/// The job whose fate has cancelled this one. A retry without it would only be cancelled again.
std::optional<std::string_view> failed_dependency(std::string_view reason) {
  constexpr std::string_view start = "its dependency ";
  if (!reason.starts_with(start) || reason.find("was cancelled") == std::string_view::npos)
    return std::nullopt;
  reason.remove_prefix(start.size());
  const std::string_view id = reason.substr(0, reason.find(' '));
  return parse_job_pattern(id) ? std::optional{id} : std::nullopt;
}

Finding from_record(const Job& job, const std::string& warning, Time now) {
  const protocol::JobRecord& record = job.record;
  const std::string id = to_string(job.id), reason = recorded_reason(record);
  const std::string time = format_elapsed(run_time(record, now));
  const std::string nodes = client::list_of_names(ads::nodes_of(record));
  Finding found{job.id, record.phase()};
  const auto say = [&](const std::string& what, const char* advice = "", std::string_view command = {}) {
    found.sentence = text::printable(fmt::format("Job {} {}{}{}{}", id, what, reason.empty() ? "" : ": ",
                                                 reason, reason.ends_with('.') ? "" : "."));
    found.advice = advice;
    if (!command.empty()) found.command = fmt::format("{} {}", command, id);
  };
  switch (record.phase()) {
    case protocol::WAITING: say("is about to start"); break;
    case protocol::RUNNING:
      say(fmt::format("is running on {}, and has run for {}{}{}", nodes, time,
                      record.starts() > 1 ? fmt::format(" in {} starts", record.starts()) : "",
                      warning.empty() ? "" : "; " + warning));
      break;
    case protocol::SUSPENDED: say("is suspended on " + nodes, "To let it go on", "condor_continue"); break;
    case protocol::HELD:
      say(may_release_itself(job) ? "is held until it is released, or its periodic_release is true"
                                  : "is held until it is released",
          "To release it", "roost release");
      if (const auto limit = longer_limit(record)) {
        found.advice = "To give it longer, and release it";
        found.command = fmt::format("roost release --time {} {}", text::format_duration(*limit), id);
      } else if (const auto overrun = overrun_of(record); overrun && !overrun->next_request.empty()) {
        found.advice = "To give it more, and release it";
        found.command = overrun->command(job.id);
      } else if (overrun && reason.find(most_memory_in_pool) != std::string::npos) {
        found.advice =
            "It would be held again unless it needs less, or the pool has more. To see what it used";
        found.command = "roost report " + id;
      }
      break;
    case protocol::CANCELLING: say("is being cancelled", "To kill it at once", "roost cancel --force"); break;
    case protocol::CANCELLED:
      if (const auto dependency = failed_dependency(reason)) {
        say("was cancelled", "To queue both again", fmt::format("roost retry --cancelled {}", *dependency));
      } else {
        say("was cancelled", "To queue it again", "roost retry --cancelled");
      }
      break;
    case protocol::FAILED: say("failed after " + time, "To see its output", "roost logs"); break;
    default: say("succeeded after " + time);
  }
  return found;
}

Finding examine(Jobs& jobs, const Selection& selection, int links_left = most_links);

/// A driver runs for as long as its DAG does, so the answer lies with the nodes.
void look_into_dag(Jobs& jobs, const protocol::SetInfo& driver, Finding& found, int links_left) {
  constexpr std::size_t most_failures = 3;
  if (const std::optional<DagState> state = DagState::if_known(jobs, driver)) {
    const std::vector<dag::Node>& nodes = state->dag().nodes;
    found.sentence += fmt::format(" It is a DAG of {}: {}.", text::counted(nodes.size(), "node"),
                                  state->counts().describe());
    for (dag::NodeIndex node = 0; node < nodes.size() && found.chain.size() < most_failures; ++node) {
      if (state->state(node) == NodeState::failed)
        found.chain.push_back(
            text::printable(fmt::format("Node {} failed: {}.", nodes[node].name, state->reason(node))));
    }
    if (found.phase == protocol::FAILED && !found.chain.empty()) {
      found.advice = "To see their output";
      found.command = "roost logs --failed " + set_id(driver);
    }
  }
  const NodeJobs queued{jobs.pool(), driver.id()};
  if (queued.selection.empty() || links_left == 0) return;
  const Finding next = examine(jobs, queued.selection, links_left - 1);
  const std::string node = ads::string_of(jobs.fetch(next.id).ad, "DAGNodeName");
  found.chain.push_back(fmt::format("Node {}: {}", text::printable(node), next.sentence));
  if (found.phase != protocol::RUNNING || next.phase == protocol::RUNNING) return;
  found.advice = next.answer ? "For the details" : next.advice;
  found.command = next.answer ? "roost why " + to_string(next.id) : next.command;
}

Finding examine(Jobs& jobs, const Selection& selection, int links_left) {
  const JobId id = telling_job(jobs, selection);
  const protocol::Explanations reply = jobs.pool().explain(to_message({id.set, id.proc, id.proc + 1}), true);
  if (reply.jobs().empty()) {
    const Job job = jobs.fetch(id);
    Finding found = from_record(job, jobs.warning(job.record), client::time_in(jobs.pool_info()));
    if (!jobs.pool().caller().speaks_for(selection.sets().at(id.set))) found.command.clear();
    if (client::is_dag_driver(job.set)) look_into_dag(jobs, job.set, found, links_left);
    return found;
  }

  Finding found{.id = id, .phase = protocol::WAITING, .why = reply.jobs(0)};
  found.sentence =
      found.answer.emplace(found.why, jobs.pool_info(), client::time_in(jobs.pool_info())).sentence;
  if (const protocol::SetInfo& set = selection.sets().at(id.set); !jobs.pool().caller().speaks_for(set))
    found.answer->editor = text::printable(set.owner());
  if (found.why.obstacle().kind() == Obstacle::DEPENDENCY && links_left > 0) {
    const std::string_view awaited = found.why.obstacle().subject();
    Finding next = examine(jobs, Selection::named(jobs.pool(), {&awaited, 1}), links_left - 1);
    found.chain = std::move(next.chain);
    found.chain.insert(found.chain.begin(), next.sentence);
  }
  if (const std::string setback = setback_of(jobs.fetch(id).record); !setback.empty())
    found.chain.push_back(fmt::format("It {}.", setback));
  return found;
}

void print(term::Output& out, const Finding& found) {
  out.line(out.paint(term::Style::bold, found.sentence));
  if (!found.chain.empty()) out.line();
  for (const std::string& sentence : found.chain) out.line("  " + sentence);
  if (found.answer) {
    for (const std::string& line : found.answer->details()) out.line(line);
  } else if (!found.command.empty()) {
    out.line(fmt::format("\n{}:\n  {}", found.advice, found.command));
  }
}

Json obstacle_json(const Obstacle& obstacle) {
  if (obstacle.kind() == Obstacle::NONE) return {};
  const bool is_cap = obstacle.kind() == Obstacle::CAP;
  const std::string& resource = is_cap ? obstacle.cap().resource() : obstacle.subject();
  // Of unfit cards, the amounts are numbers of cards whatever the subject.
  const std::string_view unit =
      obstacle.kind() == Obstacle::UNFIT_CARDS ? std::string_view{"GPUs"} : resource;
  const auto amount = [&](double number) {
    return obstacle.wanted() == 0 ? Json{} : amount_json(unit, number);
  };
  return Json::object({{"kind", text::lower(Obstacle::Kind_Name(obstacle.kind()))},
                       {"subject", Json::unless_empty(resource.empty() ? obstacle.cap().name() : resource)},
                       {"wanted", amount(obstacle.wanted())},
                       {"available", amount(obstacle.available())}});
}

Json finding_json(const Finding& found, const protocol::Counts& counts) {
  const Explanation& why = found.why;
  const std::string& resource =
      why.obstacle().has_cap() ? why.obstacle().cap().resource() : why.obstacle().subject();
  std::vector<Json> holders, outsiders, nodes, outlets;
  for (const protocol::Outsider& process : why.outsiders()) outsiders.push_back(outsider_json(process));
  for (const Explanation::Holder& holder : why.holders()) {
    holders.push_back(
        Json::object({{"owner", holder.owner()},
                      {"jobs", holder.jobs()},
                      {"amount", holder.amount() * static_cast<double>(base_amount(resource, 1))},
                      {"largest", to_string({holder.set(), holder.proc()})}}));
  }
  Json remedy, clause;
  std::string advice = found.advice, command = found.command;
  if (const auto& answer = found.answer) {
    for (int row = 0; const auto& [count, reason, example] : answer->nodes) {
      nodes.push_back(Json::object({{"count", count},
                                    {"reason", reason},
                                    {"example", example},
                                    {"obstacle", obstacle_json(why.tallies(row++).obstacle())}}));
    }
    for (const auto& [name, reason, would_take] : answer->outlets) {
      outlets.push_back(
          Json::object({{"name", name}, {"would_take", Json::boolean(would_take)}, {"reason", reason}}));
    }
    advice = answer->advice;
    command = answer->advice_command;
    clause = Json::unless_empty(answer->failing_clause);
    if (!answer->remedy.empty())
      remedy = Json::object({{"change", answer->remedy}, {"command", answer->remedy_command}});
  }
  return Json::object(
      {{"id", to_string(found.id)},
       {"state", state_name(found.phase)},
       {"sentence", found.sentence},
       {"obstacle", obstacle_json(why.obstacle())},
       {"never", Json::boolean(why.never())},
       {"has_reservation", Json::boolean(why.has_reservation())},
       {"holders", Json::array(holders)},
       {"outsiders", Json::array(outsiders)},
       {"outsiders_ignored_at", Json::time(why.outsiders_ignored_at())},
       {"jobs_ahead", why.starts_before()},
       {"expected_start", Json::time(why.expected_start())},
       {"is_guess", Json::boolean(why.is_guess())},
       {"nodes", Json::array(nodes)},
       {"may_overflow", Json::boolean(why.may_overflow())},
       {"overflow", Json::array(outlets)},
       {"failing_clause", clause},
       {"remedy", remedy},
       {"advice", command.empty() ? Json{} : Json::object({{"change", advice}, {"command", command}})},
       {"waits_for", Json::array({found.chain.begin(), found.chain.end()})},
       {"counts", counts_json(counts)}});
}

/// The caller's latest set with a job that waits or is held, or else the latest of all.
Selection likeliest_set(client::Pool& pool) {
  const protocol::Sets queued = pool.queued_sets(pool.caller().name);
  const auto found = std::find_if(
      queued.sets().rbegin(), queued.sets().rend(),
      [](const protocol::SetInfo& set) { return set.counts().waiting() + set.counts().held() > 0; });
  return found == queued.sets().rend() ? Selection::latest(pool) : Selection::of({&*found, 1});
}

int why(const Arguments& arguments) {
  const auto& ids = arguments.operands();
  if (ids.size() > 1) throw arguments.misuse("name one job or set; `roost queue` gives the reasons of many");
  client::Pool pool;
  const Selection selection = ids.empty() ? likeliest_set(pool) : Selection::named(pool, ids);
  if (selection.empty()) throw no_jobs_yet(pool);

  Jobs jobs{pool};
  if (jobs.count(selection).waiting() > 0) jobs.look();
  const Finding found = examine(jobs, selection);
  const protocol::Counts counts = jobs.count(selection);
  term::Output out{STDOUT_FILENO};
  if (arguments.has("json")) {
    out.line(finding_json(found, counts).text());
  } else {
    print(out, found);
    if (total(counts) > 1) {
      out.line(fmt::format("\nIt is one of {} in {}: {}.", text::counted(total(counts), "job"),
                           selection.ids(), describe(counts, out.display())));
    }
  }
  out.flush();
  return 0;
}

constexpr Flag flags[] = {json_flag};

constexpr Example examples[] = {
    {"roost why", "Your latest set that has a job waiting or held"},
    {"roost why 12.3", "One job"},
    {"roost why --json 12.3 | jq -r .expected_start", "When it should start, for a script"},
};

}  // namespace

Json public_why_json(Jobs& jobs, const Selection& selection) {
  Finding found = examine(jobs, selection);
  for (protocol::Outsider& process : *found.why.mutable_outsiders()) process.clear_arguments();
  return finding_json(found, jobs.count(selection));
}

constexpr Command why_command{
    .name = "why",
    .elsewhere = "explain analyze analyse diagnose checkjob showstart",
    .summary = "Say why a job waits, when it should start, and what would start it now",
    .operands = "[ID]",
    .description =
        "The first line says what is short, which job or outside process holds it, and when the job should "
        "start if nothing else is submitted. Below it come the nodes by their reasons, and the smallest "
        "change that starts the job now.\n"
        "For a set, it answers for the first job that waits; if none does, for the first that is held, runs "
        "or did not succeed.",
    .flags = flags,
    .examples = examples,
    .run = why,
};

}  // namespace roost::cli
