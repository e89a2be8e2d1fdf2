#pragma once

#include <string_view>

#include "cli/jobs.h"

namespace roost::cli {

inline constexpr int timed_out_status = 124;
inline constexpr int did_not_finish_status = 125;

/// What a shell would report for a job that is no longer under way.
int exit_status(const protocol::JobRecord& record);

/// Makes a set of jobs act like a command that was typed in the shell: `roost run --wait`.
class Foreground {
 public:
  /// Catches Ctrl-C from now on. Make this before the submit, so that no job is left behind.
  explicit Foreground(client::Pool& pool);

  /// Passes on each job's output in turn, and returns the status of the first that did not succeed. After
  /// Ctrl-C it cancels the jobs, and ends the process by that signal.
  int attend(const protocol::SetInfo& set);

 private:
  int attend(Job job);
  void answer_signals();
  void explain_delay(const Job& job);
  void act(protocol::Act::Verb verb, const protocol::Selection& jobs, std::string_view reason);

  Jobs jobs_;
  Selection selection_;
  int signals_answered_ = 0;
  bool has_explained_ = false, has_warned_ = false;
};

}  // namespace roost::cli
