#include "watch/process_table.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "os/processes.h"
#include "os/tree.h"
#include "text/strings.h"

namespace roost::watch {
namespace {

constexpr std::size_t longest_file = 32 << 10;
constexpr std::int64_t kernel_thread_flag = 0x200000;

/// Of a file with lines such as `RssAnon:    12 kB`.
std::optional<std::int64_t> number_after(std::string_view label, std::string_view file) {
  const std::size_t found = file.find(label);
  if (found == std::string_view::npos) return std::nullopt;
  const std::string_view rest = text::trim(file.substr(found + label.size()));
  return text::to_number<std::int64_t>(rest.substr(0, rest.find_first_of(text::blanks)));
}

Duration from_ticks(std::int64_t ticks) {
  static const long per_second = ::sysconf(_SC_CLK_TCK);
  return Duration{ticks * 1000 / per_second};
}

}  // namespace

Duration uptime() { return from_ticks(static_cast<std::int64_t>(os::ticks_since_boot())); }

ProcessTable::ProcessTable(std::string folder)
    : path_{std::move(folder)}, folder_{path_, O_RDONLY | O_DIRECTORY}, buffer_(longest_file) {}

/// The kernel gives each of these files in one piece.
std::string_view ProcessTable::read(const std::string& name) const {
  const os::File file{::openat(folder_.fd(), name.c_str(), O_RDONLY | O_CLOEXEC)};
  const ssize_t count = file ? ::read(file.fd(), buffer_.data(), buffer_.size()) : 0;
  return {buffer_.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

std::vector<Process> ProcessTable::all() const {
  std::vector<Process> processes;
  for (const std::string& name : os::list_folder(path_)) {
    const auto pid = text::to_number<pid_t>(name);
    if (auto process = pid ? find(*pid) : std::nullopt) processes.push_back(std::move(*process));
  }
  return processes;
}

std::optional<Process> ProcessTable::find(pid_t pid) const {
  // Fields are numbered as in proc(5). The second is the program's name, which may hold anything.
  const std::string_view line = read(std::to_string(pid) + "/stat");
  const std::size_t open = line.find('('), close = line.rfind(')');
  if (close == std::string_view::npos || open > close || close + 3 > line.size()) return std::nullopt;
  const char state = line[close + 2];
  std::array<std::int64_t, 25> field{};
  const char *at = line.data() + close + 3, *const end = line.data() + line.size();
  for (std::size_t n = 4; n < field.size() && at < end; ++n) at = std::from_chars(at + 1, end, field[n]).ptr;
  if ((field[9] & kernel_thread_flag) != 0) return std::nullopt;
  return Process{.pid = pid,
                 .parent = static_cast<pid_t>(field[4]),
                 .name = std::string{line.substr(open + 1, close - open - 1)},
                 .is_runnable = state == 'R',
                 // The first thread may end long before the others.
                 .is_zombie = state == 'Z' && field[20] <= 1,
                 .threads = field[20],
                 .resident_pages = field[24],
                 .start_ticks = static_cast<std::uint64_t>(field[22]),
                 .start = from_ticks(field[22]),
                 .cpu = from_ticks(field[14] + field[15]),
                 .children_cpu = from_ticks(field[16] + field[17])};
}

std::optional<Belongings> ProcessTable::belongings_of(pid_t pid) const {
  const std::string_view status = read(std::to_string(pid) + "/status");
  const auto user = number_after("\nUid:", status);
  if (!user) return std::nullopt;
  // Before Linux 4.5 there is only the whole resident size.
  const auto anonymous = number_after("\nRssAnon:", status);
  return Belongings{static_cast<uid_t>(*user),
                    anonymous ? *anonymous + number_after("\nRssShmem:", status).value_or(0)
                              : number_after("\nVmRSS:", status).value_or(0)};
}

std::vector<std::string> ProcessTable::arguments_of(pid_t pid) const {
  std::string_view line = read(std::to_string(pid) + "/cmdline");
  if (line.size() == longest_file) return {};
  while (line.ends_with(std::string_view{"\0\0\0", 3})) line.remove_suffix(1);  // After a rewritten title.
  std::vector<std::string> words;
  while (!line.empty()) {
    const std::string& word = words.emplace_back(line.substr(0, line.find('\0')));
    line.remove_prefix(std::min(word.size() + 1, line.size()));
  }
  return words;
}

bool ProcessTable::sees(pid_t pid, const std::string& path) const {
  return ::faccessat(folder_.fd(), (std::to_string(pid) + "/root" + path).c_str(), F_OK, 0) == 0;
}

std::int64_t ProcessTable::memory_in_use_kib() const {
  const std::string_view figures = read("meminfo");
  return number_after("\nAnonPages:", figures).value_or(0) + number_after("\nShmem:", figures).value_or(0);
}

}  // namespace roost::watch
