#pragma once

#include <string>
#include <vector>

#include "classad/ad.h"
#include "client/pool.h"
#include "client/submitting.h"
#include "dag/dag.h"
#include "dag/submit_file.h"
#include "model/ids.h"

// A DAG is in the queue as one job, its driver, whose children are the sets of its nodes.
namespace roost::client {

bool is_dag_driver(const protocol::SetInfo& set);

/// From the driver's arguments. Their relative paths start at its Iwd.
dag::Options options_of_driver(const classad::Ad& job);

/// The sets in the queue that this one has submitted, and those that they have.
std::vector<protocol::SetInfo> descendants(Pool& pool, SetId set);

/// A DAG as its driver will find it.
struct CheckedDag {
  dag::Dag dag;
  /// The rescue file or save point that it resumes from, if any.
  std::string starting_point;
};

/// Prints warnings on standard error, and throws macro::Error.
CheckedDag check_dag(const dag::Options& options);

/// Throws if a driver has the DAG's lock, or if there is a pool and one is in its queue. One that is ending
/// gets a moment to leave, so call this before looking for its rescue file.
void refuse_second_driver(const dag::Options& options, Pool* pool);

/// Removes what earlier runs have left, but for FILE.dagman.out, and renames their rescue files.
void forget_earlier_runs(const dag::Options& options);

/// The path of the program that every driver is.
std::string driver_program();

/// With roost's own driver for the program.
dag::DriverJob new_driver_job();

/// Writes FILE.condor.sub and submits it. If the pool refuses it, the file is removed again.
Submitted submit_dag(Pool& pool, const dag::Options& options, const dag::Dag& dag, const dag::DriverJob& job);

}  // namespace roost::client
