#include "interactive/attach.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <random>
#include <system_error>
#include <thread>

#include <fmt/core.h>

#include "interactive/local_terminal.h"
#include "interactive/scout.h"
#include "os/environment.h"
#include "os/exit_status.h"
#include "terminal/channel.h"
#include "text/printable.h"

namespace roost::interactive {
namespace {

using namespace std::chrono_literals;
using terminal::Clock;
using terminal::Finding;
using terminal::never;
using terminal::Note;
using terminal::Piece;
using Kind = Outcome::Kind;

constexpr std::size_t input_window = 1 << 20;
constexpr Clock::duration first_pause = 10ms, longest_pause = 1s;
/// A line that owes us an answer for this long is looked into. A shorter gap is not worth a word.
constexpr Clock::duration longest_silence = 3s, hiccup = 2s, longest_first_call = 10s;
/// Each takes about a second. So many mean that the server cannot start.
constexpr int most_unanswered_calls = 20;
/// For the controller to hear why a run is being stopped, and for the server to hear that we leave.
constexpr Clock::duration time_for_news = 5s, time_for_farewell = 1s;

constexpr const char* no_answer = "does not answer; still trying";

terminal::Hello hello_for(const Attachment& attachment) {
  terminal::Hello hello;
  std::random_device random;
  hello.set_client(fmt::format("{:x}.{:x}", random(), random()));
  hello.set_wants_new(attachment.wants_new);
  hello.mutable_command()->Assign(attachment.command.begin(), attachment.command.end());
  hello.set_wants_terminal(attachment.wants_terminal);
  hello.set_erase_key(LocalTerminal::erase_key());
  if (attachment.wants_terminal) hello.add_environment(fmt::format("TERM={}", os::variable("TERM", "dumb")));
  for (const std::string& entry : attachment.environment) hello.add_environment(entry);
  return hello;
}

Outcome outcome_of(const Finding& over, bool is_jobs_own) {
  if (is_jobs_own && over.has_exit()) return {Kind::exited, over.exit()};
  return {.kind = Kind::run_ended, .why = over.why()};
}

int descriptor_for(const Piece& piece) {
  return piece.stream() == Piece::ERROR ? STDERR_FILENO : STDOUT_FILENO;
}

bool is_writable(int fd) {
  pollfd wanted{fd, POLLOUT};
  return ::poll(&wanted, 1, 0) > 0;
}

class Client {
 public:
  Client(client::Pool& pool, const Target& target, const Attachment& attachment)
      : pool_{pool},
        target_{target},
        attachment_{attachment},
        hello_{hello_for(attachment)},
        reads_input_{attachment.passes_input} {
    if (!reads_input_) post_input({});
  }

  Outcome run() {
    while (!outcome_) turn();
    if (outcome_->kind == Kind::detached || outcome_->kind == Kind::exited) say_farewell();
    terminal_.give_back();
    if (outcome_->kind != Kind::exited || run_is_ending_) terminal_.end_line();
    if (write_error_ != 0)
      throw std::system_error{write_error_, std::generic_category(), "cannot write the job's output"};
    if (outcome_->kind == Kind::exited && (may_lack_output_ || channel_.has_missed_pieces()) &&
        !has_terminal())
      throw std::runtime_error{"the connection was lost for too long, and some output may be missing"};
    return *outcome_;
  }

  bool is_jobs_own() const { return welcome_ && welcome_->is_jobs_own(); }
  bool run_is_ending() const { return run_is_ending_; }

 private:
  bool has_terminal() const { return welcome_ && welcome_->has_terminal(); }

