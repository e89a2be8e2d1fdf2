#include <unistd.h>

#include <cmath>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "cli/arguments.h"
#include "cli/balance.h"
#include "cli/card_state.h"
#include "cli/commands.h"
#include "cli/node_table.h"
#include "cli/outlets.h"
#include "cli/outside.h"
#include "cli/reports.h"
#include "cli/requests.h"
#include "cli/status_cluster.h"
#include "cli/wording.h"
#include "client/standstill.h"
#include "term/progress.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using Machine = protocol::PoolInfo::NodeStatus;
using protocol::Resource;
using term::Align;
using term::Style;

constexpr std::size_t bar_cells = 20;

/// The first job that holds a named unit, such as a GPU; empty if none does.
std::string holder(const Machine& machine, const Resource& resource, const std::string& unit) {
  for (const protocol::Stretch& job : machine.runs()) {
    const Resource* held = ads::find_resource(job.record().run().booked(), resource.name());
    if (held != nullptr && std::ranges::count(held->ids(), unit) > 0)
      return to_string(protocol::first_job(job));
  }
  return "";
}

/// "job 12.0 (0.5) + job 12.1 (0.25)"
std::string holders_of(const CardState& card) {
  std::vector<std::string> parts;
  for (const auto& [job, part, booked_mib, seen] : card.jobs) {
    if (part == 0) continue;
    parts.push_back(fmt::format("job {}{}", to_string(protocol::first_job(*job)),
                                part < 1 ? fmt::format(" ({})", format_fraction(part)) : ""));
  }
  if (!parts.empty()) return text::join(parts, " + ");
  return card.is_free() ? "free" : std::string{card.obstacle()};
}

std::string units_of(const Machine& machine, const Resource& resource) {
  std::vector<std::string> units;
  if (resource.name() == "GPUs") {
    for (const CardState& card : cards_of(machine))
      units.push_back(fmt::format("{}: {}", card.label, holders_of(card)));
  } else {
    for (const std::string& unit : resource.ids()) {
      const std::string job = holder(machine, resource, unit);
      units.push_back(fmt::format("{}: {}", unit, job.empty() ? "free" : "job " + job));
    }
  }
  return text::join(units, ", ");
}

/// The jobs that run in a slot, and what they leave of it.
struct SlotUse {
  std::vector<std::string> jobs;
  ads::Resources free;
};

SlotUse use_of(const protocol::Slot& slot, const Machine& machine) {
  SlotUse use{.free = slot.resources()};
  for (const protocol::Stretch& job : machine.runs()) {
    if (job.record().run().slot() != slot.id()) continue;
    use.jobs.push_back(to_string(protocol::first_job(job)));
    ads::subtract(use.free, slot.is_partitionable() ? job.record().run().booked() : slot.resources());
  }
  return use;
}

std::string kind_of(const protocol::Slot& slot) {
  return slot.is_partitionable() ? "partitionable" : "static";
}

Json slot_json(const protocol::Slot& slot, const Machine& machine) {
  const SlotUse use = use_of(slot, machine);
  Json::Members resources;
  for (const Resource& resource : slot.resources()) {
    const std::string& name = resource.name();
    resources.emplace_back(resource_name(name),
                           Json::object({{"total", base_amount(name, resource.amount())},
                                         {"free", base_amount(name, ads::amount_of(use.free, name))}}));
  }
  return Json::object({{"id", slot.id()},
                       {"kind", kind_of(slot)},
                       {"resources", Json::object(resources)},
                       {"jobs", Json::array({use.jobs.begin(), use.jobs.end()})}});
}

