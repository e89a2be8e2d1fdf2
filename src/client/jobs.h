#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ads/job_ads.h"
#include "client/pool.h"
#include "model/ids.h"

namespace roost::client {

/// No patterns select every job.
protocol::Selection select(std::span<const JobPattern> patterns);

/// Adds one job, as part of the last range where it follows on from that.
void add_job(protocol::Selection& selection, JobId id);

/// As a scheduler takes them: with a prospect for each outlet.
std::vector<protocol::Node> nodes_of(const protocol::PoolInfo& pool);

/// One job of a listing. It is valid during the visit only.
class Job {
 public:
  Job(const protocol::SetInfo& set, const ads::JobAds& ads, std::uint32_t proc,
      const protocol::JobRecord& record)
      : set_{set}, ads_{ads}, proc_{proc}, record_{record} {}

  JobId id() const { return {set_.id(), proc_}; }
  const protocol::SetInfo& set() const { return set_; }
  const protocol::JobRecord& record() const { return record_; }

  /// Made on first use, so a listing that does without it is much quicker.
  const classad::Ad& ad() const;

 private:
  const protocol::SetInfo& set_;
  const ads::JobAds& ads_;
  std::uint32_t proc_;
  const protocol::JobRecord& record_;
  mutable std::optional<classad::Ad> ad_;
};

enum class Listing { queue, history_newest_first, history_oldest_first };

/// The jobs that a listing is about. Those of other owners cost it next to nothing, however odd they are.
struct Scope {
  Scope() = default;
  Scope(protocol::Selection some_jobs, std::vector<std::string> some_owners = {})
      : selection{std::move(some_jobs)}, owners{std::move(some_owners)} {}

  protocol::Selection selection;
  /// None is everyone.
  std::vector<std::string> owners;
};

/// Visits the selected jobs until the visitor returns false. The queue comes in the order of ids. A job that
/// finishes meanwhile may show in both the queue and a history listed afterwards, but is never missed by
/// both.
void for_each_job(Pool& pool, Listing listing, const Scope& scope,
                  const std::function<bool(const Job&)>& visit);

/// The same jobs as records alone, many alike jobs at a time.
void for_each_stretch(Pool& pool, Listing listing, const Scope& scope,
                      const std::function<bool(const protocol::Stretch&)>& visit);

/// For a visitor that makes the ads itself, and can skip jobs that are alike.
using StretchVisitor =
    std::function<bool(const protocol::Stretch&, const protocol::SetInfo&, const ads::JobAds&)>;
void for_each_stretch_with_ads(Pool& pool, Listing listing, const Scope& scope, const StretchVisitor& visit);

}  // namespace roost::client
