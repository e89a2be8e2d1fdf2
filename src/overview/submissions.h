#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "ads/job_ads.h"
#include "client/pool.h"
#include "overview/kept.h"
#include "overview/model.h"

namespace roost::overview {

/// What a row shows of a job's ad.
struct Description {
  static Description of(const classad::Ad& job);

  std::string name, command;
  /// For all of a gang's slots together.
  Amounts requested;
  /// For a DAG's driver that has begun.
  std::optional<std::uint32_t> dag_nodes;
  std::uint32_t dag_nodes_done = 0;
};

/// The submissions of the sets that are on show, and what has been made of them. A submission may be large,
/// and its ads slow to make, so rows get a bounded amount of work at each refresh and fill in over time.
class Submissions {
 public:
  struct Wanted {
    const protocol::SetInfo* set;
    std::uint32_t proc;
    const protocol::JobRecord* record;
  };

  explicit Submissions(client::Pool& pool) : pool_{pool} {}

  /// Describes as many as there is time for, in order.
  void study(std::span<const Wanted> jobs);
  /// Null unless it has been studied. It is good until the next study.
  const Description* description(JobId id) const;

  /// Whatever that takes. Throws NoSuchJob.
  std::shared_ptr<const ads::JobAds> ads(const protocol::SetInfo& set);

 private:
  struct Set {
    /// Tells it from one of the same id in a pool that was here before.
    std::int64_t submitted_at = 0;
    std::shared_ptr<const protocol::Submission> submission;
    std::shared_ptr<const ads::JobAds> ads;
    std::size_t bytes = 0;
    Clock::time_point used_at;
  };
  struct Described {
    std::size_t version = 0;
    Description description;
    Clock::time_point used_at;
  };

  bool has(const protocol::SetInfo& set) const;
  void fetch(const protocol::GetSubmissions& request);
  void forget_unused();

  client::Pool& pool_;
  std::map<SetId, Set> sets_;
  std::size_t bytes_ = 0;
  std::map<JobId, Described> jobs_;
  Clock::time_point tidied_at_ = Clock::now();
};

/// These throw NoSuchJob. The job may be in the queue or the history.
protocol::SetInfo find_set(client::Pool& pool, SetId id);
protocol::JobRecord find_record(client::Pool& pool, const protocol::SetInfo& set, std::uint32_t proc);

}  // namespace roost::overview
