#include "client/pool_checks.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "ads/dependencies.h"
#include "ads/gangs.h"
#include "ads/overflow.h"
#include "ads/slot_ads.h"
#include "ads/universe.h"
#include "ads/values.h"
#include "classad/evaluate.h"
#include "client/cards.h"
#include "client/jobs.h"
#include "client/nodes.h"
#include "client/prospects.h"
#include "client/reasons.h"
#include "model/codes.h"
#include "scheduler/scheduler.h"
#include "submit/commands.h"
#include "text/nearest.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::client {
namespace {

using protocol::Obstacle;

constexpr std::string_view request_prefix = "Request";

std::string card_culprit(const Obstacle& obstacle, const classad::Ad& job) {
  if (const auto command = command_behind(obstacle.subject())) return std::string{*command};
  const bool is_share = memory_demanded(obstacle.subject()) && job.find("RequestMemoryPerGPU") != nullptr;
  return is_share ? "request_gpu_memory" : "require_gpus";
}

/// The command that most likely brought the obstacle about.
std::string culprit(const Obstacle& obstacle, const classad::Ad& job) {
  if (obstacle.kind() == Obstacle::OUTSIDE_QUEUE) return "batch_queue";
  if (obstacle.kind() == Obstacle::GANG) return "machine_count";
  if (obstacle.kind() == Obstacle::START || obstacle.kind() == Obstacle::REQUIREMENTS) return "requirements";
  const std::string& resource = obstacle.has_cap() ? obstacle.cap().resource() : obstacle.subject();
  if (obstacle.kind() == Obstacle::UNFIT_CARDS) return card_culprit(obstacle, job);
  if (resource.empty()) return "concurrency_limits";
  if (resource == "Time")
    return job.find("AllowedJobDuration") != nullptr ? "allowed_job_duration" : "allowed_execute_duration";
  const auto spelling = submit::find_command("request_" + resource);
  return spelling ? std::string{spelling->command->name} : "request_" + resource;
}

bool may_want_gpus(const classad::Ad& job) {
  const classad::Expr* request = job.find("RequestGPUs");
  return request != nullptr && (request->literal() == nullptr || request->literal()->as_real() > 0);
}

/// For requirements that name an attribute which neither the job nor the machine has.
std::optional<std::string> misspelling_fix(const classad::Ad& job, const protocol::PoolInfo& pool) {
  classad::Ad machine;  // With what any of them has.
  for (const NodeStatus& status : pool.nodes()) {
    for (const protocol::Slot& slot : status.node().slots())
      machine.update(ads::idle_slot_ad(status.node(), slot));
  }
  std::vector<std::string> known;
  for (const classad::Ad* ad : {&std::as_const(machine), &job}) {
    for (const classad::Attribute& attribute : ad->attributes()) known.emplace_back(attribute.name);
  }
  const std::vector<std::string_view> names{known.begin(), known.end()};
  const classad::References references = classad::references(*job.find("Requirements"));
  for (const classad::Reference& reference : references.attributes) {
    if (job.find(reference.name) != nullptr || machine.find(reference.name) != nullptr) continue;
    if (const auto meant = text::nearest(reference.name, names))
      return fmt::format("there is no attribute `{}`; did you mean `{}`?", reference.name, *meant);
    const bool is_bare = reference.scope == classad::Reference::Scope::none;
    if (is_bare &&
        classad::unparse(*job.find("Requirements")).find("== " + reference.name) != std::string::npos)
      return fmt::format("there is no attribute `{}`; if it is text, put it in double quotes",
                         reference.name);
  }
  return std::nullopt;
}

/// For demands that no card meets.
std::string card_fix(const classad::Ad& job) {
  static constexpr std::string_view properties[] = {
      "Id",         "DeviceName",    "DeviceUuid",         "GlobalMemoryMb",
      "Capability", "DriverVersion", "MaxSupportedVersion"};
  const classad::Expr* demands = job.find("RequireGPUs");
  const classad::References references =
      demands != nullptr ? classad::references(*demands) : classad::References{};
  for (const classad::Reference& reference : references.attributes) {
    const std::string& name = reference.name;
    const auto is_it = [&](std::string_view property) { return text::equal_ignoring_case(property, name); };
    if (job.find(name) != nullptr || std::ranges::any_of(properties, is_it)) continue;
    if (const auto meant = text::nearest(name, properties))
      return fmt::format("a card has no `{}`; did you mean `{}`?", name, *meant);
    return fmt::format("a card has no `{0}`; for a model, write `regexp(\"{0}\", DeviceName)`", name);
  }
  return "ask for less; `roost gpus` lists the cards";
}

/// The job then waits for the driver, of which the submit tells in a note.
bool lacks_cards_for_now(const Obstacle& obstacle, const protocol::PoolInfo& pool) {
  return obstacle.kind() == Obstacle::TOO_LITTLE && obstacle.subject() == "GPUs" &&
         std::ranges::any_of(pool.nodes(), [](const protocol::PoolInfo::NodeStatus& status) {
           return status.node().cards().empty() && !status.sighting().gpu_trouble().empty();
         });
}

/// Of the sizes that a job is to try after running out of memory: one that will do it no good.
std::optional<submit::Fault> useless_retry(const classad::Ad& job, const protocol::Explanation& why,
                                           const protocol::PoolInfo& pool) {
  const classad::Value sizes = classad::evaluate("RetryRequestMemory", {.my = &job});
  if (sizes.as_list() == nullptr) return std::nullopt;
  const std::int64_t first = ads::integer_of(job, "RequestMemory").value_or(0);
  std::int64_t most = 0;
  for (const protocol::Node& node : nodes_of(pool)) {
    const auto is_owners = [&](const auto& prospect) { return prospect.owner() == node.tenancy().owner(); };
    if (!node.has_tenancy() || (why.may_overflow() && std::ranges::any_of(why.prospects(), is_owners)))
      most = std::max(most, ads::amount_of(node.resources(), "Memory"));
  }
  const auto exact = [](std::int64_t mib) { return text::exact_size(mib, text::SizeUnit::mib); };
  const char* command =
      job.find("MaxRequestMemory") != nullptr ? "retry_request_memory_max" : "retry_request_memory";
  for (const classad::Value& size : *sizes.as_list()) {
    const std::optional<std::int64_t> mib = size.as_integer();
    if (mib && *mib <= first) {
      return submit::Fault{command,
                           fmt::format("{} is never tried, as it is not above the request_memory of {}",
                                       exact(*mib), exact(first)),
                           "give larger sizes; a bare number is in MiB"};
    }
    if (mib && *mib > most) {
      return submit::Fault{
          command, fmt::format("no machine has {}, so a job that comes to need it will wait", exact(*mib)),
          "ask for at most " + exact(most)};
    }
  }
  return std::nullopt;
}

std::optional<submit::Fault> useless_lease(const classad::Ad& job, const protocol::PoolInfo& pool) {
  const std::int64_t pools = pool.policy().lease_ms() / 1000;
  if (!is_cluster(pool) || ads::integer_of(job, "JobLeaseDuration").value_or(pools) >= pools)
    return std::nullopt;
  return submit::Fault{
      "job_lease_duration",
      fmt::format("this has no effect, because a job can only lengthen the pool's lease of {} s", pools),
      "remove this line"};
}

std::optional<submit::Fault> useless_opt_in(const classad::Ad& job, const protocol::Explanation& why,
                                            const protocol::PoolInfo& pool) {
  if (job.find(ads::want_overflow) == nullptr) return std::nullopt;
  const std::string command = fmt::format("+{}", ads::want_overflow);
  const ads::Dependencies read = ads::dependencies(job, {ads::want_overflow});
  if (read.reads_clock || read.reads_target ||
      !classad::evaluate(ads::want_overflow, {.my = &job}).as_bool()) {
    return submit::Fault{command,
                         "WantOverflow is read without a machine or a clock, and must be true or false",
                         "write `+WantOverflow = true`, with no quotes"};
  }
  if (!ads::wants_overflow(job) || why.never() || willing_prospect(why) != nullptr) return std::nullopt;
  if (!why.prospects().empty()) {
    const protocol::Explanation::Prospect& first = why.prospects(0);
    return submit::Fault{command,
                         text::printable(fmt::format("this job cannot overflow to {}, as {}", first.outlet(),
                                                     prospect_phrase(first, why, pool))),
                         "`roost overflow list` shows what an allocation has"};
  }
  if (ads::is_slotless(job))
    return submit::Fault{command, "a job of this universe runs where it was submitted", "remove this line"};
  return submit::Fault{command, "this job cannot overflow yet, as you have added no cluster",
                       "`roost overflow add` adds one"};
}

std::optional<std::string> resource_fix(std::string_view wanted, const std::vector<std::string>& declared) {
  const auto meant = text::nearest(wanted, std::vector<std::string_view>{declared.begin(), declared.end()});
  if (!meant || text::equal_ignoring_case(*meant, wanted)) return std::nullopt;
  return fmt::format("did you mean `{}`?", text::printable(*meant));
}

const char* usual_fix(const Obstacle& obstacle) {
  switch (obstacle.kind()) {
    case Obstacle::REQUIREMENTS:
      if (obstacle.subject().find("NodeProperties") != std::string::npos)
        return "`pbsnodes` lists each node's properties, which NODES_FILE gives";
      return "change `requirements`; `condor_status -long` shows what machines have";
    case Obstacle::START: return "`condor_status -af:r Name Start` shows which jobs each slot takes";
    case Obstacle::OUT_OF_TIME:
      return "give it a shorter time limit, or add the cluster with a longer --time";
    case Obstacle::OUTSIDE_QUEUE: return "name another queue";
    case Obstacle::GANG: return "ask for fewer, or for less of each; `roost nodes` lists the nodes";
    default:
      if (obstacle.subject() == "Cpus" && obstacle.available() == 0)
        return "raise NUM_CPUS in roost.conf and run `roost reconfigure`, or add a node with `roost invite`";
      return "ask for less, or declare more in roost.conf and run `roost reconfigure`";
  }
}

}  // namespace

