#pragma once

#include <string>

#include "simulator/figures.h"
#include "term/output.h"

namespace roost::simulator {

struct Report {
  std::string policy;
  const Pool& pool;
  const Outcome& outcome;
  Summary summary = summarize(outcome, pool);

  /// "default policy, 1 node, 100 CPUs"
  std::string setting() const;
  void print(term::Output& out) const;
  std::string json() const;
  std::string jobs_csv() const;
};

}  // namespace roost::simulator
