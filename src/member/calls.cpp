#include "member/calls.h"

#include <fcntl.h>

#include <algorithm>

#include <fmt/core.h>

#include "agent/workers.h"
#include "daemon/journal.h"
#include "os/error.h"
#include "os/identity.h"
#include "text/printable.h"

namespace roost::member {
namespace {

using namespace std::chrono_literals;
using protocol::CallOutcome;

/// A call is opened only once the far side has picked up.
constexpr Duration patience_with_call = 1min, patience_with_answer = 30s;
constexpr std::size_t most_look_ups = 64;

CallOutcome refusal(std::string why, bool may_pass = false) {
  CallOutcome outcome;
  outcome.set_refusal(std::move(why));
  outcome.set_may_pass(may_pass);
  return outcome;
}

/// Why no worker can run as the user here, if none can. The keeper decides that, but only its journal would
/// say why.
std::optional<CallOutcome> objection_to(const std::string& user, const std::string& node,
                                        const std::string& owner, bool is_shared, bool is_allowed) try {
  const std::string name = text::printable(user);
  if (!owner.empty() && user != owner)
    return refusal(
        fmt::format("{} has joined {}'s personal pool, and does nothing for {}", node, owner, name));
  if (!is_shared) return std::nullopt;
  const auto account = os::find_account(user);
  if (!account) return refusal(fmt::format("{} has no account '{}'", node, name));
  if (is_allowed || !os::is_system_account(account->uid)) return std::nullopt;
  return refusal(fmt::format("{} is a system account on {}, and ALLOW_SYSTEM_ACCOUNTS there does not name it",
                             name, node));
} catch (const std::exception& error) {
  return refusal(fmt::format("{} cannot read its user database: {}", node, error.what()), true);
}

}  // namespace

Calls::Calls(Loop& loop, const Home& home, int journal, const Steward& steward, Lifeline& lifeline)
    : loop_{loop},
      home_{home},
      journal_{journal},
      steward_{steward},
      lifeline_{lifeline},
      splicer_{loop},
      look_ups_{most_look_ups},
      verdicts_{loop, os::File{os::check(::fcntl(look_ups_.fd(), F_DUPFD_CLOEXEC, 0), "dup")}},
      desk_{loop, home, steward.policy(), std::bind_front(&Calls::place, this)} {
  await_verdicts();
}

void Calls::place(daemon::PlacedCall placed) {
  protocol::Opening opening;
  opening.mutable_call()->set_user(placed.asker.name);
  *opening.mutable_call()->mutable_call() = placed.call;
  const std::uint64_t id = ++last_id_;
  Outgoing& call = outgoing_[id];
  call.placed = std::move(placed);
  call.knock.emplace(lifeline_.uplink(), opening, patience_with_call,
                     [this, id](const os::File& line, const protocol::Opened& opened) {
                       const daemon::PlacedCall& caller = outgoing_.at(id).placed;
                       line ? caller.put_through(line) : caller.refuse(opened.refusal(), opened.may_pass());
                       outgoing_.erase(id);
                     });
}

void Calls::await_verdicts() {
  verdicts_.when_readable([this] {
    look_ups_.run_sequels();
    await_verdicts();
  });
}

void Calls::answer(const protocol::Summons& summons) {
  const bool is_allowed =
      std::ranges::count(steward_.policy().allowed_system_accounts(), summons.brief().user()) > 0;
  look_ups_.start([this, summons, is_allowed, node = steward_.node().name(), owner = steward_.owner(),
                   is_shared = home_.is_shared()]() -> worker::Threads::Sequel {
    return [this, summons,
            objection = objection_to(summons.brief().user(), node, owner, is_shared, is_allowed)] {
      objection ? decline(summons, *objection) : pick_up(summons);
    };
  });
}

void Calls::decline(const protocol::Summons& summons, const CallOutcome& outcome) {
  protocol::FromNode message;
  message.mutable_declined()->set_ticket(summons.ticket());
  *message.mutable_declined()->mutable_outcome() = outcome;
  lifeline_.send(message);
}

void Calls::pick_up(const protocol::Summons& summons) {
  protocol::Opening opening;
  opening.set_answer(summons.ticket());
  const std::uint64_t id = ++last_id_;
  incoming_[id].knock.emplace(lifeline_.uplink(), opening, patience_with_answer,
                              [this, id, summons](os::File line, const protocol::Opened& opened) {
                                incoming_.erase(id);
                                if (line) return hand_over(id, summons.brief(), std::move(line));
                                decline(summons, refusal(opened.refusal(), true));
                              });
}

void Calls::hand_over(std::uint64_t id, const protocol::Brief& brief, os::File line) try {
  const std::string &user = brief.user(), &scratch_root = steward_.node().scratch_root();
  if (brief.purpose() == protocol::Call::LOGS) {
    logs_.erase(user);  // The controller has given that line up, and its worker has the lock.
    logs_.try_emplace(user, splicer_, agent::start_log_worker(home_, scratch_root, user, journal_),
                      std::move(line), [this, user] { logs_.erase(user); });
    return;
  }
  os::File worker = agent::start_answering_worker(home_, scratch_root, user, journal_);
  incoming_[id].answering.emplace(loop_, std::move(worker), std::move(line), brief,
                                  [this, id] { incoming_.erase(id); });
} catch (const std::exception& error) {
  incoming_.erase(id);
  daemon::warn(fmt::format("a call went unanswered: {}", error.what()));
}

}  // namespace roost::member
