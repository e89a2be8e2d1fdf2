#include "dialects/condor/actions.h"

#include <cstdio>
#include <map>

#include <fmt/core.h>

#include "dialects/condor/matches.h"
#include "dialects/condor/pool_flags.h"
#include "dialects/condor/table.h"
#include "term/output.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

using protocol::Act;
using protocol::Phase;
using Words = std::span<const std::string_view>;

constexpr auto common_flags =
    joined(std::to_array<Flag>({
               {"constraint", 1, "<expr>", "The jobs for which it is true"},
               {"all", 1, "", "All of your jobs; for an administrator, everyone's"},
               {"totals", 1, "", "Also print how many jobs were changed"},
               unsupported("long", 1, "roost has no result ad; -totals gives the counts"),
           }),
           pool_flags);
constexpr auto release_flags =
    joined(common_flags, std::array{Flag{"reason", 1, "<text>", "Record this as the reason"}});
constexpr auto hold_flags =
    joined(release_flags, std::array{Flag{"subcode", 1, "<number>", "Set HoldReasonSubCode"}});
constexpr auto remove_flags = joined(
    release_flags, std::array{Flag{"forcex", 1, "", "Kill jobs that were removed and have not yet stopped"}});

constexpr std::string_view synopsis =
    "[options] <cluster>[.<proc>]... | <user>... | -constraint <expr> | -all";

struct Action {
  Act::Verb verb;
  std::string_view infinitive;
  std::string_view participle;
  std::string_view complaint;  ///< About a job to which it does not apply.
};

constexpr Action removal{Act::CANCEL, "remove", "marked for removal", "already marked for removal"};
constexpr Action forced_removal{Act::KILL, "remove", "removed locally (remote state unknown)",
                                "not in `X' state to be forcibly removed"};
constexpr Action hold{Act::HOLD, "hold", "held", "already held"};
constexpr Action release{Act::RELEASE, "release", "released", "not held to be released"};
constexpr Action suspension{Act::SUSPEND, "suspend", "suspended", "not running to be suspended"};
constexpr Action continuation{Act::CONTINUE, "continue", "continued", "not running to be continued"};

bool applies(Act::Verb verb, Phase phase) {
  switch (verb) {
    case Act::CANCEL: return phase != protocol::CANCELLING;
    case Act::KILL: return phase == protocol::CANCELLING;
    case Act::HOLD:
      return phase == protocol::WAITING || phase == protocol::RUNNING || phase == protocol::SUSPENDED;
    case Act::RELEASE: return phase == protocol::HELD;
    case Act::SUSPEND: return phase == protocol::RUNNING;
    default: return phase == protocol::SUSPENDED;
  }
}

/// Carries out one command line, and collects what it has to say.
class Actor {
 public:
  Actor(const Action& action, Act request) : action_{action}, request_{std::move(request)} {}

  void act_on_all() {
    request_.set_all_users(pool_.caller().is_administrator);
    report_many("", act({}, request_).results(0).changed(), own_jobs({}));
  }

  /// One request serves them all, so no job that is named can start in the room that another leaves.
  void act_on_ids(std::span<const JobPattern> ids) {
    const protocol::Acted acted = act(client::select(ids), request_);
    for (int i = 0; const JobPattern& id : ids) {
      const protocol::Acted::Result& result = acted.results(i++);
      const std::uint32_t changed = result.changed();
      if (result.not_permitted() > 0) {
        report_denial(id, result.not_permitted());
      } else if (id.proc) {
        report_job({id.set, *id.proc}, changed > 0);
      } else {
        report_cluster(id.set, changed);
      }
    }
  }

