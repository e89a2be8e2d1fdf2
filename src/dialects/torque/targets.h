#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/posix/listing.h"
#include "dialects/torque/flags.h"
#include "dialects/torque/listed_jobs.h"

namespace roost::torque {

/// The jobs that an id names.
struct Target {
  Id id;
  posix::KnownSet set;
  /// Never empty.
  protocol::Selection jobs;
};

/// A bare `7` is all of an array too, or those of its `tasks` that it has. Nothing if that is no job.
std::optional<Target> find_target(client::Pool& pool, Id id, const std::optional<posix::Tasks>& tasks = {});

/// Those of -t, if it is given.
std::optional<posix::Tasks> tasks_in(const Flags& flags);

inline bool is_running(const posix::Row& jobs) {
  return jobs.record.phase() == protocol::RUNNING || jobs.record.phase() == protocol::SUSPENDED;
}

/// Requests of the daemon, in which those that differ only in their jobs go as one.
class Acts {
 public:
  void add(protocol::Act act, const posix::Row& jobs);
  /// Returns how many changes they made.
  std::size_t send(client::Pool& pool) const;

 private:
  std::vector<protocol::Act> acts_;
  std::map<std::string, std::size_t> places_;
};

protocol::Act make_act(protocol::Act::Verb verb, std::initializer_list<protocol::Phase> only_phases = {});
void add_edit(protocol::Act& act, std::string_view attribute, std::string expression);
void add_label(protocol::Act& act, std::string_view attribute, std::string_view text);

/// One command's work on the jobs that its operands name. It goes on past a refusal, and its exit status is
/// that of the last.
class Errand {
 public:
  /// Refuses operands that name no job of the caller's. `patience` is for a pool that is out of reach.
  Errand(std::string_view program, std::span<const std::string> operands,
         const std::optional<posix::Tasks>& tasks = {}, std::optional<std::chrono::seconds> patience = {});

  client::Pool& pool() { return pool_; }
  const Server& server() const { return server_; }
  const std::vector<Target>& targets() const { return targets_; }
  int status() const { return status_; }

  /// Visits the jobs of the target that have not finished. Refuses the target if there are none.
  void for_each_row(const Target& target, std::vector<std::string> attributes,
                    const std::function<void(const posix::Row&)>& visit);

  /// Does it to all of the targets at once. Returns those that it changed no job of.
  std::vector<const Target*> act(protocol::Act act);

  void refuse(Refusal refusal, const Target& target, std::string_view why = {});
  /// As being in the wrong state; or as unknown, once `qstat` no longer lists it.
  void refuse_state(const Target& target);

 private:
  void add_all();
  void refuse_unknown(const Id& id);

  std::string_view program_;
  client::Pool pool_;
  Server server_;
  std::vector<Target> targets_;
  /// ALL is no complaint about the jobs that a command does not suit.
  bool is_for_all_ = false;
  int status_ = 0;
};

}  // namespace roost::torque
