// A job from `qsub` has its options in its labels, so all that follows from them is worked out again. Of any
// other job, only what the flags name is changed.
#include <algorithm>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/prerequisites.h"
#include "ads/values.h"
#include "classad/expr.h"
#include "client/nodes.h"
#include "client/pool_checks.h"
#include "dialects/gridengine/attributes.h"
#include "dialects/gridengine/commands.h"
#include "dialects/gridengine/predecessors.h"
#include "dialects/gridengine/surroundings.h"
#include "dialects/gridengine/targets.h"
#include "dialects/posix/listing.h"
#include "os/identity.h"
#include "submit/words.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

using Flagged = std::initializer_list<std::string_view>;

/// What the reply calls that which a flag changes.
constexpr std::pair<std::string_view, std::string_view> subjects[] = {
    {"-a", "start time"},
    {"-A", "account"},
    {"-ac", "context"},
    {"-binding", "binding"},
    {"-cwd", "working directory"},
    {"-dc", "context"},
    {"-e", "stderr path list"},
    {"-hold_jid_ad", "job id array hold list"},
    {"-i", "stdin path list"},
    {"-j", "output merge behaviour"},
    {"-l", "hard resource list"},
    {"-m", "mail options"},
    {"-M", "mail list"},
    {"-masterq", "master hard queue list"},
    {"-N", "job name"},
    {"-notify", "notify behaviour"},
    {"-o", "stdout path list"},
    {"-P", "project"},
    {"-pe", "parallel environment"},
    {"-pe", "slot range"},
    {"-q", "hard queue list"},
    {"-r", "restart behaviour"},
    {"-R", "reservation behaviour"},
    {"-sc", "context"},
    {"-tc", "task concurrency"},
    {"-v", "environment"},
    {"-V", "environment"},
    {"-wd", "working directory"},
};

std::string ids_or_none(const std::vector<SetId>& ids) {
  std::string list;
  for (const SetId id : ids) list += fmt::format("{}{}", list.empty() ? "" : ",", id);
  return list.empty() ? "NONE" : list;
}

/// The edits for jobs that are alike.
class Alteration {
 public:
  Alteration(client::Pool& pool, const protocol::PoolInfo& info, const Flags& flags, const posix::Row& row)
      : pool_{pool},
        info_{info},
        flags_{flags},
        row_{row},
        is_from_qsub_{row.ad.find(label::account) != nullptr} {
    for (const auto& [name, expression] : row.ad.attributes()) {
      if (name.starts_with("Sge")) old_.settings.labels[std::string{name}] = ads::string_of(row.ad, name);
    }
    if (const posix::Tasks* tasks = row.tasks) {
      const std::uint32_t first = tasks->task_of(0);
      old_.tasks = {first, tasks->task_of(tasks->size() - 1),
                    tasks->size() > 1 ? tasks->task_of(1) - first : 1};
    }
    options_ = old_;
    apply(options_, flags.uses(), qalter_usage);
    // It would pass for one from qsub.
    if (!is_from_qsub_ && flags.has("-A"))
      throw Denial{"-A can be changed only for a job from Grid Engine's qsub"};
    if (options_.settings.max_running_tasks && !options_.tasks)
      throw Denial{"invalid option argument \"task concurrency\""};
    if (flags.has("-S")) throw Denial{"-S cannot be changed: a job's shell is stored with its script"};
  }

  std::vector<protocol::Attribute> edits() {
    posix::Settings changed = options_.settings;
    if (!options_.settings.name) options_.settings.name = row_.name();
    change_booking(changed);
    change_streams();
    change_variables();
    change_predecessors();
    if (flags_.has("--"))
      edits_["Arguments"] = posix::Pattern{submit::join_words(flags_.rest())}.expression();
    if (changed.max_running_tasks == 0U) edits_["JobMaterializeLimit"] = "undefined";

    changed.labels = options_.settings.labels;
    std::erase_if(changed.labels,
                  [&](const auto& each) { return old_.label(each.first.c_str()) == each.second; });
    for (const protocol::Attribute& edit : posix::edits_for(changed))
      edits_.try_emplace(edit.name(), edit.expression());
    edits_.merge(undone_);
    std::vector<protocol::Attribute> all;
    for (const auto& [name, expression] : edits_) {
      all.emplace_back().set_name(name);
      all.back().set_expression(expression);
    }
    return all;
  }

