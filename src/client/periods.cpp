#include "client/periods.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>

#include "protocol/ledger.h"
#include "text/calendar.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::client {
namespace {

using namespace std::chrono_literals;
namespace chrono = std::chrono;
using protocol::ledger_grain;
/// What the clocks show.
using Local = chrono::local_time<Duration>;

constexpr std::array<std::string_view, 5> names{"hour", "day", "week", "month", "year"};
constexpr std::array label_formats{"%FT%H:00", "%F", "%G-W%V", "%Y-%m", "%Y"};

Duration offset_at(Time time) {
  const std::time_t seconds = chrono::floor<chrono::seconds>(time).time_since_epoch().count();
  std::tm fields{};
  ::localtime_r(&seconds, &fields);
  return chrono::seconds{fields.tm_gmtoff};
}

Local local_of(Time time) { return Local{time.time_since_epoch() + offset_at(time)}; }

struct Showings {
  Time first, last;
};

/// When the clocks show that time. One that they skip is read as if they had not.
Showings showings_of(Local local) {
  const Time in_utc{local.time_since_epoch()};
  const Time by_earlier = in_utc - offset_at(in_utc - 24h), by_later = in_utc - offset_at(in_utc + 24h);
  if (local_of(by_later) != local) return {by_earlier, by_earlier};
  return {local_of(by_earlier) == local ? by_earlier : by_later, by_later};
}

Time on_grain(Time time) { return time - time.time_since_epoch() % ledger_grain; }

chrono::local_days first_day(Every every, chrono::local_days within, int periods_on) {
  const chrono::year_month_day date{within};
  switch (every) {
    case Every::week: return within - (chrono::weekday{within} - chrono::Monday) + chrono::weeks{periods_on};
    case Every::month:
      return chrono::local_days{(date.year() / date.month() + chrono::months{periods_on}) / 1};
    case Every::year: return chrono::local_days{(date.year() + chrono::years{periods_on}) / 1 / 1};
    default: return within + chrono::days{periods_on};
  }
}

/// An hour ends early where the clocks change by half of one.
bool are_in_one_hour(Time one, Time other) {
  return offset_at(one) == offset_at(other) &&
         chrono::floor<chrono::hours>(local_of(one)) == chrono::floor<chrono::hours>(local_of(other));
}

Time end_of(Every every, Time within) {
  Time end = on_grain(within) + ledger_grain;
  if (every != Every::hour) return std::max(end, start_of(every, within, -1));
  while (are_in_one_hour(within, end)) end += ledger_grain;
  return end;
}

std::string label_of(Every every, Time within) {
  const auto [first, last] = showings_of(local_of(within));
  const bool is_repeated = every == Every::hour && first != last;
  return text::calendar_time(is_repeated ? "%FT%H:00%z" : label_formats.at(static_cast<std::size_t>(every)),
                             to_millis(within));
}

/// Takes one of the marks, if there are any, and so many digits. It leaves the text alone unless they are
/// there.
std::optional<int> take_field(std::string_view& text, std::string_view marks, std::size_t digits) {
  const std::size_t lead = marks.empty() ? 0 : 1;
  if (text.size() < lead + digits || (lead > 0 && marks.find(text.front()) == std::string_view::npos))
    return std::nullopt;
  const std::string_view field = text.substr(lead, digits);
  if (!std::ranges::all_of(field, text::is_digit)) return std::nullopt;
  text.remove_prefix(lead + digits);
  return text::to_number<int>(field);
}

/// "Z", "+05", "+0530" or "+05:30".
std::optional<Duration> parse_offset(std::string_view text) {
  if (text == "Z") return Duration{};
  const int sign = text.starts_with('-') ? -1 : 1;
  const std::optional<int> hours = take_field(text, "+-", 2);
  const int minutes = take_field(text, text.starts_with(':') ? ":" : "", 2).value_or(0);
  if (!hours || *hours > 23 || minutes > 59 || !text.empty()) return std::nullopt;
  return sign * (chrono::hours{*hours} + chrono::minutes{minutes});
}

std::optional<Time> parse_date(std::string_view text) {
  const std::optional<int> year = take_field(text, "", 4), month = take_field(text, "-", 2),
                           day = take_field(text, "-", 2);
  const chrono::year_month_day date = chrono::year{year.value_or(0)} / month.value_or(1) / day.value_or(1);
  if (!year || !date.ok()) return std::nullopt;
  Local local = chrono::local_days{date};
  if (text.empty()) return showings_of(local).first;

  const std::optional<int> hour = take_field(text, "T ", 2), minute = take_field(text, ":", 2);
  const int second = take_field(text, ":", 2).value_or(0);
  if (!day || !hour || !minute || *hour > 23 || *minute > 59 || second > 59) return std::nullopt;
  local += chrono::hours{*hour} + chrono::minutes{*minute} + chrono::seconds{second};
  // Python and JavaScript write a fraction of a second.
  if (take_field(text, ".", 1))
    text.remove_prefix(std::min(text.find_first_not_of("0123456789"), text.size()));
  if (text.empty()) return showings_of(local).first;
  const std::optional<Duration> offset = parse_offset(text);
  return offset ? std::optional{Time{local.time_since_epoch() - *offset}} : std::nullopt;
}

}  // namespace

std::optional<Every> every_named(std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional{static_cast<Every>(found - names.begin())};
}

Time start_of(Every every, Time within, int periods_back) {
  if (every != Every::hour) {
    const auto day = chrono::floor<chrono::days>(local_of(within));
    return on_grain(showings_of(first_day(every, day, -periods_back)).first);
  }
  Time start = on_grain(within - chrono::hours{periods_back});
  while (are_in_one_hour(start, start - ledger_grain)) start -= ledger_grain;
  return start;
}

std::optional<std::vector<Period>> periods_between(Time from, Time until, Every every, std::size_t most) {
  std::vector<Period> periods;
  for (; from < until; from = periods.back().until) {
    if (periods.size() == most) return std::nullopt;
    periods.push_back({from, std::min(end_of(every, from), until), label_of(every, from)});
  }
  return periods;
}

std::optional<Time> parse_moment(std::string_view text, Time now) {
  if (text == "now") return now;
  if (text == "today" || text == "yesterday") return start_of(Every::day, now, text == "today" ? 0 : 1);
  if (const std::optional<Time> date = parse_date(text)) return date;
  const bool has_unit = !text.empty() && text::is_letter(text.back());
  const std::optional<chrono::seconds> ago = has_unit ? text::parse_duration(text) : std::nullopt;
  if (!ago) return std::nullopt;
  return now - std::min(*ago, chrono::seconds{to_seconds(now)});
}

}  // namespace roost::client
