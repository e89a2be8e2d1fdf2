#include "worker/notice_desk.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <system_error>
#include <tuple>

#include <fmt/core.h>

#include "os/error.h"
#include "os/frames.h"
#include "os/socket.h"
#include "os/spawn.h"
#include "protocol/notice_lanes.h"

namespace roost::worker {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration lull = 2min, longest_pause = 1h;
constexpr std::size_t most_at_once = 8, most_in_a_mail = 5000, longest_problem = 200;

}  // namespace

void MailPace::note_arrival(Clock::time_point now) {
  if (now - last_arrival_ > lull) *this = {};
  last_arrival_ = now;
}

Clock::time_point MailPace::due() const { return std::min(last_sent_ + pause_, last_arrival_ + lull); }

void MailPace::note_sent(Clock::time_point now) {
  last_sent_ = now;
  if (is_gathering()) {
    pause_ = std::min(2 * pause_, longest_pause);
  } else {
    --singles_left_;
  }
}

void NoticeDesk::take_from(protocol::LogOrder& order, Clock::time_point now) {
  auto& entries = *order.mutable_entries();
  const auto is_for_a_log = [](const protocol::LogEntry* entry) { return entry->notice().empty(); };
  const auto logs =
      static_cast<int>(std::stable_partition(entries.pointer_begin(), entries.pointer_end(), is_for_a_log) -
                       entries.pointer_begin());
  for (int i = logs; i < entries.size(); ++i) {
    reports_.emplace_back().add_handled(entries[i].sequence());  // No answer waits for a mail.
    const auto [lane, is_new] = lanes_.try_emplace(entries[i].path());
    if (lane->first == protocol::mail_lane) {
      pace_.note_arrival(now);
    } else if (is_new) {
      line_.push_back(lane->first);
    }
    lane->second.waiting.push_back(std::move(entries[i]));
  }
  entries.DeleteSubrange(logs, entries.size() - logs);
}

std::optional<Clock::time_point> NoticeDesk::start_due(Clock::time_point now) {
  if (lanes_.empty()) return std::nullopt;
  for (; !line_.empty() && under_way_ < most_at_once && !is_hurried_; line_.pop_front())
    start(line_.front(), 1);

  const auto mail = lanes_.find(std::string{protocol::mail_lane});
  if (mail == lanes_.end() || mail->second.is_busy) return std::nullopt;
  if (pace_.is_gathering() && !is_hurried_ && now < pace_.due()) return pace_.due();
  start(mail->first, pace_.is_gathering() ? most_in_a_mail : 1);
  pace_.note_sent(now);
  return std::nullopt;
}

void NoticeDesk::start(const std::string& name, std::size_t count) {
  Lane& lane = lanes_.at(name);
  protocol::LogOrder order;
  for (; count > 0 && !lane.waiting.empty(); --count, lane.waiting.pop_front())
    *order.add_entries() = std::move(lane.waiting.front());
  lane.is_busy = true;
  ++under_way_;
  threads_.start([this, name, deliver = deliver_, order = std::move(order)]() -> Threads::Sequel {
    std::string problem;
    try {
      deliver(order);
    } catch (const std::exception& error) {
      problem = fmt::format("a notification may be lost: {}", error.what()).substr(0, longest_problem);
    }
    return
        [this, name, problem, last = order.entries().rbegin()->sequence()] { finish(name, last, problem); };
  });
}

void NoticeDesk::finish(const std::string& name, std::uint64_t sequence, const std::string& problem) {
  protocol::LogReport& report = reports_.emplace_back();
  protocol::LogMark& mark = *report.add_synced();
  mark.set_path(name);
  mark.set_sequence(sequence);
  if (!problem.empty()) report.add_problems(problem);

  --under_way_;
  Lane& lane = lanes_.at(name);
  lane.is_busy = false;
  if (lane.waiting.empty()) {
    lanes_.erase(name);
  } else if (name != protocol::mail_lane) {
    line_.push_back(name);
  }
}

void run_notifier(const std::string& home, const std::string& record, const protocol::LogOrder& entries) {
  const std::vector<std::string> command{os::sibling_program("roost-notify"), home, record};
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.fd(), STDIN_FILENO);
  pid_t child = 0;
  const int code = ::posix_spawn(&child, command.front().c_str(), &actions, nullptr,
                                 os::exec_array(command).data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (code != 0)
    throw std::system_error{code, std::generic_category(), fmt::format("run '{}'", command.front())};
  theirs.close();
  std::ignore = os::send_frame(ours.fd(), entries.SerializeAsString());  // Its status says if that failed.
  int status = 0;
  os::uninterrupted([&] { return ::waitpid(child, &status, 0); });
  if (status != 0) throw std::runtime_error{"roost-notify has failed"};
}

}  // namespace roost::worker
