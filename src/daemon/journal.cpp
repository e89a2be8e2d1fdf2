#include "daemon/journal.h"

#include <fcntl.h>

#include <filesystem>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace roost::daemon {
namespace {

constexpr std::uintmax_t long_journal_bytes = 4 << 20;

spdlog::logger& logger() {
  static spdlog::logger instance{"roostd", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  return instance;
}

}  // namespace

os::File open_journal(const std::string& path) {
  if (std::filesystem::exists(path) && std::filesystem::file_size(path) > long_journal_bytes) {
    std::filesystem::rename(path, path + ".old");
  }
  return os::File{path, O_WRONLY | O_CREAT | O_APPEND};
}

void note(std::string_view message) { logger().log(spdlog::level::info, spdlog::string_view_t{message}); }
void warn(std::string_view message) { logger().log(spdlog::level::warn, spdlog::string_view_t{message}); }

}  // namespace roost::daemon
