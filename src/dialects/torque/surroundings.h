#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/torque/options.h"

// What a job finds when it starts: its variables, and the files that its output goes to.
namespace roost::torque {

using Variables = std::map<std::string, posix::Pattern>;

/// A copy of the PATH that -V or -v sends, which a login shell's profile would replace.
inline constexpr const char* sent_path = "ROOST_SENT_PATH";

/// What a job is told of itself, and `qalter` may change.
struct Identity {
  std::string server, name, queue;
  bool is_array = false, is_pro_array = false;
  std::optional<std::chrono::seconds> walltime;
  std::uint32_t nodes = 1;
  std::int64_t cores_per_node = 1;

  Variables variables() const;
};

/// Where the command was typed. All are full paths.
struct Folders {
  std::string current, home;
  /// PBS_O_WORKDIR, which has the default output files.
  std::string work;

  static Folders of_caller();
  /// Takes `~/` too.
  std::string resolve(std::string_view path) const;
};

/// What -V and -v send, and the PBS_O_ variables, as NAME=VALUE.
std::vector<std::string> shared_variables(const Options& options, const Identity& job, const Folders& folders,
                                          const protocol::PoolInfo& pool);

/// PBS_NODEFILE and its kin.
std::vector<protocol::RunVariable> run_variables(const Booking& booking);

enum class Stream : char { output = 'o', error = 'e' };

/// The file for the value of -o or -e, which may be empty for the default. It may name the job's variables,
/// and those of `environment`.
posix::Pattern stream_path(Stream stream, std::string_view typed, const Identity& job, const Folders& folders,
                           const std::vector<std::string>& environment, const protocol::PoolInfo& pool);

/// A variable in a path, as `$NAME` or `${NAME}`.
struct Mention {
  std::string_view before, typed, name;
};
/// Takes the first one off the text, with what stands before it.
std::optional<Mention> take_mention(std::string_view& text);

/// Whether -k keeps the stream in the home folder.
bool is_kept(Stream stream, std::string_view keep_files);

}  // namespace roost::torque
