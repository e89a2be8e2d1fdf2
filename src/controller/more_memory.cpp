#include "controller/more_memory.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "ads/values.h"
#include "classad/effort.h"
#include "controller/commands.h"
#include "model/troubles.h"
#include "scheduler/needs.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

protocol::Attribute attribute(const char* name, const classad::Value& value) {
  protocol::Attribute made;
  made.set_name(name);
  made.set_expression(classad::unparse(value));
  return made;
}

std::int64_t booked_mib(const protocol::Run& run) { return ads::amount_of(run.booked(), "Memory"); }

/// A run that is stopped has not shown what it needs, so the step is a generous one.
std::optional<MoreMemory> by_doubling(const protocol::JobRecord& record, const protocol::Run& run,
                                      std::int64_t most_mib) {
  constexpr std::uint32_t most_starts_with_everything = 10;
  const std::int64_t booked = booked_mib(run), peak = peak_memory_mib(run);
  // One that had everything booked and used little of it was another's victim.
  const bool is_hopeless =
      booked >= most_mib && (peak > most_mib * 3 / 4 || record.starts() >= most_starts_with_everything);
  if (peak > most_mib || is_hopeless) return std::nullopt;
  const std::int64_t next = std::min(std::max(2 * booked, peak + peak / 2), most_mib);
  const char* cause = run.state().stage() == launch::RunState::ENDED ? "The machine ran out of memory"
                                                                     : "There is no room to book more memory";
  return MoreMemory{
      attribute("AutoMemoryMinimum", next),
      fmt::format("{}: the job had {} MiB booked, and reached {} MiB. It runs again with {} MiB or more",
                  cause, booked, peak, next)};
}

std::optional<MoreMemory> as_the_job_says(const classad::Ad& job, const protocol::Run& run) {
  constexpr double largest_mib = 1e12;
  const classad::Allowance allowance{scheduler::steps_per_question};
  const classad::Value sizes = classad::evaluate("RetryRequestMemory", {.my = &job});
  if (sizes.as_list() == nullptr) return std::nullopt;
  const std::int64_t had = std::max(ads::integer_of(job, "RequestMemory").value_or(0), booked_mib(run));
  for (const classad::Value& size : *sizes.as_list()) {
    const double mib = std::ceil(size.as_real().value_or(0));
    if (!(mib > static_cast<double>(had) && mib < largest_mib)) continue;
    const auto next = static_cast<std::int64_t>(mib);
    return MoreMemory{
        attribute("RequestMemory", next),
        fmt::format("The job ran out of memory with {} MiB. It runs again with {} MiB", had, next)};
  }
  return std::nullopt;
}

}  // namespace

std::int64_t peak_memory_mib(const protocol::Run& run) {
  return (run.state().usage().peak_memory_kib() + 1023) / 1024;
}

bool has_outgrown_booking(const protocol::Run& run) {
  return run.confinement().has_learned_memory() && peak_memory_mib(run) > booked_mib(run) &&
         run.state().stage() == launch::RunState::EXECUTING;
}

void heed_stated_memory(Change& change, const protocol::Act& request, const ads::JobAds& ads) {
  const auto is_edited = [&](std::string_view name) {
    return std::ranges::any_of(request.edits(), [&](const protocol::Attribute& each) {
      return text::equal_ignoring_case(each.name(), name);
    });
  };
  if (!is_edited("RequestMemory") || is_edited("AutoMemory")) return;
  if (ads.ad(change.jobs.first(), change.record()).find("AutoMemory") != nullptr)
    edit(change, attribute("AutoMemory", false));
}

void note_raise(Change& change, protocol::Run& run, std::int64_t raised_mib) {
  auto& booked = *run.mutable_booked();
  const auto found = std::ranges::find(booked, "Memory", &protocol::Resource::name);
  protocol::Resource& memory = found != booked.end() ? *found : *booked.Add();
  memory.set_name("Memory");
  change.log(change.now)
      .set_note(
          fmt::format("The job has reached {} MiB of memory, so its booking was raised from {} to {} MiB",
                      peak_memory_mib(run), memory.amount(), raised_mib));
  memory.set_amount(raised_mib);
}

std::optional<MoreMemory> more_memory_for(const classad::Ad& job, const protocol::JobRecord& record,
                                          const protocol::Run& run, std::int64_t most_mib) {
  return run.confinement().has_learned_memory() ? by_doubling(record, run, most_mib)
                                                : as_the_job_says(job, run);
}

void stop_for_growth(Change& change, const protocol::Run& run, const std::optional<MoreMemory>& more,
                     std::int64_t most_mib) {
  if (!more) {
    hold(change, make_hold(HoldCode::out_of_resources,
                           fmt::format("The job ran out of memory: it reached {} MiB, and {} is {} MiB",
                                       peak_memory_mib(run), most_memory_in_pool, most_mib),
                           static_cast<int>(HoldSubcode::memory)));
    return;
  }
  edit(change, more->edit);
  vacate(change, {.logs_eviction = false});
  change.log_after_run().mutable_evicted()->set_reason(more->reason);
}

}  // namespace roost::controller
