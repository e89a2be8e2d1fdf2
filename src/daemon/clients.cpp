// Connections: who is let in, and how much each user may make us hold.
#include "daemon/clients.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "daemon/descriptor_limit.h"
#include "daemon/error_reply.h"
#include "daemon/request_limits.h"
#include "os/socket.h"

namespace roost::daemon {
namespace {

using controller::Caller;

constexpr std::size_t most_requests_ahead = 64;

/// A personal pool's owner has nobody to leave room for.
std::size_t connections_per_user(const Home& home) {
  return home.is_shared() ? most_commands_per_user() : std::numeric_limits<std::size_t>::max();
}

}  // namespace

Clients::Clients(Loop& loop, const Home& home, const protocol::Policy& policy, const LogLinks& logs,
                 Callbacks callbacks)
    : loop_{loop},
      home_{home},
      logs_{logs},
      callbacks_{std::move(callbacks)},
      most_connections_{connections_per_user(home)},
      askers_{loop, home.is_shared(), policy,
              [this](Caller caller, const Askers::Verdict& verdict) { take_verdict(caller, verdict); }} {}

std::string Clients::too_many_bytes() {
  return fmt::format("your commands' unanswered requests and unread answers are over the limit of {} MiB",
                     most_bytes >> 20);
}

void Clients::listen() {
  listener_.emplace(loop_, home_.daemon_socket(), home_.is_shared(),
                    [this](os::File socket) { admit_local(std::move(socket)); });
}

void Clients::admit_local(os::File socket) {
  const Caller caller{++callers_};
  connections_[caller].who = os::peer_user(socket.fd());
  open(caller, std::move(socket));
}

void Clients::admit(os::File socket, const std::string& node, const std::string& user, Seat seat) {
  const Caller caller{++callers_};
  Connection& connection = connections_[caller];
  connection.who = user;
  connection.node = node;
  connection.seat = std::move(seat);
  open(caller, std::move(socket));
}

void Clients::open(Caller caller, os::File socket) {
  Connection& connection = connections_.at(caller);
  const Who who = connection.who;
  connection.channel.emplace(
      loop_, std::move(socket),
      [this, caller](std::string frame) { return take_request(caller, std::move(frame)); },
      [this, caller] { drop(caller); });
  connection.channel->guard(
      {.admits = [this, &connection](std::size_t size,
                                     std::string_view start) { return admit_bytes(connection, size, start); },
       .on_drained = [this, caller] { line_up(caller); }});
  if (++users_[who].connections <= most_connections_) return askers_.identify(caller, who);
  take_verdict(caller,
               fmt::format("you have {} commands connected to the pool, which is the limit for one user",
                           most_connections_));
}

void Clients::take_verdict(Caller caller, const Askers::Verdict& verdict) {
  const auto found = connections_.find(caller);
  if (found == connections_.end()) return;
  if (const auto* asker = std::get_if<controller::Asker>(&verdict)) {
    found->second.asker.emplace(*asker).node = found->second.node;
    return line_up(caller);
  }
  found->second.channel->send(reply_with_error(std::get<std::string>(verdict)));
  drop(caller);
}

bool Clients::admit_bytes(Connection& connection, std::size_t size, std::string_view start) {
  if (connection.is_dismissed) return false;
  if (size > os::largest_possible_frame) return false;  // It does not speak our protocol.
  recount(connection);
  std::optional<std::string> objection = check_arriving(size, start);
  if (users_.at(connection.who).bytes > most_bytes) objection = too_many_bytes();
  if (connection.requests.size() >= most_requests_ahead)
    objection = fmt::format("a connection may have {} unanswered requests at most", most_requests_ahead);
  if (objection) connection.channel->send(reply_with_error(*objection));
  return !objection;
}

bool Clients::take_request(Caller caller, std::string frame) {
  connections_.at(caller).requests.push_back(std::move(frame));
  line_up(caller);
  return true;
}

void Clients::recount(Connection& connection) {
  std::size_t bytes =
      connection.channel->bytes_in() + connection.channel->bytes_out() + connection.held_bytes;
  for (const std::string& request : connection.requests) bytes += request.size();
  users_.at(connection.who).bytes += bytes - std::exchange(connection.counted_bytes, bytes);
}

void Clients::drop(Caller caller) {
  const auto gone = connections_.extract(caller);
  const Connection& connection = gone.mapped();
  User& user = users_.at(connection.who);
  --user.connections;
  user.bytes -= connection.counted_bytes;
  std::erase(user.line, caller);
  held_.erase(caller);
  if (!connection.asker) askers_.withdraw(caller, connection.who);
  if (const auto errand = errands_.find(caller); errand != errands_.end()) {
    if (errand->second.weight == 0) {
      errands_.erase(errand);
    } else {
      orphans_.push_back(caller);
      callbacks_.on_work();
    }
  }
  tidy(connection.who);
  callbacks_.on_hang_up(caller);
}

void Clients::dismiss(const std::string& node) {
  std::vector<Caller> unanswered;
  for (auto& [caller, connection] : connections_) {
    if (connection.node != node) continue;
    connection.is_dismissed = true;
    if (!held_.contains(caller)) unanswered.push_back(caller);
  }
  for (const Caller caller : unanswered) drop(caller);
}

void Clients::tidy(const Who& who) {
  if (const User& user = users_.at(who); user.connections == 0 && user.load == 0) users_.erase(who);
}

void Clients::say_farewell(const std::optional<protocol::Reply>& farewell) {
  for (const auto& [caller, held] : std::exchange(held_, {})) send(caller, held.answer.reply);
  if (!farewell) return;
  for (auto& [caller, connection] : connections_) {
    if (connection.node.empty()) connection.channel->send(*farewell);
  }
}

}  // namespace roost::daemon
