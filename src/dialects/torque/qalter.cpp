#include <algorithm>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/node_list.h"
#include "ads/values.h"
#include "client/queue_defaults.h"
#include "dialects/torque/attributes.h"
#include "dialects/torque/commands.h"
#include "dialects/torque/depend.h"
#include "dialects/torque/holds.h"
#include "dialects/torque/surroundings.h"
#include "submit/words.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

using protocol::Act;

constexpr Usage qalter_usage{"qalter", "a:A:c:e:h:j:k:K:l:L:m:M:nN:o:p:qr:S:t:u:v:W:x:",
                             R"(Change jobs, as Torque's qalter does.

Usage: qalter OPTION... {ID... | ALL}

The options mean what they do for qsub. Of a running job, only its name, labels, holds, priority and times can
be changed. Where SGE_ROOT is set, this is Grid Engine's qalter instead.

  -a TIME      Start it no earlier
  -A ACCOUNT   Its account
  -e PATH      Its error file
  -h HOLDS     Exactly these of u, o and s; or n for none
  -j oe|eo|n   Whether its streams are joined
  -k o|e|oe|n  Which of them are kept in the home folder
  -K SECONDS   From SIGTERM to SIGKILL
  -l LIST      Resources; those that are not named stay as they are
  -m EVENTS    Send mail on abort (a), begin (b), end (e) or failure (f), or none (n)
  -M USERS     Whom to send it to, between commas
  -n           Nodes to itself
  -N NAME      Its name
  -o PATH      Its output file
  -p PRIORITY  From -1024 to 1023
  -r y|n       Whether it may be started a second time
  -t TASKS     Only these tasks of an array; and with %3, three at a time
  -v LIST      More variables
  -W LIST      Its dependencies, as depend=afterok:ID; a kind with no job is cleared
)"};

constexpr Usage qmove_usage{"qmove", "", R"(Move waiting jobs to another queue, as Torque's qmove does.

Usage: qmove QUEUE[@SERVER] {ID... | ALL}
)"};

/// These are in the words that start the job, which are stored with its script.
constexpr const char* fixed_resources[] = {"epilogue", "nice", "pcput", "prologue"};

/// These say nothing of a job's nodes, cores or cards.
constexpr std::string_view times = "walltime cput",
                           times_and_sizes = "walltime cput mem pmem vmem pvmem file overflow";

bool has_only(const ResourceList& resources, std::string_view names) {
  return std::ranges::all_of(
      resources, [&](const auto& entry) { return std::ranges::count(text::split(names), entry.first) > 0; });
}

bool suits_running_jobs(const Options& options) {
  return has_only(options.resources, times) && !options.output && !options.error && !options.settings.queue &&
         !options.settings.starts_after && options.variables.empty() && options.extra("depend").empty() &&
         options.label(attribute::join_path).empty() && options.label(attribute::keep_files).empty();
}

/// The edits that some options come to, for one row of jobs.
class Alteration {
 public:
  Alteration(const Options& options, const Server& server, const posix::Row& jobs)
      : options_{options}, server_{server}, jobs_{jobs}, settings_{options.settings} {}

  Act make() {
    for (const auto& [name, expression] : options_.attributes) add_edit(act_, name, expression);
    if (!options_.resources.empty()) change_resources();
    if (settings_.queue && is_qsubs())
      follow_cards(book(from_label(present(attribute::resource_list)), server_.info, present_needs()).needs);
    if (newest(attribute::rerunable) == "n") forbid_reruns();
    if (!removals_.empty()) add_edit(act_, "PeriodicRemove", text::join(removals_, " || "));
    if (!is_running(jobs_)) {
      change_variables();
      change_streams();
    }
    // Those made above are more particular, and so come last.
    std::vector<protocol::Attribute> edits = posix::edits_for(settings_);
    edits.insert(edits.end(), act_.edits().begin(), act_.edits().end());
    act_.mutable_edits()->Assign(edits.begin(), edits.end());
    return std::move(act_);
  }

