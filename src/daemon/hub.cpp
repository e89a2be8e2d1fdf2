#include "daemon/hub.h"

#include <stdexcept>

#include <fmt/core.h>

#include "agent/workers.h"
#include "daemon/journal.h"
#include "daemon/own_address.h"
#include "text/printable.h"

namespace roost::daemon {
namespace {

using controller::Caller;
using protocol::Opening;

}  // namespace

Hub::Hub(Parts parts)
    : parts_{std::move(parts)},
      switchboard_{parts_.loop,
                   parts_.home,
                   parts_.options.policy,
                   {.brief_for = std::bind_front(&Hub::brief_for, this),
                    .send = std::bind_front(&Agents::send, &agents_),
                    .start_worker =
                        [this](const std::string& user) {
                          return agent::start_answering_worker(parts_.home, parts_.node.scratch_root(), user,
                                                               parts_.journal);
                        }}},
      agents_{parts_.loop,
              {.is_member = [this](const protocol::Peer& peer) { return member_at(peer) != nullptr; },
               .on_contact = std::bind_front(&Hub::take_contact, this),
               .on_report = std::bind_front(&Hub::take_report, this),
               .on_declined = std::bind_front(&Switchboard::take_refusal, &switchboard_),
               .on_leaving = std::bind_front(&Hub::let_go, this),
               .on_end = std::bind_front(&Hub::lose, this)}},
      entrance_{parts_.loop, parts_.home, parts_.journal, [this](Pipe pipe) { take_pipe(std::move(pipe)); }} {
}

controller::Controller& Hub::controller() const { return parts_.controller.value(); }

void Hub::open(const std::string& listen) {
  if (!std::exchange(is_open_, true)) switchboard_.open_desk();
  agents_.note_lease(Duration{parts_.options.policy.lease_ms()});
  entrance_.listen(listen);
}

void Hub::close() {
  is_open_ = false;
  switchboard_.close_desk();
}

/// A frozen controller keeps the pipes, so that leases are renewed and a cancel gets through. Its successor
/// needs a list of each node's runs, which comes with a new pipe.
void Hub::start_over() {
  for (const auto& [caller, pipe] : enrolments_)
    controller().on_enrol(caller, pipe.opening.enrol(), current_time());
  if (!is_frozen()) agents_.drop_all();
}

void Hub::redirect_to(const std::string& address) {
  next_address_ = address;
  for (const auto& [caller, pipe] : std::exchange(enrolments_, {})) redirect(pipe);
  agents_.drop_all(address);
  switchboard_.cut_all();
}

const protocol::Member* Hub::member_at(const protocol::Peer& peer) const {
  const protocol::Member* member = controller().member(peer.name());
  return member != nullptr && !peer.key().empty() && member->key() == peer.key() ? member : nullptr;
}

void Hub::take_pipe(Pipe pipe) {
  const Opening::KindCase kind = pipe.opening.kind_case();
  // A node whose certificate has expired needs a new one even to hear where the pool has gone.
  const bool is_renewal = kind == Opening::kEnrol && pipe.opening.enrol().secret().empty();
  if (!next_address_.empty() && !is_renewal) return redirect(pipe);
  if (!is_open_ && kind != Opening::kAnswer) return pipe.refuse("the controller is stopping", true);
  if (kind == Opening::kEnrol && pipe.peer.name().empty()) return enrol(std::move(pipe));
  const protocol::Member* member = member_at(pipe.peer);
  const std::string node = text::printable(pipe.peer.name());
  if (member == nullptr) return pipe.refuse(fmt::format("{} is no longer a node of the pool", node), false);
  switch (kind) {
    case Opening::kAgent: return agents_.admit(std::move(pipe), member->may_submit());
    case Opening::kCall: return switchboard_.take_call(std::move(pipe));
    case Opening::kAnswer: return switchboard_.take_answer(std::move(pipe));
    case Opening::kCommandsOf:
      if (member->allocation() != 0)
        return pipe.refuse(fmt::format("{} is an allocation on another cluster, which only runs jobs", node),
                           false);
      // The controller refuses each request from a node that is no submit host.
      pipe.accept(member->may_submit());
      return parts_.clients.admit(std::move(pipe.socket), node, pipe.opening.commands_of(),
                                  std::move(pipe.seat));
    default:
      pipe.refuse("the controller does not know what the node asks for. Upgrade the controller", false);
  }
}

/// No beat goes back: a lease that we renewed could outlast what the new controller waits.
/// And every refusal may pass, or the node would take itself for removed.
void Hub::redirect(const Pipe& pipe) const {
  if (!pipe.opening.has_agent()) return pipe.refuse(moved_to(next_address_), true);
  const protocol::Member* member = member_at(pipe.peer);
  pipe.accept(member != nullptr && member->may_submit());
  protocol::ToNode news;
  news.set_next_address(next_address_);
  send_at_once(pipe.socket, news.SerializeAsString());
}

void Hub::enrol(Pipe pipe) {
  const Caller caller{--last_enrolment_};
  const Pipe& waiting = enrolments_[caller] = std::move(pipe);
  controller().on_enrol(caller, waiting.opening.enrol(), current_time());
  parts_.on_work();
}

bool Hub::answer(const controller::Answer& answer) {
  const auto asked = enrolments_.extract(answer.caller);
  if (!asked) return false;
  const protocol::Reply& reply = answer.reply;
  const std::string owner = parts_.home.is_shared() ? "" : parts_.options.owner;
  reply.has_member() ? asked.mapped().accept(reply.member().may_submit(), owner)
                     : asked.mapped().refuse(reply.error(), is_frozen());
  return true;
}

void Hub::take_contact(const std::string& node, const protocol::Contact& contact) {
  controller().on_contact(node, contact, current_time());
  if (!agents_.has(node)) parts_.logs.try_again_on(node);
}

void Hub::take_report(protocol::AgentReport& report) {
  if (is_frozen() || !is_open_) return;
  // Other nodes would take that for themselves.
  if (report.has_node() && is_loopback(report.node().address()))
    report.mutable_node()->set_address(parts_.node.address());
  parts_.on_work();
  controller().on_report(report, current_time());
}

void Hub::let_go(const std::string& node) {
  controller().on_leave(node, current_time());
  parts_.on_work();
}

void Hub::lose(const std::string& node) {
  controller().on_disconnect(node, current_time());
  switchboard_.lose_touch_with(node);
  parts_.on_work();
}

void Hub::give_up(const std::string& node) {
  agents_.drop(node);
  switchboard_.cut_off(node);
  parts_.clients.dismiss(node);
  parts_.logs.try_again_on(node);
}

protocol::Brief Hub::brief_for(const controller::Asker& asker, const protocol::Call& call) {
  if (!next_address_.empty()) throw std::runtime_error{moved_to(next_address_)};
  protocol::Brief brief = controller().brief_for(asker, call);
  if (call.purpose() == protocol::Call::TERMINAL) parts_.on_work();  // Its server may have been ordered.
  if (brief.node() == parts_.options.host) brief.clear_node();
  return brief;
}

/// This machine stands in for a submit host that has been removed, or that a restore presumes gone.
bool Hub::writes_own_logs(const std::string& node) const {
  const protocol::Member* member = controller().member(node);
  return member != nullptr && member->may_submit();
}

bool Hub::can_write_logs(const std::string& writer) const {
  const std::string node = LogWriter::parse(writer).node;
  return next_address_.empty() && (!writes_own_logs(node) || agents_.has(node));
}

os::File Hub::start_log_worker(const std::string& writer) {
  auto [node, user] = LogWriter::parse(writer);
  if (!parts_.home.is_shared()) user = parts_.options.owner;
  if (writes_own_logs(node)) return switchboard_.call_log_worker(node, user);
  return agent::start_log_worker(parts_.home, parts_.node.scratch_root(), user, parts_.journal, node);
}

}  // namespace roost::daemon
