#include "cli/outside.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "cli/advice.h"
#include "cli/wording.h"
#include "client/nodes.h"
#include "client/outsiders.h"
#include "client/reasons.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using Machine = protocol::PoolInfo::NodeStatus;
using protocol::Outsider;
using term::Style;

std::string duration(Duration time) {
  return text::format_duration(std::chrono::floor<std::chrono::seconds>(time));
}

std::string cost_of(const Machine& machine) {
  std::vector<std::string> parts;
  for (const protocol::Resource& resource : machine.outside()) {
    if (resource.amount() > 0)
      parts.push_back(client::named_amount(resource.name(), static_cast<double>(resource.amount())));
  }
  return text::join(parts, " and ");
}

void print_process(term::Output& out, const Outsider& process, const protocol::Node& node, Time now) {
  std::vector<std::string> uses;
  for (const char* resource : {"Cpus", "Memory", "GPUs"}) {
    std::string use = client::outsider_use(process, resource, node);
    if (!use.empty()) uses.push_back(std::move(use));
  }
  out.line(
      text::printable(fmt::format("  {}, for {}: {}", client::outsider_name(process),
                                  duration(now - from_millis(process.since())), text::join(uses, ", "))));
  if (const std::string line = run_line(process); !line.empty())
    out.line("    Next time: " + out.paint(Style::cyan, line));
}

}  // namespace

void print_outside(term::Output& out, const Machine& machine, Time now) {
  if (!client::is_in_contact(machine)) return;
  constexpr double quiet = 0.5;
  const protocol::Sighting& seen = machine.sighting();
  const std::string cost = cost_of(machine);
  const bool lists_some = std::ranges::any_of(seen.outsiders(), &Outsider::is_past_grace);
  if (cost.empty() && !lists_some && seen.outside_cores() < quiet) return;
  // With COUNT_OUTSIDERS off, there are no sums.
  const bool is_counted = seen.outside_cores() > 0 || seen.outside_memory_mib() > 0;
  if (is_counted)
    print_wrapped(out,
                  fmt::format("Processes outside the queue use {} and {} of memory, which costs jobs {}.",
                              client::measured_cpus(seen.outside_cores()),
                              format_amount("Memory", seen.outside_memory_mib()),
                              cost.empty() ? "no CPU or memory" : cost));
  if (lists_some) {
    print_wrapped(
        out,
        fmt::format("These {}have held a core or a GPU for over {}, and belong in the queue:",
                    is_counted ? "" : "processes ", duration(Duration{machine.node().outsider_grace_ms()})),
        Style::yellow);
  }
  for (const Outsider& process : seen.outsiders()) {
    if (process.is_past_grace()) print_process(out, process, machine.node(), now);
  }
  out.line();
}

void print_rule_breakers(term::Output& out, std::span<const Machine* const> machines, Time now) {
  constexpr std::size_t most_machines = 10;
  std::vector<std::string> unlisted;
  std::size_t listed = 0;
  for (const Machine* machine : machines) {
    const auto& processes = machine->sighting().outsiders();
    if (!client::is_in_contact(*machine) || std::ranges::none_of(processes, &Outsider::is_past_grace))
      continue;
    if (++listed > most_machines) {
      unlisted.push_back(machine->node().name());
      continue;
    }
    print_wrapped(
        out,
        fmt::format("On {}, these processes have held a core or a GPU for over {}, and belong in the queue:",
                    text::printable(machine->node().name()),
                    duration(Duration{machine->node().outsider_grace_ms()})),
        Style::yellow);
    for (const Outsider& process : processes) {
      if (process.is_past_grace()) print_process(out, process, machine->node(), now);
    }
  }
  if (!unlisted.empty())
    print_wrapped(out, fmt::format("There are more on {}, which `roost status NAME` lists.",
                                   client::list_of_names(unlisted)));
  if (listed > 0) out.line();
}

Json outsider_json(const Outsider& process) {
  std::vector<Json> cards;
  for (const protocol::CardHold& hold : process.cards())
    cards.push_back(
        Json::object({{"id", hold.card()}, {"memory", base_amount("Memory", hold.memory_mib())}}));
  return Json::object({{"pid", process.pid()},
                       {"owner", Json::unless_empty(process.user())},
                       {"program", Json::unless_empty(process.program())},
                       {"cpus", process.cores()},
                       {"memory", base_amount("Memory", process.memory_mib())},
                       {"gpus", Json::array(cards)},
                       {"since", Json::time(process.since())},
                       {"is_past_grace", Json::boolean(process.is_past_grace())},
                       {"next_time", Json::unless_empty(run_line(process))}});
}

Json outside_json(const Machine& machine) {
  if (!machine.has_sighting()) return {};
  const protocol::Sighting& seen = machine.sighting();
  std::vector<Json> processes;
  for (const Outsider& process : seen.outsiders()) processes.push_back(outsider_json(process));
  const auto cost = [&](const char* name) {
    return base_amount(name, ads::amount_of(machine.outside(), name));
  };
  return Json::object({{"cpus", seen.outside_cores()},
                       {"memory", base_amount("Memory", seen.outside_memory_mib())},
                       {"cost", Json::object({{"cpus", cost("Cpus")}, {"memory", cost("Memory")}})},
                       {"processes", Json::array(processes)}});
}

std::string run_line(const Outsider& process) {
  if (process.arguments().empty()) return "";
  std::string line = fmt::format("roost run --cpus {} --memory auto", cores_for(process.cores()));
  if (!process.cards().empty()) line += fmt::format(" --gpus {}", process.cards_size());
  line += " --";
  for (const std::string& word : process.arguments())
    line.append(" ").append(text::printable_shell_word(word));
  return line;
}

}  // namespace roost::cli
