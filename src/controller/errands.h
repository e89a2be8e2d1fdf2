#pragma once

#include <deque>
#include <optional>
#include <string>
#include <variant>

#include "controller/admission.h"
#include "controller/deeds.h"
#include "controller/effects.h"
#include "protocol/ranges.h"

// The requests that may take more than a slice, and how far each has got.
namespace roost::controller {

struct Submitting {
  protocol::Submit request;
  std::string key;
  /// From when it is begun, and has its ids.
  std::optional<Admission> admission;
};

struct Acting {
  struct Part {
    protocol::Range jobs;
    /// Into Acted.results.
    int result;
  };
  protocol::Act request;
  std::deque<Part> left;
  protocol::Acted acted;
  Deeds deeds;
  bool is_begun = false;
};

/// A user's errands are done in the order in which they came.
// NOLINTNEXTLINE(bugprone-exception-escape): its implicit move assignment is not noexcept.
struct Errand {
  /// Absent for one that the controller has set itself.
  std::optional<Caller> caller;
  Asker asker;
  std::variant<Submitting, Acting> work;
};

/// A retry of many jobs asks the store for them again and again, since it must queue what it recalls at once.
struct Retrying {
  protocol::Acted acted;
  JobId next;
  std::size_t per_round = 0;
};

struct Explaining {
  Caller caller;
  protocol::Explain request;
  int next_range = 0;
  protocol::Explanations found;
};

}  // namespace roost::controller
