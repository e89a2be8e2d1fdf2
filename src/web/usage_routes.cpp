// What jobs and people have used.
#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "cli/jobs.h"
#include "cli/usage.h"
#include "client/traces.h"
#include "web/routes.h"

namespace roost::web {
namespace {

Json sample_json(const client::Trace::Point& point) {
  const client::Reading& reading = point.reading;
  return Json::object({{"time", time_json(point.at)},
                       {"cpus", figure(reading.cores)},
                       {"memory", reading.memory_bytes},
                       {"gpus", figure(reading.gpus)},
                       {"gpu_memory", reading.gpu_memory_bytes},
                       {"read_rate", figure(reading.read_bytes_per_second)},
                       {"write_rate", figure(reading.written_bytes_per_second)}});
}

client::Usage usage_asked(const Call& call, client::Pool& pool) try {
  const Time now = cli::Jobs{pool}.now();
  const std::string by = call.text("by"), user = call.text("user");
  client::UsageQuery query{client::every_named(by), call.time("since", now), call.time("until", now)};
  if (!by.empty() && by != "user" && !query.by)
    throw call.bad("by", "one of hour, day, week, month, year, user");
  if (!user.empty()) query.users.push_back(user);
  return client::usage_of(pool, query, now);
} catch (const std::invalid_argument& error) {
  throw Refusal{Status::bad_request, error.what()};
}

}  // namespace

Response get_trace(const Call& call, Sources& sources) {
  const JobId id = existing_job(call, sources.pool());
  const auto attempt = call.number("attempt", 1, std::numeric_limits<std::uint32_t>::max());
  const std::vector<client::Trace> traces = client::traces_of(sources.pool(), id);
  const client::Trace* chosen = nullptr;
  std::vector<Json> attempts, samples;
  for (const client::Trace& trace : traces) {
    attempts.emplace_back(trace.attempt);
    if (attempt.value_or(trace.attempt) == trace.attempt) chosen = &trace;
  }
  if (attempt && chosen == nullptr)
    throw Refusal{Status::not_found,
                  fmt::format("job {} has no trace of attempt {}", to_string(id), *attempt)};
  if (chosen != nullptr) std::ranges::transform(chosen->points, std::back_inserter(samples), sample_json);
  return Response::json(Json::object({{"id", to_string(id)},
                                      {"attempt", chosen != nullptr ? chosen->attempt : Json{}},
                                      {"attempts", Json::array(attempts)},
                                      {"is_live", Json::boolean(chosen != nullptr && chosen->is_live)},
                                      {"from", chosen != nullptr ? time_json(chosen->from) : Json{}},
                                      {"until", chosen != nullptr ? time_json(chosen->until) : Json{}},
                                      {"samples", Json::array(samples)}}));
}

Response list_usage(const Call& call, Sources& sources) {
  const client::Usage usage = usage_asked(call, sources.pool());
  std::vector<Json> periods;
  periods.reserve(usage.periods.size());
  for (const client::Period& period : usage.periods) {
    periods.push_back(Json::object({{"period", Json::unless_empty(period.label)},
                                    {"from", time_json(period.from)},
                                    {"until", time_json(period.until)}}));
  }
  return call.page_of(usage.rows.size(),
                      [&](std::size_t at) { return cli::usage_json(usage, usage.rows[at]); }, long_pages,
                      {{"from", time_json(usage.periods.front().from)},
                       {"until", time_json(usage.periods.back().until)},
                       {"periods", Json::array(periods)}});
}

}  // namespace roost::web
