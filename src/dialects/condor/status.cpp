#include "dialects/condor/status.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "client/nodes.h"
#include "client/pool.h"
#include "client/standstill.h"
#include "dialects/condor/ad_files.h"
#include "dialects/condor/ad_printer.h"
#include "dialects/condor/pool_ads.h"
#include "dialects/condor/pool_flags.h"
#include "dialects/condor/print_format.h"
#include "dialects/condor/status_views.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

using classad::Ad;

constexpr std::string_view one_daemon = "roost has one daemon; try -schedd";
constexpr std::string_view only_slots = "roost has ads only for its slots, its queue and its users";
constexpr std::string_view no_universe = "roost does not run that universe";

constexpr auto flags = joined(
    std::to_array<Flag>({
        {"constraint", 1, "<expr>", "Only ads for which it is true"},
        {"available", 2, "", "Only slots that are not claimed"},
        {"claimed", 2, "", "Only slots that run a job, with their users"},
        alias("run", 1, "claimed"),
        {"gpus", 2, "", "Only slots that have GPUs"},
        {"absent", 2, "", "Only the slots of nodes that are out of contact, which are otherwise left out"},
        {"compact", 3, "", "A line for each machine"},
        {"state", 5, "", "Show how long slots have been in their states"},
        {"server", 2, "", "Show memory and disk"},
        {"schedd", 2, "", "List the queue instead of slots"},
        {"submitters", 4, "", "List users who have jobs instead of slots"},
        {"totals", 1, "", "Only the sums"},
        {"sort", 2, "<expr>", "Sort by this value; may be repeated"},
        {"ads", 2, "<file>", "Read ads from the output of -long", "long|new"},
        {"direct", 3, "<host>"},
        {"startd", 4},
        {"slot", 2},
        {"natural", 3},
        unsupported("master", 1, one_daemon),
        unsupported("collector", 3, one_daemon),
        unsupported("negotiator", 2, one_daemon),
        unsupported("any", 2, one_daemon),
        unsupported("java", 2, no_universe),
        unsupported("vm", 2, no_universe),
        unsupported("grid", 2, no_universe),
        unsupported("annex-name", 7, only_slots),
        unsupported("annex-slots", 7, only_slots),
        unsupported("broken", 2, "try `roost doctor`"),
        unsupported("ckptsrvr", 2, one_daemon),
        unsupported("cod", 3, only_slots),
        unsupported("data", 2, only_slots),
        unsupported("defrag", 3, one_daemon),
        unsupported("diagnose", 3, "roost sends no query ad"),
        unsupported("generic", 2, only_slots),
        unsupported("license", 3, only_slots),
        unsupported("merge", 2, "compare the outputs of -long"),
        unsupported("statistics", 5, one_daemon),
        unsupported("storage", 3, only_slots),
        unsupported("subsystem", 4, one_daemon),
        unsupported("target", 2, "try condor_q -better-analyze"),
    }),
    output_flags, pool_flags);
constexpr Usage usage{"condor_status", "[options] [<machine> | <slot>]...", flags};

std::vector<classad::Expr> constraints_of(const CommandLine& line) {
  std::vector<std::string_view> texts = line.values("constraint");
  if (line.has("available")) texts.emplace_back(R"(State == "Unclaimed" && Cpus > 0 && Memory > 0)");
  if (line.has("claimed")) texts.emplace_back(R"(State == "Claimed")");
  if (line.has("gpus")) texts.emplace_back("TotalSlotGPUs > 0");
  std::vector<classad::Expr> constraints(texts.size());
  std::ranges::transform(texts, constraints.begin(), parse_constraint);
  return constraints;
}

std::vector<SortKey> order_of(const CommandLine& line) {
  std::vector<SortKey> order;
  for (const std::string_view key : line.values("sort"))
    order.push_back({parse_expression(key, "the key of -sort")});
  // Without its host, slot1 comes before slot1_1.
  for (const char* key : {"Machine", "splitSlotName(Name)[0]"}) order.push_back({classad::parse(key)});
  return order;
}

/// Also gives the machines that can be named, whether or not they have an ad here.
std::vector<Ad> ads_of(const CommandLine& line, std::vector<std::string>& machines) {
  if (const Argument* file = line.find("ads")) return read_ads(*file);
  client::Pool daemon;
  const protocol::PoolInfo pool = daemon.describe();
  correct_listing_time(client::own_skew(pool));
  for (const client::NodeStatus& status : pool.nodes()) machines.push_back(status.node().name());
  if (!AdPrinter::is_customised(line)) {
    for (const std::string& sentence : client::standstills(pool)) fmt::print(stderr, "note: {}\n", sentence);
  }
  if (line.has("schedd")) return {scheduler_ad(pool)};
  if (line.has("submitters")) return submitter_ads(daemon, pool);
  return slot_ads(daemon, pool, line.has("absent") ? Presence::absent : Presence::present);
}

