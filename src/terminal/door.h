#pragma once

#include <poll.h>

#include <string>
#include <vector>

#include "call/call.h"
#include "os/frames.h"
#include "terminal/terminal.pb.h"

// The way into a run: a socket in its scratch folder, on which its owner's workers hand over lines.
namespace roost::terminal {

/// For the worker that answers a call. If no server comes soon, the line ends, and the client calls again.
void answer(call::Incoming incoming);

struct Visitor {
  os::File line;
  os::FrameReader reader;
  Hello hello;
  /// No daemon carries the line, so only its client can end it.
  bool is_direct = false;
};

class Door {
 public:
  explicit Door(const std::string& scratch);

  void watch(std::vector<pollfd>& watched) const;
  /// Those who have said Hello by now.
  std::vector<Visitor> let_in();
  bool is_anyone_waiting() const { return !waiting_.empty(); }

 private:
  void take_line();

  os::File listener_;
  std::vector<Visitor> waiting_;
};

}  // namespace roost::terminal
