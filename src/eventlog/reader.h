#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "eventlog/event_number.h"
#include "model/ids.h"

namespace roost::eventlog {

struct Record {
  EventNumber number{};
  JobId job;
  std::string text;  // From the event number up to the closing `...`. Each line ends in a bare newline.
};

/// Cuts an event log, ours or HTCondor's, into records while it grows. It passes over whatever is not a whole
/// record about one job: junk, a record that its writer never finished, or one about a whole cluster.
class Reader {
 public:
  /// A longer line is junk, and a longer record loses the rest of its text, so memory stays bounded.
  static constexpr std::size_t longest_record = std::size_t{1} << 20;

  /// Takes the log's next bytes, which may end anywhere. Lines end in LF, CRLF or CR.
  void feed(std::string_view bytes);

  /// The next record, if the whole of it has been fed.
  std::optional<Record> next();

 private:
  std::optional<std::string_view> next_line();

  std::string buffer_;
  std::size_t consumed_ = 0;
  bool in_long_line_ = false, follows_return_ = false;
  std::optional<Record> unfinished_;
};

}  // namespace roost::eventlog
