#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "client/pool.h"
#include "interactive/attach.h"
#include "model/ids.h"
#include "protocol/job.pb.h"

// The way that every command of interactive work takes: wait for a job and say why, attach to it, and leave
// no job behind that nobody would come back to.
namespace roost::interactive {

/// Somebody is waiting for it, so it goes before its owner's other jobs. The figure is HTCondor's.
inline constexpr int usual_priority = 1000;

/// Call before the submit. From then on Ctrl-C or a hang-up first has the Visit cancel its job, and then ends
/// the process.
void defer_interrupts();

/// $SHELL, or else that of the user's account.
std::string users_shell();

/// The job has ended or could not be started. Or, for `Busy`, it would have had to wait.
struct NoStart : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct Busy : NoStart {
  using NoStart::NoStart;
};

class Visit {
 public:
  /// A job that exists for this visit alone is cancelled `if_unused`: whatever keeps us from attaching to it.
  enum class Cancels { never, if_interrupted, if_unused };
  struct Terms {
    /// For messages, all of which go to standard error.
    std::string program = "roost";
    Cancels cancels = Cancels::if_unused;
    bool may_wait = true;
  };

  Visit(client::Pool& pool, JobId job, Terms terms);
  Visit(const Visit&) = delete;
  ~Visit();

  /// Returns once the job's program can be reached. Throws NoStart.
  void await_start();

  /// Says how the session came to an end, unless its program has just exited. If that was the job's own, this
  /// returns when the job has finished and its files are back.
  Outcome attach(Attachment attachment);

  void cancel(std::string_view reason);

  /// As it was last seen.
  const protocol::JobRecord& record() const { return record_; }
  /// Nothing unless the job runs on that node.
  std::optional<std::uint32_t> rank_on(std::string_view node) const;

 private:
  void look();
  void wait_in_line();
  /// Empty while nothing is in its way.
  std::string find_obstacle(bool in_full);
  void end_if_interrupted();
  void await_end(const Outcome& outcome);
  void say(std::string_view sentence) const;

  client::Pool& pool_;
  JobId job_;
  Terms terms_;
  protocol::Selection selection_;
  protocol::JobRecord record_;
  bool is_interactive_ = false;
};

}  // namespace roost::interactive
