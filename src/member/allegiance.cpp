#include "member/allegiance.h"

#include <stdexcept>

#include <fmt/core.h>

#include "daemon/journal.h"
#include "daemon/membership.h"
#include "text/strings.h"

namespace roost::member {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience_with_trial = 10s, patience_with_farewell = 5s;

}  // namespace

Allegiance::Allegiance(Loop& loop, const Home& home, int journal, const Steward& steward, Lifeline& lifeline)
    : loop_{loop},
      home_{home},
      journal_{journal},
      steward_{steward},
      lifeline_{lifeline},
      patience_{loop, [this] { finish_leaving(); }} {}

void Allegiance::require_idle() const {
  if (on_reply_)
    throw std::runtime_error{"another `roost join` or `roost leave` is under way on this machine"};
}

void Allegiance::join(const protocol::Join& request, OnReply on_reply) {
  require_idle();
  const protocol::Joined& joined = lifeline_.joined();
  const std::string address = daemon::address_in(request);
  const bool is_same_pool = request.token().empty() || daemon::pin_in(request) == joined.pin();
  if (!is_same_pool && !lifeline_.is_removed()) {
    throw std::runtime_error{
        fmt::format("this machine is the node {} of the pool at {}, and the invitation is to another. `roost "
                    "leave` frees it",
                    joined.name(), joined.address())};
  }
  // A token always goes to the controller, as it may make this node a submit host.
  if (request.token().empty() && lifeline_.is_up() && address == joined.address())
    return on_reply(daemon::reply_with(joined), false);
  request.token().empty() ? try_address(address) : enrol(request);
  on_reply_ = std::move(on_reply);
}

void Allegiance::enrol(const protocol::Join& request) {
  const auto known_as = lifeline_.is_removed() ? std::nullopt : std::optional{lifeline_.joined().name()};
  joining_.emplace(loop_, home_, journal_, request, known_as, std::bind_front(&Allegiance::conclude, this));
}

void Allegiance::try_address(const std::string& address) {
  trial_.emplace(loop_, home_, home_.pipes_socket() + ".trial", journal_, [this] {
    protocol::Opening opening;
    opening.set_agent(true);
    knock_.emplace(*trial_, opening, patience_with_trial, std::bind_front(&Allegiance::take_trial, this));
  });
  trial_->dial(address);
}

void Allegiance::take_trial(const os::File& pipe, const protocol::Opened& opened) try {
  if (!pipe) throw std::runtime_error{opened.refusal()};
  protocol::Joined joined = lifeline_.joined();
  joined.set_address(trial_->address());
  joined.clear_next_address();
  daemon::save_membership(home_, joined);
  daemon::note("the controller is now at " + joined.address());
  conclude(daemon::reply_with(joined));
} catch (const std::exception& error) {
  conclude(daemon::reply_with_error(error.what()));
}

/// Leaving kills whatever the keeper has.
void Allegiance::require_no_jobs() const {
  if (!steward_.has_keeper())
    throw std::runtime_error{"roost-keeper does not answer, so this node cannot tell whether it runs jobs"};
  if (steward_.live_runs() == 0) return;
  throw std::runtime_error{
      fmt::format("this node is running {0}. Let it finish with `roost nodes drain {1}`, or send its work "
                  "elsewhere with `roost nodes dead {1}`",
                  text::counted(steward_.live_runs(), "job"), lifeline_.joined().name())};
}

void Allegiance::leave(OnReply on_reply) {
  require_idle();
  if (!lifeline_.is_removed()) require_no_jobs();
  on_reply_ = std::move(on_reply);
  is_leaving_ = true;
  protocol::FromNode farewell;
  farewell.set_leaves(true);
  lifeline_.send(farewell);
  patience_.set(current_time() + (lifeline_.is_up() ? patience_with_farewell : Duration{}));
}

void Allegiance::note_removal() {
  if (is_leaving_) patience_.set(current_time());
}

void Allegiance::finish_leaving() try {
  is_leaving_ = false;
  daemon::end_membership(home_);
  daemon::note("left the pool at " + lifeline_.joined().address());
  protocol::Reply reply = daemon::reply_with(lifeline_.joined());
  reply.mutable_member()->set_is_awaited(!lifeline_.is_removed());
  conclude(std::move(reply));
} catch (const std::exception& error) {
  lifeline_.start_over();  // Orders were dropped meanwhile.
  conclude(daemon::reply_with_error(error.what()));
}

void Allegiance::conclude(protocol::Reply reply) {
  joining_.reset();
  knock_.reset();
  trial_.reset();
  const bool has_changed = !reply.has_error();
  std::exchange(on_reply_, nullptr)(std::move(reply), has_changed);
}

}  // namespace roost::member
