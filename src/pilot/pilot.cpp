#include "pilot/pilot.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <optional>
#include <stdexcept>
#include <tuple>

#include <fmt/core.h>

#include "config/home.h"
#include "keeper/family.h"
#include "os/child.h"
#include "os/environment.h"
#include "os/error.h"
#include "os/exit_status.h"
#include "os/frames.h"
#include "os/guest.h"
#include "os/signals.h"
#include "os/socket.h"
#include "pilot/berth.h"
#include "text/strings.h"

namespace roost::pilot {
namespace {

constexpr std::size_t largest_ticket = 64 << 10;
/// For the daemon's own files, beside the programs.
constexpr std::uint64_t spare_bytes = 8 << 20;

std::uint64_t room_for(Cargo cargo) {
  std::uint64_t bytes = spare_bytes;
  for (const os::EmbeddedFile& file : cargo) bytes += file.content.size();
  return bytes;
}

/// Returns the programs' folder.
std::string unpack(Cargo cargo, const Berth& berth) {
  std::string folder = berth.path() + "/bin";
  Home::make_private_folder(folder);
  for (const auto& [name, content] : cargo) os::write_file(fmt::format("{}/{}", folder, name), content, 0700);
  return folder;
}

std::string take_ticket(const std::string& file) {
  std::string ticket = os::read_file(file, largest_ticket);
  ::unlink(file.c_str());  // If it cannot be, the secret in it is spent soon anyway.
  return ticket;
}

/// SIGCHLD, and every signal that a cluster can be told to warn a job with.
sigset_t block_signals() {
  const sigset_t signals =
      os::signal_set({SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU});
  os::block_signals(signals);
  return signals;
}

/// Returns its status, once all other descendants are gone too.
int attend(pid_t tenant, const sigset_t& signals) {
  keeper::Family family;
  std::optional<int> status;
  while (!status) {
    const int signal = ::sigwaitinfo(&signals, nullptr);
    if (signal > 0 && signal != SIGCHLD) ::kill(tenant, SIGTERM);
    family.reap(tenant, status);
  }
  family.kill();
  return *status;
}

std::string explain_death(int status, const std::string& log) {
  if (WIFSIGNALED(status)) return fmt::format("the agent was killed by signal {}", WTERMSIG(status));
  const std::string logged = os::read_file(log);
  const std::vector<std::string_view> lines = text::split(logged, "\n");
  return fmt::format("the agent has failed: {}", lines.empty() ? "it did not say why" : lines.back());
}

/// Has the system's loader list what the program needs, without running it.
void check_libraries(const std::string& program) {
  os::Pipe listing = os::make_pipe();
  std::vector<std::string> environment = os::whole_environment();
  environment.emplace_back("LD_TRACE_LOADED_OBJECTS=1");
  const int end = listing.write_end.fd();
  const pid_t loader = os::spawn({program}, {.output = end, .error = end, .environment = environment});
  listing.write_end.close();
  const std::string listed = os::read_all(listing.read_end.fd());
  os::wait_for(loader);
  for (const std::string_view line : text::split(listed, "\n")) {
    if (line.find("not found") != std::string_view::npos) throw std::runtime_error{std::string{line}};
  }
}

}  // namespace

Ending serve(Cargo cargo, const std::string& ticket_file) {
  const sigset_t signals = block_signals();
  ::umask(077);
  os::check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
  const std::string ticket = take_ticket(ticket_file);
  const Berth berth{room_for(cargo)};
  const std::string programs = unpack(cargo, berth), log = Home{berth.path()}.daemon_log();

  ::setenv(os::guest_variable, "1", 1);
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  const os::File journal{log, O_WRONLY | O_CREAT | O_APPEND};
  const pid_t tenant = os::spawn({programs + "/roost-tenant", berth.path()},
                                 {.input = theirs.fd(), .output = journal.fd(), .error = journal.fd()});
  theirs.close();
  std::ignore = os::send_frame(ours.fd(), ticket);  // If it has died, its status tells.

  const int status = attend(tenant, signals);
  const std::optional<std::string> last_words = os::FrameReader{}.receive(ours.fd());
  return {os::shell_status(status) != 0, last_words ? *last_words : explain_death(status, log)};
}

void check(Cargo cargo) {
  const Berth berth{room_for(cargo)};
  const std::string programs = unpack(cargo, berth);
  for (const os::EmbeddedFile& file : cargo) {
    if (!file.name.ends_with(".so")) check_libraries(fmt::format("{}/{}", programs, file.name));
  }
}

}  // namespace roost::pilot
