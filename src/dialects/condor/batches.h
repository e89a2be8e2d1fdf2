#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "classad/ad.h"
#include "classad/evaluate.h"
#include "model/codes.h"
#include "model/ids.h"
#include "protocol/job.pb.h"

// The sums that condor_q prints: a row for each batch, and the totals under them.
namespace roost::condor {

struct Totals {
  std::int64_t completed = 0, removed = 0, idle = 0, running = 0, held = 0, suspended = 0;

  static Totals of_queue(const protocol::Counts& counts);

  void add(const classad::Ad& job, std::int64_t count);
  std::int64_t jobs() const { return completed + removed + idle + running + held + suspended; }

  /// "Total for query: 3 jobs; ...", with its newline.
  std::string line(std::string_view whose) const;
  /// Sets Jobs, Idle and so on, each after the prefix.
  void show_in(classad::Ad& summary, const std::string& prefix) const;
};

/// One owner's jobs that share a DAG, or else a batch name, or else a cluster, make a batch.
class Batches {
 public:
  /// All that add() and Totals::add() read of an ad.
  static std::vector<std::string> attributes();

  /// `job` stands for `count` jobs from `first` on.
  void add(const classad::Ad& job, JobId first, std::uint32_t count);

  /// Only if whole clusters were added are the jobs that are missing known to be done.
  void print(bool has_whole_clusters, std::size_t line_limit) const;

 private:
  struct Batch {
    std::string owner, name;
    std::int64_t submitted_at = 0;
    JobId first, last;
    Totals totals;
    std::map<SetId, std::int64_t> cluster_sizes;
    /// Over a DAG's driver and those of its sub-DAGs. They stand for its size, and for what is done.
    std::int64_t nodes = 0, nodes_done = 0;
    bool has_jobs = false;
  };

  Batch& batch_of(const classad::Context& job, JobId id);

  std::vector<Batch> batches_;
  std::map<std::pair<std::string, std::string>, std::size_t> places_;
  /// Of the batches of DAGs, by their drivers' sets.
  std::map<std::int64_t, std::size_t> dags_;
};

}  // namespace roost::condor
