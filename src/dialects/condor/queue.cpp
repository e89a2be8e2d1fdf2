#include "dialects/condor/queue.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "client/dags.h"
#include "client/nodes.h"
#include "dialects/condor/ad_files.h"
#include "dialects/condor/ad_printer.h"
#include "dialects/condor/analysis.h"
#include "dialects/condor/batches.h"
#include "dialects/condor/logged_jobs.h"
#include "dialects/condor/matches.h"
#include "dialects/condor/pool_flags.h"
#include "dialects/condor/print_format.h"
#include "protocol/phases.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

constexpr std::string_view whole_pool = "-analyze gives the scheduler's own answer, for the pool as it is";

constexpr auto flags =
    joined(std::to_array<Flag>({
               {"constraint", 1, "<expr>", "Only jobs for which it is true"},
               {"submitter", 1, "<user>", "Only this user's jobs"},
               {"allusers", 2, "", "Every user's jobs, which is an administrator's default"},
               {"hold", 2, "", "Only held jobs, with the reason"},
               alias("held", 4, "hold"),
               {"run", 1, "", "Only running jobs, with their slots"},
               alias("running", 4, "run"),
               {"idle", 1, "", "Only waiting jobs, with their requests"},
               {"batch", 2, "", "A line for each batch, which is the default"},
               {"nobatch", 3, "", "A line for each job"},
               {"totals", 1, "", "Only the totals"},
               {"dag", 2, "", "With -nobatch, show DAGs' nodes by name, under their drivers"},
               {"cputime", 2, "", "With -nobatch, show CPU time instead of run time"},
               {"currentrun", 2, "", "With -nobatch, show the time of this run alone"},
               {"analyze", 2, "", "Say why jobs are not running", "summary"},
               alias("analyse", 6, "analyze"),
               {"better-analyze", 2, "", "The same, with each clause of their requirements", "summary"},
               alias("better-analyse", 13, "better-analyze"),
               {"jobads", 1, "<file>", "Read jobs from the output of -long", "long|new"},
               {"userlog", 1, "<file>", "Read jobs from an event log"},
               {"global", 1},
               {"stream-results", 2},
               {"machine", 2, "<host>"},
               {"nouserprios", 3},
               {"verbose", 4},
               unsupported("autocluster", 5, "roost has no autoclusters"),
               unsupported("factory", 4, "every job is listed as soon as it is submitted"),
               unsupported("jobset", 4, "use batch_name to group jobs"),
               unsupported("grid", 2, "roost has no grid universe"),
               unsupported("goodput", 2, "try -nobatch -cputime"),
               unsupported("io", 2, "try -af:jh BytesSent BytesRecvd"),
               unsupported("hold-codes", 5, "try -hold -af:j HoldReasonCode HoldReasonSubCode"),
               unsupported("unmatchable", 3, "try -analyze"),
               unsupported("reverse-analyze", 3, "try -better-analyze"),
               unsupported("mconstraint", 2, whole_pool),
               unsupported("slotads", 2, whole_pool),
               unsupported("userprios", 5, whole_pool),
               unsupported("schedd-constraint", 2, "roost has one queue"),
           }),
           output_flags, pool_flags);
constexpr Usage usage{"condor_q", "[options] [<cluster>[.<proc>] | <user>]...", flags};

/// A flag that picks jobs by their state, and the table that goes with it.
struct View {
  std::string_view flag, constraint, columns;
};

constexpr View every_job{"", "", R"(
  QDate     AS "  SUBMITTED" PRINTAS DATE
  $TIME
  JobStatus AS ST   PRINTAS JOB_STATUS
  JobPrio   AS PRI  FIT
  ImageSize AS SIZE RIGHT FIT PRINTAS MEMORY_USAGE
  Cmd       AS CMD  PRINTAS JOB_DESCRIPTION)"};

constexpr std::array views{
    View{"hold", "JobStatus == 5", R"(
      EnteredCurrentStatus AS HELD_SINCE WIDTH -11 PRINTAS DATE
      HoldReason           AS HOLD_REASON)"},
    View{"run", "JobStatus == 2 || JobStatus == 6 || JobStatus == 7", R"(
      QDate      AS "  SUBMITTED" PRINTAS DATE
      $TIME
      RemoteHost AS HOST(S) PRINTAS REMOTE_HOST
      SUMMARY NONE)"},
    View{"idle", "JobStatus == 1", R"(
      JobUniverse    AS UNIVERSE WIDTH -9 PRINTAS JOB_UNIVERSE
      RequestCpus    AS CPUS   RIGHT FIT
      RequestMemory  AS MEMORY RIGHT FIT
      NumJobStarts   AS STARTS RIGHT FIT
      LastRemoteHost AS LAST_HOST
      SUMMARY NONE)"},
};

const View& view_of(const CommandLine& line) {
  const auto is_asked_for = [&](const View& view) { return line.has(view.flag); };
  if (std::ranges::count_if(views, is_asked_for) > 1)
    throw UsageError{"give only one of -hold, -run and -idle"};
  const auto* view = std::ranges::find_if(views, is_asked_for);
  return view == views.end() ? every_job : *view;
}

