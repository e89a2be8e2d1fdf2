#include "dialects/torque/queue_status.h"

#include <numeric>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "dialects/posix/listing.h"
#include "dialects/torque/flags.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

/// An amount of one of roost's resources, under Torque's name for it and in its unit.
Attribute resource_attribute(std::string_view group, std::string_view resource, std::string_view amount) {
  const std::string name = text::lower(resource);
  if (name == "cpus") return {fmt::format("{}.ncpus", group), std::string{amount}};
  if (name == "memory") return {fmt::format("{}.mem", group), fmt::format("{}mb", amount)};
  if (name == "disk") return {fmt::format("{}.file", group), fmt::format("{}kb", amount)};
  return {fmt::format("{}.{}", group, name), std::string{amount}};
}

void add_resources(Attributes& attributes, std::string_view group, const ads::Resources& resources) {
  for (const protocol::Resource& resource : resources) {
    if (resource.name() != "Jobs")
      attributes.push_back(resource_attribute(group, resource.name(), std::to_string(resource.amount())));
  }
}

void add_job_cap(Attributes& attributes, const char* name, const ads::Resources& caps) {
  if (const protocol::Resource* cap = ads::find_resource(caps, "Jobs"))
    attributes.push_back({name, std::to_string(cap->amount())});
}

void add_defaults(Attributes& attributes, const protocol::Queue& queue) {
  constexpr std::string_view request = "request_";
  for (const protocol::Macro& command : queue.defaults()) {
    const std::optional<std::int64_t> amount = text::to_number<std::int64_t>(command.text());
    if (amount && command.name() == "allowed_execute_duration")
      attributes.push_back({"resources_default.walltime", posix::clock_text(*amount)});
    if (amount && command.name().starts_with(request)) {
      attributes.push_back(
          resource_attribute("resources_default", command.name().substr(request.size()), command.text()));
    }
  }
}

Attributes count_attributes(const StateCounts& jobs) {
  return {{"total_jobs", std::to_string(jobs.total())},
          {"state_count",
           fmt::format("Transit:0 Queued:{} Held:{} Waiting:{} Running:{} Exiting:{} Complete:{} ",
                       jobs.in("Q"), jobs.in("H"), jobs.in("W"), jobs.in("RS"), jobs.in("E"), jobs.in("C"))}};
}

}  // namespace

void StateCounts::add(char state, std::uint64_t jobs) { jobs_.at(state - 'A') += jobs; }

std::uint64_t StateCounts::in(std::string_view states) const {
  std::uint64_t sum = 0;
  for (const char state : states) sum += jobs_.at(state - 'A');
  return sum;
}

std::uint64_t StateCounts::total() const { return std::reduce(jobs_.begin(), jobs_.end()); }

Census::Census(const Server& server) : server_{server} {
  for_each_listed_row(server, {.lists_tasks = true}, [&](const ListedJob& job) {
    by_queue_[key_of(job.queue())].add(job.state, job.row.count);
    all_.add(job.state, job.row.count);
  });
}

std::string Census::key_of(std::string_view queue) const {
  return server_.info.policy().queues().empty() ? "" : text::lower(queue);
}

std::vector<std::string> Census::queues() const {
  std::vector<std::string> names;
  for (const protocol::Queue& queue : server_.info.policy().queues()) names.push_back(queue.name());
  const std::string fallback = server_.default_queue();
  if (server_.find_queue(fallback) == nullptr && (names.empty() || of_queue(fallback).total() > 0))
    names.push_back(fallback);
  return names;
}

StateCounts Census::of_queue(std::string_view queue) const {
  const auto found = by_queue_.find(key_of(queue));
  return found == by_queue_.end() ? StateCounts{} : found->second;
}

Attributes queue_settings(const Server& server, std::string_view name) {
  Attributes attributes{{"queue_type", "Execution"}};
  if (const protocol::Queue* queue = server.find_queue(name)) {
    add_job_cap(attributes, "max_running", queue->caps());
    if (!queue->nodes().empty()) attributes.push_back({"acl_hosts", text::join(queue->nodes(), ",")});
    add_resources(attributes, "resources_max", queue->job_limits());
    if (queue->time_limit_ms() > 0)
      attributes.push_back({"resources_max.walltime", posix::clock_text(queue->time_limit_ms() / 1000)});
    add_defaults(attributes, *queue);
    if (!queue->properties().empty())
      attributes.push_back({"resources_default.neednodes", text::join(queue->properties(), ":")});
    add_resources(attributes, "resources_available", queue->caps());
    add_job_cap(attributes, "max_user_run", queue->user_caps());
  }
  attributes.insert(attributes.end(), {{"enabled", "True"}, {"started", "True"}});
  return attributes;
}

Attributes server_settings(const Server& server) {
  const protocol::Policy& policy = server.info.policy();
  Attributes attributes{
      {"scheduling", "True"}, {"default_queue", server.default_queue()}, {"query_other_jobs", "True"}};
  add_job_cap(attributes, "max_user_run", policy.default_share().caps());
  if (policy.max_jobs_per_owner() > 0)
    attributes.push_back({"max_user_queuable", std::to_string(policy.max_jobs_per_owner())});
  attributes.push_back({"keep_completed", std::to_string(server.keep_completed().count())});
  attributes.push_back({"next_job_number", std::to_string(server.info.next_set())});
  return attributes;
}

Attributes queue_attributes(const Server& server, std::string_view queue, const StateCounts& jobs) {
  Attributes attributes = queue_settings(server, queue);
  const Attributes counts = count_attributes(jobs);
  attributes.insert(attributes.begin() + 1, counts.begin(), counts.end());
  return attributes;
}

Attributes server_attributes(const Server& server, const StateCounts& jobs) {
  Attributes attributes = server_settings(server);
  const Attributes counts = count_attributes(jobs);
  attributes.insert(attributes.begin() + 1, counts.begin(), counts.end());
  attributes.insert(attributes.begin(), {"server_state", "Active"});
  attributes.push_back({"pbs_version", std::string{torque_version}});
  return attributes;
}

}  // namespace roost::torque
