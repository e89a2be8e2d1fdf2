#pragma once

#include <functional>
#include <optional>
#include <string>

#include "config/home.h"
#include "daemon/link_process.h"
#include "loop/first_frame.h"
#include "protocol/pipe.pb.h"

namespace roost::member {

/// Keeps a `roost-link dial` running, through which pipes reach the controller.
class Uplink {
 public:
  /// `on_news` comes when roost-link has begun to listen at `socket`, and when it has failed.
  Uplink(Loop& loop, const Home& home, std::string socket, int journal, Callback on_news);

  /// Ends the pipes to the address before.
  void dial(std::string address);
  const std::string& address() const { return address_; }

 private:
  friend class Knock;
  void take_news(const protocol::LinkNews& news);
  os::File connect() const;

  Loop& loop_;
  std::string state_, socket_, address_;
  /// Why roost-link does not listen. Empty while it does.
  std::string trouble_;
  Callback on_news_;
  daemon::LinkProcess process_;
};

/// One try at opening a pipe.
class Knock {
 public:
  /// Gets the pipe, or else no file and a refusal that is fit to print. It comes from the loop, and may
  /// destroy or replace this.
  using OnOpened = std::function<void(os::File pipe, const protocol::Opened&)>;

  /// `opening` needs only its kind.
  Knock(const Uplink& uplink, protocol::Opening opening, Duration patience, OnOpened on_opened);

 private:
  void take_answer(os::File pipe, const std::string& frame);
  void give_up();

  /// For when nobody gives a better reason.
  std::string excuse_;
  OnOpened on_opened_;
  std::optional<FirstFrame> answer_;
  Timer failure_;
};

}  // namespace roost::member
