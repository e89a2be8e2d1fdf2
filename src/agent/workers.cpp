#include "agent/workers.h"

#include <sys/socket.h>

#include <fmt/core.h>

#include "launch/launch.pb.h"
#include "os/frames.h"
#include "os/identity.h"
#include "os/socket.h"
#include "os/spawn.h"

namespace roost::agent {
namespace {

std::string users_folder(const std::string& user, const std::string& scratch_root) {
  return fmt::format("{}/{}", scratch_root, user);
}

/// Returns the socket that is its standard input. The command begins with a program of ours.
os::File start_as(const Home& home, const std::string& scratch_root, const std::string& user,
                  std::vector<std::string> command, int journal) {
  command.front() = os::sibling_program(command.front());
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  if (!home.is_shared()) {
    os::spawn_detached(command, theirs.fd(), journal);
    return std::move(ours);
  }
  launch::WorkerLaunch launch;
  launch.mutable_user()->set_name(user);
  launch.mutable_user()->set_folder(users_folder(user, scratch_root));
  launch.mutable_command()->Add(command.begin(), command.end());
  if (const os::File keeper = os::connect_to(os::shared_install::workers_socket))
    std::ignore =
        os::send_file(keeper.fd(), theirs.fd()) && os::send_frame(keeper.fd(), launch.SerializeAsString());
  return std::move(ours);
}

}  // namespace

os::File start_log_worker(const Home& home, const std::string& scratch_root, const std::string& user,
                          int journal, const std::string& stands_in_for) {
  std::string lock =
      home.is_shared() ? users_folder(user, scratch_root) + "/worker.lock" : home.worker_lock();
  if (!stands_in_for.empty()) lock += "." + stands_in_for;
  return start_as(home, scratch_root, user, {"roost-worker", "logs", lock, home.path()}, journal);
}

os::File start_answering_worker(const Home& home, const std::string& scratch_root, const std::string& user,
                                int journal) {
  return start_as(home, scratch_root, user, {"roost-worker", "answer"}, journal);
}

os::File start_voyage(const Home& home, const std::string& scratch_root, const std::string& user,
                      int journal) {
  return start_as(home, scratch_root, user, {"roost-overflow", "voyage"}, journal);
}

void remind(const Home& home, const std::string& scratch_root, const Reminder& reminder, int journal) {
  if (!home.is_shared() && reminder.user != os::current_account().name) return;
  // The line holds the process's arguments, so it must not be one of the worker's, which anyone can read.
  const os::File input = start_as(home, scratch_root, reminder.user,
                                  {"roost-worker", "remind", std::to_string(reminder.pid),
                                   std::to_string(reminder.start_ticks), std::to_string(reminder.niceness)},
                                  journal);
  ::send(input.fd(), reminder.line.data(), reminder.line.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace roost::agent