  /// A job may change phase between the listing and the request, and perhaps match no longer. The request
  /// leaves such a job alone, and the next round judges it afresh.
  void act_on_matches(const JobFilter& asked_for, std::string_view description) {
    const JobFilter filter = own_jobs(asked_for);
    constexpr int most_rounds = 10;
    std::size_t changed = 0;
    for (int round = 0; round < most_rounds; ++round) {
      std::map<Phase, protocol::Selection> matches;
      std::size_t left = 0;
      for_each_matching_group(pool_, filter, {}, [&](const JobGroup& jobs) {
        if (applies(action_.verb, jobs.phase)) {
          add_group(matches[jobs.phase], jobs);
          left += jobs.count;
        }
        return true;
      });
      for (const auto& [phase, selection] : matches) {
        Act request = request_;
        request.clear_only_phases();
        request.add_only_phases(phase);
        const protocol::Acted acted = act(selection, std::move(request));
        for (const auto& result : acted.results()) {
          changed += result.changed();
          left -= result.changed();
        }
      }
      if (left == 0) break;
    }
    if (changed == 0 && !pool_.caller().is_administrator && !is_any_in_queue(filter) &&
        is_anothers(asked_for))
      return report_failure(description);
    report_many(description, changed, filter);
  }

  int finish(bool with_totals) const {
    if (with_totals) {
      print_text(fmt::format(
          "{} Succeeded, 0 Failed, {} Not Found, {} Bad Status, {} Already Done, {} Permission Denied\n",
          succeeded_, not_found_, bad_status_, already_done_, denied_));
    }
    print_text(output_);
    term::flush_stdout();
    std::fputs(errors_.c_str(), stderr);
    return not_found_ + bad_status_ + denied_ > 0 ? 1 : 0;
  }

 private:
  protocol::Acted act(const protocol::Selection& selection, Act request) {
    *request.mutable_selection() = selection;
    return pool_.act(request);
  }

  JobFilter own_jobs(JobFilter filter) {
    filter.keep_to_own(pool_);
    return filter;
  }

  std::optional<Phase> phase_in(client::Listing listing, JobId id) {
    protocol::Selection selection;
    client::add_job(selection, id);
    std::optional<Phase> phase;
    client::for_each_stretch(pool_, listing, selection, [&](const protocol::Stretch& job) {
      phase = job.record().phase();
      return false;
    });
    return phase;
  }

  bool is_any_in_queue(const JobFilter& filter) {
    bool found = false;
    for_each_matching_group(pool_, filter, {}, [&](const JobGroup&) { return !(found = true); });
    return found;
  }

  bool is_anothers(JobFilter filter) {
    filter.spare_the_listing();
    return is_any_in_queue(filter);
  }

  bool is_forced() const { return action_.verb == Act::KILL; }

  void report_denial(const JobPattern& id, std::size_t jobs) {
    denied_ += jobs;
    errors_ += id.proc
                   ? fmt::format("Permission denied to {} job {}.{}\n", action_.infinitive, id.set, *id.proc)
                   : fmt::format("Couldn't find/{} all jobs in cluster {}\n", action_.infinitive, id.set);
  }

  void report_job(JobId id, bool changed) {
    const auto phase = changed ? std::nullopt : phase_in(client::Listing::queue, id);
    // A removed job leaves the queue at once, so `condor_rm ID; condor_rm -forcex ID` seldom finds it there.
    if (changed || (is_forced() && !phase && phase_in(client::Listing::history_newest_first, id))) {
      ++succeeded_;
      output_ += fmt::format("Job {} {}\n", to_string(id), action_.participle);
      return;
    }
    std::string_view complaint = phase ? action_.complaint : "not found";
    if (phase && action_.verb == Act::HOLD && phase != protocol::HELD)
      complaint = "has ended and cannot be held";
    ++(!phase ? not_found_ : action_.verb == Act::CANCEL ? already_done_ : bad_status_);
    errors_ += fmt::format("Job {} {}\n", to_string(id), complaint);
  }

  void report_cluster(SetId id, std::size_t changed) {
    const std::string description = fmt::format(" in cluster {}", id);
    if (changed > 0) return report_success(description, changed);
    protocol::ListSets request;
    request.add_ids(id);
    const protocol::Sets found = pool_.list_sets(request);
    if (!found.sets().empty()) {
      const protocol::Counts& counts = found.sets(0).counts();
      if (is_forced() && (counts.cancelled() > 0 || found.sets(0).finished_at() != 0)) {
        return report_success(description, 0);
      }
      if (action_.verb == Act::CANCEL && counts.cancelling() > 0) return report_success(description, 0);
    }
    report_failure(description);
  }

