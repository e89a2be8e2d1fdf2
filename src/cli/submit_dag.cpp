#include "cli/submit_dag.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include <fmt/core.h>

#include "cli/command_set.h"
#include "cli/listing.h"
#include "cli/notifications.h"
#include "cli/scheduling_flags.h"
#include "cli/wording.h"
#include "client/dags.h"
#include "dag/progress.h"
#include "macro/input.h"
#include "os/exists.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

bool is_dag_file(std::string_view word) {
  return text::lower(word).ends_with(".dag") &&
         (word.find('=') == std::string_view::npos || os::exists(std::string{word}));
}

/// Its rescue files and its sub-DAGs' are then out of date, though DAGMan would resume from them.
bool has_succeeded(const dag::Options& options) {
  return dag::read_progress(dag::progress_path(options), {}).exit_status == 0;
}

dag::Options to_options(const Arguments& arguments) {
  for (const char* flag : {"set", "queue", "nice", "max-per-machine"}) {
    if (arguments.has(flag))
      throw arguments.misuse(fmt::format(
          "--{} is not for a DAG; `VARS ALL_NODES APPEND key=\"value\"` overrides a line of every node",
          flag));
  }
  dag::Options options;
  for (const std::string_view word : arguments.operands()) {
    if (!is_dag_file(word))
      throw arguments.misuse(fmt::format(
          "{} is no .dag file; a DAG names its submit files, and gives them macros with VARS", quote(word)));
    options.files.emplace_back(word);
  }
  const std::string file_name = std::filesystem::path{options.files.front()}.filename();
  options.batch_name = name_in(arguments).value_or(file_name);
  options.max_jobs = arguments.number("max-running", 1);
  options.overflows = arguments.has("overflow");
  return options;
}

std::string submit_file_of(const dag::Node& node) {
  const bool is_inline = node.description->kind == dag::Description::Kind::inline_text;
  return is_inline ? "" : macro::resolve_path(node.folder, node.description->text);
}

/// A slip in a file's name would otherwise show only when its node's turn comes, perhaps days from now.
void warn_of_missing_files(const dag::Dag& dag) {
  constexpr std::size_t most_looked_for = 1000, most_warnings = 5;
  std::set<std::string> seen;
  std::size_t warnings = 0;
  for (const dag::Node& node : dag.nodes) {
    if (seen.size() == most_looked_for || warnings == most_warnings) return;
    if (node.is_noop || node.is_done || node.pre ||
        node.description->kind != dag::Description::Kind::submit_file)
      continue;
    const auto [path, is_new] = seen.insert(submit_file_of(node));
    if (!is_new || os::exists(*path)) continue;
    ++warnings;
    fmt::print(
        stderr, "{}\n",
        macro::render({macro::Severity::warning, node.description->position,
                       fmt::format("{} does not exist, so node {} fails unless something makes it first",
                                   *path, node.name),
                       "", node.description->text.size()}));
  }
}

void list_nodes(const Arguments& arguments, const dag::Dag& dag) {
  constexpr std::size_t most_parents = 100;
  Listing listing{arguments,
                  {{"NODE"},
                   {"FILE", term::Align::left, term::Need::if_used},
                   {"AFTER", term::Align::left, term::Need::if_used}}};
  std::size_t count = 0;
  for (const dag::Vertex vertex : dag.graph.in_order()) {
    if (dag.graph.is_junction(vertex) || dag.nodes[vertex].is_done) continue;
    ++count;
    if (!listing.admit()) continue;
    const dag::Node& node = dag.nodes[vertex];
    std::vector<std::string_view> parents;
    for (const dag::NodeIndex parent : dag.graph.parent_nodes(vertex, most_parents))
      parents.push_back(dag.nodes[parent].name);
    if (listing.is_json()) {
      listing.add(Json::object({{"name", node.name},
                                {"file", Json::unless_empty(submit_file_of(node))},
                                {"parents", Json::array({parents.begin(), parents.end()})}}));
    } else {
      listing.add({{node.name}, {submit_file_of(node)}, {text::join(parents, " ")}});
    }
  }
  listing.finish("It would run no node.", fmt::format("It would run {}.", text::counted(count, "node")));
}

}  // namespace

bool names_dag(const Arguments& arguments) { return std::ranges::any_of(arguments.operands(), is_dag_file); }

std::optional<protocol::SetInfo> submit_dag(const Arguments& arguments, client::Pool& pool) {
  dag::Options options = to_options(arguments);
  if (!arguments.has("dry-run")) client::refuse_second_driver(options, &pool);
  options.forces = arguments.has("afresh") || has_succeeded(options);
  const auto [dag, starting_point] = client::check_dag(options);
  warn_of_missing_files(dag);
  if (!starting_point.empty()) {
    note(fmt::format("resuming from {}, with {} of {} done; --afresh runs them all",
                     text::printable(starting_point), std::ranges::count_if(dag.nodes, &dag::Node::is_done),
                     text::counted(dag.nodes.size(), "node")));
  }
  if (arguments.has("dry-run")) {
    list_nodes(arguments, dag);
    return std::nullopt;
  }

  dag::DriverJob job = client::new_driver_job();
  job.imports_environment = true;
  if (arguments.has("hold")) job.lines.emplace_back("hold = true");
  for (const auto& [name, value] : scheduling_commands(arguments, pool)) {
    // These two are for the nodes, and not the driver.
    if (name != "max_materialize" && name != "+WantOverflow")
      job.lines.push_back(fmt::format("{} = {}", name, value));
  }
  for (const auto& [name, value] : notify_commands(arguments))
    job.lines.push_back(fmt::format("{} = {}", name, value));
  if (options.forces) client::forget_earlier_runs(options);
  return client::submit_dag(pool, options, dag, job).info;
}

}  // namespace roost::cli
