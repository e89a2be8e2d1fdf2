#include "controller/run_life.h"

#include <algorithm>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "controller/commands.h"
#include "controller/overrun.h"

namespace roost::controller {
namespace {

using launch::Failure;
using launch::RunState;
using protocol::Event;

/// A job that takes its supervisor or the machine down with it must not do so for ever.
constexpr std::uint32_t most_lost_in_a_row = 5;
constexpr Duration long_run = std::chrono::minutes{10};
constexpr Duration growth_is_news_after = std::chrono::minutes{1};

bool has_grown(const protocol::Run& run, const RunState& state, Time now) {
  return now - from_millis(run.started_at()) >= growth_is_news_after &&
         state.usage().peak_memory_kib() > run.logged_memory_kib() + run.logged_memory_kib() / 4;
}

void log_size(Change& change) {
  protocol::Run& run = change.run();
  *change.log(change.now).mutable_image_size() = run.state().usage();
  run.set_logged_memory_kib(run.state().usage().peak_memory_kib());
}

/// Reports may skip stages, so this logs whatever lies between the state that we had and the new one.
void catch_up(Change& change, const RunState& state) {
  protocol::Run& run = change.run();
  const RunState before = std::exchange(*run.mutable_state(), state);
  // A member's times are shifted by a skew that may have changed since.
  if (before.executing_at() != 0) run.mutable_state()->set_executing_at(before.executing_at());
  if (before.executing_at() == 0 && state.executing_at() != 0) {
    const Time at = from_millis(state.executing_at());
    if (run.transfers_files()) change.log(at).set_transfer(Event::INPUT_FINISHED);
    Event::Executing& executing = *change.log(at).mutable_executing();
    executing.set_slot(ads::slot_name(run));
    executing.set_scratch(run.scratch());
    *executing.mutable_booked() = run.booked();
  }
  if (!before.has_exit() && state.has_exit() && state.interruption() == RunState::NONE) {
    log_size(change);
    if (run.transfers_files()) change.log(change.now).set_transfer(Event::OUTPUT_STARTED);
  } else if (state.stage() == RunState::EXECUTING && has_grown(run, state, change.now)) {
    log_size(change);
  }
}

void add_to_totals(protocol::JobRecord& record) {
  const RunState& state = record.run().state();
  const launch::Usage& usage = state.usage();
  launch::Usage& total = *record.mutable_total_usage();
  total.set_user_cpu_ms(total.user_cpu_ms() + usage.user_cpu_ms());
  total.set_system_cpu_ms(total.system_cpu_ms() + usage.system_cpu_ms());
  total.set_bytes_in(total.bytes_in() + usage.bytes_in());
  total.set_bytes_out(total.bytes_out() + usage.bytes_out());
  total.set_bytes_read(total.bytes_read() + usage.bytes_read());
  total.set_bytes_written(total.bytes_written() + usage.bytes_written());
  total.set_peak_memory_kib(std::max(total.peak_memory_kib(), usage.peak_memory_kib()));
  total.set_peak_threads(std::max(total.peak_threads(), usage.peak_threads()));
  total.set_gpu_ms(total.gpu_ms() + usage.gpu_ms());
  total.set_peak_gpu_memory_mib(std::max(total.peak_gpu_memory_mib(), usage.peak_gpu_memory_mib()));
  total.set_disk_kib(std::max(total.disk_kib(), usage.disk_kib()));
  record.set_wall_ms(record.wall_ms() +
                     std::max<std::int64_t>(state.ended_at() - record.run().started_at(), 0));
  const bool is_lost = state.interruption() == RunState::LOST || state.interruption() == RunState::SHUTDOWN;
  // Neither the network nor a clean reboot is the job's doing, and a long job may meet many.
  const bool was_long = state.ended_at() - record.run().started_at() > long_run.count();
  const bool is_blameless =
      !record.run().lost_because().empty() || (state.interruption() == RunState::SHUTDOWN && was_long);
  record.set_lost_in_a_row(is_lost && !is_blameless ? record.lost_in_a_row() + 1 : 0);
  const bool fell_short = state.has_failure() && state.failure().step() < Failure::EXECUTE;
  if (state.executing_at() != 0 && !fell_short) record.set_has_opened_output(true);
  if (state.executing_at() != 0 && !state.has_failure()) record.clear_failed_on();
}

Event::RunEnd describe_end(const protocol::JobRecord& record, std::string reason = {}) {
  const protocol::Run& run = record.run();
  Event::RunEnd end;
  *end.mutable_usage() = run.state().usage();
  *end.mutable_total_usage() = record.total_usage();
  *end.mutable_booked() = run.booked();
  end.set_execute_ms(std::max<std::int64_t>(run.state().exited_at() - run.state().executing_at(), 0));
  end.set_busy_ms(std::max<std::int64_t>(run.state().ended_at() - run.started_at(), 0));
  end.set_reason(std::move(reason));
  return end;
}

HoldCode hold_code(Failure::Step step) {
  switch (step) {
    case Failure::STAGE_IN: return HoldCode::transfer_input_failed;
    case Failure::STAGE_OUT: return HoldCode::transfer_output_failed;
    case Failure::ENTER_DIRECTORY: return HoldCode::bad_initial_directory;
    case Failure::OPEN_INPUT: return HoldCode::cannot_open_input;
    case Failure::OPEN_OUTPUT: return HoldCode::cannot_open_output;
    default: return HoldCode::cannot_execute;
  }
}

void hold_for_failure(Change& change) {
  const Failure& failure = change.run().state().failure();
  const std::string slot = ads::slot_name(change.run());
  const char* heading = failure.step() == Failure::STAGE_IN    ? "Transfer input files failure at"
                        : failure.step() == Failure::STAGE_OUT ? "Transfer output files failure at"
                                                               : "Error from";
  const std::string reason = fmt::format("{} {}: {}", heading, slot, failure.message());
  const HoldCode code = hold_code(failure.step());

  if (failure.step() == Failure::STAGE_IN) change.log(change.now).set_transfer(Event::INPUT_FINISHED);
  Event::StartError& error = *change.log(change.now).mutable_start_error();
  error.set_slot(slot);
  *error.mutable_hold() = make_hold(code, failure.message(), failure.error_number());
  *change.log(change.now).mutable_evicted() = describe_end(change.record(), reason);
  hold(change, make_hold(code, reason, failure.error_number()));
}

std::string reason_for_loss(const protocol::Run& run) {
  if (!run.lost_because().empty()) return run.lost_because();
  switch (run.state().interruption()) {
    case RunState::LEASE_EXPIRED:
      return fmt::format("Its node {} was out of contact for longer than its lease, and ended it",
                         run.node());
    case RunState::LOST:
      return fmt::format("Its supervisor or the machine died{}, and its outcome is unknown",
                         run.limits().lease_ms() == 0 ? "" : " on " + run.node());
    default: return "Its supervisor was told to stop, as at a shutdown";
  }
}

void requeue_after_loss(Change& change) {
  *change.log(change.now).mutable_evicted() = describe_end(change.record(), reason_for_loss(change.run()));
  if (change.record().lost_in_a_row() < most_lost_in_a_row) return change.enter(protocol::WAITING);
  hold(change, make_hold(HoldCode::cannot_execute,
                         fmt::format("Its supervisor or the machine died under {} runs in a row",
                                     most_lost_in_a_row)));
}

/// The run was stopped on an order of ours, which has already set the phase.
void log_deferred_events(Change& change) {
  for (Event& deferred : *change.run().mutable_after_stop()) {
    if (deferred.has_evicted())
      *deferred.mutable_evicted() = describe_end(change.record(), deferred.evicted().reason());
    change.log(change.now).MergeFrom(deferred);
  }
  if (change.phase() == protocol::CANCELLING) change.enter(protocol::CANCELLED);
}

void settle_exit(Change& change, const Judge& judge) {
  protocol::JobRecord& record = change.record();
  record.set_completions(record.completions() + 1);
  *record.mutable_exit() = record.run().state().exit();
  const ExitVerdict verdict = judge.exit(record);
  Event::RunEnd end = describe_end(record);
  *end.mutable_exit() = record.exit();

  if (!verdict.hold && !verdict.runs_again) {
    // Even under a hold that came too late: the work is done, and must not be done twice.
    *change.log(change.now).mutable_terminated() = std::move(end);
    change.enter(verdict.succeeded ? protocol::SUCCEEDED : protocol::FAILED);
    record.set_kept_in_queue(verdict.stays_in_queue);
  } else if (record.run().has_stop_order()) {
    log_deferred_events(change);
  } else if (verdict.hold) {
    hold(change, *verdict.hold);
  } else {
    *change.log(change.now).mutable_evicted() = std::move(end);
    change.enter(protocol::WAITING);
  }
}

void settle_failure(Change& change, const Judge& judge) {
  std::optional<std::string> excuse = judge.failure(change.record());
  if (!excuse) return hold_for_failure(change);
  *change.log(change.now).mutable_evicted() = describe_end(change.record(), std::move(*excuse));
  change.enter(protocol::WAITING);
}

void settle_overrun(Change& change, protocol::Hold why, const Judge& judge) {
  const bool lacked_memory = why.subcode() == static_cast<int>(HoldSubcode::memory);
  if (lacked_memory) log_size(change);
  if (const auto more = lacked_memory ? judge.lack_of_memory(change.record()) : std::nullopt) {
    edit(change, more->edit);
    *change.log(change.now).mutable_evicted() = describe_end(change.record(), more->reason);
    return change.enter(protocol::WAITING);
  }
  hold(change, std::move(why));
}

void settle(Change& change, const protocol::Node& node, const Judge& judge) {
  const protocol::Run& run = change.run();
  const RunState& state = run.state();
  const bool has_exited = state.has_exit() && state.interruption() == RunState::NONE;
  if (has_exited && run.transfers_files()) change.log(change.now).set_transfer(Event::OUTPUT_FINISHED);

  if (has_exited && !state.has_failure() && change.phase() != protocol::CANCELLING) {
    settle_exit(change, judge);
  } else if (run.has_stop_order()) {
    log_deferred_events(change);
  } else if (auto overrun = hold_for_overrun(run, node)) {
    settle_overrun(change, std::move(*overrun), judge);
  } else if (state.interruption() == RunState::NONE) {
    settle_failure(change, judge);
  } else {
    requeue_after_loss(change);
  }
}

}  // namespace

void start_run(Change& change, protocol::Run run) {
  protocol::JobRecord& record = change.record();
  run.set_started_at(to_millis(change.now));
  if (record.starts() == 0) record.set_first_started_at(run.started_at());
  if (run.transfers_files()) change.log(change.now).set_transfer(Event::INPUT_STARTED);
  record.set_starts(record.starts() + 1);
  *record.mutable_run() = std::move(run);
  change.enter(protocol::RUNNING);
}

bool is_milestone(const protocol::Run& run, const RunState& state, Time now) {
  return state.stage() != run.state().stage() || has_grown(run, state, now);
}

void advance_run(Change& change, const RunState& state, const protocol::Node& node, const Judge& judge) {
  // A run may have ended long before we hear of it, and the job's times are the run's.
  if (state.stage() == RunState::ENDED) {
    change.now = from_millis(std::max(state.ended_at(), change.record().phase_since()));
  }
  catch_up(change, state);
  if (state.stage() != RunState::ENDED) return;
  add_to_totals(change.record());
  settle(change, node, judge);
  change.run().clear_after_stop();
  change.order(launch::Control::FORGET);
}

}  // namespace roost::controller
