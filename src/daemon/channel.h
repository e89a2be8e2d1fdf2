#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include <google/protobuf/message_lite.h>

#include "loop/loop.h"
#include "os/frames.h"

namespace roost::daemon {

/// Frames both ways on a socket. Sending never blocks.
class Channel {
 public:
  /// Returns false for a frame that makes no sense, which ends the channel.
  using OnFrame = std::function<bool(std::string)>;

  /// For an owner that does not trust the other side.
  struct Guard {
    /// Asked as a frame arrives, with the size that it claims and as much of it as has come. False ends the
    /// channel.
    std::function<bool(std::size_t, std::string_view)> admits = [](std::size_t size, std::string_view) {
      return size <= os::largest_frame;
    };
    /// All that had to wait has been sent.
    Callback on_drained = [] {};
  };

  /// `on_end` is the last callback, and the only one that may destroy the channel.
  Channel(Loop& loop, os::File socket, OnFrame on_frame, Callback on_end);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  void guard(Guard guard) { guard_ = std::move(guard); }

  void send(const google::protobuf::MessageLite& message);
  /// It goes with the next message that is sent, or at the next flush.
  void send_later(const google::protobuf::MessageLite& message);
  void flush();
  /// Tells the other side, once all is sent, that no more will come.
  void finish();

  /// What each direction's buffer holds. That for sending is emptied only when all of it has gone.
  std::size_t bytes_in() const { return unread_.size(); }
  std::size_t bytes_out() const { return unsent_.size(); }

 private:
  bool read();
  void await_frames();

  Descriptor socket_;
  OnFrame on_frame_;
  Callback on_end_;
  Guard guard_;
  std::string unread_, unsent_;
  std::size_t sent_ = 0;
  bool awaits_room_ = false, is_finishing_ = false;
};

}  // namespace roost::daemon
