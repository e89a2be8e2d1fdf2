#include "watch/watcher.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "os/frames.h"
#include "os/identity.h"
#include "os/lock.h"
#include "watch/driver.h"
#include "watch/neighbours.h"

namespace roost::watch {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_window = 20s;
/// So counting takes a four-hundredth of a core at most.
constexpr int rest_per_work = 400;
/// Beside those on a card or past the grace, this many are named for their cores, and for their memory.
constexpr std::size_t most_named = 8;
constexpr double notable_cores = 0.05;
constexpr std::int64_t notable_kib = 64 << 10;

std::chrono::microseconds own_cpu() { return std::chrono::microseconds{std::clock()}; }

Forebears forebears_of(const Look& look) {
  Forebears forebears{look.runs().begin(), look.runs().end()};
  forebears.emplace(::getpid(), 0);
  for (const pid_t daemon : look.daemons()) forebears.emplace(daemon, 0);
  for (const std::string& lock : look.locks()) forebears.emplace(os::lock_holder(lock).value_or(0), 0);
  return forebears;
}

/// Such as the jobs of another personal pool.
std::set<std::uint32_t> pinned_cpus(const Census& census) {
  constexpr double least_cores = 0.3;
  std::set<std::uint32_t> pinned;
  cpu_set_t ours, theirs;
  if (::sched_getaffinity(0, sizeof ours, &ours) != 0) return pinned;
  for (const auto& [pid, entry] : census.entries()) {
    if (entry.is_ours || entry.cores < least_cores || ::sched_getaffinity(pid, sizeof theirs, &theirs) != 0)
      continue;
    for (std::uint32_t cpu = 0; cpu < CPU_SETSIZE && CPU_COUNT(&theirs) < CPU_COUNT(&ours); ++cpu) {
      if (CPU_ISSET(cpu, &theirs)) pinned.insert(cpu);
    }
  }
  return pinned;
}

}  // namespace

Report Watcher::look(const Look& look, const Reading& reading, const Forebears& forebears, Duration now) {
  const Duration grace{look.grace_ms()};
  const Scene scene{look, table_, forebears, now, std::min(grace, longest_window)};
  Report report;
  protocol::Sighting& sighting = *report.mutable_sighting();
  sighting.set_at(look.at());
  if (last_at_ != 0) sighting.set_covers_ms(std::max<std::int64_t>(look.at() - last_at_, 0));
  last_at_ = look.at();

  Suspects suspects = look_at_cards(scene, reading, sighting);
  count_processes(scene);
  sighting.set_outside_cores(census_.sustained().cores);
  sighting.set_outside_memory_mib(census_.sustained().memory_kib >> 10);
  for (const std::uint32_t cpu : pinned_cpus(census_)) sighting.add_pinned_cpus(cpu);
  add_from_census(grace, suspects);
  for (auto& [pid, suspect] : suspects) name(scene, pid, std::move(suspect), report);
  return report;
}

void Watcher::count_processes(const Scene& scene) {
  // Looks come a little early as often as late.
  if (counted_at_ && scene.now < *counted_at_ + Duration{scene.look.pace_ms()} * 3 / 4) return;
  // To save on counting is not worth keeping jobs off idle cores.
  if (counted_at_ && scene.now < *counted_at_ + rest_ && !census_.is_outdated(table_)) return;
  const auto before = own_cpu();
  census_.count(table_, scene.forebears, scene.now, scene.window,
                neighbours_in(census_, table_, scene.look.neighbours_mark()));
  rest_ = std::chrono::floor<Duration>((own_cpu() - before) * rest_per_work);
  counted_at_ = scene.now;
}

Watcher::Suspects Watcher::look_at_cards(const Scene& scene, const Reading& reading,
                                         protocol::Sighting& sighting) {
  Suspects suspects;
  std::map<std::uint64_t, protocol::RunOnCards> runs;
  for (const Activity& activity : reading.cards()) {
    const auto id = scene.look.card_ids().find(activity.uuid());
    if (id == scene.look.card_ids().end()) continue;
    const CardWatch::Finding finding = cards_[activity.uuid()].look(scene, id->second, activity);
    *sighting.add_cards() = finding.use;
    for (const auto& [run, hold] : finding.runs) *runs[run].add_cards() = hold;
    for (const auto& [pid, hold, streak] : finding.visitors) {
      *suspects[pid].outsider.add_cards() = hold;
      suspects[pid].streaks.push_back(streak);
    }
  }
  for (const auto& [run, holds] : runs) (*sighting.add_runs() = holds).set_run(run);
  return suspects;
}

