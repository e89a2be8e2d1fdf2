#include "scheduler/profiles.h"

#include <algorithm>
#include <cmath>

#include "scheduler/seating.h"
#include "scheduler/tenancy.h"

namespace roost::scheduler {
namespace {

using protocol::Profile;

constexpr std::ptrdiff_t sets_per_program = 4;
constexpr std::size_t most_profiles = 128;
constexpr double full_intensity = 100;
/// About what a disk or a gigabit link carries.
constexpr double bytes_per_ms_at_full_intensity = 100'000;
/// A program that does less than this of everything is only waiting, and mixes with anything.
constexpr double faintest_intensity = 5;
/// The cosine of a change of character that is too small to place jobs again for.
constexpr double much_the_same = 0.99;
constexpr std::int64_t least_margin_mib = 8, least_blind_guess_mib = 128;

/// The memory that goes with its cores. Booking that much costs no throughput.
std::int64_t share_of_cores(const Needs& needs, const Site& site) {
  std::int64_t least = site.total()[memory];
  for (std::size_t at = 0; at < site.slots().size(); ++at) {
    const Site::Slot& slot = site.slots()[at];
    if (!is_open_to(needs, site, at)) continue;
    if (slot.total[cpus] >= std::max<std::int64_t>(needs.request[cpus], 1))
      least = std::min(least, slot.total[memory] * needs.request[cpus] / slot.total[cpus]);
  }
  return std::max(least, least_blind_guess_mib);
}

/// The most memory, up to what one rank could have, with which the whole gang still fits.
std::int64_t most_for_each_rank(Needs trial, std::int64_t for_one, const Site& site, Time now) {
  std::int64_t fitting = 0, too_much = for_one + 1;
  for (std::int64_t next = for_one; fitting + 1 < too_much; next = fitting + (too_much - fitting) / 2) {
    trial.request[memory] = next;
    trial.ad.set("RequestMemory", next);
    (fits_idle_pool(trial, site, now) ? fitting : too_much) = next;
  }
  return fitting > 0 ? fitting : for_one;
}

/// Returns whether that changed anything.
bool guess_memory(Needs& needs, const Profile* known, const Site& site, Time now) {
  const std::int64_t peak = known != nullptr ? known->peak_memory_mib() : 0;
  std::int64_t guess = peak + std::max(peak / 8, least_margin_mib);
  // A run that has not ended may yet grow.
  if (known == nullptr || !known->is_settled())
    guess = std::max(peak + peak / 2, share_of_cores(needs, site));
  guess = std::max<std::int64_t>(
      std::min(std::max(guess, needs.least_memory_mib), most_memory_for(needs, site, now)), 1);
  // Until something is known, half of the memory is kept for them to grow into.
  const std::int64_t most_probes =
      known != nullptr ? 0 : std::max<std::int64_t>(site.total()[memory] / 2 / guess / needs.gang.size, 1);
  const std::int64_t proven = std::min(peak, guess);
  if (guess == needs.request[memory] && most_probes == needs.most_probes && proven == needs.proven_memory_mib)
    return false;
  needs.proven_memory_mib = proven;
  needs.most_probes = most_probes;
  request_memory(needs, guess, site);
  return true;
}

}  // namespace

Profile measure(const launch::RunState& state, std::int64_t booked_cpus, Time now) {
  const launch::Usage& usage = state.usage();
  const std::int64_t end = state.exited_at() != 0 ? state.exited_at() : to_millis(now);
  const auto ms = static_cast<double>(std::max<std::int64_t>(end - state.executing_at(), 1));
  const auto intensity = [&](std::int64_t amount, double full_rate) {
    return full_intensity * std::min(static_cast<double>(amount) / ms / full_rate, 1.0);
  };
  Profile profile;
  profile.set_peak_memory_mib((usage.peak_memory_kib() + 1023) / 1024);
  profile.set_cpu(intensity(usage.user_cpu_ms() + usage.system_cpu_ms(),
                            static_cast<double>(std::max<std::int64_t>(booked_cpus, 1))));
  profile.set_gpu(intensity(usage.gpu_ms(), 1));
  profile.set_io(intensity(usage.bytes_read() + usage.bytes_written() + usage.bytes_in() + usage.bytes_out(),
                           bytes_per_ms_at_full_intensity));
  return profile;
}

bool are_alike(const std::optional<Character>& a, const std::optional<Character>& b) {
  if (!a || !b) return !a && !b;
  return (*a)[0] * (*b)[0] + (*a)[1] * (*b)[1] + (*a)[2] * (*b)[2] >= much_the_same;
}

std::optional<Character> character_of(const Profile& profile) {
  const Character intensities{profile.cpu(), profile.gpu(), profile.io()};
  return std::ranges::max(intensities) < faintest_intensity ? std::nullopt : direction_of(intensities);
}

bool Profiles::add(const Profile& measured) {
  const auto is_of_program = [&](const Profile& other) { return other.program() == measured.program(); };
  const auto own = std::ranges::find_if(
      profiles_, [&](const Profile& other) { return is_of_program(other) && other.set() == measured.set(); });
  if (own == profiles_.end()) {
    if (std::ranges::count_if(profiles_, is_of_program) >= sets_per_program) {
      profiles_.erase(std::ranges::find_if(profiles_, is_of_program));
    } else if (profiles_.size() >= most_profiles) {
      profiles_.erase(profiles_.begin());
    }
    profiles_.push_back(measured);
    return true;
  }

  const auto blend = [](double old, double latest) { return (3 * old + latest) / 4; };
  Profile merged = measured;
  merged.set_peak_memory_mib(std::max(own->peak_memory_mib(), measured.peak_memory_mib()));
  merged.set_is_settled(own->is_settled() || measured.is_settled());
  merged.set_cpu(blend(own->cpu(), measured.cpu()));
  merged.set_gpu(blend(own->gpu(), measured.gpu()));
  merged.set_io(blend(own->io(), measured.io()));
  const bool is_news = merged.peak_memory_mib() != own->peak_memory_mib() ||
                       merged.is_settled() != own->is_settled() ||
                       !are_alike(character_of(merged), character_of(*own));
  *own = std::move(merged);
  std::rotate(own, own + 1, profiles_.end());  // What is in use is the last to be forgotten.
  return is_news;
}

bool Profiles::inform(Needs& needs, const Site& site, Time now) const {
  const bool learns_character = !needs.has_stated_character && site.nodes().size() > 1;
  const bool learns_memory = needs.learns_memory && !needs.is_slotless && !site.slots().empty();
  if (!learns_character && !learns_memory) return false;

  // Siblings that have ended say all. Until then, so do the program's other sets.
  std::optional<Profile> known;
  for (const Profile& profile : profiles_) {
    if (profile.program() != needs.code_hash) continue;
    const Profile others = std::exchange(known, profile).value_or(Profile{});
    if (profile.set() == needs.origin.set && profile.is_settled()) break;
    known->set_peak_memory_mib(std::max(profile.peak_memory_mib(), others.peak_memory_mib()));
    known->set_is_settled(profile.is_settled() || others.is_settled());
  }

  bool has_changed = learns_memory && guess_memory(needs, known ? &*known : nullptr, site, now);
  if (learns_character && known && !are_alike(needs.character, character_of(*known))) {
    needs.character = character_of(*known);
    has_changed = true;
  }
  return has_changed;
}

std::int64_t most_memory_for(const Needs& needs, const Site& site, Time now) {
  Needs trial = needs;
  std::int64_t most = 0, largest = 0;
  for (std::size_t slot = 0; slot < site.slots().size(); ++slot) {
    if (!is_open_to(needs, site, slot)) continue;
    const Offer idle = Offer::idle(site, slot, now);
    std::int64_t amount = trial.request[memory] = idle.free[memory];
    largest = std::max(largest, amount);
    if (amount <= most) continue;
    if (const auto kept = match_amounts(trial, idle); kept && kept->resource == memory)
      amount = kept->available;
    trial.request[memory] = amount;
    trial.ad.set("RequestMemory", amount);
    if (!match(trial, idle)) most = std::max(most, amount);
  }
  if (most == 0) most = largest;  // Its requirements may be true at another time.
  if (needs.is_gang()) most = most_for_each_rank(std::move(trial), most, site, now);
  for (const Claim& claim : needs.claims) {
    if (claim.cap.resource() == site.resources()[memory])
      most = std::min(most, static_cast<std::int64_t>(claim.cap.limit()) / needs.gang.size);
  }
  if (needs.queue == nullptr) return most;
  const protocol::Resource* limit = ads::find_resource(needs.queue->description.job_limits(), "Memory");
  return limit == nullptr ? most : std::min(most, limit->amount() / needs.gang.size);
}

void request_memory(Needs& needs, std::int64_t mib, const Site& site) {
  needs.request[memory] = mib;
  needs.ad.set("RequestMemory", mib);
  weigh(needs, site);
}

}  // namespace roost::scheduler
