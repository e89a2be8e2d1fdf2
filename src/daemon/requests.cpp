// A request's way: into its user's line, to the controller, and back as an answer that waits for the logs.
#include <algorithm>
#include <chrono>
#include <vector>

#include <fmt/core.h>

#include "daemon/clients.h"
#include "daemon/error_reply.h"
#include "daemon/request_limits.h"

namespace roost::daemon {
namespace {

using controller::Caller;

/// So one user has 64 submits in a commit at most, or 4 look-ups, whose replies take memory before we know
/// how much. A watch weighs nothing, as it may last for days.
constexpr int full_load = 64, heavy_weight = 16;
constexpr Duration slice{5};

/// After this, a log that does not answer holds up only the submits that name it.
constexpr Duration patience_with_logs = std::chrono::seconds{1};

int weight_of(const protocol::Request& request) {
  if (request.has_watch() || request.has_follow()) return 0;
  return is_heavy(request) ? heavy_weight : 1;
}

}  // namespace

void Clients::line_up(Caller caller) {
  Connection& connection = connections_.at(caller);
  recount(connection);
  if (connection.is_busy || connection.is_dismissed || connection.requests.empty() || !connection.asker ||
      connection.channel->bytes_out() > 0)
    return;
  connection.is_busy = true;
  users_.at(connection.who).line.push_back(caller);
  callbacks_.on_work();
}

void Clients::serve() {
  const auto enough = std::chrono::steady_clock::now() + slice;
  while (listener_) {
    std::vector<Who> round;
    for (const auto& [who, user] : users_) {
      if (!user.line.empty() && user.load < full_load) round.push_back(who);
    }
    if (round.empty()) return;
    for (const Who& who : round) hand_over(users_.at(who));
    if (std::chrono::steady_clock::now() >= enough) return callbacks_.on_work();
  }
}

void Clients::hand_over(User& user) {
  const Caller caller = user.line.front();
  user.line.pop_front();
  Connection& connection = connections_.at(caller);
  if (user.bytes > most_bytes) return send(caller, reply_with_error(too_many_bytes()));
  protocol::Request request;
  if (const auto objection = parse_request(connection.requests.front(), request))
    return objection->empty() ? drop(caller) : send(caller, reply_with_error(*objection));
  errands_[caller] = {connection.who, weight_of(request)};
  user.load += weight_of(request);
  callbacks_.on_request(caller, *connection.asker, std::move(request));
}

void Clients::end_errand(Caller caller) {
  const auto ended = errands_.extract(caller);
  if (!ended) return;
  const auto& [who, weight] = ended.mapped();
  users_.at(who).load -= weight;
  tidy(who);
}

void Clients::end_orphans() {
  if (!orphans_.empty()) callbacks_.on_work();
  for (const Caller caller : std::exchange(orphans_, {})) end_errand(caller);
}

void Clients::ask_again() {
  while (!errands_.empty()) {
    const auto [caller, errand] = *errands_.rbegin();
    end_errand(caller);
    if (connections_.contains(caller)) users_.at(errand.who).line.push_front(caller);
  }
}

void Clients::answer(controller::Answer answer, Time now) {
  const Caller caller = answer.caller;
  end_errand(caller);
  const auto found = connections_.find(caller);
  if (found == connections_.end()) return;
  Connection& connection = found->second;
  connection.held_bytes = answer.reply.ByteSizeLong();
  if (connection.held_bytes > os::largest_frame) {
    return send(caller,
                reply_with_error(fmt::format("the answer would be over the limit of {} MiB, so ask for less",
                                             os::largest_frame >> 20)));
  }
  recount(connection);
  held_[caller] = {std::move(answer), now, logs_.last_entry(connection.asker->name)};
}

std::optional<Time> Clients::release_answers(Time now) {
  std::optional<Time> next;
  for (auto entry = held_.begin(); entry != held_.end();) {
    auto& [caller, held] = *entry;
    const controller::Asker& asker = connections_.at(caller).asker.value();
    std::vector<std::uint64_t>& own = held.answer.log_entries;
    while (!own.empty() && !logs_.of(asker).is_pending(own.back())) own.pop_back();
    const auto since = logs_.pending_since(asker.name, held.last_log_entry);
    held.since = std::min(held.since, now);  // The calendar may step back.
    const Time limit = since ? std::min(*since, held.since) + patience_with_logs : now;
    if (own.empty() && limit <= now) {
      send(caller, held.answer.reply);
      entry = held_.erase(entry);
    } else {
      if (own.empty()) next = sooner(next, limit);
      ++entry;
    }
  }
  return next;
}

void Clients::send(Caller caller, const protocol::Reply& reply) {
  Connection& connection = connections_.at(caller);
  connection.requests.pop_front();
  connection.is_busy = false;
  connection.held_bytes = 0;
  connection.channel->send(reply);
  connection.is_dismissed ? connection.channel->finish() : line_up(caller);
}

}  // namespace roost::daemon
