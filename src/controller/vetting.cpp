#include "controller/vetting.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "classad/effort.h"
#include "classad/evaluate.h"
#include "controller/shorten.h"
#include "protocol/outlets.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using launch::RunState;

constexpr std::size_t longest_text = 1000, longest_word = 100;
constexpr std::size_t largest_description = 256 << 10, largest_sighting = 64 << 10;
constexpr std::size_t largest_of_allocation = 32 << 10;
constexpr int most_attributes_of_allocation = 40;
/// Each slot's ad is made of the whole node's resources and attributes.
constexpr std::size_t most_bytes_of_all_slots = 4 << 20;
constexpr int most_slots = 2048, most_resources = 100, most_ids = 1024;
constexpr std::int64_t most_cpus = 1'000'000, most_card_mib = std::int64_t{1} << 30;
/// Times the most CPUs, or a card's millionths, this still fits in 64 bits.
constexpr std::int64_t largest_amount = std::int64_t{1} << 42;
constexpr std::int64_t largest_disk_kib = std::int64_t{1} << 48;
constexpr std::int64_t largest_use = std::int64_t{1} << 50;
/// Or the jobs that were matched against it would be held for the cost.
constexpr std::uint64_t steps_for_start = 20'000, steps_for_all_slots = 2'000'000;

void require(bool holds, std::string_view flaw) {
  if (!holds) throw std::runtime_error{std::string{flaw}};
}

bool is_amount(std::int64_t number, std::int64_t most = largest_amount) {
  return number >= 0 && number <= most;
}

std::int64_t bounded(std::int64_t number, std::int64_t most = largest_amount) {
  return std::clamp<std::int64_t>(number, 0, most);
}

double bounded_real(double number, double most) {
  return std::isnan(number) ? 0 : std::clamp(number, 0., most);
}

void check(const ads::Resources& resources, const ads::Resources& of_node) {
  require(resources.size() <= most_resources, fmt::format("it has over {} resources", most_resources));
  std::set<std::string_view, text::LessIgnoringCase> names;
  for (const protocol::Resource& resource : resources) {
    require(resource.name().size() <= longest_word && classad::is_plain_name(resource.name()) &&
                names.insert(resource.name()).second,
            "a resource has no name of its own");
    const protocol::Resource* whole = ads::find_resource(of_node, resource.name());
    const std::int64_t most = resource.name() == "Disk" ? largest_disk_kib : largest_amount;
    require(whole != nullptr && is_amount(resource.amount(), most) && resource.part() == 0,
            "an amount of a resource is out of range");
    const std::set<std::string_view> ids{resource.ids().begin(), resource.ids().end()};
    require(resource.ids_size() <= most_ids && std::ssize(ids) == resource.ids_size() &&
                (ids.empty() || std::ssize(ids) == resource.amount()),
            "the ids of a resource do not match its amount");
  }
  require(ads::amount_of(resources, "Cpus") <= most_cpus && ads::amount_of(resources, "GPUs") <= most_cpus,
          "it has over a million CPUs or GPUs");
}

void check_slots(const protocol::Node& node) {
  require(!node.slots().empty() && node.slots_size() <= most_slots,
          fmt::format("it does not have 1 to {} slots", most_slots));
  std::size_t common_bytes = 0;
  for (const protocol::Resource& resource : node.resources()) common_bytes += resource.ByteSizeLong();
  for (const protocol::Attribute& attribute : node.attributes()) common_bytes += attribute.ByteSizeLong();
  require(common_bytes * node.slots().size() <= most_bytes_of_all_slots, "its slots' ads are too large");

  const auto is_named = [](const protocol::Attribute& each) { return classad::is_plain_name(each.name()); };
  std::set<std::uint32_t> ids{0};
  const classad::Tally tally;
  for (const protocol::Slot& slot : node.slots()) {
    require(ids.insert(slot.id()).second, "a slot has no number of its own");
    check(slot.resources(), node.resources());
    require(std::ranges::all_of(slot.attributes(), is_named), "an attribute has no valid name");
    if (&slot != &node.slots(0) && slot.attributes().empty()) continue;
    const classad::Ad ad = ads::idle_slot_ad(node, slot);
    const classad::Allowance allowance{steps_for_start};
    classad::evaluate("Start", {&ad});
    require(!allowance.is_spent() && tally.steps() < steps_for_all_slots,
            "its START takes too long to evaluate");
  }
  require(std::ranges::all_of(node.attributes(), is_named), "an attribute has no valid name");
}

void check(const protocol::Node& node) {
  require(node.ByteSizeLong() <= largest_description,
          fmt::format("it takes over {} KiB", largest_description >> 10));
  const protocol::Hardware& hardware = node.hardware();
  for (const std::int64_t number :
       {node.up_since(), node.vacate_ms(), node.reserved_cores(), node.reserved_memory_mib(),
        node.all_runs_memory_mib(), node.outsider_grace_ms(), node.gpu_idle_ms(), hardware.cores(),
        hardware.threads(), hardware.numa_nodes(), hardware.memory_mib(), hardware.gpus()})
    require(is_amount(number), "a size or a time is out of range");
  require(node.cards_size() <= most_ids, fmt::format("it has over {} cards", most_ids));
  for (const protocol::Card& card : node.cards()) {
    require(is_amount(card.memory_mib(), most_card_mib) && std::isfinite(card.capability()),
            "a card's figures are out of range");
  }
  check(node.resources(), node.resources());
  check_slots(node);
}

