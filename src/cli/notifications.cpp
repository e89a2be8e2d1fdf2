#include "cli/notifications.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include <fmt/core.h>

#include "ads/values.h"
#include "ads/wishes.h"
#include "cli/command_set.h"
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

constexpr std::string_view put_off_mark = "will be tried again, as ", sent_mark = "sent ";

/// What the flags ask for.
struct Request {
  /// An empty one stands for the caller.
  std::vector<std::string> addresses;
  std::vector<std::string_view> events;
  std::vector<std::string> lines;
};

/// With the words of HTCondor's `notification` too. Nothing unless the text is all events.
std::optional<std::vector<std::string_view>> read_events(std::string_view text) {
  std::vector<std::string_view> events = text::split(text);
  for (std::string_view& event : events) {
    for (const auto& [theirs, ours] :
         {std::pair{"always", "end"}, {"complete", "exit"}, {"error", "failure"}}) {
      if (text::equal_ignoring_case(event, theirs)) event = ours;
    }
    if (!submit::Occasions::parse(event)) return std::nullopt;
  }
  return events.empty() ? std::nullopt : std::optional{events};
}

/// --notify takes whatever people try there. Text goes to a shell only if it begins with a program.
void take_notify(Request& request, std::string_view value) {
  const std::vector<std::string_view> words = text::split(value, " \t");
  const ads::Addresses addresses = ads::read_addresses(value);
  // `echo done` would pass for two.
  const bool is_list = addresses.bad.empty() && !addresses.good.empty() &&
                       (words.size() == 1 || value.find_first_of(",@") != std::string_view::npos);
  const auto is_account = [&] { return os::find_account(std::string{value}).has_value(); };
  if (words.empty() || value == "mail" || value == "email") {
    request.addresses.emplace_back();
  } else if (const auto events = read_events(value)) {
    request.events.insert(request.events.end(), events->begin(), events->end());
  } else if (is_program(value) && !is_account()) {
    request.lines.push_back(text::shell_word(value));
  } else if (const std::string here = fmt::format("./{}", value); is_program(here) && !is_account()) {
    request.lines.push_back(text::shell_word(here));
  } else if (words.size() > 1 && is_program(words.front())) {
    request.lines.emplace_back(value);
  } else if (is_list) {
    request.addresses.insert(request.addresses.end(), addresses.good.begin(), addresses.good.end());
  } else {
    throw std::runtime_error{
        fmt::format("--notify takes mail addresses such as ada@lab.example, between commas, or a command "
                    "that can be run, not {}; any other line of shell goes to --notify-command",
                    quote(value))};
  }
}

Request read_request(const Arguments& arguments) {
  Request request;
  for (const auto& [flag, value] : arguments.uses()) {
    if (flag == notify_flag.name) take_notify(request, value);
    if (flag == notify_command_flag.name) request.lines.emplace_back(value);
    if (flag != notify_on_flag.name) continue;
    const auto events = read_events(value);
    if (!events) throw bad_value(flag, value, fmt::format("some of {}", submit::Occasions::known_words));
    request.events.insert(request.events.end(), events->begin(), events->end());
  }
  if (request.lines.size() > 1) throw arguments.misuse("only one command can notify; join them with `;`");
  return request;
}

std::string mark_of(SetId set) { return fmt::format("  set {}: ", set); }

}  // namespace

std::vector<submit::CommandSet::Command> notify_commands(const Arguments& arguments) {
  std::vector<submit::CommandSet::Command> commands;
  Request request = read_request(arguments);
  if (request.addresses.empty() && request.events.empty() && request.lines.empty()) return commands;

  // As attributes, which win over a file's `notification = never`.
  const auto add = [&](const char* attribute, std::string_view text) {
    commands.push_back({fmt::format("+{}", attribute),
                        macro::escape(classad::unparse(classad::Value{text}, classad::Syntax::old))});
  };
  add(ads::notify_on, request.events.empty() ? "end" : text::join(request.events, ","));
  // A bare --notify leaves the addresses of a submit file as they are.
  if (!request.addresses.empty() &&
      !(request.lines.empty() &&
        std::ranges::all_of(request.addresses, [](const std::string& each) { return each.empty(); }))) {
    std::ranges::replace(request.addresses, std::string{}, os::current_account().name);
    const std::string list = text::join(request.addresses, ",");
    if (list.size() > longest_list)
      throw std::runtime_error{fmt::format("--notify takes {} bytes of addresses at most", longest_list)};
    add(ads::notify_user, list);
  }
  for (const std::string& line : request.lines) {
    if (text::trim(line).empty() || line.size() > longest_line ||
        line.find_first_of("\r\n") != std::string::npos)
      throw bad_value(notify_command_flag.name, line,
                      fmt::format("one line of shell of at most {} bytes", longest_line));
    add(ads::notify_command, submit::join_words(std::array<std::string_view, 3>{"/bin/sh", "-c", line}));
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

void log_notice(const Home& home, SetId set, NoticeFate fate, std::string_view why) {
  const std::string_view mark = fate == NoticeFate::put_off ? put_off_mark
                                : fate == NoticeFate::sent  ? sent_mark
                                                            : "";
  make_own_folder(home);
  const std::string path = notify_log(home);
  const os::File log{path, O_WRONLY | O_CREAT | O_APPEND};
  os::write_all(log.fd(),
                fmt::format("{}{}{}{}\n", format_time(to_millis(current_time())), mark_of(set), mark,
                            text::printable(why)),
                path);
  if (::lseek(log.fd(), 0, SEEK_CUR) > longest_log) std::rename(path.c_str(), (path + ".old").c_str());
}

std::string failed_notice(const Home& home, SetId set) {
  const std::string path = notify_log(home), mark = mark_of(set);
  if (::access(path.c_str(), R_OK) != 0) return {};
  const std::string log = os::read_file(path);
  std::string_view failed, put_off;
  for (const std::string_view line : text::split(log, "\n")) {
    std::string_view rest = line.substr(std::min(line.find("  "), line.size()));
    if (!rest.starts_with(mark)) continue;
    rest.remove_prefix(mark.size());
    put_off = rest.starts_with(put_off_mark) ? rest : "";
    if (put_off.empty() && !rest.starts_with(sent_mark)) failed = rest;
  }
  return std::string{put_off.empty() ? failed : put_off};
}

}  // namespace roost::cli