Json machine_json(const Machine& machine) {
  Json::Members resources;
  for (const Resource& resource : machine.node().resources()) {
    const Balance balance = balance_of(machine, resource.name());
    const auto amount = [&](std::int64_t count) { return base_amount(resource.name(), count); };
    std::vector<Json> units;
    for (const std::string& unit : resource.ids()) {
      units.push_back(
          Json::object({{"id", unit}, {"job", Json::unless_empty(holder(machine, resource, unit))}}));
    }
    resources.emplace_back(resource_name(resource.name()),
                           Json::object({{"total", amount(resource.amount())},
                                         {"booked", amount_json(resource.name(), balance.booked)},
                                         {"free", amount(balance.free)},
                                         {"units", Json::array(units)}}));
  }
  std::vector<Json> slots;
  for (const protocol::Slot& slot : machine.node().slots()) slots.push_back(slot_json(slot, machine));
  Json::Members members{
      {"name", machine.node().name()},
      {"load_average", client::load_of(machine)},
      {"drain", drain_json(machine)},
      {"trouble", Json::unless_empty(machine.node().trouble())},
      {"gpu_trouble", Json::unless_empty(machine.sighting().gpu_trouble())},
      {"outside", outside_json(machine)},
      {"reserved", Json::object({{"cores", machine.node().reserved_cores()},
                                 {"memory", base_amount("Memory", machine.node().reserved_memory_mib())}})},
      {"resources", Json::object(resources)},
      {"slots", Json::array(slots)}};
  std::ranges::move(standing_json(machine), std::back_inserter(members));
  return Json::object(members);
}

Json pool_json(const protocol::PoolInfo& pool, const Nodes& nodes, const Home& home) {
  std::vector<Json> machines;
  for (const Machine* machine : nodes) machines.push_back(machine_json(*machine));
  return Json::object({{"version", pool.version()},
                       {"controller", pool.host()},
                       {"this_machine", client::name_of_this_node(pool)},
                       {"home", home.path()},
                       {"owner", pool.user()},
                       {"pid", pool.pid()},
                       {"is_shared", Json::boolean(pool.is_shared())},
                       {"trouble", Json::unless_empty(pool.trouble())},
                       {"counts", counts_json(pool.counts())},
                       {"machines", Json::array(machines)},
                       {"overflow", outlets_json(outlets_in(pool.overflow()))}});
}

/// A machine that nobody divided has nothing to add.
void print_slots(term::Output& out, const Machine& machine) {
  const auto& slots = machine.node().slots();
  if (slots.size() == 1 && slots[0].is_partitionable() &&
      ads::amount_of(slots[0].resources(), "Cpus") == ads::amount_of(machine.node().resources(), "Cpus"))
    return;
  term::Table table{out,
                    {{"SLOT"},
                     {"KIND"},
                     {"CPUS", Align::right},
                     {"MEMORY", Align::right},
                     {"GPUS", Align::right},
                     {"JOBS"}}};
  for (const protocol::Slot& slot : slots) {
    const SlotUse use = use_of(slot, machine);
    const auto size = [&](const char* name) {
      return format_amount(name, ads::amount_of(slot.resources(), name));
    };
    table.add({{fmt::format("slot{}", slot.id())},
               {kind_of(slot)},
               {size("Cpus")},
               {size("Memory")},
               {size("GPUs")},
               {use.jobs.empty() ? "free" : text::join(use.jobs, ", "),
                use.jobs.empty() ? Style::green : Style::cyan}});
  }
  table.finish();
  out.line();
}

void print_reserves(term::Output& out, const protocol::Node& node) {
  std::vector<std::string> parts;
  if (node.reserved_cores() > 0)
    parts.push_back(text::counted(static_cast<std::size_t>(node.reserved_cores()), "core"));
  if (node.reserved_memory_mib() > 0)
    parts.push_back(format_amount("Memory", node.reserved_memory_mib()) + " of memory");
  if (!parts.empty())
    out.line(fmt::format("Reserved for people, beside that: {}.", text::join(parts, " and ")));
}

void print_machine(term::Output& out, const Machine& machine, Time now) {
  out.line(fmt::format("{}  {}", out.paint(Style::bold, text::printable(machine.node().name())),
                       out.paint(Style::dim, fmt::format("load {:.1f}", client::load_of(machine)))));
  if (machine.node().has_tenancy())
    out.line(text::printable(fmt::format("This is {}.", describe(machine.node().tenancy(), now))));
  term::Table table{out,
                    {{"RESOURCE"},
                     {"BOOKED", Align::right},
                     {"OUTSIDE", Align::right, term::Need::if_used},
                     {"FREE", Align::right},
                     {"TOTAL", Align::right},
                     {"", Align::left, term::Need::if_room},
                     {""}}};
  for (const Resource& resource : machine.node().resources()) {
    if (resource.amount() == 0) continue;
    const auto [booked, outside, free, all] = balance_of(machine, resource.name());
    const auto amount = [&](std::int64_t count) { return format_amount(resource.name(), count); };
    const Style fullness = free == 0 ? Style::yellow : booked > 0 ? Style::cyan : Style::dim;
    table.add({{resource_name(resource.name())},
               {resource.name() == "GPUs" ? format_fraction(booked) : amount(std::llround(booked))},
               {outside == 0 ? "" : amount(outside), Style::yellow},
               {amount(free), free == 0 ? Style::yellow : Style::green},
               {amount(all)},
               {term::bar({}, all - free, all, bar_cells), fullness},
               {units_of(machine, resource)}});
  }
  table.finish();
  print_reserves(out, machine.node());
  out.line();
  print_slots(out, machine);
  print_outside(out, machine, now);
  if (const std::string sentence = client::gpu_standstill(machine); !sentence.empty())
    print_wrapped(out, sentence, Style::yellow);
}

