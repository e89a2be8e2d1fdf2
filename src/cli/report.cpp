#include <unistd.h>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "cli/advice.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/reports.h"
#include "cli/wording.h"
#include "term/progress.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using term::Align;
using term::Need;
using term::Style;

constexpr double most_bins = 6;

enum class Unit { count, average, mib, seconds };

struct Row {
  std::string_view name, key, title;
  Measure Survey::* measure;
  Unit unit;
};

constexpr Row rows[] = {
    {"cores", "cpus", "Cores kept busy", &Survey::cpus, Unit::average},
    {"threads", "threads", "Peak threads", &Survey::threads, Unit::count},
    {"memory", "memory", "Peak memory", &Survey::memory, Unit::mib},
    {"disk", "disk", "Scratch space", &Survey::disk, Unit::mib},
    {"gpus", "gpus", "GPUs kept busy", &Survey::gpus, Unit::average},
    {"gpu memory", "gpu_memory", "Peak GPU memory", &Survey::gpu_memory, Unit::mib},
    {"time", "time", "Run time", &Survey::time, Unit::seconds},
};

std::string format(double amount, Unit unit) {
  if (unit == Unit::mib) return text::format_size(std::llround(amount * 1024), text::SizeUnit::kib);
  if (unit == Unit::seconds) return format_elapsed(Duration{std::llround(amount * 1000)});
  return format_fraction(std::round(amount * 100) / 100);
}

/// The narrowest round one that needs few bins.
double bin_width(const Distribution& amounts, Unit unit) {
  const double needed = amounts.most() / most_bins;
  if (unit != Unit::seconds) return round_up(std::max(needed, unit == Unit::average ? 0.25 : 1), 0);
  for (const double width : {0.1, 0.5, 1., 2., 5., 10., 30., 60., 120., 300., 600., 1800.}) {
    if (width >= needed) return width;
  }
  return 3600 * round_up(std::max(needed / 3600, 1.0), 0);
}

std::string requested(const Survey& survey, const Row& row) {
  if (row.measure == &Survey::memory && survey.is_auto) return "auto";
  const Distribution& asked = (survey.*row.measure).asked;
  if (asked.empty()) return "";
  const std::string least = format(asked.least(), row.unit), most = format(asked.most(), row.unit);
  return least == most ? most : fmt::format("{}-{}", least, most);
}

void print_table(term::Output& out, const Survey& survey) {
  term::Table table{out,
                    {{"RESOURCE"},
                     {"REQUESTED", Align::right},
                     {"LEAST", Align::right, Need::if_room},
                     {"MEDIAN", Align::right},
                     {"90%", Align::right, Need::if_room},
                     {"MOST", Align::right},
                     {"", Align::left, Need::if_used}}};
  for (const Row& row : rows) {
    const Measure& measure = survey.*row.measure;
    const Distribution& used = measure.used;
    if (measure.asked.empty() && used.empty() && row.measure != &Survey::threads) continue;
    const auto cell = [&](double amount) { return term::Cell{used.empty() ? "" : format(amount, row.unit)}; };
    table.add({{std::string{row.name}},
               {requested(survey, row)},
               cell(used.least()),
               cell(used.quantile(0.5)),
               cell(used.quantile(0.9)),
               cell(used.most()),
               {measure.stopped > 0 ? "or more" : "", Style::yellow}});
  }
  table.finish();
}

/// A bin does not hold its lower bound, which matters for whole numbers.
std::string bin_label(double from, double to, Unit unit) {
  const double first = unit == Unit::count ? from + 1 : from;
  return first == to ? fmt::format("{:>6}{:9}", format(to, unit), "")
                     : fmt::format("{:>6} - {:<6}", format(first, unit), format(to, unit));
}

/// Where jobs are much alike, the table has said all. Memory is what people come for, so it always has one.
void print_histogram(term::Output& out, const Survey& survey, const Row& row) {
  const Distribution& used = (survey.*row.measure).used;
  const std::vector<Distribution::Bin> bins = used.histogram(bin_width(used, row.unit));
  const bool is_spread = bins.size() > 1 && used.most() > 1.25 * used.least();
  if (used.count() < 2 || (!is_spread && row.measure != &Survey::memory)) return;
  const std::size_t cells = std::clamp<std::size_t>(out.display().columns.value_or(80), 34, 60) - 30;
  out.line('\n' + out.paint(Style::bold, fmt::format("{}, by jobs", row.title)));
  for (const auto& [from, to, count] : bins) {
    out.line(fmt::format("  {} {} {}", bin_label(from, to, row.unit),
                         term::bar(out.display(), static_cast<std::int64_t>(count),
                                   static_cast<std::int64_t>(used.count()), cells),
                         count));
  }
}

