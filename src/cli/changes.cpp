// cancel, hold, release and retry.
#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/jobs.h"
#include "cli/json.h"
#include "cli/requests.h"
#include "cli/unawaited.h"
#include "cli/users.h"
#include "cli/wording.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using protocol::Act;

struct Change {
  std::string_view name;
  /// Begins "... 3 jobs."
  std::string_view done;
  Act::Verb verb;
  std::vector<protocol::Phase> only_phases = {};
  /// Whether it is a mistake to name jobs of which none can be changed.
  bool must_change = true;
};

/// No jobs stand for all of the caller's, or with --all-users for everyone's.
Selection chosen_jobs(client::Pool& pool, const Arguments& arguments, const Change& change) {
  const bool has_ids = !arguments.operands().empty();
  if (has_ids && arguments.has("all")) throw arguments.misuse("give either ids or --all");
  if (has_ids && chooses_users(arguments)) throw arguments.misuse("give either ids or users");
  if (!has_ids && !arguments.has("all")) {
    throw arguments.misuse(
        fmt::format("say which jobs to {}{}", change.name, change.verb == Act::RETRY ? "" : ", or --all"));
  }
  if (arguments.has("all-users") && !pool.caller().is_administrator)
    throw std::runtime_error{fmt::format("only an administrator can {} every user's jobs", change.name)};

  Selection selection = Selection::named(pool, arguments.operands());
  for (const std::string& owner : chosen_owners(arguments, pool, Whose::everyones)) {
    const protocol::Sets sets = pool.queued_sets(owner);
    for (const protocol::SetInfo& set : sets.sets()) selection.add(set);
  }
  selection.require_rights(pool.caller(), fmt::format("{} it", change.name));
  return selection;
}

std::int64_t most_of(const protocol::PoolInfo& pool, std::string_view resource) {
  std::int64_t most = 0;
  for (const auto& status : pool.nodes()) {
    most = std::max(most, ads::amount_of(status.node().resources(), resource));
    if (resource != "MemoryPerGPU") continue;
    for (const protocol::Card& card : status.node().cards()) most = std::max(most, card.memory_mib());
  }
  return most;
}

/// For `release --memory` and its kin. It changes only the jobs that are then released.
void set_requests(client::Pool& pool, const Arguments& arguments, Act request) {
  const auto edit = [&](std::string name, std::string expression) {
    protocol::Attribute& attribute = *request.add_edits();
    attribute.set_name(std::move(name));
    attribute.set_expression(std::move(expression));
  };
  for (const auto& [resource, unit] : {std::pair{"Memory", text::SizeUnit::mib},
                                       {"Disk", text::SizeUnit::kib},
                                       {"MemoryPerGPU", text::SizeUnit::mib}}) {
    const std::string flag = text::replace_all(resource_name(resource), "_", "-");
    if (flag == "memory" && asks_for_auto_memory(arguments)) {
      edit("AutoMemory", "true");
      continue;
    }
    const auto amount = arguments.size(flag, unit);
    if (!amount) continue;
    if (const std::int64_t most = most_of(pool.describe(), resource); most > 0 && *amount > most) {
      const bool is_of_card = flag == "gpu-memory";
      throw std::runtime_error{fmt::format("no {} has that much {}; the most is {}",
                                           is_of_card ? "card" : "machine", is_of_card ? "memory" : flag,
                                           text::exact_size(most, unit))};
    }
    edit(fmt::format("Request{}", resource), std::to_string(*amount));
  }
  if (const auto time = arguments.duration("time")) {
    edit("AllowedExecuteDuration", std::to_string(time->count()));
    edit("AllowedJobDuration", "undefined");
  }
  if (request.edits().empty()) return;
  request.set_verb(Act::EDIT);
  request.add_only_phases(protocol::HELD);
  pool.act(request);
}