launch::Present vetted(const launch::Present& reported) {
  launch::Present present;
  if (reported.has_cores()) present.set_cores(bounded_real(reported.cores(), most_cpus));
  present.set_memory_kib(bounded(reported.memory_kib()));
  present.set_read_per_second(bounded(reported.read_per_second()));
  present.set_written_per_second(bounded(reported.written_per_second()));
  return present;
}

launch::Usage vetted(const launch::Usage& reported) {
  launch::Usage usage;
  usage.set_user_cpu_ms(bounded(reported.user_cpu_ms()));
  usage.set_system_cpu_ms(bounded(reported.system_cpu_ms()));
  usage.set_peak_memory_kib(bounded(reported.peak_memory_kib()));
  usage.set_disk_kib(bounded(reported.disk_kib()));
  usage.set_processes(reported.processes());
  usage.set_peak_threads(reported.peak_threads());
  usage.set_bytes_in(bounded(reported.bytes_in(), largest_use));
  usage.set_bytes_out(bounded(reported.bytes_out(), largest_use));
  usage.set_bytes_read(bounded(reported.bytes_read(), largest_use));
  usage.set_bytes_written(bounded(reported.bytes_written(), largest_use));
  if (reported.has_present()) *usage.mutable_present() = vetted(reported.present());
  return usage;
}

bool is_plain_value(std::string_view expression) {
  if (expression.size() > longest_word || expression != text::printable(expression)) return false;
  if (expression.starts_with('"'))
    return expression.find_first_of("\"\\", 1) == expression.size() - 1 && expression.ends_with('"');
  return expression == "true" || expression == "false" ||
         text::to_number<std::int64_t>(expression).has_value();
}

std::string vetted_word(const std::string& word) { return text::printable(shorten(word, longest_word)); }

protocol::Node safe_part_of(protocol::Node node) {
  const auto resources = std::exchange(*node.mutable_resources(), {});
  const auto attributes = std::exchange(*node.mutable_attributes(), {});
  for (const std::string_view name : {"Cpus", "Memory", "Disk", "GPUs"}) {
    const auto found = std::ranges::find(resources, name, &protocol::Resource::name);
    if (found == resources.end()) continue;
    protocol::Resource& resource = *node.add_resources() = *found;
    if (name != "GPUs") resource.clear_ids();
    for (std::string& id : *resource.mutable_ids()) id = vetted_word(id);
  }
  require(ads::amount_of(node.resources(), "Cpus") <= protocol::most_allocated_cpus &&
              ads::amount_of(node.resources(), "GPUs") <= protocol::most_allocated_gpus &&
              node.cards_size() <= protocol::most_allocated_gpus,
          "it has more CPUs or GPUs than an allocation may");
  for (protocol::Card& card : *node.mutable_cards()) {
    for (std::string* word : {card.mutable_id(), card.mutable_uuid(), card.mutable_model()})
      *word = vetted_word(*word);
  }
  node.set_arch(vetted_word(node.arch()));
  node.set_host_name(vetted_word(node.host_name()));
  node.clear_slots();
  *node.add_slots() = ads::whole_slot(node);
  check(node);
  const classad::Ad ours = ads::idle_slot_ad(node, node.slots(0));
  for (const protocol::Attribute& attribute : attributes) {
    const std::string& name = attribute.name();
    if (name.size() <= longest_word && classad::is_plain_name(name) && ours.find(name) == nullptr &&
        is_plain_value(attribute.expression()) && node.attributes_size() < most_attributes_of_allocation)
      *node.add_attributes() = attribute;
  }
  return node;
}

protocol::Node refused_node(const std::string& name, const std::exception& flaw) {
  protocol::Node blank = blank_node(name);
  blank.set_trouble(vetted_text(fmt::format("the controller refuses its description: {}", flaw.what())));
  return blank;
}

void vet(google::protobuf::RepeatedPtrField<protocol::CardHold>& holds) {
  for (protocol::CardHold& hold : holds) {
    hold.set_memory_mib(bounded(hold.memory_mib(), most_card_mib));
    if (hold.has_load()) hold.set_load(bounded_real(hold.load(), 1));
  }
}

}  // namespace

protocol::Node blank_node(const std::string& name) {
  protocol::Node node;
  node.set_name(name);
  *node.add_slots() = ads::whole_slot(node);
  return node;
}

protocol::Node vetted(const protocol::Node& node, const std::string& name) {
  try {
    check(node);
  } catch (const std::exception& flaw) {
    return refused_node(name, flaw);
  }
  protocol::Node sound = node;
  sound.set_name(name);
  sound.clear_tenancy();
  sound.set_trouble(vetted_text(node.trouble()));
  sound.set_load_average(vetted_load(node.load_average()));
  return sound;
}

