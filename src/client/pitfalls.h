#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "client/file_pitfalls.h"
#include "submit/job_maker.h"
#include "submit/reading.h"

namespace roost::client {

/// Finds what is well formed, yet would not do what its author expects.
class Pitfalls {
 public:
  Pitfalls(const submit::Reading& reading, Report report)
      : reading_{reading}, report_{std::move(report)}, files_{reading} {}

  /// `ad` stands for `count` jobs from `proc` on, which differ only in their ids.
  void check(const submit::JobMaker& maker, std::uint32_t proc, const classad::Ad& ad, std::uint32_t count);

 private:
  void report_once(Weight weight, const submit::Fault& fault);

  const submit::Reading& reading_;
  Report report_;
  submit::ParseCache cache_;
  std::size_t examined_ = 0;
  FilePitfalls files_;
  /// Macros, with the first word of each warning about them.
  std::set<std::pair<std::string, std::string>> said_;
};

}  // namespace roost::client
