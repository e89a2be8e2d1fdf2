#include "member/sweep.h"

#include <optional>
#include <stdexcept>

#include "daemon/membership.h"

namespace roost::member {
namespace {

using namespace std::chrono_literals;

constexpr Duration glance = 20ms, patience = 30s;

}  // namespace

void get_rid_of(const protocol::AgentReport& report, daemon::KeeperLink& keeper) {
  for (const launch::RunState& state : report.runs()) {
    protocol::AgentOrder order;
    order.mutable_control()->set_run(state.run());
    order.mutable_control()->set_verb(state.stage() == launch::RunState::ENDED ? launch::Control::FORGET
                                                                               : launch::Control::KILL);
    keeper.send(std::move(order));
  }
}

void sweep(const daemon::Tenure& tenure, const protocol::Node& node) {
  if (!daemon::has_disowned_runs(tenure.home())) return;
  Loop loop;
  std::optional<daemon::KeeperLink> keeper;
  Timer next_list{loop, [&] { keeper->start_over(); }};
  Timer impatience{loop, [] {
                     throw std::runtime_error{
                         "this machine has changed pools, and must first be rid of the last one's "
                         "jobs. One of them does not die, or roost-keeper is not running"};
                   }};
  const auto take_report = [&](const protocol::AgentReport& report) {
    if (report.has_node() && report.runs().empty()) return loop.stop();
    get_rid_of(report, *keeper);
    next_list.set(current_time() + glance);
  };
  keeper.emplace(loop, tenure.home(), node, tenure.journal(), take_report, [] {});
  impatience.set(current_time() + patience);
  loop.run();
  daemon::note_disowned_runs_gone(tenure.home());
}

}  // namespace roost::member
