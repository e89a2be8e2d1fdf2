#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/pool.h"
#include "launch/launch.pb.h"
#include "model/ids.h"

// The client's end of a session in a running job: see terminal/terminal.proto.
namespace roost::interactive {

/// To be typed at the start of a line.
inline constexpr std::string_view detach_keys = "~.";

struct Attachment {
  /// For notices on standard error, such as that the connection is lost.
  std::string program = "roost";
  /// Without this or a command, we get an interactive job's own session. In another job we get a shell that
  /// was left there, or else a new one.
  bool wants_new = false;
  /// Which of a gang's runs.
  std::uint32_t rank = 0;

  // The rest counts only if the session starts now, as an interactive job's does with its first client.

  /// Its first word is looked for on the job's PATH. None is the user's shell.
  std::vector<std::string> command;
  /// As NAME=VALUE, over the job's. With a terminal, our TERM is added.
  std::vector<std::string> environment;
  /// Otherwise it has three pipes, which pass any bytes.
  bool wants_terminal = is_at_a_terminal();
  /// Otherwise its input is empty, and ours is left alone.
  bool passes_input = true;

  /// Whether standard input and output are both one.
  static bool is_at_a_terminal();
};

struct Outcome {
  enum class Kind {
    /// The session's program has ended by itself. If it was the job's own, files may yet be on their way
    /// back.
    exited,
    /// By the detach keys, or by a signal to us.
    detached,
    /// Another client has the session now.
    displaced,
    /// The run has ended or is being stopped, and the session with it.
    run_ended,
  };
  Kind kind = Kind::exited;
  /// For `exited`. For `detached`, it has the signal, if that was the cause.
  launch::Exit exit;
  /// For `run_ended`: printable words to follow "job 7", such as "has reached its time limit".
  std::string why;
  /// For `detached`: whether the session is still there for `roost attach`.
  bool can_return = false;

  /// As a shell would give it. Detaching by keys or being displaced is 0, and `run_ended` is 255.
  int status() const;
};

/// Joins our standard streams to a session until one of the outcomes, reconnecting as often as it takes. The
/// job must have been started, but may still be staging in. The terminal is as before when this returns, and
/// no last words have been printed. Throws if the job is not ours or has never run, or if output was lost.
Outcome attach(client::Pool& pool, JobId job, const Attachment& attachment);

}  // namespace roost::interactive
