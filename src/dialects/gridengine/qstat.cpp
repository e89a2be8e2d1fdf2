#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include "dialects/gridengine/commands.h"
#include "dialects/gridengine/job_details.h"
#include "dialects/gridengine/queue_views.h"
#include "dialects/gridengine/site.h"
#include "dialects/posix/caller.h"
#include "dialects/posix/script.h"
#include "os/environment.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

constexpr Flag by_resources{"-l", "<resource=value>...", "Only queues whose hosts have so much in all"};
constexpr Flag by_environment{"-pe", "<names>...",
                              "Only queues with such a parallel environment, which is all"};
constexpr Flag by_queue{"-q", "<queues>...", "Only these queues: a name, queue@host or a wildcard"};
constexpr Flag by_queue_state{"-qs", "<letters>",
                              "Only queues that are drained (d), away (u) or set aside (E)"};
constexpr Flag by_access{"-U", "<users>...", "Only queues that are open to these users, which is all"};

constexpr Flag qstat_flags[] = {
    {"-explain", "<a|c|A|E>", "As -f, with why a host is away (a) or set aside (E)"},
    {"-ext", "", "Add the project and what each job has used"},
    {"-f", "", "List each queue on each host, with its jobs"},
    {"-F", "[<resources>]...", "As -f, with what each has left"},
    {"-g", "<c|d|t>", "A line for each queue (c), each task of an array (d) or each slot of a job (t)"},
    {"-j", "[<jobs>]...", "All about these jobs, by id, name or wildcard; with none, why jobs wait"},
    by_resources,
    {"-ncb", "", "Leave out the binding"},
    {"-ne", "", "With -f, leave out queues that have no job"},
    by_environment,
    {"-pri", "", "Add the priorities"},
    by_queue,
    by_queue_state,
    {"-r", "", "Add each job's full name and requests"},
    {"-s", "<states>",
     "Only jobs that are pending (p), running (r), suspended (s), finished (z) or held (h; hu, ho, hs, hd, "
     "hj, ha)"},
    {"-t", "", "As -g t"},
    {"-u", "<users>...", "These users' jobs, not your own; '*' is everyone's"},
    by_access,
    {"-urg", "", "Add the columns for urgency, which are 0"},
    {"-xml", "", "Write XML"},
};
constexpr Usage qstat_usage{"qstat", "Show jobs and queues, as Grid Engine does", qstat_flags};

constexpr Flag qselect_flags[] = {by_resources, by_environment, by_queue, by_queue_state, by_access};
constexpr Usage qselect_usage{"qselect", "List queues on hosts, as Grid Engine does", qselect_flags};

/// The queues that FSL's fsl_sub submits to. It runs a threaded job only in one that `qstat -g c -pe` lists.
constexpr std::string_view queues_of_fsl[] = {"long.q", "short.q", "verylong.q", "veryshort.q"};

void add_defaults(Flags& flags, const std::string& path) {
  if (::access(path.c_str(), R_OK) != 0) return;
  const posix::Script file = posix::read_script(path);
  std::vector<std::string> words;
  for (const std::string_view line : text::split(file.text, "\n")) {
    for (std::string& word : posix::words_of({path, line})) words.push_back(std::move(word));
  }
  try {
    flags.add_defaults({qstat_usage, std::vector<std::string_view>{words.begin(), words.end()}});
  } catch (const Refusal& refusal) {
    throw Refusal{fmt::format("{}: {}", path, refusal.what())};
  }
}

std::size_t queue_width(std::span<const QueueInstance> instances, std::span<const JobLine> lines) {
  constexpr int usual = 30, least = 10, most = 1000;
  const int asked = text::to_number<int>(os::variable("SGE_LONG_QNAMES")).value_or(usual);
  if (asked != -1) return static_cast<std::size_t>(std::clamp(asked, least, most));
  std::size_t widest = usual;
  for (const QueueInstance& instance : instances) widest = std::max(widest, instance.name().size());
  for (const JobLine& line : lines) {
    for (const JobLine::Seat& seat : line.seats) widest = std::max(widest, line.instance(seat).size());
  }
  return std::min<std::size_t>(widest, most);
}

/// While no queues are defined, the one there is answers to the name that it was asked for by.
std::vector<QueueInstance> selected_instances(client::Pool& pool, const protocol::PoolInfo& info,
                                              const Flags& flags) {
  std::vector<QueueInstance> instances = queue_instances(pool, info);
  select_instances(instances, flags, info);
  const std::vector<std::string> asked = flags.list("-q");
  if (!info.policy().queues().empty() || asked.empty()) return instances;
  if (const std::string name = asked.front().substr(0, asked.front().find('@')); !name.empty()) {
    for (QueueInstance& instance : instances) instance.queue = find_queues(info.policy(), name).front();
  }
  return instances;
}

void add_queues_of_fsl(std::vector<QueueInstance>& instances) {
  const std::vector<QueueInstance> own = instances;
  for (const std::string_view name : queues_of_fsl) {
    for (const QueueInstance& instance : own) instances.emplace_back(instance).queue = name;
  }
}

