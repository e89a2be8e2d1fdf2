#pragma once

#include <string>
#include <string_view>
#include <system_error>

#include "dag/progress.h"
#include "dagman/effects.h"
#include "model/time.h"

// Writing the files beside a DAG. Trouble with one is no reason to stop the DAG, so nothing here throws. Each
// write opens its file anew, which makes one that has been deleted again.
namespace roost::dagman {

enum class Durability : bool { cached, synced };

/// In one write.
std::error_code append_to_file(const std::string& path, std::string_view text,
                               Durability durability = Durability::cached);
/// A reader sees all of the old text or all of the new.
std::error_code rewrite_file(const std::string& path, std::string_view text,
                             Durability durability = Durability::cached);

/// FILE.progress. Its lines need no sync, since the pool knows all that they say of jobs.
class Journal {
 public:
  Journal(const dag::Dag& dag, std::string path) : dag_{dag}, path_{std::move(path)} {}

  const std::string& path() const { return path_; }
  /// The first call writes the file whole, and so does one that finds it gone or damaged.
  std::error_code record(const dag::Progress& progress, const Effects& effects, Time now);

 private:
  const dag::Dag& dag_;
  std::string path_;
  bool is_whole_ = false;
  /// Of what we have written to it.
  std::size_t size_ = 0;
  Time next_attempt_;
};

}  // namespace roost::dagman
