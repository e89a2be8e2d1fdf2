#include "os/processes.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include <fmt/core.h>

#include "os/file.h"
#include "os/tree.h"
#include "text/strings.h"

namespace roost::os {
namespace {

/// Empty if the process has gone or is not ours to read.
std::string read_proc(pid_t pid, std::string_view name) {
  try {
    return read_file(fmt::format("/proc/{}/{}", pid, name));
  } catch (const std::system_error&) {
    return {};
  }
}

std::filesystem::path mount_namespace_of(pid_t pid) {
  std::error_code gone;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/ns/mnt", pid), gone);
}

}  // namespace

std::optional<ProcessStatus> process_status(pid_t pid) {
  // Fields are numbered as in proc(5). The second is the program's name, which may hold anything.
  const std::string line = read_proc(pid, "stat");
  const auto fields = text::split(std::string_view{line}.substr(line.rfind(')') + 1), " ");
  constexpr std::size_t first = 3, last_needed = 24;
  if (fields.size() + first <= last_needed) return std::nullopt;
  const auto field = [&](std::size_t n) {
    return text::to_number<std::int64_t>(fields[n - first]).value_or(0);
  };
  const auto millis = [](std::int64_t ticks) {
    return std::chrono::milliseconds{ticks * 1000 / ::sysconf(_SC_CLK_TCK)};
  };
  return ProcessStatus{.is_zombie = fields.front() == "Z",
                       .parent = static_cast<pid_t>(field(4)),
                       .terminal = static_cast<std::uint32_t>(field(7)),
                       .start_ticks = static_cast<std::uint64_t>(field(22)),
                       .user_cpu = millis(field(14) + field(16)),
                       .system_cpu = millis(field(15) + field(17)),
                       .resident_kib = field(24) * ::sysconf(_SC_PAGESIZE) / 1024,
                       .threads = field(20)};
}

std::vector<pid_t> children_of(pid_t pid) {
  std::vector<pid_t> children;
  for (const std::string& thread : list_folder(fmt::format("/proc/{}/task", pid))) {
    const std::string list = read_proc(pid, fmt::format("task/{}/children", thread));
    for (const auto word : text::split(list)) children.push_back(text::to_number<pid_t>(word).value());
  }
  return children;
}

std::vector<pid_t> ancestors_of(pid_t pid) {
  std::vector<pid_t> found;
  for (auto status = process_status(pid); status && status->parent > 0;
       status = process_status(status->parent)) {
    found.push_back(status->parent);
  }
  return found;
}

std::vector<std::string> command_line_of(pid_t pid) {
  const std::string line = read_proc(pid, "cmdline");
  const std::vector<std::string_view> words = text::split(line, std::string(1, '\0'));
  return {words.begin(), words.end()};
}

std::vector<pid_t> descendants_of(pid_t pid) {
  std::vector<pid_t> found = children_of(pid);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto children = children_of(found[i]);
    found.insert(found.end(), children.begin(), children.end());
  }
  return found;
}

std::vector<pid_t> processes_with_environment(std::string_view entry, uid_t user) {
  const std::string wanted = '\0' + std::string{entry} + '\0';
  std::vector<pid_t> found;
  for (const std::string& name : list_folder("/proc")) {
    const auto pid = text::to_number<pid_t>(name);
    struct stat status{};
    if (!pid || ::stat(("/proc/" + name).c_str(), &status) != 0 || status.st_uid != user) continue;
    if (('\0' + read_proc(*pid, "environ")).find(wanted) == std::string::npos) continue;
    // In a container, the same path is another folder.
    if (mount_namespace_of(*pid) == mount_namespace_of(::getpid())) found.push_back(*pid);
  }
  return found;
}

std::uint64_t ticks_since_boot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  const long per_second = ::sysconf(_SC_CLK_TCK);
  return now.tv_sec * per_second + now.tv_nsec * per_second / 1'000'000'000;
}

std::string boot_id() { return std::string{text::trim(read_file("/proc/sys/kernel/random/boot_id"))}; }

}  // namespace roost::os