std::optional<std::string> why_never(const protocol::SetInfo& set, const classad::Ad& job,
                                     const protocol::PoolInfo& pool) {
  scheduler::Scheduler scheduler{pool.policy(), nodes_of(pool)};
  const protocol::Explanation why = scheduler.explain_newcomer({set.owner(), set.id()}, job, time_in(pool));
  return why.never() ? std::optional{obstacle_phrase(why, pool)} : std::nullopt;
}

PoolChecks::PoolChecks(const Destination& destination, Report report)
    : destination_{destination}, report_{std::move(report)} {
  // With no machine, as while the keeper is stopped, there is nothing to hold a job against.
  if (const protocol::PoolInfo* pool = destination.pool; pool != nullptr && !pool->nodes().empty())
    scheduler_ = std::make_unique<scheduler::Scheduler>(pool->policy(), nodes_of(*pool));
}

PoolChecks::~PoolChecks() = default;

void PoolChecks::check_prerequisites(JobId id, std::span<const ads::Prerequisite> prerequisites) {
  for (const auto& [typed, jobs, awaits] : prerequisites) {
    const auto refuse = [&, attribute = ads::attribute_for(awaits)](std::string message, const char* fix) {
      report_(Weight::always_fatal,
              {std::string{submit::find_command(attribute)->command->name}, std::move(message), fix});
    };
    if (!jobs)
      return refuse(macro::backquoted(typed) + " names no jobs", "list ids, as in `12, 13.4, 14.0-9`");
    if (destination_.pool == nullptr) continue;
    const std::uint32_t count = jobs->set <= id.set ? job_count(jobs->set) : 0;
    const bool is_whole_set = typed.find('.') == std::string::npos;
    if (count == 0 || (!is_whole_set && jobs->end > count))
      return refuse(fmt::format("there is no job {} to wait for", typed),
                    "name jobs that were submitted before");
    if (jobs->set == id.set && jobs->end > id.proc) {
      return refuse(fmt::format("job {} cannot wait for {}", to_string(id), typed),
                    "name only jobs that come before it");
    }
  }
}

