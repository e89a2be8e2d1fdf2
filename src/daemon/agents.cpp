#include "daemon/agents.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include <fmt/core.h>

#include "daemon/journal.h"
#include "daemon/request_limits.h"
#include "text/printable.h"

namespace roost::daemon {
namespace {

using namespace std::chrono_literals;

constexpr Duration slowest_pace = 5s, fastest_pace = 100ms;
constexpr int beats_per_lease = 8, most_missed_beats = 4;
/// However short the lease, a machine under load may say nothing for this long.
constexpr Duration least_patience = 3s;

constexpr std::size_t largest_report = std::size_t{8} << 20, most_parts = 500'000;

}  // namespace

Agents::Agents(Loop& loop, Callbacks callbacks)
    : loop_{loop},
      callbacks_{std::move(callbacks)},
      pace_{slowest_pace},
      roll_call_{loop, [this] { drop_the_silent(); }} {}

/// Runs keep the lease that they started with, so a longer one does not slow the beats again.
void Agents::note_lease(Duration lease) {
  if (lease > Duration{}) pace_ = std::clamp(lease / beats_per_lease, fastest_pace, pace_);
}

void Agents::admit(Pipe pipe, bool may_submit) {
  const std::string node = pipe.peer.name();
  pipe.accept(may_submit);
  if (is_impostor(pipe.peer)) return;
  drop(node);
  if (agents_.empty()) roll_call_.set(current_time() + pace_);
  Agent& agent = agents_[node];
  agent.peer = std::move(pipe.peer);
  agent.version = pipe.opening.version();
  agent.seat = std::move(pipe.seat);
  agent.pace = pace_;
  agent.channel.emplace(
      loop_, std::move(pipe.socket),
      [this, &agent](const std::string& frame) { return take_frame(agent, frame); },
      [this, node] { drop(node); });
  agent.channel->guard({.admits = [&agent](std::size_t size, std::string_view) {
    agent.silence = {};
    // Otherwise one that talks and never listens would have our answers pile up.
    return size <= largest_report && agent.channel->bytes_out() <= os::largest_frame;
  }});
}

/// Clones of one disk would take the pipe from each other, and each would be given the other's runs. A node
/// that has merely changed its address gets in once its old pipe has fallen silent.
bool Agents::is_impostor(const protocol::Peer& peer) {
  const auto found = agents_.find(peer.name());
  if (found == agents_.end()) return false;
  Agent& holder = found->second;
  if (holder.peer.address() == peer.address() || holder.silence > 2 * holder.pace) return false;
  if (!std::exchange(holder.has_rival, true)) {
    warn(fmt::format("a machine at {} has the key of {}, which is connected from {}, so it is kept out",
                     peer.address(), peer.name(), holder.peer.address()));
  }
  return true;
}

void Agents::drop(const std::string& node) {
  const auto gone = agents_.extract(node);
  if (!gone) return;
  if (gone.mapped().greeting != 0) note(fmt::format("{} is no longer connected", gone.key()));
  callbacks_.on_end(gone.key());
}

void Agents::drop_all(const std::string& next_address) {
  protocol::ToNode news;
  news.set_next_address(next_address);
  while (!agents_.empty()) {
    auto& [node, agent] = *agents_.begin();
    if (!next_address.empty()) agent.channel->send(news);
    drop(node);
  }
}

/// Silence is counted in roll calls and not by the clock, so that a stall of our own loses no node.
void Agents::drop_the_silent() {
  std::vector<std::string> silent;
  for (auto& [node, agent] : agents_) {
    if (agent.silence >= std::max(most_missed_beats * agent.pace, least_patience)) silent.push_back(node);
    agent.silence += pace_;
  }
  for (const std::string& node : silent) drop(node);
  if (!agents_.empty()) roll_call_.set(current_time() + pace_);
}

bool Agents::take_frame(Agent& agent, const std::string& frame) try {
  if (!callbacks_.is_member(agent.peer)) return true;  // Its pipe stays for its last orders.
  protocol::FromNode heard;
  if (has_more_parts(frame, most_parts) || !heard.ParseFromString(frame))
    throw std::runtime_error{"it is malformed, or has too many parts"};
  if (heard.has_beat()) take_beat(agent, heard.beat());
  if (!agent.has_beaten) throw std::runtime_error{"it came before the first beat"};
  if (heard.has_report()) take_report(agent, *heard.mutable_report());
  if (heard.has_declined()) callbacks_.on_declined(agent.peer.name(), heard.declined());
  if (heard.leaves()) callbacks_.on_leaving(agent.peer.name());
  return true;
} catch (const std::exception& error) {
  warn(fmt::format("a message from {} is refused: {}", agent.peer.name(), text::printable(error.what())));
  return false;
}

void Agents::take_beat(Agent& agent, const protocol::Beat& beat) {
  const Time now = current_time();
  agent.clock.take(beat, now);
  protocol::Contact contact;
  contact.set_at(to_millis(now));
  contact.set_skew_ms(agent.clock.skew().count());
  contact.set_address(agent.peer.address());
  contact.set_version(agent.version);
  if (std::isfinite(beat.load_average())) contact.set_load_average(std::max(beat.load_average(), 0.0));
  callbacks_.on_contact(agent.peer.name(), contact);

  agent.has_beaten = true;
  agent.pace = pace_;
  agent.thinks_us_busy = is_busy_;
  protocol::ToNode echo;
  *echo.mutable_beat() = beat;
  echo.set_beat_ms(pace_.count());
  echo.set_is_busy(is_busy_);
  agent.channel->send(echo);
}

void Agents::take_report(Agent& agent, protocol::AgentReport& report) {
  const std::string& node = agent.peer.name();
  if (!report.has_node() && agent.greeting == 0) return;
  report.set_from(node);
  if (report.has_node()) {
    report.mutable_node()->set_name(node);
    report.mutable_node()->set_address(agent.peer.address());
  }
  agent.clock.translate(report, current_time());
  callbacks_.on_report(report);
  if (report.has_node() && std::exchange(agent.greeting, ++greetings_) == 0)
    note(fmt::format("{} is connected from {}", node, agent.peer.address()));
}

/// That we have fallen idle can wait for the next beat, so a trickle of short jobs wakes each node seldom.
void Agents::set_busy(bool is_busy) {
  if (std::exchange(is_busy_, is_busy) || !is_busy) return;
  protocol::ToNode news;
  news.set_is_busy(true);
  for (auto& [node, agent] : agents_) {
    if (agent.has_beaten && !std::exchange(agent.thinks_us_busy, true)) agent.channel->send(news);
  }
}

void Agents::order(protocol::AgentOrder order, std::uint64_t greetings) {
  const auto found = agents_.find(order.node());
  if (found == agents_.end() || found->second.greeting == 0 || found->second.greeting > greetings) return;
  unflushed_.insert(order.node());
  protocol::ToNode message;
  *message.add_orders() = std::move(order);
  found->second.channel->send_later(message);
}

void Agents::flush() {
  for (const std::string& node : std::exchange(unflushed_, {})) {
    if (const auto found = agents_.find(node); found != agents_.end()) found->second.channel->flush();
  }
}

bool Agents::has(const std::string& node) const {
  const auto found = agents_.find(node);
  return found != agents_.end() && found->second.has_beaten;
}

bool Agents::send(const std::string& node, const protocol::ToNode& message) {
  if (!has(node)) return false;
  agents_.at(node).channel->send(message);
  return true;
}

}  // namespace roost::daemon
