#include "controller/confinement.h"

#include <algorithm>
#include <map>

#include "ads/card_ads.h"
#include "ads/slot_ads.h"
#include "ads/values.h"
#include "submit/stated.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using Cores = std::vector<const protocol::Core*>;

constexpr std::int64_t most_processes = 4'000'000;  // The kernel takes no more.
constexpr std::int64_t largest_amount = std::int64_t{1} << 40;

/// The roomiest comes first.
std::vector<Cores> free_cores_by_numa_node(const protocol::Node& node, const std::set<std::uint32_t>& taken) {
  std::map<std::uint32_t, Cores> by_number;
  for (const protocol::Core& core : node.cores()) {
    if (std::ranges::none_of(core.cpus(), [&](std::uint32_t cpu) { return taken.contains(cpu); }))
      by_number[core.numa_node()].push_back(&core);
  }
  std::vector<Cores> free;
  free.reserve(by_number.size());
  for (auto& [number, cores] : by_number) free.push_back(std::move(cores));
  std::ranges::stable_sort(free, std::greater{}, &Cores::size);
  return free;
}

void confine_to_cards(launch::Confinement& confinement, const protocol::Run& run,
                      const protocol::Node& node) {
  const auto is_real = [](const protocol::Card& card) { return !card.uuid().empty(); };
  if (node.hardware().gpus() == 0 && std::ranges::none_of(node.cards(), is_real)) return;
  const std::vector<protocol::Card> booked = ads::booked_cards(run, node);
  if (!std::ranges::all_of(booked, is_real)) return;  // Any of the devices may be the one that was meant.
  launch::Confinement::Cards& allowed = *confinement.mutable_cards();
  for (const protocol::Card& card : booked) {
    allowed.add_minors(card.minor());
    allowed.mutable_mig_minors()->MergeFrom(card.mig_minors());
  }
}

}  // namespace

std::vector<std::uint32_t> choose_cores(const protocol::Node& node, std::int64_t count,
                                        const std::set<std::uint32_t>& taken) {
  std::vector<Cores> free = free_cores_by_numa_node(node, taken);
  std::vector<std::uint32_t> cpus;
  while (count > 0) {
    if (free.empty()) return {};
    const auto too_small =
        std::ranges::find_if(free, [&](const Cores& cores) { return std::ssize(cores) < count; });
    const auto chosen = too_small == free.begin()
                            ? free.begin()
                            : std::ranges::min_element(free.begin(), too_small, {}, &Cores::size);
    for (const protocol::Core* core : *chosen) {
      if (count-- > 0) cpus.insert(cpus.end(), core->cpus().begin(), core->cpus().end());
    }
    free.erase(chosen);
  }
  return cpus;
}

launch::Confinement confinement_of(const ads::JobAds& ads, std::uint32_t proc,
                                   const protocol::JobRecord& record, const protocol::Run& run,
                                   const classad::Ad& ad, const protocol::Node& node,
                                   const std::set<std::uint32_t>& taken) {
  const auto limit = [&](const std::string& resource) -> std::int64_t {
    const std::string attribute = "Request" + resource;
    const bool is_edited = std::ranges::any_of(record.edits(), [&](const protocol::Attribute& edit) {
      return text::equal_ignoring_case(edit.name(), attribute);
    });
    if (!is_edited && !submit::is_stated(ads.maker(), proc, "request_" + text::lower(resource))) return 0;
    const std::int64_t amount =
        run.slot() != 0 ? ads::amount_of(run.booked(), resource) : ads::integer_of(ad, attribute).value_or(0);
    return std::clamp<std::int64_t>(amount, 0, largest_amount);
  };

  launch::Confinement confinement;
  const std::int64_t cpus = ads::amount_of(run.booked(), "Cpus");
  if (node.pinning() == protocol::Node::PINNED) {
    for (const std::uint32_t cpu : choose_cores(node, cpus, taken)) confinement.add_cpus(cpu);
    confinement.set_is_pinned(!confinement.cpus().empty());
  }
  if (!confinement.is_pinned() && node.reserved_cores() > 0) {
    for (const protocol::Core& core : node.cores()) confinement.mutable_cpus()->MergeFrom(core.cpus());
  }
  const std::int64_t weight = std::max<std::int64_t>(cpus, 1);
  confinement.set_weight(static_cast<std::uint32_t>(weight));
  confinement.set_processes(
      static_cast<std::uint32_t>(std::min(node.processes_per_cpu() * weight, most_processes)));
  confinement.set_has_learned_memory(run.slot() != 0 && ads::integer_of(ad, "AutoMemory").value_or(0) != 0);
  const bool may_use_more =
      confinement.has_learned_memory() || ads::integer_of(ad, "MemoryIsOnlyBooked").value_or(0) != 0;
  confinement.set_memory_kib(may_use_more ? 0 : limit("Memory") * 1024);
  confinement.set_disk_kib(limit("Disk"));
  confinement.set_all_runs_memory_kib(node.all_runs_memory_mib() * 1024);
  const std::int64_t share_mib =
      node.all_runs_memory_mib() * weight / std::max(ads::amount_of(node.resources(), "Cpus"), weight);
  // Half, or a job that has booked every core could take all that there is.
  confinement.set_fair_memory_kib(std::max(ads::amount_of(run.booked(), "Memory"), share_mib / 2) * 1024);
  confine_to_cards(confinement, run, node);
  return confinement;
}

}  // namespace roost::controller
