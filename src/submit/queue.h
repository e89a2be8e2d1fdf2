#pragma once

#include <cstdint>
#include <vector>

#include "macro/reader.h"
#include "protocol/submission.pb.h"

namespace roost::submit {

struct Queued {
  /// All but its macros.
  protocol::Batch batch;
  std::uint64_t jobs = 0;
};

/// Carries out a queue statement as far as its items: it reads files, runs commands and matches patterns, and
/// takes the lines of a list from `rest`. Throws macro::Error.
Queued gather_items(const macro::QueueStatement& statement, macro::Lines& rest, macro::Scope& scope,
                    const macro::Table& table, std::vector<macro::Diagnostic>& warnings);

}  // namespace roost::submit
