#pragma once

#include <functional>
#include <optional>
#include <string>

#include "config/home.h"
#include "daemon/error_reply.h"
#include "loop/first_frame.h"
#include "protocol/client.pb.h"
#include "protocol/pipe.pb.h"

namespace roost::daemon {

/// Has roost-link take up an invitation, and makes the home a node of that pool. A failure changes nothing.
class Joining {
 public:
  /// With the member or an error. It may destroy this.
  using OnReply = std::function<void(protocol::Reply)>;

  /// Throws, with a message that is ready to print, if it cannot even begin. A machine that is `known_as` a
  /// name in this very pool keeps that and its runs. Any other disowns its runs. A personal pool joins as its
  /// account's, unless it names another `owner`.
  Joining(Loop& loop, const Home& home, int journal, const protocol::Join& request,
          const std::optional<std::string>& known_as, OnReply on_reply, const std::string& owner = {});

  /// Whether the error was the controller's own word, so that trying again is no use.
  bool is_refused() const { return is_refused_; }

 private:
  void conclude(const os::File& link, const std::string& frame);
  protocol::Reply settle(const protocol::LinkNews& news);

  const Home& home_;
  protocol::Joined joined_;
  bool changes_pools_, is_refused_ = false;
  OnReply on_reply_;
  std::optional<FirstFrame> news_;
};

/// These throw likewise.
std::string address_in(const protocol::Join& request);
std::string pin_in(const protocol::Join& request);

protocol::Reply reply_with(const protocol::Joined& joined);

}  // namespace roost::daemon