void Watcher::add_from_census(Duration grace, Suspects& suspects) const {
  std::vector<std::pair<double, pid_t>> by_cores, by_memory;
  for (const auto& [pid, entry] : census_.entries()) {
    if (entry.is_ours || entry.is_neighbours) continue;
    if (entry.on_core.has_lasted(grace)) suspects.try_emplace(pid);
    if (entry.cores >= notable_cores) by_cores.emplace_back(entry.cores, pid);
    if (entry.belongings.memory_kib >= notable_kib) by_memory.emplace_back(entry.belongings.memory_kib, pid);
  }
  for (auto* ranking : {&by_cores, &by_memory}) {
    std::ranges::sort(*ranking, std::greater{});
    ranking->resize(std::min(ranking->size(), most_named));
    for (const auto& [amount, pid] : *ranking) suspects.try_emplace(pid);
  }
}

void Watcher::name(const Scene& scene, pid_t pid, Suspect suspect, Report& report) {
  protocol::Outsider& outsider = suspect.outsider;
  const auto process = table_.find(pid);
  const auto counted = census_.entries().find(pid);
  const bool is_counted = process && !process->is_zombie && counted != census_.entries().end() &&
                          counted->second.process.start_ticks == process->start_ticks;
  if (!is_counted && outsider.cards().empty()) return;  // It has ended since the count.
  if (is_counted) {
    outsider.set_cores(counted->second.cores);
    suspect.streaks.push_back(counted->second.on_core);
  }
  outsider.set_pid(pid);
  for (const Streak& streak : suspect.streaks) {
    const std::int64_t since = scene.look.at() - (scene.now - streak.since()).count();
    if (streak && (outsider.since() == 0 || since < outsider.since())) outsider.set_since(since);
    // In a container the driver knows our own jobs too by pids that we cannot see.
    if (streak.has_lasted(Duration{scene.look.grace_ms()}) && (process || scene.look.runs().empty()))
      outsider.set_is_past_grace(true);
  }
  if (const auto belongings = table_.belongings_of(pid); process && belongings) {
    outsider.set_user(user_name(belongings->user));
    outsider.set_program(process->name);
    outsider.set_memory_mib(belongings->memory_kib >> 10);
    if (outsider.is_past_grace()) {
      for (std::string& word : table_.arguments_of(pid)) outsider.add_arguments(std::move(word));
      if (!os::is_system_account(belongings->user))
        (*report.mutable_overstayers())[pid] = process->start_ticks;
    }
  }
  *report.mutable_sighting()->add_outsiders() = std::move(outsider);
}

const std::string& Watcher::user_name(uid_t user) {
  const auto [entry, is_new] = user_names_.try_emplace(user, std::to_string(user));
  try {
    if (const auto account = is_new ? os::find_account(user) : std::nullopt) entry->second = account->name;
  } catch (const std::exception&) {
    return entry->second;  // The number will do.
  }
  return entry->second;
}

void serve(int socket) {
  // The driver samples loads about once a second, and keeps few samples.
  constexpr Duration shortest_span = 1s, longest_span = 10s;
  Driver driver;
  Watcher watcher{ProcessTable{}};
  const auto send = [&](Report report, const Reading& reading) {
    report.set_pid(::getpid());
    *report.mutable_inventory() = reading.inventory();
    return os::send_frame(socket, report.SerializeAsString());
  };
  if (!send({}, driver.read(shortest_span))) return;

  os::FrameReader orders;
  Duration last{};
  while (const auto frame = orders.receive(socket)) {
    Look look;
    if (!look.ParseFromString(*frame)) return;
    const Reading reading = driver.read(std::clamp(uptime() - last, shortest_span, longest_span));
    if (look.is_last_for_long()) driver.let_go();
    last = uptime();
    if (!send(watcher.look(look, reading, forebears_of(look), last), reading)) return;
  }
}

}  // namespace roost::watch
