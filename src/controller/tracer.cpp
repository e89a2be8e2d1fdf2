#include "controller/tracer.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "ads/gangs.h"
#include "protocol/ranges.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using launch::RunState;
using protocol::Trace;
using Steps = google::protobuf::RepeatedField<float>;

constexpr std::int64_t first_step_ms = 250, most_steps = 160;
constexpr Duration shortest_kept = 2s;
/// After a crash, the time since the last save shows as its average.
constexpr Duration least_between_saves = 1min;
/// A report may tell of a measurement that is this old.
constexpr std::int64_t longest_delay_ms = 15'000;

template <typename Join>
void pair_up(Steps& steps, Join join) {
  const int pairs = (steps.size() + 1) / 2;
  steps.Resize(2 * pairs, 0);
  for (int pair = 0; pair < pairs; ++pair) steps[pair] = join(steps[2 * pair], steps[(2 * pair) + 1]);
  steps.Truncate(pairs);
}

void make_room(Trace& trace, std::int64_t until) {
  while (until - trace.from() > most_steps * trace.step_ms()) {
    for (Steps* amounts : {trace.mutable_cpu_ms(), trace.mutable_gpu_ms(), trace.mutable_bytes_read(),
                           trace.mutable_bytes_written()})
      pair_up(*amounts, std::plus{});
    for (Steps* peaks : {trace.mutable_memory_kib(), trace.mutable_gpu_memory_mib()})
      pair_up(*peaks, [](float one, float other) { return std::max(one, other); });
    trace.set_step_ms(2 * trace.step_ms());
  }
}

/// Visits the steps in which the time falls, each with the share of it that does. An instant falls in the
/// step that it ends.
template <typename Visit>
void for_each_step(const Trace& trace, Steps& steps, std::int64_t from, std::int64_t until, Visit visit) {
  const std::int64_t length = trace.step_ms(), end = std::max<std::int64_t>(until - trace.from(), 1),
                     start = std::clamp<std::int64_t>(from - trace.from(), 0, end - 1);
  const auto last = static_cast<int>((end - 1) / length);
  steps.Resize(std::max(steps.size(), last + 1), 0);
  for (auto step = static_cast<int>(start / length); step <= last; ++step) {
    const std::int64_t within = std::min(end, (step + 1) * length) - std::max(start, step * length);
    visit(steps[step], static_cast<double>(within) / static_cast<double>(end - start));
  }
}

void raise(const Trace& trace, Steps& peaks, std::int64_t from, std::int64_t until, std::int64_t level) {
  if (level <= 0) return;
  for_each_step(trace, peaks, from, until,
                [&](float& peak, double) { peak = std::max(peak, static_cast<float>(level)); });
}

/// Lets memory stay as it was, up to that time.
void lengthen(Trace& trace, std::int64_t until, std::int64_t memory_kib, std::int64_t gpu_memory_mib) {
  if (until <= trace.until()) return;
  make_room(trace, until);
  raise(trace, *trace.mutable_memory_kib(), trace.until(), until, memory_kib);
  raise(trace, *trace.mutable_gpu_memory_mib(), trace.until(), until, gpu_memory_mib);
  trace.set_until(until);
}

/// Places what a count has grown by. A quiet run says nothing, so the growth need not have begun at the
/// news before: its rate, if that is known, tells how long it took.
void spread(const Trace& trace, Steps& amounts, double growth, double per_ms, std::int64_t last_news,
            std::int64_t at) {
  if (growth <= 0) return;
  const std::int64_t silence = at - last_news;
  std::int64_t took =
      per_ms > 0 ? std::llround(std::min(growth / per_ms, static_cast<double>(silence + longest_delay_ms)))
                 : silence;
  // News comes a little early or late, which must not show as gaps and spikes.
  if (std::abs(took - silence) < took / 4) took = silence;
  for_each_step(trace, amounts, at - took, at,
                [&](float& amount, double share) { amount += static_cast<float>(growth * share); });
}

double real(std::int64_t number) { return static_cast<double>(number); }

