#include "controller/gpu_use.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "controller/commands.h"
#include "model/troubles.h"
#include "text/quantities.h"

namespace roost::controller {
namespace {

using protocol::CardHold;
using protocol::Sighting;

/// A restart of the daemon forgets at most this much of a run's GPU time.
constexpr std::int64_t gpu_ms_between_saves = 60'000;
constexpr double least_work = 0.01;

const google::protobuf::RepeatedPtrField<CardHold>& holds_of(const protocol::Run& run,
                                                             const Sighting& sighting) {
  const auto found = std::ranges::find(sighting.runs(), run.state().run(), &protocol::RunOnCards::run);
  return (found == sighting.runs().end() ? protocol::RunOnCards::default_instance() : *found).cards();
}

std::optional<double> load_of(const std::string& card, const Sighting& sighting) {
  const auto use = std::ranges::find(sighting.cards(), card, &protocol::CardUse::card);
  return use != sighting.cards().end() && use->has_load() ? std::optional{use->load()} : std::nullopt;
}

/// Within a container, the driver's pids are not ours, and any of them may be the job's.
bool has_unknown_process(const std::string& card, const Sighting& sighting) {
  return std::ranges::any_of(sighting.outsiders(), [&](const protocol::Outsider& outsider) {
    return outsider.user().empty() && std::ranges::count(outsider.cards(), card, &CardHold::card) > 0;
  });
}

/// Nothing if there is no telling.
std::optional<double> work_on(const protocol::Card& card, const CardHold* hold, bool is_shared,
                              const Sighting& sighting) {
  if (card.uuid().empty() || !sighting.gpu_trouble().empty()) return std::nullopt;
  if (hold == nullptr && !has_unknown_process(card.id(), sighting)) return 0;
  if (hold != nullptr && hold->has_load()) return hold->load();
  const std::optional<double> load = load_of(card.id(), sighting);
  return is_shared && load >= least_work ? std::nullopt : load;
}

protocol::Hold over_its_share(std::int64_t share_mib, std::int64_t used_mib, const protocol::Card& card) {
  const std::int64_t next_mib = std::min(used_mib + used_mib / 4, card.memory_mib());
  return make_hold(HoldCode::out_of_resources,
                   fmt::format("The job passed its {}: its limit was {} MiB, and it used {} MiB. "
                               "Try request_gpu_memory = {}M",
                               share_of_gpu_memory, share_mib, used_mib, next_mib));
}

/// Returns whether that has changed.
bool note_idleness(Change& change, protocol::Run& run, bool has_worked, std::int64_t at,
                   const protocol::Node& node) {
  protocol::GpuWatch& watch = *run.mutable_gpus();
  if (has_worked || change.phase() != protocol::RUNNING) watch.set_busy_at(at);
  const std::int64_t idle_ms = at - std::max(watch.busy_at(), run.state().executing_at());
  const bool is_idle = node.gpu_idle_ms() > 0 && idle_ms >= node.gpu_idle_ms();
  if (is_idle == watch.is_idle()) return false;
  watch.set_is_idle(is_idle);
  if (is_idle) {
    change.log(change.now)
        .set_note(fmt::format("The job has done no work on its GPU for {}",
                              text::format_duration(std::chrono::seconds{idle_ms / 1000})));
  }
  return true;
}

void note_present_use(protocol::Run& run, std::optional<double> load, std::int64_t memory_mib) {
  if (!run.has_gpus() && !load && memory_mib == 0) return;
  protocol::GpuWatch& watch = *run.mutable_gpus();
  load ? watch.set_load(*load) : watch.clear_load();
  watch.set_was_measured(watch.was_measured() || load);
  watch.set_memory_mib(memory_mib);
}

/// Returns whether that is news.
bool note_wrong_card(Change& change, protocol::Run& run, const std::string& card) {
  if (!run.gpus().wrong_card().empty()) return false;
  run.mutable_gpus()->set_wrong_card(card);
  change.log(change.now).set_note(fmt::format("The job is using a GPU that it has not booked: {}", card));
  return true;
}

}  // namespace

bool take_gpu_use(Change& change, int rank, const Sighting& sighting, const protocol::Node& node) {
  protocol::Run& run = change.run(rank);
  const protocol::Resource* found = ads::find_resource(run.booked(), "GPUs");
  const protocol::Resource& booked = found != nullptr ? *found : protocol::Resource::default_instance();
  const auto& holds = holds_of(run, sighting);
  launch::Usage& usage = *run.mutable_state()->mutable_usage();
  const launch::Usage before = usage;
  const auto covered_ms = static_cast<double>(std::clamp<std::int64_t>(
      sighting.at() - run.started_at(), 0, std::max<std::int64_t>(sighting.covers_ms(), 0)));

  bool is_news = false, has_worked = false;
  std::optional<double> load;
  std::int64_t memory_mib = 0;
  for (const protocol::Card& card : node.cards()) {
    const auto held = std::ranges::find(holds, card.id(), &CardHold::card);
    const CardHold* hold = held == holds.end() ? nullptr : &*held;
    const auto at = static_cast<int>(std::ranges::find(booked.ids(), card.id()) - booked.ids().begin());
    const bool is_booked = at < booked.ids_size();
    if (!is_booked && hold == nullptr) continue;
    if (!is_booked) is_news |= note_wrong_card(change, run, card.id());

    const std::optional<double> work = work_on(card, hold, !is_booked || booked.part() > 0, sighting);
    has_worked |= is_booked && work.value_or(1) >= least_work;
    // A card that cannot be watched must not keep a forgotten shell for ever.
    if (is_booked && work >= least_work && change.run().interactive().idle_limit_ms() > 0 &&
        change.controls.empty())
      change.order(0, launch::Control::NOT_IDLE);
    usage.set_gpu_ms(usage.gpu_ms() + std::llround(work.value_or(0) * covered_ms));
    if (work) load = load.value_or(0) + *work;
    if (hold == nullptr) continue;
    memory_mib += hold->memory_mib();
    usage.set_peak_gpu_memory_mib(std::max(usage.peak_gpu_memory_mib(), hold->memory_mib()));
    const std::int64_t share_mib =
        is_booked && at < run.gpus().shares_mib_size() ? run.gpus().shares_mib(at) : 0;
    // At once, since its neighbours' next allocations may fail meanwhile.
    if (share_mib > 0 && hold->memory_mib() > share_mib && !run.has_stop_order())
      is_news |=
          controller::hold(change, over_its_share(share_mib, hold->memory_mib(), card), {.at_once = true});
  }
  note_present_use(run, load, memory_mib);
  if (!booked.ids().empty() && run.state().stage() == launch::RunState::EXECUTING)
    is_news |= note_idleness(change, run, has_worked, sighting.at(), node);
  return is_news || usage.gpu_ms() / gpu_ms_between_saves != before.gpu_ms() / gpu_ms_between_saves ||
         usage.peak_gpu_memory_mib() > before.peak_gpu_memory_mib() + before.peak_gpu_memory_mib() / 8;
}

launch::RunState with_gpu_use(launch::RunState reported, const launch::Usage& known) {
  if (known.gpu_ms() == 0 && known.peak_gpu_memory_mib() == 0) return reported;
  reported.mutable_usage()->set_gpu_ms(known.gpu_ms());
  reported.mutable_usage()->set_peak_gpu_memory_mib(known.peak_gpu_memory_mib());
  return reported;
}

}  // namespace roost::controller