protocol::Node vetted_allocation(const protocol::Node& node, const std::string& name, Time now) try {
  require(node.ByteSizeLong() <= largest_of_allocation,
          fmt::format("it takes over {} KiB", largest_of_allocation >> 10));
  protocol::Node safe = vetted(safe_part_of(node), name);
  if (const std::int64_t ends_at = node.tenancy().ends_at(); ends_at != 0)
    safe.mutable_tenancy()->set_ends_at(
        std::clamp(ends_at, to_millis(now), to_millis(now + protocol::longest_allocation)));
  return safe;
} catch (const std::exception& flaw) {
  return refused_node(name, flaw);
}

protocol::Sighting vetted_on_allocation(protocol::Sighting sighting, Time now) {
  // The rest of its machine is none of the pool's business.
  sighting.clear_outsiders();
  sighting.clear_outside_cores();
  sighting.clear_outside_memory_mib();
  sighting.clear_pinned_cpus();
  if (sighting.ByteSizeLong() > largest_of_allocation) sighting = {};
  return vetted(std::move(sighting), now);
}

RunState vetted(const RunState& state, Time started, Time now) {
  const auto within_run = [&](std::int64_t at) {
    return std::clamp(at, to_millis(started), to_millis(std::max(started, now)));
  };
  RunState safe;
  safe.set_run(state.run());
  if (RunState::Stage_IsValid(state.stage())) safe.set_stage(state.stage());
  if (RunState::Apart_IsValid(state.apart())) safe.set_apart(state.apart());
  safe.set_interruption(RunState::Interruption_IsValid(state.interruption()) ? state.interruption()
                                                                             : RunState::LOST);
  if (state.executing_at() != 0) safe.set_executing_at(within_run(state.executing_at()));
  if (state.exited_at() != 0) safe.set_exited_at(within_run(state.exited_at()));
  if (safe.stage() == RunState::ENDED) safe.set_ended_at(within_run(state.ended_at()));
  safe.set_supervisor(state.supervisor());
  if (state.has_usage()) *safe.mutable_usage() = vetted(state.usage());
  if (const launch::Exit& exit = state.exit(); state.has_exit()) {
    exit.has_signal() ? safe.mutable_exit()->set_signal(exit.signal())
                      : safe.mutable_exit()->set_code(exit.code());
    safe.mutable_exit()->set_core_dumped(exit.core_dumped());
  }
  if (const launch::Failure& failure = state.failure(); state.has_failure()) {
    if (launch::Failure::Step_IsValid(failure.step())) safe.mutable_failure()->set_step(failure.step());
    safe.mutable_failure()->set_error_number(failure.error_number());
    safe.mutable_failure()->set_message(shorten(failure.message()));
  }
  return safe;
}

protocol::Sighting vetted(protocol::Sighting sighting, Time now) {
  // Long command lines are the only honest way to that size.
  if (sighting.ByteSizeLong() > largest_sighting) {
    for (protocol::Outsider& outsider : *sighting.mutable_outsiders()) outsider.clear_arguments();
  }
  if (sighting.ByteSizeLong() > largest_sighting) sighting.clear_outsiders();
  if (sighting.ByteSizeLong() > largest_sighting) {
    sighting = {};
    sighting.set_gpu_trouble("what it reports of its cards is too large");
  }
  sighting.set_at(bounded(sighting.at(), to_millis(now + std::chrono::hours{1})));
  sighting.set_covers_ms(bounded(sighting.covers_ms()));
  sighting.set_outside_cores(bounded_real(sighting.outside_cores(), most_cpus));
  sighting.set_outside_memory_mib(bounded(sighting.outside_memory_mib()));
  sighting.set_gpu_trouble(vetted_text(sighting.gpu_trouble()));
  for (protocol::Outsider& outsider : *sighting.mutable_outsiders()) {
    outsider.set_cores(bounded_real(outsider.cores(), most_cpus));
    outsider.set_memory_mib(bounded(outsider.memory_mib()));
    outsider.set_since(bounded(outsider.since(), to_millis(now)));
    vet(*outsider.mutable_cards());
  }
  for (protocol::CardUse& use : *sighting.mutable_cards()) {
    use.set_used_mib(bounded(use.used_mib(), most_card_mib));
    use.set_outside_mib(bounded(use.outside_mib(), most_card_mib));
    if (use.has_load()) use.set_load(bounded_real(use.load(), 1));
  }
  for (protocol::RunOnCards& run : *sighting.mutable_runs()) vet(*run.mutable_cards());
  return sighting;
}

protocol::Contact vetted(const protocol::Contact& contact, Time now) {
  protocol::Contact safe;
  safe.set_at(to_millis(now));
  safe.set_skew_ms(std::clamp(contact.skew_ms(), -largest_amount, largest_amount));
  safe.set_address(text::printable(shorten(contact.address(), longest_word)));
  safe.set_version(text::printable(shorten(contact.version(), longest_word)));
  safe.set_load_average(vetted_load(contact.load_average()));
  return safe;
}

std::string vetted_text(const std::string& text) { return text::printable(shorten(text, longest_text)); }

double vetted_load(double load) { return bounded_real(load, most_cpus); }

}  // namespace roost::controller