std::uint32_t PoolChecks::job_count(SetId set) {
  const auto [entry, is_new] = job_counts_.try_emplace(set);
  if (is_new) entry->second = destination_.job_count(set);
  return entry->second;
}

void PoolChecks::check_request(JobId id, const classad::Ad& job) {
  if (!scheduler_ || !asks_anew(id, job)) return;
  if (may_want_gpus(job)) destination_.on_gpu_request();
  const protocol::Explanation why =
      scheduler_->explain_newcomer({destination_.owner, id.set}, job, time_in(*destination_.pool));
  if (const auto fault = useless_retry(job, why, *destination_.pool)) report_(Weight::warning, *fault);
  if (const auto fault = useless_lease(job, *destination_.pool)) report_(Weight::warning, *fault);
  if (const auto fault = useless_opt_in(job, why, *destination_.pool)) report_(Weight::warning, *fault);
  if (!why.never() || lacks_cards_for_now(why.obstacle(), *destination_.pool)) return;
  const Obstacle& obstacle = why.obstacle();
  if (obstacle.kind() == Obstacle::NO_SUCH_QUEUE) return report_no_such_queue(obstacle.subject());
  const std::string reason = obstacle_phrase(why, *destination_.pool);
  const protocol::Cap::Kind cap = obstacle.cap().kind();
  if (obstacle.kind() == Obstacle::QUEUE_LIMIT || cap == protocol::Cap::QUEUE ||
      cap == protocol::Cap::USER_IN_QUEUE) {
    report_(Weight::fatal_now, {culprit(obstacle, job), "this job is too large for its queue: " + reason,
                                "ask for less, or name another queue"});
  } else {
    const bool may_be_a_slip = obstacle.kind() == Obstacle::REQUIREMENTS;
    auto fix = may_be_a_slip ? misspelling_fix(job, *destination_.pool) : std::nullopt;
    if (obstacle.kind() == Obstacle::UNFIT_CARDS) fix = card_fix(job);
    if (obstacle.kind() == Obstacle::TOO_LITTLE)
      fix = resource_fix(obstacle.subject(), destination_.resources);
    if (!fix && obstacle.kind() == Obstacle::TOO_LITTLE && ads::outlet_of_prospect(why.node()))
      fix = "ask for less, or add the cluster with larger allocations";
    if (const auto* prospect = willing_prospect(why)) {
      fix = fmt::format("an allocation of {} would take it, with `+WantOverflow = true` or --overflow",
                        text::printable(prospect->outlet()));
    }
    const char* who = obstacle.kind() == Obstacle::GANG ? "the pool cannot" : "no machine can";
    report_(Weight::warning,
            {culprit(obstacle, job), fmt::format("{} run this job, so it will wait: {}", who, reason),
             fix.value_or(usual_fix(obstacle))});
  }
}

