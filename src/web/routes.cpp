#include "web/routes.h"

#include "model/version.h"
#include "text/strings.h"

namespace roost::web {
namespace {

using enum Access;
using enum Lane;
using overview::Action;

template <Action action>
Response on_job(const Call& call, Sources& sources) {
  return act_on(call, sources, action, false);
}

template <Action action>
Response on_set(const Call& call, Sources& sources) {
  return act_on(call, sources, action, true);
}

constexpr Route all_routes[] = {
    {"GET", "/api/v1", "", anyone, view, nullptr, "These routes"},
    {"GET", "/api/v1/session", "", anyone, view, nullptr, "Who serves this, and whether the token is right"},
    {"GET", "/api/v1/pool", "", anyone, view, get_pool, "The pool's totals, and each user's"},
    {"GET", "/api/v1/nodes", "state search limit cursor", anyone, view, list_nodes,
     "The nodes and their GPUs"},
    {"GET", "/api/v1/nodes/{name}", "", anyone, view, get_node, "One node"},
    {"GET", "/api/v1/runs", "user node set search limit cursor", anyone, view, list_runs,
     "Running jobs, with what they use now"},
    {"GET", "/api/v1/timeline", "since until user node limit", anyone, view, get_timeline,
     "Past and live runs on nodes and GPUs"},
    {"GET", "/api/v1/sets", "user state search parent sort limit cursor", anyone, view, list_sets,
     "The sets in the queue, with reasons and expected starts"},
    {"GET", "/api/v1/sets/{id}", "", anyone, view, get_set, "One set"},
    {"GET", "/api/v1/sets/{id}/jobs", "state limit cursor", anyone, lookups, list_jobs_of_set,
     "A set's jobs"},
    {"GET", "/api/v1/sets/{id}/why", "", anyone, lookups, explain_set, "Why a set is not done"},
    {"GET", "/api/v1/sets/{id}/report", "", anyone, lookups, report_on_set, "What a set asked for and used"},
    {"GET", "/api/v1/sets/{id}/dag", "limit cursor", owner_sees_more, lookups, list_dag_nodes,
     "A DAG's graph"},
    {"GET", "/api/v1/jobs", "user state limit cursor", anyone, lookups, list_queued_jobs,
     "The jobs in the queue"},
    {"GET", "/api/v1/jobs/{id}", "", anyone, lookups, get_job, "One job"},
    {"GET", "/api/v1/jobs/{id}/why", "", anyone, lookups, explain_job, "Why a job waits, and until when"},
    {"GET", "/api/v1/jobs/{id}/trace", "attempt", anyone, lookups, get_trace, "A job's use over time"},
    {"GET", "/api/v1/history/sets", "user limit cursor", anyone, view, list_finished_sets,
     "Finished sets, from the highest id down"},
    {"GET", "/api/v1/history/jobs", "user state limit cursor", anyone, lookups, list_finished_jobs,
     "Finished jobs, newest first"},
    {"GET", "/api/v1/usage", "since until by user limit cursor", anyone, lookups, list_usage,
     "Use by person and period"},
    {"GET", "/api/v1/jobs/{id}/output", "stream offset limit", owner, files, get_output,
     "A piece of what a job has written"},
    {"GET", "/api/v1/jobs/{id}/environment", "", owner, actions, get_environment,
     "The variables that a job was submitted with"},
    {"POST", "/api/v1/jobs/{id}/hold", "reason", owner, actions, on_job<Action::hold>, "Hold a job"},
    {"POST", "/api/v1/jobs/{id}/release", "", owner, actions, on_job<Action::release>, "Release a job"},
    {"POST", "/api/v1/jobs/{id}/cancel", "reason", owner, actions, on_job<Action::cancel>, "Cancel a job"},
    {"POST", "/api/v1/jobs/{id}/retry", "", owner, actions, on_job<Action::retry>, "Run a failed job again"},
    {"POST", "/api/v1/sets/{id}/hold", "reason", owner, actions, on_set<Action::hold>, "Hold a set's jobs"},
    {"POST", "/api/v1/sets/{id}/release", "", owner, actions, on_set<Action::release>,
     "Release a set's jobs"},
    {"POST", "/api/v1/sets/{id}/cancel", "reason", owner, actions, on_set<Action::cancel>,
     "Cancel a set's jobs"},
    {"POST", "/api/v1/sets/{id}/retry", "", owner, actions, on_set<Action::retry>,
     "Run a set's failed jobs again"},
    {"GET", "/metrics", "", anyone, view, get_metrics, "Metrics for Prometheus"},
};

}  // namespace

std::span<const Route> routes() { return all_routes; }

Response index_of_routes() {
  std::vector<Json> items;
  items.reserve(routes().size());
  for (const Route& route : routes()) {
    const std::vector<std::string_view> parameters = text::split(route.parameters);
    items.push_back(Json::object({{"method", route.method},
                                  {"path", route.path},
                                  {"parameters", Json::array({parameters.begin(), parameters.end()})},
                                  {"needs_token", Json::boolean(route.access == owner)},
                                  {"summary", route.summary}}));
  }
  return Response::json(Json::object({{"version", version()}, {"routes", Json::array(items)}}));
}

}  // namespace roost::web
