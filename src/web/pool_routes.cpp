// The pool, its nodes, and what runs on them.
#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/outlets.h"
#include "cli/reports.h"
#include "cli/wording.h"
#include "text/strings.h"
#include "web/routes.h"

namespace roost::web {
namespace {

using namespace std::chrono_literals;

template <typename Row, typename Convert>
Json list_json(const std::vector<Row>& rows, Convert convert) {
  std::vector<Json> items;
  items.reserve(rows.size());
  for (const Row& row : rows) items.push_back(convert(row));
  return Json::array(items);
}

template <typename Row, typename Test>
std::vector<const Row*> those_that(const std::vector<Row>& rows, Test passes) {
  std::vector<const Row*> found;
  for (const Row& row : rows) {
    if (passes(row)) found.push_back(&row);
  }
  return found;
}

/// `part` is in lower case.
bool any_has(std::initializer_list<std::string_view> texts, std::string_view part) {
  return part.empty() || std::ranges::any_of(texts, [&](std::string_view text) {
           return text::lower(text).find(part) != std::string::npos;
         });
}

Json joined(Json::Members first, const Json::Members& second) {
  first.insert(first.end(), second.begin(), second.end());
  return Json::object(first);
}

Json size_json(std::int64_t bytes) { return bytes == 0 ? Json{} : Json{bytes}; }

Json use_json(const overview::Use& use) {
  return Json::object({{"cpus", figure(use.cpus)},
                       {"memory", use.memory},
                       {"gpus", figure(use.gpus)},
                       {"gpu_memory", use.gpu_memory}});
}

/// Of a node, or of the pool.
template <typename Whole>
Json::Members balances_json(const Whole& whole) {
  const auto balance = [&](auto overview::Amounts::* resource, auto used) {
    const auto of = [&](const overview::Amounts& amounts) {
      return figure(static_cast<double>(amounts.*resource));
    };
    return Json::object({{"total", of(whole.total)},
                         {"booked", of(whole.booked)},
                         {"free", of(whole.free)},
                         {"used", figure(used)},
                         {"outside", of(whole.outside)}});
  };
  return {{"cpus", balance(&overview::Amounts::cpus, whole.used.cpus)},
          {"memory", balance(&overview::Amounts::memory, whole.used.memory)},
          {"gpus", balance(&overview::Amounts::gpus, whole.used.gpus)}};
}

Json user_json(const overview::User& user) {
  return joined({{"owner", user.name},
                 {"running", user.counts.running()},
                 {"waiting", user.counts.waiting()},
                 {"held", user.counts.held()},
                 {"used", use_json(user.used)}},
                amounts_json(user.booked));
}

Json share_json(const overview::Node::Share& share) {
  return joined({{"owner", share.user}, {"running", share.jobs}}, amounts_json(share.booked));
}

Json card_json(const overview::Card& card) {
  std::vector<Json> jobs, outsiders;
  for (const overview::Card::Tenant& tenant : card.tenants) {
    const Json::Members use{{"owner", Json::unless_empty(tenant.user)},
                            {"used_memory", size_json(tenant.used_memory)}};
    if (tenant.job) {
      jobs.push_back(joined({{"id", to_string(*tenant.job)}, {"booked", figure(tenant.part)}}, use));
    } else {
      outsiders.push_back(Json::object(use));
    }
  }
  return Json::object({{"label", card.label},
                       {"model", Json::unless_empty(card.model)},
                       {"load", figure(card.load)},
                       {"booked", figure(card.booked)},
                       {"total_memory", size_json(card.memory)},
                       {"used_memory", card.used_memory},
                       {"obstacle", Json::unless_empty(card.obstacle)},
                       {"jobs", Json::array(jobs)},
                       {"outsiders", Json::array(outsiders)}});
}

Json outsider_json(const overview::Outsider& process) {
  return Json::object({{"pid", process.pid},
                       {"owner", Json::unless_empty(process.user)},
                       {"program", Json::unless_empty(process.program)},
                       {"cpus", figure(process.cpus)},
                       {"memory", process.memory},
                       {"cards", array_of(process.cards)},
                       {"gpu_memory", size_json(process.gpu_memory)},
                       {"since", time_json(process.since)},
                       {"is_past_grace", Json::boolean(process.is_past_grace)}});
}

Json node_json(const overview::Node& node) {
  return joined(
      {{"name", node.name},
       {"state", node.state},
       {"takes_jobs", Json::boolean(node.takes_jobs)},
       {"reason", Json::unless_empty(node.hindrance)},
       {"allocation", node.tenancy ? cli::tenancy_json(*node.tenancy) : Json{}},
       {"jobs", node.jobs},
       {"load_average", figure(node.load_average)},
       {"outside", Json::object({{"cpus", figure(node.outside_cpus)}, {"memory", node.outside_memory}})},
       {"users", list_json(node.shares, share_json)},
       {"cards", list_json(node.cards, card_json)},
       {"outsiders", list_json(node.outsiders, outsider_json)}},
      balances_json(node));
}

Json run_json(const overview::Job& job) {
  using std::chrono::seconds;
  return Json::object(
      {{"id", to_string(job.id)},
       {"set", job.id.set},
       {"owner", job.owner},
       {"name", Json::unless_empty(job.name)},
       {"command", job.command},
       {"state", cli::state_name(job.phase)},
       {"warning", Json::unless_empty(job.warning)},
       {"is_dag", Json::boolean(job.is_dag)},
       {"interactive", Json::boolean(job.is_interactive)},
       {"parent", first_job_json(job.parent)},
       {"machine", job.nodes.empty() ? Json{} : Json{job.nodes.front()}},
       {"machines", array_of(job.nodes)},
       {"cards", array_of(job.cards)},
       {"started_at", time_json(job.started_at)},
       {"run_seconds", std::chrono::duration<double>{job.run_time}.count()},
       {"time_limit_seconds", job.time_limit ? std::chrono::floor<seconds>(*job.time_limit).count() : Json{}},
       {"booked", joined(amounts_json(job.requested), {{"gpu_memory", size_json(job.requested_gpu_memory)}})},
       {"used", use_json(job.used)}});
}

Json span_json(const overview::Span& span) {
  return joined({{"id", to_string(span.job)},
                 {"set", span.job.set},
                 {"runs", span.runs},
                 {"owner", span.owner},
                 {"name", span.name},
                 {"state", cli::state_name(span.phase)},
                 {"machine", span.node},
                 {"cards", array_of(span.cards)},
                 {"started_at", time_json(span.from)},
                 {"ended_at", time_json(span.to)}},
                amounts_json(span.booked));
}

}  // namespace

Json::Members amounts_json(const overview::Amounts& amounts) {
  return {{"cpus", figure(amounts.cpus)}, {"memory", amounts.memory}, {"gpus", figure(amounts.gpus)}};
}

Response get_pool(const Call& /*call*/, Sources& sources) {
  const overview::Snapshot& pool = sources.snapshot();
  return Response::json(joined({{"controller", pool.host},
                                {"version", pool.version},
                                {"is_shared", Json::boolean(pool.is_shared)},
                                {"is_cluster", Json::boolean(pool.is_cluster)},
                                {"now", time_json(pool.at)},
                                {"standstills", array_of(pool.standstills)},
                                {"counts", cli::counts_json(pool.counts)},
                                {"set_count", pool.sets},
                                {"node_count", pool.nodes.size()},
                                {"overflow", cli::outlets_json(cli::outlets_in(pool.overflow))},
                                {"users", list_json(pool.users, user_json)}},
                               balances_json(pool)));
}

Response list_nodes(const Call& call, Sources& sources) {
  const std::string state = call.text("state"), part = text::lower(call.text("search"));
  const auto nodes = those_that(sources.snapshot().nodes, [&](const overview::Node& node) {
    return (state.empty() || node.state == state) && any_has({node.name}, part);
  });
  return call.page_of(nodes.size(), [&](std::size_t at) { return node_json(*nodes[at]); });
}

Response get_node(const Call& call, Sources& sources) {
  for (const overview::Node& node : sources.snapshot().nodes) {
    if (node.name == call.subject) return Response::json(node_json(node));
  }
  throw Refusal{Status::not_found, fmt::format("there is no node {}", cli::quote(call.subject))};
}

Response list_runs(const Call& call, Sources& sources) {
  const std::string user = call.text("user"), node = call.text("node"),
                    part = text::lower(call.text("search"));
  const auto set = call.number("set", 1, std::numeric_limits<SetId>::max());
  const auto jobs = those_that(sources.snapshot().running, [&](const overview::Job& job) {
    return (user.empty() || job.owner == user) && (node.empty() || std::ranges::count(job.nodes, node) > 0) &&
           (!set || job.id.set == *set) &&
           any_has({to_string(job.id), job.owner, job.name, job.command}, part);
  });
  // By id, and not by position, since runs come and go between pages.
  const std::string cursor = call.text("cursor");
  const auto first = cursor.empty() ? JobPattern{} : parse_job_pattern(cursor);
  if (!first) throw call.bad("cursor", "what `next` gives");
  auto job =
      std::ranges::lower_bound(jobs, JobId{first->set, first->proc.value_or(0)}, {}, &overview::Job::id);
  std::vector<Json> items;
  for (const std::uint32_t limit = call.limit(); job != jobs.end() && items.size() < limit; ++job)
    items.push_back(run_json(**job));
  return call.page(items, jobs.size(), job == jobs.end() ? "" : to_string((*job)->id));
}

Response get_timeline(const Call& call, Sources& sources) {
  const Time now = sources.snapshot().at;
  const std::optional<Time> until = call.time("until", now);
  const Time end = std::min(until.value_or(now), now), since = call.time("since", now).value_or(end - 6h);
  if (since >= end) throw call.bad("since", "a time before both now and `until`");
  const overview::Timeline timeline = sources.viewer().timeline({.length = end - since,
                                                                 .to = end < now ? until : std::nullopt,
                                                                 .node = call.text("node"),
                                                                 .owner = call.text("user"),
                                                                 .limit = call.limit({2'000, 10'000})});
  return Response::json(
      Json::object({{"from", time_json(timeline.from)},
                    {"until", time_json(timeline.to)},
                    {"is_cut", Json::boolean(timeline.complete_since || timeline.left_out > 0)},
                    {"complete_since", time_json(timeline.complete_since)},
                    {"left_out", timeline.left_out},
                    {"items", list_json(timeline.spans, span_json)}}));
}

}  // namespace roost::web
