#include "daemon/call_desk.h"

#include <fmt/core.h>

#include "daemon/descriptor_limit.h"
#include "os/socket.h"

namespace roost::daemon {
namespace {

using controller::Caller;

constexpr std::size_t largest_call = 1024, longest_refusal = 2000;
constexpr Duration patience = std::chrono::seconds{30};

}  // namespace

void PlacedCall::refuse(std::string why, bool may_pass) const {
  protocol::CallOutcome outcome;
  if (why.size() > longest_refusal) why.resize(longest_refusal);
  outcome.set_refusal(why.empty() ? "the call was refused" : std::move(why));
  outcome.set_may_pass(may_pass);
  send_at_once(socket, outcome.SerializeAsString());
}

void PlacedCall::put_through(const os::File& line) const {
  if (send_at_once(socket, protocol::CallOutcome{}.SerializeAsString()))
    os::send_file(socket.fd(), line.fd());
}

CallDesk::CallDesk(Loop& loop, const Home& home, const protocol::Policy& policy,
                   std::function<void(PlacedCall)> on_call)
    : loop_{loop},
      on_call_{std::move(on_call)},
      askers_{loop, home.is_shared(), policy, std::bind_front(&CallDesk::take_verdict, this)},
      listener_{loop, home.calls_socket(), home.is_shared(),
                [this](os::File socket) { admit(std::move(socket)); }} {}

void CallDesk::admit(os::File socket) {
  const uid_t uid = os::peer_user(socket.fd());
  const std::size_t limit = most_calls_per_user();
  Seat seat = seats_.take(uid, limit);
  if (!seat) {
    return PlacedCall{.socket = std::move(socket)}.refuse(
        fmt::format("you have {} calls to other nodes under way, which is the limit for one user", limit),
        true);
  }
  const Caller caller{++callers_};
  Visitor& visitor = visitors_[caller];
  visitor.uid = uid;
  visitor.placed.seat = std::move(seat);
  visitor.reading.emplace(loop_, std::move(socket), largest_call, patience,
                          std::bind_front(&CallDesk::take_call, this, caller));
}

void CallDesk::take_call(Caller caller, os::File socket, const std::string& frame) {
  Visitor& visitor = visitors_.at(caller);
  visitor.placed.socket = std::move(socket);
  if (visitor.placed.socket && visitor.placed.call.ParseFromString(frame))
    return askers_.identify(caller, visitor.uid);
  visitors_.erase(caller);
}

void CallDesk::take_verdict(Caller caller, const Askers::Verdict& verdict) {
  PlacedCall placed = std::move(visitors_.extract(caller).mapped().placed);
  // A run's owner had an account when it started, so the user database may only be down.
  if (const auto* refusal = std::get_if<std::string>(&verdict))
    return placed.refuse(*refusal, placed.call.purpose() == protocol::Call::FILES);
  placed.asker = std::get<controller::Asker>(verdict);
  on_call_(std::move(placed));
}

}  // namespace roost::daemon
