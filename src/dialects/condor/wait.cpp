#include "dialects/condor/wait.h"

#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "client/pool.h"
#include "dialects/condor/flags.h"
#include "dialects/condor/growing_file.h"
#include "dialects/condor/table.h"
#include "eventlog/reader.h"
#include "term/output.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

using eventlog::EventNumber;
using Clock = std::chrono::steady_clock;

constexpr auto flags = std::to_array<Flag>({
    {"wait", 1, "<seconds>", "Give up after this long"},
    {"num", 1, "<count>", "Wait only until this many jobs have ended"},
    {"status", 1, "", "Print a line as each job is submitted, starts and ends"},
    {"echo", 1, "", "Print the events as they are in the log", "ISO_DATE"},
    {"allevents", 1, "", "Go on after all jobs have ended"},
    {"debug", 1},
});
constexpr Usage usage{"condor_wait", "[options] <log> [<cluster>[.<proc>]]", flags};

/// inotify says nothing of what another machine writes over NFS.
constexpr std::chrono::milliseconds longest_sleep{1000};

/// What the log has said so far of the jobs to wait for.
class Progress {
 public:
  Progress(const CommandLine& line, std::optional<JobPattern> wanted)
      : wanted_{wanted},
        enough_{static_cast<std::size_t>(line.number("num", 1).value_or(0))},
        echoes_{line.has("echo")},
        shows_status_{line.has("status")} {}

  /// Reads to the end of the log, or until -num is met.
  void catch_up(GrowingFile& log) {
    for (std::string bytes; !(bytes = log.read()).empty();) {
      reader_.feed(bytes);
      while (const auto record = reader_.next()) {
        take(*record);
        if (has_enough()) return;
      }
    }
  }

  bool has_enough() const { return enough_ > 0 && ended_ >= enough_; }
  bool are_all_done() const { return enough_ == 0 && unfinished_.empty(); }
  bool has_seen_jobs() const { return ended_ > 0 || !unfinished_.empty(); }
  std::size_t ended() const { return ended_; }

 private:
  void take(const eventlog::Record& record) {
    const JobId job = record.job;
    if (wanted_ && (job.set != wanted_->set || job.proc != wanted_->proc.value_or(job.proc))) return;
    if (echoes_) print_text(record.text + "...\n");
    switch (record.number) {
      case EventNumber::submitted: unfinished_.insert(unfinished_.end(), job); return show(job, "submitted");
      case EventNumber::executing:
        return show(job, fmt::format("executing on host {}", host_in(record.text)));
      case EventNumber::terminated:
      case EventNumber::aborted:
        unfinished_.erase(job);
        ++ended_;
        return show(job, record.number == EventNumber::aborted ? "aborted" : "completed");
      default: return;
    }
  }

  static std::string_view host_in(std::string_view text) {
    const std::string_view heading = text::trim(text.substr(0, text.find('\n')));
    return heading.substr(heading.rfind(' ') + 1);
  }

  void show(JobId job, std::string_view news) const {
    if (shows_status_) print_text(fmt::format("{}.0 {}\n", to_string(job), news));
  }

  std::optional<JobPattern> wanted_;
  std::size_t enough_;
  bool echoes_, shows_status_;
  eventlog::Reader reader_;
  std::set<JobId> unfinished_;
  std::size_t ended_ = 0;
};

/// Starts a personal pool's daemon again if it crashes: nothing else might, and the log would stand still for
/// ever. The log may be another scheduler's, so trouble with the pool is told once and never ends the wait.
class DaemonMinder {
 public:
  /// Readable when the daemon has gone; -1 if there is none to mind.
  int socket() {
    if (!pool_) attempt([&] { attach(); });
    return pool_ ? pool_->socket() : -1;
  }

  void revive() {
    attempt([&] { pool_->revive(); });
  }

