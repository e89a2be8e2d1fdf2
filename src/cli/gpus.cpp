#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/card_state.h"
#include "cli/commands.h"
#include "cli/jobs.h"
#include "cli/node_table.h"
#include "cli/requests.h"
#include "cli/wording.h"
#include "client/cards.h"
#include "client/standstill.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using Machine = protocol::PoolInfo::NodeStatus;
using Cards = std::vector<CardState>;
using term::Align;
using term::Cell;
using term::Need;
using term::Style;

/// Of a CardUse or a CardHold.
std::optional<double> load_of(const auto* seen) {
  return seen != nullptr && seen->has_load() ? std::optional{seen->load()} : std::nullopt;
}

Cell load_cell(std::optional<double> load) { return {load ? fmt::format("{:.0f}%", *load * 100) : ""}; }
Cell size_cell(std::int64_t mib) { return {mib == 0 ? "" : format_amount("Memory", mib)}; }

/// As a size, or as a part of a card whose size is unknown.
Cell booked_cell(double part, std::int64_t mib) {
  return mib > 0 || part == 0 ? size_cell(mib) : Cell{part == 1 ? "all" : format_fraction(part)};
}

/// These are also the values of "state" in JSON.
std::string_view state_of(const CardState& card) {
  if (card.booked() == 0 || card.is_gone || card.is_away) return card.is_free() ? "free" : card.obstacle();
  const auto is_share = [](const CardState::Job& job) { return job.part > 0 && job.part < 1; };
  return std::ranges::any_of(card.jobs, is_share) ? "shared" : "booked";
}

Cell state_cell(const CardState& card) {
  std::string state{state_of(card)};
  if (card.use != nullptr && card.use->is_taken())
    return {state == "taken" ? "taken outside the queue" : state + ", and used outside", Style::yellow};
  return {std::move(state), card.is_free() ? Style::green : card.booked() > 0 ? Style::cyan : Style::yellow};
}

/// The cards of one machine. It is named only in a cluster.
struct Rack {
  Cell name;
  Cards cards;
};
using Racks = std::vector<Rack>;

Need column_of_nodes(const Racks& racks) {
  return racks.front().name.text.empty() ? Need::if_used : Need::always;
}

void print_cards(term::Output& out, const Racks& racks) {
  term::Table table{out,
                    {{"NODE", Align::left, column_of_nodes(racks)},
                     {"GPU"},
                     {"MODEL", Align::left, Need::if_room},
                     {"LOAD", Align::right, Need::if_used},
                     {"USED", Align::right, Need::if_used},
                     {"BOOKED", Align::right},
                     {"TOTAL", Align::right, Need::if_used},
                     {"STATE"}}};
  for (const Rack& rack : racks) {
    for (const CardState& card : rack.cards) {
      const bool is_declared = !client::is_real(card.card) && !card.is_gone;
      table.add({rack.name,
                 {card.label},
                 is_declared ? Cell{"declared", Style::dim} : Cell{card.card.model()},
                 load_cell(load_of(card.use)),
                 {card.use != nullptr ? format_amount("Memory", card.use->used_mib()) : ""},
                 booked_cell(card.booked(), card.booked_mib()),
                 size_cell(card.card.memory_mib()),
                 state_cell(card)});
    }
  }
  table.finish();
}

void add_job_row(term::Table& table, Jobs& jobs, const Rack& rack, const CardState& card,
                 const CardState::Job& on_card) {
  const Cell load = load_cell(load_of(on_card.seen));
  const Cell used = size_cell(on_card.seen != nullptr ? on_card.seen->memory_mib() : 0);
  if (on_card.job == nullptr)
    return table.add(
        {rack.name, {card.label}, {}, {}, load, used, {}, {}, {"a job that has ended, or books nothing"}});
  const Job job = jobs.make(protocol::first_job(*on_card.job), on_card.job->record());
  table.add({rack.name,
             {card.label},
             {job.set.owner()},
             {"job " + to_string(job.id), Style::cyan},
             load,
             used,
             on_card.part > 0 ? booked_cell(on_card.part, on_card.booked_mib) : Cell{"none", Style::yellow},
             {format_elapsed(jobs.now() - from_millis(job.record.run().started_at()))},
             {short_command_line(job.ad)}},
            {jobs.warning(job.record), Style::yellow});
}

