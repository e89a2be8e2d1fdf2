#include "client/reconfigure.h"

#include <unistd.h>

#include <system_error>

#include <fmt/core.h>

#include "client/pool.h"
#include "os/child.h"
#include "os/spawn.h"
#include "text/strings.h"

namespace roost::client {
namespace {

std::runtime_error refusal(std::string_view outcome, std::string_view diagnostic) {
  return std::runtime_error{fmt::format("roost.conf is refused{}.\n{}", outcome, text::trim(diagnostic))};
}

}  // namespace

/// roostd does it, since whether slots fit depends on hardware that only it detects.
std::string check_settings(const Home& home) {
  os::Pipe messages = os::make_pipe();
  const pid_t child =
      os::spawn({os::sibling_program("roostd"), "--check", home.path()}, {.error = messages.write_end.fd()});
  messages.write_end.close();
  std::string said = os::read_all(messages.read_end.fd());
  if (os::wait_for(child) != 0) throw refusal(", and the pool cannot start with it", said);
  return said;
}

Reconfiguration reconfigure(const Home& home) {
  Pool pool{home};
  if (!pool.is_running()) return {false, check_settings(home)};
  // Asked first, so that no other failure is taken for a fault of the file's.
  if (const protocol::PoolInfo info = pool.describe_node();
      info.is_shared() && !info.user_is_administrator()) {
    throw std::runtime_error{fmt::format("only root and the members of the group {} may reconfigure the pool",
                                         info.policy().admin_group())};
  }
  protocol::Request request;
  request.set_reconfigure(true);
  try {
    return {true, pool.call(request).reconfigured().warnings()};
  } catch (const PoolStopped&) {
    throw;
  } catch (const std::runtime_error& error) {
    // All but LISTEN has taken effect then.
    if (std::string_view{error.what()}.ends_with("The other settings apply.")) throw;
    throw refusal(", and the old settings stay", error.what());
  }
}

}  // namespace roost::client
