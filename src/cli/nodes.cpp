#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "cli/action.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/drain.h"
#include "cli/node_table.h"
#include "cli/suggestion.h"
#include "cli/wording.h"
#include "client/pool.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

int list(const Arguments& arguments, Names names) {
  const protocol::PoolInfo pool = client::Pool{}.describe();
  client::require_nodes(pool, names);
  term::Output out{STDOUT_FILENO};
  if (arguments.has("json")) {
    JsonList rows{out};
    for (const client::NodeStatus* node : nodes_named(pool, names))
      rows.add(node_json(*node, client::version_of(pool, *node)));
    rows.finish();
  } else {
    print_node_table(out, pool, nodes_named(pool, names));
  }
  out.flush();
  if (!client::is_cluster(pool) && !arguments.has("json")) hint("`roost invite` adds another machine.");
  return 0;
}

int give_up(const Arguments& arguments, Names names, bool removes) {
  client::Pool pool;
  const protocol::PoolInfo before = pool.describe();
  client::require_nodes(before, names);
  protocol::Request request;
  protocol::GiveUpNodes& order = *request.mutable_give_up_nodes();
  order.set_removes(removes);
  order.set_despite_jobs(arguments.has("force"));
  std::vector<std::string> given_up;
  std::size_t jobs = 0;
  for (const client::NodeStatus* node : nodes_named(before, names)) {
    order.add_nodes(given_up.emplace_back(node->node().name()));
    jobs += jobs_on(*node);
  }
  pool.call(request);

  if (arguments.has("json")) {
    fmt::print("{}\n", Json::object({{"machines", Json::array({given_up.begin(), given_up.end()})},
                                     {"removed", Json::boolean(removes)},
                                     {"jobs_given_up", jobs}})
                           .text());
    return 0;
  }
  const bool is_one = given_up.size() == 1;
  if (removes) {
    fmt::print("Removed {}, and revoked {}.\n", client::list_of_names(given_up),
               is_one ? "its certificate" : "their certificates");
  } else {
    fmt::print("Declared {} dead, until {} contact again.\n", client::list_of_names(given_up),
               is_one ? "it makes" : "they make");
  }
  if (jobs > 0) fmt::print("{} will start again elsewhere.\n", text::counted(jobs, "job"));
  return 0;
}

constexpr Action actions[] = {
    {{"list", "ls show status"}, "json", list},
    {{"drain", "cordon offline disable"}, "json all reason wait", drain_nodes},
    {{"resume", "undrain uncordon online enable"}, "json all", resume_nodes},
    {{"remove", "rm delete del revoke forget"},
     "json force",
     [](const Arguments& arguments, Names names) { return give_up(arguments, names, true); }},
    {{"dead", "down kill lost fail declare-dead mark-dead"},
     "json",
     [](const Arguments& arguments, Names names) { return give_up(arguments, names, false); }},
};

/// A word that is no action is the first of the nodes to list, unless it looks like a slip for one.
void refuse_mistyped_action(const Arguments& arguments, std::string_view word) {
  std::vector<KnownName> known{{"add"}};
  for (const Action& action : actions) known.push_back(action.name);
  const auto meant = suggest(word, known);
  if (!meant || client::find_node(client::Pool{}.describe(), word) != nullptr) return;
  throw arguments.misuse(fmt::format("`roost nodes` has no action {}; did you mean `roost {}`?", quote(word),
                                     *meant == "add" ? "invite" : fmt::format("nodes {}", *meant)));
}

void refuse_late_action(const Arguments& arguments, Names words) {
  for (const Action& action : actions) {
    if (std::ranges::count(words, action.name.name) > 0 &&
        client::find_node(client::Pool{}.describe(), action.name.name) == nullptr)
      throw arguments.misuse(fmt::format("the action comes first: roost nodes {} NAME...", action.name.name));
  }
}

int nodes(const Arguments& arguments) {
  Names names = arguments.operands();
  const Action* action = std::ranges::find_if(
      actions, [&](const Action& each) { return !names.empty() && each.name.name == names.front(); });
  if (action != std::end(actions)) {
    names = names.subspan(1);
  } else {
    action = std::begin(actions);
    if (!names.empty()) refuse_mistyped_action(arguments, names.front());
    refuse_late_action(arguments, names);
  }
  action->refuse_other_flags(arguments, "nodes");
  if (names.empty() && action->run != list && !arguments.has("all"))
    throw arguments.misuse(fmt::format("name the nodes: roost nodes {} NAME...", action->name.name));
  return action->run(arguments, names);
}

constexpr Flag flags[] = {
    drain_reason_flag,
    drain_wait_flag,
    {"all", "", "Drain or resume every node", 'a'},
    {"force", "", "Remove a node even though jobs run on it", 'f', "yes"},
    json_flag,
};

constexpr Example examples[] = {
    {"roost nodes", "Are all nodes there?"},
    {"roost nodes drain node7 --wait && roost nodes remove node7", "Retire a node, and lose no job"},
    {"roost nodes dead node7", "It has burnt out: run its jobs elsewhere now"},
};

}  // namespace

constexpr Command nodes_command{
    .name = "nodes",
    .elsewhere = "node machines hosts members cluster pbsnodes qhost",
    .summary = "List, drain and remove the machines of a cluster",
    .operands = "[drain | resume | remove | dead] [NAME...]",
    .description =
        "Without an action it lists the nodes, with what is booked of each. A node is up, draining, "
        "drained, set-aside (it cannot start jobs for now, and returns unaided), away (out of contact) or "
        "dead.\n"
        "`drain` starts no more jobs on a node, until `resume`. `remove` takes it out of the pool and "
        "revokes its certificate.\n"
        "The jobs of a node that is away carry on until their leases end. `dead` starts them elsewhere at "
        "once, so first be sure that the machine is off.\n"
        "In the system pool the actions are for administrators.",
    .flags = flags,
    .examples = examples,
    .run = nodes,
};

}  // namespace roost::cli
