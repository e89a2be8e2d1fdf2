#include "controller/run_life.h"

#include <algorithm>
#include <csignal>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/slot_ads.h"
#include "controller/commands.h"
#include "controller/interactive.h"
#include "controller/run_log.h"

namespace roost::controller {
namespace {

using launch::Failure;
using launch::RunState;
using protocol::Event;

/// A job that takes its supervisor or the machine down with it must not do so for ever.
constexpr std::uint32_t most_lost_in_a_row = 5;
constexpr Duration long_run = std::chrono::minutes{10};

/// Reports may skip stages, so this logs whatever lies between the state that we had and the new one.
void catch_up(Change& change, const RunState& state) {
  protocol::Run& run = change.run();
  const RunState before = take_report(change, run, state);
  if (before.executing_at() == 0 && state.executing_at() != 0) {
    const Time at = from_millis(state.executing_at());
    if (run.transfers_files()) change.log(at).set_transfer(Event::INPUT_FINISHED);
    log_executing(change, run, at);
  }
  if (!before.has_exit() && state.has_exit() && state.interruption() == RunState::NONE) {
    log_exit(change);
  } else if (state.stage() == RunState::EXECUTING && has_grown(run, state, change.now)) {
    log_size(change);
  }
}

void add_to_totals(protocol::JobRecord& record, const protocol::Run& blamed) {
  const RunState& state = record.run().state();
  ads::add_usage(*record.mutable_total_usage(), ads::usage_of(record));
  record.set_wall_ms(record.wall_ms() +
                     std::max<std::int64_t>(state.ended_at() - record.run().started_at(), 0));
  const bool is_lost = state.interruption() == RunState::LOST || state.interruption() == RunState::SHUTDOWN;
  // Neither the network nor a clean reboot is the job's doing, and a long job may meet many.
  const bool was_long = state.ended_at() - record.run().started_at() > long_run.count();
  const bool is_blameless =
      !blamed.lost_because().empty() || (state.interruption() == RunState::SHUTDOWN && was_long);
  record.set_lost_in_a_row(is_lost && !is_blameless ? record.lost_in_a_row() + 1 : 0);
  const bool fell_short = state.has_failure() && state.failure().step() < Failure::EXECUTE;
  if (state.executing_at() != 0 && !fell_short) record.set_has_opened_output(true);
  if (state.executing_at() != 0 && !state.has_failure()) record.clear_failed_on();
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

void hold_for_failure(Change& change, const protocol::Run& blamed) {
  const Failure& failure = blamed.state().failure();
  const std::string slot = ads::slot_name(blamed);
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

void requeue_after_loss(Change& change, const protocol::Run& blamed) {
  *change.log(change.now).mutable_evicted() = describe_end(change.record(), reason_for_loss(blamed));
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

void settle_failure(Change& change, const protocol::Run& blamed, const Judge& judge) {
  std::optional<std::string> excuse = judge.failure(change.record(), blamed);
  if (!excuse) return hold_for_failure(change, blamed);
  if (change.ranks() > 1) change.run().set_lost_because(*excuse);
  *change.log(change.now).mutable_evicted() = describe_end(change.record(), std::move(*excuse));
  change.enter(protocol::WAITING);
}

/// Before the advice, which commands look for at the end.
void name_node(protocol::Hold& why, const std::string& node) {
  if (HoldCode{why.code()} != HoldCode::out_of_resources) return;  // Time runs out everywhere.
  std::string& reason = *why.mutable_reason();
  reason.insert(std::min(reason.rfind(". "), reason.size()), ", on " + node);
}

/// It must not pass for a success with those who read only its exit, even if it has caught the signal.
void fail_at_limit(Change& change) {
  protocol::JobRecord& record = change.record();
  launch::Exit& exit = *record.mutable_exit() = record.run().state().exit();
  if (!exit.has_signal() && exit.code() == 0) exit.set_signal(SIGKILL);
  record.set_completions(record.completions() + 1);
  Event::RunEnd& end = *change.log(change.now).mutable_terminated() = describe_end(record);
  *end.mutable_exit() = exit;
  change.enter(protocol::FAILED);
}

void settle_overrun(Change& change, protocol::Hold why, const protocol::Run& blamed, const Judge& judge) {
  const bool lacked_memory = why.subcode() == static_cast<int>(HoldSubcode::memory);
  if (lacked_memory) log_size(change);
  if (change.ranks() > 1) name_node(why, blamed.node());
  if (const auto more = lacked_memory ? judge.lack_of_memory(change.record(), blamed) : std::nullopt) {
    edit(change, more->edit);
    *change.log(change.now).mutable_evicted() = describe_end(change.record(), more->reason);
    return change.enter(protocol::WAITING);
  }
  if (judge.is_fatal(change.record(), why)) return fail_at_limit(change);
  hold(change, std::move(why));
}

void settle(Change& change, const protocol::Run& blamed, const Judge& judge) {
  const protocol::Run& run = change.run();
  const RunState& state = run.state();
  const bool has_exited = state.has_exit() && state.interruption() == RunState::NONE;
  if (has_exited && transfers_files(change.record()))
    change.log(change.now).set_transfer(Event::OUTPUT_FINISHED);

  if (has_exited && !state.has_failure() && change.phase() != protocol::CANCELLING) {
    settle_exit(change, judge);
  } else if (run.has_stop_order()) {
    log_deferred_events(change);
  } else if (state.interruption() == RunState::NONE) {
    settle_failure(change, blamed, judge);
  } else if (auto overrun = judge.overrun(blamed)) {
    settle_overrun(change, std::move(*overrun), blamed, judge);
  } else {
    requeue_after_loss(change, blamed);
  }
}

}  // namespace

bool is_loss(RunState::Interruption interruption) {
  return interruption == RunState::LOST || interruption == RunState::SHUTDOWN ||
         interruption == RunState::LEASE_EXPIRED;
}

std::string reason_for_loss(const protocol::Run& run) {
  if (!run.lost_because().empty()) return run.lost_because();
  const std::string where = run.limits().lease_ms() == 0 && run.rank() == 0 ? "" : " on " + run.node();
  switch (run.state().interruption()) {
    case RunState::LEASE_EXPIRED:
      return fmt::format("Its node {} was out of contact for longer than its lease, and ended it",
                         run.node());
    case RunState::LOST:
      return fmt::format("Its supervisor or the machine died{}, and its outcome is unknown", where);
    case RunState::NONE: return fmt::format("The process that starts its ranks{} has ended", where);
    default: return fmt::format("Its supervisor{} was told to stop, as at a shutdown", where);
  }
}

void start_run(Change& change, std::vector<protocol::Run> runs) {
  protocol::JobRecord& record = change.record();
  record.clear_mates();
  for (protocol::Run& run : runs) {
    run.set_started_at(to_millis(change.now));
    *(run.rank() == 0 ? record.mutable_run() : record.add_mates()) = std::move(run);
  }
  change.run().set_waited_ms(std::max<std::int64_t>(to_millis(change.now) - record.phase_since(), 0));
  if (record.starts() == 0) record.set_first_started_at(to_millis(change.now));
  if (transfers_files(record)) change.log(change.now).set_transfer(Event::INPUT_STARTED);
  record.set_starts(record.starts() + 1);
  change.enter(protocol::RUNNING);
}

bool is_milestone(const protocol::Run& run, const RunState& state, Time now) {
  return state.stage() != run.state().stage() || has_grown(run, state, now);
}

void advance_run(Change& change, const RunState& state, const Judge& judge) {
  // A run may have ended long before we hear of it, and the job's times are the run's.
  if (state.stage() == RunState::ENDED) {
    change.now = from_millis(std::max(state.ended_at(), change.record().phase_since()));
  }
  catch_up(change, state);
  if (state.stage() != RunState::ENDED) return;
  end_run(change, change.run(), judge);
  change.order(0, launch::Control::FORGET);
}

void end_run(Change& change, const protocol::Run& blamed, const Judge& judge) {
  add_to_totals(change.record(), blamed);
  if (!cancel_if_unused(change)) settle(change, blamed, judge);
  cancel_if_rerun(change);
  change.run().clear_after_stop();
}

}  // namespace roost::controller