/// An order to stop reaches a node only when it is in contact.
void tell_of_silent_nodes(client::Pool& pool, const protocol::Selection& jobs) try {
  if (!client::may_be_cluster(pool.home())) return;
  const protocol::PoolInfo info = pool.describe();
  const protocol::RangeSet chosen{jobs};
  const auto awaits_stop = [&](const protocol::Stretch& job) {
    const protocol::Phase phase = job.record().phase();
    return (phase == protocol::CANCELLING || phase == protocol::HELD) &&
           !chosen.overlap(protocol::range_of(job)).empty();
  };
  std::vector<std::string> silent;
  for (const client::NodeStatus& node : info.nodes()) {
    if (!client::is_in_contact(node) && std::ranges::any_of(node.runs(), awaits_stop))
      silent.push_back(node.node().name());
  }
  if (silent.empty()) return;
  note(fmt::format(
      "there is no contact with {}. What runs there is stopped once there is, or when its lease ends.",
      client::list_of_names(silent)));
} catch (const std::runtime_error&) {
  return;  // The jobs have been changed, so the command must not seem to have failed.
}

/// Whoever has cancelled a whole set knows how it did, and a later `roost wait` must not fail for it.
Selection sets_given_up(client::Pool& pool, const Change& change, const Selection& chosen) {
  if ((change.verb != Act::CANCEL && change.verb != Act::KILL) || !change.only_phases.empty()) return {};
  if (!chosen.empty()) return chosen;
  Selection own;
  const protocol::Sets queued = pool.queued_sets(pool.caller().name);
  for (const protocol::SetInfo& set : queued.sets()) own.add(set);
  return own;
}

int perform(const Arguments& arguments, const Change& change) {
  client::Pool pool;
  const Selection selection = chosen_jobs(pool, arguments, change);
  Act request;
  request.set_verb(change.verb);
  request.set_all_users(arguments.has("all-users"));
  for (const protocol::Range& range : selection.ranges())
    request.mutable_selection()->MergeFrom(to_message(range));
  for (const protocol::Phase phase : change.only_phases) request.add_only_phases(phase);
  request.set_reason(
      std::string{arguments.value("reason").value_or(fmt::format("via roost {}", change.name))});

  const bool has_jobs = !selection.empty() || !arguments.has("user");
  if (has_jobs) set_requests(pool, arguments, request);
  const Selection given_up = has_jobs ? sets_given_up(pool, change, selection) : Selection{};
  const protocol::Acted acted = has_jobs ? pool.act(request) : protocol::Acted{};
  std::uint64_t changed = 0;
  for (const protocol::Acted::Result& result : acted.results()) changed += result.changed();
  if (changed > 0) mark_awaited(pool.home(), given_up);

  if (arguments.has("json")) {
    fmt::print("{}\n", Json::object({{"changed", changed}}).text());
  } else if (changed > 0 || arguments.has("all")) {
    fmt::print("{} {}.\n", change.done, text::counted(changed, "job"));
  }
  if (change.verb == Act::CANCEL || change.verb == Act::KILL || change.verb == Act::HOLD)
    tell_of_silent_nodes(pool, request.selection());
  if (changed > 0 || arguments.has("all")) return 0;

  const protocol::Counts counts = Jobs{pool}.count(selection);
  note(fmt::format("nothing to {} in {}: {}", change.name, selection.ids(), describe(counts)));
  if (change.verb == Act::RETRY && counts.held() > 0) hint("Held jobs go on with `roost release`.");
  if (change.verb == Act::RETRY && counts.cancelled() > 0) hint("--cancelled takes in the cancelled ones.");
  return change.must_change ? 1 : 0;
}

/// --waiting and --held narrow a change down.
std::vector<protocol::Phase> phases_asked(const Arguments& arguments) {
  std::vector<protocol::Phase> phases;
  for (const protocol::Phase phase : all_phases) {
    if (arguments.has(state_name(phase))) phases.push_back(phase);
  }
  return phases;
}

int cancel(const Arguments& arguments) {
  return perform(arguments, {"cancel", "Cancelled", arguments.has("force") ? Act::KILL : Act::CANCEL,
                             phases_asked(arguments)});
}

int hold(const Arguments& arguments) {
  return perform(arguments, {"hold", "Held", Act::HOLD, phases_asked(arguments)});
}

int release(const Arguments& arguments) { return perform(arguments, {"release", "Released", Act::RELEASE}); }