void PoolChecks::report_no_such_queue(const std::string& name) const {
  std::vector<std::string_view> names;
  for (const protocol::Queue& queue : destination_.pool->policy().queues()) names.push_back(queue.name());
  const auto nearest = text::nearest(name, names);
  report_(Weight::fatal_now, {"batch_queue", "there is no queue " + macro::backquoted(name),
                              nearest ? fmt::format("did you mean `{}`?", *nearest)
                                      : "the pool's queues are " + text::join(names, ", ")});
}

/// Whether the job may ask something else of the pool than those before it, up to a bound on the work.
bool PoolChecks::asks_anew(JobId id, const classad::Ad& job) {
  constexpr std::size_t most_requests = 1000;
  if (requests_.size() == most_requests) return false;
  std::string key = std::to_string(id.set);
  for (const auto& [name, expr] : job.own_attributes()) {
    if (name.starts_with(request_prefix) || name.starts_with("Allowed") || name == "BatchQueue" ||
        name == "RequireGPUs" || name == "RetryRequestMemory" || name.starts_with("GPUsM") ||
        name == ads::gang_size || name == ads::want_overflow)
      key.append(name).append(classad::unparse(expr));
  }
  const classad::Expr& requirements = *job.find("Requirements");
  if (&requirements.node() != &requirements_.node()) {
    requirements_ = requirements;
    requirements_hash_ = std::hash<std::string>{}(classad::unparse(requirements));
  }
  return requests_.insert(key + std::to_string(requirements_hash_)).second;
}

}  // namespace roost::client
