// qdel, qhold, qrls and qmod. Like the originals, they say on standard output what they could not do.
#include <algorithm>

#include <fmt/core.h>

#include "ads/node_list.h"
#include "ads/values.h"
#include "client/jobs.h"
#include "client/nodes.h"
#include "dialects/gridengine/attributes.h"
#include "dialects/gridengine/commands.h"
#include "dialects/gridengine/options.h"
#include "dialects/gridengine/places.h"
#include "dialects/gridengine/targets.h"
#include "protocol/phases.h"
#include "protocol/ranges.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

using protocol::Act;

constexpr Flag tasks_flag{"-t", "<first[-last[:step]]>", "Only these tasks of the job before it"};
constexpr Flag users_flag{"-u", "<user,...>", "The jobs of these users, or with * everyone's"};

constexpr Flag qdel_flags[] = {
    {"-f", "", "Kill at once, whatever signal the job asked for"}, tasks_flag, users_flag};
constexpr Flag hold_flags[] = {
    {"-h", "<u|o|s>", "The kinds of hold: a user's, which is the default, an operator's or the system's"},
    tasks_flag,
    users_flag};
constexpr Flag qmod_flags[] = {
    {"-cj", "", "Let jobs that are in error (Eqw) wait again"},
    {"-sj", "", "Suspend jobs"},
    {"-usj", "", "Let them go on"},
    {"-rj", "", "Stop jobs, and let them wait again"},
    {"-f", "", "With -rj: also those that were submitted with -r n"},
    tasks_flag,
    {"-d", "", "Start no more jobs on the nodes of these queues, or of queue@host"},
    {"-e", "", "Start jobs there again"},
    {"-cq", "", "Accepted: a queue is never in error"},
    {"-c", "", "As -cj or -cq"},
    {"-s", "", "As -sj"},
    {"-us", "", "As -usj"},
    {"-r", "", "As -rj"},
    {"-sq", "", "Suspend the jobs that run in these queues"},
    {"-usq", "", "Let them go on"},
    {"-rq", "", "Stop them, and let them wait again"},
};

template <typename... Values>
void say(fmt::format_string<Values...> format, Values&&... values) {
  fmt::print("{}\n", text::printable(fmt::format(format, std::forward<Values>(values)...)));
}

bool may_change(const protocol::PoolInfo& pool, const protocol::SetInfo& set) {
  return pool.user_is_administrator() || pool.user() == set.owner();
}

/// "2-4:1", "6,8"
std::string task_list(const std::vector<std::uint32_t>& tasks) {
  std::vector<std::string> pieces;
  for (std::size_t first = 0, end = 0; first < tasks.size(); first = end) {
    const std::uint32_t step = first + 1 < tasks.size() ? tasks[first + 1] - tasks[first] : 0;
    for (end = first + 1; end < tasks.size() && tasks[end] - tasks[end - 1] == step;) ++end;
    if (end - first < 3) end = first + 1;
    pieces.push_back(end - first == 1 ? std::to_string(tasks[first])
                                      : fmt::format("{}-{}:{}", tasks[first], tasks[end - 1], step));
  }
  return text::join(pieces, ",");
}

/// Returns false if there was nothing to delete.
bool delete_jobs(Acts& acts, const Target& target, const JobSpec& spec, const std::string& user,
                 bool is_forced) {
  const SetId id = target.set.id();
  if (target.jobs.empty()) {
    const auto [first, last, step] = *spec.tasks;
    first == last ? say(R"(job "{}" task "{}" does not exist)", id, first)
                  : say(R"(job "{}" task id range "{}-{}:{}" comprises no tasks)", id, first, last, step);
    return false;
  }
  std::vector<std::uint32_t> deleted;
  for (const protocol::Stretch& jobs : target.jobs) {
    acts.add(is_forced ? Act::KILL : Act::CANCEL, jobs);
    if (jobs.record().phase() == protocol::CANCELLING && !is_forced) {
      say("job {} is already in deletion", id);
    } else if (protocol::has_live_run(jobs.record())) {
      target.tell(jobs, text::printable(user) + " has registered the ", " for deletion");
    } else {
      for (std::uint32_t proc = jobs.first(); proc < protocol::end_of(jobs); ++proc)
        deleted.push_back(target.task_of(proc));
    }
  }
  if (deleted.empty()) return true;
  if (!spec.tasks || !target.tasks) {
    say("{} has deleted job {}", user, id);
  } else if (deleted.size() == 1) {
    say("{} has deleted job-array task {}.{}", user, id, deleted.front());
  } else {
    say("{} has deleted job-array tasks {} of job {}", user, task_list(deleted), id);
  }
  return true;
}

