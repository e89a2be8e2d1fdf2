#include "daemon/keeper_link.h"

#include <sys/socket.h>

#include <csignal>
#include <stdexcept>

#include <fmt/core.h>

#include "agent/orders.h"
#include "daemon/journal.h"
#include "os/lock.h"
#include "os/socket.h"
#include "os/spawn.h"

namespace roost::daemon {
namespace {

constexpr int most_failures_in_a_row = 10;
constexpr Duration pause_per_failure{20};

}  // namespace

KeeperLink::KeeperLink(Loop& loop, const Home& home, protocol::Node node, int journal, OnReport on_report,
                       Callback on_loss)
    : loop_{loop},
      home_{home},
      node_{std::move(node)},
      journal_{journal},
      on_report_{std::move(on_report)},
      on_loss_{std::move(on_loss)},
      keeper_program_{os::sibling_program("roost-keeper")},
      worker_program_{os::sibling_program("roost-worker")},
      retry_{loop, [this] { connect(); }} {
  connect();
}

void KeeperLink::connect() {
  os::File socket = os::connect_to(home_.keeper_socket());
  channel_.emplace(
      loop_, socket ? std::move(socket) : start_keeper(),
      [this](const std::string& frame) { return take_report(frame); }, [this] { reconnect(); });
}

os::File KeeperLink::start_keeper() {
  // One that has lost its socket would hold the lock until its last job ended. Its runs can do without it.
  if (const auto unreachable = os::lock_holder(home_.keeper_lock()); unreachable > 0)
    ::kill(*unreachable, SIGTERM);
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  os::spawn_detached(
      {keeper_program_, home_.keeper_lock(), home_.keeper_socket(), home_.runs(), home_.path()}, theirs.fd(),
      journal_);
  return std::move(ours);
}

bool KeeperLink::take_report(const std::string& frame) {
  launch::Report heard;
  if (!heard.ParseFromString(frame)) return false;
  protocol::AgentReport report;
  report.set_from(node_.name());
  report.mutable_runs()->Swap(heard.mutable_runs());
  if (!std::exchange(is_greeted_, true)) {
    *report.mutable_node() = node_;
    ++connection_;
    failures_in_a_row_ = 0;
  }
  on_report_(report);
  return true;
}

void KeeperLink::reconnect() {
  if (is_greeted_) warn("the keeper has died, so another takes over its runs");
  close();
  on_loss_();
  if (++failures_in_a_row_ > most_failures_in_a_row) {
    throw std::runtime_error{fmt::format("roost-keeper does not start. {} says why", home_.daemon_log())};
  }
  retry_.set(current_time() + pause_per_failure * (failures_in_a_row_ - 1));
}

void KeeperLink::send(protocol::AgentOrder order) {
  if (channel_ && is_greeted_) channel_->send(agent::to_keeper(std::move(order), worker_program_));
}

void KeeperLink::close() {
  channel_.reset();
  is_greeted_ = false;
  retry_.set(std::nullopt);
}

}  // namespace roost::daemon
