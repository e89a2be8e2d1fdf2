// States and reasons are those of squeue(1), and of the pages "Job State Codes" and "Job Reason Codes".
#include "engines/slurm.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <stdexcept>

#include <fmt/core.h>

#include "engines/sbatch_options.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::engines {
namespace {

/// Options for the other commands, options that an allocation cannot have, and all that describes a job from
/// which the outlet may have been added.
constexpr std::string_view forget_variables = R"sh(
[ -z "${SBATCH_CLUSTERS-}" ] || export SLURM_CLUSTERS="$SBATCH_CLUSTERS"
unset SBATCH_ARRAY_INX SBATCH_ERROR SBATCH_INPUT SBATCH_REQUEUE SBATCH_WAIT $(env |
  grep -Eo '^(SLURMD?|SQUEUE|SCANCEL|SINFO)_[A-Za-z0-9_]*' | grep -Ev '^SLURM_(CONF|CLUSTERS|JWT|ROOT|HOME|DIR)')
)sh";

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string name_stem(std::string_view tag) { return fmt::format("roost-{}-", tag); }

/// [[days-]hours:]minutes:seconds. Nothing for words such as UNLIMITED.
std::optional<std::chrono::seconds> read_time(std::string_view time) {
  const std::vector<std::string_view> parts = text::split(time, "-:");
  constexpr std::array units{86400, 3600, 60, 1};
  if (parts.size() < 2 || parts.size() > units.size()) return std::nullopt;
  std::chrono::seconds sum{};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto count = text::to_number<std::uint32_t>(parts[i]);
    if (!count) return std::nullopt;
    sum += std::chrono::seconds{std::int64_t{*count} * units[units.size() - parts.size() + i]};
  }
  return sum;
}

/// Whether the reason will stand until a person acts. Limits on a sum of jobs pass; those on each job do not.
/// With several partitions, the reason is that of whichever was tried last.
bool is_hopeless(std::string_view reason, bool has_one_partition) {
  if (reason.starts_with("JobH") || reason.ends_with(" held") ||
      is_among(reason, {"DeadLine", "DependencyNeverSatisfied"}))
    return true;
  const auto has = [&](std::string_view part) { return reason.find(part) != std::string_view::npos; };
  return has_one_partition &&
         (is_among(reason, {"AccountNotAllowed", "BadConstraints", "InvalidAccount", "InvalidQOS",
                            "MaxMemPerLimit", "PartitionConfig", "PartitionTimeLimit", "QOSNotAllowed"}) ||
          reason.starts_with("QOSMin") || has("PerJob") || has("PerNode"));
}

Listed::State state_of(std::string_view state, std::string_view reason, bool has_one_partition) {
  if (is_among(state, {"PENDING", "REQUEUED", "REQUEUE_FED"}))
    return is_hopeless(reason, has_one_partition) ? Listed::STUCK : Listed::PENDING;
  if (is_among(state, {"CONFIGURING", "POWER_UP_NODE"})) return Listed::PENDING;  // A boot takes minutes.
  if (is_among(state, {"REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"})) return Listed::STUCK;
  if (is_among(state, {"COMPLETING", "STAGE_OUT"})) return Listed::ENDING;
  if (is_among(state, {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL",
                       "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"})) {
    return Listed::GONE;
  }
  return Listed::RUNNING;
}

/// Takes a field and its bar off the front of the line.
std::string_view take_field(std::string_view& line) {
  const std::size_t bar = std::min(line.find('|'), line.size());
  const std::string_view field = line.substr(0, bar);
  line.remove_prefix(std::min(bar + 1, line.size()));
  return text::trim(field);
}

/// The line has lost its name, so that the reason, which is free text, comes last.
std::optional<Listed> read_job(std::string_view line) {
  Listed job;
  job.set_job(std::string{take_field(line)});
  const std::string_view state = take_field(line);
  const auto left = read_time(take_field(line)), used = read_time(take_field(line));
  job.set_host(std::string{take_field(line)});
  const bool has_one_partition = take_field(line).find(',') == std::string_view::npos;
  if (!text::to_number<std::uint64_t>(job.job()) || state.empty()) return std::nullopt;

  const std::string_view reason = line == "None" ? "" : line;
  job.set_state(state_of(state, reason, has_one_partition));
  const bool waits = state == "PENDING" || job.state() == Listed::STUCK;
  if (waits || state != "RUNNING") job.set_remark(std::string{waits && !reason.empty() ? reason : state});
  job.set_has_failed(is_among(state, {"BOOT_FAIL", "DEADLINE", "FAILED", "OUT_OF_MEMORY"}));
  if (left && job.state() == Listed::RUNNING) job.set_time_left_ms(left->count() * 1000);
  if (used) job.set_ran_ms(used->count() * 1000);
  return job;
}

class Slurm final : public Engine {
 public:
  explicit Slurm(const protocol::Outlet& outlet) : outlet_{outlet}, options_{sbatch_options(outlet)} {}

  Traits traits() const override {
    std::string preparation{forget_variables};
    if (options_.cluster) preparation += "export SLURM_CLUSTERS=" + text::shell_word(*options_.cluster);
    return {"Slurm", {"sbatch", "squeue", "scancel"}, preparation};
  }

