#include "cli/outlets.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "cli/node_table.h"
#include "cli/usage.h"
#include "cli/wording.h"
#include "protocol/costs.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using protocol::Allocation;
using protocol::Cost;
using protocol::Outlet;
using protocol::Shape;
using term::Align;
using term::Need;
using term::Style;

bool is_pending(const Allocation* allocation) {
  return allocation->started_at() == 0 && allocation->state() != Allocation::STARTING &&
         allocation->state() != Allocation::RUNNING;
}

std::string title_of(const Outlet& outlet, bool with_owner) {
  return with_owner ? fmt::format("{}'s {}", outlet.owner(), outlet.name()) : outlet.name();
}

/// The cluster's messages may have several lines.
std::string one_line(std::string_view words) {
  std::string line = text::join(text::split(words, "\n"), "; ");
  if (line.ends_with('.')) line.pop_back();
  return line;
}

template <typename Strings>
Json strings_json(const Strings& strings) {
  return Json::array({strings.begin(), strings.end()});
}

Json shape_json(const Shape& shape) {
  const auto size = [](const char* resource, std::int64_t amount) {
    return amount == 0 ? Json{} : Json{base_amount(resource, amount)};
  };
  return Json::object({{"cpus", shape.cpus()},
                       {"memory", size("Memory", shape.memory_mib())},
                       {"gpus", shape.gpus()},
                       {"disk", size("Disk", shape.disk_kib())},
                       {"time_seconds", shape.time_ms() == 0 ? Json{} : Json{shape.time_ms() / 1000}}});
}

Json cost_json(const Cost& cost) {
  return Json::object({{"allocations", cost.allocations()},
                       {"runs", cost.runs()},
                       {"core_hours", cost.core_seconds() / 3600},
                       {"booked_core_hours", cost.busy_core_seconds() / 3600},
                       {"gpu_hours", cost.gpu_seconds() / 3600},
                       {"booked_gpu_hours", cost.busy_gpu_seconds() / 3600}});
}

Json route_json(const protocol::Route& route) {
  return Json::object({{"prefix", strings_json(route.prefix())},
                       {"submit_arguments", strings_json(route.submit_arguments())},
                       {"commands", Json::unless_empty(route.commands())},
                       {"folder", Json::unless_empty(route.folder())},
                       {"agent", Json::unless_empty(route.agent())},
                       {"address", Json::unless_empty(route.address())}});
}

Json allocations_json(const std::vector<const Allocation*>& allocations) {
  std::vector<Json> items;
  items.reserve(allocations.size());
  for (const Allocation* each : allocations) {
    items.push_back(Json::object({{"id", each->id()},
                                  {"node", each->node()},
                                  {"state", state_name(*each)},
                                  {"cluster_job", Json::unless_empty(each->job())},
                                  {"host", Json::unless_empty(each->host())},
                                  {"reason", Json::unless_empty(each->remark())},
                                  {"asked_at", Json::time(each->asked_at())},
                                  {"started_at", Json::time(each->started_at())},
                                  {"ends_at", Json::time(each->ends_at())},
                                  {"ended_at", Json::time(each->ended_at())},
                                  {"granted", each->has_granted() ? shape_json(each->granted()) : Json{}},
                                  {"cost", cost_json(each->cost())}}));
  }
  return Json::array(items);
}

term::Cell amount_cell(const char* resource, std::int64_t amount) {
  return {amount == 0 ? "" : format_amount(resource, amount)};
}

void print_outlet_rows(term::Output& out, const Outlets& outlets, bool with_owners) {
  term::Table table{out,
                    {{"OUTLET"},
                     {"OWNER", Align::left, with_owners ? Need::always : Need::if_used},
                     {"ENGINE", Align::left, Need::if_room},
                     {"STATE"},
                     {"RUNNING", Align::right},
                     {"PENDING", Align::right},
                     {"MAX", Align::right},
                     {"CPUS", Align::right},
                     {"GPUS", Align::right, Need::if_used},
                     {"TIME", Align::right, Need::if_room},
                     {"CORE-HOURS", Align::right},
                     {"GPU-HOURS", Align::right, Need::if_used},
                     {"BOOKED", Align::right}}};
  for (const OutletState& state : outlets) {
    const Outlet& outlet = *state.outlet;
    const bool is_well = outlet.state() == Outlet::OPEN && outlet.failures_in_a_row() == 0;
    table.add({{outlet.name()},
               {with_owners ? outlet.owner() : ""},
               {std::string{engine_name(outlet.engine())}},
               {std::string{state_name(outlet)}, is_well ? Style::green : Style::yellow},
               {std::to_string(state.running())},
               {std::to_string(state.pending())},
               {std::to_string(outlet.most_allocations())},
               amount_cell("Cpus", outlet.shape().cpus()),
               amount_cell("GPUs", outlet.shape().gpus()),
               {client::format_span(Duration{outlet.shape().time_ms()})},
               {format_hours(state.cost.core_seconds())},
               {state.cost.gpu_seconds() > 0 ? format_hours(state.cost.gpu_seconds()) : ""},
               {format_percent(state.cost.busy_core_seconds(), state.cost.core_seconds())}});
  }
  table.finish();
  out.line();
}

