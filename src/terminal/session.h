#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "terminal/channel.h"
#include "terminal/child.h"
#include "terminal/screen.h"

namespace roost::terminal {

/// A program, and the one client at a time that is joined to it.
///
/// A client that is slow holds the program up. Without one, the program goes on and the latest output is
/// kept: on a terminal at once, and with pipes, where every byte counts, after time to reconnect.
class Session {
 public:
  /// Only one that a later client can ask for outlasts its present one.
  enum class Role { jobs_own, shell_to_return_to, for_one_client };
  Session(Role role, std::vector<std::string> command, const Hello& hello);

  /// Any other client is displaced.
  void admit(os::File line, bool is_direct, const Hello& hello);
  bool serves(const std::string& client) const { return client == client_; }
  bool has_displaced(const std::string& client) const { return displaced_.contains(client); }
  bool is_jobs_own() const { return role_ == Role::jobs_own; }
  bool is_left() const { return outlasts_client() && !channel_.has_line() && !exit_; }

  void watch(std::vector<pollfd>& watched) const;
  Clock::time_point deadline() const;
  /// Does all that needs no waiting. Returns whether somebody has used the session.
  bool work();

  /// Shows a line of our own.
  void announce(std::string_view text);
  void hang_up();
  pid_t pid() const { return child_.pid(); }
  void note_exit(launch::Exit exit, bool run_is_ending);
  const std::optional<launch::Exit>& exit() const { return exit_; }
  /// Whether nobody is left to hear any more of it.
  bool is_over() const;

 private:
  bool outlasts_client() const { return role_ != Role::for_one_client; }
  void obey(const Note& note);
  bool write_input();
  std::size_t read_output(Piece::Stream stream);
  void post_output(Piece::Stream stream, std::string_view data);
  void post_exit();
  void post(Piece piece);
  bool may_have_lost_client() const;
  std::size_t window() const;
  Clock::time_point giving_up_at() const;
  bool is_client_given_up() const;
  bool may_shed() const;

  Child child_;
  Role role_;
  Scrollback scrollback_;
  std::optional<launch::Exit> exit_;
  bool run_is_ending_ = false;

  Channel channel_;
  std::string client_;
  std::set<std::string> displaced_;
  bool client_has_left_ = false, line_was_direct_ = false;
  /// When it last owed us nothing, or took some output.
  Clock::time_point content_at_ = Clock::now();
};

/// In place of a Welcome. Does nothing if the client has gone.
void turn_away(const os::File& line, const Note& why);

}  // namespace roost::terminal
