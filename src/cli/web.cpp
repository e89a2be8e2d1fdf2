#include "cli/arguments.h"
#include "cli/commands.h"

namespace roost::cli {
namespace {

constexpr Flag flags[] = {
    {"port", "N", "Listen on this port, and not on the first free one from 8642; 0 takes any", 'p'},
    {"listen", "ADDRESS", "Listen there, and not on 127.0.0.1; 0.0.0.0 is every interface", 0,
     "host bind ip address interface"},
    {"allow-host", "NAME", "Also answer to this name, such as a proxy's. May be repeated", 0,
     "proxy origin allow-origin hostname"},
    json_flag,
};

constexpr Example examples[] = {
    {"roost web", "Print an address, and serve until Ctrl-C"},
    {"roost web --port 9642", "Always on the same port, for Prometheus or a tunnel"},
    {"roost web --allow-host roost.example.org", "Behind a proxy of that name"},
};

}  // namespace

constexpr Command web_command{
    .name = "web",
    .elsewhere = "dashboard serve server ui gui http metrics",
    .summary = "Serve a dashboard for the browser, a JSON API and metrics",
    .description =
        "Whoever reaches the port sees what `condor_q -allusers` and `roost status` show to anyone. Output, "
        "environments and actions need the token in the address that it prints, and reach only your own "
        "jobs.\n"
        "/api/v1 lists the routes of the API, and /metrics is for Prometheus.",
    .flags = flags,
    .examples = examples,
    .run = hand_over,
};

}  // namespace roost::cli
