// The requests that the daemon has a hand in, and the settings.
#include <stdexcept>

#include <fmt/core.h>

#include "agent/node.h"
#include "daemon/daemon.h"
#include "daemon/journal.h"
#include "daemon/own_address.h"

namespace roost::daemon {

using controller::Asker;
using controller::Caller;
using protocol::Request;

namespace {

bool adds_outlet(const Request& request) {
  return request.has_change_outlet() && request.change_outlet().verb() == protocol::ChangeOutlet::ADD;
}

}  // namespace

void Daemon::take_request(Caller caller, const Asker& asker, Request request) {
  const std::optional<Duration> patience = upkeep_.lookout().patience_for(request);
  if (!patience && !request.has_invite() && !request.has_backup() && !adds_outlet(request))
    return serve_request(caller, asker, std::move(request));
  Callback serve = unless_gone(caller, [this, caller, asker, request = std::move(request)]() mutable {
    if (!is_stopping_) serve_request(caller, asker, std::move(request));
  });
  patience ? upkeep_.lookout().after_look(std::move(serve), *patience)
           : hub_.entrance().when_settled(std::move(serve));
}

/// What it returns does nothing once the caller has hung up, or its request is to be handed over again.
Callback Daemon::unless_gone(Caller caller, Callback callback) {
  const auto& kept = sequels_[caller] = std::make_shared<Callback>(std::move(callback));
  return [this, caller, weak = std::weak_ptr{kept}] {
    const auto sequel = weak.lock();
    if (!sequel) return;
    sequels_.erase(caller);
    (*sequel)();
    plan_turn();
  };
}

void Daemon::forget(Caller caller) {
  sequels_.erase(caller);
  secrets_.erase(caller);
  forget_backup(caller);
  controller_->on_hang_up(caller);
}

void Daemon::serve_request(Caller caller, const Asker& asker, Request request) {
  if (request.has_look_at_pool() || request.has_describe_node()) request.set_describe_pool(true);
  const bool describes_pool = request.has_describe_pool() || request.has_glance();
  try {
    if (request.has_reconfigure()) return serve_reconfigure(caller, asker);
    if (request.has_backup()) return back_up(caller, asker, request.backup());
    if (request.has_join()) return join(caller, asker, request.join());
    if (request.has_leave()) throw std::runtime_error{"this machine is not a node of another pool"};
    if (!describes_pool) require_settled(request);
    if (request.has_invite()) prepare_invitation(caller, asker, request.invite());
    if (adds_outlet(request)) require_port();
  } catch (const std::exception& error) {
    return refuse(caller, error.what());
  }
  if (describes_pool) controller_->on_load(keeper_.node().name(), agent::load_average());
  controller_->on_request(caller, asker, std::move(request), current_time());
}

void Daemon::refuse(Caller caller, std::string why) {
  clients_.answer({caller, reply_with_error(std::move(why))}, current_time());
}

/// For what is about this machine, and so not for users of the pool's other submit hosts.
void Daemon::require_local_administrator(const Asker& asker, std::string_view deed) const {
  if (!asker.node.empty())
    throw std::runtime_error{fmt::format("to {}, log in to the controller, {}", deed, options_.host)};
  controller_->require_administrator(asker, deed);
}

void Daemon::require_port() {
  const Entrance& entrance = hub_.entrance();
  if (!entrance.failure().empty()) throw std::runtime_error{entrance.failure()};
  if (!entrance.address().empty()) return;
  throw std::runtime_error{
      fmt::format("the pool does not listen for nodes. Put a line such as `LISTEN = {}:9620` in {}, and run "
                  "`roost reconfigure`.",
                  dialable({.host = "0.0.0.0"}).host, home_.config_file())};
}

void Daemon::prepare_invitation(Caller caller, const Asker& asker, const protocol::Invite& request) {
  controller_->require_administrator(asker, "invite nodes");
  require_port();
  secrets_[caller] = request.secret();
}

/// The controller knows nothing of the port.
void Daemon::pass_on(controller::Answer answer, Time now) {
  if (hub_.answer(answer)) return;
  protocol::Reply& reply = answer.reply;
  const Entrance& entrance = hub_.entrance();
  if (reply.has_pool() && entrance.failure().empty())
    reply.mutable_pool()->set_listens_at(entrance.address());
  if (const auto secret = secrets_.extract(answer.caller); secret && reply.has_invited()) {
    if (entrance.address().empty()) return refuse(answer.caller, "the pool no longer listens for nodes");
    entrance.complete(*reply.mutable_invited(), secret.mapped());
  }
  clients_.answer(std::move(answer), now);
}

void Daemon::serve_reconfigure(Caller caller, const Asker& asker) {
  require_local_administrator(asker, "reconfigure the pool");
  hub_.entrance().when_settled(unless_gone(caller, [this, caller, warnings = reconfigure()] {
    if (const std::string& failure = hub_.entrance().failure(); !failure.empty())
      return refuse(caller, fmt::format("{}{}. The other settings apply.", warnings, failure));
    protocol::Reply reply;
    reply.mutable_reconfigured()->set_warnings(warnings);
    clients_.answer({caller, std::move(reply)}, current_time());
  }));
}

void Daemon::take_settings(Configured fresh) {
  options_.policy = std::move(fresh.policy);
  listen_ = std::move(fresh.listen);
  adopt(std::move(fresh.node));
  if (!on_ready_ && !is_stopping_) hub_.open(listen_);
  is_untidy_ = true;
}

void Daemon::adopt(protocol::Node node) {
  node.set_name(options_.host);  // A host's new name waits for the next start, which moves its runs too.
  keeper_.set_node(with_address(std::move(node), listen_));
  controller_->reconfigure(options_.policy, keeper_.node(), current_time());
  plan_turn();
}

}  // namespace roost::daemon
