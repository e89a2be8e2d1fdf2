#include "cli/usage.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/jobs.h"
#include "cli/outlets.h"
#include "cli/users.h"
#include "cli/wording.h"
#include "client/owners.h"
#include "protocol/ledger.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using client::Usage;
using protocol::Sums;
using term::Align;
using term::Need;
using term::Style;

std::string in_utc(Time time) { return text::calendar_time("%FT%TZ", to_millis(time), text::Zone::utc); }

/// Quotes do not keep a spreadsheet from reading a formula, but an apostrophe does. Some skip blanks first,
/// or take the wide forms of = + - @ for those, so only ASCII's letters, digits and _ may begin a cell
/// unmarked.
std::string csv_text(std::string_view text) {
  std::string cell = text::printable(text);
  const auto is_plain = [](char c) { return text::is_letter(c) || text::is_digit(c) || c == '_'; };
  if (!cell.empty() && !is_plain(cell.front())) cell.insert(0, 1, '\'');
  // In some countries, a semicolon ends a cell.
  if (cell.find_first_of("\",; ") == std::string::npos) return cell;
  return fmt::format("\"{}\"", text::replace_all(cell, "\"", "\"\""));
}

/// Without an exponent, which `sort -n` and `bc` would misread.
std::string csv_number(double number) {
  std::array<char, 400> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr};
}

void print_csv(term::Output& out, const Usage& usage) {
  out.write("user,period,from,until");
  for (const client::Figure& figure : client::figures_of({})) out.write(fmt::format(",{}", figure.name));
  out.line();
  for (const Usage::Row& row : usage.rows) {
    const client::Period& period = usage.periods.at(row.period);
    out.write(fmt::format("{},{},{},{}", csv_text(row.user), period.label, in_utc(period.from),
                          in_utc(period.until)));
    for (const client::Figure& figure : client::figures_of(row.sums))
      out.write(fmt::format(",{}", csv_number(figure.value)));
    out.line();
  }
}

std::vector<term::Cell> cells_of(std::string period, std::string user, const Sums& sums, Style style) {
  const auto of = [&](Sums::Column column) { return protocol::amount_in(sums, column); };
  const auto wait = [&](double seconds) {
    return of(Sums::RUNS) > 0 ? format_elapsed(Duration{std::llround(seconds * 1000)}) : "";
  };
  const bool were_cards_measured = of(Sums::USED_GPU_SECONDS) + of(Sums::WASTED_GPU_SECONDS) > 0;
  return {
      {std::move(period), style},
      {std::move(user), style},
      {fmt::format("{:.0f}", of(Sums::JOBS)), style},
      {format_hours(of(Sums::CORE_SECONDS)), style},
      {format_percent(of(Sums::WASTED_CORE_SECONDS), of(Sums::CORE_SECONDS)), style},
      {format_percent(of(Sums::FAILED_CORE_SECONDS), of(Sums::CORE_SECONDS)), style},
      {format_hours(of(Sums::GPU_SECONDS)), style},
      {were_cards_measured ? format_percent(of(Sums::WASTED_GPU_SECONDS), of(Sums::GPU_SECONDS)) : "", style},
      {wait(sums.longest_wait_seconds()), style},
      {wait(of(Sums::WAIT_SECONDS) / std::max(of(Sums::RUNS), 1.)), style}};
}