 private:
  std::string present(std::string_view attribute) const { return ads::string_of(jobs_.ad, attribute); }
  std::string newest(const char* label) const {
    return options_.label(label).empty() ? present(label) : options_.label(label);
  }
  bool is_qsubs() const { return jobs_.ad.find(attribute::submit_args) != nullptr; }

  std::string expression(std::string_view attribute) const {
    const classad::Expr* expr = jobs_.ad.find(attribute);
    return expr != nullptr ? classad::unparse(*expr) : "";
  }

  posix::Needs present_needs() const {
    const std::optional<std::int64_t> seconds = ads::integer_of(jobs_.ad, "AllowedExecuteDuration");
    return {.nodes = ads::gang_of(jobs_.ad).size,
            .cpus = ads::integer_of(jobs_.ad, "RequestCpus"),
            .time = seconds ? std::optional{std::chrono::seconds{*seconds}} : std::nullopt};
  }

  void change_resources() {
    ResourceList resources = from_label(present(attribute::resource_list));
    const bool was_shaped = !has_only(resources, times_and_sizes);
    add_resources(resources, to_label(options_.resources));
    settings_.labels[attribute::resource_list] = to_label(resources);

    const Booking booking = book(has_only(options_.resources, times) ? options_.resources : resources,
                                 server_.info, present_needs());
    if (has_only(options_.resources, times_and_sizes)) {
      const posix::Needs& needs = booking.needs;
      settings_.needs = {.memory_mib = needs.memory_mib,
                         .disk_kib = needs.disk_kib,
                         .time = needs.time,
                         .may_overflow = needs.may_overflow};
    } else {
      reshape(booking, was_shaped);
    }
    const auto walltime = options_.resources.find("walltime");
    const bool lifts_limit =
        walltime != options_.resources.end() && !walltime->second.empty() && !booking.needs.time;
    if (lifts_limit) settings_.needs.time.emplace(0);
    if (!booking.limits.empty()) add_label(act_, "ConcurrencyLimits", text::join(booking.limits, ","));
    if (booking.cpu_seconds) {
      add_edit(act_, attribute::cpu_seconds, std::to_string(*booking.cpu_seconds));
      remove_when(clause::is_past_cpu_time, attribute::cpu_seconds);
    }
  }

  void reshape(const Booking& booking, bool was_shaped) {
    posix::Needs& needs = settings_.needs = booking.needs;
    // The old list's demands on a node must go, even if the new one has none.
    if (was_shaped) needs.conditions.emplace_back("true");
    if (is_qsubs()) follow_cards(needs);
    if (!booking.is_exclusive) return;
    add_edit(act_, "RequestCpus", std::string{clause::all_cores});
    needs.conditions.push_back(fmt::format("{} >= {}", clause::all_cores, needs.cpus.value_or(1)));
  }

  /// A job that states no count has the cards that qsub would give it now.
  void follow_cards(const posix::Needs& needs) {
    if (needs.gpus) return;
    const protocol::Queue* queue = server_.find_queue(identity().queue);
    add_edit(act_, "RequestGPUs",
             ads::has_property(needs.properties, ads::gpu_property)
                 ? client::cards_for_gpu_property(server_.info)
             : queue != nullptr ? client::cards_by_default(*queue, server_.info)
                                : "0");
  }

  void forbid_reruns() {
    const bool is_new = remove_when(clause::would_run_again, attribute::rerunable);
    posix::Needs& needs = settings_.needs;
    const bool keeps_requirements =
        needs.conditions.empty() && needs.hosts.empty() && needs.properties.empty();
    if (keeps_requirements && !is_new) return;
    if (keeps_requirements) needs.conditions.push_back(expression("Requirements"));
    needs.conditions.push_back(fmt::format("!({})", clause::would_run_again));
  }