/// Nothing unless the line asks for an analysis.
std::optional<Depth> depth_of(const CommandLine& line) {
  const Argument* better = line.find("better-analyze");
  const Argument* flag = better ? better : line.find("analyze");
  if (!flag) return std::nullopt;
  Depth depth = better ? Depth::clauses : Depth::answer;
  for (const std::string_view word : text::split(flag->modifiers)) {
    if (std::string_view{"summary"}.starts_with(word)) {
      depth = Depth::summary;
    } else if (!std::string_view{"priority"}.starts_with(word)) {  // The answer always takes that in.
      throw UsageError{fmt::format("-{}:{} is not supported; it takes summary and priority", flag->flag,
                                   text::printable(word))};
    }
  }
  return depth;
}

Layout layout_of(const CommandLine& line, const View& view) {
  const char* owner = line.has("dag") ? "OWNER/NODENAME WIDTH -17 PRINTAS DAG_OWNER" : "OWNER WIDTH -14";
  const char* time = line.has("cputime")      ? R"(RemoteUserCpu AS "    CPU_TIME" PRINTAS RUNTIME)"
                     : line.has("currentrun") ? R"(ShadowBday AS "    RUN_TIME" PRINTAS CURRENT_RUN_TIME)"
                                              : R"(ShadowBday AS "    RUN_TIME" PRINTAS CPU_TIME)";
  Layout layout = parse_print_format(
      fmt::format("SELECT\nClusterId AS ' ID' WIDTH -8 FIT PRINTAS JOB_ID\nOwner AS {} FIT{}", owner,
                  text::replace_all(view.columns, "$TIME", time)));
  layout.style.line_limit = terminal_width();
  return layout;
}

/// One run of condor_q, on the pool's queue or on jobs from a file.
class Query {
 public:
  explicit Query(const CommandLine& line)
      : line_{line}, view_{view_of(line)}, filter_{line.operands(), line.values("constraint")} {
    if (!view_.constraint.empty()) filter_.require(view_.constraint);
    if (const auto user = line.value("submitter")) filter_.require_owner(*user);
  }

  void run() {
    AdPrinter printer{line_, layout_of(line_, view_)};
    open_source();
    const bool is_customised = AdPrinter::is_customised(line_);
    if (const auto depth = depth_of(line_)) return print_analysis(*depth);
    if (line_.has("totals")) return is_customised ? print_summary_ad(printer) : print_totals_alone();
    const bool is_batched = !line_.has("nobatch") && (line_.has("batch") || &view_ == &every_job);
    if (line_.has("dag") || (is_batched && !is_customised)) take_in_nodes_of_dags();
    is_batched && !is_customised ? print_batches() : print_jobs(printer);
  }

 private:
  void take_in_nodes_of_dags() {
    if (!pool_) return;
    for (const std::string_view word : line_.operands()) {
      const std::optional<JobPattern> named = parse_job_pattern(word);
      if (!named || named->proc) continue;
      for (const protocol::SetInfo& set : client::descendants(*pool_, named->set)) filter_.widen(set.id());
    }
  }

  void open_source() {
    if (const Argument* file = line_.find("jobads")) {
      file_jobs_ = read_ads(*file);
      origin_ = fmt::format("Jobads: {}", file->value());
    } else if (const auto log = line_.value("userlog")) {
      file_jobs_ = jobs_in_log(std::string{*log});
      origin_ = fmt::format("Userlog: {}", *log);
    } else {
      info_ = pool_.emplace().describe();
      correct_listing_time(client::own_skew(info_));
      if (line_.has("machine") && client::is_cluster(info_))
        throw UsageError{fmt::format("-machine is not supported in a cluster: {}", whole_pool)};
      if (!line_.has("allusers") && !filter_.is_specific()) filter_.keep_to_own(*pool_);
      filter_.spare_the_listing();
      origin_ = fmt::format("Schedd: {} : <127.0.0.1:0?...", info_.host());
    }
  }

  void for_each_in_file(const GroupVisitor& visit) const {
    for (const classad::Ad& job : file_jobs_) {
      const auto number = [&](const char* name) {
        return static_cast<std::uint32_t>(integer_of(name, context_of(job)));
      };
      if (filter_.matches(job) && !visit({job, {number("ClusterId"), number("ProcId")}})) return;
    }
  }

  void for_each_job(const Reads& reads, const GroupVisitor& visit) {
    pool_ ? for_each_match(*pool_, filter_, reads, visit) : for_each_in_file(visit);
  }

  /// Each node comes under its driver.
  void for_each_by_dag(Reads reads, const GroupVisitor& visit) {
    using Lineage = std::vector<JobId>;
    std::map<Lineage, classad::Ad> jobs;
    std::map<std::int64_t, Lineage> lineages;
    reads.attributes.emplace_back("DAGManJobId");
    for_each_job(reads, [&](const JobGroup& job) {
      Lineage lineage = lineages[integer_of("DAGManJobId", context_of(job.ad))];
      const auto depth = static_cast<std::int64_t>(lineage.size());
      lineage.push_back(job.first);
      lineages[job.first.set] = lineage;
      jobs.try_emplace(std::move(lineage), job.ad).first->second.set("DAGDepth", depth);
      return true;
    });
    for (const auto& [lineage, ad] : jobs) {
      if (!visit({ad, lineage.back()})) return;
    }
  }