void print_advice(term::Output& out, const Advice& advice, bool is_provisional, bool is_from_run) {
  if (!advice.notes.empty()) out.line();
  for (const std::string& sentence : advice.notes) print_wrapped(out, sentence);
  if (advice.lines.empty()) return;
  out.line('\n' + out.paint(Style::bold, is_provisional ? "Provisional, as no job has finished:"
                                                        : "Next time, in a submit file:"));
  for (const std::string& line : advice.lines) out.line(line);
  if (!is_from_run) return;
  out.line('\n' + out.paint(Style::bold, "Or with `roost run`:"));
  out.line(text::join(advice.flags, " "));
}

Json measure_json(const Measure& measure, Unit unit) {
  const auto amount = [&](double number) {
    if (unit == Unit::mib) return Json{std::llround(number * (1 << 20))};
    return unit == Unit::count ? Json{std::llround(number)} : Json{std::round(number * 1000) / 1000};
  };
  const Distribution &asked = measure.asked, &used = measure.used;
  std::vector<Json> bins;
  for (const auto& [from, to, count] : used.histogram(bin_width(used, unit)))
    bins.push_back(Json::object({{"from", amount(from)}, {"to", amount(to)}, {"jobs", count}}));
  return Json::object({{"requested", asked.empty() ? Json{}
                                                   : Json::object({{"least", amount(asked.least())},
                                                                   {"most", amount(asked.most())}})},
                       {"used", used.empty() ? Json{}
                                             : Json::object({{"least", amount(used.least())},
                                                             {"median", amount(used.quantile(0.5))},
                                                             {"p90", amount(used.quantile(0.9))},
                                                             {"most", amount(used.most())}})},
                       {"measured", used.count()},
                       {"stopped", measure.stopped},
                       {"histogram", Json::array(bins)}});
}

Json report_json(const Selection& selection, const protocol::Counts& counts, const Survey& survey,
                 const Advice& advice) {
  const auto array = [](const std::vector<std::string>& all) {
    return Json::array({all.begin(), all.end()});
  };
  Json::Members resources;
  for (const Row& row : rows) resources.emplace_back(row.key, measure_json(survey.*row.measure, row.unit));
  return Json::object({{"id", selection.ids()},
                       {"job_count", selection.job_count()},
                       {"counts", counts_json(counts)},
                       {"failed_at_once", survey.failed_at_once},
                       {"auto_memory", Json::boolean(survey.is_auto)},
                       {"resources", Json::object(resources)},
                       {"notes", array(advice.notes)},
                       {"is_provisional", Json::boolean(survey.ended == 0)},
                       {"lines", array(advice.lines)},
                       {"flags", array(advice.flags)}});
}

int report(const Arguments& arguments) {
  client::Pool pool;
  const auto& ids = arguments.operands();
  const Selection selection = ids.empty() ? Selection::latest(pool) : Selection::named(pool, ids);
  if (selection.empty()) throw no_jobs_yet(pool);

  Jobs jobs{pool};
  const protocol::Counts counts = jobs.count(selection);
  const Survey survey = Survey::of(jobs, selection);
  const Advice advice = advise(survey);
  term::Output out{STDOUT_FILENO};
  if (arguments.has("json")) {
    out.line(report_json(selection, counts, survey, advice).text());
  } else {
    const bool is_one_set = selection.sets().size() == 1 && selection.has_whole_sets();
    const std::string_view what = selection.job_count() == 1 ? "Job" : is_one_set ? "Set" : "Jobs";
    out.line(fmt::format("{}  {}\n", out.paint(Style::bold, fmt::format("{} {}", what, selection.ids())),
                         describe(counts, out.display())));
    if (survey.time.used.empty()) {
      out.line(survey.failed_at_once == 0 ? "No job has run yet, so there is nothing to measure."
                                          : "No job has run for long enough to tell what it needs.");
    } else {
      print_table(out, survey);
      for (const Row& row : rows) print_histogram(out, survey, row);
    }
    print_advice(out, advice, survey.ended == 0, jobs.is_command_line(selection.sets().rbegin()->first));
  }
  out.flush();
  return 0;
}

constexpr Flag flags[] = {json_flag};

constexpr Example examples[] = {
    {"roost report", "What your latest set used, and what to ask for next time"},
    {"roost report 12.0-9", "Only some jobs of a set"},
    {"roost report --json 12 | jq -r '.lines[]'", "Just the lines for a submit file"},
};

}  // namespace

Json report_json(Jobs& jobs, const Selection& selection, std::uint64_t most) {
  const Survey survey = Survey::of(jobs, selection, most);
  return report_json(selection, jobs.count(selection), survey, advise(survey));
}

constexpr Command report_command{
    .name = "report",
    .elsewhere = "seff efficiency stats profile sstat",
    .summary = "Compare what jobs used with what they asked for, and say what to ask for",
    .operands = "[ID...]",
    .description =
        "Without an id, it is about your latest set. It goes by each job's latest run, and a running job "
        "counts with its use so far. Jobs that failed within 5 s are left out.\n"
        "For cores and GPUs, the figure is how many a job kept busy on average. For the rest it is the peak.",
    .flags = flags,
    .examples = examples,
    .run = report,
};

}  // namespace roost::cli
