#include "overview/rows.h"

#include <algorithm>

#include "ads/gangs.h"
#include "ads/slot_ads.h"
#include "cli/card_state.h"
#include "cli/selection.h"
#include "cli/whereabouts.h"
#include "cli/wording.h"
#include "client/cards.h"
#include "client/dags.h"
#include "client/outlook.h"
#include "client/traces.h"
#include "protocol/phases.h"

namespace roost::overview {
namespace {

using protocol::JobRecord;
using protocol::Run;

const protocol::Resource& gpus_of(const Run& run) {
  const protocol::Resource* booked = ads::find_resource(run.booked(), "GPUs");
  return booked == nullptr ? protocol::Resource::default_instance() : *booked;
}

template <typename Number>
void add(std::optional<Number>& sum, const std::optional<Number>& more) {
  if (more) sum = sum.value_or(0) + *more;
}

std::int64_t gpu_memory_booked_by(const Run& run, const protocol::Node& node) {
  std::int64_t mib = 0;
  for (const std::int64_t share : run.gpus().shares_mib()) mib += share;
  if (gpus_of(run).part() > 0) return mib * bytes_per_mib;
  for (const std::string& id : gpus_of(run).ids()) {
    if (const protocol::Card* card = client::find_card(node, id)) mib += card->memory_mib();
  }
  return mib * bytes_per_mib;
}

void add_run(Job& job, const Scene& scene, const JobRecord& record, const Run& run) {
  const client::NodeStatus& node = scene.node(run.node());
  job.requested += booked_by(run);
  job.requested_gpu_memory += gpu_memory_booked_by(run, node.node());
  add(job.used, use_of(run, node));
  if (!client::is_in_contact(node) && job.warning.empty())
    job.warning = cli::contact_warning(record, node, scene.now());
}

}  // namespace

Scene::Scene(protocol::Glance glance) : glance_{std::move(glance)}, clock_ahead_{client::own_skew(pool())} {
  for (const client::NodeStatus& status : pool().nodes()) nodes_[status.node().name()] = &status;
}

const client::NodeStatus& Scene::node(std::string_view name) const {
  const auto found = nodes_.find(name);
  return found == nodes_.end() ? client::NodeStatus::default_instance() : *found->second;
}

bool Scene::has_live_run(SetId id) const {
  return std::ranges::binary_search(glance_.sets(), id, {}, &protocol::SetInfo::id);
}

const protocol::SetInfo& Scene::set(SetId id) const {
  return *std::ranges::lower_bound(glance_.sets(), id, {}, &protocol::SetInfo::id);
}

Amounts booked_by(const Run& run) {
  const protocol::Resource& gpus = gpus_of(run);
  return {static_cast<double>(ads::amount_of(run.booked(), "Cpus")),
          cli::base_amount("Memory", ads::amount_of(run.booked(), "Memory")),
          static_cast<double>(gpus.amount()) * (gpus.part() > 0 ? gpus.part() : 1)};
}

std::vector<std::string> cards_of(const Run& run, const protocol::Node& node) {
  std::vector<std::string> labels;
  labels.reserve(gpus_of(run).ids().size());
  for (const std::string& id : gpus_of(run).ids()) labels.push_back(client::card_label(node, id));
  return labels;
}

Use use_of(const Run& run, const client::NodeStatus& node) {
  if (!client::is_in_contact(node)) return {};
  const client::Reading now = client::reading_of(run);
  return {now.cores, now.memory_bytes, now.gpus, now.gpu_memory_bytes};
}

void add(Use& sum, const Use& use) {
  add(sum.cpus, use.cpus);
  add(sum.memory, use.memory);
  add(sum.gpus, use.gpus);
  add(sum.gpu_memory, use.gpu_memory);
}

Job job_row(const Scene& scene, JobId id, const JobRecord& record, const Description* description) {
  const protocol::SetInfo& set = scene.set(id.set);
  const Run& run = record.run();
  Job job{.id = id,
          .owner = set.owner(),
          .name = description != nullptr ? description->name : set.name(),
          .command = description != nullptr ? description->command : set.command(),
          .phase = record.phase(),
          .is_dag = client::is_dag_driver(set),
          .is_interactive = set.is_interactive(),
          .parent = set.parent(),
          .nodes = cli::nodes_of_run(record),
          .cards = cards_of(run, scene.node(run.node()).node()),
          .started_at = unless_zero(run.started_at()),
          .run_time = cli::run_time(record, scene.now())};
  for (int rank = 0; rank < ads::ranks_of(record); ++rank)
    add_run(job, scene, record, ads::run_of(record, rank));
  if (job.warning.empty() && cli::has_gpu_warning(record))
    job.warning = cli::gpu_warning(record, scene.pool());
  const launch::Limits& limits = run.limits();
  if (const std::int64_t ms = limits.execute_ms() != 0 ? limits.execute_ms() : limits.run_ms(); ms != 0)
    job.time_limit = Duration{ms};
  return job;
}

Set set_row(const protocol::SetInfo& set, const Description* description) {
  Set row{.id = set.id(),
          .label = cli::set_id(set),
          .owner = set.owner(),
          .name = set.name(),
          .command = set.command(),
          .phase = cli::overall_phase(set.counts()),
          .job_count = set.job_count(),
          .counts = set.counts(),
          .is_dag = client::is_dag_driver(set),
          .is_interactive = set.is_interactive(),
          .parent = set.parent(),
          .done = set.job_count() - protocol::unfinished(set.counts()),
          .total = set.job_count(),
          .submitted_at = from_millis(set.submitted_at()),
          .finished_at = unless_zero(set.finished_at())};
  if (description == nullptr) return row;
  if (set.parent() != 0) row.name = description->name;
  row.requested = description->requested;
  if (row.is_dag && description->dag_nodes) {
    row.done = description->dag_nodes_done;
    row.total = *description->dag_nodes;
  }
  return row;
}

Forecast forecast_of(const protocol::Explanation& why, Time now) {
  if (why.never()) return {.never = true};
  if (why.obstacle().kind() == protocol::Obstacle::NONE)
    return {.start = now, .outlook = "it is about to start"};
  return {.start = client::has_forecast(why) ? std::optional{std::max(from_millis(why.expected_start()), now)}
                                             : std::nullopt,
          .is_guess = why.is_guess(),
          .outlook = client::outlook(why, now)};
}

}  // namespace roost::overview
