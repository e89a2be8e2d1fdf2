#include <unistd.h>

#include <algorithm>
#include <thread>

#include <fmt/core.h>

#include "cli/action.h"
#include "cli/commands.h"
#include "cli/node_table.h"
#include "cli/outlets.h"
#include "cli/overflow_add.h"
#include "cli/suggestion.h"
#include "cli/users.h"
#include "cli/wording.h"
#include "text/nearest.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using namespace std::chrono_literals;
using protocol::ChangeOutlet;
using protocol::Outlet;

/// A cluster that is well confirms a cancel within this time.
constexpr auto patience_with_cancels = 20s;

/// With the routes that the caller may see.
protocol::Overflow list_outlets(client::Pool& pool) {
  protocol::Request request;
  request.set_list_outlets(true);
  return pool.call(request).overflow();
}

/// No owner is everyone, and no names are all.
Outlets outlets_named(const protocol::Overflow& overflow, std::string_view owner, Names names) {
  Outlets outlets = outlets_in(overflow);
  std::erase_if(outlets, [&](const OutletState& state) {
    return (!owner.empty() && state.outlet->owner() != owner) ||
           (!names.empty() && std::ranges::count(names, state.outlet->name()) == 0);
  });
  return outlets;
}

void require_outlets(const protocol::PoolInfo& pool, std::string_view owner, Names names) {
  std::vector<std::string_view> known;
  for (const OutletState& state : outlets_named(pool.overflow(), owner, {}))
    known.emplace_back(state.outlet->name());
  for (const std::string_view name : names) {
    if (std::ranges::count(known, name) > 0) continue;
    const Outlets others = outlets_named(pool.overflow(), "", {&name, 1});
    const auto meant = text::nearest(name, known);
    const std::string remark = !others.empty() ? fmt::format("; {} has one", others.front().outlet->owner())
                               : meant         ? fmt::format("; did you mean `{}`?", *meant)
                                               : "";
    const std::string has = owner.empty()          ? "there is"
                            : owner == pool.user() ? "you have"
                                                   : fmt::format("{} has", owner);
    throw std::runtime_error{fmt::format("{} no outlet {}{}\n`roost overflow list` lists them.",
                                         text::printable(has), quote(name), text::printable(remark))};
  }
}

std::string owner_named(const Arguments& arguments, client::Pool& pool, std::string_view otherwise) {
  const auto typed = arguments.value("user");
  if (!typed) return std::string{otherwise};
  std::string owner{*typed};
  // An outlet can outlast its owner's account.
  if (owner.empty() || outlets_named(pool.describe().overflow(), owner, {}).empty())
    require_user(pool, owner);
  return owner;
}

void print_details(term::Output& out, const Outlet& outlet) {
  const auto add = [&](std::string_view label, std::string_view value) {
    if (!value.empty())
      out.line(fmt::format("  {} {}", out.paint(term::Style::dim, fmt::format("{:10}", label)),
                           text::printable(value)));
  };
  const auto as_typed = [](const auto& words) {
    std::string line;
    for (const std::string& word : words)
      line.append(line.empty() ? "" : " ").append(text::printable_shell_word(word));
    return line;
  };
  out.line(out.paint(term::Style::bold, text::printable(outlet.name())));
  add("Asks for", describe(outlet.shape()));
  add("Idle",
      fmt::format("given back after {} without a job", client::format_span(Duration{outlet.idle_ms()})));
  add("Prefix", as_typed(outlet.route().prefix()));
  add("Arguments", as_typed(outlet.route().submit_arguments()));
  add("Commands", outlet.route().commands());
  add("Folder", outlet.route().folder());
  add("Agent", outlet.route().agent());
  add("Address", outlet.route().address());
  add("Added", format_time(outlet.added_at()));
}

void print_json(const Outlets& outlets) {
  term::Output out{STDOUT_FILENO};
  JsonList list{out};
  for (const OutletState& state : outlets) list.add(outlet_json(state));
  list.finish();
  out.flush();
}

int list(const Arguments& arguments, Names names) {
  client::Pool pool;
  const std::string owner = owner_named(arguments, pool, "");
  const protocol::PoolInfo info = pool.describe();
  require_outlets(info, owner, names);
  const protocol::Overflow overflow = list_outlets(pool);
  const Outlets outlets = outlets_named(overflow, owner, names);
  if (arguments.has("json")) {
    print_json(outlets);
    return 0;
  }
  if (outlets.empty()) note("There is no outlet. `roost overflow add` makes one.");
  term::Output out{STDOUT_FILENO};
  print_outlets(out, info, outlets, !names.empty());
  if (!names.empty()) {
    for (const OutletState& state : outlets) print_details(out, *state.outlet);
  }
  out.flush();
  if (names.empty() && !outlets.empty())
    hint("`roost overflow list NAME` adds its settings, and the allocations that have ended.");
  return 0;
}

