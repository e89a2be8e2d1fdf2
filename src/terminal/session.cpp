#include "terminal/session.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include <fmt/core.h>

namespace roost::terminal {
namespace {

/// A client that has ended its line itself is dead, or has the next at hand.
constexpr Clock::duration time_to_change_lines = std::chrono::seconds{2};
/// A terminal's is small, since all of it has to be shown before Ctrl-C is seen to work.
constexpr std::size_t terminal_window = 64 << 10, pipe_window = 1 << 20;
/// No pipe holds more, so a process that the program has left behind cannot keep us reading.
constexpr std::size_t most_last_output = 1 << 20;
constexpr std::array outputs{Piece::OUTPUT, Piece::ERROR};

}  // namespace

Session::Session(Role role, std::vector<std::string> command, const Hello& hello)
    : child_{std::move(command), hello}, role_{role}, client_{hello.client()} {}

void Session::admit(os::File line, bool is_direct, const Hello& hello) {
  child_.resize(hello.size());
  if (!serves(hello.client())) {
    Note farewell;
    farewell.set_is_displaced(true);
    channel_.tell(std::move(farewell));
    channel_.flush();
    displaced_.insert(std::exchange(client_, hello.client()));
    if (child_.has_terminal()) channel_.shed_to(0);
    channel_.start_over();
    if (child_.has_terminal()) {
      Piece screen;
      screen.set_stream(Piece::OUTPUT);
      screen.set_data(scrollback_.replay());
      post(std::move(screen));
      // A full-screen program draws itself anew.
      exit_ ? post_exit() : child_.signal(SIGWINCH);
    }
  }
  channel_.attach(std::move(line));
  Note note;
  note.mutable_welcome()->set_has_terminal(child_.has_terminal());
  note.mutable_welcome()->set_is_jobs_own(is_jobs_own());
  note.mutable_welcome()->set_outlasts_client(outlasts_client());
  channel_.tell(std::move(note));
  channel_.open();
  client_has_left_ = false;
  line_was_direct_ = is_direct;
  content_at_ = Clock::now();
}

std::size_t Session::window() const { return child_.has_terminal() ? terminal_window : pipe_window; }

/// A terminal's client may be stuck behind a connection that has died unnoticed.
bool Session::may_have_lost_client() const {
  return !channel_.has_line() || (child_.has_terminal() && channel_.unconfirmed() > 0);
}

Clock::time_point Session::giving_up_at() const {
  return content_at_ + (line_was_direct_ && !channel_.has_line() ? time_to_change_lines : time_to_reconnect);
}

bool Session::is_client_given_up() const {
  return client_has_left_ || (may_have_lost_client() && Clock::now() >= giving_up_at());
}

bool Session::may_shed() const {
  return is_client_given_up() || (child_.has_terminal() && !channel_.has_line());
}

bool Session::is_over() const {
  if (!exit_) return !outlasts_client() && !channel_.has_line() && is_client_given_up();
  if (channel_.unconfirmed() == 0 || is_client_given_up()) return true;
  // A client that comes back finds the job's end in its record, and misses only output on a pipe.
  const bool has_output_to_keep = !child_.has_terminal() && channel_.unconfirmed() > 1;
  return !channel_.has_line() && (run_is_ending_ || (is_jobs_own() && !has_output_to_keep));
}

void Session::watch(std::vector<pollfd>& watched) const {
  watched.push_back(channel_.interest());
  if (channel_.arrived() != nullptr) watched.push_back({child_.stream(Piece::INPUT).fd(), POLLOUT});
  if (exit_ || (channel_.backlog() >= window() && !may_shed())) return;
  for (const Piece::Stream stream : outputs) watched.push_back({child_.stream(stream).fd(), POLLIN});
}

Clock::time_point Session::deadline() const {
  return may_have_lost_client() && !is_client_given_up() ? giving_up_at() : never;
}

bool Session::work() {
  const std::size_t backlog = channel_.backlog();
  const bool had_line = channel_.has_line();
  for (const Note& note : channel_.receive()) obey(note);
  if (had_line && (!channel_.has_line() || channel_.backlog() < backlog)) content_at_ = Clock::now();

  bool was_used = write_input();
  // A forgotten monitor draws on its terminal for ever. What goes down a pipe is wanted by its reader.
  const bool is_output_wanted = !child_.has_terminal() && channel_.has_line();
  for (const Piece::Stream stream : outputs) {
    if (!exit_ && (channel_.backlog() < window() || may_shed()))
      was_used |= read_output(stream) > 0 && is_output_wanted;
  }
  if (may_shed()) channel_.shed_to(window() + largest_piece);
  channel_.flush();
  return was_used;
}

void Session::obey(const Note& note) {
  if (note.has_size()) child_.resize(note.size());
  if (note.has_signal() && !exit_) child_.signal(note.signal());
  if (note.has_unread() && !child_.has_terminal() && Piece::Stream_IsValid(note.unread()))
    child_.stream(note.unread()).close();
  if (note.has_leaves()) {
    client_has_left_ = true;
    write_input();
    channel_.flush();
    channel_.close();
  }
}

bool Session::write_input() {
  os::File& input = child_.stream(Piece::INPUT);
  const bool has_any = channel_.arrived() != nullptr;
  for (Piece* piece = channel_.arrived(); piece != nullptr; piece = channel_.arrived()) {
    std::string& data = *piece->mutable_data();
    const ssize_t count = input && !data.empty() ? ::write(input.fd(), data.data(), data.size()) : 0;
    if (count < 0 && errno == EAGAIN) return false;
    if (count > 0 && !data.erase(0, count).empty()) return true;
    // A program need not read all of its input. A terminal's has no end, since another client may come.
    if (count <= 0 && !child_.has_terminal()) input.close();
    channel_.confirm_arrived();
  }
  return has_any;
}

std::size_t Session::read_output(Piece::Stream stream) {
  os::File& source = child_.stream(stream);
  if (!source) return 0;
  std::array<char, largest_piece> buffer;
  const ssize_t count = ::read(source.fd(), buffer.data(), buffer.size());
  if (count == 0 || (count < 0 && errno != EAGAIN)) source.close();
  if (count <= 0) return 0;
  post_output(stream, {buffer.data(), static_cast<std::size_t>(count)});
  return count;
}

void Session::post_output(Piece::Stream stream, std::string_view data) {
  if (child_.has_terminal()) scrollback_.add(data);
  Piece piece;
  piece.set_stream(stream);
  piece.set_data(std::string{data});
  post(std::move(piece));
}

void Session::post(Piece piece) {
  if (channel_.has_line() && channel_.backlog() == 0) content_at_ = Clock::now();
  channel_.post(std::move(piece));
}

void Session::announce(std::string_view text) {
  if (exit_) return;
  if (child_.has_terminal()) {
    post_output(Piece::OUTPUT, fmt::format("\r\n\aroost: {}\r\n", text));
  } else {
    post_output(Piece::ERROR, fmt::format("roost: {}\n", text));
  }
}

void Session::hang_up() {
  run_is_ending_ = true;
  if (!exit_) child_.hang_up();
}

void Session::note_exit(launch::Exit exit, bool run_is_ending) {
  for (const Piece::Stream stream : outputs) {
    for (std::size_t total = 0, count = 1; count > 0 && total < most_last_output; total += count)
      count = read_output(stream);
  }
  exit_ = std::move(exit);
  run_is_ending_ = run_is_ending;
  post_exit();
}

void Session::post_exit() {
  Piece last;
  *last.mutable_exit() = exit_.value();
  last.set_run_is_ending(run_is_ending_);
  post(std::move(last));
}

void turn_away(const os::File& line, const Note& why) {
  const std::string frame = os::make_frame(why.SerializeAsString());
  ::send(line.fd(), frame.data(), frame.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace roost::terminal
