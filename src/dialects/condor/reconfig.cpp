#include "dialects/condor/reconfig.h"

#include <cstdio>

#include <fmt/core.h>

#include "client/nodes.h"
#include "client/reconfigure.h"
#include "dialects/condor/pool_flags.h"
#include "dialects/condor/table.h"
#include "os/identity.h"
#include "text/nearest.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

constexpr std::string_view daemons[] = {"master", "startd", "schedd", "negotiator", "collector"};

constexpr auto flags =
    joined(std::to_array<Flag>({
               {"all", 2, "", "As without it: the controller's settings are the whole pool's"},
               {"daemon", 2, "<name>", "One of HTCondor's daemons; roost's one is them all"},
               alias("subsystem", 2, "daemon"),
               {"master", 1},
               {"startd", 2},
               {"schedd", 2},
               {"negotiator", 3},
               {"collector", 3},
               {"full", 2},
               unsupported("constraint", 3, "the pool has one roost.conf, which is applied as a whole"),
           }),
           pool_flags);

std::string daemon_of(const CommandLine& line) {
  if (const auto named = line.value("daemon")) {
    std::string name = text::lower(*named);
    if (std::ranges::count(daemons, name) > 0) return name;
    const std::optional<std::string_view> meant = text::nearest(name, daemons);
    throw UsageError{fmt::format("unknown daemon {}{}", text::printable(*named),
                                 meant ? fmt::format("; did you mean {}?", *meant) : "")};
  }
  const auto* const flagged =
      std::ranges::find_if(daemons, [&](std::string_view name) { return line.has(name); });
  return std::string{flagged == std::end(daemons) ? daemons[0] : *flagged};
}

}  // namespace

int reconfigure(std::span<const std::string_view> arguments) {
  const auto line = CommandLine::parse({"condor_reconfig", "[options] [<machine>]", flags}, arguments);
  if (!line) return 0;
  require_local_pool(*line, {"pool"});
  const std::string host = os::host_name(), daemon = daemon_of(*line);
  for (const auto& names : {line->operands(), line->values("name")}) {
    for (const std::string_view name : names) {
      if (names_this_machine(name)) continue;
      throw UsageError{fmt::format("unknown host {}: each machine's roost.conf is applied on that machine",
                                   text::printable(name))};
    }
  }

  const auto [was_running, warnings] = client::reconfigure(Home::locate());
  std::fputs(warnings.c_str(), stderr);
  if (line->has("all") && client::may_be_cluster(Home::locate()))
    std::fputs("note: only this machine's roost.conf was applied. Each node has its own.\n", stderr);
  if (!was_running) {
    print_text("The pool is not running. roost.conf has no errors, and will apply when it starts.\n");
  } else if (line->has("all") || line->has("name") || !line->operands().empty()) {
    print_text(fmt::format("Sent \"Reconfig\" command to {} {}\n", daemon, host));
  } else {
    print_text(fmt::format("Sent \"Reconfig\" command to local {}\n", daemon));
  }
  return 0;
}

}  // namespace roost::condor
