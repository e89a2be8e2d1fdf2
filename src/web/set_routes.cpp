// Sets, and the graphs of DAGs.
#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <set>

#include <fmt/core.h>

#include "ads/values.h"
#include "cli/dag_state.h"
#include "cli/reports.h"
#include "cli/wording.h"
#include "client/dags.h"
#include "overview/submissions.h"
#include "protocol/pages.h"
#include "text/strings.h"
#include "web/routes.h"

namespace roost::web {
namespace {

using overview::SetQuery;
using Sets = overview::Page<overview::Set>;

Json::Members members_of(const overview::Set& set) {
  return {{"id", set.label},
          {"set", set.id},
          {"name", Json::unless_empty(set.name)},
          {"owner", set.owner},
          {"state", cli::state_name(set.phase)},
          {"reason", Json::unless_empty(set.reason)},
          {"warning", Json::unless_empty(set.warning)},
          {"command", set.command},
          {"parent", first_job_json(set.parent)},
          {"is_dag", Json::boolean(set.is_dag)},
          {"interactive", Json::boolean(set.is_interactive)},
          {"job_count", set.job_count},
          {"counts", cli::counts_json(set.counts)},
          {"done", set.done},
          {"total", set.total},
          {"requests", set.requested ? Json::object(amounts_json(*set.requested)) : Json{}},
          {"expected_start", time_json(set.forecast.start)},
          {"is_guess", Json::boolean(set.forecast.is_guess)},
          {"never", Json::boolean(set.forecast.never)},
          {"outlook", Json::unless_empty(set.forecast.outlook)},
          {"submitted_at", time_json(set.submitted_at)},
          {"finished_at", time_json(set.finished_at)}};
}

Response page_of_sets(const Call& call, const Sets& sets, const std::string& next_cursor) {
  std::vector<Json> items;
  items.reserve(sets.rows.size());
  for (const overview::Set& set : sets.rows) items.push_back(Json::object(members_of(set)));
  return call.page(items, sets.total, sets.has_more ? next_cursor : "");
}

/// Where a page of the queue begins: "200", or "200-317" if the page before ended with set 317.
struct Cursor {
  std::uint32_t position = 0;
  SetId last = 0;