  void report_many(std::string_view description, std::size_t changed, const JobFilter& filter) {
    if (changed > 0) return report_success(description, changed);
    if (!is_any_in_queue(own_jobs({}))) {
      errors_ += "There are no jobs in the queue\n";
      return;
    }
    // Either the matches are all on their way out, or they have already gone.
    const bool is_done =
        is_forced() ? !is_any_in_queue(filter) : action_.verb == Act::CANCEL && is_any_in_queue(filter);
    is_done ? report_success(description, 0) : report_failure(description);
  }

  void report_success(std::string_view description, std::size_t changed) {
    succeeded_ += changed;
    output_ += fmt::format("All jobs{} have been {}\n", text::printable(description), action_.participle);
  }

  void report_failure(std::string_view description) {
    ++not_found_;
    errors_ += fmt::format("Couldn't find/{} all jobs{}\n", action_.infinitive, text::printable(description));
  }

  const Action& action_;
  Act request_;
  client::Pool pool_;
  std::string output_, errors_;
  std::size_t succeeded_ = 0, not_found_ = 0, bad_status_ = 0, already_done_ = 0, denied_ = 0;
};

Act request_for(const Action& action, const Usage& usage, const CommandLine& line) {
  Act request;
  request.set_verb(action.verb);
  request.set_reason(fmt::format("via {}", usage.program));
  if (action.verb == Act::KILL) request.add_only_phases(protocol::CANCELLING);
  for (const Argument& argument : line.arguments()) {
    if (argument.flag == "reason") request.set_reason(std::string{argument.value()});
    if (argument.flag == "subcode") {
      const auto subcode = text::to_number<std::int32_t>(argument.value());
      if (!subcode) throw UsageError{"-subcode needs a whole number that fits in 32 bits"};
      request.set_hold_subcode(*subcode);
    }
  }
  return request;
}

int run(const Action& usual_action, const Usage& usage, Words arguments) {
  const auto line = CommandLine::parse(usage, arguments);
  if (!line) return 0;
  require_local_pool(*line);
  const std::vector<std::string_view> operands = line->operands(), constraints = line->values("constraint");
  const bool names_jobs = !operands.empty() || !constraints.empty();
  if (line->has("all") == names_jobs) {
    throw UsageError{names_jobs ? "-all does not go with ids, users or a constraint"
                                : "You did not specify any jobs; give ids, a user, -constraint or -all"};
  }
  std::vector<JobPattern> ids;
  std::vector<std::string_view> users;
  for (const std::string_view operand : operands) {
    const auto id = read_job_operand(operand);
    id ? ids.push_back(*id) : users.push_back(operand);
  }

  const Action& action =
      usual_action.verb == Act::CANCEL && line->has("forcex") ? forced_removal : usual_action;
  Actor actor{action, request_for(action, usage, *line)};
  if (line->has("all")) {
    actor.act_on_all();
  } else if (!constraints.empty()) {
    actor.act_on_matches(JobFilter{operands, constraints},
                         fmt::format(" matching constraint ({})", text::join(constraints, ") && (")));
  } else {
    if (!ids.empty()) actor.act_on_ids(ids);
    for (const std::string_view& user : users) {
      actor.act_on_matches(JobFilter{{&user, 1}}, fmt::format(" of user \"{}\"", user));
    }
  }
  return actor.finish(line->has("totals"));
}

}  // namespace

int remove_jobs(Words arguments) { return run(removal, {"condor_rm", synopsis, remove_flags}, arguments); }

int hold_jobs(Words arguments) { return run(hold, {"condor_hold", synopsis, hold_flags}, arguments); }

int release_jobs(Words arguments) {
  return run(release, {"condor_release", synopsis, release_flags}, arguments);
}

int suspend_jobs(Words arguments) {
  return run(suspension, {"condor_suspend", synopsis, common_flags}, arguments);
}

int continue_jobs(Words arguments) {
  return run(continuation, {"condor_continue", synopsis, common_flags}, arguments);
}

}  // namespace roost::condor