  void turn() {
    keep_a_line();
    const bool wants_input = welcome_ && reads_input_ && channel_.backlog() < input_window;
    const Piece* output = channel_.arrived();
    enum { input, scout, daemon };
    std::vector<pollfd> watched{{wants_input ? STDIN_FILENO : -1, POLLIN},
                                {scout_ ? scout_->fd() : -1, POLLIN},
                                {pool_.socket(), POLLIN},
                                {output != nullptr ? descriptor_for(*output) : -1, POLLOUT},
                                {signals_.fd(), POLLIN},
                                channel_.interest()};
    terminal::await(watched, scout_ ? scout_is_late_at_ : next_look());

    for (auto signal = signals_.next(); signal && !outcome_; signal = signals_.next()) take_signal(*signal);
    if (outcome_) return;
    for (const Note& note : channel_.receive()) take_note(note);
    note_health();
    if (watched[input].revents != 0 && !outcome_) read_input();
    write_output();
    if (watched[scout].revents != 0 && !outcome_) take_report();
    if (watched[daemon].revents != 0 && !outcome_) revive_daemon();
    channel_.flush();
  }

  // Keeping a line.

  void keep_a_line() {
    const Clock::time_point now = Clock::now();
    if (scout_ && now >= scout_is_late_at_) {
      scout_is_late_at_ = never;
      if (!is_in_touch() && complaint_.empty()) complain(no_answer, now - longest_silence);
    }
    if (scout_ || now < next_look()) return;
    scout_.emplace(target_);
    scout_is_late_at_ = now + (welcome_ ? longest_silence : longest_first_call);
  }

  Clock::time_point next_look() const {
    if (end_) return never;
    if (!channel_.has_line()) return not_before_;
    const auto since = channel_.unanswered_since();
    return since ? std::max(*since + longest_silence, not_before_) : never;
  }

  bool is_in_touch() const {
    const Clock::time_point now = Clock::now();
    return channel_.has_line() && is_welcome_ &&
           now < channel_.unanswered_since().value_or(now) + longest_silence;
  }

  /// A personal pool's daemon that has crashed is started again. The session needs none until its line
  /// breaks.
  void revive_daemon() {
    try {
      pool_.revive();
    } catch (const std::runtime_error&) {
      pool_.only_watch();  // Or the end of the session would start a pool that was stopped.
    }
  }

  void take_report() {
    Scout::Report report = scout_->report();
    scout_.reset();
    not_before_ = Clock::now() + pause_;
    pause_ = std::min(2 * pause_, longest_pause);
    if (channel_.has_line() && !channel_.unanswered_since()) return;  // It has come back to life.

    const Finding& finding = report.finding;
    switch (finding.standing()) {
      case Finding::RUNNING: return greet(std::move(report.line));
      case Finding::OVER: return take_end(finding);
      case Finding::REFUSED: throw std::runtime_error{finding.why()};
      case Finding::SUSPENDED: return complain("is suspended; waiting for it");
      case Finding::STARTING: return;
      default: return complain(fmt::format("is out of reach: {}; still trying", finding.why()));
    }
  }

  void take_end(const Finding& over) {
    end_ = outcome_of(over, is_jobs_own());
    // The server may have missed us sooner than we missed it.
    may_lack_output_ = troubled_since_ && Clock::now() - *troubled_since_ > terminal::time_to_reconnect / 2;
    write_output();
  }

  void greet(os::File line) {
    if (channel_.has_line() && !is_welcome_) complain(no_answer);
    if (!welcome_ && ++unanswered_calls_ > most_unanswered_calls) {
      throw std::runtime_error{fmt::format(
          "no shell starts in job {}. It may be at its limit of processes, or have deleted its folders",
          to_string(target_.job))};
    }
    hello_.set_resumes(welcome_.has_value());
    *hello_.mutable_size() = LocalTerminal::size();
    is_welcome_ = false;
    channel_.attach(std::move(line), os::make_frame(hello_.SerializeAsString()));
  }

  void take_note(const Note& note) {
    if (note.has_refusal()) throw std::runtime_error{text::printable(note.refusal())};
    if (note.has_is_displaced()) end_ = {Kind::displaced};
    if (!note.has_welcome()) return;
    if (!welcome_ && note.welcome().has_terminal()) terminal_.lend(reads_input_);
    welcome_ = note.welcome();
    is_welcome_ = true;
    channel_.open();
    // Either may have been lost with a line.
    tell_size();
    for (const Piece::Stream stream : unread_) tell_unread(stream);
  }