  void check(Shell& shell, const Depot& /*depot*/, protocol::OutletCheck& findings) const override {
    findings.set_version(ask_for_version(shell));

    const Outcome trial = shell.run(fmt::format(
        "printf '#!/bin/sh\\n' | sbatch --test-only{} --job-name=roost-trial", as_arguments(options_.words)));
    if (trial.status != 0)
      throw std::runtime_error{fmt::format("Slurm refuses such a job: {}", trial.complaint("sbatch"))};
    // "sbatch: Job 7 to start at 2026-01-05T09:00:00 using 2 processors on nodes n1 in partition main"
    constexpr std::string_view before_partition = " in partition ";
    for (const std::string_view line : text::split(trial.errors, "\n")) {
      if (const std::size_t place = line.find(before_partition); place != std::string_view::npos) {
        check_partition(shell, line.substr(place + before_partition.size()), findings);
      } else if (text::lower(line).find("warning") != std::string::npos) {
        findings.add_warnings(std::string{line});
      }
    }
  }

  std::string submit(Depot& depot, std::uint64_t allocation) const override {
    const std::string folder = text::shell_word(outlet_.route().folder());
    const std::string script = fmt::format("#!/bin/sh\nexec {0}/{1} {0}/{2}\n", folder, depot.agent(),
                                           depot.file_of(allocation, "ticket"));
    const Outcome sent = depot.run(
        fmt::format("cat >{0} && sbatch --parsable{1} --job-name={2}{3} --chdir={4} --output={5} {0}",
                    depot.file_of(allocation, "sh"), as_arguments(options_.words), name_stem(outlet_.tag()),
                    allocation, folder, depot.file_of(allocation, "out")),
        script);
    // "ID" or "ID;CLUSTER", among whatever a site's wrapper prints.
    for (const std::string_view line : text::split(sent.or_throw("sbatch"), "\n")) {
      const std::string_view id = line.substr(0, line.find(';'));
      if (text::to_number<std::uint64_t>(id)) return std::string{id};
    }
    throw std::runtime_error{fmt::format("sbatch has named no job: {}", end_of(sent.output + sent.errors))};
  }

  Outcome cancel(Shell& shell, const std::vector<std::string>& jobs) const override {
    return shell.run(fmt::format("scancel{}", as_arguments(jobs)));
  }

  std::vector<Listed> list(Shell& shell, const KnownJobs& known) const override {
    const Outcome listing = shell.run(
        R"sh(squeue --noheader --all --states=all --user="$(id -u)" --format='%A|%T|%L|%M|%N|%P|%r|%j')sh");
    return read_squeue(listing.or_throw("squeue"), outlet_.tag(), known);
  }

 private:
  /// sbatch gets as far as the last option only if all before it are whole options. Otherwise it would take a
  /// word for the script, or one of ours for a value, and the job would be none that we could find.
  std::string ask_for_version(Shell& shell) const {
    const auto version_after = [&](std::span<const std::string> options) {
      const Outcome said = shell.run(fmt::format("sbatch --test-only{} --version", as_arguments(options)));
      const std::vector<std::string_view> words = text::split(said.output);
      return said.status == 0 && words.size() > 1 ? fmt::format("Slurm {}", words.back()) : "";
    };
    const std::string version = version_after({});
    if (version.empty() || version == version_after(std::span{options_.words}.first(options_.own_words)))
      return version.empty() ? "Slurm" : version;
    throw std::runtime_error{fmt::format("sbatch does not take these as options, each with its value:{}",
                                         as_arguments(std::span{options_.words}.first(options_.own_words)))};
  }

  /// Unless a site sets EnforcePartLimits, sbatch takes a job that is too long, and it pends for ever.
  void check_partition(Shell& shell, std::string_view partition, protocol::OutletCheck& findings) const {
    const Outcome said = shell.run(fmt::format("sinfo --noheader --partition={} --format='%a %l' | tail -n 1",
                                               text::shell_word(partition)));
    const std::vector<std::string_view> words = text::split(said.output);
    if (words.size() != 2) return;
    if (words[0] != "up") findings.add_warnings(fmt::format("the partition {} is {}", partition, words[0]));
    const auto limit = read_time(words[1]);
    if (!limit || options_.time <= *limit) return;
    const std::string excess = fmt::format("--time is over the limit of Slurm's partition {}, which is {}",
                                           partition, text::format_duration(*limit));
    if (!options_.may_pass_limits) throw std::runtime_error{excess};
    findings.add_warnings(excess);
  }

  const protocol::Outlet& outlet_;
  SbatchOptions options_;
};

}  // namespace

std::unique_ptr<Engine> make_slurm(const protocol::Outlet& outlet) { return std::make_unique<Slurm>(outlet); }

std::vector<Listed> read_squeue(std::string_view output, std::string_view tag, const KnownJobs& known) {
  const std::string stem = fmt::format("|{}", name_stem(tag));
  std::vector<Listed> jobs;
  for (const std::string_view line : text::split(output, "\n")) {
    const auto by_id = known.find(line.substr(0, line.find('|')));
    const std::size_t name = by_id == known.end() ? line.rfind(stem) : line.rfind('|');
    if (name == std::string_view::npos) continue;
    std::optional<Listed> job = read_job(line.substr(0, name));
    if (!job) throw std::runtime_error{fmt::format("cannot read this line of squeue's: {}", end_of(line))};
    job->set_allocation(by_id != known.end()
                            ? by_id->second
                            : text::to_number<std::uint64_t>(line.substr(name + stem.size())).value_or(0));
    jobs.push_back(std::move(*job));
  }
  return jobs;
}

}  // namespace roost::engines
