#include "dialects/gridengine/job_details.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/values.h"
#include "client/nodes.h"
#include "client/reasons.h"
#include "dialects/gridengine/attributes.h"
#include "dialects/gridengine/job_list.h"
#include "dialects/gridengine/xml_writer.h"
#include "launch/stream_names.h"
#include "submit/words.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

constexpr Cause too_early{31, "execution time not reached",
                          "Jobs can not run because execution time not reached"};
constexpr Cause in_error{32, "Job is in error state", "Jobs dropped because of error state"};
constexpr Cause on_hold{33, "Job is in hold state", "Jobs dropped because of hold state"};
constexpr Cause dependent{35, "job dropped because of job dependencies",
                          "Job dropped because of job dependencies"};
constexpr Cause unplaced{0, "", "Jobs can not run because no host can take them now"};

/// A forecast runs the scheduler ahead, so a long list gets the brief reasons.
constexpr int most_forecasts = 20;
/// Tasks that wait in error are one stretch, however many.
constexpr std::uint32_t most_errors_in_a_row = 1000;

/// What `qsub` sets for every job, beside the names that begin with SGE_.
constexpr std::string_view batch_variables[] = {
    "ARC",     "ENVIRONMENT", "JOB_ID", "JOB_NAME", "JOB_SCRIPT", "NHOSTS",    "NQUEUES",
    "NSLOTS",  "PE",          "QUEUE",  "REQNAME",  "REQUEST",    "RESTARTED", "HOME",
    "LOGNAME", "PWD",         "SHELL",  "USER",     "ROOST_HOME"};

void read_environment(JobDetails& job, const protocol::Submission& submission) {
  std::map<std::string, std::string> variables;
  const auto add = [&](const auto& entries) {
    for (const std::string& entry : entries) {
      if (const std::size_t equals = entry.find('='); equals != std::string::npos)
        variables[entry.substr(0, equals)] = entry.substr(equals + 1);
    }
  };
  add(submission.environment());
  add(submission.command_line().environment());
  add(submit::split_words(job.label("Environment")));

  for (const char* name : {"HOME", "LOGNAME", "PATH", "SHELL", "TZ", "MAIL"}) {
    if (const auto found = variables.find(std::string{"SGE_O_"} + name); found != variables.end())
      job.origin.push_back({name, found->second});
  }
  const auto submitted_in = variables.find("SGE_O_WORKDIR");
  job.origin.push_back(
      {"WORKDIR", submitted_in != variables.end() ? submitted_in->second : submission.directory()});
  job.origin.push_back({"HOST", job.set.host()});
  for (const auto& [name, value] : variables) {
    const bool is_for_keeper = name == launch::output_name || name == launch::error_name;
    if (!name.starts_with("SGE_") && !is_for_keeper && std::ranges::count(batch_variables, name) == 0)
      job.environment.push_back({name, value});
  }
}

/// `qsub -b y` may wrap its command in a script too, but tells the job of none.
bool has_script(const protocol::CommandLine& command, bool is_from_qsub) {
  if (!is_from_qsub) return !command.interpreter().empty();
  return std::ranges::count(command.run_variables(), "JOB_SCRIPT", &protocol::RunVariable::name) > 0;
}

void note(JobDetails& job, const Cause& cause) {
  if (std::ranges::count(job.messages, &cause, &Message::cause) == 0) job.messages.push_back({&cause, {}});
}

void add_row(JobDetails& job, const posix::Row& row, unsigned standing) {
  const auto task = [&](std::uint32_t proc) { return row.tasks != nullptr ? row.tasks->task_of(proc) : 1; };
  if ((standing & pending) == 0) {
    job.tasks.push_back({task(row.first), row.record.run().started_at(), ads::usage_of(row.record), {}});
  } else if (is_in_error(row.record)) {
    note(job, in_error);
    const std::string error = text::calendar_time("%m/%d/%Y %H:%M:%S [0:0]: ", row.record.phase_since()) +
                              row.record.hold().reason();
    for (std::uint32_t at = 0; at < std::min(row.count, most_errors_in_a_row); ++at)
      job.tasks.push_back({task(row.first + at), 0, {}, error});
  } else if (standing == pending) {
    note(job, unplaced);
  } else {
    note(job, (standing & (held_by_user | held_by_operator | held_by_system | held_for_tasks)) != 0 ? on_hold
              : (standing & held_for_jobs) != 0 ? dependent
                                                : too_early);
  }
}

