#include "member/agent.h"

#include <unistd.h>

#include <stdexcept>

#include <fmt/core.h>

#include "daemon/journal.h"
#include "model/version.h"
#include "text/strings.h"

namespace roost::member {
namespace {

constexpr Duration patience_with_receipt = std::chrono::seconds{3};

}  // namespace

Agent::Agent(Loop& loop, const daemon::Tenure& tenure, daemon::Premises premises)
    : loop_{loop},
      home_{tenure.home()},
      lifeline_{loop,
                home_,
                tenure.journal(),
                {.on_contact = [this] { steward_.begin_reporting(); },
                 .on_message = std::bind_front(&Agent::take_message, this),
                 .on_loss = [this] { take_loss(); },
                 .on_silence = [this] { commands_.cut_pipes(lifeline_.trouble()); },
                 .on_removal = [this] { take_removal(); }}},
      steward_{loop,
               tenure,
               std::move(premises),
               {.on_report = std::bind_front(&Agent::pass_on, this),
                .on_keeper_loss = [this] { lifeline_.start_over(); }}},
      calls_{loop, home_, tenure.journal(), steward_, lifeline_},
      allegiance_{loop, home_, tenure.journal(), steward_, lifeline_},
      commands_{loop, home_, steward_.policy(), lifeline_, std::bind_front(&Agent::take_request, this)},
      patience_{loop, [this] { answer_reconfigurers(); }} {}

void Agent::stop(bool for_good) {
  answer_reconfigurers();
  std::optional<protocol::Reply> farewell;
  if (for_good && !home_.is_shared()) farewell.emplace().set_stopping(true);
  commands_.close(farewell);
  loop_.stop();
}

void Agent::take_message(protocol::ToNode message) {
  if (lifeline_.is_up() && !allegiance_.is_leaving()) steward_.obey(message);
  if (message.has_summons()) calls_.answer(message.summons());
}

void Agent::take_loss() {
  is_known_ = false;
  steward_.stop_reporting();
  calls_.drop_logs();
}

void Agent::take_removal() {
  if (steward_.live_runs() > 0)
    daemon::warn(
        fmt::format("ending {}, which the pool has given up", text::counted(steward_.live_runs(), "job")));
  steward_.end_all_runs();
  allegiance_.note_removal();
}

void Agent::pass_on(protocol::AgentReport report) {
  const bool is_list = report.has_node();
  protocol::FromNode message;
  *message.mutable_report() = std::move(report);
  lifeline_.send(message);
  if (!is_list) return;
  lifeline_.await_receipt([this] {
    is_known_ = true;
    answer_reconfigurers();
  });
}

void Agent::take_request(Caller caller, const controller::Asker& asker, protocol::Request request) try {
  switch (request.kind_case()) {
    case protocol::Request::kDescribeNode: return commands_.answer(caller, describe(asker));
    case protocol::Request::kJoin:
      require_administrator(asker, "join this machine to a pool");
      return allegiance_.join(request.join(), reply_to(caller));
    case protocol::Request::kLeave:
      require_administrator(asker, "take this machine out of its pool");
      // A daemon that this command has started has yet to hear of the runs.
      return steward_.after_look([this, caller] { leave_for(caller); });
    case protocol::Request::kReconfigure:
      require_administrator(asker, "reconfigure this node");
      return steward_.after_look([this, caller] { reconfigure_for(caller); });
    case protocol::Request::kLookAtPool:
      return steward_.after_look([this, caller, request] { commands_.forward(caller, request); });
    default: return commands_.forward(caller, std::move(request));
  }
} catch (const std::exception& error) {
  commands_.answer(caller, daemon::reply_with_error(error.what()));
}

void Agent::require_administrator(const controller::Asker& asker, std::string_view deed) const {
  if (asker.is_administrator) return;
  throw std::runtime_error{
      fmt::format("only root and the members of the group {} may {}", steward_.policy().admin_group(), deed)};
}

Allegiance::OnReply Agent::reply_to(Caller caller) {
  return [this, caller](protocol::Reply reply, bool has_changed) {
    commands_.answer(caller, std::move(reply));
    if (has_changed) stop(false);
  };
}

void Agent::leave_for(Caller caller) try {
  allegiance_.leave(reply_to(caller));
} catch (const std::exception& error) {
  commands_.answer(caller, daemon::reply_with_error(error.what()));
}

void Agent::reconfigure_for(Caller caller) try {
  protocol::Reply reply;
  reply.mutable_reconfigured()->set_warnings(reconfigure());
  reconfigurers_.emplace_back(caller, std::move(reply));
  patience_.set(current_time() + (lifeline_.is_up() ? patience_with_receipt : Duration{}));
} catch (const std::exception& error) {
  commands_.answer(caller, daemon::reply_with_error(error.what()));
}

void Agent::answer_reconfigurers() {
  patience_.set(std::nullopt);
  for (auto& [caller, reply] : std::exchange(reconfigurers_, {})) commands_.answer(caller, std::move(reply));
}

protocol::Reply Agent::describe(const controller::Asker& asker) const {
  protocol::Reply reply;
  protocol::PoolInfo& pool = *reply.mutable_pool();
  pool.set_version(std::string{version()});
  pool.set_pid(::getpid());
  pool.set_user(asker.name);
  pool.set_user_is_administrator(asker.is_administrator);
  pool.set_is_shared(home_.is_shared());
  pool.mutable_policy()->set_admin_group(steward_.policy().admin_group());
  pool.set_users_host(lifeline_.joined().name());
  pool.set_listens_at(lifeline_.joined().address());
  pool.set_trouble(lifeline_.trouble());
  if (lifeline_.is_up() && !is_known_ && !steward_.has_keeper())
    pool.set_trouble("roost-keeper does not answer, so this node cannot report");
  protocol::PoolInfo::NodeStatus& status = *pool.add_nodes();
  *status.mutable_node() = steward_.node();
  status.mutable_standing()->set_is_connected(is_known_);
  status.mutable_standing()->set_may_submit(lifeline_.joined().may_submit());
  status.mutable_standing()->mutable_contact()->set_at(to_millis(lifeline_.last_contact()));
  return reply;
}

}  // namespace roost::member
