#include "worker/log_service.h"

#include <malloc.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <tuple>

#include "os/error.h"
#include "os/frames.h"
#include "os/lock.h"
#include "worker/notice_desk.h"

namespace roost::worker {
namespace {

constexpr std::size_t most_threads = 64;

// How long a worker that is ending waits for a mount that does not answer. Its successor waits as long.
constexpr std::chrono::seconds patience{10};
// A notifier carries on without us, and our successor finds out what it has done.
constexpr std::chrono::seconds patience_with_notifiers{2};

struct Readable {
  bool socket, threads;
};

Readable wait_for(int socket, const Threads& threads, std::optional<Clock::time_point> deadline) {
  std::array<pollfd, 2> watched{{{socket, POLLIN, 0}, {threads.fd(), POLLIN, 0}}};
  int timeout_ms = -1;
  if (deadline) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline - Clock::now());
    timeout_ms = std::max(0, static_cast<int>(left.count()));
  }
  os::check(os::uninterrupted([&] { return ::poll(watched.data(), watched.size(), timeout_ms); }), "poll");
  return {watched[0].revents != 0, watched[1].revents != 0};
}

bool peer_has_gone(int socket) {
  pollfd watched{socket, 0, 0};
  return ::poll(&watched, 1, 0) > 0;
}

/// The daemon's orders. What an earlier worker may have written comes in pieces, which are held until an
/// order with no doubts ends them: how far that worker got shows only against all of a log's entries.
class Orders {
 public:
  /// Returns false at the end of the socket.
  bool take(int socket, LogWriter& writer, NoticeDesk& notices) {
    if (!frames_.fill(socket)) return false;
    bool is_whole = false;
    while (const auto frame = frames_.next()) {
      const int doubts = gathered_.doubtful_size();
      if (!gathered_.MergeFromString(*frame)) throw std::runtime_error{"the daemon sent a malformed order"};
      is_whole = gathered_.doubtful_size() == doubts;
    }
    if (!is_whole) return true;
    notices.take_from(gathered_, Clock::now());
    writer.accept(std::exchange(gathered_, {}));
    return true;
  }

 private:
  os::FrameReader frames_{os::largest_possible_frame};
  protocol::LogOrder gathered_;
};

/// If the daemon has gone, the next one finds out from the logs themselves.
void send_reports(int socket, const std::vector<protocol::LogReport>& reports) {
  for (const protocol::LogReport& report : reports)
    std::ignore = os::send_frame(socket, report.SerializeAsString());
}

}  // namespace

void serve_logs(int socket, const std::string& lock_path, Delays delays, const std::string& home) {
  const os::File lock = os::lock_file(lock_path);
  // While we waited, a later daemon's worker may have come first and carried out these same orders.
  if (peer_has_gone(socket)) return;

  Threads threads{most_threads};
  LogWriter writer{threads, delays};
  NoticeDesk notices{threads, std::bind_front(run_notifier, home, lock_path + ".notices")};
  const auto start_due = [&] {
    const auto for_logs = writer.start_due(), for_notices = notices.start_due(Clock::now());
    send_reports(socket, writer.take_reports());
    send_reports(socket, notices.take_reports());
    return sooner(for_logs, for_notices);
  };
  Orders orders;
  for (bool open = true; open;) {
    const auto next = start_due();
    if (writer.empty()) ::malloc_trim(0);  // Gives back what a burst of many logs took.
    const Readable readable = wait_for(socket, threads, next);
    if (readable.threads) threads.run_sequels();
    if (readable.socket) open = orders.take(socket, writer, notices);
  }

  writer.hurry();
  notices.hurry();
  const Clock::time_point notifiers_left_at = Clock::now() + patience_with_notifiers;
  while (true) {
    start_due();
    const bool has_logs = threads.unfinished() > notices.under_way();
    if (!threads.busy() ||
        !wait_for(-1, threads, has_logs ? Clock::now() + patience : notifiers_left_at).threads)
      return;
    threads.run_sequels();
  }
}

}  // namespace roost::worker
