#include "client/submitting.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "client/bundle.h"
#include "client/cards.h"
#include "client/job_checks.h"
#include "client/jobs.h"
#include "client/nodes.h"
#include "client/notifying.h"
#include "client/outsiders.h"
#include "client/queue_defaults.h"
#include "client/reasons.h"
#include "client/standstill.h"
#include "config/configuration.h"
#include "macro/reference.h"
#include "os/identity.h"
#include "os/random.h"
#include "submit/commands.h"
#include "submit/near_misses.h"
#include "submit/reading.h"
#include "text/strings.h"

namespace roost::client {
namespace {

submit::Reading read(const submit::Description& description, const submit::Checks& checks,
                     config::Configuration& configuration, bool spell_out_environment) {
  return submit::read(description,
                      {.configured = [&](std::string_view name) { return configuration.value(name); },
                       .spell_out_environment = spell_out_environment,
                       .single_set = checks.single_set,
                       .max_jobs = checks.max_jobs});
}

void check(submit::Reading& reading, const submit::Checks& checks, const Destination& destination) {
  submit::spare_own_macros(reading, destination.resources);
  for (const macro::Diagnostic& warning : check_jobs(reading, checks, destination)) {
    fmt::print(stderr, "{}\n", macro::render(warning));
  }
  if (reading.sets.empty()) fmt::print(stderr, "warning: the queue statements make no jobs\n");
}

/// Gives the request its key, by which the pool knows it if it must be sent again.
protocol::Sets send_submit(Pool& pool, protocol::Request& request) {
  constexpr std::size_t key_size = 16;
  request.mutable_submit()->set_key(os::random_bytes(key_size));
  protocol::Reply reply = pool.call(request);
  if (reply.sets().sets_size() != request.submit().submissions_size())
    throw std::runtime_error{"the daemon's reply lacks a set"};
  return std::move(*reply.mutable_sets());
}

using Machine = protocol::PoolInfo::NodeStatus;

/// Some memory is always in use, and asking after it would slow every submit.
bool has_much_outside_use(const Machine& machine, bool wants_gpus) {
  constexpr std::int64_t parts = 10;
  const auto is_used = [](const protocol::CardUse& use) { return use.is_taken() || use.outside_mib() > 0; };
  return ads::amount_of(machine.outside(), "Cpus") > 0 ||
         ads::amount_of(machine.outside(), "Memory") * parts >
             ads::amount_of(machine.node().resources(), "Memory") ||
         (wants_gpus && std::ranges::any_of(machine.sighting().cards(), is_used));
}

void tell_of_outside_use(Pool& pool, const protocol::PoolInfo& info, SetId set) try {
  protocol::Selection first;
  add_job(first, {set, 0});
  const protocol::Explanations brief = pool.explain(first, false);
  if (brief.jobs().empty()) return;
  const protocol::Obstacle::Kind kind = brief.jobs(0).obstacle().kind();
  if (kind != protocol::Obstacle::OUTSIDE_USE && kind != protocol::Obstacle::GANG) return;
  const protocol::Explanations full = pool.explain(first, true);
  if (!full.jobs().empty() && outside_obstacle(full.jobs(0)) != nullptr)
    fmt::print(stderr, "note: {}\n", reason_sentence(full.jobs(0), info, time_in(info)));
} catch (const std::runtime_error&) {
  return;  // The jobs are queued, so the submit must not seem to have failed.
}

/// A pool that has only just started has yet to learn that it lacks cards because the driver is broken.
void await_first_sighting(Pool& pool, protocol::PoolInfo& info) {
  const auto is_unseen = [](const Machine& machine) {
    return is_in_contact(machine) && !machine.has_sighting() && machine.node().cards().empty();
  };
  if (std::ranges::none_of(info.nodes(), is_unseen)) return;
  const protocol::PoolInfo fresh = pool.look();
  for (Machine& machine : *info.mutable_nodes()) {
    if (const Machine* seen = find_node(fresh, machine.node().name()); seen != nullptr && is_unseen(machine))
      *machine.mutable_sighting() = seen->sighting();
  }
}

/// A driver's fault on a few nodes of many is the administrator's worry.
void tell_of_gpu_trouble(const protocol::PoolInfo& info) {
  const auto starts_gpu_jobs = [](const Machine& machine) {
    return takes_jobs(machine) && !machine.node().cards().empty() && gpu_standstill(machine).empty();
  };
  if (std::ranges::any_of(info.nodes(), starts_gpu_jobs)) return;
  for (const Machine& machine : info.nodes()) {
    if (const std::string sentence = gpu_standstill(machine); !sentence.empty())
      return fmt::print(stderr, "note: {}\n", sentence);
  }
}

/// It refers to all three.
Destination destination_in(Pool& pool, protocol::PoolInfo& info, bool& wants_gpus) {
  Destination destination{.pool = &info, .first_set = info.next_set(), .owner = info.user()};
  for (const protocol::PoolInfo::NodeStatus& status : info.nodes()) {
    for (const protocol::Resource& resource : status.node().resources()) {
      if (std::ranges::count(destination.resources, resource.name()) == 0)
        destination.resources.push_back(resource.name());
    }
  }
  destination.job_count = [&](SetId id) {
    protocol::ListSets request;
    request.add_ids(id);
    const protocol::Sets found = pool.list_sets(request);
    return found.sets().empty() ? 0 : found.sets(0).job_count();
  };
  destination.on_gpu_request = [&] {
    if (!std::exchange(wants_gpus, true)) await_first_sighting(pool, info);
  };
  return destination;
}

std::vector<Submitted> check_and_queue(Pool& pool, submit::Reading reading, const submit::Checks& checks) {
  protocol::PoolInfo info = pool.describe();
  bool wants_gpus = false;
  const Destination destination = destination_in(pool, info, wants_gpus);
  apply_queue_defaults(reading, destination);
  check(reading, checks, destination);
  if (reading.sets.empty()) return {};
  for (const submit::Reading::Set& set : reading.sets) prepare_for_notices(*set.submission, pool.home());
  // Or a job could start on a card that somebody has taken by hand since the last look.
  if (wants_gpus && has_real_cards(info)) info = pool.look();

  protocol::Request request;
  protocol::Submit& order = *request.mutable_submit();
  for (const submit::Reading::Set& set : reading.sets) *order.add_submissions() = std::move(*set.submission);
  const protocol::Sets queued = send_submit(pool, request);

  if (!starts_jobs(info)) {
    for (const std::string& sentence : standstills(info)) fmt::print(stderr, "note: {}\n", sentence);
  }
  if (wants_gpus) tell_of_gpu_trouble(info);
  if (std::ranges::any_of(info.nodes(),
                          [&](const Machine& each) { return has_much_outside_use(each, wants_gpus); }))
    tell_of_outside_use(pool, info, queued.sets(0).id());

  std::vector<Submitted> submitted;
  submitted.reserve(reading.sets.size());
  for (int i = 0; i < order.submissions_size(); ++i) {
    submitted.push_back({queued.sets(i), std::move(*order.mutable_submissions(i))});
  }
  return submitted;
}

std::vector<std::string> declared_resources(const config::Configuration& configuration) {
  constexpr std::string_view prefix = "MACHINE_RESOURCE_";
  std::vector<std::string> names;
  for (const macro::Definition& definition : configuration.table()) {
    if (text::starts_with_ignoring_case(definition.name, prefix))
      names.push_back(definition.name.substr(prefix.size()));
  }
  return names;
}

}  // namespace

std::vector<Submitted> submit_file(Pool& pool, const submit::Description& description,
                                   const submit::Checks& checks) {
  config::Configuration built_in{"", {}};
  return check_and_queue(pool, read(description, checks, built_in, false), checks);
}

protocol::SetInfo submit_set(Pool& pool, protocol::Submission submission, const submit::Checks& checks) {
  submit::Reading reading;
  reading.sets.push_back({std::make_shared<protocol::Submission>(std::move(submission))});
  return check_and_queue(pool, std::move(reading), checks).front().info;
}

Bundle::Bundle(Pool& pool) : pool_{pool}, info_{pool.describe()} {}

Bundle::Added Bundle::add(const submit::Description& description, SetId parent) {
  // As under DAGMan, a missing input holds the job, and can be put right.
  const submit::Checks checks{.files = false, .warn_of_unused = false, .single_set = true};
  config::Configuration built_in{"", {}};
  submit::Reading reading = read(description, checks, built_in, false);
  if (reading.sets.empty()) throw std::runtime_error{"the queue statements make no jobs"};
  // One line may serve many files, so a macro that this one leaves unused is no slip.
  for (const auto* lines : {&description.definitions, &description.appended}) {
    for (const std::string& line : *lines) {
      const std::string_view name = std::string_view{line}.substr(0, macro::name_length(line));
      if (!submit::find_command(name) && !submit::custom_resource(name)) reading.referred_to.emplace(name);
    }
  }
  Destination destination = destination_in(pool_, info_, wants_gpus_);
  destination.first_set += request_.submit().submissions_size();
  apply_queue_defaults(reading, destination);
  submit::spare_own_macros(reading, destination.resources);
  Added added{.warnings = check_jobs(reading, checks, destination),
              .submission = reading.sets.front().submission};
  added.jobs = submit::SetIndex{added.submission}.job_count();
  protocol::Submission& submission = *request_.mutable_submit()->add_submissions() = *added.submission;
  submission.set_parent(parent);
  bytes_ += submission.ByteSizeLong();
  return added;
}

protocol::Sets Bundle::send() {
  if (wants_gpus_ && has_real_cards(info_)) pool_.look();
  return send_submit(pool_, request_);
}

std::vector<Submitted> rehearse_file(const submit::Description& description, const submit::Checks& checks) {
  config::Configuration configuration = config::load_for_tools("SUBMIT");
  submit::Reading reading = read(description, checks, configuration, true);
  const Destination destination{.resources = declared_resources(configuration),
                                .owner = os::current_account().name};
  check(reading, checks, destination);

  std::vector<Submitted> rehearsed;
  for (const submit::Reading::Set& set : reading.sets) {
    protocol::SetInfo info;
    info.set_id(destination.first_set + static_cast<SetId>(rehearsed.size()));
    info.set_owner(destination.owner);
    info.set_host(os::host_name());
    info.set_submitted_at(to_millis(current_time()));
    info.set_job_count(submit::SetIndex{set.submission}.job_count());
    rehearsed.push_back({std::move(info), std::move(*set.submission)});
  }
  return rehearsed;
}

}  // namespace roost::client
