#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "classad/ad.h"
#include "submit/description.h"
#include "submit/draft.h"

namespace roost::client {

/// How much a fault weighs.
enum class Weight {
  always_fatal,
  /// Only a warning in a rehearsal, and for a job that does not start at once: the files may yet appear.
  fatal_now,
  warning,
};

using Report = std::function<void(Weight, const submit::Fault&)>;

/// Looks for the files that jobs will need, as the submitter. It remembers what it has seen, so that a path
/// that many jobs share costs one look.
class FileChecks {
 public:
  /// In a cluster, other machines may be able to run what this one cannot.
  FileChecks(const submit::Checks& checks, bool is_for_cluster, Report report)
      : checks_{checks},
        report_{std::move(report)},
        unfit_here_{is_for_cluster ? Weight::warning : Weight::fatal_now} {}

  /// `all` is false for just the program and the initial folder. A job that brings its script along has an
  /// `interpreter`, and no program.
  void check(const classad::Ad& ad, std::string_view interpreter, bool all);

 private:
  struct Job;

  void check_folder(const Job& job);
  void check_program(const Job& job);
  void check_interpreter(const Job& job, std::string_view name);
  void check_script(const std::string& path);
  void check_inputs(const Job& job);
  void check_input(std::string_view command, const Job& job, std::string_view name);
  void check_output(std::string_view command, std::string_view attribute, const Job& job,
                    bool folder_is_made);
  bool is_new(char kind, std::string_view path);
  void fail(Weight weight, std::string_view command, std::string message, std::string fix = {});

  const submit::Checks& checks_;
  Report report_;
  Weight unfit_here_;
  std::unordered_set<std::string> seen_;
  std::string key_;
  std::size_t outputs_seen_ = 0;
};

}  // namespace roost::client
