#include "engines/shell.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <stdexcept>
#include <vector>

#include <fmt/core.h>

#include "os/child.h"
#include "os/error.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::engines {
namespace {

constexpr std::size_t most_output = std::size_t{128} << 20, most_grumbles = 65536;

/// A shell of ours stays behind to hold the lock, which the prefix does not get: ssh and sudo would close it,
/// and a connection that lingers for reuse would keep it for too long.
std::vector<std::string> command_of(const protocol::Route& route) {
  std::vector<std::string> command{"/bin/sh", "-c", R"("$@" 3>&-; exit)", "sh"};
  command.insert(command.end(), route.prefix().begin(), route.prefix().end());
  command.emplace_back(route.prefix().empty() ? "/bin/sh" : "sh");
  return command;
}

/// Closes the file at its end.
void read_some(os::File& file, std::string& into) {
  std::array<char, 65536> chunk;
  const ssize_t count = os::uninterrupted([&] { return ::read(file.fd(), chunk.data(), chunk.size()); });
  if (count > 0) {
    into.append(chunk.data(), count);
  } else {
    file.close();
  }
}

bool becomes_readable(const os::File& file, std::chrono::milliseconds within) {
  pollfd wanted{file.fd(), POLLIN};
  return file && ::poll(&wanted, 1, static_cast<int>(within.count())) > 0;
}

}  // namespace

std::string end_of(std::string_view messages) {
  constexpr std::size_t most_bytes = 2000, most_lines = 8;
  messages.remove_prefix(messages.size() - std::min(messages.size(), most_bytes));
  std::vector<std::string_view> lines = text::split(messages, "\r\n");
  if (lines.size() > most_lines) lines.erase(lines.begin(), lines.end() - most_lines);
  return text::join(lines, "\n");
}

std::string Outcome::complaint(std::string_view what) const {
  // HTCondor follows an error with paragraphs of general advice.
  const std::string_view said = text::trim(errors).empty() ? output : errors;
  const std::string words = end_of(said.substr(0, said.find("\nExtra Info:")));
  return words.empty() ? fmt::format("{} failed with exit status {}", what, status) : words;
}

const std::string& Outcome::or_throw(std::string_view what) const {
  if (status != 0) throw std::runtime_error{complaint(what)};
  return output;
}

Shell::Shell(const protocol::Route& route, Limits limits, int lock)
    : name_{route.prefix().empty() ? "the shell for the cluster's commands"
                                   : fmt::format("`{}`", as_arguments(route.prefix()).substr(1))},
      mark_{fmt::format("roost-mark-{:x}", Clock::now().time_since_epoch().count())},
      patience_{limits.silence},
      deadline_{Clock::now() + limits.in_all} {
  std::signal(SIGPIPE, [](int) {});  // Children would inherit SIG_IGN.
  os::Pipe input = os::make_pipe(), output = os::make_pipe(), errors = os::make_pipe();
  os::check(::fcntl(input.write_end.fd(), F_SETFL, O_NONBLOCK), "fcntl");
  group_ = os::spawn(command_of(route),
                     {.input = input.read_end.fd(),
                      .output = output.write_end.fd(),
                      .error = errors.write_end.fd(),
                      .third = lock,
                      .environment = std::vector(route.environment().begin(), route.environment().end()),
                      .leads_group = true});
  input_ = std::move(input.write_end);
  output_ = std::move(output.read_end);
  errors_ = std::move(errors.read_end);
}

Shell::~Shell() {
  input_.close();
  // An orderly end lets the prefix clean up.
  if (!failure_.empty() || !becomes_readable(output_, std::chrono::seconds{2})) ::kill(-group_, SIGKILL);
}

void Shell::prepare(std::string_view script) {
  exchange(fmt::format("{}\n{}\n", script, print_mark()));  // What precedes the mark may be a login's banner.
  grumbles_.clear();
}

Outcome Shell::run(std::string_view script, std::string_view input) {
  // The input follows only once the shell has read the whole command, since it may read ahead. It must never
  // be taken for more commands, so all of it is read whatever the script does, or else the shell ends.
  // Debian 12's dash ignores a redirection of the subshell here, hence the `exec`.
  const std::string fed =
      input.empty()
          ? fmt::format("( exec </dev/null; {}\n)", script)
          : fmt::format(
                "{{ {} >&3; head -c {} || kill -9 $$; }} | {{ ( {}\n); s=$?; cat >/dev/null; exit $s; }}",
                print_mark(), input.size(), script);
  std::string command = fmt::format(
      "{{ roost_errors=$( {{ {}; }} 2>&1 >&3 ); }} 3>&1; roost_status=$?; {}; "
      "printf '%s %s' $roost_status \"$roost_errors\"; {}\n",
      fed, print_mark(), print_mark());
  Outcome outcome{.output = exchange(command)};
  if (!input.empty()) outcome.output = exchange(input);

  const std::string ending = exchange({});
  const std::size_t blank = ending.find(' ');
  const auto status = text::to_number<int>(ending.substr(0, blank));
  if (!status) give_up("has garbled its answer");
  outcome.status = *status;
  outcome.errors = ending.substr(blank + 1);
  return outcome;
}

std::string Shell::print_mark() const { return fmt::format("printf '\\n%s\\n' {}", mark_); }

std::string Shell::exchange(std::string_view bytes) {
  if (!failure_.empty()) throw std::runtime_error{failure_};
  const std::string line = fmt::format("\n{}\n", mark_);
  std::size_t end = heard_.find(line);
  while (end == std::string::npos) {
    const std::size_t searched = heard_.size() - std::min(heard_.size(), line.size());
    await_progress(bytes);
    end = heard_.find(line, searched);
  }
  std::string output = heard_.substr(0, end);
  heard_.erase(0, end + line.size());
  return output;
}

void Shell::await_progress(std::string_view& unsent) {
  using std::chrono::milliseconds;
  if (!output_) {
    while (grumbles_.size() < most_grumbles && becomes_readable(errors_, milliseconds{200}))
      read_some(errors_, grumbles_);
    give_up(grumbles_.empty() ? "has ended without running the cluster's commands" : "has failed");
  }
  if (heard_.size() > most_output) give_up("prints without end");
  if (grumbles_.size() > most_grumbles) grumbles_.erase(0, most_grumbles / 2);
  const auto left = std::chrono::ceil<milliseconds>(deadline_ - Clock::now());
  if (left.count() <= 0) give_up("has taken too long");

  std::array<pollfd, 3> files{
      {{unsent.empty() ? -1 : input_.fd(), POLLOUT}, {output_.fd(), POLLIN}, {errors_.fd(), POLLIN}}};
  const int timeout = static_cast<int>(std::min<milliseconds>(patience_, left).count());
  const int ready = os::uninterrupted([&] { return ::poll(files.data(), files.size(), timeout); });
  if (os::check(ready, "poll") == 0 && left >= patience_)
    give_up(fmt::format("has given no answer for {}", text::format_duration(patience_)));

  if (files[0].revents != 0) {
    const ssize_t count = ::write(input_.fd(), unsent.data(), unsent.size());
    if (count >= 0) unsent.remove_prefix(count);
    if (count < 0 && errno == EPIPE) unsent = {};
  }
  if (files[1].revents != 0) read_some(output_, heard_);
  if (files[2].revents != 0) read_some(errors_, grumbles_);
}

void Shell::give_up(std::string_view what_happened) {
  const std::string words = end_of(grumbles_);
  failure_ = fmt::format("{} {}{}{}", name_, what_happened, words.empty() ? "" : ": ", words);
  throw std::runtime_error{failure_};
}

}  // namespace roost::engines