  static Cursor of(const Call& call) {
    const std::string typed = call.text("cursor");
    if (typed.empty()) return {};
    const std::size_t dash = typed.find('-');
    const auto position = text::to_number<std::int32_t>(typed.substr(0, dash));
    const auto last = dash == std::string::npos ? 0 : text::to_number<SetId>(typed.substr(dash + 1));
    if (!position || !last) throw call.bad("cursor", "what `next` gives");
    return {static_cast<std::uint32_t>(*position), *last};
  }
};

/// The daemon lists sets by position, which shifts as they come and go. In the order of their ids, the place
/// after the last one given is found again, by looking ever further around where it was.
Response page_by_id(const Call& call, overview::Viewer& viewer, const SetQuery& wanted, SetId last) {
  const auto is_new = [&](const overview::Set& set) {
    return last == 0 || (wanted.is_descending ? set.id < last : set.id > last);
  };
  SetQuery query = wanted;
  Sets sets;
  for (std::uint64_t reach = 1;; reach *= 8) {
    if (last != 0) {
      query.offset = wanted.offset - std::min<std::uint64_t>(wanted.offset, reach);
      query.limit = std::min<std::uint64_t>(wanted.limit + (2 * reach), overview::most_rows);
    }
    sets = viewer.sets(query);
    const bool misses_none =
        last == 0 || query.offset == 0 || (!sets.rows.empty() && !is_new(sets.rows.front()));
    const bool is_full = !sets.has_more || std::ranges::count_if(sets.rows, is_new) >= wanted.limit;
    if (misses_none && (is_full || query.limit == overview::most_rows)) break;
  }

  const std::size_t given = sets.rows.size() - std::ranges::count_if(sets.rows, is_new);
  std::erase_if(sets.rows, std::not_fn(is_new));
  if (sets.rows.size() > wanted.limit) {
    sets.rows.resize(wanted.limit);
    sets.has_more = true;
  }
  return page_of_sets(call, sets,
                      fmt::format("{}-{}", query.offset + given + sets.rows.size(),
                                  sets.rows.empty() ? last : sets.rows.back().id));
}

/// The sets that a driver has submitted, by id. The history is searched as far as one look-up goes.
std::vector<SetId> children_of(client::Pool& pool, SetId driver) {
  protocol::ListSets later, queued;
  for (int step = 1; step <= protocol::sets_per_page; ++step)
    later.add_ids(driver + static_cast<SetId>(step));
  queued.set_parent(driver);
  std::set<SetId> children;
  for (const protocol::Sets& found : {pool.list_sets(later), pool.list_sets(queued)}) {
    for (const protocol::SetInfo& set : found.sets()) {
      if (set.parent() == driver) children.insert(set.id());
    }
  }
  return {children.begin(), children.end()};
}

/// Visits the sets with the ads of their first jobs.
void for_each_set(client::Pool& pool, std::span<const SetId> ids,
                  const std::function<void(const protocol::SetInfo&, const classad::Ad&)>& visit) {
  constexpr std::size_t sets_per_call = 200;
  while (!ids.empty()) {
    const std::span<const SetId> some = ids.first(std::min(ids.size(), sets_per_call));
    protocol::Request request;
    request.mutable_get_submissions()->mutable_ids()->Add(some.begin(), some.end());
    protocol::Reply reply = pool.call(request);
    SetId last = some.back();
    for (protocol::StoredSet& set : *reply.mutable_stored_sets()->mutable_sets()) {
      const ads::JobAds jobs{set.info(),
                             std::make_shared<protocol::Submission>(std::move(*set.mutable_submission()))};
      visit(set.info(), jobs.ad(0, {}));
      last = set.info().id();
    }
    ids = {std::ranges::upper_bound(ids, last), ids.end()};
  }
}

/// What `condor_q` and `condor_history` tell anyone of a DAG: the nodes that have had jobs.
overview::Dag submitted_part(client::Pool& pool, SetId driver) {
  constexpr std::size_t most_nodes = 1000;
  const std::vector<SetId> children = children_of(pool, driver);
  overview::Dag dag;
  std::map<std::string, std::uint32_t, std::less<>> places;
  for_each_set(pool, std::span{children}.last(std::min(children.size(), most_nodes)),
               [&](const protocol::SetInfo& set, const classad::Ad& job) {
                 const protocol::Phase phase = cli::overall_phase(set.counts());
                 const bool has_stopped = phase == protocol::SUSPENDED || phase == protocol::CANCELLING;
                 overview::Dag::Node node{
                     .name = ads::string_of(job, "DAGNodeName"),
                     .state = std::string{cli::state_name(has_stopped ? protocol::RUNNING : phase)},
                     .set = set.id(),
                     .jobs = set.job_count(),
                     .retry = static_cast<std::uint32_t>(ads::integer_of(job, "DAGManNodeRetry").value_or(0)),
                     .is_dag = client::is_dag_driver(set)};
                 const std::string parents = ads::string_of(job, "DAGParentNodeNames");
                 for (const std::string_view name : text::split(parents, ",")) {
                   if (const auto parent = places.find(name); parent != places.end())
                     node.parents.push_back(parent->second);
                 }
                 // A later try takes the place of an earlier one.
                 const auto [place, is_new] = places.emplace(node.name, dag.nodes.size());
                 (is_new ? dag.nodes.emplace_back() : dag.nodes[place->second]) = std::move(node);
               });
  return dag;
}

/// Null unless it is the owner who asks, and the DAG's files still tell of this run.
std::shared_ptr<const overview::Dag> whole_dag(const Call& call, Sources& sources) try {
  return call.has_token ? sources.own_jobs().dag(call.set()) : nullptr;
} catch (const std::runtime_error&) {
  return nullptr;
}

Json node_json(const overview::Dag& dag, const overview::Dag::Node& node) {
  std::vector<Json> parents;
  parents.reserve(node.parents.size());
  for (const std::uint32_t parent : node.parents) parents.emplace_back(dag.nodes[parent].name);
  return Json::object({{"name", node.name},
                       {"state", node.state},
                       {"id", node.jobs > 1 ? std::to_string(node.set) : first_job_json(node.set)},
                       {"is_dag", Json::boolean(node.is_dag)},
                       {"retry", node.retry},
                       {"reason", Json::unless_empty(node.reason)},
                       {"parents", Json::array(parents)}});
}

Json node_counts_json(const overview::Dag& dag) {
  Json::Members counts;
  for (int index = 0; index <= static_cast<int>(cli::NodeState::succeeded); ++index) {
    const std::string_view state = cli::state_name(static_cast<cli::NodeState>(index));
    counts.emplace_back(state, std::ranges::count(dag.nodes, state, &overview::Dag::Node::state));
  }
  return Json::object(counts);
}

}  // namespace

Json first_job_json(SetId set) { return set == 0 ? Json{} : Json{to_string({set, 0})}; }

Response list_sets(const Call& call, Sources& sources) {
  // In the orders of SetQuery's State and Order.
  static constexpr std::string_view states[] = {"any", "kept_back", "waiting", "held", "running"};
  static constexpr std::string_view orders[] = {"id",    "-id",     "owner",    "-owner",  "name",
                                                "-name", "waiting", "-waiting", "running", "-running"};
  const std::size_t order = call.choice("sort", orders).value_or(0);
  const Cursor cursor = Cursor::of(call);
  const SetQuery query{
      .state = static_cast<SetQuery::State>(call.choice("state", states).value_or(0)),
      .owner = call.text("user"),
      .text = call.text("search"),
      .parent = static_cast<SetId>(call.number("parent", 1, std::numeric_limits<SetId>::max()).value_or(0)),
      .order = static_cast<SetQuery::Order>(order / 2),
      .is_descending = order % 2 == 1,
      .offset = cursor.position,
      .limit = call.limit()};
  if (query.order == SetQuery::Order::id) return page_by_id(call, sources.viewer(), query, cursor.last);
  return page_of_sets(call, sources.viewer().sets(query), std::to_string(query.offset + query.limit));
}

Response list_finished_sets(const Call& call, Sources& sources) {
  const auto sets = sources.viewer().finished_sets(
      {.owner = call.text("user"), .before = call.position(), .limit = call.limit()});
  return page_of_sets(call, sets, sets.rows.empty() ? "" : std::to_string(sets.rows.back().id));
}

Response get_set(const Call& call, Sources& sources) {
  const overview::SetDetail detail = sources.viewer().set(call.set());
  Json::Members members = members_of(detail.set);
  members.insert(members.end(), {{"directory", detail.directory},
                                 {"queue", Json::unless_empty(detail.queue)},
                                 {"submitted_on", detail.submitted_on}});
  return Response::json(Json::object(members));
}

Response list_dag_nodes(const Call& call, Sources& sources) {
  if (!client::is_dag_driver(overview::find_set(sources.pool(), call.set())))
    throw Refusal{Status::not_found, fmt::format("set {} is no DAG", call.set())};
  const auto whole = whole_dag(call, sources);
  const auto dag =
      whole ? whole : std::make_shared<overview::Dag>(submitted_part(sources.pool(), call.set()));
  return call.page_of(dag->nodes.size(), [&](std::size_t at) { return node_json(*dag, dag->nodes[at]); },
                      long_pages,
                      {{"is_whole", Json::boolean(whole != nullptr)}, {"counts", node_counts_json(*dag)}});
}

}  // namespace roost::web
