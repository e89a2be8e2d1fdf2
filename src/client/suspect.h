#pragma once

#include <cstdint>

#include "client/file_checks.h"
#include "submit/reading.h"

namespace roost::client {

/// A job that is searched for pitfalls. It stands for `count` jobs, which differ only in their ids.
struct Suspect {
  const submit::Reading& reading;
  const classad::Ad& ad;
  std::uint32_t count;
  submit::Draft& draft;
  const Report& report;

  const protocol::Submission& submission() const { return draft.index().submission(); }
  void warn(const submit::Fault& fault) const { report(Weight::warning, fault); }
  void refuse(const submit::Fault& fault) const { report(Weight::fatal_now, fault); }
};

}  // namespace roost::client
