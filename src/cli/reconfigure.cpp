#include "client/reconfigure.h"

#include <cstdio>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "client/pool.h"
#include "text/printable.h"

namespace roost::cli {
namespace {

int reconfigure(const Arguments& arguments) {
  const Home home = Home::locate();
  const auto [was_running, warnings] = client::reconfigure(home);
  std::fputs(warnings.c_str(), stderr);
  const std::string file = text::printable(home.config_file());
  if (arguments.has("json")) {
    const Json report = Json::object({{"was_running", Json::boolean(was_running)},
                                      {"file", home.config_file()},
                                      {"warnings", Json::unless_empty(warnings)}});
    fmt::print("{}\n", report.text());
  } else if (was_running) {
    fmt::print("Applied {}.\n", file);
  } else {
    fmt::print("{} is not running. {} has no errors, and will apply when it starts.\n",
               home.is_member() ? "This node" : "The pool", file);
    if (home.is_shared()) fmt::print("To start it: {}\n", client::start_system_pool);
  }
  return 0;
}

constexpr Flag flags[] = {json_flag};

constexpr Example examples[] = {
    {"roost reconfigure && roost status", "Apply a changed roost.conf, and see the machine that it makes"},
};

}  // namespace

constexpr Command reconfigure_command{
    .name = "reconfigure",
    .elsewhere = "reconfig reload restart config configure apply",
    .summary = "Apply a changed roost.conf",
    .description =
        "Running jobs carry on and keep what they have booked. A file with an error is refused, and the old "
        "settings stay. If the pool is not running, the file is only checked. Each node of a cluster has a "
        "file of its own, and this applies the one here. In the system pool this is for "
        "administrators.",
    .flags = flags,
    .examples = examples,
    .run = reconfigure,
};

}  // namespace roost::cli
