#include "daemon/switchboard.h"

#include <sys/socket.h>

#include <random>
#include <vector>

#include <fmt/core.h>

#include "controller/refusal.h"
#include "daemon/journal.h"
#include "os/socket.h"
#include "text/printable.h"

namespace roost::daemon {
namespace {

using controller::Caller;

constexpr Duration longest_ringing = std::chrono::seconds{30};
constexpr std::size_t longest_reason = 400;

/// An answer to an earlier daemon's summons must not be joined to someone else's call.
std::uint64_t first_ticket() { return std::uint64_t{std::random_device{}()} << 31; }

std::string out_of_reach(const std::string& node) { return fmt::format("{} is out of reach", node); }

}  // namespace

Switchboard::Switchboard(Loop& loop, const Home& home, const protocol::Policy& policy, Callbacks callbacks)
    : loop_{loop},
      home_{home},
      policy_{policy},
      callbacks_{std::move(callbacks)},
      askers_{loop, home.is_shared(), policy, std::bind_front(&Switchboard::take_verdict, this)},
      splicer_{loop},
      last_ticket_{first_ticket()} {}

void Switchboard::open_desk() {
  desk_.emplace(loop_, home_, policy_, [this](PlacedCall call) { take_local_call(std::move(call)); });
}

void Switchboard::take_local_call(PlacedCall call) {
  const auto placed = std::make_shared<PlacedCall>(std::move(call));
  place({.seat = std::move(placed->seat),
         .refuse = std::bind_front(&PlacedCall::refuse, placed),
         .put_through =
             [placed] {
               auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
               placed->put_through(theirs);
               placed->socket.close();
               return std::move(ours);
             }},
        placed->asker, placed->call);
}

void Switchboard::take_call(Pipe pipe) {
  const auto waiting = std::make_shared<Pipe>(std::move(pipe));
  Origin origin{.node = waiting->peer.name(),
                .seat = std::move(waiting->seat),
                .refuse = std::bind_front(&Pipe::refuse, waiting),
                .put_through = [waiting] {
                  waiting->accept();
                  return std::move(waiting->socket);
                }};
  const std::string& user = waiting->opening.call().user();
  const protocol::Call& call = waiting->opening.call().call();
  // A run calls as its owner, whatever else they may be. So its results do not depend on the user database.
  if (call.purpose() != protocol::Call::OUTPUT && call.purpose() != protocol::Call::TERMINAL)
    return place(std::move(origin), {.name = user, .node = waiting->peer.name()}, call);
  const Caller caller{++last_ticket_};
  unidentified_.try_emplace(caller, std::move(origin), call);
  askers_.identify(caller, user);
}

void Switchboard::take_verdict(Caller caller, const Askers::Verdict& verdict) {
  auto [origin, call] = std::move(unidentified_.extract(caller).mapped());
  if (const auto* refusal = std::get_if<std::string>(&verdict)) return origin.refuse(*refusal, false);
  controller::Asker asker = std::get<controller::Asker>(verdict);
  asker.node = origin.node;
  place(std::move(origin), asker, call);
}

void Switchboard::place(Origin origin, const controller::Asker& asker, const protocol::Call& call) {
  protocol::Brief brief;
  try {
    brief = callbacks_.brief_for(asker, call);
  } catch (const std::exception& error) {
    return origin.refuse(error.what(), dynamic_cast<const controller::Refusal*>(&error) == nullptr);
  }
  connect(std::move(origin), brief);
}

os::File Switchboard::call_log_worker(const std::string& node, const std::string& user) {
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  protocol::Brief brief;
  brief.set_purpose(protocol::Call::LOGS);
  brief.set_node(node);
  brief.set_user(user);
  connect({.refuse = [](const std::string&, bool) {},
           .put_through = [end = std::make_shared<os::File>(std::move(theirs))] { return std::move(*end); }},
          brief);
  return std::move(ours);
}

void Switchboard::connect(Origin origin, const protocol::Brief& brief) {
  const std::uint64_t ticket = ++last_ticket_;
  Line& line = lines_[ticket];
  line.origin = std::move(origin);
  line.to = brief.node();
  line.carries_logs = brief.purpose() == protocol::Call::LOGS;
  if (!line.to.empty()) return ring(ticket, brief);
  try {
    os::File worker = callbacks_.start_worker(brief.user());
    line.answering.emplace(loop_, std::move(worker), line.origin.put_through(), brief,
                           [this, ticket] { lines_.erase(ticket); });
  } catch (const std::exception& error) {
    end_line(ticket, error.what(), true);
  }
}

void Switchboard::ring(std::uint64_t ticket, const protocol::Brief& brief) {
  const Callback give_up = [this, ticket, why = out_of_reach(brief.node())] { end_line(ticket, why, true); };
  protocol::ToNode message;
  message.mutable_summons()->set_ticket(ticket);
  *message.mutable_summons()->mutable_brief() = brief;
  if (!callbacks_.send(brief.node(), message)) return give_up();
  lines_.at(ticket).ringing.emplace(loop_, give_up).set(current_time() + longest_ringing);
}

void Switchboard::take_answer(Pipe pipe) {
  const std::uint64_t ticket = pipe.opening.answer();
  const auto found = lines_.find(ticket);
  if (found == lines_.end() || !found->second.ringing || found->second.to != pipe.peer.name())
    return pipe.refuse("nobody waits for that answer", false);
  Line& line = found->second;
  try {
    os::File callers_end = line.origin.put_through();
    pipe.accept();
    line.splice.emplace(splicer_, std::move(callers_end), std::move(pipe.socket),
                        [this, ticket] { lines_.erase(ticket); });
  } catch (const std::exception& error) {
    return end_line(ticket, error.what(), true);
  }
  line.ringing.reset();
  line.answerers_seat = std::move(pipe.seat);
}

void Switchboard::take_refusal(const std::string& node, const protocol::FromNode::Declined& declined) {
  const auto found = lines_.find(declined.ticket());
  if (found == lines_.end() || !found->second.ringing || found->second.to != node) return;
  const std::string why = text::printable(declined.outcome().refusal().substr(0, longest_reason));
  if (found->second.carries_logs) warn(fmt::format("{} writes no event log: {}", node, why));
  end_line(declined.ticket(), why, declined.outcome().may_pass());
}

void Switchboard::end_line(std::uint64_t ticket, const std::string& why, bool may_pass) {
  const auto ended = lines_.extract(ticket);
  if (!ended) return;
  const Line& line = ended.mapped();
  if (line.answering) line.answering->cut();
  if (!line.answering && !line.splice) line.origin.refuse(why, may_pass);
}

void Switchboard::end_lines(const std::string& node, const std::function<bool(const Line&)>& is_affected) {
  std::vector<std::uint64_t> tickets;
  for (const auto& [ticket, line] : lines_) {
    if (is_affected(line)) tickets.push_back(ticket);
  }
  for (const std::uint64_t ticket : tickets) end_line(ticket, out_of_reach(node), true);
}

void Switchboard::lose_touch_with(const std::string& node) {
  end_lines(node, [&](const Line& line) { return line.to == node && (line.ringing || line.carries_logs); });
}

void Switchboard::cut_off(const std::string& node) {
  end_lines(node, [&](const Line& line) { return line.to == node || line.origin.node == node; });
}

void Switchboard::cut_all() {
  end_lines("the controller", [](const Line& line) { return !line.to.empty() || !line.origin.node.empty(); });
}

}  // namespace roost::daemon
