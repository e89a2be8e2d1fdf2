#include "cli/command_set.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "cli/items.h"
#include "cli/requests.h"
#include "cli/selection.h"
#include "macro/expand.h"
#include "model/search_path.h"
#include "os/environment.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using submit::CommandSet;

constexpr std::string_view item_mark = "{}";
constexpr std::string_view id_mark = "{id}";

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_file(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

void set_command_line(CommandSet& set, std::span<const std::string_view> words) {
  set.arguments.assign(words.begin() + 1, words.end());
  if (!set.items.empty()) {
    set.placeholder = item_mark;
    const auto has_mark = [](std::string_view word) { return contains(word, item_mark); };
    if (std::ranges::none_of(words, has_mark)) set.arguments.emplace_back(item_mark);
  }

  const char* search_path = std::getenv("PATH");
  const bool is_item = !set.items.empty() && contains(words.front(), item_mark);
  set.program = is_item
                    ? std::string{words.front()}
                    : find_program(words.front(), search_path != nullptr ? search_path : default_search_path);
  std::ranges::move(os::whole_environment(), std::back_inserter(set.environment));
}

void add_resource(CommandSet& set, std::string_view request) {
  const std::size_t equals = request.find('=');
  const std::string_view name = request.substr(0, equals);
  const auto is_in_name = [](char c) { return text::is_letter(c) || text::is_digit(c) || c == '_'; };
  const auto amount = text::to_number<std::uint32_t>(request.substr(equals + 1));
  if (equals == std::string_view::npos || name.empty() || !std::ranges::all_of(name, is_in_name) || !amount) {
    throw bad_value("resource", request, "a name and a whole number, as in licences=2");
  }
  for (const std::string_view own : {"cpus", "memory", "disk", "gpus", "gpu_memory"}) {
    if (text::equal_ignoring_case(name, own))
      throw std::runtime_error{fmt::format("ask for {} with --{}", own, text::replace_all(own, "_", "-"))};
  }
  set.commands.push_back({fmt::format("request_{}", name), std::to_string(*amount)});
}

std::string gpu_request(std::string_view typed) {
  const double share = text::to_number<double>(typed).value_or(0);
  if (share > 0 && share < 1) return fmt::format("{}", share);
  if (const auto cards = text::to_number<std::int32_t>(typed.substr(typed.starts_with('+') ? 1 : 0));
      cards >= 0)
    return std::to_string(*cards);
  const bool is_size =
      !typed.empty() && text::is_letter(typed.back()) && text::parse_size(typed, text::SizeUnit::mib);
  throw bad_value("gpus", typed,
                  is_size ? "a number (a size goes to --gpu-memory)"
                          : "a whole number, or a share of one card such as 0.5");
}

void set_requests(CommandSet& set, const Arguments& arguments) {
  const auto add = [&](const char* name, const auto& number) {
    if (number) set.commands.push_back({name, std::to_string(*number)});
  };
  add("request_cpus", arguments.number("cpus", 1));
  if (asks_for_auto_memory(arguments)) {
    set.commands.push_back({"request_memory", "auto"});
  } else {
    add("request_memory", arguments.size("memory", text::SizeUnit::mib));
  }
  add("request_disk", arguments.size("disk", text::SizeUnit::kib));
  if (const auto gpus = arguments.value("gpus")) {
    std::string amount = gpu_request(*gpus);
    if (arguments.has("gpu-memory") && (amount == "0" || !text::to_number<int>(amount)))
      throw bad_value("gpus", *gpus,
                      "a whole number of cards, 1 or more, when --gpu-memory gives the share of each");
    set.commands.push_back({"request_gpus", std::move(amount)});
  }
  add("request_gpu_memory", arguments.size("gpu-memory", text::SizeUnit::mib));
  add("priority", arguments.number("priority", std::numeric_limits<std::int32_t>::min()));
  add("max_retries", arguments.number("retries", 0));
  if (const auto time = arguments.duration("time"))
    add("allowed_execute_duration", std::optional{time->count()});
  for (const auto& [flag, value] : arguments.uses()) {
    if (flag == "resource") add_resource(set, value);
  }
}

void set_nodes(CommandSet& set, std::string_view typed) {
  const auto nodes = text::to_number<std::uint32_t>(typed).value_or(0);
  if (!typed.empty() && text::is_letter(typed.front()))
    throw bad_value("nodes", typed, "a number (names go to --on)");
  if (nodes < 1 || nodes > ads::largest_gang)
    throw bad_value("nodes", typed, fmt::format("a number of nodes from 1 to {}", ads::largest_gang));
  set.commands.push_back({"universe", "parallel"});
  set.commands.push_back({"machine_count", std::to_string(nodes)});
  set.commands.push_back({fmt::format("+{}", ads::gang_is_spread), "true"});
}

/// A file name in the submit language.
std::string with_macros(std::string_view path, bool has_items) {
  const std::size_t id = path.find(id_mark);
  const std::size_t item = has_items ? path.find(item_mark) : std::string_view::npos;
  if (id == item) return macro::escape(path);
  const std::size_t at = std::min(id, item);
  return macro::escape(path.substr(0, at)) + (at == id ? "$(Cluster).$(Process)" : "$(Item)") +
         with_macros(path.substr(at + (at == id ? id_mark : item_mark).size()), has_items);
}

/// Such as /dev/stdout, or what a shell makes of `<(...)`.
bool names_a_descriptor(std::string_view path) {
  return path == "-" || path == "/dev/tty" || path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/");
}

void set_streams(CommandSet& set, const Arguments& arguments, std::string_view output_folder) {
  for (const std::string_view stream : {"input", "output", "error"}) {
    const auto path = arguments.value(stream);
    if (!path) {
      if (stream == "input") continue;
      set.commands.push_back(
          {std::string{stream},
           fmt::format("{}/$(Cluster).$(Process).{}", macro::escape(output_folder), stream.substr(0, 3))});
      continue;
    }
    if (text::trim(*path).empty() || names_a_descriptor(*path)) {
      throw bad_value(stream, *path, "the name of a file, as the job does not share this shell's streams");
    }
    const bool is_shared = set.items.size() > 1 && !contains(*path, item_mark) && !contains(*path, id_mark);
    if (is_shared && stream != "input" && *path != "/dev/null") {
      throw std::runtime_error{
          fmt::format("the jobs would overwrite each other's {}; put {} or {} in the name that --{} gives",
                      quote(*path), item_mark, id_mark, stream)};
    }
    set.commands.push_back({std::string{stream}, with_macros(*path, !set.items.empty())});
  }
}

}  // namespace

