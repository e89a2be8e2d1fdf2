#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/jobs.h"
#include "client/job_files.h"

namespace roost::cli {

using protocol::Stream;

/// The file that the stream goes to. Empty if it is thrown away.
std::string stream_path(const Job& job, Stream stream);

/// Before that, what its files hold is left over from some other job.
bool has_executed(const protocol::JobRecord& record);

/// Whether the job may yet write something without anyone's help.
bool is_under_way(const protocol::JobRecord& record);

/// Passes on what one job has written, and goes on writing.
class Relay {
 public:
  using Sink = std::function<void(std::string_view)>;

  /// Throws unless the caller may read its output.
  Relay(Jobs& jobs, Job job);

  const Job& job() const { return job_; }

  /// A stream that is thrown away, or that shares its file with an earlier one, is left out.
  void connect(Stream stream, Sink sink, std::optional<std::uint64_t> last_lines = std::nullopt);
  bool is_connected() const { return !channels_.empty(); }

  /// Passes on what is new. Throws if some of it is out of reach.
  void drain();

  /// Goes on until the job has finished or is held, and waits out outages. `between` is called at least four
  /// times a second.
  void follow(const std::function<void()>& between = {});

 private:
  struct Channel {
    std::string path;
    client::Tail tail;
    Sink sink;
  };

  /// Returns whether there was any.
  bool pass_on_news();

  Jobs& jobs_;
  Job job_;
  client::JobFiles files_;
  std::vector<Channel> channels_;
  std::function<void()> between_;
};

}  // namespace roost::cli
