#pragma once

#include <poll.h>

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "os/file.h"
#include "os/frames.h"
#include "ranks/session.pb.h"

namespace roost::ranks {

/// One side of a session: carries streams to and from the other side, over one line after another. Whatever
/// a line's end cuts off is sent again on the next, so each byte arrives once.
class Relay {
 public:
  void send_from(Piece::Stream stream, os::File source) { sources_.at(stream) = std::move(source); }
  void deliver_to(Piece::Stream stream, os::File sink) { sinks_.at(stream) = std::move(sink); }
  /// Sends the status once every source has ended.
  void end_with(int status);

  enum class Opener { we, they };
  /// Takes the place of any earlier line. Nothing is sent on it until the opener has.
  void attach(os::File line, Opener opener);
  bool has_line() const { return static_cast<bool>(line_); }

  /// Adds what to wait for. Each that poll finds ready goes to `act`, which throws call::Refused if the other
  /// side refuses.
  void watch(std::vector<pollfd>& watched) const;
  void act(const pollfd& ready);

  /// The other side's, once all that came before it has been written out.
  std::optional<int> status() const { return their_status_; }
  /// Whether the other side has taken our status.
  bool is_over() const { return has_sent_status_ && unconfirmed_.empty(); }

 private:
  void read_source(Piece::Stream stream);
  void send(Piece piece);
  void send_status_if_due();
  void read_line();
  void take(Note note);
  void deliver();
  void write_line();

  std::array<os::File, Piece::Stream_ARRAYSIZE> sources_, sinks_;
  std::optional<int> our_status_, their_status_;
  bool has_sent_status_ = false;

  std::deque<Piece> unconfirmed_, undelivered_;
  std::size_t unconfirmed_bytes_ = 0;
  std::uint64_t made_ = 0, taken_ = 0;

  // Of the present line.
  os::File line_;
  os::FrameReader incoming_;
  std::string outgoing_;
  bool is_open_ = false;
  std::uint64_t next_to_send_ = 0;
  std::optional<std::uint64_t> confirmed_;
};

/// In place of a session. It does nothing if the other side has gone.
void refuse(const os::File& line, const std::string& why);

}  // namespace roost::ranks
