#include "daemon/clients.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <tuple>

#include "daemon/journal.h"
#include "os/socket.h"

namespace roost::daemon {
namespace {

using controller::Caller;

/// After this, a log that does not answer holds up only the submits that name it.
constexpr Duration patience_with_logs = std::chrono::seconds{1};
constexpr Duration pause_when_out_of_descriptors = std::chrono::seconds{1};

protocol::Reply refusal(std::string message) {
  protocol::Reply reply;
  reply.set_error(std::move(message));
  return reply;
}

}  // namespace

Clients::Clients(Loop& loop, const LogLink& logs, Callbacks callbacks)
    : loop_{loop},
      logs_{logs},
      callbacks_{std::move(callbacks)},
      accept_again_{loop, [this] { accept_all(); }} {}

void Clients::listen(const std::string& path) {
  listener_.emplace(loop_, os::listen_at(path));
  accept_all();
}

void Clients::accept_all() {
  if (!listener_) return;
  while (os::File socket{::accept4(listener_->fd(), nullptr, nullptr, SOCK_CLOEXEC)})
    admit(std::move(socket));
  if (errno == EAGAIN) return listener_->when_readable([this] { accept_all(); });
  warn("accept: " + std::generic_category().message(errno));
  accept_again_.set(current_time() + pause_when_out_of_descriptors);
}

void Clients::admit(os::File socket) {
  if (os::peer_user(socket.fd()) != ::geteuid()) {
    std::ignore = os::send_frame(
        socket.fd(), refusal("this pool serves only the user who started it").SerializeAsString());
    return;
  }
  const Caller caller{++callers_};
  const auto on_frame = [this, caller](const std::string& frame) {
    protocol::Request request;
    if (!request.ParseFromString(frame)) return false;
    if (listener_) callbacks_.on_request(caller, std::move(request));
    return true;
  };
  const auto on_end = [this, caller] {
    channels_.erase(caller);
    callbacks_.on_hang_up(caller);
  };
  channels_.try_emplace(caller, loop_, std::move(socket), on_frame, on_end);
}

void Clients::send(Caller caller, const protocol::Reply& reply) {
  const auto channel = channels_.find(caller);
  if (channel == channels_.end()) return;
  const bool fits = reply.ByteSizeLong() <= os::largest_frame;
  if (fits) return channel->second.send(reply);
  channel->second.send(refusal("the answer is too large to send"));
}

void Clients::answer(controller::Answer answer) { held_.push_back({std::move(answer), logs_.last_entry()}); }

std::optional<Time> Clients::release_answers(Time now) {
  std::optional<Time> next;
  held_.remove_if([&](HeldAnswer& held) {
    std::vector<std::uint64_t>& own = held.answer.log_entries;
    while (!own.empty() && !logs_.is_pending(own.back())) own.pop_back();
    if (!own.empty()) return false;
    if (const auto since = logs_.pending_since(held.last_log_entry);
        since && now < *since + patience_with_logs) {
      next = sooner(next, *since + patience_with_logs);
      return false;
    }
    send(held.answer.caller, held.answer.reply);
    return true;
  });
  return next;
}

void Clients::close_doors() { listener_.reset(); }

void Clients::say_farewell(const std::optional<protocol::Reply>& farewell) {
  for (const HeldAnswer& held : std::exchange(held_, {})) send(held.answer.caller, held.answer.reply);
  if (!farewell) return;
  for (auto& [caller, channel] : channels_) channel.send(*farewell);
}

}  // namespace roost::daemon