std::string find_program(std::string_view name, std::string_view search_path) {
  if (contains(name, "/") && (!contains(name, " ") || is_file(std::string{name}))) return std::string{name};
  for (std::size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = search_path.find(':', start);
    const std::string_view folder = search_path.substr(start, end - start);
    std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (::access(path.c_str(), X_OK) == 0 && is_file(path)) return path;
  }

  std::string fix;
  if (is_file(std::string{name})) {
    fix = fmt::format("; to run the file in this folder, write {}", quote(fmt::format("./{}", name)));
  } else if (name.find_first_of(" |;>=") != std::string_view::npos) {
    fix =
        contains(name, "=") && !contains(name, " ")
            ? "; set variables before `roost`, or begin the command with `env`"
            : fmt::format("; for a line of shell, write: sh -c {}", text::printable(text::shell_word(name)));
  }
  throw std::runtime_error{fmt::format("{}: command not found{}", quote(name), fix)};
}

bool is_program(std::string_view name) try {
  const std::string path = find_program(name, os::variable("PATH"));
  return ::access(path.c_str(), X_OK) == 0 && is_file(path);
} catch (const std::runtime_error&) {
  return false;
}

std::optional<std::string_view> name_in(const Arguments& arguments) {
  const auto name = arguments.value("name");
  if (name && (text::trim(*name).empty() || parse_range(*name) || text::has_control_characters(*name)))
    throw bad_value("name", *name, "a line of text that cannot be taken for an id");
  return name;
}

CommandSet to_command_set(const Arguments& arguments, std::string_view output_folder) {
  if (arguments.operands().empty()) {
    throw arguments.misuse(arguments.has("each")
                               ? "there is no command; put `--` between the items and the command"
                               : "there is no command to run");
  }
  CommandSet set = to_job(arguments, arguments.operands());
  set_streams(set, arguments, output_folder);
  return set;
}

CommandSet to_job(const Arguments& arguments, std::span<const std::string_view> words) {
  CommandSet set;
  set_requests(set, arguments);
  if (const auto nodes = arguments.value("nodes")) set_nodes(set, *nodes);
  if (const auto name = name_in(arguments)) set.commands.push_back({"batch_name", macro::escape(*name)});
  if (arguments.has("hold")) set.commands.push_back({"hold", "true"});
  set.commands.push_back({"should_transfer_files", "if_needed"});
  set.items = read_items(arguments);
  set_command_line(set, words);
  return set;
}

}  // namespace roost::cli
