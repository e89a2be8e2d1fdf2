#include "dialects/condor/history.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "dialects/condor/ad_files.h"
#include "dialects/condor/ad_printer.h"
#include "dialects/condor/job_filter.h"
#include "dialects/condor/logged_jobs.h"
#include "dialects/condor/pool_flags.h"
#include "dialects/condor/print_format.h"

namespace roost::condor {
namespace {

constexpr std::string_view only_jobs = "roost keeps one history, of finished jobs";

constexpr auto flags =
    joined(std::to_array<Flag>({
               {"constraint", 1, "<expr>", "Only jobs for which it is true"},
               {"since", 3, "<id>|<expr>", "Stop at this job, or where the expression is true"},
               {"completedsince", 3, "<time>", "Stop at a job that ended before this Unix time"},
               {"scanlimit", 4, "<count>", "Look at this many jobs at most"},
               {"backwards", 1, "", "Newest first, which is the default"},
               {"forwards", 4, "", "Oldest first"},
               {"file", 2, "<file>", "Read one of HTCondor's history files, or the output of -long"},
               {"userlog", 1, "<file>", "Read an event log"},
               alias("match", 1, "limit"),
               {"local", 3},
               {"schedd", 3},
               {"stream-results", 3},
               unsupported("epochs", 2, only_jobs),
               unsupported("startd", 3, only_jobs),
               unsupported("daemon", 2, only_jobs),
               unsupported("transfer-history", 1, only_jobs),
               unsupported("directory", 2, only_jobs),
               unsupported("search", 3, "give one file with -file"),
               unsupported("extract", 3, "redirect the output of -long"),
           }),
           output_flags, pool_flags);
constexpr Usage usage{"condor_history", "[options] [<cluster>[.<proc>] | <user>]...", flags};

constexpr std::string_view standard_table = R"(SELECT
  strcat(ClusterId, ".", ProcId) AS " ID" WIDTH -7 FIT
  Owner               AS OWNER     WIDTH -14 FIT
  QDate               AS SUBMITTED WIDTH -11 PRINTAS DATE
  RemoteWallClockTime AS RUN_TIME  WIDTH -12 PRINTAS RUNTIME
  JobStatus           AS ST        PRINTAS JOB_STATUS
  CompletionDate      AS COMPLETED WIDTH -11 PRINTAS DATE
  Cmd                 AS CMD       WIDTH -15 PRINTAS JOB_COMMAND
)";

/// Where the reading of the history ends, whether or not the job there matches.
class Horizon {
 public:
  explicit Horizon(const CommandLine& line) {
    if (const auto limit = line.number("scanlimit", -1); limit > 0) left_ = *limit;
    if (const auto time = line.number("completedsince")) {
      ends_.emplace_back().require(fmt::format("(CompletionDate ?: EnteredCurrentStatus) < {}", *time));
    }
    if (const auto since = line.value("since")) {
      const std::span words{&*since, 1};
      ends_.push_back(parse_job_pattern(*since) ? JobFilter{words} : JobFilter{{}, words});
    }
  }

  bool exists() const { return !ends_.empty() || left_ != unlimited; }

  bool is_reached_at(const classad::Ad& job) {
    return left_-- == 0 || std::ranges::any_of(ends_, [&](const JobFilter& end) { return end.matches(job); });
  }

 private:
  static constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

  std::vector<JobFilter> ends_;
  std::int64_t left_ = unlimited;
};

bool is_oldest_first(const CommandLine& line) { return line.has("forwards") && !line.has("backwards"); }

std::optional<std::vector<classad::Ad>> jobs_from_file(const CommandLine& line) {
  if (const auto log = line.value("userlog")) return jobs_in_log(std::string{*log});
  const Argument* file = line.find("file");
  if (!file) return std::nullopt;
  std::vector<classad::Ad> jobs = read_ads(*file);
  if (!is_oldest_first(line)) std::ranges::reverse(jobs);
  return jobs;
}

}  // namespace

int list_history(std::span<const std::string_view> arguments) {
  const auto line = CommandLine::parse(usage, arguments);
  if (!line) return 0;
  require_local_pool(*line);
  JobFilter filter{line->operands(), line->values("constraint")};
  filter.spare_the_listing();
  Horizon horizon{*line};
  Layout layout = parse_print_format(standard_table);
  layout.style.line_limit = terminal_width();
  AdPrinter printer{*line, std::move(layout)};

  const auto take = [&](const classad::Ad& job) {
    if (horizon.is_reached_at(job)) return false;
    if (filter.matches(job)) printer.add(job);
    return !printer.is_full();
  };
  if (const auto jobs = jobs_from_file(*line)) {
    for (const classad::Ad& job : *jobs) {
      if (!take(job)) break;
    }
  } else {
    client::Pool pool;
    client::Allowances allowances = filter.allowances(pool);
    using client::Listing;
    client::for_each_job(
        pool, is_oldest_first(*line) ? Listing::history_oldest_first : Listing::history_newest_first,
        horizon.exists() ? client::Scope{} : filter.scope(pool), [&](const client::Job& job) {
          const bool goes_on = !allowances.admit(job.set()) || take(job.ad());
          allowances.stop();
          return goes_on;
        });
  }
  printer.finish();
  if (printer.prints_json() && printer.count() == 0) print_text("[\n]\n");
  return 0;
}

}  // namespace roost::condor
