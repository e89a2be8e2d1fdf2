#include "agent/workers.h"

#include <sys/socket.h>

#include <fmt/core.h>

#include "launch/launch.pb.h"
#include "os/frames.h"
#include "os/socket.h"
#include "os/spawn.h"

namespace roost::agent {

os::File start_log_worker(const Home& home, const std::string& scratch_root, const std::string& user,
                          int journal) {
  const std::string program = os::sibling_program("roost-worker");
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  if (!home.is_shared()) {
    os::spawn_detached({program, "logs", home.worker_lock()}, theirs.fd(), journal);
    return std::move(ours);
  }
  launch::WorkerLaunch launch;
  launch.mutable_user()->set_name(user);
  launch.mutable_user()->set_folder(fmt::format("{}/{}", scratch_root, user));
  for (const std::string& word : {program, std::string{"logs"}, launch.user().folder() + "/worker.lock"})
    launch.add_command(word);
  if (const os::File keeper = os::connect_to(os::shared_install::workers_socket))
    std::ignore =
        os::send_file(keeper.fd(), theirs.fd()) && os::send_frame(keeper.fd(), launch.SerializeAsString());
  return std::move(ours);
}

}  // namespace roost::agent
