// Attributes and events are those of the manual's "Job ClassAd Attributes" and "Job Event Log Codes".
#include "engines/htcondor.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "classad/evaluate.h"
#include "engines/condor_options.h"
#include "engines/condor_slots.h"
#include "text/strings.h"

namespace roost::engines {
namespace {

enum JobStatus { idle = 1, running, removed, completed, held, transferring_output, suspended };

constexpr std::string_view evicted = "evicted";

/// roost's own condor_* commands read CONDOR_CONFIG too.
constexpr std::string_view forget_variables = R"(
case ${CONDOR_CONFIG-} in *roost.conf) unset CONDOR_CONFIG; esac
export _CONDOR_CONDOR_Q_ONLY_MY_JOBS=true
)";

std::string string_in(const classad::Ad& ad, std::string_view attribute) {
  const classad::Value value = classad::evaluate(attribute, {.my = &ad});
  return value.is_string() ? *value.as_string() : "";
}

/// The lines that set attributes, without what condor_submit says around them.
classad::Ad read_dry_run(std::string_view output) {
  std::string attributes;
  for (const std::string_view line : text::split(output, "\n")) {
    const std::size_t equals = line.find('=');
    if (equals != std::string_view::npos && classad::is_plain_name(text::trim(line.substr(0, equals))))
      attributes.append(line).append("\n");
  }
  std::vector<classad::Ad> ads = read_ads(attributes, "condor_submit");
  if (ads.empty()) throw std::runtime_error{"condor_submit -dry-run has described no job"};
  return std::move(ads.front());
}

class Htcondor final : public Engine {
 public:
  explicit Htcondor(const protocol::Outlet& outlet)
      : outlet_{outlet},
        options_{condor_options(outlet)},
        daemons_{as_arguments(options_.pool) + as_arguments(options_.schedd)} {}

  Traits traits() const override {
    return {"HTCondor",
            {"condor_submit", "condor_q", "condor_rm", "condor_status"},
            std::string{forget_variables}};
  }

  void check(Shell& shell, const Depot& depot, protocol::OutletCheck& findings) const override {
    const Outcome trial = shell.run(fmt::format("condor_submit{} -dry-run - -", daemons_),
                                    description(depot, "executable = /bin/sh\n"));
    if (trial.status != 0)
      throw std::runtime_error{
          fmt::format("HTCondor refuses such a job: {}", trial.complaint("condor_submit"))};
    if (std::string said = end_of(trial.errors); !said.empty()) findings.add_warnings(std::move(said));
    const classad::Ad job = read_dry_run(trial.output);
    const std::string version = string_in(job, "CondorVersion");
    const std::vector<std::string_view> words = text::split(version);
    findings.set_version(words.size() > 1 ? fmt::format("HTCondor {}", words[1]) : "HTCondor");

    findings.mutable_outlet()->mutable_route()->set_schedd(schedd(shell));
    const std::vector<classad::Ad> slots = slots_for(job, shell, findings);
    // Left to itself, HTCondor would give just enough to load the agent.
    constexpr std::int64_t mib_for_a_core = 2048, kib_for_a_core = std::int64_t{2} << 20,
                           memory_step_mib = 128;
    protocol::Shape& shape = *findings.mutable_outlet()->mutable_shape();
    const std::int64_t cpus = shape.cpus();
    if (shape.memory_mib() == 0 && !options_.sets_memory) {
      const std::int64_t share = least_share(slots, "Memory", cpus) / memory_step_mib * memory_step_mib;
      shape.set_memory_mib(std::min(cpus * mib_for_a_core, share));
    }
    if (shape.disk_kib() == 0 && !options_.sets_disk)
      shape.set_disk_kib(std::min(cpus * kib_for_a_core, least_share(slots, "Disk", cpus) / 2));
  }

  /// Each login node of a pool may have a queue of its own, and another's would show our jobs as gone.
  void require_same_queue(Shell& shell) const override {
    const std::string reached = schedd(shell);
    if (reached == outlet_.route().schedd()) return;
    throw std::runtime_error{
        fmt::format("the prefix has led to the queue of {}, and the outlet's is that of {}", reached,
                    outlet_.route().schedd())};
  }

