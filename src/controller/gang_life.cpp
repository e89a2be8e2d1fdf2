#include "controller/gang_life.h"

#include <algorithm>
#include <optional>

#include "ads/gangs.h"
#include "ads/values.h"
#include "controller/live_runs.h"
#include "controller/run_log.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using launch::Control;
using launch::RunState;
using protocol::Event;
using protocol::JobRecord;
using protocol::Run;

/// Ranks do not start in the same instant. However quick the first is, the others get to run this long.
/// Their order to stop is such a time limit, which most will have passed.
constexpr std::uint32_t least_seconds_for_a_mate = 1;

bool is_last_call(const Control& stop_order) { return stop_order.verb() == Control::SET_EXECUTE_LIMIT; }

struct Rules {
  /// Its mates run no program of the user's, and last until they are stopped.
  bool is_spread;
  bool waits_for_all;
};

Rules rules_of(const classad::Ad& job) {
  const bool is_spread = ads::gang_of(job).is_spread;
  return {is_spread, !is_spread && text::equal_ignoring_case(ads::string_of(job, "ParallelShutdownPolicy"),
                                                             "WAIT_FOR_ALL")};
}

bool has_exited(const RunState& state) { return state.has_exit() && state.interruption() == RunState::NONE; }

/// What a mate's end makes of its gang's, whatever the first rank says: mpirun fails when it loses a mate,
/// and may be heard of first. NONE is a failure.
std::optional<RunState::Interruption> trouble_of(const Run& mate, const Run& first, Rules rules) {
  const RunState& state = mate.state();
  const launch::Exit& exit = first.state().exit();
  const bool is_work_done =
      !rules.waits_for_all && has_exited(first.state()) && exit.has_code() && exit.code() == 0;
  const auto unless_work_is_done = is_work_done ? std::nullopt : std::optional{state.interruption()};
  const bool is_dismissed =
      state.interruption() == RunState::ORDERED ||
      (state.interruption() == RunState::EXECUTE_LIMIT && is_last_call(mate.stop_order()));
  if (is_dismissed) {
    const bool has_lost_results =
        has_exited(first.state()) && state.failure().step() == launch::Failure::STAGE_OUT;
    if (has_lost_results) return RunState::NONE;
    return first.has_stop_order() ? unless_work_is_done : std::nullopt;
  }
  switch (state.interruption()) {
    case RunState::NONE:
      if (state.has_failure()) return RunState::NONE;
      return rules.is_spread && !mate.has_stop_order() ? std::optional{RunState::LOST} : std::nullopt;
    case RunState::RUN_LIMIT:
    case RunState::EXECUTE_LIMIT: return unless_work_is_done;
    default: return state.interruption();
  }
}

struct Blame {
  const Run* run;
  RunState::Interruption trouble;
};

/// It goes to the rank whose trouble came first.
std::optional<Blame> blame_of(const JobRecord& record, Rules rules) {
  const Run& first = record.run();
  const RunState::Interruption own = first.state().interruption();
  std::optional<Blame> blame;
  if (has_ended(first) && (own == RunState::NONE ? first.state().has_failure() : own != RunState::ORDERED))
    blame = {&first, own};
  for (const Run& mate : record.mates()) {
    const auto trouble = has_ended(mate) ? trouble_of(mate, first, rules) : std::nullopt;
    if (trouble && (!blame || mate.state().ended_at() < blame->run->state().ended_at()))
      blame = {&mate, *trouble};
  }
  return blame;
}

/// Unlike a command, this leaves the phase alone: what becomes of the job is open until all have ended.
void stop_gang(Change& change, Control::Verb verb, std::uint32_t argument = 0) {
  if (change.run().has_stop_order()) return;
  if (!has_ended(change.run())) change.order(0, verb, argument);
  for (Run& mate : *change.record().mutable_mates()) {
    if (has_ended(mate) || (mate.has_stop_order() && !is_last_call(mate.stop_order()))) continue;
    *mate.mutable_stop_order() = change.order(static_cast<int>(mate.rank()), verb, argument);
  }
}

