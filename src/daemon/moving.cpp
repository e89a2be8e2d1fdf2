// Backups, and the two ways in which this machine ceases to be a controller: it joins another pool, or its
// own pool moves, and then it joins that.
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "daemon/backup.h"
#include "daemon/daemon.h"
#include "daemon/journal.h"
#include "os/random.h"
#include "protocol/token.h"

namespace roost::daemon {
namespace {

using namespace std::chrono_literals;
using controller::Asker;
using controller::Caller;

/// Between tries at joining the new controller. The pause grows by the first, up to the second.
constexpr Duration pause_step = 500ms, longest_pause = 30s;

}  // namespace

void Daemon::back_up(Caller caller, const Asker& asker, const protocol::Backup& request) {
  require_local_administrator(asker, "back up the pool");
  if (home_.is_shared() && asker.name != "root")
    throw std::runtime_error{
        "a backup holds every user's environment and the pool's key, so only root may take one"};
  Belongings belongings = Belongings::gather(home_, keeper_.node(), hub_.entrance().pin());
  belongings.departure = departure_;
  if (!request.next_address().empty()) {
    protocol::Join& departure = belongings.departure ? *belongings.departure : belongings.departure.emplace();
    departure.set_address(request.next_address());
    departure.set_address(address_in(departure));
    if (departure.token().empty()) {
      require_port();
      departure.set_token(protocol::to_text({belongings.pin, os::random_bytes(protocol::Token::part_size)}));
    }
  }
  forget_backup(caller);
  backup_files_[caller] = backup_file(home_, static_cast<std::uint64_t>(caller));
  backups_.push_back({caller, backup_files_[caller], belongings.wrap(), belongings.departure});
  note(fmt::format("{} takes a backup", asker.name));
}

void Daemon::forget_backup(Caller caller) {
  std::erase_if(backups_, [&](const Batch::Backup& backup) { return backup.caller == caller; });
  if (const auto file = backup_files_.extract(caller)) ::unlink(file.mapped().c_str());
}

void Daemon::finish_backup(const Batch::Backup& backup) {
  if (!backup_files_.contains(backup.caller)) ::unlink(backup.path.c_str());
  if (!backup.failure.empty()) return refuse(backup.caller, "no backup was made: " + backup.failure);
  protocol::Reply reply;
  reply.set_backup(backup.path);
  clients_.answer({backup.caller, std::move(reply)}, current_time());
}

/// Even a query is refused after a move, since its answer would be of the past.
void Daemon::require_settled(const protocol::Request& request) const {
  if (departure_) {
    throw std::runtime_error{fmt::format(
        "{}. This machine becomes one of its nodes once `roost restore` has started the controller there. "
        "To undo the move, restore the backup here instead.",
        options_.trouble)};
  }
  if ((joining_ || has_joined_) &&
      (request.has_submit() || request.has_act() || request.has_invite() || request.has_change_outlet()))
    throw std::runtime_error{"this machine is joining another pool. Try again in a moment."};
}

void Daemon::join(Caller caller, const Asker& asker, const protocol::Join& request) {
  require_local_administrator(asker, "make this machine a node of another pool");
  if (joining_ && !is_following_) throw std::runtime_error{"this machine is already joining a pool"};
  if (!departure_ && !controller_->is_vacant()) {
    throw std::runtime_error{
        "this machine has a pool of its own, with jobs in its queue, nodes or outlets. Let the jobs end or "
        "cancel them, and remove the others, before it joins another."};
  }
  const auto outcome = std::make_shared<protocol::Reply>();
  const Callback answer =
      unless_gone(caller, [this, caller, outcome] { clients_.answer({caller, *outcome}, current_time()); });
  begin_joining(request, [outcome, answer](protocol::Reply reply) {
    *outcome = std::move(reply);
    answer();
  });
  is_following_ = false;
  follow_.set(std::nullopt);
}

void Daemon::follow_pool() try {
  if (!departure_ || joining_ || is_stopping_) return;
  begin_joining(*departure_, [this](const protocol::Reply& reply) {
    if (reply.has_error() && std::exchange(why_not_joined_, reply.error()) != reply.error())
      note("not yet a node of the pool: " + reply.error());
  });
  is_following_ = true;
} catch (const std::exception& error) {
  report_failure(error.what());
}

void Daemon::begin_joining(const protocol::Join& request, const Joining::OnReply& on_reply) {
  const bool is_own_pool = departure_ && pin_in(request) == pin_in(*departure_);
  const auto known_as = is_own_pool ? std::optional{options_.host} : std::nullopt;
  joining_ = std::make_unique<Joining>(loop_, home_, journal_, request, known_as,
                                       [this, on_reply](protocol::Reply reply) {
                                         has_joined_ = !reply.has_error();
                                         on_reply(std::move(reply));
                                         joining_.reset();
                                         if (has_joined_) return stop(false);
                                         follow_pause_ = std::min(follow_pause_ + pause_step, longest_pause);
                                         if (departure_) follow_.set(current_time() + follow_pause_);
                                         plan_turn();
                                       });
}

}  // namespace roost::daemon
