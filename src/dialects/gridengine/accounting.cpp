#include "dialects/gridengine/accounting.h"

#include <csignal>
#include <cstring>
#include <map>
#include <set>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/values.h"
#include "dialects/gridengine/attributes.h"
#include "dialects/gridengine/hosts.h"
#include "dialects/gridengine/job_lines.h"
#include "dialects/gridengine/job_list.h"
#include "dialects/gridengine/site.h"
#include "os/exit_status.h"
#include "protocol/phases.h"
#include "protocol/ranges.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

using launch::RunState;

bool has_run_to_its_end(const protocol::JobRecord& record) {
  if (!protocol::is_finished(record.phase()) || !record.has_run()) return false;
  return record.phase() != protocol::CANCELLED || record.run().state().executing_at() != 0;
}

std::string category_of(const Demands& demands, const std::string& project) {
  std::vector<std::string> options, resources;
  if (!demands.hard_queues.empty()) options.push_back("-q " + text::join(demands.hard_queues, ","));
  for (const auto& [name, value] : demands.hard) resources.push_back(fmt::format("{}={}", name, value));
  if (!resources.empty()) options.push_back("-l " + text::join(resources, ","));
  if (!demands.parallel_environment.empty())
    options.push_back(fmt::format("-pe {} {}", demands.parallel_environment, demands.slot_range));
  if (!project.empty()) options.push_back("-P " + project);
  return options.empty() ? "NONE" : text::join(options, " ");
}

/// Each job in the history has a record of its own, and making its ad would be most of the work. So one ad
/// serves all the jobs of a set that are sure to be billed alike.
class Biller {
 public:
  struct Known {
    Billing billing;
    std::optional<posix::Tasks> tasks;
    std::uint32_t first = 0, end = 0;
  };

  Biller(client::Pool& pool, const protocol::Policy& policy) : policy_{policy}, demands_{pool} {
    attributes_.insert(attributes_.end(),
                       {"JobBatchName", "Cmd", "BatchQueue", "JobPrio", label::project, label::account});
  }

  const Known& of(const protocol::SetInfo& set, const ads::JobAds& ads, std::uint32_t proc,
                  const protocol::JobRecord& record) {
    if (known_.size() > most_sets) known_.clear();
    Known& known = known_[set.id()];
    const bool is_edited = !record.edits().empty();
    if (!is_edited && proc >= known.first && proc < known.end) return known;

    const classad::Ad ad = ads.ad(proc, record);
    protocol::Stretch rest;
    rest.set_count(set.job_count());
    known.first = proc;
    known.end = is_edited ? proc : proc + ads.alike(rest, proc, ad, attributes_);
    if (!known.tasks) known.tasks = posix::tasks_of(set, ad, first_task);
    known.billing = billing_of({set, record, ad, ads, proc, 1, nullptr, false});
    return known;
  }

 private:
  static constexpr std::size_t most_sets = 10'000;

  Billing billing_of(const posix::Row& row) {
    const auto either = [](const std::string& text, std::string_view otherwise) {
      return text.empty() ? std::string{otherwise} : text;
    };
    const Demands demands = demands_.of(row);
    const std::string project = ads::string_of(row.ad, label::project);
    return {.queue = either(row.queue(policy_), default_queue),
            .group = either(group_of(row.set.owner()), "UNKNOWN"),
            .owner = row.set.owner(),
            .project = either(project, "NONE"),
            .name = row.name(),
            .account = either(ads::string_of(row.ad, label::account), "sge"),
            .parallel_environment = either(demands.parallel_environment, "NONE"),
            .category = category_of(demands, project),
            .priority = ads::integer_of(row.ad, "JobPrio").value_or(0)};
  }

  const protocol::Policy& policy_;
  DemandReader demands_;
  std::vector<std::string> attributes_ = DemandReader::attributes();
  std::map<SetId, Known> known_;
};

struct Outcome {
  std::string_view failure;
  int status;
};

Outcome outcome_of(const protocol::JobRecord& record) {
  constexpr int killed = os::killed_by_signal + SIGKILL;
  const RunState& state = record.run().state();
  const launch::Exit& exit = state.has_exit() ? state.exit() : record.exit();
  const int status = exit.has_signal() ? os::killed_by_signal + exit.signal() : exit.code();
  switch (state.interruption()) {
    case RunState::RUN_LIMIT:
    case RunState::EXECUTE_LIMIT:
    case RunState::MEMORY_LIMIT:
    case RunState::DISK_LIMIT: return {"37  : qmaster enforced h_rt, h_cpu, or h_vmem limit", killed};
    case RunState::NONE: break;
    default: return {"100 : assumedly after job", status != 0 ? status : killed};
  }
  if (exit.has_signal()) return {"100 : assumedly after job", status};
  if (record.phase() == protocol::CANCELLED && status == exit_to_error)
    return {"30  : application error returned", status};
  return {"0    ", status};
}