  std::string submit(Depot& depot, std::uint64_t allocation) const override {
    // Errors are streamed, since a job that is removed sends nothing back at its end.
    const std::string files = fmt::format(
        "executable = {0}\narguments = {1}\ntransfer_input_files = {1}\n"
        "error = {2}\nstream_error = true\nlog = {3}\n"
        "MY.RoostOutlet = \"{4}\"\nMY.RoostAllocation = {5}\n",
        depot.agent(), depot.file_of(allocation, "ticket"), depot.file_of(allocation, "out"),
        depot.file_of(allocation, "log"), outlet_.tag(), allocation);
    const Outcome sent = depot.run(
        fmt::format("cat >{0} && condor_submit{1} -terse {0}", depot.file_of(allocation, "sub"), daemons_),
        description(depot, files));
    // "12.0 - 12.0"
    for (const std::string_view line : text::split(sent.or_throw("condor_submit"), "\n")) {
      const std::string_view id = line.substr(0, line.find(".0 - "));
      if (id != line && text::to_number<std::uint64_t>(id)) return std::string{id};
    }
    throw std::runtime_error{
        fmt::format("condor_submit has named no job: {}", end_of(sent.output + sent.errors))};
  }

  Outcome cancel(Shell& shell, const std::vector<std::string>& jobs) const override {
    const std::string these = fmt::format("{} && member(ClusterId, {{{}}})", ours(), text::join(jobs, ", "));
    return shell.run(fmt::format("condor_rm{} -constraint {}", daemons_, text::shell_word(these)));
  }

  std::vector<Listed> list(Shell& shell, const KnownJobs& /*known*/) const override {
    const Outcome listing = shell.run(fmt::format(
        "condor_q{} -constraint {} -long -attributes ClusterId,RoostAllocation,JobStatus,NumJobStarts,"
        "HoldReason,RemoveReason,RemoteHost,JobCurrentStartDate,ServerTime",
        daemons_, text::shell_word(ours())));
    std::vector<Listed> jobs;
    std::vector<std::string> spent;
    for (const classad::Ad& ad : read_ads(listing.or_throw("condor_q"), "condor_q")) {
      const Listed& job = jobs.emplace_back(read_condor_job(ad));
      if (job.remark() == evicted) spent.push_back(job.job());
    }
    // An eviction is the end of an allocation like any other, and no sign of a fault.
    if (spent.empty() || cancel(shell, spent).status != 0) return jobs;
    for (Listed& job : jobs) {
      if (job.remark() == evicted) job.set_state(Listed::GONE);
    }
    return jobs;
  }

  std::string ending(Depot& depot, std::uint64_t allocation) const override {
    return ending_in_log(depot.run(fmt::format("tail -c 65536 {}", depot.file_of(allocation, "log"))).output);
  }

 private:
  /// The machine whose queue the commands reach.
  std::string schedd(Shell& shell) const {
    if (!options_.schedd.empty()) return options_.schedd.back();
    return std::string{text::trim(shell.run("condor_config_val SCHEDD_HOST 2>/dev/null || uname -n").output)};
  }

  std::string ours() const { return fmt::format("RoostOutlet =?= \"{}\"", outlet_.tag()); }

  /// HTCondor starts an evicted job anew, and limits no job's time. The agent keeps its own; the schedd
  /// removes what is left if neither it nor the controller is there to act.
  std::string description(const Depot& depot, std::string_view files) const {
    constexpr std::int64_t grace_seconds = 120;
    const protocol::Shape& shape = outlet_.shape();
    std::string lines = fmt::format(
        "universe = vanilla\nbatch_name = roost-{}\nnotification = never\njob_max_vacate_time = 30\n"
        "request_cpus = {}\n",
        outlet_.name(), shape.cpus());
    if (shape.memory_mib() > 0) lines += fmt::format("request_memory = {}M\n", shape.memory_mib());
    if (shape.gpus() > 0) lines += fmt::format("request_gpus = {}\n", shape.gpus());
    // The agent unpacks its programs beside itself.
    lines += fmt::format("request_disk = {}K\n", shape.disk_kib() + 2 * depot.agent_kib());
    return fmt::format(
        "{}{}{}should_transfer_files = YES\nwhen_to_transfer_output = ON_EXIT\ntransfer_output_files = \"\"\n"
        "requirements = ({}) && MY.NumJobStarts == 0\n"
        "periodic_remove = ({}) || (JobStatus == {} && NumJobStarts > 0) || "
        "(JobStatus == {} && time() - (JobCurrentStartExecutingDate ?: time()) > {})\nqueue\n",
        lines, options_.lines, files, options_.requirements, options_.periodic_remove, int{idle},
        int{running}, shape.time_ms() / 1000 + grace_seconds);
  }

