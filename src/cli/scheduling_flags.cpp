#include "cli/scheduling_flags.h"

#include <algorithm>

#include <fmt/core.h>

#include "cli/selection.h"
#include "client/nodes.h"
#include "macro/expand.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

/// As ids, even where they were given by name: a later set may take the name.
std::string jobs_named(const Arguments& arguments, std::string_view wanted, client::Pool& pool) {
  std::vector<std::string_view> words;
  for (const auto& [flag, value] : arguments.uses()) {
    if (flag != wanted) continue;
    // It is likely an empty variable, and the job would start too soon.
    if (text::trim(value).empty()) throw bad_value(flag, value, "the id or name of a job or set");
    const std::vector<std::string_view> ids = text::split(value);
    if (!ids.empty() && std::ranges::all_of(ids, [](auto id) { return parse_range(id).has_value(); })) {
      words.insert(words.end(), ids.begin(), ids.end());
    } else {
      words.push_back(value);
    }
  }
  return Selection::named(pool, words).ids();
}

/// A node's name holds nothing that a string or a macro would have to escape.
std::string any_node_named(const Arguments& arguments, client::Pool& pool) {
  const protocol::PoolInfo info = pool.describe();
  std::vector<std::string> clauses;
  for (const auto& [flag, value] : arguments.uses()) {
    if (flag != "on") continue;
    const std::vector<std::string_view> names = text::split(value, ", ");
    if (names.empty()) throw bad_value(flag, value, "the names of nodes, between commas");
    client::require_nodes(info, names);
    for (const std::string_view name : names)
      clauses.push_back(fmt::format("Machine == \"{}\"", client::find_node(info, name)->node().name()));
  }
  return text::join(clauses, " || ");
}

}  // namespace

std::vector<submit::CommandSet::Command> scheduling_commands(const Arguments& arguments, client::Pool& pool) {
  std::vector<submit::CommandSet::Command> commands;
  // By their attributes' names, which no file takes for a macro of its own.
  if (arguments.has("after")) commands.push_back({"RoostAfter", jobs_named(arguments, "after", pool)});
  if (arguments.has("after-any"))
    commands.push_back({"RoostAfterAny", jobs_named(arguments, "after-any", pool)});
  if (const auto queue = arguments.value("queue")) {
    if (text::trim(*queue).empty() || text::has_control_characters(*queue))
      throw bad_value("queue", *queue, "the name of a queue");
    commands.push_back({"batch_queue", macro::escape(*queue)});
  }
  if (arguments.has("on")) commands.push_back({"requirements", any_node_named(arguments, pool)});
  if (arguments.has("nice")) commands.push_back({"nice_user", "true"});
  if (arguments.has("overflow")) commands.push_back({"+WantOverflow", "true"});
  if (const auto most = arguments.number("max-running", 1))
    commands.push_back({"max_materialize", std::to_string(*most)});
  if (const auto most = arguments.number("max-per-machine", 1))
    commands.push_back({"max_jobs_per_machine", std::to_string(*most)});
  return commands;
}

}  // namespace roost::cli