/// What other clusters have charged for, whether or not jobs filled it.
void print_allocations(term::Output& out, const Usage& usage, Need periods) {
  term::Table table{out,
                    {{"PERIOD", Align::left, periods},
                     {"OVERFLOW-OF"},
                     {"ALLOCATIONS", Align::right},
                     {"CORE-HOURS", Align::right},
                     {"BOOKED", Align::right},
                     {"GPU-HOURS", Align::right},
                     {"GPU-BOOKED", Align::right, Need::if_used}}};
  bool has_rows = false;
  for (const Usage::Row& row : usage.rows) {
    const auto of = [&](Sums::Column column) { return protocol::amount_in(row.sums, column); };
    if (of(Sums::ALLOCATIONS) + of(Sums::ALLOCATED_CORE_SECONDS) == 0) continue;
    if (!std::exchange(has_rows, true)) out.line();
    table.add({{usage.periods.at(row.period).label},
               {row.user},
               {fmt::format("{:.0f}", of(Sums::ALLOCATIONS))},
               {format_hours(of(Sums::ALLOCATED_CORE_SECONDS))},
               {format_percent(of(Sums::OVERFLOW_CORE_SECONDS), of(Sums::ALLOCATED_CORE_SECONDS))},
               {format_hours(of(Sums::ALLOCATED_GPU_SECONDS))},
               {format_percent(of(Sums::OVERFLOW_GPU_SECONDS), of(Sums::ALLOCATED_GPU_SECONDS))}});
  }
  table.finish();
}

/// The ledger knows only users, so this is since each outlet was added.
void print_outlet_costs(term::Output& out, const protocol::PoolInfo& pool, const client::UsageQuery& query) {
  bool is_first = true;
  for (const OutletState& state : outlets_in(pool.overflow())) {
    const std::string& owner = state.outlet->owner();
    if (state.cost.core_seconds() == 0 ||
        (!query.users.empty() && std::ranges::count(query.users, owner) == 0))
      continue;
    if (std::exchange(is_first, false)) out.line();
    print_wrapped(out, text::printable(summary_of(state, pool.is_shared())), Style::dim);
  }
}

void print_table(term::Output& out, Usage usage) {
  const auto shown = [](Time time) { return text::calendar_time("%F %R", to_millis(time)); };
  const std::string span =
      fmt::format("{} to {}", shown(usage.periods.front().from), shown(usage.periods.back().until));
  if (usage.rows.empty()) return note(fmt::format("No job has run from {}.", span));
  if (out.display().is_terminal()) out.line(out.paint(Style::dim, fmt::format("From {}", span)));

  std::ranges::stable_sort(usage.rows, {}, [](const Usage::Row& row) {
    return std::pair{row.period, -protocol::amount_in(row.sums, Sums::CORE_SECONDS)};
  });
  const Need periods = usage.periods.front().label.empty() ? Need::if_used : Need::always;
  term::Table table{out,
                    {{"PERIOD", Align::left, periods},
                     {"USER"},
                     {"JOBS", Align::right},
                     {"CORE-HOURS", Align::right},
                     {"WASTED", Align::right},
                     {"FAILED", Align::right, Need::if_room},
                     {"GPU-HOURS", Align::right},
                     {"GPU-WASTED", Align::right, Need::if_used},
                     {"MAX-WAIT", Align::right, Need::if_room},
                     {"MEAN-WAIT", Align::right}}};
  Sums total;
  for (const Usage::Row& row : usage.rows) {
    table.add(cells_of(usage.periods.at(row.period).label, row.user, row.sums, Style::plain));
    protocol::add(total, row.sums);
  }
  // Only for people: a script that adds up a column would count everything twice.
  if (usage.rows.size() > 1 && out.display().is_terminal())
    table.add(cells_of("", "total", total, Style::bold));
  table.finish();
  print_allocations(out, usage, periods);
}

std::optional<Time> moment_of(const Arguments& arguments, std::string_view flag, Time now) {
  const std::optional<std::string_view> typed = arguments.value(flag);
  if (!typed) return std::nullopt;
  if (const std::optional<Time> moment = client::parse_moment(*typed, now)) return moment;
  throw bad_value(flag, *typed, "a time such as 2026-03-01, 2026-03-01T09:30, 2026-03, today or 7d");
}

client::UsageQuery query_of(const Arguments& arguments, Time now) {
  client::UsageQuery query{.since = moment_of(arguments, "since", now),
                           .until = moment_of(arguments, "until", now)};
  if (const auto by = arguments.value("by"); by && by != "user") {
    query.by = client::every_named(*by);
    if (!query.by) throw bad_value("by", *by, "hour, day, week, month, year or user");
  }
  for (const auto& [flag, name] : arguments.uses()) {
    if (flag == "user") query.users.emplace_back(name);
  }
  return query;
}

