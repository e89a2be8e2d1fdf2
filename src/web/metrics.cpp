// Prometheus's text format, version 0.0.4.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "cli/outlets.h"
#include "cli/wording.h"
#include "client/usage.h"
#include "model/version.h"
#include "protocol/ledger.h"
#include "protocol/phases.h"
#include "term/width.h"
#include "web/routes.h"

namespace roost::web {
namespace {

using protocol::Sums;

/// One byte that is not UTF-8 would fail the whole scrape.
std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  while (!value.empty()) {
    const std::size_t length = term::utf8_length(value);
    const char first = value.front();
    if (first == '"' || first == '\\') text += '\\';
    text += length == 0 ? "\uFFFD" : first == '\n' ? "\\n" : value.substr(0, length);
    value.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text + '"';
}

/// Takes samples in any order, and writes those of a metric together, as the format asks.
class Exposition {
 public:
  /// One whose name ends in _total is a counter. What has not been measured gets no sample.
  void add(std::string_view name, std::string_view labels, std::optional<double> value,
           std::string_view help) {
    if (!value) return;
    std::string& lines = families_[std::string{name}];
    if (lines.empty()) {
      lines = fmt::format("# HELP roost_{0} {1}\n# TYPE roost_{0} {2}\n", name, help,
                          name.ends_with("_total") ? "counter" : "gauge");
    }
    lines += labels.empty() ? fmt::format("roost_{} {}\n", name, *value)
                            : fmt::format("roost_{}{{{}}} {}\n", name, labels, *value);
  }

  /// PREFIX_cpus, PREFIX_memory_bytes and PREFIX_gpus.
  void add(std::string_view prefix, std::string_view labels, const overview::Use& use,
           std::string_view which) {
    add(fmt::format("{}_cpus", prefix), labels, use.cpus, fmt::format("Cores {}.", which));
    add(fmt::format("{}_memory_bytes", prefix), labels, use.memory, fmt::format("Memory {}.", which));
    add(fmt::format("{}_gpus", prefix), labels, use.gpus, fmt::format("GPUs {}.", which));
  }
  void add(std::string_view prefix, std::string_view labels, const overview::Amounts& amounts,
           std::string_view which) {
    add(prefix, labels, overview::Use{amounts.cpus, amounts.memory, amounts.gpus}, which);
  }

  std::string text() const {
    std::string all;
    for (const auto& [name, lines] : families_) all += lines;
    return all;
  }

