#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/pool.h"
#include "dialects/gridengine/flags.h"
#include "dialects/gridengine/job_list.h"

// The jobs that a command line names, and acting on many of them at once.
namespace roost::gridengine {

/// A set in the queue, or some of its tasks.
struct Target {
  protocol::SetInfo set;
  /// Absent unless it is an array.
  std::optional<posix::Tasks> tasks;
  /// Those of its jobs that were named, and are in the queue.
  std::vector<protocol::Stretch> jobs;

  std::uint32_t task_of(std::uint32_t proc) const { return tasks ? tasks->task_of(proc) : first_task; }
  /// "job 7", or "job-array task 7.2".
  std::string phrase(std::uint32_t proc) const;
  /// Prints a line for each of the jobs, with its phrase between the two texts.
  void tell(const protocol::Stretch& some, std::string_view before, std::string_view after = "") const;
};

struct Named {
  JobSpec spec;
  std::vector<Target> targets;
};

/// The operands, each with any -t that follows it. With -u and no operand, it is `*`. Throws Refusal.
std::vector<JobSpec> specs_in(const Flags& flags);

/// A name finds only jobs of the `owners`.
std::vector<Named> look_up(client::Pool& pool, std::vector<JobSpec> specs,
                           const std::vector<std::string>& owners);

/// The users of -u, or else the caller.
std::vector<std::string> owners_in(const Flags& flags, const protocol::PoolInfo& pool);

/// Gathers jobs, so that each kind of act takes one call however many there are.
class Acts {
 public:
  explicit Acts(std::string_view command) : reason_{"via " + std::string{command}} {}

  /// A hold changes nothing of a job that has started meanwhile.
  void add(protocol::Act::Verb verb, const protocol::Stretch& jobs, int hold_kinds = 0);
  void send(client::Pool& pool);

 private:
  std::string reason_;
  std::map<std::pair<protocol::Act::Verb, int>, protocol::Act> acts_;
};

/// Sets and removes kinds of hold, given as the letters of `qalter -h`, and says which jobs that changed.
void change_holds(Acts& acts, const Target& target, std::string_view letters);

/// Throws Refusal for letters that are no holds, or not the caller's to set or remove.
void check_holds(std::string_view letters, const protocol::PoolInfo& pool);

}  // namespace roost::gridengine