int usage(const Arguments& arguments) {
  arguments.forbid_together("json", "csv");
  arguments.forbid_together("mine", "all-users");
  for (const char* other : {"mine", "all-users"}) arguments.forbid_together("user", other);
  client::Pool pool;
  const Time now = Jobs{pool}.now();
  client::UsageQuery query = query_of(arguments, now);
  if (arguments.has("mine")) query.users = client::only_caller(pool);
  Usage usage = client::usage_of(pool, query, now);
  // The ledger outlasts accounts, and their jobs' history.
  for (const std::string& name : query.users) {
    if (std::ranges::count(usage.rows, name, &Usage::Row::user) == 0) require_user(pool, name);
  }

  term::Output out{STDOUT_FILENO};
  if (arguments.has("json")) {
    JsonList list{out};
    for (const Usage::Row& row : usage.rows) list.add(usage_json(usage, row));
    list.finish();
  } else if (arguments.has("csv")) {
    print_csv(out, usage);
  } else {
    print_table(out, std::move(usage));
    if (!query.until) print_outlet_costs(out, pool.describe(), query);
  }
  out.flush();
  return 0;
}

constexpr Flag flags[] = {
    {"by", "PERIOD", "A row for each hour, day, week, month or year too", 0, "period per group-by interval"},
    {"since", "TIME", "From this time: 2026-03-01, 2026-03, today, 7d", 0,
     "from start starttime begin days last"},
    {"until", "TIME", "Up to this time, and without it", 0, "to end endtime"},
    user_flag,
    mine_flag,
    all_users_flag,
    json_flag,
    {"csv", "", "Report as CSV", 0, "format parsable"},
};

constexpr Example examples[] = {
    {"roost usage", "Who has used how much in the last 30 days"},
    {"roost usage --mine --by day --since 2w", "Your own, day by day"},
    {"roost usage --by month --since 2026 --until 2027 --csv", "A year, for a spreadsheet"},
};

}  // namespace

std::string format_hours(double seconds) {
  const double hours = seconds / 3600;
  if (hours == 0) return "0";
  if (hours < 0.00005) return "<0.0001";
  return fmt::format("{:.{}f}", hours, hours < 0.01 ? 4 : 2);
}

std::string format_percent(double part, double whole) {
  return whole > 0 ? fmt::format("{:.0f}%", 100 * part / whole) : "";
}

Json usage_json(const Usage& usage, const Usage::Row& row) {
  const client::Period& period = usage.periods.at(row.period);
  Json::Members members{{"user", row.user},
                        {"period", Json::unless_empty(period.label)},
                        {"from", in_utc(period.from)},
                        {"until", in_utc(period.until)}};
  for (const auto& [name, value, is_count] : client::figures_of(row.sums))
    members.emplace_back(name, is_count ? Json{std::llround(value)} : Json{value});
  return Json::object(members);
}

constexpr Command usage_command{
    .name = "usage",
    .elsewhere = "accounting sreport hours billing",
    .summary = "Sum up core-hours, GPU-hours, waiting and waste, by user and period",
    .description =
        "It covers every user and the last 30 days; by hour, week, month or year, the last 24 hours, 12 "
        "weeks, 12 months or 10 years. Periods are in local time, and times go outwards to a quarter of an "
        "hour.\n"
        "Hours are those that jobs booked, running ones included. WASTED is the part that they left idle, "
        "and FAILED the part of runs that failed or were cut short. A wait lasts from a job's submission or "
        "release to its start. JSON and CSV have more figures.\n"
        "A second table has what `roost overflow` has held on other clusters, and how much of that jobs "
        "booked.",
    .flags = flags,
    .examples = examples,
    .run = usage,
};

}  // namespace roost::cli
