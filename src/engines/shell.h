#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <string_view>

#include "os/file.h"
#include "protocol/overflow.pb.h"
#include "text/printable.h"

namespace roost::engines {

/// What came of some commands on the cluster.
struct Outcome {
  int status = 0;
  std::string output, errors;

  /// Why `what` has failed: the end of its own words, if it had any.
  std::string complaint(std::string_view what) const;
  /// The output. Throws std::runtime_error with the complaint if it has failed.
  const std::string& or_throw(std::string_view what) const;
};

/// One `PREFIX sh`, to which commands are fed one at a time. So a visit costs one login however much it does,
/// and no word passes through the prefix, which might split it anew, as ssh does.
///
/// A shell that has ended or stays silent is of no more use: every call throws std::runtime_error, with the
/// reason.
class Shell {
 public:
  using Clock = std::chrono::steady_clock;
  struct Limits {
    std::chrono::seconds silence, in_all;
  };

  /// The descriptor `lock`, if any, stays open for as long as the prefix runs, even if we are killed.
  Shell(const protocol::Route& route, Limits limits, int lock = -1);
  Shell(const Shell&) = delete;
  ~Shell();

  /// Runs the script in the shell itself, so that the variables that it sets stay.
  void prepare(std::string_view script);

  /// Runs the script in a subshell. Its standard input has `input`, which so stays out of argument lists.
  Outcome run(std::string_view script, std::string_view input = {});

 private:
  /// Sends the bytes, and returns the output up to the next mark.
  std::string exchange(std::string_view bytes);
  void await_progress(std::string_view& unsent);
  std::string print_mark() const;
  [[noreturn]] void give_up(std::string_view what_happened);

  std::string name_;
  std::string mark_;
  std::chrono::seconds patience_;
  Clock::time_point deadline_;
  pid_t group_ = 0;
  os::File input_, output_, errors_;
  std::string heard_;
  std::string grumbles_;  ///< The standard error of the prefix and the shell themselves.
  std::string failure_;
};

/// Each word quoted for that shell, after a blank.
template <typename Words>
std::string as_arguments(const Words& words) {
  std::string line;
  for (const auto& word : words) line.append(" ").append(text::shell_word(word));
  return line;
}

/// The last few lines of a program's messages, trimmed.
std::string end_of(std::string_view messages);

}  // namespace roost::engines
