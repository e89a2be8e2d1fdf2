#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "ads/job_ads.h"
#include "cli/selection.h"
#include "client/jobs.h"
#include "client/nodes.h"

namespace roost::scheduler {
class Site;
}

namespace roost::cli {

struct Job {
  JobId id;
  protocol::SetInfo set;
  protocol::JobRecord record;
  classad::Ad ad;
};

/// Visits the jobs in order, whether they are in the queue or the history. It stops, and returns false, when
/// the visitor does.
bool for_each_record(client::Pool& pool, const protocol::Range& range,
                     const std::function<bool(JobId, const protocol::JobRecord&)>& visit);

/// Reads jobs whether they are in the queue or the history. It fetches a set's submission once, however often
/// its jobs are asked for.
class Jobs {
 public:
  explicit Jobs(client::Pool& pool) : pool_{pool} {}

  client::Pool& pool() { return pool_; }

  Job make(JobId id, const protocol::JobRecord& record);
  const protocol::SetInfo& info(SetId id) { return set(id).info; }
  /// Whether the set came from `roost run`, and not from a file.
  bool is_command_line(SetId id) { return set(id).ads->submission().has_command_line(); }
  /// As it is now.
  Job fetch(JobId id);

  /// Visits the jobs in the order of their ids, until the visitor returns false.
  void for_each(const Selection& selection,
                const std::function<bool(JobId, const protocol::JobRecord&)>& visit);
  /// As they are now.
  protocol::Counts count(const Selection& selection);

  /// Why a job waits or is held, or how it came to fail or be cancelled. Empty if there is nothing to say.
  std::string reason(const Job& job);
  /// In brief and in one request, for the first waiting job of each range.
  std::map<JobId, protocol::Explanation> explain(const protocol::Selection& jobs);
  std::string reason(const protocol::Explanation& why);
  /// That its node is out of contact; or else see gpu_warning().
  bool has_warning(const protocol::JobRecord& record);
  std::string warning(const protocol::JobRecord& record);
  /// How many jobs of the stretch, from this one on, ask the same of a machine, and so have the same reason.
  std::uint32_t alike(const Job& job, const protocol::Stretch& stretch);
  /// The pool, as it was when first asked for.
  const protocol::PoolInfo& pool_info();
  /// The same after a fresh look at the machines.
  const protocol::PoolInfo& look();
  /// Whether a job may be on another machine than this one.
  bool is_on_cluster();
  /// By the controller's clock, from which this machine's may differ.
  Time now();

 private:
  struct Set {
    protocol::SetInfo info;
    std::unique_ptr<ads::JobAds> ads;
  };

  const Set& set(SetId id);
  /// A node of its live run that is out of contact. Or null.
  const client::NodeStatus* silent_node(const protocol::JobRecord& record);

  client::Pool& pool_;
  std::map<SetId, Set> sets_;
  std::optional<protocol::PoolInfo> pool_info_;
  std::shared_ptr<const scheduler::Site> site_;

  /// What is asked once for each row of a listing. It points into `pool_info_`.
  struct Cluster {
    bool exists = false;
    Duration clock_ahead{};
    std::map<std::string_view, const client::NodeStatus*> silent;
  };
  const Cluster& cluster();
  std::optional<Cluster> cluster_;
};

/// One job's reason for its whole set. It names the job unless the set is in the same state.
std::string as_reason_of(const protocol::SetInfo& set, const protocol::Stretch& example, std::string reason);
std::string as_warning_of(const protocol::SetInfo& set, JobId job, const std::string& warning);

/// What keeps the jobs of each set back, as told by one of them: the first that is held, since that needs a
/// person, or else the first that waits.
class SetReasons {
 public:
  SetReasons(Jobs& jobs, const client::Scope& scope);

  std::string of(const protocol::SetInfo& set);
  /// Of the first job with a live run that has one.
  std::string warning(const protocol::SetInfo& set);

 private:
  Jobs& jobs_;
  std::map<SetId, protocol::Stretch> examples_, warned_of_;
  std::map<JobId, protocol::Explanation> explanations_;
};

}  // namespace roost::cli