  /// Returns false if the job's policy has the clause already, as it shows by naming the attribute.
  bool remove_when(std::string_view clause, std::string_view attribute) {
    const std::string own = expression("PeriodicRemove");
    if (own.find(attribute) != std::string::npos) return false;
    if (removals_.empty() && !own.empty()) removals_.push_back(fmt::format("({})", own));
    removals_.emplace_back(clause);
    return true;
  }

  Identity identity() const {
    const posix::Needs old = present_needs();
    const posix::Needs& needs = settings_.needs;
    const std::string queue = settings_.queue.value_or(jobs_.queue(server_.info.policy()));
    return {.server = server_.name(),
            .name = settings_.name.value_or(jobs_.name()),
            .queue = queue.empty() ? server_.default_queue() : queue,
            .is_array = jobs_.tasks != nullptr,
            .is_pro_array = present("Environment").find("PBS_ARRAY_INDEX=") != std::string::npos,
            .walltime = needs.time ? needs.time : old.time,
            .nodes = needs.nodes.value_or(*old.nodes),
            .cores_per_node = needs.cpus.value_or(old.cpus.value_or(1))};
  }

  void change_variables() {
    const bool changes_identity =
        is_qsubs() && (settings_.name || settings_.queue || !options_.resources.empty());
    if (!changes_identity && options_.variables.empty()) return;
    Variables variables = is_qsubs() ? identity().variables() : Variables{};
    variables.insert(options_.variables.begin(), options_.variables.end());
    if (options_.variables.contains("PATH")) variables.emplace(sent_path, options_.variables.at("PATH"));
    const auto keep = [&](std::string_view entry) {
      if (const std::size_t equals = entry.find('='); equals != std::string_view::npos)
        variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    };
    const std::string old_form = present("Env");
    std::ranges::for_each(submit::split_words(present("Environment")), keep);
    std::ranges::for_each(text::split(old_form, ";"), keep);
    posix::Pattern words;
    for (const auto& [name, value] : variables) words += (posix::Pattern{name + '='} + value).quoted() + " ";
    add_edit(act_, "Environment", words.expression());
  }

  void change_streams() {
    const std::string old_join = present(attribute::join_path), old_keep = present(attribute::keep_files);
    const std::string join = newest(attribute::join_path), keep = newest(attribute::keep_files);
    const auto& sent = jobs_.ads.submission().command_line().environment();
    Folders folders = Folders::of_caller();
    folders.work = jobs_.ads.submission().directory();

    const auto change = [&](Stream stream, const char* own, const char* other, const char* joined_away,
                            const std::optional<std::string>& typed) {
      if (join == joined_away) {
        if (join != old_join || options_.output || options_.error || keep != old_keep)
          add_edit(act_, own, other);
      } else if (typed || old_join == joined_away || is_kept(stream, keep) != is_kept(stream, old_keep)) {
        const posix::Pattern path =
            stream_path(stream, is_kept(stream, keep) ? "~/" : typed.value_or(""), identity(), folders,
                        {sent.begin(), sent.end()}, server_.info);
        add_edit(act_, own, (path.empty() ? "/dev/null" : path).expression());
      }
    };
    change(Stream::output, "Out", "Err", "eo", options_.output);
    change(Stream::error, "Err", "Out", "oe", options_.error);
  }

  const Options& options_;
  const Server& server_;
  const posix::Row& jobs_;
  posix::Settings settings_;
  Act act_ = make_act(Act::EDIT);
  std::vector<std::string> removals_;
};

/// Those that an alteration rests on, and in which the jobs of a set may differ.
std::vector<std::string> attributes_read(const Options& options) {
  std::vector<std::string> read{attribute::hold_types, "RequestCpus", "AllowedExecuteDuration",
                                "PeriodicRemove", "Requirements"};
  // Otherwise only qsub's own are changed, which are made anew for each task.
  if (!options.variables.empty()) read.emplace_back("Environment");
  return read;
}