/// Changes nothing if any name is unknown. Returns whose outlets they are.
std::string change_outlets(const Arguments& arguments, client::Pool& pool, ChangeOutlet::Verb verb,
                           Names names) {
  const protocol::PoolInfo before = pool.describe();
  std::string owner = owner_named(arguments, pool, before.user());
  require_outlets(before, owner, names);
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (std::find(names.begin(), name, *name) != name) continue;
    ChangeOutlet change;
    change.set_verb(verb);
    change.mutable_outlet()->set_owner(owner);
    change.mutable_outlet()->set_name(std::string{*name});
    change.set_despite_jobs(arguments.has("force"));
    change.set_forgets(arguments.has("forget"));
    change_outlet(pool, std::move(change));
  }
  return owner;
}

int pause_or_resume(const Arguments& arguments, Names names, ChangeOutlet::Verb verb) {
  client::Pool pool;
  const std::string owner = change_outlets(arguments, pool, verb, names);
  const protocol::Overflow after = list_outlets(pool);
  Outlets outlets = outlets_named(after, owner, names);
  std::erase_if(outlets, [](const OutletState& state) { return state.is_removed(); });
  if (arguments.has("json")) {
    print_json(outlets);
    return 0;
  }
  for (const OutletState& state : outlets) {
    const std::string name = text::printable(state.outlet->name());
    if (verb == ChangeOutlet::RESUME) {
      fmt::print("Resumed {}.\n", name);
      continue;
    }
    fmt::print("Paused {0}: it asks for no allocation until `roost overflow resume {0}`.\n", name);
    if (state.running() > 0)
      fmt::print("It keeps {} for as long as there is work.\n", text::counted(state.running(), "allocation"));
  }
  return 0;
}

/// What is still on the clusters of outlets that have been removed.
struct Remains {
  std::size_t outlets = 0, allocations = 0, jobs = 0;
  std::vector<std::string> troubles;
};

Remains remains_of(const protocol::PoolInfo& pool, std::string_view owner, Names names) {
  Remains remains;
  // Its files are the last to go, and no listing shows it for those.
  remains.outlets = std::ranges::count_if(pool.overflow().outlets(), [&](const Outlet& outlet) {
    return outlet.state() == Outlet::REMOVED && outlet.owner() == owner &&
           std::ranges::count(names, outlet.name()) > 0;
  });
  for (const OutletState& state : outlets_named(pool.overflow(), owner, names)) {
    if (!state.is_removed()) continue;
    remains.allocations += state.live.size();
    if (!state.outlet->trouble().empty())
      remains.troubles.push_back(trouble_of(state, client::time_in(pool), false));
    for (const protocol::Allocation* allocation : state.live) {
      if (const client::NodeStatus* node = client::find_node(pool, allocation->node()))
        remains.jobs += jobs_on(*node);
    }
  }
  return remains;
}

int remove_outlets(const Arguments& arguments, Names names) {
  client::Pool pool;
  const std::string owner = change_outlets(arguments, pool, ChangeOutlet::REMOVE, names);
  const auto deadline = client::Pool::Clock::now() + patience_with_cancels;
  Remains left = remains_of(pool.describe(), owner, names);
  const auto is_worth_waiting = [&] {
    return arguments.has("wait") ||
           ((left.jobs == 0 || arguments.has("force")) && client::Pool::Clock::now() < deadline);
  };
  for (Duration delay = 50ms; left.outlets > 0 && is_worth_waiting();
       delay = std::min<Duration>(2 * delay, 1s)) {
    std::this_thread::sleep_for(delay);
    left = remains_of(pool.describe(), owner, names);
  }

  const std::vector<std::string> removed{names.begin(), names.end()};
  if (arguments.has("json")) {
    fmt::print("{}\n", Json::object({{"outlets", Json::array({removed.begin(), removed.end()})},
                                     {"allocations_left", left.allocations},
                                     {"jobs_left_running", left.jobs}})
                           .text());
    return 0;
  }
  fmt::print("Removed {}.\n", client::list_of_names(removed));
  if (left.jobs > 0 && !arguments.has("force")) {
    fmt::print("It keeps {} until the end of {}. With --force, jobs are stopped and wait again.\n",
               text::counted(left.allocations, "allocation"), text::counted(left.jobs, "running job"));
  } else if (left.allocations > 0) {
    fmt::print("The cluster has yet to confirm the end of {}, and roost goes on asking.\n",
               text::counted(left.allocations, "allocation"));
  }
  for (const std::string& trouble : left.troubles) note(trouble);
  return 0;
}

constexpr Action actions[] = {
    {{"list", "ls show status info"}, "json user", list},
    {{"add", "create new"},
     "json cpus time max memory gpus disk idle prefix submit-arg commands folder agent address listen",
     add_outlet},
    {{"pause", "hold suspend disable drain stop"},
     "json user",
     [](const Arguments& arguments, Names names) {
       return pause_or_resume(arguments, names, ChangeOutlet::PAUSE);
     }},
    {{"resume", "unpause release continue enable start"},
     "json user",
     [](const Arguments& arguments, Names names) {
       return pause_or_resume(arguments, names, ChangeOutlet::RESUME);
     }},
    {{"remove", "rm delete del cancel"}, "json user force forget wait", remove_outlets},
};

