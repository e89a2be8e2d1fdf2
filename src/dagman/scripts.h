#pragma once

#include <sys/types.h>

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "dagman/plan.h"
#include "os/file.h"

namespace roost::dagman {

/// The script's program and arguments, with $JOB and its like filled in.
std::vector<std::string> words_of(const dag::Dag& dag, const Plan& plan, ScriptRun run);

/// The scripts that run. Each has a process of ours for a parent, which records its result on disk before the
/// driver hears of it. So a script that has ended is not run again, however busy the driver was when it died.
class Scripts {
 public:
  struct Ended {
    ScriptRun run;
    int result = 0;
    /// Why it could not be started, if so.
    std::string trouble;
  };

  Scripts(const dag::Dag& dag, std::string progress_path)
      : dag_{dag}, progress_path_{std::move(progress_path)} {}
  ~Scripts() { kill_all(); }

  /// Returns its end if there is no process for it.
  std::optional<Ended> start(ScriptRun run, const std::vector<std::string>& words);
  /// One becomes readable when its script has ended.
  std::vector<int> descriptors() const;
  /// Nothing if that one has been killed since.
  std::optional<Ended> collect(int descriptor);
  void kill_all();

 private:
  struct Running {
    ScriptRun run;
    pid_t parent;
    os::File report;
  };
  /// In the script's parent.
  Ended attend(ScriptRun run, const std::vector<std::string>& words) const;

  const dag::Dag& dag_;
  std::string progress_path_;
  std::list<Running> running_;
};

}  // namespace roost::dagman