  void reply() {
    if (!flags_.has("-js")) options_.settings.labels.erase(label::job_share);
    if (!flags_.has("-binding")) options_.settings.labels.erase(label::binding);
    warn_of_unheeded(options_, booking_.slots);
    const SetId id = row_.set.id();
    const std::string who =
        text::printable(fmt::format("{}@{}", info_.user(), client::name_of_this_node(info_)));
    std::set<std::string> told;
    const char* hardness = "hard";
    for (const auto& [flag, value] : flags_.uses()) {
      if (flag == "-hard" || flag == "-soft") hardness = flag == "-hard" ? "hard" : "soft";
      for (const auto& [its_flag, usual] : subjects) {
        const std::string subject =
            usual.starts_with("hard") ? hardness + std::string{usual.substr(4)} : std::string{usual};
        if (flag == its_flag && told.insert(subject).second)
          fmt::print("modified {} of job {}\n", subject, id);
      }
    }
    if (const auto priority = options_.settings.priority)
      fmt::print("{} sets scheduling priority of job {} to {}\n", who, id, *priority);
    if (flags_.has("-js"))
      fmt::print("{} sets job share of job {} to {}\n", who, id, options_.label(label::job_share));
    if (flags_.has("--")) fmt::print("modified script arguments of job {}\n", id);
    if (flags_.has("-hold_jid")) {
      fmt::print("modified job id hold list of job {}\n   blocking jobs: {}\n   exited jobs:   {}\n", id,
                 ids_or_none(predecessors_.blocking), ids_or_none(predecessors_.gone));
    }
  }

 private:
  bool has_any(Flagged names) const {
    return std::ranges::any_of(names, [&](std::string_view name) { return flags_.has(name); });
  }

  void change_booking(posix::Settings& changed) {
    const std::uint32_t nodes = ads::gang_of(row_.ad).size;
    const std::int64_t cores = ads::integer_of(row_.ad, "RequestCpus").value_or(1);
    if (!has_any({"-l", "-q", "-masterq", "-pe", "-notify", "-r"})) {
      booking_ = {.needs = {.nodes = nodes}, .queue = row_.queue(info_.policy()), .slots = nodes * cores};
      if (booking_.queue->empty()) booking_.queue.reset();
      return;
    }
    // A range of slots was settled when it was given.
    Options settled = options_;
    if (!flags_.has("-pe")) settled.settings.labels[label::slot_range] = std::to_string(nodes * cores);
    booking_ = book(settled, info_, is_from_qsub_ ? 1 : cores);
    if (!flags_.has("-pe")) settled.settings.labels[label::slot_range] = options_.label(label::slot_range);
    options_ = std::move(settled);
    if (!booking_.process_limits.empty() && flags_.has("-l"))
      options_.warnings.insert(
          "-l cannot change the limits on a job's CPU time, stack, core files or file sizes");
    if (flags_.has("-pe") && nodes > 1 && !booking_.needs.nodes) booking_.needs.nodes = 1;
    if (flags_.has("-pe") && old_.label(label::parallel_environment).empty())
      options_.warnings.insert("-pe gives no PE_HOSTFILE to a job that was submitted without it");
    changed.needs = booking_.needs;
    changed.queue = booking_.queue;

    undone_ = unbook(old_.label(label::hard_resources), info_);
    if (is_from_qsub_) {
      undone_["Requirements"] = "true";
      edits_ = booking_.attributes;
      return;
    }
    if (!changed.needs.conditions.empty())
      changed.needs.conditions.push_back(classad::unparse(*row_.ad.find("Requirements")));
    for (const auto& [name, expression] : booking_.attributes) {
      const bool is_about_stopping = name.ends_with("KillSig") || name == "JobMaxVacateTime";
      if (is_about_stopping ? flags_.has("-notify")
                            : expression != "undefined" || name == "MemoryIsOnlyBooked")
        edits_[name] = expression;
    }
  }