std::int64_t cpu_ms(const launch::Usage& usage) { return usage.user_cpu_ms() + usage.system_cpu_ms(); }

void take_report(Trace& trace, Trace::Mark& mark, const RunState& state, std::int64_t at) {
  const launch::Usage &before = mark.usage(), &usage = state.usage();
  const launch::Present& present = usage.present();
  const std::int64_t last = mark.reported_at();
  spread(trace, *trace.mutable_cpu_ms(), real(cpu_ms(usage) - cpu_ms(before)), present.cores(), last, at);
  spread(trace, *trace.mutable_bytes_read(), real(usage.bytes_read() - before.bytes_read()),
         real(present.read_per_second()) / 1000, last, at);
  spread(trace, *trace.mutable_bytes_written(), real(usage.bytes_written() - before.bytes_written()),
         real(present.written_per_second()) / 1000, last, at);
  // A peak may have come and gone between two reports. A slight rise may be an old one, measured better at
  // the end.
  if (usage.peak_memory_kib() > before.peak_memory_kib() + (before.peak_memory_kib() / 8))
    raise(trace, *trace.mutable_memory_kib(), at, at, usage.peak_memory_kib());

  const std::int64_t gpu_ms = before.gpu_ms();
  *mark.mutable_usage() = usage;
  mark.mutable_usage()->set_gpu_ms(gpu_ms);
  if (state.stage() != RunState::EXECUTING) mark.mutable_usage()->clear_present();
  mark.set_reported_at(at);
}

void take_sighting(Trace& trace, Trace::Mark& mark, const protocol::Run& run, std::int64_t at) {
  const std::int64_t gpu_ms = run.state().usage().gpu_ms();
  // Even a card that is idle throughout has its line.
  if (run.gpus().was_measured() && trace.gpu_ms().empty()) trace.add_gpu_ms(0);
  spread(trace, *trace.mutable_gpu_ms(), real(gpu_ms - mark.usage().gpu_ms()), run.gpus().load(),
         mark.sighted_at(), at);
  mark.mutable_usage()->set_gpu_ms(gpu_ms);
  mark.set_gpu_memory_mib(run.gpus().memory_mib());
  mark.set_gpu_load(run.gpus().load());
  mark.set_sighted_at(at);
}

/// 0 while its program runs.
std::int64_t exit_time(const RunState& state) {
  return state.exited_at() != 0 ? state.exited_at() : state.ended_at();
}

Trace new_trace(JobId id, const protocol::JobRecord& record, std::int64_t from) {
  Trace trace;
  trace.set_set(id.set);
  trace.set_proc(id.proc);
  trace.set_run(record.run().state().run());
  trace.set_attempt(record.starts());
  trace.set_is_live(true);
  trace.set_from(from);
  trace.set_until(from);
  trace.set_step_ms(first_step_ms);
  for (int rank = 0; rank < ads::ranks_of(record); ++rank) {
    Trace::Mark& mark = *trace.add_marks();
    mark.set_reported_at(from);
    mark.set_sighted_at(from);
  }
  return trace;
}

}  // namespace

Tracer::Tracer(std::vector<Trace> saved) {
  for (Trace& trace : saved) {
    Live& live = live_[{trace.set(), trace.proc()}];
    for (const Trace::Mark& mark : trace.marks()) {
      live.memory_kib += mark.usage().present().memory_kib();
      live.gpu_memory_mib += mark.gpu_memory_mib();
    }
    live.saved_at = from_millis(trace.until());
    live.is_saved = true;
    live.trace = std::move(trace);
  }
}

