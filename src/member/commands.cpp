#include "member/commands.h"

#include <unistd.h>

#include <fmt/core.h>

#include "daemon/joining.h"

namespace roost::member {
namespace {

using namespace std::chrono_literals;

/// The second is for a controller that we know to be in trouble. It may still answer, as with a full disk.
constexpr Duration patience = 8s, patience_in_an_outage = 2s;

protocol::Reply out_of_reach(const std::string& why, bool was_sent) {
  protocol::Reply reply;
  reply.mutable_out_of_reach()->set_why(why);
  reply.mutable_out_of_reach()->set_was_sent(was_sent);
  return reply;
}

}  // namespace

Commands::Commands(Loop& loop, const Home& home, const protocol::Policy& policy, const Lifeline& lifeline,
                   OnRequest on_request)
    : loop_{loop},
      lifeline_{lifeline},
      logs_{{.loop = loop}, true, {}},
      clients_{loop,
               home,
               policy,
               logs_,
               {.on_work = [this] { plan_turn(); },
                .on_request =
                    [this, on_request = std::move(on_request)](Caller caller, const controller::Asker& asker,
                                                               protocol::Request request) {
                      relays_[caller].user = asker.name;
                      on_request(caller, asker, std::move(request));
                    },
                .on_hang_up = [this](Caller caller) { relays_.erase(caller); }}} {
  clients_.listen();
}

void Commands::plan_turn() {
  if (!std::exchange(turn_is_planned_, true)) loop_.post([this] { turn(); });
}

void Commands::turn() {
  turn_is_planned_ = false;
  clients_.end_orphans();
  clients_.serve();
  clients_.release_answers(current_time());
}

void Commands::answer(Caller caller, protocol::Reply reply) {
  clients_.answer({caller, std::move(reply)}, current_time());
  plan_turn();
}

void Commands::forward(Caller caller, protocol::Request request) {
  const auto found = relays_.find(caller);
  if (found == relays_.end()) return;
  Relay& relay = found->second;
  if (relay.pipe) {
    relay.awaits_reply = true;
    return relay.pipe->send(request);
  }
  protocol::Opening opening;
  opening.set_commands_of(relay.user);

  relay.knock.emplace(lifeline_.uplink(), opening,
                      lifeline_.is_in_outage() ? patience_in_an_outage : patience,
                      std::bind_front(&Commands::take_opened, this, caller, std::move(request)));
}

void Commands::take_opened(Caller caller, const protocol::Request& request, os::File pipe,
                           const protocol::Opened& opened) {
  Relay& relay = relays_.at(caller);
  relay.knock.reset();
  if (!pipe && lifeline_.is_removed()) return answer(caller, daemon::reply_with_error(lifeline_.trouble()));
  if (!pipe) {
    return answer(caller, opened.may_pass() ? out_of_reach(opened.refusal(), false)
                                            : daemon::reply_with_error(opened.refusal()));
  }
  relay.pipe.emplace(
      loop_, std::move(pipe), std::bind_front(&Commands::take_reply, this, caller), [this, caller] {
        cut(caller,
            fmt::format("the connection to the controller at {} has ended", lifeline_.uplink().address()));
      });
  relay.awaits_reply = true;
  relay.pipe->send(request);
}

bool Commands::take_reply(Caller caller, const std::string& frame) {
  Relay& relay = relays_.at(caller);
  protocol::Reply reply;
  // No command here could start a controller again, so one that is stopped is just away.
  if (!relay.awaits_reply || !reply.ParseFromString(frame) || reply.has_stopping()) return false;
  relay.awaits_reply = false;
  if (reply.has_pool()) reply.mutable_pool()->set_pid(::getpid());  // The controller's means nothing here.
  answer(caller, std::move(reply));
  return true;
}

void Commands::cut(Caller caller, const std::string& why) {
  Relay& relay = relays_.at(caller);
  relay.pipe.reset();
  if (std::exchange(relay.awaits_reply, false)) answer(caller, out_of_reach(why, true));
}

void Commands::cut_pipes(const std::string& why) {
  for (const auto& [caller, relay] : relays_) cut(caller, why);
}

void Commands::close(const std::optional<protocol::Reply>& farewell) {
  clients_.close_doors();
  clients_.say_farewell(farewell);
}

}  // namespace roost::member
