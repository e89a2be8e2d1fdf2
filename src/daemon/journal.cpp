#include "daemon/journal.h"

#include <fcntl.h>
#include <syslog.h>

#include <filesystem>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "text/strings.h"

namespace roost::daemon {
namespace {

constexpr std::uintmax_t long_journal_bytes = 4 << 20;

spdlog::logger& logger() {
  static spdlog::logger instance{"roostd", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  return instance;
}

bool is_for_journald = false;

void write(spdlog::level::level_enum level, int priority, std::string_view message) {
  if (!is_for_journald) return logger().log(level, spdlog::string_view_t{text::trim(message)});
  for (const std::string_view line : text::split(message, "\n"))
    logger().log(level, "<{}>{}", priority, line);
}

}  // namespace

os::File open_journal(const std::string& path) {
  if (std::filesystem::exists(path) && std::filesystem::file_size(path) > long_journal_bytes) {
    std::filesystem::rename(path, path + ".old");
  }
  return os::File{path, O_WRONLY | O_CREAT | O_APPEND};
}

void write_for_journald() {
  is_for_journald = true;
  logger().set_pattern("%v");
}

void note(std::string_view message) { write(spdlog::level::info, LOG_INFO, message); }
void warn(std::string_view message) { write(spdlog::level::warn, LOG_WARNING, message); }
void report_failure(std::string_view message) { write(spdlog::level::err, LOG_ERR, message); }

}  // namespace roost::daemon
