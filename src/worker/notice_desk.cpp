#include "worker/notice_desk.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <system_error>
#include <tuple>

#include <fmt/core.h>

#include "os/child.h"
#include "os/frames.h"
#include "os/socket.h"
#include "os/spawn.h"
#include "protocol/notice_lanes.h"

namespace roost::worker {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration lull = 2min, longest_pause = 1h;
constexpr std::size_t most_at_once = 8, most_in_a_mail = 5000, longest_problem = 200;
constexpr int most_crashes = 5, most_doublings = 5;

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
    start_next(line_.front(), 1);
  const auto for_mail = start_mail(now), for_retries = start_retries(now);
  return sooner(for_mail, for_retries);
}

std::optional<Clock::time_point> NoticeDesk::start_mail(Clock::time_point now) {
  const auto mail = lanes_.find(std::string{protocol::mail_lane});
  if (mail == lanes_.end() || mail->second.is_busy || mail->second.waiting.empty()) return std::nullopt;
  if (pace_.is_gathering() && !is_hurried_ && now < pace_.due()) return pace_.due();
  start_next(mail->first, pace_.is_gathering() ? most_in_a_mail : 1);
  pace_.note_sent(now);
  return std::nullopt;
}

std::optional<Clock::time_point> NoticeDesk::start_retries(Clock::time_point now) {
  while (!retries_.empty() && under_way_ < most_at_once && !is_hurried_) {
    if (now < retries_.begin()->first) return retries_.begin()->first;
    start(std::move(retries_.extract(retries_.begin()).mapped()));
  }
  return std::nullopt;
}

void NoticeDesk::start_next(const std::string& name, std::size_t count) {
  Lane& lane = lanes_.at(name);
  Batch batch{.lane = name};
  for (; count > 0 && !lane.waiting.empty(); --count, lane.waiting.pop_front())
    *batch.order.add_entries() = std::move(lane.waiting.front());
  lane.is_busy = true;
  lane.last_taken = batch.order.entries().rbegin()->sequence();
  ++lane.unfinished;
  start(std::move(batch));
}

void NoticeDesk::start(Batch batch) {
  ++under_way_;
  threads_.start([this, deliver = deliver_, batch = std::move(batch)]() -> Threads::Sequel {
    bool is_done = false;
    std::string problem;
    try {
      is_done = deliver(batch.order);
    } catch (const std::exception& error) {
      problem = fmt::format("a notification may be lost: {}", error.what()).substr(0, longest_problem);
    }
    return [this, batch, is_done, problem] { finish(batch, is_done, problem); };
  });
}

void NoticeDesk::finish(Batch batch, bool is_done, const std::string& problem) {
  --under_way_;
  const std::string name = batch.lane;
  Lane& lane = lanes_.at(name);
  const bool is_mail = name == protocol::mail_lane;
  if (!problem.empty() && ++batch.crashes == most_crashes) {
    reports_.emplace_back().add_problems(problem);
    is_done = true;
  }
  // A set's commands keep their order, but one address that is put off must not hold up all other mail.
  if (is_mail ? batch.tries == 0 : is_done) lane.is_busy = false;
  if (!is_done) {
    const std::chrono::seconds pause{1 << std::min(batch.tries++, most_doublings)};
    retries_.emplace(Clock::now() + pause, std::move(batch));
    return;
  }
  if (--lane.unfinished > 0) return;

  protocol::LogMark& mark = *reports_.emplace_back().add_synced();
  mark.set_path(name);
  mark.set_sequence(lane.last_taken);
  if (lane.waiting.empty()) {
    lanes_.erase(name);
  } else if (!is_mail) {
    line_.push_back(name);
  }
}

bool run_notifier(const std::string& home, const std::string& record, const protocol::LogOrder& entries) {
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  const pid_t child = os::spawn({os::sibling_program("roost-notify"), home, record}, {.input = theirs.fd()});
  theirs.close();
  std::ignore = os::send_frame(ours.fd(), entries.SerializeAsString());  // Its status says if that failed.
  const int status = os::wait_for(child);
  if (WIFEXITED(status) && WEXITSTATUS(status) == EX_TEMPFAIL) return false;
  if (status != 0) throw std::runtime_error{"roost-notify has failed"};
  return true;
}

}  // namespace roost::worker