/// With the sentences on what keeps jobs from starting, where no row says that.
void print_machines(term::Output& out, const protocol::PoolInfo& pool, const Arguments& arguments) {
  const Time now = client::time_in(pool);
  std::vector<std::string> sentences;
  const bool is_cluster = has_members(pool), is_whole = arguments.operands().empty();
  const bool is_alone = !is_cluster && (is_whole || !client::is_cluster(pool));
  if (is_alone) {
    for (const Machine* machine : own_nodes(pool)) print_machine(out, *machine, now);
    sentences = client::standstills(pool);
  } else if (is_whole) {
    print_cluster(out, pool);
    if (!pool.overflow().outlets().empty()) out.line();
  } else {
    for (const Machine* machine : nodes_named(pool, arguments.operands())) {
      print_machine(out, *machine, now);
      if (!client::takes_jobs(*machine))
        sentences.push_back(text::printable(
            fmt::format("{} starts no job: {}.", machine->node().name(), hindrances_of(*machine, now))));
    }
  }
  const Outlets outlets = outlets_in(pool.overflow());
  if (is_whole) print_outlets(out, pool, outlets);
  if (!is_alone && !pool.trouble().empty())
    sentences.push_back(fmt::format("No job can start for now: {}.", text::printable(pool.trouble())));
  if ((is_cluster || !outlets.empty()) && pool.listens_at().empty())
    sentences.emplace_back(
        "No node can reach the controller, as its port is not open. `roost doctor` says why.");
  for (const std::string& sentence : sentences) out.line(out.paint(Style::yellow, sentence));
}

std::string origin_of(const protocol::PoolInfo& pool, const Home& home) {
  if (client::is_on_controller(pool))
    return fmt::format("roost {}, with its settings in {}", pool.version(), home.config_file());
  return fmt::format("roost {}, with its controller on {}", pool.version(), pool.host());
}

int status(const Arguments& arguments) {
  client::Pool pool;
  const protocol::PoolInfo info = pool.look();
  client::require_nodes(info, arguments.operands());
  term::Output out{STDOUT_FILENO};
  if (arguments.has("json")) {
    out.line(pool_json(info, nodes_named(info, arguments.operands()), pool.home()).text());
  } else {
    print_machines(out, info, arguments);
    protocol::Counts queued = info.counts();
    queued.clear_succeeded();
    queued.clear_failed();
    queued.clear_cancelled();
    out.line(total(queued) == 0 ? "The queue is empty."
                                : fmt::format("Jobs: {}.", describe(queued, out.display())));
    out.line(out.paint(Style::dim, text::printable(origin_of(info, pool.home()))));
  }
  out.flush();
  return 0;
}

constexpr Flag flags[] = {json_flag};

constexpr Example examples[] = {
    {"roost status", "Is there room for my job?"},
    {"roost status --json | jq '.machines[].resources.gpus.free'", "The number of free GPUs"},
};

}  // namespace

constexpr Command status_command{
    .name = "status",
    .elsewhere = "free sinfo",
    .summary = "Show the cores, memory and GPUs that are booked and free",
    .operands = "[MACHINE...]",
    .description =
        "A job books what it asked for, whether or not it uses it. What processes outside the queue use is "
        "not free either. A cluster gets a row for each node, and the machines that you name are shown in "
        "full. Allocations on other clusters have a table of their own, with what they have cost.\n"
        "A process that has held a core or a GPU for longer than OUTSIDER_GRACE is listed. Its owner also "
        "sees the `roost run` line to use next time.",
    .flags = flags,
    .examples = examples,
    .run = status,
};

}  // namespace roost::cli
