#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include <google/protobuf/message_lite.h>

#include "daemon/loop.h"
#include "os/frames.h"

namespace roost::daemon {

/// Frames both ways on a socket. Sending never blocks.
class Channel {
 public:
  /// Returns false for a frame that makes no sense, which ends the channel.
  using OnFrame = std::function<bool(const std::string&)>;

  /// `on_end` is the last callback, and the only one that may destroy the channel.
  Channel(Loop& loop, os::File socket, OnFrame on_frame, Callback on_end);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  void send(const google::protobuf::MessageLite& message);
  /// Tells the other side, once all is sent, that no more will come.
  void finish();

 private:
  bool read();
  void await_frames();
  void flush();

  Descriptor socket_;
  OnFrame on_frame_;
  Callback on_end_;
  os::FrameReader reader_;
  std::string unsent_;
  std::size_t sent_ = 0;
  bool is_finishing_ = false;
};

}  // namespace roost::daemon