void add_allocation_row(term::Table& table, const protocol::PoolInfo& pool, const Allocation& allocation) {
  const Time now = client::time_in(pool);
  const bool has_ended = allocation.state() == Allocation::ENDED;
  const client::NodeStatus* node = has_ended ? nullptr : client::find_node(pool, allocation.node());
  const auto amount = [&](const char* resource, std::int64_t granted) {
    return node != nullptr ? booking_cell(*node, resource) : amount_cell(resource, granted);
  };
  const std::string hindrances = node != nullptr ? hindrances_of(*node, now) : "";
  const Style style = has_ended                                                         ? Style::dim
                      : allocation.state() == Allocation::RUNNING && hindrances.empty() ? Style::green
                                                                                        : Style::yellow;
  const bool has_time_left = !has_ended && allocation.ends_at() != 0;
  table.add({{allocation.node()},
             {std::string{state_name(allocation)}, style},
             {allocation.job()},
             {allocation.host()},
             amount("Cpus", allocation.granted().cpus()),
             amount("Memory", allocation.granted().memory_mib()),
             amount("GPUs", allocation.granted().gpus()),
             {has_time_left ? client::format_span(from_millis(allocation.ends_at()) - now) : ""},
             {std::to_string(allocation.cost().runs())},
             {format_hours(allocation.cost().core_seconds())}},
            {allocation.remark().empty() ? hindrances : one_line(allocation.remark()), Style::dim});
}

void print_allocation_rows(term::Output& out, const protocol::PoolInfo& pool, const Outlets& outlets,
                           bool with_ended) {
  std::vector<const Allocation*> rows;
  for (const OutletState& state : outlets) {
    if (with_ended) rows.insert(rows.end(), state.ended.begin(), state.ended.end());
    rows.insert(rows.end(), state.live.begin(), state.live.end());
  }
  if (rows.empty()) return;
  term::Table table{out,
                    {{"ALLOCATION"},
                     {"STATE"},
                     {"CLUSTER-JOB"},
                     {"HOST", Align::left, Need::if_room},
                     {"CPUS", Align::right},
                     {"MEMORY", Align::right, Need::if_room},
                     {"GPUS", Align::right, Need::if_used},
                     {"LEFT", Align::right},
                     {"RUNS", Align::right, Need::if_room},
                     {"CORE-HOURS", Align::right}}};
  for (const Allocation* allocation : rows) add_allocation_row(table, pool, *allocation);
  table.finish();
  out.line();
}

}  // namespace

std::size_t OutletState::pending() const {
  return static_cast<std::size_t>(std::ranges::count_if(live, is_pending));
}

Outlets outlets_in(const protocol::Overflow& overflow) {
  // One that is being removed may share its name with a new one, but not its tag.
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, OutletState> states;
  for (const Outlet& outlet : overflow.outlets())
    states[{outlet.owner(), outlet.name(), outlet.tag()}] = {.outlet = &outlet, .cost = outlet.cost()};
  for (const Allocation& allocation : overflow.allocations()) {
    const auto found = states.find({allocation.owner(), allocation.outlet(), allocation.tag()});
    if (found == states.end()) continue;
    OutletState& state = found->second;
    if (allocation.state() == Allocation::ENDED) {
      state.ended.push_back(&allocation);
    } else {
      state.live.push_back(&allocation);
      add(state.cost, allocation.cost());
    }
  }
  Outlets outlets;
  for (auto& [key, state] : states) {
    if (!state.is_removed() || !state.live.empty()) outlets.push_back(std::move(state));
  }
  return outlets;
}

const Allocation* find_allocation(const protocol::Overflow& overflow, std::uint64_t id) {
  const auto found = std::ranges::find(overflow.allocations(), id, &Allocation::id);
  return found == overflow.allocations().end() ? nullptr : &*found;
}

std::string_view engine_name(Outlet::Engine engine) { return engine == Outlet::SLURM ? "slurm" : "htcondor"; }

std::string_view state_name(const Outlet& outlet) {
  return outlet.state() == Outlet::OPEN ? "open" : outlet.state() == Outlet::PAUSED ? "paused" : "removing";
}

std::string_view state_name(const Allocation& allocation) {
  constexpr auto names =
      std::to_array<std::string_view>({"submitting", "pending", "starting", "running", "releasing", "ended"});
  const auto index = static_cast<std::size_t>(allocation.state());
  return index < names.size() ? names[index] : "unknown";
}

