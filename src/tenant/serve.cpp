#include "tenant/serve.h"

#include <malloc.h>

#include <cstdlib>
#include <set>
#include <stdexcept>

#include <fmt/core.h>

#include "daemon/joining.h"
#include "os/identity.h"
#include "tenant/tenant.h"
#include "text/strings.h"

namespace roost::tenant {
namespace {

constexpr Duration pause_between_rounds = std::chrono::seconds{1};

/// Tries the ticket's addresses in turn, again and again, since the controller may be restarting.
class Arrival {
 public:
  Arrival(const daemon::Tenure& tenure, const protocol::Ticket& ticket)
      : tenure_{tenure},
        ticket_{ticket},
        deadline_{current_time() + Duration{ticket.patience_ms()}},
        notices_{loop_,
                 [this](Notices::Notice notice) {
                   if (notice != Notices::Notice::wake) loop_.stop();
                 }},
        next_try_{loop_, [this] { try_next(); }} {}

  /// False if the cluster ended the allocation first. Throws if the pool refuses us, or cannot be reached.
  bool join() {
    try_next();
    loop_.run();
    return tenure_.home().is_member();
  }

 private:
  void try_next() {
    protocol::Join request;
    request.set_address(ticket_.addresses(tries_++ % ticket_.addresses_size()));
    request.set_token(ticket_.token());
    joining_.emplace(loop_, tenure_.home(), tenure_.journal(), request, std::nullopt,
                     std::bind_front(&Arrival::take_reply, this), ticket_.owner());
  }

  void take_reply(const protocol::Reply& reply) {
    if (!reply.has_error()) return loop_.stop();
    if (joining_->is_refused())
      throw std::runtime_error{fmt::format("the pool has refused the allocation: {}", reply.error())};
    // Without its advice, which is for the lab's nodes.
    troubles_.insert(reply.error().substr(0, reply.error().find("; ")));
    const Time now = current_time();
    if (tries_ % ticket_.addresses_size() != 0) return next_try_.set(now);
    if (now < deadline_) return next_try_.set(now + pause_between_rounds);
    throw std::runtime_error{fmt::format(
        "the machine {} cannot reach the pool: {}. Check the firewall, or the tunnel and --address",
        os::host_name(), text::join(troubles_, "; "))};
  }

  const daemon::Tenure& tenure_;
  const protocol::Ticket& ticket_;
  Time deadline_;
  int tries_ = 0;
  std::set<std::string> troubles_;
  Loop loop_;
  Notices notices_;
  Timer next_try_;
  std::optional<daemon::Joining> joining_;
};

/// HTCondor's would be taken for our own settings, or mark our daemons as a job's processes.
void forget_htcondor(const Surroundings& surroundings) {
  for (const auto& [name, value] : surroundings.variables) {
    if (text::starts_with_ignoring_case(name, "_CONDOR_") && !name.starts_with("_CONDOR_ANCESTOR_"))
      ::unsetenv(name.c_str());
  }
}

}  // namespace

std::string serve(const Home& home, const protocol::Ticket& ticket) {
  Notices::block_signals();
  const Surroundings surroundings = Surroundings::of_this_process();
  Grant grant = read_grant(ticket, surroundings);
  forget_htcondor(surroundings);
  os::write_file(home.config_file(), settings_for(grant, ticket.node()));

  const std::optional<daemon::Tenure> tenure = daemon::Tenure::take(home);
  if (!tenure) throw std::runtime_error{fmt::format("another daemon serves '{}'", home.path())};
  if (!Arrival{*tenure, ticket}.join()) return "the cluster has ended the allocation before it had joined";

  Loop loop;
  Tenant tenant{loop, *tenure, tenure->survey(), ticket, std::move(grant)};
  ::malloc_trim(0);
  loop.run();
  return tenant.last_words();
}

}  // namespace roost::tenant
