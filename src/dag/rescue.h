#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "dag/dag.h"

// Rescue files and save points: which nodes of a DAG are done, in DAGMan's format.
namespace roost::dag {

/// "sweep.dag.rescue003", or with several DAG files "first.dag_multi.rescue003".
std::string rescue_path(const Options& options, std::uint32_t number);

/// Of the latest rescue file. 0 if there is none.
std::uint32_t last_rescue_number(const Options& options, const Settings& settings);

/// A name without a folder is that of a file in save_files.
std::string save_point_path(const Options& options, const std::string& name);

/// The file that a run with these options starts from. Empty if it starts afresh.
std::string starting_point(const Options& options, const Settings& settings);

/// Marks as done the nodes that the file says are, and sets the retries that it leaves. Throws macro::Error.
void resume(Dag& dag, const std::string& path);

/// Renames the rescue files after this one to NAME.old, so that none of them is taken for the latest.
void retire_rescue_files(const Options& options, std::uint32_t last_kept);

/// How far a node has come.
struct Standing {
  bool is_done = false, has_failed = false;
  std::uint32_t retries_used = 0;
};

/// Writes the next rescue file, all at once, and returns its path. There is a standing for each node.
/// Returns an empty path if the settings allow no rescue file.
std::string write_rescue_file(const Options& options, const Dag& dag, std::span<const Standing> standings);

/// Writes one of Dag::save_points, and makes its folder. One that is there becomes NAME.old.
void write_save_point(const Options& options, const Dag& dag, std::span<const Standing> standings,
                      const std::string& path);

}  // namespace roost::dag