  /// The home of the submit, which the job has in its variables.
  Owner owner() const {
    const auto& entries = row_.ads.submission().command_line().environment();
    for (const std::string& entry : std::vector<std::string>{entries.rbegin(), entries.rend()}) {
      if (entry.starts_with("HOME=")) return {row_.set.owner(), entry.substr(5)};
    }
    return {row_.set.owner(), os::find_account(row_.set.owner()).value_or(os::Account{}).home};
  }

  void change_streams() {
    Options placed = options_;
    if (!is_from_qsub_) placed.settings.labels.try_emplace(label::directory, ads::string_of(row_.ad, "Iwd"));
    streams_ = streams_of(placed, owner(), info_);
    const bool moves = has_any({"-cwd", "-wd"}), is_made_anew = is_from_qsub_ && (moves || flags_.has("-N"));
    if (moves) {
      options_.settings.labels[label::directory] = streams_.directory;
      edits_["Iwd"] = posix::Pattern{streams_.directory}.expression();
    }
    if (is_made_anew || flags_.has("-i"))
      edits_["In"] = (streams_.input.empty() ? "/dev/null" : streams_.input).expression();
    const bool changes_output = is_made_anew || flags_.has("-o") || (is_from_qsub_ && has_any({"-e", "-j"}));
    if (changes_output) edits_["Out"] = streams_.output.expression();
    if (has_any({"-e", "-j"}) || (changes_output && is_from_qsub_))
      edits_["Err"] =
          options_.is_on(label::merges_streams) && !changes_output ? "Out" : streams_.error.expression();
    if (edits_.contains("Err") || changes_output)
      edits_["ExpandsSlotMacros"] = streams_.name_the_node ? "true" : "false";
  }

  void change_variables() {
    const bool follows =
        is_from_qsub_ && has_any({"-N", "-q", "-l", "-pe", "-A", "-cwd", "-wd", "-o", "-e", "-i", "-j"});
    if (!follows && !has_any({"-v", "-V"})) return;
    // Merging keeps what is there, so the strongest comes first.
    std::map<std::string, posix::Pattern> variables;
    if (is_from_qsub_) variables = job_variables(options_, booking_, streams_, info_);
    if (is_from_qsub_ && options_.exports_all)
      variables.insert({{"HOME", owner().home}, {"USER", row_.set.owner()}});
    variables.insert(options_.variables.begin(), options_.variables.end());
    std::vector<std::string> entries = submit::split_words(ads::string_of(row_.ad, "Environment"));
    if (options_.exports_all) std::ranges::move(exported_variables(), std::back_inserter(entries));
    for (const std::string& entry : entries) {
      const auto [name, value] = split_pair(entry);
      variables.try_emplace(std::string{name}, value.value_or(""));
    }
    posix::Pattern words;
    for (const auto& [name, value] : variables) words += (name + '=' + value).quoted() + " ";
    edits_["Environment"] = words.expression();
  }

  void change_predecessors() {
    if (!has_any({"-hold_jid", "-hold_jid_ad"})) return;
    predecessors_ = find_predecessors(pool_, options_, row_.set.owner(), row_.set.id());
    edits_[std::string{ads::after_any_end}] = predecessors_.expression;
  }

  client::Pool& pool_;
  const protocol::PoolInfo& info_;
  const Flags& flags_;
  const posix::Row& row_;
  const bool is_from_qsub_;
  Options old_, options_;
  Booking booking_;
  Streams streams_;
  Predecessors predecessors_;
  /// The second counts where nothing else sets the attribute.
  std::map<std::string, std::string> edits_, undone_;
};

