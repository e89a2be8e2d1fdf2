#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/survey.h"

// From what jobs used to what they should ask for. Sizes are in MiB, and times in seconds.
namespace roost::cli {

struct Advice {
  /// "request_memory = 2G"
  std::vector<std::string> lines;
  /// The same for `roost run`: "--memory 2G".
  std::vector<std::string> flags;
  /// Sentences on what the figures mean, and what they cannot tell.
  std::vector<std::string> notes;
};

Advice advise(const Survey& survey);

/// "asked for 8G of memory and used at most 210M". Empty unless a request was far too high.
std::string excess_of(const Survey& survey);

/// For a program that keeps this many busy.
std::int64_t cores_for(double used);
/// A round size with a margin above the peak.
std::int64_t memory_for(double peak);
/// Exactly, unlike format_size(): "1280M", "5G".
std::string typed_size(std::int64_t mib);

}  // namespace roost::cli