std::string describe(const Shape& shape) {
  std::vector<std::string> parts{text::counted(static_cast<std::size_t>(shape.cpus()), "CPU")};
  if (shape.memory_mib() > 0) parts.push_back(format_amount("Memory", shape.memory_mib()) + " of memory");
  if (shape.gpus() > 0) parts.push_back(text::counted(static_cast<std::size_t>(shape.gpus()), "GPU"));
  if (shape.disk_kib() > 0) parts.push_back(format_amount("Disk", shape.disk_kib()) + " of disk");
  return fmt::format("{} for {}", client::list_of_names(parts),
                     client::format_span(Duration{shape.time_ms()}));
}

std::string describe(const protocol::Tenancy& tenancy, Time now) {
  return fmt::format("{}'s allocation through {}, for another {}", tenancy.owner(), tenancy.outlet(),
                     client::format_span(from_millis(tenancy.ends_at()) - now));
}

std::string summary_of(const OutletState& state, bool with_owner) {
  const Outlet& outlet = *state.outlet;
  return fmt::format(
      "{} ({}{}{}): {} running and {} pending, of {} at most; {} core-hours so far",
      title_of(outlet, with_owner), engine_name(outlet.engine()), outlet.state() == Outlet::OPEN ? "" : ", ",
      outlet.state() == Outlet::OPEN ? "" : state_name(outlet), text::counted(state.running(), "allocation"),
      state.pending(), outlet.most_allocations(), format_hours(state.cost.core_seconds()));
}

std::string trouble_of(const OutletState& state, Time now, bool with_owner) {
  const Outlet& outlet = *state.outlet;
  if (outlet.trouble().empty()) return "";
  const std::string title = title_of(outlet, with_owner), words = one_line(outlet.trouble());
  if (state.is_removed()) {
    return fmt::format(
        "{} is being removed, and its last trouble was: {}. If the cluster has no job of it, "
        "`roost overflow remove --forget {}` stops asking.",
        title, words, outlet.name());
  }
  if (outlet.has_paused_itself()) {
    return fmt::format("{} has paused itself: {}. `roost overflow resume {}` tries again.", title, words,
                       outlet.name());
  }
  const Time next_try = from_millis(outlet.next_try_at());
  if (outlet.state() != Outlet::OPEN || next_try <= now)
    return fmt::format("The last trouble of {} was: {}.", title, words);
  return fmt::format("{} asks for nothing in the next {}, after this: {}.", title,
                     client::format_span(std::max<Duration>(next_try - now, std::chrono::seconds{1})), words);
}

Json outlet_json(const OutletState& state) {
  const Outlet& outlet = *state.outlet;
  return Json::object({{"name", outlet.name()},
                       {"owner", outlet.owner()},
                       {"engine", engine_name(outlet.engine())},
                       {"state", state_name(outlet)},
                       {"has_paused_itself", Json::boolean(outlet.has_paused_itself())},
                       {"trouble", Json::unless_empty(outlet.trouble())},
                       {"failures", outlet.failures_in_a_row()},
                       {"next_try_at", Json::time(outlet.next_try_at())},
                       {"requests", shape_json(outlet.shape())},
                       {"max", outlet.most_allocations()},
                       {"idle_seconds", outlet.idle_ms() / 1000},
                       {"route", outlet.has_route() ? route_json(outlet.route()) : Json{}},
                       {"added_at", Json::time(outlet.added_at())},
                       {"running", state.running()},
                       {"pending", state.pending()},
                       {"cost", cost_json(state.cost)},
                       {"allocations", allocations_json(state.live)},
                       {"ended_allocations", allocations_json(state.ended)}});
}

Json outlets_json(const Outlets& outlets) {
  std::vector<Json> items;
  items.reserve(outlets.size());
  for (const OutletState& state : outlets) items.push_back(outlet_json(state));
  return Json::array(items);
}

Json tenancy_json(const protocol::Tenancy& tenancy) {
  return Json::object({{"id", tenancy.allocation()},
                       {"owner", tenancy.owner()},
                       {"outlet", tenancy.outlet()},
                       {"ends_at", Json::time(tenancy.ends_at())}});
}

void print_outlets(term::Output& out, const protocol::PoolInfo& pool, const Outlets& outlets,
                   bool with_ended) {
  if (outlets.empty()) return;
  print_outlet_rows(out, outlets, pool.is_shared());
  print_allocation_rows(out, pool, outlets, with_ended);
  for (const OutletState& state : outlets) {
    const std::string sentence = trouble_of(state, client::time_in(pool), pool.is_shared());
    if (sentence.empty()) continue;
    print_wrapped(out, text::printable(sentence), Style::yellow);
    out.line();
  }
}

}  // namespace roost::cli