 private:
  std::map<std::string, std::string> families_;
};

void add_counts(Exposition& metrics, std::string_view name, const std::string& labels,
                const protocol::Counts& counts) {
  for (const protocol::Phase phase : cli::all_phases) {
    if (protocol::is_finished(phase)) continue;
    metrics.add(name, labels + (labels.empty() ? "" : ",") + label("state", cli::state_name(phase)),
                cli::count_of(counts, phase), "Jobs in the queue.");
  }
}

void add_node(Exposition& metrics, const overview::Node& node) {
  const std::string name = label("node", node.name);
  metrics.add("node_up", name, node.is_in_contact, "Whether the node is in contact with the controller.");
  metrics.add("node_takes_jobs", name, node.takes_jobs, "Whether jobs may start on the node.");
  metrics.add("node_jobs", name, node.jobs, "Jobs that run on the node.");
  metrics.add("node", name, node.total, "that the node has for jobs");
  metrics.add("node_booked", name, node.booked, "that jobs have booked");
  metrics.add("node_used", name, node.used, "that jobs use now");
  metrics.add("node_outside", name, node.outside, "that processes outside the queue keep from jobs");
  for (const overview::Card& card : node.cards) {
    const std::string its = fmt::format("{},{}", name, label("gpu", card.label));
    metrics.add("gpu_info", fmt::format("{},{}", its, label("model", card.model)), 1, "The card's model.");
    metrics.add("gpu_booked_ratio", its, card.booked, "The part of the card that jobs have booked.");
    metrics.add("gpu_load_ratio", its, card.load, "The part of the time that the card is busy.");
    if (card.memory > 0)
      metrics.add("gpu_memory_bytes", its, static_cast<double>(card.memory), "The card's memory.");
    metrics.add("gpu_used_memory_bytes", its, card.used_memory, "The card's memory that is in use.");
  }
}

void add_outlet(Exposition& metrics, const cli::OutletState& state) {
  // Its name may already be a new one's.
  if (state.is_removed()) return;
  const protocol::Outlet& outlet = *state.outlet;
  const std::string name =
      fmt::format("{},{}", label("user", outlet.owner()), label("outlet", outlet.name()));
  metrics.add("outlet_open", name, outlet.state() == protocol::Outlet::OPEN,
              "Whether the outlet may ask for allocations.");
  metrics.add("outlet_failures", name, outlet.failures_in_a_row(), "The outlet's failures in a row.");
  for (const auto& [word, count] : {std::pair{"running", state.running()}, {"pending", state.pending()}}) {
    metrics.add("outlet_allocations", fmt::format("{},{}", name, label("state", word)),
                static_cast<double>(count), "The outlet's allocations on its cluster.");
  }
}

void add_ledger(Exposition& metrics, const client::Usage& usage) {
  struct Counter {
    Sums::Column column;
    std::string_view name, help;
  };
  static constexpr Counter counters[] = {
      {Sums::JOBS, "user_started_jobs_total", "Jobs that have started."},
      {Sums::WAIT_SECONDS, "user_wait_seconds_total", "Time that jobs waited before they started."},
      {Sums::CORE_SECONDS, "user_booked_cpu_seconds_total", "Time of cores that jobs have booked."},
      {Sums::USED_CORE_SECONDS, "user_used_cpu_seconds_total", "Time of cores that jobs have used."},
      {Sums::GPU_SECONDS, "user_booked_gpu_seconds_total", "Time of GPUs that jobs have booked."},
      {Sums::USED_GPU_SECONDS, "user_used_gpu_seconds_total", "Time of GPUs that jobs have used."},
      {Sums::ALLOCATIONS, "user_allocations_total", "Allocations on other clusters that have started."},
      {Sums::ALLOCATED_CORE_SECONDS, "user_allocated_cpu_seconds_total",
       "Time of cores that allocations have held."},
      {Sums::ALLOCATED_GPU_SECONDS, "user_allocated_gpu_seconds_total",
       "Time of GPUs that allocations have held."},
  };
  // A live run is charged until now, and may turn out to have ended a moment before. Prometheus would take
  // that dip for a restart from zero.
  thread_local std::map<std::pair<std::string, Sums::Column>, double> highest;
  for (const client::Usage::Row& row : usage.rows) {
    for (const auto& [column, name, help] : counters) {
      double& value = highest[{row.user, column}];
      value = std::max(value, protocol::amount_in(row.sums, column));
      metrics.add(name, label("user", row.user), value, help);
    }
  }
}

void add_pool(Exposition& metrics, Sources& sources) {
  const overview::Snapshot& pool = sources.snapshot();
  add_ledger(metrics, client::usage_of(sources.pool(), {.since = Time{}}, pool.at));
  add_counts(metrics, "jobs", "", pool.counts);
  metrics.add("sets", "", pool.sets, "Sets in the queue.");
  for (const overview::Node& node : pool.nodes) add_node(metrics, node);
  for (const cli::OutletState& state : cli::outlets_in(pool.overflow)) add_outlet(metrics, state);
  for (const overview::User& user : pool.users) {
    const std::string name = label("user", user.name);
    add_counts(metrics, "user_jobs", name, user.counts);
    metrics.add("user_booked", name, user.booked, "that the user's jobs have booked");
    metrics.add("user_used", name, user.used, "that the user's jobs use now");
  }
}

}  // namespace

Response get_metrics(const Call& /*call*/, Sources& sources) {
  Exposition metrics;
  bool is_up = true;
  try {
    add_pool(metrics, sources);
  } catch (const std::runtime_error&) {
    is_up = false;
  }
  metrics.add("up", "", is_up, "Whether the pool answers.");
  metrics.add("build_info", label("version", version()), 1, "The release of `roost web`.");
  return Response::of("text/plain; version=0.0.4; charset=utf-8", metrics.text());
}

}  // namespace roost::web
