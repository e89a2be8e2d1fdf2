#include "member/steward.h"

#include <cerrno>

#include <fmt/core.h>

#include "daemon/journal.h"
#include "daemon/membership.h"
#include "member/sweep.h"
#include "os/identity.h"
#include "text/printable.h"

namespace roost::member {
namespace {

using launch::RunState;

constexpr Duration patience_with_look = std::chrono::seconds{4};

}  // namespace

Steward::Steward(Loop& loop, const daemon::Tenure& tenure, daemon::Premises premises, Callbacks callbacks,
                 std::string owner)
    : home_{tenure.home()},
      owner_{std::move(owner)},
      callbacks_{std::move(callbacks)},
      policy_{premises.configured.policy},
      keeper_{loop,
              home_,
              premises.configured.node,
              tenure.journal(),
              std::bind_front(&Steward::take_report, this),
              [this] {
                has_keeper_ = false;
                callbacks_.on_keeper_loss();
              }},
      upkeep_{{.lookout = {.loop = loop,
                           .home = home_,
                           .journal = tenure.journal(),
                           .watcher = std::move(premises.watcher),
                           .roster = std::move(premises.roster),
                           .on_sighting = std::bind_front(&Steward::take_sighting, this)},
               .on_settings = std::bind_front(&Steward::take_settings, this),
               .on_growth = std::bind_front(&Steward::adopt, this)},
              premises.configured} {}

void Steward::begin_reporting() {
  if (home_.is_shared()) {
    owner_ = daemon::load_membership(home_).owner();
  } else if (owner_.empty()) {
    owner_ = os::current_account().name;
  }
  stance_ = Stance::awaiting_list;
  held_.clear();
  keeper_.start_over();
}

void Steward::stop_reporting() {
  stance_ = Stance::silent;
  held_.clear();
}

void Steward::end_all_runs() {
  stance_ = Stance::ending_runs;
  held_.clear();
  keeper_.start_over();
}

void Steward::obey(protocol::ToNode& message) {
  if (message.has_is_busy()) upkeep_.lookout().set_busy(message.is_busy());
  if (message.has_beat()) keeper_.look_for_full_disk();
  for (protocol::AgentOrder& order : *message.mutable_orders()) {
    if (order.has_start() && !owner_.empty() && order.start().user() != owner_) {
      turn_down(order.start());
    } else {
      // A job may be running well before the keeper tells of it.
      if (order.has_start()) live_runs_.insert(order.start().run());
      keeper_.send_later(std::move(order));
    }
  }
  keeper_.flush();
}

void Steward::turn_down(const protocol::StartRun& start) {
  protocol::AgentReport report;
  RunState& state = *report.add_runs();
  state.set_run(start.run());
  state.set_stage(RunState::ENDED);
  state.set_ended_at(to_millis(current_time()));
  state.mutable_failure()->set_error_number(EPERM);
  state.mutable_failure()->set_message(
      fmt::format("{} has joined {}'s personal pool, and runs no jobs of {}'s", node().name(), owner_,
                  text::printable(start.user())));
  daemon::warn(state.failure().message());
  take_report(report);
}

void Steward::take_report(const protocol::AgentReport& report) {
  has_keeper_ |= report.has_node();
  if (report.has_node()) live_runs_.clear();
  for (const RunState& state : report.runs()) {
    if (state.stage() == RunState::ENDED) {
      live_runs_.erase(state.run());
    } else {
      live_runs_.insert(state.run());
    }
  }
  upkeep_.lookout().note_runs(report, keeper_.pid());
  if (callbacks_.on_runs) callbacks_.on_runs(report);

  if (stance_ == Stance::ending_runs) return get_rid_of(report, keeper_);
  if (stance_ == Stance::silent) return;
  if (report.has_node()) {
    stance_ = Stance::awaiting_list;
    held_ = {report};
    upkeep_.lookout().after_look([this, round = keeper_.connection()] { release_reports(round); });
  } else if (stance_ == Stance::reporting) {
    callbacks_.on_report(report);
  } else if (!held_.empty()) {
    held_.push_back(report);
  }
}

void Steward::release_reports(std::uint64_t round) {
  if (round != keeper_.connection() || held_.empty()) return;
  stance_ = Stance::reporting;
  if (sighting_) *held_.front().mutable_sighting() = *sighting_;
  for (protocol::AgentReport& report : std::exchange(held_, {})) callbacks_.on_report(std::move(report));
}

void Steward::take_sighting(const protocol::Sighting& sighting) {
  sighting_ = sighting;
  sighting_->clear_covers_ms();  // If it goes with a list too, its loads must not count twice.
  if (stance_ != Stance::reporting) return;
  protocol::AgentReport report;
  *report.mutable_sighting() = sighting;
  callbacks_.on_report(std::move(report));
}

void Steward::after_look(Callback callback) {
  upkeep_.lookout().after_look(std::move(callback), patience_with_look);
}

void Steward::take_settings(daemon::Configured fresh) {
  policy_ = std::move(fresh.policy);
  adopt(std::move(fresh.node));
}

void Steward::adopt(protocol::Node node) {
  keeper_.set_node(std::move(node));
  if (stance_ == Stance::reporting || stance_ == Stance::awaiting_list) begin_reporting();
}

}  // namespace roost::member