int retry(const Arguments& arguments) {
  std::vector<protocol::Phase> phases = phases_asked(arguments);
  phases.push_back(protocol::FAILED);
  return perform(arguments, {"retry", "Retrying", Act::RETRY, phases, false});
}

constexpr Flag all_flag{"all", "", "All of your jobs in the queue", 'a'};
constexpr Flag whose_flag{"user", "NAME", "With --all, this user's instead; for administrators", 'u',
                          "owner"};
constexpr Flag everyones_flag{"all-users", "", "With --all, everyone's; for administrators", 0, "allusers"};
constexpr Flag waiting_flag{"waiting", "", "Only those that wait; running jobs carry on", 0,
                            "idle pending queued"};
constexpr Flag reason_flag{"reason", "TEXT", "Why, for whoever looks later", 0, "message"};

constexpr Flag cancel_flags[] = {all_flag,
                                 whose_flag,
                                 everyones_flag,
                                 waiting_flag,
                                 {"held", "", "Only those that are held"},
                                 {"force", "", "Kill at once, with no time to tidy up", 0, "kill now"},
                                 reason_flag,
                                 json_flag};
constexpr Flag hold_flags[] = {all_flag, whose_flag, everyones_flag, waiting_flag, reason_flag, json_flag};
constexpr Flag release_flags[] = {
    {"memory", "SIZE", "Change their request for memory first; it may be auto", 'm', "ram"},
    {"disk", "SIZE", "Change their request for scratch space first", 0, "scratch"},
    {"gpu-memory", "SIZE", "Change their share of a GPU first", 0, "vram gpu-mem gpumem"},
    {"time", "TIME", "Change their time limit first", 't', "walltime"},
    all_flag,
    whose_flag,
    everyones_flag,
    json_flag};
constexpr Flag retry_flags[] = {{"cancelled", "", "Also the jobs that were cancelled"}, json_flag};

constexpr Example cancel_examples[] = {
    {"roost cancel 12", "A whole set"},
    {"roost cancel 12.3 12.50-99", "Some of its jobs"},
    {"roost cancel --waiting --all", "Empty the queue, but let running jobs finish"},
};
constexpr Example hold_examples[] = {
    {"roost hold --waiting 12", "Start no more of set 12 for now"},
    {"roost hold --reason 'wrong input' 12.3", "Stop one job, and leave a note"},
};
constexpr Example release_examples[] = {
    {"roost release 12", "Let set 12 go on"},
    {"roost release --memory 8G 12", "Try those that ran out of memory again, with more"},
};
constexpr Example retry_examples[] = {
    {"roost wait 12 || roost retry 12", "Give the failures of a sweep another go"}};

}  // namespace

constexpr Command cancel_command{
    .name = "cancel",
    .elsewhere = "rm remove kill delete del abort scancel qdel",
    .summary = "End jobs, and take them out of the queue",
    .operands = "ID...",
    .description =
        "A running job is asked to stop, is given time, and is then killed with all that it started.",
    .flags = cancel_flags,
    .examples = cancel_examples,
    .run = cancel,
};

constexpr Command hold_command{
    .name = "hold",
    .elsewhere = "pause suspend stash",
    .summary = "Keep jobs from running until they are released",
    .operands = "ID...",
    .description =
        "A running job is stopped, and starts from the beginning when it is released. --waiting spares "
        "those.",
    .flags = hold_flags,
    .examples = hold_examples,
    .run = hold,
};

constexpr Command release_command{
    .name = "release",
    .elsewhere = "continue unhold unpause",
    .summary = "Let held jobs run",
    .operands = "ID...",
    .description =
        "`roost queue` says why a job is held. If the cause is still there, the job will be held again.",
    .flags = release_flags,
    .examples = release_examples,
    .run = release,
};

constexpr Command retry_command{
    .name = "retry",
    .elsewhere = "rerun restart requeue resubmit redo",
    .summary = "Run the failed jobs of a set again",
    .operands = "ID...",
    .description =
        "They keep their ids, their folder and their environment. Jobs that succeeded are left alone.",
    .flags = retry_flags,
    .examples = retry_examples,
    .run = retry,
};

}  // namespace roost::cli
