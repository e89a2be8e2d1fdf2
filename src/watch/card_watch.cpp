#include "watch/card_watch.h"

#include <algorithm>

namespace roost::watch {
namespace {

/// A desktop stays below these.
constexpr std::int64_t small_mib = 1024, small_parts = 10;
constexpr double idle_load = 0.1;
/// What a card uses beyond its processes' memory: page tables and such, and with an old driver its reserve.
constexpr std::int64_t overhead_mib = 256, overhead_with_reserve_mib = 1024;
constexpr Duration longest_doubt = std::chrono::seconds{30}, longest_look{100};

bool is_large(std::int64_t mib, const Activity& card) {
  return mib > small_mib || (card.memory_mib() > 0 && mib * small_parts > card.memory_mib());
}

/// That of processes which the driver does not list, as in another container, or does not give a size for.
std::int64_t unexplained_mib(const Activity& card) {
  std::int64_t rest = card.used_mib();
  for (const Activity::Process& process : card.processes()) rest -= process.memory_mib();
  return rest > (card.counts_reserve() ? overhead_with_reserve_mib : overhead_mib) ? rest : 0;
}

void add(protocol::CardHold& hold, const std::string& id, std::int64_t mib, std::optional<double> load) {
  hold.set_card(id);
  hold.set_memory_mib(hold.memory_mib() + mib);
  if (load) hold.set_load(std::min(hold.load() + *load, 1.0));
}

}  // namespace

CardWatch::Guest CardWatch::identify(const Scene& scene, pid_t pid) const {
  using enum Guest::Kind;
  const Time at = from_millis(scene.look.at()), last_end = from_millis(scene.look.last_end_at());
  const auto known = guests_.find(pid);
  Guest guest = known != guests_.end() ? known->second : Guest{.absent_at = last_at_, .seen_at = at};

  if (const auto process = scene.table.find(pid); process && !process->is_zombie) {
    const auto run = run_of(pid, scene.forebears,
                            [&](pid_t child) { return scene.table.find(child).value_or(Process{}).parent; });
    guest.was_in_sight = true;
    guest.run = run.value_or(0);
    guest.kind = !run ? outsider : *run != 0 ? job : leaver;
  } else if (guest.was_in_sight) {
    if (guest.kind == job) guest.kind = leaver;  // The driver takes a while to clear up after a process.
  } else {
    // It is of another container, or has ended before we could see whose it was.
    guest.came_as_a_run_ended |= guest.absent_at < last_end && last_end <= guest.seen_at + longest_look;
    const bool is_doubtful = guest.came_as_a_run_ended ? at < guest.seen_at + longest_doubt
                                                       : known == guests_.end() && !scene.look.runs().empty();
    guest.kind = is_doubtful ? leaver : outsider;
  }
  return guest;
}

/// Some cards give only their own load. It lags, so it may still be that of a process which has just gone.
std::optional<double> CardWatch::load_of_sole_party(const Activity& activity,
                                                    const std::map<pid_t, Guest>& guests) const {
  if (!activity.has_load() || guests.empty()) return std::nullopt;
  const Guest& first = guests.begin()->second;
  const auto is_alike = [&](const auto& other) {
    return other.second.kind == first.kind && other.second.run == first.run;
  };
  if (!std::ranges::all_of(guests, is_alike) || !std::ranges::all_of(guests_, is_alike)) return std::nullopt;
  return activity.load() / static_cast<double>(guests.size());
}

CardWatch::Finding CardWatch::look(const Scene& scene, const std::string& id, const Activity& activity) {
  std::map<pid_t, Guest> guests;
  for (const Activity::Process& process : activity.processes())
    guests.emplace(process.pid(), identify(scene, process.pid()));
  const std::optional<double> sole_load = load_of_sole_party(activity, guests);

  Finding finding;
  protocol::CardUse& use = finding.use;
  std::int64_t visitors_mib = 0, leavers_mib = 0, unlisted_mib = unexplained_mib(activity);
  for (const Activity::Process& process : activity.processes()) {
    Guest& guest = guests.at(process.pid());
    const std::optional<double> load = process.has_load() ? process.load() : sole_load;
    if (guest.kind != Guest::Kind::outsider && !process.has_memory_mib()) unlisted_mib = 0;
    if (guest.kind == Guest::Kind::job) {
      add(finding.runs[guest.run], id, process.memory_mib(), load);
    } else if (guest.kind == Guest::Kind::leaver) {
      use.set_is_being_left(true);
      leavers_mib += process.memory_mib();
    } else {
      if (load >= idle_load) guest.worked_at = scene.now;
      const bool has_worked = guest.worked_at >= scene.now - scene.window;
      const std::int64_t mib = process.has_memory_mib() ? process.memory_mib() : unlisted_mib;
      if (!has_worked && !is_large(mib, activity))
        guest.streak = {};
      else
        guest.streak.extend(scene.now, scene.now, true, scene.window);
      if (has_worked) use.set_is_taken(true);
      visitors_mib += process.memory_mib();
      finding.visitors.push_back({process.pid(), {}, guest.streak});
      add(finding.visitors.back().hold, id, process.memory_mib(), load);
    }
  }
  use.set_card(id);
  use.set_used_mib(activity.used_mib());
  if (activity.has_load()) use.set_load(activity.load());
  use.set_outside_mib(visitors_mib + leavers_mib + unlisted_mib);
  if (is_large(visitors_mib + unlisted_mib, activity)) use.set_is_taken(true);

  guests_ = std::move(guests);
  last_at_ = from_millis(scene.look.at());
  return finding;
}

}  // namespace roost::watch
