#pragma once

#include <cstdint>
#include <string>

#include "eventlog/record_text.h"
#include "protocol/worker.pb.h"

namespace roost::worker {

/// An entry that logs the submission of `count` jobs as set number `sequence`.
inline protocol::LogEntry submission(std::uint32_t sequence, const std::string& path,
                                     std::uint32_t count = 1) {
  protocol::LogEntry entry;
  entry.set_sequence(sequence);
  entry.set_path(path);
  entry.set_umask(027);
  protocol::Event& event = *entry.add_events();
  event.set_set(sequence);
  event.set_count(count);
  event.mutable_submitted();
  return entry;
}

/// What that entry looks like in a log.
inline std::string records(std::uint32_t sequence, std::uint32_t count = 1) {
  const eventlog::RecordText text{submission(sequence, "").events(0)};
  std::string log;
  for (std::uint32_t proc = 0; proc < count; ++proc) text.append_to(log, proc);
  return log;
}

}  // namespace roost::worker
