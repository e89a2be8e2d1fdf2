#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "eventlog/event_number.h"
#include "protocol/event.pb.h"

namespace roost::eventlog {

inline constexpr std::string_view record_end = "...\n";

/// The event must have a kind.
EventNumber number_of(const protocol::Event& event);

/// An event in the words of HTCondor's logs, in local time. It is worded once, for any number of jobs.
/// No text in the event can add a line to a record.
class RecordText {
 public:
  /// The event must have a kind.
  explicit RecordText(const protocol::Event& event);

  /// Appends the whole record for one job of the event's set.
  void append_to(std::string& log, std::uint32_t proc) const;

 private:
  std::string before_proc_;
  std::string after_proc_;
};

/// Whether `start` is how `record` begins, also if its writer lived in another time zone.
bool begins_with(std::string_view record, std::string_view start);

}  // namespace roost::eventlog