int run_qdel(const Flags& flags) {
  std::vector<JobSpec> specs = specs_in(flags);
  client::Pool pool;
  const protocol::PoolInfo info = pool.describe();
  const std::vector<std::string> owners = owners_in(flags, info);
  Acts acts{"qdel"};
  bool all_is_well = true;
  for (const auto& [spec, targets] : look_up(pool, std::move(specs), owners)) {
    all_is_well &= !targets.empty();
    if (targets.empty() && spec.id) {
      say("denied: job \"{}\" does not exist", spec.text);
    } else if (targets.empty() && spec.text == "*" && flags.has("-u")) {
      say("There is no job registered for the following users: {}", text::join(owners, ","));
    } else if (targets.empty()) {
      say("The job {} of user(s) {} does not exist", spec.text, text::join(owners, ","));
    }
    for (const Target& target : targets) {
      if (!may_change(info, target.set))
        say("{} - you do not have the necessary privileges to delete the job \"{}\"", info.user(),
            target.set.id());
      all_is_well &=
          may_change(info, target.set) && delete_jobs(acts, target, spec, info.user(), flags.has("-f"));
    }
  }
  acts.send(pool);
  return all_is_well ? 0 : 1;
}

int change_all_holds(const Flags& flags, bool releases) {
  constexpr int missing_status = 3, not_permitted_status = 18;
  std::vector<JobSpec> specs = specs_in(flags);
  client::Pool pool;
  const protocol::PoolInfo info = pool.describe();
  const std::string letters = text::lower(text::replace_all(flags.value("-h").value_or("u"), ",", ""));
  check_holds(letters, info);
  Acts acts{releases ? "qrls" : "qhold"};
  int status = 0;
  for (const auto& [spec, targets] : look_up(pool, std::move(specs), owners_in(flags, info))) {
    if (targets.empty()) {
      flags.has("-u") ? say("The job {} of user(s) {} does not exist", spec.text, *flags.value("-u"))
                      : say("denied: job \"{}\" does not exist", spec.text);
      status = missing_status;
    }
    for (const Target& target : targets) {
      if (may_change(info, target.set)) {
        change_holds(acts, target, releases && letters != "n" ? text::upper(letters) : letters);
        continue;
      }
      say("denied: \"{}\" must be at least owner of job {} to change job attributes", info.user(),
          target.set.id());
      status = not_permitted_status;
    }
  }
  acts.send(pool);
  return status;
}

class Modifier {
 public:
  explicit Modifier(bool is_forced)
      : info_{pool_.describe()}, user_{text::printable(info_.user())}, is_forced_{is_forced} {}

  /// `action` is a flag of qmod's.
  void modify(std::string_view action, const JobSpec& spec) {
    const bool is_for_queues = action == "-d" || action == "-e" || action.ends_with('q');
    if (action.ends_with('q') || action.ends_with('j')) action.remove_suffix(1);
    if (!is_for_queues) {
      const std::vector<Named> named = look_up(pool_, {spec}, {info_.user()});
      for (const Target& target : named.front().targets) modify(action, target);
      if (!named.front().targets.empty()) return;
    }
    const bool is_unknown =
        spec.id || (!is_for_queues && info_.policy().queues().empty() && !spec.text.ends_with(".q") &&
                    spec.text.find('@') == std::string::npos);
    if (is_unknown || !modify_queue(action, spec.text))
      fail("invalid queue{} \"{}\"", is_for_queues ? "" : " or job", spec.text);
  }

  int finish() {
    acts_.send(pool_);
    return status_;
  }

 private:
  template <typename... Values>
  void fail(fmt::format_string<Values...> format, Values&&... values) {
    say(format, std::forward<Values>(values)...);
    status_ = 1;
  }

  void modify(std::string_view action, const Target& target) {
    const SetId id = target.set.id();
    if (!may_change(info_, target.set))
      return fail("{} - you have no permission to modify job \"{}\"", user_, id);
    for (const protocol::Stretch& jobs : target.jobs) {
      const protocol::Phase phase = jobs.record().phase();
      const bool is_suspended = phase == protocol::SUSPENDED;
      if (action == "-c" && is_in_error(jobs.record())) {
        acts_.add(Act::RELEASE, jobs);
        target.tell(jobs,
                    fmt::format("{}@{} cleared error state of ", user_, client::name_of_this_node(info_)));
      } else if (phase != protocol::RUNNING && !is_suspended) {
        for (std::uint32_t proc = jobs.first(); proc < protocol::end_of(jobs); ++proc) {
          say("Modify operation can not be applied on job-array task {}.{} in pending/hold state", id,
              target.task_of(proc));
        }
      } else if (action == "-c") {
        fail("J{} is not in error state", target.phrase(jobs.first()).substr(1));
      } else if (action == "-r") {
        reschedule(target, jobs);
      } else if (const char* done = action == "-s" ? "suspended" : "unsuspended";
                 is_suspended == (action == "-s")) {
        target.tell(jobs, user_ + " - ", fmt::format(" is already {}", done));
      } else {
        acts_.add(is_suspended ? Act::CONTINUE : Act::SUSPEND, jobs);
        target.tell(jobs, fmt::format("{} - {} ", user_, done));
      }
    }
  }