  void note_health() {
    if (!channel_.has_line() || !is_welcome_ || channel_.unanswered_since()) return;
    if (!std::exchange(complaint_, {}).empty()) say("is back");
    troubled_since_.reset();
    pause_ = first_pause;
  }

  void complain(const std::string& complaint, Clock::time_point since = Clock::now()) {
    if (!troubled_since_)
      troubled_since_ =
          channel_.unanswered_since() && channel_.has_line() ? *channel_.unanswered_since() : since;
    // Only the kind of trouble is news, since its details come and go.
    const std::string kind = complaint.substr(0, complaint.find(':'));
    if (Clock::now() < *troubled_since_ + hiccup || std::exchange(complaint_, kind) == kind) return;
    const std::string keys =
        terminal_.has_lent_keys() ? fmt::format("Enter and type {}", detach_keys) : "Ctrl-C.";
    say(fmt::format("{}. To leave, press {}", complaint, keys));
  }

  void say(std::string_view news) {
    terminal_.say(fmt::format("{}: job {} {}", attachment_.program, to_string(target_.job), news));
  }

  // Signals.

  void take_signal(int signal) {
    switch (signal) {
      case SIGPIPE: return;
      case SIGWINCH: return tell_size();
      case SIGTSTP: return terminal_.suspend();
      case SIGCONT: return resume();
      case SIGHUP:
      case SIGALRM: return detach(signal);
      default: break;
    }
    // On a terminal, SIGTERM comes from a logout or the like, which the session is there to survive.
    if (!is_in_touch() || channel_.has_exit_arrived() || (signal == SIGTERM && has_terminal()))
      return detach(signal);
    tell_signal(signal);
  }

  void resume() {
    terminal_.resume();
    tell_size();
    if (has_terminal()) tell_signal(SIGWINCH);  // A full-screen program draws itself anew.
  }

  void tell_signal(int signal) {
    Note note;
    note.set_signal(signal);
    if (is_welcome_) channel_.tell(std::move(note));
  }

  void tell_size() {
    if (!has_terminal() || !is_welcome_) return;
    Note note;
    *note.mutable_size() = LocalTerminal::size();
    channel_.tell(std::move(note));
  }

  void detach(int signal) {
    outcome_ = {.kind = Kind::detached, .can_return = welcome_ && welcome_->outlasts_client()};
    if (signal != 0) outcome_->exit.set_signal(signal);
  }

  /// The server ends the line when it has heard.
  void say_farewell() {
    if (!is_in_touch()) return;
    channel_.flush();
    Note note;
    note.set_leaves(true);
    channel_.tell(std::move(note));
    for (const auto deadline = Clock::now() + time_for_farewell;
         channel_.has_line() && Clock::now() < deadline;) {
      channel_.flush();
      std::vector<pollfd> watched{channel_.interest()};
      terminal::await(watched, deadline);
      channel_.receive();
    }
  }

  // The streams.

  void read_input() {
    std::array<char, terminal::largest_piece> buffer;
    const ssize_t count = ::read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) return;
    if (count <= 0) {
      reads_input_ = false;
      return terminal_.has_lent_keys() ? detach(SIGHUP) : post_input({});
    }
    std::string input(buffer.data(), count);
    if (terminal_.has_lent_keys()) input = detach_keys_.filter(input);
    if (!input.empty()) post_input(std::move(input));
    if (detach_keys_.were_typed()) detach(0);
  }

  void post_input(std::string data) {
    Piece piece;
    piece.set_data(std::move(data));
    channel_.post(std::move(piece));
  }

