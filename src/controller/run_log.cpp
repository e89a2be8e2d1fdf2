#include "controller/run_log.h"

#include <algorithm>
#include <utility>

#include "ads/gangs.h"
#include "ads/slot_ads.h"

namespace roost::controller {
namespace {

using launch::RunState;
using protocol::Event;

constexpr Duration growth_is_news_after = std::chrono::minutes{1};

}  // namespace

bool transfers_files(const protocol::JobRecord& record) {
  return record.run().transfers_files() ||
         std::ranges::any_of(record.mates(), &protocol::Run::transfers_files);
}

bool has_grown(const protocol::Run& run, const RunState& state, Time now) {
  return now - from_millis(run.started_at()) >= growth_is_news_after &&
         state.usage().peak_memory_kib() > run.logged_memory_kib() + run.logged_memory_kib() / 4;
}

RunState take_report(Change& change, protocol::Run& run, const RunState& state) {
  RunState before = std::exchange(*run.mutable_state(), state);
  // A member's times are shifted by a skew that may have changed since.
  if (before.executing_at() != 0) run.mutable_state()->set_executing_at(before.executing_at());
  if (state.apart() == RunState::EVERYTHING) {
    if (!transfers_files(change.record()))
      change.log(from_millis(run.started_at())).set_transfer(Event::INPUT_STARTED);
    run.set_transfers_files(true);
  }
  return before;
}

Event& log_executing(Change& change, const protocol::Run& run, Time at) {
  Event& event = change.log(at);
  Event::Executing& executing = *event.mutable_executing();
  executing.set_slot(ads::slot_name(run));
  executing.set_scratch(run.scratch());
  *executing.mutable_booked() = run.booked();
  return event;
}

void log_size(Change& change) {
  const launch::Usage& usage = *change.log(change.now).mutable_image_size() = ads::usage_of(change.record());
  for (int rank = 0; rank < change.ranks(); ++rank)
    change.run(rank).set_logged_memory_kib(usage.peak_memory_kib());
}

void log_exit(Change& change) {
  log_size(change);
  if (transfers_files(change.record())) change.log(change.now).set_transfer(Event::OUTPUT_STARTED);
}

Event::RunEnd describe_end(const protocol::Run& run) {
  Event::RunEnd end;
  *end.mutable_usage() = run.state().usage();
  *end.mutable_booked() = run.booked();
  end.set_execute_ms(std::max<std::int64_t>(run.state().exited_at() - run.state().executing_at(), 0));
  end.set_busy_ms(std::max<std::int64_t>(run.state().ended_at() - run.started_at(), 0));
  return end;
}

Event::RunEnd describe_end(const protocol::JobRecord& record, std::string reason) {
  Event::RunEnd end = describe_end(record.run());
  *end.mutable_total_usage() = record.total_usage();
  end.set_reason(std::move(reason));
  if (record.mates().empty()) return end;
  *end.mutable_usage() = ads::usage_of(record);
  // The log sets them against the time of all ranks.
  for (protocol::Resource& booked : *end.mutable_booked()) {
    if (booked.name() == "Cpus") booked.set_amount(ads::booked_by_all(record, booked.name()));
  }
  return end;
}

}  // namespace roost::controller