  void reschedule(const Target& target, const protocol::Stretch& jobs) {
    Act edit;
    client::add_job(*edit.mutable_selection(), protocol::first_job(jobs));
    bool runs_once = false;
    client::for_each_job(pool_, client::Listing::queue, edit.selection(), [&](const client::Job& job) {
      runs_once = ads::string_of(job.ad(), label::reruns) == "n";
      return false;
    });
    if (runs_once && !is_forced_)
      return say("The job {} is running in queue none where jobs are not rerunable.", target.set.id());
    if (runs_once) {
      edit.set_verb(Act::EDIT);
      edit.add_edits()->set_name(label::reruns);
      edit.mutable_edits(0)->set_expression("\"y\"");
      pool_.act(edit);
    }
    acts_.add(Act::REQUEUE, jobs);
    target.tell(jobs, is_forced_ ? "Forced rescheduling of " : "Pushed rescheduling of ",
                " on host " + text::printable(jobs.record().run().node()));
  }

  /// Returns false if the name stands for no node.
  bool modify_queue(std::string_view action, std::string_view name) {
    const std::size_t at = name.find('@');
    const protocol::Policy& policy = info_.policy();
    std::set<std::string> done;
    for (const std::string& queue : find_queues(policy, at == 0 ? "*" : name.substr(0, at))) {
      const auto defined = std::ranges::find(policy.queues(), queue, &protocol::Queue::name);
      for (const client::NodeStatus& status : info_.nodes()) {
        const protocol::Node& node = status.node();
        if ((at == std::string_view::npos || names_node(name.substr(at + 1), node)) &&
            (defined == policy.queues().end() || ads::is_in_queue(node, *defined)) &&
            done.insert(node.name()).second)
          modify_node(action, status, fmt::format("{}@{}", queue, node.name()));
      }
    }
    return !done.empty();
  }

  void modify_node(std::string_view action, const client::NodeStatus& status, const std::string& instance) {
    if (!info_.user_is_administrator())
      return fail("{} - you have no permission to modify queue \"{}\"", user_, instance);
    const char* state = action == "-d" ? "disabled" : action == "-e" ? "enabled" : "no error";
    if (action == "-s" || action == "-us" || action == "-r") {
      if (action == "-s") warn(fmt::format("jobs can still start on {}; `qmod -d` stops that", instance));
      for (const protocol::Stretch& jobs : status.runs()) {
        std::vector<Named> named = look_up(pool_, {{.id = jobs.set()}}, {});
        for (Target& target : named.front().targets) {
          target.jobs = {jobs};
          modify(action, target);
        }
      }
    } else if (action == "-c" || status.has_drain() == (action == "-d")) {
      say("Queue instance \"{}\" is already in the specified state: {}", instance, state);
    } else {
      protocol::Request request;
      request.mutable_set_drain()->set_drains(action == "-d");
      request.mutable_set_drain()->add_nodes(status.node().name());
      request.mutable_set_drain()->set_reason("qmod -d");
      pool_.call(request);
      say("{}@{} changed state of \"{}\" ({})", user_, client::name_of_this_node(info_), instance, state);
    }
  }

  client::Pool pool_;
  const protocol::PoolInfo info_;
  const std::string user_;
  const bool is_forced_;
  Acts acts_{"qmod"};
  int status_ = 0;
};

int run_qmod(const Flags& flags) {
  const std::vector<JobSpec> specs = specs_in(flags);
  std::vector<std::string_view> actions;
  std::string_view action;
  for (const auto& [flag, value] : flags.uses()) {
    if (!flag.empty() && flag != "-f" && flag != "-t") action = flag;
    if (flag.empty() && action.empty()) throw Refusal{"ERROR! say what to do first, as in `qmod -cj 7`"};
    if (flag.empty()) actions.insert(actions.end(), parse_job_list(value).size(), action);
  }
  Modifier modifier{flags.has("-f")};
  for (std::size_t at = 0; at < specs.size(); ++at) modifier.modify(actions[at], specs[at]);
  return modifier.finish();
}

}  // namespace

int qdel(std::span<const std::string_view> words) {
  return run_command({"qdel", "Cancel jobs", qdel_flags, "<job>[.<tasks>]...", Operands::anywhere}, words,
                     run_qdel);
}

int qhold(std::span<const std::string_view> words) {
  return run_command(
      {"qhold", "Keep jobs from starting", hold_flags, "<job>[.<tasks>]...", Operands::anywhere}, words,
      [](const Flags& flags) { return change_all_holds(flags, false); });
}

int qrls(std::span<const std::string_view> words) {
  return run_command(
      {"qrls", "Release jobs that are held", hold_flags, "<job>[.<tasks>]...", Operands::anywhere}, words,
      [](const Flags& flags) { return change_all_holds(flags, true); });
}

int qmod(std::span<const std::string_view> words) {
  return run_command({"qmod", "Suspend or requeue jobs, clear their errors, or drain nodes", qmod_flags,
                      "<job or queue>...", Operands::anywhere},
                     words, run_qmod);
}

}  // namespace roost::gridengine