void add_outsider_row(term::Table& table, Time now, const Rack& rack, const CardState& card,
                      const CardState::Outsider& outsider) {
  const protocol::Outsider& process = *outsider.process;
  table.add({rack.name,
             {card.label},
             {process.user()},
             {fmt::format("pid {}", process.pid()), Style::yellow},
             load_cell(load_of(outsider.seen)),
             size_cell(outsider.seen->memory_mib()),
             {"outside", Style::yellow},
             {process.since() == 0 ? "" : format_elapsed(now - from_millis(process.since()))},
             {process.program()}});
}

bool has_any(const Racks& racks, bool (*is_such)(const CardState&)) {
  return std::ranges::any_of(racks,
                             [&](const Rack& rack) { return std::ranges::any_of(rack.cards, is_such); });
}

void print_users(term::Output& out, Jobs& jobs, const Racks& racks) {
  if (!has_any(racks, [](const CardState& card) { return !card.jobs.empty() || !card.outsiders.empty(); }))
    return;
  out.line();
  term::Table table{out,
                    {{"NODE", Align::left, column_of_nodes(racks)},
                     {"GPU"},
                     {"OWNER"},
                     {"WHAT"},
                     {"LOAD", Align::right, Need::if_used},
                     {"USED", Align::right, Need::if_used},
                     {"BOOKED", Align::right},
                     {"TIME", Align::right, Need::if_room},
                     {"COMMAND"}}};
  for (const Rack& rack : racks) {
    for (const CardState& card : rack.cards) {
      for (const CardState::Job& job : card.jobs) add_job_row(table, jobs, rack, card, job);
      for (const CardState::Outsider& outsider : card.outsiders)
        add_outsider_row(table, jobs.now(), rack, card, outsider);
    }
  }
  table.finish();
}

std::string why_no_cards(const Nodes& machines) {
  if (machines.empty()) return "The pool has no machine. `roost doctor` says why.";
  const bool has_some =
      std::ranges::any_of(machines, [](const Machine* each) { return each->node().hardware().gpus() > 0; });
  const std::string subject =
      machines.size() == 1 ? text::printable(machines.front()->node().name()) + " has no" : "No node has";
  return subject + (has_some ? " GPUs for jobs: MACHINE_RESOURCE_GPUs leaves out those that it has."
                             : " GPUs: NVIDIA's driver shows none, and roost.conf declares none.");
}

void print_machines(term::Output& out, Jobs& jobs, const Nodes& machines) {
  Racks racks;
  std::vector<std::string> troubles;
  for (const Machine* machine : machines) {
    if (Cards cards = cards_of(*machine); !cards.empty())
      racks.push_back({{jobs.is_on_cluster() ? machine->node().name() : ""}, std::move(cards)});
    if (std::string trouble = client::gpu_standstill(*machine); !trouble.empty())
      troubles.push_back(std::move(trouble));
  }
  if (racks.empty() && troubles.empty()) return print_wrapped(out, why_no_cards(machines));
  if (!racks.empty()) {
    print_cards(out, racks);
    print_users(out, jobs, racks);
  }
  if (!troubles.empty()) {
    if (!racks.empty()) out.line();
    for (const std::string& trouble : troubles) print_wrapped(out, trouble, Style::yellow);
  } else if (!has_any(racks, [](const CardState& card) { return client::is_real(card.card); })) {
    out.line();
    print_wrapped(
        out, "These cards are only declared in roost.conf, so roost books them but cannot see their use.",
        Style::dim);
  }
}

/// null for 0, which stands for unknown.
Json size_json(std::int64_t mib) { return mib == 0 ? Json{} : Json{base_amount("Memory", mib)}; }

Json job_json(Jobs& jobs, const CardState::Job& on_card) {
  const protocol::Stretch* job = on_card.job;
  return Json::object({{"id", job != nullptr ? Json{to_string(protocol::first_job(*job))} : Json{}},
                       {"owner", job != nullptr ? Json{jobs.info(job->set()).owner()} : Json{}},
                       {"booked", amount_json("GPUs", on_card.part)},
                       {"booked_memory", size_json(on_card.booked_mib)},
                       {"used_memory", size_json(on_card.seen != nullptr ? on_card.seen->memory_mib() : 0)},
                       {"load", load_of(on_card.seen)},
                       {"is_idle", Json::boolean(job != nullptr && job->record().run().gpus().is_idle())},
                       {"is_on_wrong_card", Json::boolean(job != nullptr && on_card.part == 0)}});
}

