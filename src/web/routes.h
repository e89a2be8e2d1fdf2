#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string_view>

#include "web/call.h"
#include "web/crew.h"

// A route is a constant that drives matching, the check of parameters and the API's index alike. Scripts rely
// on the answers: members are only ever added.
namespace roost::web {

using Clock = std::chrono::steady_clock;

/// Each has threads of its own, so that slow work holds up only its like.
enum class Lane : std::uint8_t {
  /// The overview, which keeps much between calls, and so has one thread.
  view,
  /// Single jobs, and listings of them.
  lookups,
  /// The owner's files.
  files,
  actions,
};

enum class Access : std::uint8_t {
  anyone,
  /// As `anyone` without the token. With it, it may read the owner's files.
  owner_sees_more,
  owner,
};

using Answer = Response(const Call&, Sources&);

struct Route {
  std::string_view method, path;
  /// Between blanks.
  std::string_view parameters;
  Access access;
  Lane lane;
  /// Null for those that the site answers itself, with no need of the pool.
  Answer* answer;
  std::string_view summary;
};

std::span<const Route> routes();
Response index_of_routes();

// pool_routes.cpp
Answer get_pool, list_nodes, get_node, list_runs, get_timeline;
// set_routes.cpp
Answer list_sets, list_finished_sets, get_set, list_dag_nodes;
// job_routes.cpp
Answer list_queued_jobs, list_finished_jobs, list_jobs_of_set, get_job, explain_job, explain_set,
    report_on_set;
// usage_routes.cpp
Answer get_trace, list_usage;
// owner_routes.cpp
Answer get_output, get_environment;
Response act_on(const Call& call, Sources& sources, overview::Action action, bool is_set);
// metrics.cpp
Answer get_metrics;

Json::Members amounts_json(const overview::Amounts& amounts);
/// "12.0", or null for 0.
Json first_job_json(SetId set);
/// A set's id will do if it has one job. Throws overview::NoSuchJob.
JobId existing_job(const Call& call, client::Pool& pool);

}  // namespace roost::web
