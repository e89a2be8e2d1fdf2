#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "eventlog/reader.h"
#include "eventlog/record_text.h"
#include "protocol/worker.pb.h"

namespace roost::worker {

using Entry = std::shared_ptr<const protocol::LogEntry>;

/// The records that some entries stand for, in order. Only the first exists as text, so an event for a
/// million jobs takes no more memory than an event for one. The entries must outlive it.
class Backlog {
 public:
  explicit Backlog(std::span<const Entry> entries);

  bool empty() const { return event_ == events_.size(); }
  const std::string& front() const { return front_; }
  void pop();

  /// Whether a record that was read from a log is the front one.
  bool starts_with(const eventlog::Record& record) const;

  /// Drops all that comes before the record. If there is no such record, drops nothing and returns false.
  bool skip_to(const eventlog::Record& record);

 private:
  void move_to(std::size_t event, std::uint32_t job);

  std::vector<const protocol::Event*> events_;
  std::size_t event_ = 0;
  std::uint32_t job_ = 0;  // Counts from the event's first.
  std::optional<eventlog::RecordText> text_;
  std::string front_;
};

}  // namespace roost::worker
