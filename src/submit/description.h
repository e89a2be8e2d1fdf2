#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace roost::submit {

/// A submit file, with what the command line adds to it.
struct Description {
  /// "-" is standard input. Without a file, the rest must say everything.
  std::optional<std::string> file;
  /// `name=value` lines that are read before the file.
  std::vector<std::string> definitions;
  /// Lines that are read before each queue statement, and so override the file's.
  std::vector<std::string> appended;
  /// What follows the word `queue`, for a file that has no such statement.
  std::optional<std::string> queue;
  /// The file's lines, if they are not to be read from it. Without a queue statement they make one job.
  std::optional<std::string> text;
  /// Only the first job is made. A file without a queue statement makes one too.
  bool makes_one_job = false;
};

/// How closely a submit is checked.
struct Checks {
  /// Whether to look for the jobs' inputs and folders. The program and initialdir are always looked for.
  bool files = true;
  /// The jobs wait for others, which may yet make their inputs.
  bool starts_later = false;
  bool warn_of_unused = true;
  bool allow_crlf_script = false;
  bool single_set = false;
  /// A limit below roost's own.
  std::optional<std::uint64_t> max_jobs;
};

}  // namespace roost::submit
