#include "scheduler/needs.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "ads/job_ads.h"
#include "ads/overflow.h"
#include "ads/queues.h"
#include "ads/universe.h"
#include "ads/values.h"
#include "classad/effort.h"
#include "model/codes.h"
#include "scheduler/claims.h"
#include "text/stable_hash.h"
#include "text/strings.h"

namespace roost::scheduler {
namespace {

using protocol::Obstacle;

constexpr double largest_amount = 1e15;
/// In seconds; low enough that milliseconds do not overflow.
constexpr std::int64_t far_future = 100'000'000'000;
constexpr std::array intensity_names = {"CpuIntensity", "GpuIntensity", "IOIntensity"};
constexpr const char* when_to_transfer = "WhenToTransferOutput";
/// Those that bind a job to its own set, and so to a group of that set's.
constexpr std::array per_set = {"JobMaterializeLimit", "MaxJobsPerMachine"};

Obstacle make_flaw(Obstacle::Kind kind, std::string subject, std::int64_t wanted = 0,
                   std::int64_t available = 0) {
  Obstacle flaw;
  flaw.set_kind(kind);
  flaw.set_subject(std::move(subject));
  flaw.set_wanted(static_cast<double>(wanted));
  flaw.set_available(static_cast<double>(available));
  return flaw;
}

/// Whether the attribute may have another value on another slot, or at another time.
bool looks_outward(const classad::Ad& job, const std::string& attribute, const Site& site) {
  const classad::Expr* expr = job.find(attribute);
  if (expr == nullptr || expr->literal() != nullptr || site.slots().empty()) return false;
  const ads::Dependencies read = ads::dependencies(job, {attribute});
  return read.reads_target || read.reads_clock || read.is_open_ended ||
         std::ranges::any_of(read.attributes,
                             [&](const std::string& name) { return job.find(name) == nullptr; });
}

/// Caps and a queue's limits are applied before a slot is chosen, so a request that is under any must not
/// vary.
bool is_capped(const Needs& needs, const Site& site) {
  const auto caps_a_resource = [&](const ads::Resources& caps) {
    return std::ranges::any_of(caps,
                               [&](const auto& cap) { return site.find_resource(cap.name()).has_value(); });
  };
  const protocol::Queue& queue =
      needs.queue != nullptr ? needs.queue->description : protocol::Queue::default_instance();
  return caps_a_resource(share_of(needs.origin.owner, site.policy()).caps()) ||
         caps_a_resource(queue.job_limits()) || caps_a_resource(queue.caps()) ||
         caps_a_resource(queue.user_caps());
}

void read_request(Needs& needs, const Site& site, Time now) {
  const classad::Ad* first_slot = site.slots().empty() ? nullptr : site.ad_of(0).get();
  for (const std::string& resource : site.resources()) {
    const bool varies =
        !needs.is_slotless && looks_outward(needs.ad, "Request" + resource, site) && !is_capped(needs, site);
    const auto amount = needs.is_slotless ? 0 : requested(resource, {&needs.ad, first_slot, to_seconds(now)});
    if (!amount && !varies) needs.flaw = make_flaw(Obstacle::NO_AMOUNT, resource);
    needs.request.push_back(amount.value_or(0));
    needs.request_varies |= varies;
  }
}

void read_card_wish(Needs& needs, const Site& site) {
  const auto number = [&](const char* name) {
    return std::min(classad::evaluate(name, {.my = &needs.ad}).as_real().value_or(0), largest_amount);
  };
  needs.cards = static_cast<double>(needs.request[gpus]);
  if (needs.request[gpus] == 0) return;
  double fraction = 0;
  if (const double stated = number("RequestGPUs"); stated > 0 && stated < 1) {
    needs.card_wish.part = std::max(static_cast<Part>(stated * whole_card), Part{1});
    fraction = stated;
  }
  if (const double mib = number("RequestMemoryPerGPU"); mib > 0) {
    needs.card_wish.memory_mib = static_cast<std::int64_t>(std::ceil(mib));
    const double largest = std::max(static_cast<double>(site.largest_card_mib()), mib);
    fraction = std::max(fraction, mib / largest);
  }
  if (needs.card_wish.shares()) needs.cards *= fraction;
}

std::int64_t stated_limit_ms(const classad::Ad& job) {
  std::int64_t shortest = 0;
  for (const char* attribute : {"AllowedJobDuration", "AllowedExecuteDuration"}) {
    const std::int64_t seconds = std::min(ads::integer_of(job, attribute).value_or(0), far_future);
    if (seconds > 0 && (shortest == 0 || seconds < shortest)) shortest = seconds;
  }
  return shortest * 1000;
}

void read_queue(Needs& needs, const Site& site) {
  std::string name = ads::string_of(needs.ad, "BatchQueue");
  if (name.empty()) name = ads::default_queue_for(ads::universe_of(needs.ad), site.policy());
  // Files from other sites may name a queue, which means nothing in a pool that has none.
  if (name.empty() || site.policy().queues().empty()) return;
  needs.queue = site.find_queue(name);
  if (needs.queue == nullptr) needs.flaw = make_flaw(Obstacle::NO_SUCH_QUEUE, name);
}

void apply_queue_limits(Needs& needs, const Site& site) {
  const protocol::Queue& queue = needs.queue->description;
  for (const protocol::Resource& limit : queue.job_limits()) {
    const auto resource = site.find_resource(limit.name());
    const std::int64_t in_all = resource ? needs.request[*resource] * needs.gang.size : 0;
    if (resource && in_all > limit.amount())
      needs.flaw = make_flaw(Obstacle::QUEUE_LIMIT, site.resources()[*resource], in_all, limit.amount());
  }
  needs.likeness.set_limit_ms(time_limit_ms(needs.ad, needs.queue));
  if (queue.time_limit_ms() != 0 && needs.likeness.limit_ms() > queue.time_limit_ms()) {
    needs.flaw = make_flaw(Obstacle::QUEUE_LIMIT, "Time", needs.likeness.limit_ms() / 1000,
                           queue.time_limit_ms() / 1000);
  }
}

std::vector<std::size_t> nodes_failed_on(const classad::Ad& job, const Site& site) {
  const std::string names = ads::string_of(job, ads::failed_on_nodes);
  std::vector<std::size_t> nodes;
  for (const std::string_view name : text::split(names)) {
    if (const auto node = site.find_node(name)) nodes.push_back(*node);
    // An outlet's allocations are alike, and there is no end of them.
    for (std::size_t node = site.lab_nodes(); node < site.nodes().size(); ++node) {
      if (ads::is_named_after(name, site.nodes()[node].description.tenancy().outlet())) nodes.push_back(node);
    }
  }
  std::ranges::sort(nodes);
  return nodes;
}

void read_overflow(Needs& needs, const classad::Ad& job, const Site& site) {
  needs.may_overflow = !needs.is_slotless && (site.is_front_end() || ads::wants_overflow(job));
  needs.checkpoints = text::equal_ignoring_case(ads::string_of(job, when_to_transfer), "ON_EXIT_OR_EVICT");
  const std::int64_t seconds = ads::integer_of(job, ads::outlasted_allocation).value_or(0);
  if (!needs.checkpoints)
    needs.outlasted = std::chrono::seconds{std::clamp<std::int64_t>(seconds, 0, far_future)};
}

std::optional<Character> stated_character(const classad::Ad& job) {
  Character character{};
  for (std::size_t axis = 0; axis < character.size(); ++axis) {
    const double stated = classad::evaluate(intensity_names.at(axis), {.my = &job}).as_real().value_or(0);
    character.at(axis) = stated > 0 ? std::min(stated, largest_amount) : 0;
  }
  return direction_of(character);
}

}  // namespace

std::optional<Character> direction_of(Character intensities) {
  const double length = std::hypot(intensities[0], intensities[1], intensities[2]);
  if (length == 0) return std::nullopt;
  for (double& part : intensities) part /= length;
  return intensities;
}

void weigh(Needs& needs, const Site& site) {
  needs.size = site.dominant_share(needs.request, needs.cards) * needs.gang.size;
  needs.claims = read_claims(needs, site);
}

std::int64_t time_limit_ms(const classad::Ad& job, const Site::Queue* queue) {
  const std::int64_t stated = stated_limit_ms(job);
  return stated != 0 || queue == nullptr ? stated : queue->description.time_limit_ms();
}

std::optional<std::int64_t> requested(std::string_view resource, const classad::Context& context) {
  classad::Context steady = context;
  steady.seed = 0;  // What is booked must be what was found to fit, even if it is random().
  const classad::Value value = classad::evaluate(std::string{"Request"}.append(resource), steady);
  const std::optional<double> amount = value.is_undefined() ? 0 : value.as_real();
  if (!amount || !(*amount >= 0)) return std::nullopt;
  // Every job takes a core, or nothing would bound their number.
  return static_cast<std::int64_t>(
      std::ceil(std::clamp(*amount, resource == "Cpus" ? 1.0 : 0.0, largest_amount)));
}

ads::Dependencies attributes_read(const classad::Ad& job, const Site& site) {
  std::vector<std::string> attributes{"JobUniverse",
                                      "Requirements",
                                      "Rank",
                                      "DeferralTime",
                                      "NiceUser",
                                      "AcctGroup",
                                      "BatchQueue",
                                      "ConcurrencyLimits",
                                      "AllowedJobDuration",
                                      "AllowedExecuteDuration",
                                      "RequireGPUs",
                                      "RequestMemoryPerGPU",
                                      "AutoMemory",
                                      "AutoMemoryMinimum",
                                      ads::gang_size,
                                      ads::gang_is_spread,
                                      ads::failed_on_nodes};
  if (site.has_outlets())
    attributes.insert(attributes.end(), {ads::want_overflow, ads::outlasted_allocation, when_to_transfer});
  attributes.insert(attributes.end(), intensity_names.begin(), intensity_names.end());
  attributes.insert(attributes.end(), per_set.begin(), per_set.end());
  attributes.insert(attributes.end(), site.job_attributes().begin(), site.job_attributes().end());
  for (const std::string& resource : site.resources()) attributes.push_back("Request" + resource);
  return ads::dependencies(job, std::move(attributes));
}

std::string signature(JobId id, const Origin& origin, const classad::Ad& job, const ads::Dependencies& read) {
  if (read.is_open_ended) return to_string(id);
  const bool is_bound =
      std::ranges::any_of(per_set, [&](const char* name) { return job.find(name) != nullptr; });
  std::string text =
      fmt::format("{}\n{}\n{:x}\n", origin.owner, origin.has_siblings || is_bound ? origin.set : 0,
                  text::stable_hash(origin.program + origin.code));
  for (const std::string& name : read.attributes) {
    if (const classad::Expr* expr = job.find(name))
      text.append(name).append("=").append(unparse(*expr)).append(";");
  }
  classad::count_steps(text.size() / 4);
  return text;
}

Needs read_needs(Origin origin, const classad::Ad& job, const ads::Dependencies& read, const Site& site,
                 Time now) {
  const classad::Allowance allowance{steps_per_question};
  Needs needs{.origin = std::move(origin), .reads_clock = read.reads_clock || site.reads_clock()};
  if (read.is_open_ended) needs.ad = job;
  for (const std::string& name : read.attributes) {
    if (const classad::Expr* expr = job.find(name)) needs.ad.set(name, *expr);
  }
  needs.is_slotless = ads::is_slotless(job);
  needs.gang = ads::gang_of(job);
  needs.failed_on = nodes_failed_on(job, site);
  if (site.has_outlets()) read_overflow(needs, job, site);
  needs.is_nice =
      ads::integer_of(job, "NiceUser").value_or(0) != 0 || ads::string_of(job, "AcctGroup") == "nice-user";
  const classad::Expr* rank = job.find("Rank");
  needs.is_ranked =
      (rank != nullptr && rank->literal() == nullptr) || site.pre_job_rank() || site.post_job_rank();
  if (const auto most = ads::integer_of(job, "MaxJobsPerMachine"); most > 0) needs.per_machine = most;
  if (const auto start =
          classad::evaluate("DeferralTime", {.my = &job, .now = to_seconds(now)}).as_integer()) {
    needs.not_before = from_millis(std::clamp<std::int64_t>(*start, 0, far_future) * 1000);
  }
  needs.character = stated_character(job);
  needs.has_stated_character = needs.character.has_value();
  needs.learns_memory = ads::integer_of(job, "AutoMemory").value_or(0) != 0;
  if (needs.learns_memory) {
    needs.least_memory_mib = std::clamp<std::int64_t>(ads::integer_of(job, "AutoMemoryMinimum").value_or(1),
                                                      1, static_cast<std::int64_t>(largest_amount));
    needs.ad.set("RequestMemory", needs.least_memory_mib);
  }
  read_queue(needs, site);
  read_request(needs, site, now);
  read_card_wish(needs, site);

  needs.likeness.set_set(needs.origin.has_siblings ? needs.origin.set : 0);
  needs.likeness.set_program(text::stable_hash(needs.origin.program));
  needs.code_hash = text::stable_hash(needs.origin.code);
  needs.likeness.set_limit_ms(stated_limit_ms(job));
  needs.likeness.set_cpus(needs.request[cpus] * needs.gang.size);
  if (needs.queue != nullptr) apply_queue_limits(needs, site);
  weigh(needs, site);
  needs.is_too_costly = allowance.is_spent();
  return needs;
}

}  // namespace roost::scheduler