/// Drops the jobs that run elsewhere, and those that wait for another queue.
void keep_jobs_of(std::vector<JobLine>& lines, std::span<const QueueInstance> instances, const Flags& flags,
                  const protocol::Policy& policy) {
  std::vector<bool> is_there(lines.size());
  for (const Occupants& occupants : occupants_of(instances, lines, policy)) {
    for (const auto& [line, seat] : occupants) is_there[static_cast<std::size_t>(line - lines.data())] = true;
  }
  const auto may_go_there = [&](const JobLine& line) {
    if (!flags.has("-q") && !flags.has("-l")) return true;
    const std::string queue = cluster_queue(policy, line.queue);
    return std::ranges::any_of(instances, [&](const QueueInstance& instance) {
      return instance.queue == queue || queue == default_queue;
    });
  };
  std::vector<JobLine> kept;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (lines[at].seats.empty() ? may_go_there(lines[at]) : is_there[at])
      kept.push_back(std::move(lines[at]));
  }
  lines = std::move(kept);
}

LineQuery query_of(const Flags& flags) {
  LineQuery query{.users = flags.list("-u"), .wants_demands = flags.has("-r")};
  if (query.users.empty()) query.users = {"$user"};
  if (flags.has("-s")) {
    const std::optional<unsigned> standings = parse_standings(text::join(flags.list("-s"), ""));
    if (!standings) throw Refusal{"ERROR! wrong argument to -s option"};
    query.standings = *standings;
  }
  return query;
}

void write_table(term::Output& out, const Columns& columns, std::span<const JobLine> lines) {
  if (!lines.empty()) write_heading(out, columns);
  for (const JobLine& line : lines) write_job(out, columns, line);
}

void write_table_as_xml(term::Output& out, const Columns& columns, std::span<const JobLine> lines) {
  XmlWriter xml{out, "job_info", "qstat"};
  for (const bool runs : {true, false}) {
    xml.open(runs ? "queue_info" : "job_info");
    for (const JobLine& line : lines) {
      if (line.seats.empty() != runs) write_job(xml, columns, line);
    }
    xml.close();
  }
  xml.finish();
}

void write_view(term::Output& out, client::Pool& pool, const Flags& flags) {
  const std::string grouping = text::join(flags.list("-g"), "");
  if (const std::size_t wrong = grouping.find_first_not_of("cdt"); wrong != std::string::npos)
    throw Refusal{fmt::format("wrong character '{}' for -g option", grouping[wrong])};
  const auto groups = [&](char letter) { return grouping.find(letter) != std::string::npos; };
  const LineQuery query = query_of(flags);
  const bool is_full = flags.has("-f") || flags.has("-F") || flags.has("-explain");
  const bool selects = flags.has("-q") || flags.has("-qs") || flags.has("-l") || flags.has("-pe");

  const protocol::PoolInfo info = pool.describe();
  std::vector<QueueInstance> instances;
  if (is_full || selects || groups('c')) instances = selected_instances(pool, info, flags);
  if (instances.empty() && flags.has("-q") && !flags.has("-qs") && !flags.has("-l"))
    throw Refusal{fmt::format("no queue matches \"{}\"", text::printable(*flags.value("-q")))};
  if (groups('c')) {
    if (info.policy().queues().empty() && flags.has("-pe") && !flags.has("-q")) add_queues_of_fsl(instances);
    return write_queue_summary(out, flags, queue_width(instances, {}), instances);
  }

  std::vector<JobLine> lines = job_lines(pool, info.policy(), query);
  if (selects) keep_jobs_of(lines, instances, flags, info.policy());
  const Columns columns{.extended = flags.has("-ext"),
                        .priority = flags.has("-pri"),
                        .urgency = flags.has("-urg"),
                        .each_task = groups('d'),
                        .each_slot = groups('t') || flags.has("-t"),
                        .subtasks = flags.has("-t"),
                        .binding = !flags.has("-ncb"),
                        .queue_width = queue_width(instances, lines)};
  if (is_full) return write_full_view(out, flags, info, columns, instances, lines);
  (flags.has("-xml") ? write_table_as_xml : write_table)(out, columns, lines);
}

int show_status(const Flags& typed) {
  Flags flags = typed;
  add_defaults(flags, os::variable("HOME") + "/.sge_qstat");
  add_defaults(flags, fmt::format("{}/{}/common/sge_qstat", os::variable("SGE_ROOT"),
                                  os::variable("SGE_CELL", "default")));
  client::Pool pool;
  term::Output out{STDOUT_FILENO};
  (flags.has("-j") ? write_job_details : write_view)(out, pool, flags);
  out.flush();
  return 0;
}

int select_queues(const Flags& flags) {
  client::Pool pool;
  const protocol::PoolInfo info = pool.describe();
  const std::vector<QueueInstance> instances = selected_instances(pool, info, flags);
  for (const QueueInstance& instance : instances) fmt::print("{}\n", text::printable(instance.name()));
  return instances.empty() ? 1 : 0;
}

}  // namespace

int qstat(std::span<const std::string_view> words) { return run_command(qstat_usage, words, show_status); }

int qselect(std::span<const std::string_view> words) {
  return run_command(qselect_usage, words, select_queues);
}

}  // namespace roost::gridengine