/// `in_full` is for more than the messages.
std::vector<JobDetails> read_details(client::Pool& pool, protocol::Selection selection, bool in_full) {
  std::vector<JobDetails> jobs;
  DemandReader demands{pool};
  const posix::RowQuery query{client::Listing::queue, std::move(selection), {"DeferralTime"}, first_task};
  posix::for_each_row(pool, query, [&](const posix::Row& row) {
    const unsigned standing = standing_of(row);
    if (standing == finished) return true;
    if (jobs.empty() || jobs.back().set.id() != row.set.id()) {
      JobDetails& job = jobs.emplace_back(row.set);
      if (in_full) {
        job.ad = row.ad;
        job.name = row.name();
        job.program = job.label("Cmd");
        job.arguments = submit::job_arguments(row.ad);
        job.demands = demands.of(row);
        job.is_from_qsub = row.ad.find(label::account) != nullptr;
        job.has_script = has_script(row.ads.submission().command_line(), job.is_from_qsub);
        if (row.tasks != nullptr) job.array.assign(row.tasks->ranges().begin(), row.tasks->ranges().end());
        read_environment(job, row.ads.submission());
      }
    }
    add_row(jobs.back(), row, standing);
    return true;
  });
  return jobs;
}

/// Puts the scheduler's own reason into the message of each job that is free to start.
void explain(client::Pool& pool, std::vector<JobDetails>& jobs) {
  protocol::Selection waiting;
  for (const JobDetails& job : jobs) {
    if (std::ranges::count(job.messages, &unplaced, &Message::cause) > 0)
      waiting.add_ranges()->set_set(job.set.id());
  }
  if (waiting.ranges().empty()) return;
  const bool in_full = waiting.ranges_size() <= most_forecasts;
  const protocol::PoolInfo info = pool.describe();
  const protocol::Explanations answers = pool.explain(waiting, in_full);
  std::map<SetId, std::string> reasons;
  for (const protocol::Explanation& why : answers.jobs()) {
    reasons[why.set()] =
        in_full ? client::reason_sentence(why, info, client::time_in(info)) : client::brief_reason(why, info);
  }
  for (JobDetails& job : jobs) {
    for (Message& message : job.messages) {
      if (message.cause == &unplaced) message.text = reasons[job.set.id()];
    }
    std::erase_if(job.messages, [](const Message& message) { return message.words().empty(); });
  }
}

void report_unknown(term::Output& out, std::span<const JobSpec> specs, bool as_xml) {
  std::vector<std::string> names;
  for (const JobSpec& spec : specs) names.push_back(spec.text);
  if (!as_xml) throw Refusal{"Following jobs do not exist: \n" + text::printable(text::join(names, ", "))};
  out.line("<?xml version='1.0'?>\n<unknown_jobs >");
  for (const std::string& name : names)
    out.line(fmt::format("    <ST_name>{}</ST_name>", term::xml_text(name)));
  out.line("</unknown_jobs>");
}

}  // namespace

std::string JobDetails::label(const char* attribute, std::string_view otherwise) const {
  std::string text = ads::string_of(ad, attribute);
  return text.empty() ? std::string{otherwise} : text;
}

std::int64_t JobDetails::number(const char* attribute) const {
  return ads::integer_of(ad, attribute).value_or(0);
}

std::string JobDetails::stream(const char* typed, const char* attribute) const {
  if (is_from_qsub) return label(typed);
  const std::string path = ads::path_of(ad, attribute);
  return path == "/dev/null" ? "" : path;
}

std::string JobDetails::directory() const {
  if (is_from_qsub && label(label::directory).empty()) return "";
  std::string path = label("Iwd");
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

std::string JobDetails::mail_list() const {
  return label(label::mail_list, label("NotifyUser", set.owner() + '@' + set.host()));
}

void write_job_details(term::Output& out, client::Pool& pool, const Flags& flags) {
  const bool as_xml = flags.has("-xml");
  const std::vector<JobSpec> specs = parse_job_list(text::join(flags.list("-j"), ","));
  if (specs.empty()) return write_causes(out, read_details(pool, {}, false), as_xml);

  protocol::Selection selection;
  for (const std::vector<protocol::SetInfo>& sets : find_queued(pool, specs, {})) {
    for (const protocol::SetInfo& set : sets) selection.add_ranges()->set_set(set.id());
  }
  std::vector<JobDetails> jobs;
  if (!selection.ranges().empty()) jobs = read_details(pool, std::move(selection), true);
  if (jobs.empty()) return report_unknown(out, specs, as_xml);
  explain(pool, jobs);
  if (as_xml) return write_details_as_xml(out, jobs);
  for (const JobDetails& job : jobs) write_details_as_text(out, job, !flags.has("-ncb"));
}

}  // namespace roost::gridengine