bool is_under_way(const JobRecord& record) {
  const auto has_begun = [](const Run& run) { return run.state().executing_at() != 0 || has_ended(run); };
  return record.run().state().executing_at() != 0 && std::ranges::all_of(record.mates(), has_begun);
}

void log_exit_of(Change& change, const Run& run) {
  if (!has_ended(run) || !has_exited(run.state())) return;
  Event& event = change.log(change.now);
  event.set_rank(run.rank());
  Event::RunEnd& end = *event.mutable_terminated() = describe_end(run);
  *end.mutable_exit() = run.state().exit();
  *end.mutable_total_usage() = run.state().usage();
}

/// As in HTCondor, the parallel universe logs each rank's start, then the job's, and then each rank's exit.
void note_progress(Change& change, int rank, const RunState& state, Rules rules) {
  Run& run = change.run(rank);
  const bool was_under_way = is_under_way(change.record());
  const RunState before = take_report(change, run, state);
  const bool has_begun = before.executing_at() == 0 && state.executing_at() != 0;
  const Time at = has_begun ? from_millis(state.executing_at()) : change.now;
  if (has_begun && !rules.is_spread) log_executing(change, run, at).set_rank(rank);
  if (was_under_way) {
    if (!rules.is_spread) log_exit_of(change, run);
  } else if (is_under_way(change.record())) {
    if (transfers_files(change.record())) change.log(at).set_transfer(Event::INPUT_FINISHED);
    log_executing(change, change.run(), at);
    for (int each = 0; !rules.is_spread && each < change.ranks(); ++each)
      log_exit_of(change, change.run(each));
  }
  if (state.stage() == RunState::EXECUTING && has_grown(run, state, change.now)) log_size(change);
}

/// The first rank's run stands for the job, so it takes on the trouble of another.
void end_gang(Change& change, const std::optional<Blame>& blame, const Judge& judge) {
  Run& first = change.run();
  RunState& state = *first.mutable_state() = first.own_end();
  first.clear_own_end();
  for (const Run& mate : change.record().mates())
    state.set_ended_at(std::max(state.ended_at(), mate.state().ended_at()));
  change.now = from_millis(std::max(state.ended_at(), change.record().phase_since()));
  if (blame && blame->run != &first) {
    state.set_interruption(blame->trouble);
    state.clear_failure();
    if (blame->trouble == RunState::NONE) *state.mutable_failure() = blame->run->state().failure();
    if (state.failure().step() != launch::Failure::STAGE_OUT) state.clear_exit();
  }
  if (has_exited(state)) log_exit(change);
  end_run(change, blame ? *blame->run : first, judge);
}

}  // namespace

bool is_breaking_up(const JobRecord& record, const classad::Ad& job) {
  return blame_of(record, rules_of(job)).has_value();
}

void advance_gang(Change& change, int rank, const RunState& state, const classad::Ad& job,
                  const Judge& judge) {
  const Rules rules = rules_of(job);
  note_progress(change, rank, state, rules);
  if (state.stage() != RunState::ENDED) return;
  change.order(rank, Control::FORGET);
  Run& first = change.run();
  if (rank == 0) {
    *first.mutable_own_end() = first.state();
    first.mutable_state()->set_stage(RunState::STAGING_OUT);  // The job is live until its run has ENDED.
  }

  const std::optional<Blame> blame = blame_of(change.record(), rules);
  if (blame && blame->run != &first && is_loss(blame->trouble))
    first.set_lost_because(reason_for_loss(*blame->run));
  if (has_ended(first) && std::ranges::all_of(change.record().mates(), has_ended)) {
    end_gang(change, blame, judge);
  } else if (blame || (rank == 0 && rules.is_spread)) {
    stop_gang(change, Control::STOP);
  } else if (rank == 0 && !rules.waits_for_all) {
    stop_gang(change, Control::SET_EXECUTE_LIMIT, least_seconds_for_a_mate);
  }
}

}  // namespace roost::controller