Json outsider_json(const CardState::Outsider& outsider) {
  const protocol::Outsider& process = *outsider.process;
  return Json::object({{"pid", process.pid()},
                       {"owner", Json::unless_empty(process.user())},
                       {"program", Json::unless_empty(process.program())},
                       {"used_memory", size_json(outsider.seen->memory_mib())},
                       {"load", load_of(outsider.seen)},
                       {"since", Json::time(process.since())}});
}

Json card_json(Jobs& jobs, const CardState& state) {
  const protocol::Card& card = state.card;
  std::vector<Json> its_jobs, outsiders;
  its_jobs.reserve(state.jobs.size());
  outsiders.reserve(state.outsiders.size());
  for (const CardState::Job& job : state.jobs) its_jobs.push_back(job_json(jobs, job));
  for (const CardState::Outsider& outsider : state.outsiders) outsiders.push_back(outsider_json(outsider));
  const bool is_seen = state.use != nullptr;
  return Json::object(
      {{"id", card.id()},
       {"label", state.label},
       {"uuid", Json::unless_empty(card.uuid())},
       {"model", Json::unless_empty(card.model())},
       {"capability", card.capability() == 0 ? Json{} : Json{card.capability()}},
       {"is_slice", Json::boolean(client::is_slice(card))},
       {"state", state_of(state)},
       {"load", load_of(state.use)},
       {"booked", amount_json("GPUs", state.booked())},
       {"total_memory", size_json(card.memory_mib())},
       {"booked_memory", card.memory_mib() == 0 ? Json{} : base_amount("Memory", state.booked_mib())},
       {"used_memory", is_seen ? base_amount("Memory", state.use->used_mib()) : Json{}},
       {"outside_memory", is_seen ? base_amount("Memory", state.use->outside_mib()) : Json{}},
       {"jobs", Json::array(its_jobs)},
       {"outsiders", Json::array(outsiders)}});
}

Json machine_json(Jobs& jobs, const Machine& machine) {
  std::vector<Json> cards;
  for (const CardState& card : cards_of(machine)) cards.push_back(card_json(jobs, card));
  return Json::object({{"name", machine.node().name()},
                       {"gpu_trouble", Json::unless_empty(machine.sighting().gpu_trouble())},
                       {"seen_at", Json::time(machine.sighting().at())},
                       {"gpus", Json::array(cards)}});
}

int gpus(const Arguments& arguments) {
  client::Pool pool;
  Jobs jobs{pool};
  const protocol::PoolInfo& info = jobs.look();
  client::require_nodes(info, arguments.operands());
  const Nodes nodes = nodes_named(info, arguments.operands());
  term::Output out{STDOUT_FILENO};
  if (arguments.has("json")) {
    std::vector<Json> machines;
    for (const Machine* machine : nodes) machines.push_back(machine_json(jobs, *machine));
    out.line(Json::object({{"machines", Json::array(machines)}}).text());
  } else {
    print_machines(out, jobs, nodes);
  }
  out.flush();
  return 0;
}

constexpr Flag flags[] = {json_flag};

constexpr Example examples[] = {
    {"roost gpus", "Who is on which card?"},
    {"roost gpus --json | jq -r '.machines[].gpus[] | select(.state == \"free\") | .id'", "The free cards"},
};

}  // namespace

constexpr Command gpus_command{
    .name = "gpus",
    .elsewhere = "cards nvidia-smi smi gpustat nvtop",
    .summary = "Show each GPU with its memory, load, jobs and outside processes",
    .operands = "[MACHINE...]",
    .description =
        "Cards have the numbers that nvidia-smi gives them, and 1:0 is the first MIG slice of card 1. Below "
        "them comes a row for each job and each process outside the queue, with its owner. A job is marked "
        "if its card sits idle, or if it uses one that it has not booked.",
    .flags = flags,
    .examples = examples,
    .run = gpus,
};

}  // namespace roost::cli
