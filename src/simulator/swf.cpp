#include "simulator/swf.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "simulator/lines.h"
#include "text/strings.h"

namespace roost::simulator {
namespace {

struct Field {
  /// From 1, as the format's definition counts.
  std::size_t position;
  std::string_view meaning;
};
constexpr Field job_number{1, "the job's number"}, submit_time{2, "the submit time"},
    run_time{4, "the run time"}, used_cpus{5, "the number of CPUs"},
    requested_cpus{8, "the requested number of CPUs"}, requested_time{9, "the requested time"},
    requested_memory{10, "the requested memory"}, user{12, "the user"}, executable{14, "the executable"};

/// As seconds, this is over three centuries.
constexpr double largest_number = 1e10;

Duration from_seconds(double seconds) { return Duration{std::llround(seconds * 1000)}; }
std::int64_t whole(double amount) { return static_cast<std::int64_t>(std::ceil(std::max(amount, 0.0))); }

class Reader {
 public:
  Reader(const std::string& path, bool counts_memory) : lines_{path}, counts_memory_{counts_memory} {}

  Log read() && {
    std::size_t fields_before = 0;
    while (const auto line = lines_.next()) {
      const std::size_t comment = std::min(line->find_first_of(";#"), line->size());
      fields_ = text::split(line->substr(0, comment), text::blanks);
      if (fields_.empty()) {
        read_header(line->substr(comment));
        continue;
      }
      if (lines_.is_unended() && fields_.size() < std::min(fields_before, executable.position)) {
        throw lines_.error("the file is cut short in the middle of this job");
      }
      fields_before = fields_.size();
      read_job();
    }
    make_jobs();
    number_jobs();
    return {std::move(workload_), max_procs_ ? max_procs_ : max_nodes_};
  }

 private:
  /// A quarter of a Job's size, so that a log which is past the limit does not fill the memory first.
  struct Row {
    double number;
    const std::string *owner, *program;
    const std::shared_ptr<classad::Ad>* ad;
    Time submitted;
    Duration run_time;
  };

  void read_header(std::string_view comment) {
    const std::vector<std::string_view> words = text::split(comment, ";#: \t");
    const auto count = words.size() < 2 ? std::nullopt : text::to_number<std::int32_t>(words[1]);
    if (count.value_or(0) <= 0) return;
    if (text::equal_ignoring_case(words[0], "MaxProcs")) max_procs_ = count;
    if (text::equal_ignoring_case(words[0], "MaxNodes")) max_nodes_ = count;
  }

  /// -1 is the format's word for unknown.
  std::string_view text_of(const Field& field) const {
    return field.position <= fields_.size() ? fields_[field.position - 1] : "-1";
  }

  double number(const Field& field) const {
    const std::string_view typed = text_of(field);
    const auto value = text::to_number<double>(typed.substr(typed.starts_with('+') ? 1 : 0));
    if (value && std::abs(*value) <= largest_number) return *value;
    throw lines_.error(fmt::format("field {}, {}, must be a number{}, not {}", field.position, field.meaning,
                                   value ? " of at most 10 digits" : "", cli::quote(typed)));
  }

  /// The format has numbers here, but a site's own converter may leave names.
  std::string name(const Field& field, std::string_view if_unknown) const {
    const auto value = text::to_number<double>(text_of(field));
    if (!value) return std::string{text_of(field)};
    return *value < 0 ? std::string{if_unknown} : fmt::format("{}", *value);
  }

  void read_job() {
    if (fields_.size() < used_cpus.position) {
      throw lines_.error(fmt::format(
          "a job is 18 numbers between blanks, of which the first 5 are needed, and this line has {}; "
          "a comment begins with `;`",
          text::counted(fields_.size(), "field")));
    }
    const double job = number(job_number), submitted = number(submit_time), ran = number(run_time),
                 limit = number(requested_time), requested = number(requested_cpus);
    const std::int64_t cpus = whole(requested > 0 ? requested : number(used_cpus));
    if (const char* reason = ran <= 0        ? "no run time"
                             : cpus == 0     ? "no CPU count"
                             : submitted < 0 ? "no submit time"
                                             : nullptr) {
      ++workload_.dropped[reason];
      return;
    }
    if (rows_.size() == most_jobs) throw lines_.error(fmt::format("over {} jobs", most_jobs));
    // The log has kilobytes for each CPU.
    const double mib = counts_memory_ ? number(requested_memory) * static_cast<double>(cpus) / 1024 : 0;
    rows_.push_back({
        .number = job,
        .owner = &*names_.insert(name(user, "unknown")).first,
        .program = &*names_.insert(name(executable, "")).first,
        .ad = &ad_for(cpus, whole(limit), whole(mib)),
        .submitted = Time{from_seconds(submitted)},
        .run_time = std::max(from_seconds(limit > 0 ? std::min(ran, limit) : ran), Duration{1}),
    });
  }

  const std::shared_ptr<classad::Ad>& ad_for(std::int64_t cpus, std::int64_t seconds, std::int64_t mib) {
    std::shared_ptr<classad::Ad>& ad = ads_[{cpus, seconds, mib}];
    if (ad) return ad;
    ad = std::make_shared<classad::Ad>();
    ad->set("RequestCpus", cpus);
    if (seconds > 0) ad->set("AllowedJobDuration", seconds);
    if (mib > 0) ad->set("RequestMemory", mib);
    return ad;
  }

  void make_jobs() {
    std::ranges::stable_sort(rows_, {}, &Row::submitted);
    workload_.jobs.reserve(rows_.size());
    for (const Row& row : rows_) {
      workload_.jobs.push_back({.name = fmt::format("{}", row.number),
                                .origin = {.owner = *row.owner, .program = *row.program},
                                .ad = *row.ad,
                                .submitted = row.submitted,
                                .run_time = row.run_time});
    }
  }

  /// The format has no sets, so what one user submits in one go is taken for one.
  void number_jobs() {
    Job* before = nullptr;
    for (Job& job : workload_.jobs) {
      if (before != nullptr && before->origin.owner == job.origin.owner &&
          to_seconds(before->submitted) == to_seconds(job.submitted)) {
        job.id = {before->id.set, before->id.proc + 1};
        job.origin.has_siblings = before->origin.has_siblings = true;
      } else {
        job.id = {before == nullptr ? 1 : before->id.set + 1, 0};
      }
      job.origin.set = job.id.set;
      before = &job;
    }
  }

  Lines lines_;
  bool counts_memory_;
  std::vector<std::string_view> fields_;
  std::map<std::array<std::int64_t, 3>, std::shared_ptr<classad::Ad>> ads_;
  std::set<std::string> names_;
  std::deque<Row> rows_;
  std::optional<std::int64_t> max_procs_, max_nodes_;
  Workload workload_;
};

}  // namespace

Log read_swf(const std::string& path, bool counts_memory) { return Reader{path, counts_memory}.read(); }

}  // namespace roost::simulator
