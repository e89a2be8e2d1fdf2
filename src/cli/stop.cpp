#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/outlets.h"
#include "cli/probe.h"
#include "cli/wording.h"
#include "client/pool.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

int tell_of_node(bool was_running, std::size_t jobs_left) {
  fmt::print("{} The rest of the pool carries on, and any command here starts the node again.\n",
             was_running ? "Stopped this node." : "This node was not running.");
  if (jobs_left > 0) {
    fmt::print(
        "It leaves {} running. A job is ended, and starts anew elsewhere, if its lease runs out first.\n",
        text::counted(jobs_left, "job"));
  }
  return 0;
}

/// A daemon that hangs must still be stopped, so this waits only a moment.
std::size_t live_allocations(const Home& home) {
  constexpr std::chrono::seconds patience{2};
  if (home.is_shared() || !client::may_be_cluster(home) || home.is_member()) return 0;
  protocol::Request request;
  request.set_list_outlets(true);
  const protocol::Reply reply = probe(home, request, patience).reply;
  std::size_t count = 0;
  for (const OutletState& state : outlets_in(reply.overflow())) count += state.live.size();
  return count;
}

int stop(const Arguments& arguments) {
  const Home home = Home::locate();
  const std::size_t allocations = live_allocations(home);
  const auto [was_running, jobs_left] = client::stop_pool(home);
  if (arguments.has("json")) {
    fmt::print("{}\n", Json::object({{"was_running", Json::boolean(was_running)},
                                     {"jobs_left_running", jobs_left},
                                     {"allocations_left", allocations}})
                           .text());
    return 0;
  }
  if (home.is_member()) return tell_of_node(was_running, jobs_left);
  fmt::print("{}\n", was_running ? "Stopped the pool." : "The pool was not running.");
  if (jobs_left > 0) {
    fmt::print("It leaves {} running; the next command starts it again and collects the results.\n",
               text::counted(jobs_left, "job"));
  }
  if (allocations > 0) {
    note(fmt::format(
        "warning: other clusters still have {} of this pool's. Each ends by itself soon after it has "
        "no job, and a job whose result cannot reach the pool in time runs again. To give them back "
        "now: roost overflow remove NAME",
        text::counted(allocations, "allocation")));
  }
  return 0;
}

constexpr Flag flags[] = {json_flag};

constexpr Example examples[] = {
    {"roost stop && roost status", "Start the daemon of a new release"},
    {"roost cancel --all && roost wait; roost stop", "Leave nothing running"},
};

}  // namespace

constexpr Command stop_command{
    .name = "stop",
    .elsewhere = "shutdown quit exit off down",
    .summary = "End this pool's daemons; to end jobs, use cancel",
    .description =
        "Nothing is lost: running jobs carry on, waiting ones stay in the queue, and the next command that "
        "needs the daemon starts it again.\n"
        "On a node it stops that node alone. This is for a personal pool. The system pool is stopped with "
        "`sudo systemctl stop roost`.",
    .flags = flags,
    .examples = examples,
    .run = stop,
};

}  // namespace roost::cli