 private:
  void attach() {
    client::Pool pool;
    if (pool.home().is_shared() && !pool.is_running()) throw client::PoolStopped{pool.home()};
    const bool exists = pool.home().has_store() || pool.home().is_member();
    if (!pool.home().is_shared() && !(may_start_ ? exists : pool.is_running())) return;
    pool.describe_node();
    pool_ = std::move(pool);
  }

  template <typename Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const std::exception& error) {
      pool_.reset();
      const std::string_view trouble = error.what();
      if (std::exchange(may_start_, false))
        fmt::print(stderr, "condor_wait: {}; still waiting\n", trouble.substr(0, trouble.find('\n')));
    }
  }

  std::optional<client::Pool> pool_;
  bool may_start_ = true;
};

/// Sleeps until the log may have grown.
class Sleeper {
 public:
  explicit Sleeper(std::string path) : path_{std::move(path)} {}

  void sleep(std::chrono::milliseconds longest) {
    // A user has only so many inotify instances. Without one, the timeout does the work.
    if (!changes_) changes_ = os::File{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    const int watch = ::inotify_add_watch(changes_.fd(), path_.c_str(), IN_MODIFY);
    if (std::exchange(watch_, watch) != watch) return;  // It may have grown before this watch began.

    std::array<pollfd, 2> sources{{{changes_.fd(), POLLIN, 0}, {minder_.socket(), POLLIN, 0}}};
    ::poll(sources.data(), sources.size(), static_cast<int>(longest.count()));
    if (sources[0].revents != 0) {
      std::array<char, 4096> events{};
      std::ignore = ::read(changes_.fd(), events.data(), events.size());
    }
    if (sources[1].revents != 0) minder_.revive();
  }

 private:
  std::string path_;
  os::File changes_;
  int watch_ = -1;
  DaemonMinder minder_;
};

/// HTCondor also takes `cluster.proc.node`.
JobPattern read_job(std::string_view word) {
  const auto job =
      parse_job_pattern(word.substr(0, std::ranges::count(word, '.') == 2 ? word.rfind('.') : word.size()));
  if (!job)
    throw UsageError{fmt::format("'{}' is not a job such as 12.0, or a cluster", text::printable(word))};
  return *job;
}

Clock::time_point deadline_of(const CommandLine& line) {
  constexpr std::int64_t century = std::int64_t{100} * 365 * 86400;
  return Clock::now() + std::chrono::seconds{std::min(line.number("wait").value_or(century), century)};
}

}  // namespace

int wait_for_log(std::span<const std::string_view> arguments) {
  const auto line = CommandLine::parse(usage, arguments);
  if (!line) return 0;
  const std::vector<std::string_view> operands = line->operands();
  if (operands.empty() || operands.size() > 2)
    throw UsageError{"name one log, and at most one job or cluster"};
  const bool goes_on = line->has("allevents");
  if (goes_on && line->has("num")) throw UsageError{"-allevents does not go with -num"};
  if (const Argument* echo = line->find("echo");
      echo && !echo->modifiers.empty() && !text::equal_ignoring_case(echo->modifiers, "ISO_DATE")) {
    throw UsageError{"-echo prints events as they are in the log, and cannot convert them"};
  }
  const Clock::time_point deadline = deadline_of(*line);
  Progress progress{*line, operands.size() == 2 ? std::optional{read_job(operands[1])} : std::nullopt};

  GrowingFile log{std::string{operands[0]}};
  Sleeper sleeper{log.path()};
  while (true) {
    progress.catch_up(log);
    if (progress.has_enough()) {
      print_text(
          fmt::format("Specifed number of jobs ({}) done.\n", progress.ended()));  // HTCondor's spelling.
      return 0;
    }
    if (progress.are_all_done() && !goes_on) {
      if (!progress.has_seen_jobs()) std::fputs("condor_wait: warning: the log has no such job\n", stderr);
      print_text("All jobs done.\n");
      return 0;
    }
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) {
      print_text("Time expired.\n");
      return 1;
    }
    term::flush_stdout();
    sleeper.sleep(std::min(left, longest_sleep));
  }
}

}  // namespace roost::condor
