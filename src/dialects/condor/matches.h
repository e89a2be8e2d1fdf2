#pragma once

#include <cstdint>
#include <functional>

#include "classad/ad.h"
#include "client/pool.h"
#include "dialects/condor/job_filter.h"
#include "dialects/condor/terms.h"

// Walks over the jobs of the queue that a filter lets through. Making an ad is the main cost, so jobs that
// agree on all that the filter and the visitor read share one: a million waiting jobs are summed as quickly
// as one.
namespace roost::condor {

/// Consecutive jobs of one set, in one phase.
struct JobGroup {
  const classad::Ad& ad;  ///< Right for the first job in what the visitor reads; perhaps not in the rest.
  JobId first;
  std::uint32_t count = 1;
  protocol::Phase phase = protocol::WAITING;
  const protocol::SetInfo* set = nullptr;  ///< Null for jobs from a file.
};

/// Returns false to end the listing.
using GroupVisitor = std::function<bool(const JobGroup&)>;

void for_each_matching_group(client::Pool& pool, const JobFilter& filter, const Reads& reads,
                             const GroupVisitor& visit);

/// The same in groups of one.
void for_each_match(client::Pool& pool, const JobFilter& filter, const Reads& reads,
                    const GroupVisitor& visit);

void add_group(protocol::Selection& selection, const JobGroup& group);

}  // namespace roost::condor