const Action& action_named(const Arguments& arguments, std::string_view word) {
  std::vector<KnownName> known;
  for (const Action& action : actions) {
    if (action.name.name == word) return action;
    known.push_back(action.name);
  }
  const auto meant = word == "slurm" || word == "htcondor" ? "add" : suggest(word, known);
  throw arguments.misuse(
      fmt::format("`roost overflow` has no action {}{}", quote(word),
                  meant ? fmt::format("; did you mean `roost overflow {}`?", *meant) : ""));
}

int overflow(const Arguments& arguments) {
  const Names words = arguments.operands();
  const Action& action = action_named(arguments, words.empty() ? "list" : words.front());
  action.refuse_other_flags(arguments, "overflow");
  const Names names = words.subspan(words.empty() ? 0 : 1);
  if (names.empty() && action.run != list && action.run != add_outlet)
    throw arguments.misuse(fmt::format("name the outlet: roost overflow {} NAME", action.name.name));
  return action.run(arguments, names);
}

constexpr Flag flags[] = {
    {"cpus", "N", "Cores that each allocation asks for, on one machine", 'c', "cores cpus-per-task ntasks"},
    {"time", "TIME", "How long each lasts at most: 4h, 1d12h", 't', "walltime time-limit"},
    {"max", "N", "How many there may be at once; 1 unless given", 0, "count allocations nodes limit"},
    {"memory", "SIZE", "Memory for each; Slurm's default, or 2G a core, unless given. Also --mem", 'm', "ram",
     "mem"},
    {"gpus", "N", "GPUs for each", 'g', "gres"},
    {"disk", "SIZE", "Scratch space for each", 0, "tmp scratch"},
    {"idle", "TIME", "Give one back after this long without a job; 30s unless given", 0,
     "idle-timeout timeout"},
    {"prefix", "COMMAND", "Run the cluster's commands through this: 'ssh login-node'. Also --via", 0,
     "ssh command-prefix wrapper login host remote", "via"},
    {"submit-arg", "WORD", "One more argument for sbatch or condor_submit; may be repeated", 0,
     "submit-args extra extra-args args partition account qos queue constraint p A q C", "", true},
    {"commands", "FOLDER", "Where the cluster's own commands are, if they are not found", 0, "bin path"},
    {"folder", "FOLDER", "Where the agent and its files go on the cluster; under ~/.cache unless given", 0,
     "dir directory workdir"},
    {"agent", "FILE", "The roost-pilot to send, if this install's cannot run there", 0, "pilot binary"},
    {"address", "HOST:PORT", "What agents dial, if not LISTEN: the far end of a tunnel", 0,
     "tunnel controller"},
    {"listen", "HOST:PORT", "If LISTEN is not set, set it to this", 0, "port"},
    {"force", "", "For remove: stop the jobs that run there, which then wait again", 'f', "yes now"},
    {"wait", "", "For remove: return only when all allocations are gone", 'w'},
    {"forget", "", "For remove: do not ask the cluster, which is out of reach for good"},
    {"user", "NAME", "This user's outlets", 'u', "owner"},
    json_flag,
};

constexpr Example examples[] = {
    {"roost overflow add slurm campus --cpus 16 --time 4h --max 8 -- --partition=short", "On a login node"},
    {"roost overflow add htcondor grid --cpus 4 --memory 8G --time 8h --max 50 --prefix 'ssh ap1'",
     "From the lab's own machine"},
    {"roost run --overflow --each *.csv -- ./analyse {}", "Queue jobs that may go there"},
    {"roost overflow list campus", "Its allocations, and what they have cost"},
};

}  // namespace

constexpr Command overflow_command{
    .name = "overflow",
    .elsewhere = "alloc allocations outlets burst glidein annex flock",
    .summary = "Run jobs on a Slurm or HTCondor cluster when the pool is full",
    .operands = "[add | list | pause | resume | remove] [slurm|htcondor] [NAME...] [-- SUBMIT-ARG...]",
    .description =
        "`add slurm NAME` or `add htcondor NAME` makes an outlet onto that cluster. It checks the cluster's "
        "commands and the request at once, and queues nothing. Words after `--` go to sbatch or "
        "condor_submit.\n"
        "When jobs of yours that have opted in must wait, roost asks the cluster for allocations under your "
        "account, runs those jobs in them, and gives them back when they are idle. A job opts in with "
        "`roost run --overflow` or `+WantOverflow = true`. In a pool with no CPUs of its own, all do.\n"
        "The cluster's machines must be able to reach this pool's TCP port. A personal pool that has none "
        "gets one.\n"
        "`pause` asks for no more allocations, until `resume`. An outlet also pauses itself after repeated "
        "failures. `remove` gives all allocations back, once their running jobs have finished.",
    .flags = flags,
    .examples = examples,
    .run = overflow,
};

}  // namespace roost::cli
