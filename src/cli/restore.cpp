#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "client/nodes.h"
#include "client/own_node.h"
#include "client/pool.h"
#include "model/troubles.h"
#include "os/child.h"
#include "os/error.h"
#include "os/exists.h"
#include "os/file.h"
#include "os/spawn.h"
#include "protocol/phases.h"
#include "text/printable.h"

namespace roost::cli {
namespace {

/// The program speaks to the user itself.
bool succeeds(const std::vector<std::string>& command) { return os::wait_for(os::spawn(command)) == 0; }

/// As sd_booted(3) tells.
bool has_systemd() { return os::exists("/run/systemd/system"); }

/// roostd would refuse too, but only once we had stopped that pool.
void spare_a_pool_in_use(const Home& home) {
  client::Pool pool{home};
  if (!pool.is_running() || client::describe_own_node(pool)) return;
  const protocol::PoolInfo info = pool.describe();
  if (info.trouble().starts_with(pool_has_moved)) return;
  if (protocol::unfinished(info.counts()) == 0 && !client::is_cluster(info)) return;
  throw std::runtime_error{fmt::format(
      "this machine's pool has {}, which a restore would lose. Restore on another machine{}.",
      client::is_cluster(info) ? "nodes" : "jobs", home.is_shared() ? "" : ", or into another ROOST_HOME")};
}

/// Two controllers would each start the pool's jobs.
void spare_a_live_controller(const Home& home) {
  client::Pool pool{home};
  const auto own = pool.is_running() ? client::describe_own_node(pool) : std::nullopt;
  if (!own || !own->nodes(0).standing().is_connected()) return;
  throw std::runtime_error{fmt::format(
      "this machine is a node of the pool at {}, whose controller is running, and with two controllers jobs "
      "would run twice. To move it here, run `roost backup FILE --move-to HOST:PORT` there, and restore that "
      "file.",
      text::printable(own->listens_at()))};
}

void stop_daemon(const Home& home) {
  if (!home.is_shared()) {
    client::stop_pool(home);
  } else if (client::Pool{home}.is_running() &&
             !(has_systemd() && succeeds({"systemctl", "stop", "roost"}))) {
    throw std::runtime_error{"stop roostd first; running jobs carry on"};
  }
}

void start_daemon(const Home& home) {
  if (!home.is_shared()) {
    client::Pool{home}.describe();
  } else if (!has_systemd()) {
    fmt::print("Now start roostd.\n");
  } else if (!succeeds({"systemctl", "start", "roost-keeper", "roost"})) {
    throw std::runtime_error{"the pool did not start. `roost doctor` says why."};
  }
}

/// What we and roostd say from now on goes to standard error. Returns the real standard output.
os::File set_output_aside() {
  os::File output{os::check(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "dup")};
  os::check(::dup2(STDERR_FILENO, STDOUT_FILENO), "dup2");
  return output;
}

int restore(const Arguments& arguments) {
  if (arguments.operands().size() != 1 || arguments.operands().front().empty())
    throw arguments.misuse("name the one file that `roost backup` wrote");
  const Home home = Home::locate();
  if (home.is_shared() && ::geteuid() != 0) throw std::runtime_error{"only root may restore the system pool"};
  const std::string roostd = os::sibling_program("roostd"),
                    file = std::filesystem::absolute(arguments.operands().front()),
                    pool = home.is_shared() ? "--system" : home.path();
  const os::File json_output = arguments.has("json") ? set_output_aside() : os::File{};
  if (!succeeds({roostd, "--check", "--restore", file, pool})) return 1;
  spare_a_pool_in_use(home);
  spare_a_live_controller(home);
  const bool was_running = client::Pool{home}.is_running();
  stop_daemon(home);
  const bool is_restored = succeeds({roostd, "--restore", file, pool});
  if (is_restored || was_running) start_daemon(home);
  if (is_restored && json_output) {
    const Json report =
        Json::object({{"file", file}, {"is_started", Json::boolean(!home.is_shared() || has_systemd())}});
    os::write_all(json_output.fd(), report.text() + '\n', "standard output");
  }
  return is_restored ? 0 : 1;
}

constexpr Flag flags[] = {json_flag};

constexpr Example examples[] = {
    {"roost restore pool.backup && roost nodes", "Take over, and watch the nodes come back"}};

}  // namespace

constexpr Command restore_command{
    .name = "restore",
    .elsewhere = "import recover load",
    .summary = "Make this machine the controller of the pool in a backup",
    .operands = "FILE",
    .description =
        "The machine may be new, or a node of that pool. One whose own pool has jobs or nodes is refused, "
        "and so is a node whose controller is running. Jobs that run on the nodes carry on, and none starts "
        "twice.\n"
        "Nodes find the new controller by themselves after `roost backup --move-to`, or if it has the old "
        "one's address. Otherwise run `roost join ADDRESS` on each. In the system pool this is for root.",
    .flags = flags,
    .examples = examples,
    .run = restore,
};

}  // namespace roost::cli