  /// The slots that could run the job. There are none only if we may not be seeing all.
  std::vector<classad::Ad> slots_for(const classad::Ad& job, Shell& shell,
                                     protocol::OutletCheck& findings) const {
    const Outcome status =
        shell.run(fmt::format("condor_status{} -constraint 'DynamicSlot =!= true' -long -attributes {}",
                              as_arguments(options_.pool), text::shell_word(attributes_to_fetch(job))));
    std::vector<classad::Ad> slots = read_ads(status.status == 0 ? status.output : "", "condor_status");
    if (slots.empty()) {
      findings.add_warnings(
          fmt::format("whether any slot could run an allocation is not known: {}",
                      status.status == 0 ? "condor_status shows none" : status.complaint("condor_status")));
      return slots;
    }
    std::ranges::for_each(slots, vacate);
    const std::string unmet = keep_matching(slots, job);
    if (unmet.empty()) return slots;

    const std::string mismatch = fmt::format("no slot of the HTCondor pool can meet {}", unmet);
    const bool flocks = !text::trim(shell.run("condor_config_val FLOCK_TO").output).empty();
    if (!flocks) throw std::runtime_error{mismatch};
    findings.add_warnings(
        fmt::format("{}, so allocations can start only in the pools that it flocks to", mismatch));
    return slots;
  }

  const protocol::Outlet& outlet_;
  CondorOptions options_;
  std::string daemons_;
};

}  // namespace

std::unique_ptr<Engine> make_htcondor(const protocol::Outlet& outlet) {
  return std::make_unique<Htcondor>(outlet);
}

Listed read_condor_job(const classad::Ad& job) {
  if (number_in(job, "ClusterId") <= 0)
    throw std::runtime_error{"condor_q has listed a job with no ClusterId"};
  Listed listed;
  listed.set_job(std::to_string(number_in(job, "ClusterId")));
  listed.set_allocation(number_in(job, "RoostAllocation"));
  const auto set = [&](Listed::State state, std::string_view remark) {
    listed.set_state(state);
    listed.set_remark(std::string{remark});
  };
  const std::int64_t status = number_in(job, "JobStatus");
  if (status == idle && number_in(job, "NumJobStarts") > 0) {
    set(Listed::STUCK, evicted);
  } else if (status == idle) {
    set(Listed::PENDING, "Idle");
  } else if (status == held) {
    set(Listed::STUCK, fmt::format("held: {}", string_in(job, "HoldReason")));
  } else if (status == removed) {
    set(Listed::ENDING, fmt::format("removed {}", string_in(job, "RemoveReason")));
  } else if (status == transferring_output) {
    set(Listed::ENDING, "completed");
  } else if (status == completed) {
    set(Listed::GONE, "completed");
  } else {
    set(Listed::RUNNING, status == suspended ? "suspended" : "");
    const std::string slot = string_in(job, "RemoteHost");
    listed.set_host(slot.substr(slot.rfind('@') + 1));
    const std::int64_t start = number_in(job, "JobCurrentStartDate"), now = number_in(job, "ServerTime");
    if (start > 0 && now > start) listed.set_ran_ms((now - start) * 1000);
  }
  return listed;
}

std::string ending_in_log(std::string_view log) {
  // "009 (012.000.000) 2026-01-05 09:00:00 Job was aborted.", and then lines of detail up to "...".
  constexpr std::string_view evict = "004 (", terminate = "005 (", abort = "009 (", hold = "012 (";
  const std::vector<std::string_view> lines = text::split(log, "\n");
  std::vector<std::string> events;
  for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
    const std::string_view code = lines[i].substr(0, evict.size());
    const std::size_t headline = lines[i].find("Job ");
    if (headline == std::string_view::npos) continue;
    if (code != evict && code != terminate && code != abort && code != hold) continue;
    events.emplace_back(lines[i].substr(headline));
    if (code != evict && lines[i + 1] != "...") events.back() += fmt::format(" {}.", lines[i + 1]);
  }
  return events.empty() ? "" : fmt::format("HTCondor: {}", text::join(events, " "));
}

}  // namespace roost::engines
