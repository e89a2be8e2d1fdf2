#pragma once

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "os/file.h"
#include "os/frames.h"
#include "terminal/terminal.pb.h"

namespace roost::terminal {

using Clock = std::chrono::steady_clock;
inline constexpr Clock::time_point never = Clock::time_point::max();

inline constexpr std::size_t largest_piece = 64 << 10;
/// For so long a server keeps all that a missing client has yet to get from pipes.
inline constexpr Clock::duration time_to_reconnect = std::chrono::minutes{2};

/// Returns also when a signal is handled.
void await(std::vector<pollfd>& watched, Clock::time_point deadline);

/// One end of a session, over one line after another. A piece is kept until the other side has written it
/// out, so it arrives once whatever lines break. Nothing here blocks.
class Channel {
 public:
  /// Takes the place of any earlier line. No piece follows the greeting before `open`.
  void attach(os::File line, std::string greeting = {});
  void open() { is_open_ = true; }
  void close() { line_.close(); }
  bool has_line() const { return static_cast<bool>(line_); }
  /// For another peer, which counts from 0. It gets the pieces that the last one has not confirmed.
  void start_over();

  pollfd interest() const;
  /// Reads the line, and returns the notes that are no pieces.
  std::vector<Note> receive();
  void flush();

  void post(Piece piece);
  /// It is lost with the present line.
  void tell(Note note);
  /// Since when the other side has owed us a sign of life.
  std::optional<Clock::time_point> unanswered_since() const { return unanswered_since_; }

  /// The memory that unconfirmed pieces take. Whoever posts must bound it.
  std::size_t backlog() const { return backlog_; }
  std::size_t unconfirmed() const { return unconfirmed_.size(); }
  /// Gives up the oldest pieces until the backlog is no more than this.
  void shed_to(std::size_t backlog);

  /// The piece that is to be written out next, if any.
  Piece* arrived() { return arrived_.empty() ? nullptr : &arrived_.front(); }
  const Piece* arrived() const { return arrived_.empty() ? nullptr : &arrived_.front(); }
  void confirm_arrived();
  bool has_exit_arrived() const { return !arrived_.empty() && arrived_.back().has_exit(); }
  /// Whether the other side has shed any.
  bool has_missed_pieces() const { return has_missed_pieces_; }

 private:
  void forget_oldest();
  void add_frame(Note note);

  std::deque<Piece> unconfirmed_, arrived_;
  std::size_t backlog_ = 0;
  std::uint64_t posted_ = 0, expected_ = 0, taken_ = 0;
  bool has_missed_pieces_ = false;

  // Of the present line.
  os::File line_;
  os::FrameReader incoming_;
  std::string outgoing_;
  std::uint64_t next_to_send_ = 0;
  bool is_open_ = false, owes_answer_ = false;
  std::optional<Clock::time_point> unanswered_since_;
};

}  // namespace roost::terminal