  /// Our descriptors are shared with other programs, so they must go on blocking. A pipe that polls as
  /// writable takes PIPE_BUF.
  void write_output() {
    for (Piece* piece = channel_.arrived(); piece != nullptr; piece = channel_.arrived()) {
      if (piece->has_exit()) {
        run_is_ending_ = piece->run_is_ending();
        end_ = {Kind::exited, piece->exit()};
      }
      std::string& data = *piece->mutable_data();
      while (!data.empty() && !unread_.contains(piece->stream())) {
        const int fd = descriptor_for(*piece);
        if (outcome_ || !is_writable(fd)) return;
        const ssize_t count = ::write(fd, data.data(), std::min<std::size_t>(data.size(), PIPE_BUF));
        if (count < 0) return take_write_error(piece->stream());
        terminal_.follow(std::string_view{data}.substr(0, count));
        data.erase(0, count);
      }
      channel_.confirm_arrived();
    }
    if (!outcome_) outcome_ = end_;
  }

  void take_write_error(Piece::Stream stream) {
    if (errno == EINTR || errno == EAGAIN) return;
    // As on a full disk. The program must hear of that too, or it would go on with nobody to end it.
    if (errno != EPIPE && errno != EIO) write_error_ = errno;
    if (errno == EIO || has_terminal()) return detach(errno == EIO ? SIGHUP : SIGPIPE);
    unread_.insert(stream);
    tell_unread(stream);
  }

  void tell_unread(Piece::Stream stream) {
    Note note;
    note.set_unread(stream);
    if (is_welcome_) channel_.tell(std::move(note));
  }

  client::Pool& pool_;
  const Target& target_;
  const Attachment& attachment_;
  terminal::Hello hello_;
  /// Before the terminal, so that no signal can end us until that has been given back.
  CaughtSignals signals_{SIGHUP,  SIGINT,  SIGQUIT,  SIGTERM, SIGUSR1, SIGUSR2,
                         SIGALRM, SIGPIPE, SIGWINCH, SIGTSTP, SIGCONT};
  LocalTerminal terminal_;
  DetachKeys detach_keys_;
  bool reads_input_;
  std::set<Piece::Stream> unread_;
  int write_error_ = 0;

  terminal::Channel channel_;
  std::optional<terminal::Welcome> welcome_;
  /// On the present line.
  bool is_welcome_ = false;
  std::optional<Scout> scout_;
  Clock::time_point not_before_, scout_is_late_at_ = never;
  Clock::duration pause_ = first_pause;
  int unanswered_calls_ = 0;
  std::optional<Clock::time_point> troubled_since_;
  std::string complaint_;

  /// The first becomes the second when the output that came before it has been written.
  std::optional<Outcome> end_, outcome_;
  bool run_is_ending_ = false, may_lack_output_ = false;
};

/// The program may have died of what was done to its job, which is what the user needs to hear.
std::optional<Outcome> cause_of_exit(const Target& target, bool is_jobs_own) {
  const Clock::time_point deadline = Clock::now() + time_for_news;
  for (Clock::duration pause = first_pause; Clock::now() < deadline;
       pause = std::min(2 * pause, longest_pause)) {
    const Finding finding = look_at(target);
    if (finding.standing() == Finding::OVER) return outcome_of(finding, is_jobs_own);
    if (finding.standing() == Finding::OUT_OF_REACH) break;
    std::this_thread::sleep_for(pause);
  }
  return std::nullopt;
}

}  // namespace

bool Attachment::is_at_a_terminal() { return ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0; }

int Outcome::status() const {
  constexpr int own_trouble = 255;
  if (kind == Kind::run_ended) return own_trouble;
  return exit.has_signal() ? os::killed_by_signal + exit.signal() : exit.code();
}

Outcome attach(client::Pool& pool, JobId job, const Attachment& attachment) {
  const Target target = find_target(pool, job, attachment.rank);
  std::optional<Client> client{std::in_place, pool, target, attachment};
  Outcome outcome = client->run();
  const bool is_jobs_own = client->is_jobs_own(), run_is_ending = client->run_is_ending();
  client.reset();
  if (outcome.kind != Kind::exited || !(run_is_ending || (is_jobs_own && outcome.exit.has_signal())))
    return outcome;
  if (run_is_ending) outcome = {.kind = Kind::run_ended, .why = "has been told to stop"};
  return cause_of_exit(target, is_jobs_own).value_or(outcome);
}

}  // namespace roost::interactive
