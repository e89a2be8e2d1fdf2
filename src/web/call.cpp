#include "web/call.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/requests.h"
#include "client/periods.h"
#include "text/strings.h"

namespace roost::web {

SetId Call::set() const {
  // A set of one job has that job's id.
  const auto pattern = parse_job_pattern(subject);
  if (pattern && pattern->proc.value_or(0) == 0) return pattern->set;
  throw Refusal{Status::not_found, fmt::format("{} is no set's id, such as 12", cli::quote(subject))};
}

JobPattern Call::jobs() const {
  if (const auto pattern = parse_job_pattern(subject)) return *pattern;
  throw Refusal{Status::not_found, fmt::format("{} is no job's id, such as 12.3", cli::quote(subject))};
}

std::string Call::text(std::string_view name) const {
  return std::string{only_value(parameters, name).value_or("")};
}

std::optional<std::uint64_t> Call::number(std::string_view name, std::uint64_t least,
                                          std::uint64_t most) const {
  const std::string typed = text(name);
  if (typed.empty()) return std::nullopt;
  const auto number = text::to_number<std::uint64_t>(typed);
  if (number && *number >= least && *number <= most) return number;
  throw bad(name, fmt::format("a whole number from {} to {}", least, most));
}

std::optional<std::size_t> Call::choice(std::string_view name,
                                        std::span<const std::string_view> choices) const {
  const std::string typed = text(name);
  if (typed.empty()) return std::nullopt;
  const auto found = std::ranges::find(choices, typed);
  if (found == choices.end()) throw bad(name, fmt::format("one of {}", text::join(choices, ", ")));
  return static_cast<std::size_t>(found - choices.begin());
}

std::optional<Time> Call::time(std::string_view name, Time now) const {
  const std::string typed = text(name);
  if (typed.empty()) return std::nullopt;
  if (const auto time = client::parse_moment(typed, now)) return time;
  throw bad(name, "a time such as 2026-03-01T09:30:00Z, or a while ago such as 6h");
}

std::uint32_t Call::limit(PageSize size) const {
  const std::string typed = text("limit");
  const auto wanted = typed.empty() ? size.usual : text::to_number<std::uint64_t>(typed).value_or(0);
  if (wanted == 0) throw bad("limit", "a whole number from 1");
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(wanted, size.most));
}

std::uint32_t Call::position() const {
  return static_cast<std::uint32_t>(
      number("cursor", 0, std::numeric_limits<std::int32_t>::max()).value_or(0));
}

Refusal Call::bad(std::string_view name, std::string_view wanted) const {
  return {Status::bad_request, fmt::format("`{}` takes {}, not {}", name, wanted, cli::quote(text(name)))};
}

Response Call::page(const std::vector<Json>& items, std::optional<std::uint64_t> total,
                    std::string_view next_cursor, Json::Members more) const {
  Fields next = parameters;
  std::erase_if(next, [](const auto& parameter) { return parameter.first == "cursor"; });
  next.emplace_back("cursor", next_cursor);
  more.insert(more.end(), {{"total", total}, {"next", next_cursor.empty() ? Json{} : url_of(path, next)}});
  more.emplace_back("items", Json::array(items));
  return Response::json(Json::object(more));
}

Response Call::page_of(std::size_t total, const std::function<Json(std::size_t)>& item, PageSize size,
                       Json::Members more) const {
  const std::size_t first = std::min<std::size_t>(position(), total),
                    end = std::min(first + limit(size), total);
  std::vector<Json> items;
  items.reserve(end - first);
  for (std::size_t at = first; at < end; ++at) items.push_back(item(at));
  return page(items, total, end < total ? std::to_string(end) : "", std::move(more));
}

Json figure(std::optional<double> number) {
  return number ? cli::amount_json("GPUs", std::round(*number * 1000) / 1000) : Json{};
}

Json time_json(std::optional<Time> time) { return time ? Json::time(to_millis(*time)) : Json{}; }

Json array_of(const std::vector<std::string>& strings) {
  return Json::array({strings.begin(), strings.end()});
}

}  // namespace roost::web
