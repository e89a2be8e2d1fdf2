#include "tenant/quarantine.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "os/exit_status.h"

namespace roost::tenant {
namespace {

using launch::RunState;

/// Far longer than a cluster takes to go through a job's processes, even on a crowded machine.
constexpr Duration term = std::chrono::seconds{2};

bool may_be_from_signal(const launch::Exit& exit) {
  constexpr std::array signals{SIGTERM, SIGKILL, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
  return std::ranges::count(signals, exit.has_signal() ? exit.signal() : exit.code() - os::killed_by_signal) >
         0;
}

void make_unfinished(RunState& state) {
  state.set_stage(RunState::STAGING_OUT);
  state.clear_ended_at();
  state.clear_exit();
  state.clear_failure();
  state.clear_interruption();
}

}  // namespace

bool Quarantine::doubts(const RunState& state, Time now) const {
  if (now < wary_until_ || held_.contains(state.run())) return true;
  switch (state.interruption()) {
    case RunState::NONE: return state.has_failure() || may_be_from_signal(state.exit());
    case RunState::SHUTDOWN:
    case RunState::LOST: return true;
    case RunState::ORDERED: return is_sealed_;
    default: return false;
  }
}

void Quarantine::sift(protocol::AgentReport& report, Time now) {
  auto& runs = *report.mutable_runs();
  for (auto state = runs.begin(); state != runs.end();) {
    if (state->stage() == RunState::STAGING_OUT && doubts(*state, now)) make_unfinished(*state);
    if (state->stage() != RunState::ENDED || !doubts(*state, now)) {
      ++state;
      continue;
    }
    held_.try_emplace(state->run(), Held{*state, now + term});
    if (report.has_node()) {
      make_unfinished(*state++);
    } else {
      state = runs.erase(state);
    }
  }
}

void Quarantine::beware(Time now) { wary_until_ = std::max(wary_until_, now + term); }

void Quarantine::seal() { is_sealed_ = true; }

void Quarantine::seal_off_all() {
  seal();
  wary_until_ = Time::max();
}

std::optional<Time> Quarantine::next_release() const {
  std::optional<Time> next;
  if (is_sealed_) return next;
  for (const auto& [run, held] : held_) next = sooner(next, held.until);
  return next;
}

protocol::AgentReport Quarantine::release(Time now) {
  protocol::AgentReport report;
  const auto is_due = [&](const auto& entry) { return !is_sealed_ && entry.second.until <= now; };
  for (const auto& entry : held_) {
    if (is_due(entry)) *report.add_runs() = entry.second.end;
  }
  std::erase_if(held_, is_due);
  return report;
}

}  // namespace roost::tenant
