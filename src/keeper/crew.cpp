#include "keeper/crew.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <tuple>

#include "keeper/complain.h"
#include "keeper/supervisor.h"
#include "os/error.h"
#include "os/frames.h"
#include "os/socket.h"
#include "os/spawn.h"

namespace roost::keeper {
namespace {

constexpr std::chrono::milliseconds longest_idle{500};
/// The last one stays for somebody who submits jobs by hand, and waits for each.
constexpr std::chrono::milliseconds longest_idle_of_last = std::chrono::minutes{10};

}  // namespace

Crew::Crew(const Host& host, const Signals& signals, std::function<void()> after_fork)
    : host_{host}, signals_{signals}, after_fork_{std::move(after_fork)} {
  std::tie(progress_in_, progress_out_) = os::socket_pair(SOCK_DGRAM);
}

pid_t Crew::assign(const launch::Launch& launch, const RecordFile& record) {
  if (idle_.empty()) note_idle(hire(record));
  const pid_t supervisor = idle_.back().second;
  idle_.pop_back();
  // If it has just died, we are about to hear of that, and the run is lost like any other of a dead
  // supervisor.
  const int socket = sockets_.at(supervisor).fd();
  std::ignore = os::send_file(socket, record.fd()) && os::send_frame(socket, launch.SerializeAsString());
  return supervisor;
}

pid_t Crew::hire(const RecordFile& record) {
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  const pid_t pid = host_.cgroups.fork_supervisor();
  if (pid == 0) {
    ::close(record.fd());  // This copy would keep the lock after the run.
    ours.close();
    work(theirs);
  }
  sockets_.emplace(pid, std::move(ours));
  return pid;
}

void Crew::leave_keeper() {
  ::prctl(PR_SET_NAME, "roost-run");
  after_fork_();
  progress_in_.close();
  sockets_.clear();
  ::setsid();
}

void Crew::send_on_errand(const std::function<void()>& errand) {
  if (const pid_t pid = os::check(::fork(), "fork"); pid > 0) {
    on_errands_.insert(pid);
    return;
  }
  try {
    leave_keeper();
    os::unblock_signals();
    errand();
    ::_exit(0);
  } catch (const std::exception& error) {
    complain(error);
    ::_exit(1);
  }
}

void Crew::work(const os::File& socket) try {
  leave_keeper();
  os::check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");

  while (true) {
    ::prctl(PR_SET_NAME, "roost-spare");
    Signals::die_when_told(true);
    os::File record = os::receive_file(socket.fd());
    Signals::die_when_told(false);
    if (!record) break;
    ::prctl(PR_SET_NAME, "roost-run");
    launch::Launch launch;
    const auto frame = os::FrameReader{}.receive(socket.fd());
    if (!frame || !launch.ParseFromString(*frame)) break;
    const launch::RunState end =
        supervise(launch, RecordFile{std::move(record)}, signals_, progress_out_.fd(), host_);
    if (end.interruption() == launch::RunState::SHUTDOWN) break;
    // If the keeper has gone, so has its end of our socket, and its successor reads the record.
    const std::string message = end.SerializeAsString();
    if (::send(progress_out_.fd(), message.data(), message.size(), MSG_NOSIGNAL) < 0) break;
  }
  ::_exit(0);
} catch (const std::exception& error) {
  complain(error);
  ::_exit(1);
}

std::optional<launch::RunState> Crew::next_progress() {
  std::array<char, 8192> datagram;
  const ssize_t size = ::recv(progress_fd(), datagram.data(), datagram.size(), MSG_DONTWAIT);
  launch::RunState state;
  if (size <= 0 || !state.ParseFromArray(datagram.data(), static_cast<int>(size))) return std::nullopt;
  return state;
}

void Crew::note_idle(pid_t supervisor) { idle_.emplace_back(Clock::now(), supervisor); }

void Crew::note_exit(pid_t pid) {
  sockets_.erase(pid);
  on_errands_.erase(pid);
  std::erase_if(idle_, [&](const auto& idle) { return idle.second == pid; });
}

std::optional<std::chrono::milliseconds> Crew::dismiss_idle(bool all) {
  while (!idle_.empty()) {
    const auto [since, supervisor] = idle_.front();
    const Clock::duration left =
        since + (idle_.size() > 1 ? longest_idle : longest_idle_of_last) - Clock::now();
    if (!all && left > Clock::duration{}) return std::chrono::ceil<std::chrono::milliseconds>(left);
    note_exit(supervisor);
    ::kill(supervisor, SIGKILL);
    ::waitpid(supervisor, nullptr, 0);
  }
  return std::nullopt;
}

}  // namespace roost::keeper