bool is_named(const Ad& ad, std::string_view name) {
  const classad::Context context = context_of(ad);
  return text::equal_ignoring_case(name, string_of("Name", context)) ||
         names_host(name, string_of("Machine", context));
}

void keep_named(std::vector<Ad>& ads, std::span<const std::string_view> names,
                std::span<const std::string> machines) {
  for (const std::string_view name : names) {
    // A job's slot comes and goes, so only its machine has to exist.
    const std::string_view machine = name.substr(name.rfind('@') + 1);
    const bool is_known =
        std::ranges::any_of(machines, [&](const std::string& each) { return names_host(machine, each); }) ||
        std::ranges::any_of(ads, [&](const Ad& ad) { return is_named(ad, machine); });
    if (!is_known && !(ads.empty() && machines.empty()))
      throw UsageError{fmt::format("unknown host {}", text::printable(machine))};
  }
  std::erase_if(ads, [&](const Ad& ad) {
    return !names.empty() &&
           std::ranges::none_of(names, [&](std::string_view name) { return is_named(ad, name); });
  });
}

/// For -compact: an ad for each machine, with what all of its slots have free and in use.
std::vector<Ad> by_machine(std::span<const Ad> slots) {
  std::vector<Ad> machines;
  std::map<std::string, std::size_t> places;
  std::vector<std::vector<classad::Value>> busy_memory;
  for (const Ad& slot : slots) {
    const classad::Context context = context_of(slot);
    if (classad::is_true("DynamicSlot", context)) continue;
    const auto [place, is_new] = places.try_emplace(string_of("Machine", context), machines.size());
    if (is_new) {
      machines.push_back(slot);
      busy_memory.emplace_back();
      for (const char* name : {"Cpus", "Memory", "NumDynamicSlots"}) machines.back().set(name, 0);
    }
    Ad& machine = machines[place->second];
    const auto add = [&](const char* name, std::int64_t amount) {
      machine.set(name, classad::evaluate(name, context_of(machine)).as_integer().value_or(0) + amount);
    };
    const auto own = [&](const char* name) {
      return classad::evaluate(name, context).as_integer().value_or(0);
    };
    const bool is_free = slot.find("JobId") == nullptr && string_of("State", context) != "Claimed";
    add("NumDynamicSlots", is_free ? own("NumDynamicSlots") : 1);
    add("Cpus", is_free ? own("Cpus") : 0);
    add("Memory", is_free ? own("Memory") : 0);
    const classad::Value largest =
        classad::evaluate(classad::parse(is_free ? "max(ChildMemory)" : "Memory"), context);
    if (largest.is_number()) busy_memory[place->second].push_back(largest);
    if (!is_new || !is_free) machine.set("ChildMemory", classad::Value{busy_memory[place->second]});
  }
  return machines;
}

}  // namespace

int list_slots(std::span<const std::string_view> arguments) {
  const auto line = CommandLine::parse(usage, arguments);
  if (!line) return 0;
  require_local_pool(*line);
  const std::vector<classad::Expr> constraints = constraints_of(*line);
  const std::vector<SortKey> order = order_of(*line);
  const StatusView& view = status_view(*line);
  Layout layout = parse_print_format(view.columns);
  layout.style.spaces_header = true;
  AdPrinter printer{*line, std::move(layout)};

  std::vector<std::string> machines;
  std::vector<Ad> ads = ads_of(*line, machines);
  keep_named(ads, line->operands(), machines);
  if (const auto host = line->value("direct"); host && (machines.size() > 1 || !names_this_machine(*host)))
    keep_named(ads, {&*host, 1}, machines);
  std::erase_if(ads, [&](const Ad& ad) {
    return !std::ranges::all_of(constraints,
                                [&](const classad::Expr& test) { return is_true(test, context_of(ad)); });
  });
  sort_ads(ads, order);

  const bool has_only_sums = line->has("totals") && !AdPrinter::is_customised(*line);
  if (!has_only_sums) {
    if (line->has("compact")) {
      for (const Ad& machine : by_machine(ads)) printer.add(machine);
    } else {
      std::erase_if(ads, [&](const Ad& ad) { return !printer.add(ad); });  // The sums are of what is shown.
    }
    printer.finish();
  }
  if (!ads.empty() && (has_only_sums || printer.wants_summary())) print_text(sums_text(view, ads));
  return 0;
}

}  // namespace roost::condor