bool Tracer::note(JobId id, const protocol::JobRecord& record, int rank, Source source, Time now) {
  const protocol::Run& run = ads::run_of(record, rank);
  const RunState& state = run.state();
  if (state.executing_at() == 0) return false;
  const std::int64_t at = exit_time(state) != 0 ? exit_time(state) : to_millis(now);
  const bool is_new = !live_.contains(id);
  // Most jobs that are trivial end before they have a rate.
  if (is_new && !state.usage().present().has_cores() && at - state.executing_at() < shortest_kept.count())
    return false;
  Live& live = live_[id];
  Trace& trace = live.trace;
  if (is_new) trace = new_trace(id, record, state.executing_at());
  lengthen(trace, at, live.memory_kib, live.gpu_memory_mib);

  Trace::Mark& mark = *trace.mutable_marks(rank);
  live.memory_kib -= mark.usage().present().memory_kib();
  live.gpu_memory_mib -= mark.gpu_memory_mib();
  if (source == Source::report || is_new) take_report(trace, mark, state, at);
  if (source == Source::sighting || is_new) take_sighting(trace, mark, run, at);
  if (exit_time(state) != 0) {
    mark.clear_gpu_memory_mib();
    mark.clear_gpu_load();
  }
  live.memory_kib += mark.usage().present().memory_kib();
  live.gpu_memory_mib += mark.gpu_memory_mib();
  // If it came and went while no daemon was here, its peak is all that is known.
  const bool was_missed = is_new && exit_time(state) != 0;
  const std::int64_t since = is_new ? trace.from() : at;
  raise(trace, *trace.mutable_memory_kib(), since, at,
        was_missed ? state.usage().peak_memory_kib() : live.memory_kib);
  raise(trace, *trace.mutable_gpu_memory_mib(), since, at, live.gpu_memory_mib);

  live.is_saved = false;
  const Time began = from_millis(trace.from());
  if (now - live.saved_at.value_or(began) < std::max(least_between_saves, (now - began) / 8)) return false;
  to_save_.insert(id);
  return true;
}

void Tracer::end(const protocol::Stretch& job) {
  auto ended = live_.extract(protocol::first_job(job));
  if (!ended) return;
  to_save_.erase(ended.key());
  Live& live = ended.mapped();
  Trace& trace = live.trace;
  std::int64_t until = trace.from() + 1;
  for (int rank = 0; rank < ads::ranks_of(job.record()); ++rank)
    until = std::max(until, exit_time(ads::run_of(job.record(), rank).state()));
  if (until - trace.from() < shortest_kept.count() && !live.saved_at) return;
  make_room(trace, until);
  trace.set_until(until);
  trace.set_is_live(false);
  trace.clear_marks();
  ended_.push_back(std::move(trace));
}

bool Tracer::save_all() {
  for (const auto& [id, live] : live_) {
    if (!live.is_saved) to_save_.insert(id);
  }
  return !to_save_.empty();
}

std::optional<Trace> Tracer::so_far(JobId id, Time now) const {
  const auto found = live_.find(id);
  if (found == live_.end()) return std::nullopt;
  const Live& live = found->second;
  Trace trace = live.trace;
  lengthen(trace, to_millis(now), live.memory_kib, live.gpu_memory_mib);
  // Until there is news, each rank is taken to go on as it did.
  const auto go_on = [&](Steps& amounts, double per_ms, std::int64_t since) {
    spread(trace, amounts, per_ms * real(trace.until() - since), per_ms, since, trace.until());
  };
  for (const Trace::Mark& mark : live.trace.marks()) {
    const launch::Present& present = mark.usage().present();
    go_on(*trace.mutable_cpu_ms(), present.cores(), mark.reported_at());
    go_on(*trace.mutable_bytes_read(), real(present.read_per_second()) / 1000, mark.reported_at());
    go_on(*trace.mutable_bytes_written(), real(present.written_per_second()) / 1000, mark.reported_at());
    go_on(*trace.mutable_gpu_ms(), mark.gpu_load(), mark.sighted_at());
  }
  trace.clear_marks();
  return trace;
}

void Tracer::take_changes(store::Changes& changes) {
  changes.traces = std::exchange(ended_, {});
  for (const JobId id : std::exchange(to_save_, {})) {
    Live& live = live_.at(id);
    changes.traces.push_back(live.trace);
    live.saved_at = from_millis(live.trace.until());
    live.is_saved = true;
  }
}

}  // namespace roost::controller
