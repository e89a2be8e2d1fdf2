#include "dag/rescue.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>

#include <fmt/core.h>

#include "dag/words.h"
#include "macro/input.h"
#include "macro/lines.h"
#include "model/time.h"
#include "os/error.h"
#include "os/exists.h"
#include "os/file.h"
#include "os/sync.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::dag {
namespace {

/// A number has three digits.
constexpr std::uint32_t highest_number = 999;

void retire(const std::string& path) {
  if (os::exists(path)) os::check(std::rename(path.c_str(), (path + ".old").c_str()), "rename", path);
}

/// If half of the file or its name were lost, finished nodes would run again.
void write_at_once(const std::string& path, std::string_view text) {
  const std::array<std::string, 1> draft{path + ".tmp"};
  try {
    os::write_file(draft.front(), text);
    os::sync_paths(draft);
  } catch (const std::system_error&) {
    ::unlink(draft.front().c_str());
    throw;
  }
  os::check(std::rename(draft.front().c_str(), path.c_str()), "rename", draft.front());
  os::sync_paths(std::array{std::filesystem::absolute(path).parent_path().string()});
}

std::string rescue_text(std::string_view kind, const Options& options, const Dag& dag,
                        std::span<const Standing> standings, bool resets_retries) {
  std::string lines, failed_names;
  std::size_t done = 0, failed = 0;
  for (std::size_t index = 0; index < dag.nodes.size(); ++index) {
    const Node& node = dag.nodes[index];
    const Standing& standing = standings[index];
    if (standing.has_failed) {
      ++failed;
      failed_names += node.name + ',';
    }
    if (node.role != Node::Role::job) continue;
    if (standing.is_done) {
      ++done;
      lines += fmt::format("DONE {}\n", node.name);
    } else if (node.retries > 0) {
      const std::uint32_t used = resets_retries ? 0 : std::min(node.retries, standing.retries_used);
      lines += fmt::format("RETRY {} {}{}\n", node.name, node.retries - used,
                           node.unless_exit ? fmt::format(" UNLESS-EXIT {}", *node.unless_exit) : "");
    }
  }
  return fmt::format(
      "# {} DAG file, created after running\n"
      "#   the {} DAG file\n"
      "# Created {}\n"
      "# Rescue DAG version: 2.0.1 (partial)\n"
      "#\n"
      "# Total number of Nodes: {}\n"
      "# Nodes premarked DONE: {}\n"
      "# Nodes that failed: {}\n"
      "#   {}<ENDLIST>\n\n{}",
      kind, text::printable(options.files.front()),
      text::calendar_time("%-m/%-d/%Y %T UTC", to_millis(current_time()), text::Zone::utc), dag.nodes.size(),
      done, failed, failed_names, lines);
}

}  // namespace

std::string rescue_path(const Options& options, std::uint32_t number) {
  return fmt::format("{}{}.rescue{:03}", options.files.front(), options.files.size() > 1 ? "_multi" : "",
                     number);
}

std::uint32_t last_rescue_number(const Options& options, const Settings& settings) {
  std::uint32_t number = std::min(settings.max_rescue, highest_number);
  while (number > 0 && !os::exists(rescue_path(options, number))) --number;
  return number;
}

std::string save_point_path(const Options& options, const std::string& name) {
  const bool has_folder = name.find('/') != std::string::npos;
  return macro::resolve_path(working_folder(options, options.files.front()),
                             has_folder ? name : "save_files/" + name);
}

std::string starting_point(const Options& options, const Settings& settings) {
  if (!options.save_file.empty()) return save_point_path(options, options.save_file);
  if (options.rescue_from > 0) return rescue_path(options, options.rescue_from);
  const std::uint32_t number = settings.rescues ? last_rescue_number(options, settings) : 0;
  return number > 0 ? rescue_path(options, number) : "";
}

void resume(Dag& dag, const std::string& path) {
  macro::Lines lines{macro::load_file(path)};
  while (std::optional<macro::SourceText> line = lines.next()) {
    const Origin origin{nullptr, std::move(*line)};
    Words words{Line{origin}, "DONE node` or `RETRY node count"};
    const bool is_retry = is_keyword(words.keyword(), "RETRY");
    if (!is_retry && !is_keyword(words.keyword(), "DONE"))
      words.fail_syntax(words.keyword(), "a rescue file has only DONE and RETRY lines");
    const std::string_view name = words.word("the node");
    const int retries = is_retry ? words.number("the count of retries", 0) : 0;
    std::optional<int> unless_exit;
    if (is_retry && words.take("UNLESS-EXIT")) unless_exit = words.number("the exit status");
    words.finish();

    const std::optional<NodeIndex> index = dag.find(name);
    if (!index) {
      const std::string message =
          fmt::format("the DAG no longer has a node named {}", macro::backquoted(name));
      if (dag.settings.is_strict) words.fail(name, message, "delete this line, or the file to start afresh");
      add_warning(dag.warnings, words.warning(name, message));
    } else if (Node& node = dag.nodes[*index]; !is_retry) {
      node.is_done = node.role == Node::Role::job;
    } else {
      if (unless_exit) node.unless_exit = unless_exit;
      node.retries = static_cast<std::uint32_t>(retries);
    }
  }
}

void retire_rescue_files(const Options& options, std::uint32_t last_kept) {
  for (std::uint32_t number = highest_number; number > last_kept; --number)
    retire(rescue_path(options, number));
}

std::string write_rescue_file(const Options& options, const Dag& dag, std::span<const Standing> standings) {
  const std::uint32_t number =
      std::min({last_rescue_number(options, dag.settings) + 1, dag.settings.max_rescue, highest_number});
  if (number == 0) return {};
  std::string path = rescue_path(options, number);
  write_at_once(path, rescue_text("Rescue", options, dag, standings, dag.settings.resets_retries));
  return path;
}

void write_save_point(const Options& options, const Dag& dag, std::span<const Standing> standings,
                      const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path{path}.parent_path();
  if (!folder.empty()) std::filesystem::create_directories(folder);
  retire(path);
  write_at_once(path, rescue_text("Save", options, dag, standings, true));
}

}  // namespace roost::dag
