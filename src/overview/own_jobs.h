#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "overview/viewer.h"
#include "protocol/staging.h"

namespace roost::overview {

/// "job 12.3 is alice's"
struct NotYours : std::runtime_error {
  using runtime_error::runtime_error;
};

enum class Action { hold, release, cancel, retry };

struct Acted {
  std::uint64_t changed = 0;
  /// "Held 3 jobs.", or "Nothing to hold in 12: 3 succeeded."
  std::string message;
};

/// A piece of what a job has written, as it is: it may begin or end within a character.
struct Output {
  /// Empty if the stream is thrown away.
  std::string path;
  /// Ask next for `offset + bytes.size()`. It is 0 again if the file has become shorter than was asked.
  std::uint64_t offset = 0;
  std::string bytes;
  /// Of the whole stream so far.
  std::uint64_t size = 0;
  /// Whether the job may yet write more without anyone's help.
  bool is_live = false;
  /// Why it is out of reach for now, if it is.
  std::string trouble;
};

struct Dag {
  struct Node {
    std::string name;
    /// As `roost show` has it: "running", "blocked", "not-run" and so on.
    std::string state;
    std::string reason;
    /// Of its latest try, or 0.
    SetId set = 0;
    std::uint32_t jobs = 0, retry = 0;
    bool is_dag = false;
    /// In `nodes`. Of more than 100, the first.
    std::vector<std::uint32_t> parents;
  };

  std::vector<Node> nodes;
};

/// What only a job's owner may see and do. Every call throws NotYours for another user's job, even to root or
/// an administrator, and otherwise fails as a Viewer's does. It has a connection of its own, and reading a
/// user's file may hang, so give it a thread of its own.
class OwnJobs {
 public:
  static constexpr std::uint64_t most_output = std::uint64_t{1} << 20;

  explicit OwnJobs(Home home);
  ~OwnJobs();

  /// The jobs' record gets the reason.
  Acted act(Action action, JobPattern jobs, const std::string& reason);

  /// Wherever the job runs. With no offset it is the last `length` bytes.
  Output output(JobId id, protocol::Stream stream, std::optional<std::uint64_t> offset, std::uint64_t length);

  /// NAME=VALUE, as it was submitted, in order of the names.
  std::vector<std::string> environment(JobId id);

  /// Its graph is in its owner's files. Throws with the reason if they no longer tell, or it is no DAG.
  std::shared_ptr<const Dag> dag(SetId driver);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace roost::overview
