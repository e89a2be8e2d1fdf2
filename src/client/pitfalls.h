#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "client/file_checks.h"
#include "submit/job_maker.h"
#include "submit/reading.h"

namespace roost::client {

/// Finds what is well formed, yet would not do what its author expects.
class Pitfalls {
 public:
  Pitfalls(const submit::Reading& reading, Report report);

  /// `ad` stands for `count` jobs from `proc` on, which differ only in their ids.
  void check(const submit::JobMaker& maker, std::uint32_t proc, const classad::Ad& ad, std::uint32_t count);

 private:
  struct Job;

  void check_lengths(const Job& job);
  void check_overwriting(const Job& job);
  void check_requests(const Job& job);
  void check_conditions(const Job& job);
  void check_words(const Job& job);
  void check_getenv(const Job& job);
  void check_comments(const Job& job);
  void check_env_line(const Job& job);
  void warn_once(const submit::Fault& fault);

  const submit::Reading& reading_;
  Report report_;
  submit::ParseCache cache_;
  std::size_t examined_ = 0;
  std::set<std::string> submit_files_, logs_, outputs_;
  /// Programs with their PATH, and macros with the first word said of them.
  std::set<std::pair<std::string, std::string>> scripts_, said_;
};

}  // namespace roost::client
