#include "cli/notifications.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include <fmt/core.h>

#include "ads/values.h"
#include "ads/wishes.h"
#include "cli/own_files.h"
#include "cli/wording.h"
#include "macro/expand.h"
#include "os/file.h"
#include "os/identity.h"
#include "submit/words.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

constexpr off_t longest_log = 1 << 20;
constexpr std::size_t longest_line = 8 << 10, longest_list = 4000;

std::string addresses_in(const Arguments& arguments) {
  std::vector<std::string> all;
  for (const auto& [flag, value] : arguments.uses()) {
    if (flag != notify_flag.name) continue;
    const ads::Addresses addresses = ads::read_addresses(value.empty() ? os::current_account().name : value);
    if (!addresses.bad.empty() || addresses.good.empty())
      throw bad_value(flag, value, "mail addresses such as ada@lab.example, between commas");
    all.insert(all.end(), addresses.good.begin(), addresses.good.end());
  }
  std::string list = text::join(all, ",");
  if (list.size() > longest_list)
    throw std::runtime_error{fmt::format("--notify takes {} bytes of addresses at most", longest_list)};
  return list;
}

std::string mark_of(SetId set) { return fmt::format("  set {}: ", set); }

}  // namespace

std::vector<submit::CommandSet::Command> notify_commands(const Arguments& arguments) {
  std::vector<submit::CommandSet::Command> commands;
  const auto line = arguments.value(notify_command_flag.name), events = arguments.value(notify_on_flag.name);
  if (!arguments.has(notify_flag.name) && !line && !events) return commands;

  if (events && (text::split(*events).empty() || !submit::Occasions::parse(*events)))
    throw bad_value(notify_on_flag.name, *events, fmt::format("some of {}", submit::Occasions::known_words));
  // As attributes, which win over a file's `notification = never`.
  const auto add = [&](const char* attribute, std::string_view text) {
    commands.push_back({fmt::format("+{}", attribute),
                        macro::escape(classad::unparse(classad::Value{text}, classad::Syntax::old))});
  };
  add(ads::notify_on, text::join(text::split(events.value_or("end")), ","));
  const bool names_nobody = !line && std::ranges::all_of(arguments.uses(), [](const Arguments::Use& use) {
    return use.flag != notify_flag.name || use.value.empty();
  });
  if (!names_nobody && arguments.has(notify_flag.name)) add(ads::notify_user, addresses_in(arguments));
  if (line) {
    if (text::trim(*line).empty() || line->size() > longest_line ||
        line->find_first_of("\r\n") != std::string_view::npos)
      throw bad_value(notify_command_flag.name, *line,
                      fmt::format("one line of shell of at most {} bytes", longest_line));
    add(ads::notify_command, submit::join_words(std::array<std::string_view, 3>{"/bin/sh", "-c", *line}));
  }
  return commands;
}

std::string describe_wishes(const classad::Ad& job) {
  if (ads::occasions_of(job).empty()) return {};
  const std::string addresses = ads::string_of(job, ads::notify_user);
  const bool has_command = !ads::string_of(job, ads::notify_command).empty();
  std::vector<std::string> ways;
  if (!addresses.empty() || !has_command)
    ways.push_back("mail to " + (addresses.empty() ? ads::string_of(job, "Owner") : addresses));
  if (has_command) ways.emplace_back("a command");
  return fmt::format("on {}, by {}", text::join(text::split(ads::occasion_words(job)), ", "),
                     text::join(ways, " and "));
}

std::string notify_log(const Home& home) { return own_folder(home) + "/notifications.log"; }

void log_failed_notice(const Home& home, SetId set, std::string_view why) {
  make_own_folder(home);
  const std::string path = notify_log(home);
  const os::File log{path, O_WRONLY | O_CREAT | O_APPEND};
  os::write_all(
      log.fd(),
      fmt::format("{}{}{}\n", format_time(to_millis(current_time())), mark_of(set), text::printable(why)),
      path);
  if (::lseek(log.fd(), 0, SEEK_CUR) > longest_log) std::rename(path.c_str(), (path + ".old").c_str());
}

std::string failed_notice(const Home& home, SetId set) {
  const std::string path = notify_log(home), mark = mark_of(set);
  if (::access(path.c_str(), R_OK) != 0) return {};
  const std::string log = os::read_file(path);
  std::string_view latest;
  for (const std::string_view line : text::split(log, "\n")) {
    const std::string_view rest = line.substr(std::min(line.find("  "), line.size()));
    if (rest.starts_with(mark)) latest = rest.substr(mark.size());
  }
  return std::string{latest};
}

}  // namespace roost::cli