/// Whether the change sets or clears a hold that only an administrator may.
bool touches_others_holds(std::string_view before, std::string_view after) {
  return without_holds(before, "u") != without_holds(after, "u");
}

void add_dependencies(Act& edit, const Dependencies& dependencies) {
  for (const auto& [attribute, list] : dependencies.prerequisites()) add_label(edit, attribute, list);
  add_label(edit, attribute::depend, dependencies.label());
  if (dependencies.awaited_jobs() > 0)
    add_edit(edit, attribute::awaited_jobs, std::to_string(dependencies.awaited_jobs()));
}

int alter(Errand& errand, const Options& options, const std::optional<std::string>& holds) {
  const Dependencies dependencies{errand.pool(), errand.server().name(), options.extra("depend")};
  const bool is_administrator = errand.pool().caller().is_administrator;
  for (const Target& target : errand.targets()) {
    Acts edits, holding;
    std::optional<Refusal> refusal;
    errand.for_each_row(target, attributes_read(options), [&](const posix::Row& jobs) {
      const std::string wanted = holds.value_or(holds_of(jobs));
      if (is_running(jobs) && !suits_running_jobs(options)) {
        refusal = Refusal::running;
      } else if (!is_administrator && touches_others_holds(holds_of(jobs), wanted)) {
        refusal = Refusal::unauthorized;
      } else {
        Act edit = Alteration{options, errand.server(), jobs}.make();
        if (!options.extra("depend").empty()) add_dependencies(edit, dependencies);
        if (!edit.edits().empty()) edits.add(std::move(edit), jobs);
        set_holds(holding, jobs, with_holds(wanted, dependencies.awaited_jobs() > 0 ? "s" : ""));
      }
    });
    if (edits.send(errand.pool()) > 0) dependencies.bind_successors(errand.pool(), prerequisite_text(target));
    holding.send(errand.pool());
    if (refusal) errand.refuse(*refusal, target);
  }
  return errand.status();
}

int alter_jobs(const Flags& flags) {
  Options options;
  std::optional<std::string> holds;
  for (const Flag& flag : flags.given) {
    if (flag.letter == 'S' || flag.letter == 'x')
      throw UsageError{fmt::format("-{} cannot be changed; submit the job again", flag.letter)};
    if (flag.letter == 'h') {
      holds = read_holds(flag.value);
    } else if (flag.letter != 'q') {  // It asks not to wait for the change, which takes no time.
      options.take(flag);
    }
  }
  if (flags.given.empty()) throw UsageError{"give an option to change"};
  for (const char* name : fixed_resources) {
    if (options.resources.contains(name))
      throw UsageError{fmt::format("-l {} cannot be changed; submit the job again", name)};
  }
  for (const auto& [name, value] : options.extras) {
    if (name != "depend")
      throw UsageError{fmt::format("-W {} cannot be changed; submit the job again", name)};
  }
  Errand errand{"qalter", flags.operands, options.tasks};
  return alter(errand, options, holds);
}

int move_jobs(const Flags& flags) {
  if (flags.operands.empty()) throw UsageError{"name a queue and a job"};
  Errand errand{"qmove", std::span{flags.operands}.subspan(1)};
  const std::string_view queue = queue_of(flags.operands.front());
  if (!queue.empty() && !errand.server().has_queue(queue))
    return report("qmove", Refusal::unknown_queue, queue);
  Options options;
  options.settings.queue = queue.empty() ? errand.server().default_queue() : std::string{queue};
  if (errand.server().means_no_queue(*options.settings.queue)) options.settings.queue = "";
  return alter(errand, options, std::nullopt);
}

}  // namespace

int qalter(std::span<const std::string_view> arguments) {
  try {
    return run_command(qalter_usage, arguments, alter_jobs);
  } catch (const Dependencies::Invalid& fault) {
    return fault.report("qalter");
  }
}

int qmove(std::span<const std::string_view> arguments) {
  return run_command(qmove_usage, arguments, move_jobs);
}

}  // namespace roost::torque