/// For -w. Returns whether it can ever start.
bool verify(client::Pool& pool, const protocol::PoolInfo& info, SetId set, bool tells_of_success) {
  protocol::Selection jobs;
  jobs.add_ranges()->set_set(set);
  std::optional<std::string> why;
  client::for_each_job(pool, client::Listing::queue, jobs, [&](const client::Job& job) {
    why = client::why_never(job.set(), job.ad(), info);
    return false;
  });
  if (why) fmt::print("Job {} cannot run: {}\nverification: no suitable queues\n", set, *why);
  if (!why && tells_of_success) fmt::print("verification: found suitable queue(s)\n");
  return !why;
}

void alter(client::Pool& pool, const protocol::PoolInfo& info, const Flags& flags, const Target& target) {
  posix::RowQuery query{.attributes = {"RequestCpus", "Requirements", "Iwd"}, .first_task = first_task};
  query.scope.selection.add_ranges()->set_set(target.set.id());
  // Those of an array from qsub differ only in what is made anew for each task.
  bool is_from_qsub = false;
  posix::for_each_row(pool, query, [&](const posix::Row& row) {
    is_from_qsub = row.ad.find(label::account) != nullptr;
    return false;
  });
  if (!is_from_qsub && (flags.has("-v") || flags.has("-V"))) query.attributes.emplace_back("Environment");

  bool has_replied = false;
  posix::for_each_row(pool, query, [&](const posix::Row& row) {
    protocol::Act act;
    act.set_verb(protocol::Act::EDIT);
    protocol::JobRange& range = *act.mutable_selection()->add_ranges();
    range.set_set(row.set.id());
    range.set_first(row.first);
    range.set_count(row.count);
    Alteration alteration{pool, info, flags, row};
    for (protocol::Attribute& edit : alteration.edits()) *act.add_edits() = std::move(edit);
    if (!act.edits().empty()) pool.act(act);
    if (!std::exchange(has_replied, true)) alteration.reply();
    return true;
  });
}

int run(const Flags& flags) try {
  std::vector<JobSpec> specs = specs_in(flags);
  const auto is_edit = [](const Flags::Use& use) {
    return !use.name.empty() && std::ranges::count(Flagged{"-h", "-t", "-u", "-w"}, use.name) == 0;
  };
  const bool edits = std::ranges::any_of(flags.uses(), is_edit);
  if ((edits || !flags.has("-h")) &&
      std::ranges::any_of(specs, [](const JobSpec& spec) { return spec.tasks.has_value(); }))
    throw Refusal{"denied: the selected option works only on jobs and not on tasks", 4};
  Options options;
  apply(options, flags.uses(), qalter_usage);
  if (options.only_verifies) {
    describe(options, {});
    return 0;
  }

  client::Pool pool;
  const protocol::PoolInfo info = pool.describe();
  const std::string holds = text::join(flags.list("-h"), "");
  if (flags.has("-h")) check_holds(holds, info);
  Acts acts{"qalter"};
  int status = 0;
  for (const auto& [spec, targets] : look_up(pool, std::move(specs), owners_in(flags, info))) {
    if (targets.empty()) {
      fmt::print("denied: job \"{}\" does not exist\n", text::printable(spec.text));
      status = 1;
    }
    for (const Target& target : targets) try {
        if (!pool.caller().speaks_for(target.set)) {
          throw Denial{fmt::format("denied: \"{}\" must be at least owner of job {} to change job attributes",
                                   info.user(), target.set.id())};
        }
        const bool only_tells = options.validation == 'v' || options.validation == 'p';
        if (only_tells && edits) warn("-w v and -w p change nothing, and judge the job as it is");
        if (edits && !only_tells) alter(pool, info, flags, target);
        if (!only_tells) change_holds(acts, target, holds);
        if (options.validation != 'n' && !verify(pool, info, target.set.id(), only_tells) &&
            options.validation != 'w')
          status = 1;
      } catch (const Denial& denial) {
        fmt::print("{}\n", text::printable(denial.what()));
        status = 1;
      }
  }
  acts.send(pool);
  return status;
} catch (const Denial& denial) {
  throw Refusal{denial.what()};
}

}  // namespace

int qalter(std::span<const std::string_view> words) { return run_command(qalter_usage, words, run); }

}  // namespace roost::gridengine