/// "4.859KB"
std::string size_text(double bytes) { return memory_text(bytes, 3) + 'B'; }

}  // namespace

void for_each_account(client::Pool& pool, const protocol::PoolInfo& info, const client::Scope& scope,
                      const std::function<void(const Account&)>& visit) {
  Biller biller{pool, info.policy()};
  // leave_in_queue keeps a finished job out of the history. It may move there between the two listings.
  std::set<JobId> kept;
  const auto visit_jobs = [&](const protocol::Stretch& jobs, const protocol::SetInfo& set,
                              const ads::JobAds& ads) {
    const protocol::JobRecord& record = jobs.record();
    if (!has_run_to_its_end(record)) return true;
    for (std::uint32_t proc = jobs.first(); proc < protocol::end_of(jobs); ++proc) {
      if (kept.contains({set.id(), proc})) continue;
      if (record.kept_in_queue()) kept.insert({set.id(), proc});
      const Biller::Known& known = biller.of(set, ads, proc, record);
      visit({set, record, known.billing,
             known.tasks ? std::optional{known.tasks->task_of(proc)} : std::nullopt, ads::usage_of(record),
             std::max<std::int64_t>(ads::booked_by_all(record, "Cpus"), 1)});
    }
    return true;
  };
  if (info.counts().kept_in_queue() > 0)
    client::for_each_stretch_with_ads(pool, client::Listing::queue, scope, visit_jobs);
  client::for_each_stretch_with_ads(pool, client::Listing::history_oldest_first, scope, visit_jobs);
}

void write_account(term::Output& out, const Account& account) {
  const auto line = [&](std::string_view key, std::string_view value) {
    out.line(fmt::format("{:12} {}", key, value));
  };
  const auto word = [&](std::string_view key, std::string_view value) {
    line(key, fmt::format("{:20}", text::printable(value)));
  };
  const auto number = [&](std::string_view key, std::int64_t value) { word(key, std::to_string(value)); };
  const auto date = [&](std::string_view key, std::int64_t seconds) {
    line(key, text::calendar_time("%a %b %e %H:%M:%S %Y", seconds * 1000));
  };
  const auto time = [&](std::string_view key, std::int64_t milliseconds) {
    line(key, fmt::format("{}.{:03}s", milliseconds / 1000, milliseconds % 1000));
  };
  const Billing& billing = account.billing;
  const launch::Usage& usage = account.usage;
  const auto peak_kib = static_cast<double>(usage.peak_memory_kib());
  const auto [failure, status] = outcome_of(account.record);

  out.line(std::string(62, '='));
  word("qname", billing.queue);
  word("hostname", account.host());
  word("group", billing.group);
  word("owner", billing.owner);
  word("project", billing.project);
  word("department", "defaultdepartment");
  // Readers split each line in two, and fail at one that has only its key.
  word("jobname", text::trim(billing.name).empty() ? posix::one_word(billing.name) : billing.name);
  number("jobnumber", account.set.id());
  account.task ? number("taskid", *account.task) : line("taskid", "undefined");
  word("account", billing.account);
  number("priority", billing.priority);
  date("qsub_time", account.set.submitted_at() / 1000);
  date("start_time", account.started_at());
  date("end_time", account.ended_at());
  word("granted_pe", billing.parallel_environment);
  number("slots", account.slots);
  line("failed", failure);
  const int signal = status - os::killed_by_signal;
  const bool is_signal = signal > 0 && signal < SIGRTMIN;
  line("exit_status",
       fmt::format("{:<20}{}", status, is_signal ? fmt::format(" ({})", ::strsignal(signal)) : ""));
  line("ru_wallclock", fmt::format("{}s", account.ended_at() - account.started_at()));
  time("ru_utime", usage.user_cpu_ms());
  time("ru_stime", usage.system_cpu_ms());
  line("ru_maxrss", size_text(peak_kib));  // Grid Engine takes the kernel's KiB for bytes.
  for (const char* key : {"ru_ixrss", "ru_ismrss", "ru_idrss", "ru_isrss"}) line(key, size_text(0));
  for (const char* key : {"ru_minflt", "ru_majflt", "ru_nswap"}) number(key, 0);
  number("ru_inblock", usage.bytes_read() / 512);
  number("ru_oublock", usage.bytes_written() / 512);
  for (const char* key : {"ru_msgsnd", "ru_msgrcv", "ru_nsignals", "ru_nvcsw", "ru_nivcsw"}) number(key, 0);
  time("cpu", usage.user_cpu_ms() + usage.system_cpu_ms());
  line("mem", size_text(peak_kib * 1024 * cpu_seconds(usage)) + 's');
  line("io", size_text(static_cast<double>(usage.bytes_read() + usage.bytes_written())));
  time("iow", 0);
  line("maxvmem", size_text(peak_kib * 1024));
  line("arid", "undefined");
  line("ar_sub_time", "undefined");
  line("category", text::printable(billing.category));
}

}  // namespace roost::gridengine
