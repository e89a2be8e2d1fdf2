#include "daemon/keeper_link.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <stdexcept>

#include <fmt/core.h>

#include "agent/orders.h"
#include "daemon/journal.h"
#include "hardware/hardware.h"
#include "os/lock.h"
#include "os/socket.h"
#include "os/spawn.h"

namespace roost::daemon {
namespace {

constexpr int most_failures_in_a_row = 10;
constexpr Duration pause_per_failure{20};
constexpr Duration pause_on_full_disk = std::chrono::seconds{2};
constexpr Duration pause_on_passing_failure = std::chrono::seconds{10};

bool has_full_disk(const Home& home, const protocol::Node& node) {
  return hardware::is_disk_full(node.scratch_root()) || hardware::is_disk_full(home.path());
}

/// A cleaner or a new disk may have taken it, and then every later start would fail too.
void remake_scratch_root(const Home& home, const protocol::Node& node) try {
  node.scratch_root() == home.local() ? home.prepare_local() : home.make_scratch_root(node.scratch_root());
} catch (const std::exception&) {
  return;  // The start's own failure gives the reason.
}

bool failed_to_prepare(const launch::RunState& state) {
  return state.has_failure() && state.failure().step() == launch::Failure::PREPARE;
}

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
      cgroup_{node_.enforcement().cgroup()},
      retry_{loop, [this] { connect(); }},
      disk_check_{loop, [this] { look_at_disk(); }} {
  connect();
}

void KeeperLink::set_node(protocol::Node node) {
  cgroup_ = node.enforcement().cgroup();
  *node.mutable_enforcement() = node_.enforcement();
  node.set_trouble(node_.trouble());
  node_ = std::move(node);
}

void KeeperLink::connect() {
  os::File socket = os::connect_to(home_.keeper_socket());
  if (!socket && home_.is_shared()) {
    channel_.reset();  // What an old one has left to read must not be taken for a greeting.
    if (failures_in_a_row_ == most_failures_in_a_row) warn("roost-keeper is not running, so no job starts");
    return retry_.set(current_time() +
                      pause_per_failure * std::min(++failures_in_a_row_, most_failures_in_a_row * 2));
  }
  if (home_.is_shared()) pid_ = os::peer_process(socket.fd());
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
      {keeper_program_, home_.keeper_lock(), home_.keeper_socket(), home_.runs(), home_.path(), cgroup_},
      theirs.fd(), journal_);
  return std::move(ours);
}

bool KeeperLink::take_report(const std::string& frame) {
  launch::Report heard;
  if (!heard.ParseFromString(frame)) return false;
  protocol::AgentReport report;
  report.set_from(node_.name());
  report.mutable_runs()->Swap(heard.mutable_runs());
  report.set_has_recalled(heard.has_recalled());
  for (const launch::RunState& state : report.runs()) precedents_.note(state);
  if (std::ranges::any_of(report.runs(), failed_to_prepare)) remake_scratch_root(home_, node_);
  note_full_disk(report);
  note_passing_failure(report);
  if (!std::exchange(is_greeted_, true)) {
    *node_.mutable_enforcement() = heard.enforcement();
    *report.mutable_node() = node_;
    report.mutable_warrants()->swap(*heard.mutable_warrants());
    ++connection_;
    failures_in_a_row_ = 0;
  }
  on_report_(report);
  return true;
}

/// An input that is larger than the disk is the job's fault, and then the disk has room again by now.
void KeeperLink::note_full_disk(protocol::AgentReport& report) {
  const auto found_it_full = [&](const launch::RunState& state) {
    const launch::Failure& failure = state.failure();
    return failure.error_number() == ENOSPC &&
           (failure.step() == launch::Failure::PREPARE ||
            (failure.step() == launch::Failure::STAGE_IN && hardware::is_disk_full(node_.scratch_root())));
  };
  if (node_.trouble().empty() && std::ranges::any_of(report.runs(), found_it_full)) blame_disk(report);
}

void KeeperLink::look_for_full_disk() {
  if (!is_greeted_ || !node_.trouble().empty() || !has_full_disk(home_, node_)) return;
  protocol::AgentReport report;
  report.set_from(node_.name());
  blame_disk(report);
  on_report_(report);
}

void KeeperLink::blame_disk(protocol::AgentReport& report) {
  const bool is_the_keepers =
      hardware::is_disk_full(home_.path()) && !hardware::is_disk_full(node_.scratch_root());
  node_.set_trouble(
      fmt::format("the disk of {} is full", is_the_keepers ? home_.path() : node_.scratch_root()));
  warn(node_.trouble() + ", so no job starts until it has room");
  report.set_trouble(node_.trouble());
  disk_check_.set(current_time() + pause_on_full_disk);
}

/// Otherwise each job would fail in its turn, and the whole queue be held within seconds.
void KeeperLink::note_passing_failure(protocol::AgentReport& report) {
  const auto failed = std::ranges::find_if(report.runs(), [](const launch::RunState& state) {
    return state.failure().error_number() == EAGAIN && state.failure().step() == launch::Failure::PREPARE;
  });
  if (!node_.trouble().empty() || failed == report.runs().end()) return;
  node_.set_trouble(fmt::format("a job could not be started ({})", failed->failure().message()));
  warn(node_.trouble() + ", so starts pause");
  report.set_trouble(node_.trouble());
  disk_check_.set(current_time() + pause_on_passing_failure);
}

void KeeperLink::look_at_disk() {
  if (has_full_disk(home_, node_)) return disk_check_.set(current_time() + pause_on_full_disk);
  note("jobs start again");
  node_.clear_trouble();
  if (!is_greeted_) return;
  protocol::AgentReport report;
  report.set_from(node_.name());
  report.set_trouble("");
  on_report_(report);
}

void KeeperLink::reconnect() {
  if (is_greeted_) warn("the keeper has gone. Its runs carry on, and the next takes them over");
  close();
  on_loss_();
  if (++failures_in_a_row_ > most_failures_in_a_row && !home_.is_shared()) {
    throw std::runtime_error{fmt::format("roost-keeper does not start. {} says why", home_.daemon_log())};
  }
  retry_.set(current_time() + pause_per_failure * std::min(failures_in_a_row_ - 1, most_failures_in_a_row));
}

void KeeperLink::send(protocol::AgentOrder order) {
  send_later(std::move(order));
  flush();
}

void KeeperLink::flush() {
  if (channel_) channel_->flush();
}

void KeeperLink::send_later(protocol::AgentOrder order) {
  if (!channel_ || !is_greeted_) return;
  if (order.has_start()) precedents_.apply_to(*order.mutable_start(), current_time());
  channel_->send_later(
      agent::to_keeper(std::move(order), {worker_program_, home_.lease(), home_.calls_socket()}));
}

/// The new connection comes before the old one ends, or an idle keeper would leave with what it knows.
void KeeperLink::start_over() {
  if (std::exchange(is_greeted_, false)) connect();  // Otherwise a list is to come anyway.
}

void KeeperLink::close() {
  channel_.reset();
  is_greeted_ = false;
  retry_.set(std::nullopt);
}

}  // namespace roost::daemon