  Batches sum_up() {
    Batches batches;
    std::size_t left = limit_of(line_);
    const auto add = [&](const JobGroup& jobs) {
      const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(jobs.count, left));
      batches.add(jobs.ad, jobs.first, count);
      totals_.add(jobs.ad, count);
      return (left -= count) > 0;
    };
    pool_ ? for_each_matching_group(*pool_, filter_, {Batches::attributes()}, add) : for_each_in_file(add);
    return batches;
  }

  bool picks_jobs() const {
    return !has_whole_clusters() || !line_.operands().empty() || line_.has("submitter");
  }

  /// Unless the line picks jobs, the pool's own counts will do, and no ad is needed.
  void count_jobs() {
    if (!pool_ || picks_jobs()) {
      sum_up();
      return;
    }
    const bool is_for_everyone =
        line_.has("allusers") || !info_.is_shared() || pool_->caller().is_administrator;
    totals_ = is_for_everyone ? Totals::of_queue(info_.counts()) : own_totals();
  }

  bool has_whole_clusters() const {
    const auto is_one_job = [](std::string_view word) {
      return parse_job_pattern(word).value_or(JobPattern{}).proc.has_value();
    };
    return &view_ == &every_job && !line_.has("constraint") && !line_.has("limit") &&
           std::ranges::none_of(line_.operands(), is_one_job);
  }

  void print_title() const {
    print_text(fmt::format("\n\n-- {} @ {}\n", text::printable(origin_), title_time(listing_time())));
  }

  /// A listing of all jobs has counted them later than the pool did, and the lines should agree.
  Totals everyones_totals() const {
    const bool has_counted_all = !info_.is_shared() && !picks_jobs() && !AdPrinter::is_customised(line_);
    return has_counted_all ? totals_ : Totals::of_queue(info_.counts());
  }

  Totals own_totals() {
    if (!info_.is_shared()) return everyones_totals();
    if (own_totals_) return *own_totals_;
    protocol::Counts counts;
    const protocol::Sets own = pool_->queued_sets(info_.user());
    for (const protocol::SetInfo& set : own.sets()) protocol::add(counts, set.counts());
    return own_totals_.emplace(Totals::of_queue(counts));
  }

  void print_totals() {
    print_text(totals_.line("query"));
    if (pool_) {
      if (line_.operands().empty() && !line_.has("allusers") && !line_.has("submitter"))
        print_text(own_totals().line(info_.user()));
      print_text(everyones_totals().line("all users"));
    }
    print_text("\n");
  }

  void print_batches() {
    const Batches batches = sum_up();
    print_title();
    batches.print(has_whole_clusters(), line_limit_of(line_, terminal_width()));
    print_text("\n");
    print_totals();
  }

  void print_jobs(AdPrinter& printer) {
    if (printer.wants_title()) print_title();
    Reads reads = printer.reads();
    reads.attributes.emplace_back("JobStatus");
    const GroupVisitor print = [&](const JobGroup& job) {
      if (printer.add(job.ad)) totals_.add(job.ad, 1);
      return !printer.is_full();
    };
    line_.has("dag") && !AdPrinter::is_customised(line_) ? for_each_by_dag(reads, print)
                                                         : for_each_job(reads, print);
    printer.finish();
    if (!printer.wants_summary()) return;
    print_text("\n");
    print_totals();
  }

  void print_totals_alone() {
    count_jobs();
    print_title();
    print_totals();
  }

  void print_summary_ad(AdPrinter& printer) {
    count_jobs();
    classad::Ad summary;
    summary.set("MyType", "Summary");
    summary.set("ServerTime", listing_time());
    totals_.show_in(summary, "");
    if (pool_) {
      summary.set("MyName", info_.user());
      own_totals().show_in(summary, "My");
      Totals::of_queue(info_.counts()).show_in(summary, "Allusers");
    }
    printer.add(summary);
    printer.finish();
  }

  void print_analysis(Depth depth) {
    if (!pool_) throw UsageError{"-analyze needs the pool's queue, not a file"};
    print_title();
    std::size_t left = limit_of(line_);
    for_each_job({.is_everything = true}, [&](const JobGroup& job) {
      print_text(analyse(job.ad, *pool_, info_, depth));
      return --left > 0;
    });
  }

  const CommandLine& line_;
  const View& view_;
  JobFilter filter_;
  std::optional<client::Pool> pool_;
  protocol::PoolInfo info_;
  std::vector<classad::Ad> file_jobs_;
  std::string origin_;
  Totals totals_;
  std::optional<Totals> own_totals_;
};

}  // namespace

int list_queue(std::span<const std::string_view> arguments) {
  const auto line = CommandLine::parse(usage, arguments);
  if (!line) return 0;
  require_local_pool(*line, {"name", "pool", "machine"});
  Query{*line}.run();
  return 0;
}

}  // namespace roost::condor
