#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "client/pool.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

int stop(const Arguments& arguments) {
  const auto [was_running, jobs_left] = client::stop_pool(Home::locate());
  if (arguments.has("json")) {
    fmt::print(
        "{}\n",
        Json::object({{"was_running", Json::boolean(was_running)}, {"jobs_left_running", jobs_left}}).text());
    return 0;
  }
  fmt::print("{}\n", was_running ? "Stopped the pool." : "The pool was not running.");
  if (jobs_left > 0) {
    fmt::print("It leaves {} running; the next command starts it again and collects the results.\n",
               text::counted(jobs_left, "job"));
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
        "This is for a personal pool. The system pool is stopped with `sudo systemctl stop roost`.",
    .flags = flags,
    .examples = examples,
    .run = stop,
};

}  // namespace roost::cli
