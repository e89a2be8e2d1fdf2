#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "classad/ad.h"

// Where a job's files go, for those who write them and those who read them alike.
namespace roost::ads {

/// Whether the job runs in its scratch folder even on a machine that has its files.
bool transfers_files(const classad::Ad& job);

struct Remap {
  std::string from, to;
};
std::vector<Remap> output_remaps(const classad::Ad& job);

/// The full path of the job's `In`, `Out` or `Err`, or /dev/null. A remap applies to the last two.
std::string stream_path(const classad::Ad& job, std::string_view attribute);

}  // namespace roost::ads
