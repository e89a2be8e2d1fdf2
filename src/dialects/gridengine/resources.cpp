#include "dialects/gridengine/resources.h"

#include <sys/resource.h>

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "client/nodes.h"
#include "dialects/gridengine/attributes.h"
#include "dialects/gridengine/places.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

using Use = Complex::Use;

constexpr std::int64_t infinity = std::numeric_limits<std::int64_t>::max();
/// No machine comes near it, and a product of it with the slots still fits.
constexpr std::int64_t largest_amount = std::int64_t{1} << 38;
/// From a warning signal to SIGKILL, as in a default queue.
constexpr std::int64_t notice_seconds = 60;

/// A job that was started and did not end by itself would run a second time.
constexpr std::string_view would_run_again =
    R"(SgeReruns =?= "n" && JobStatus == 1 && LastJobStatus =?= 2 && NumJobStarts > (NumJobCompletions ?: 0))";

struct Wish {
  std::string name, value;
  /// Null for a property or attribute of the nodes.
  const Complex* complex;
};

/// Each resource once, with its last value.
std::vector<Wish> read_wishes(std::string_view list, const std::vector<Complex>& known) {
  std::vector<Wish> wishes;
  for (const std::string_view item : text::split(list, ",")) {
    const auto [name, value] = split_pair(item);
    const auto complex = std::ranges::find_if(known, [name = name](const Complex& each) {
      return text::equal_ignoring_case(each.name, name) || each.shortcut == name;
    });
    const Wish wish{complex == known.end() ? std::string{name} : complex->name,
                    std::string{value.value_or("TRUE")}, complex == known.end() ? nullptr : &*complex};
    const auto same = std::ranges::find(wishes, wish.name, &Wish::name);
    if (same != wishes.end()) {
      *same = wish;
    } else if (!wish.value.empty()) {
      wishes.push_back(wish);
    }
  }
  std::erase_if(wishes, [](const Wish& wish) { return wish.value.empty(); });
  return wishes;
}

std::int64_t amount_of(const Wish& wish) {
  const std::string_view type = wish.complex->type;
  const std::optional<bool> truth = parse_bool(wish.value);
  const std::optional<std::int64_t> amount =
      type == "MEMORY" ? parse_memory(wish.value)
      : type == "TIME" ? parse_time(wish.value)
      : truth          ? std::int64_t{*truth}
                       : std::optional<std::int64_t>{text::to_number<std::int32_t>(wish.value)};
  if (amount.value_or(-1) >= 0) return *amount;
  throw Denial{fmt::format("attribute \"{}\" is not {} value", wish.name,
                           type == "MEMORY" ? "a memory"
                           : type == "TIME" ? "a time"
                                            : "an integer")};
}

std::int64_t in_units(std::int64_t bytes, int bits) {
  return std::min((bytes >> bits) + ((bytes & ((1 << bits) - 1)) != 0 ? 1 : 0), largest_amount);
}

std::int64_t most_on_a_node(const protocol::PoolInfo& pool, std::string_view resource) {
  std::int64_t most = 0;
  for (const auto& status : pool.nodes())
    most = std::max(most, ads::amount_of(status.node().resources(), resource));
  return most;
}

/// Absent for a wish that is not about the kind of node.
std::optional<std::string> clause_for(const Wish& wish, const protocol::PoolInfo& pool) {
  if (wish.complex == nullptr) {
    if (auto clause = attribute_clause(wish.name, wish.value, pool)) return clause;
    const bool is_torques = wish.name == "nodes" || wish.name == "walltime" || wish.name == "select";
    throw Denial{fmt::format(
        "unknown resource \"{}\"{}", text::printable(wish.name),
        is_torques ? ", which is Torque's. This is Grid Engine's command, as SGE_ROOT is set" : "")};
  }
  switch (wish.complex->use) {
    case Use::host:
      if (auto clause = host_clause(wish.value, pool)) return clause;
      throw Denial{fmt::format("can't resolve hostname \"{}\"", text::printable(wish.value))};
    case Use::architecture: return architecture_clause(wish.value, pool);
    case Use::total_memory: return fmt::format("TARGET.TotalMemory >= {}", in_units(amount_of(wish), 20));
    case Use::processors: return fmt::format("TARGET.TotalCpus >= {}", amount_of(wish));
    default: return std::nullopt;
  }
}

class Booker {
 public:
  Booker(Options& options, const protocol::PoolInfo& pool, std::int64_t slots)
      : options_{options}, pool_{pool}, known_{complexes(pool)}, queues_{options.label(label::hard_queues)} {
    booking_.slots = slots;
    for (const Wish& wish : wishes(label::hard_resources)) require(wish);
    count_slots();
    multiply_by_slots();
    settle_ending();
    choose_queue();
    for (const Wish& wish : wishes(label::soft_resources)) prefer(wish);
    booking_.attributes["Rank"] = preferences_.empty() ? "undefined" : text::join(preferences_, " + ");
  }

  Booking take() { return std::move(booking_); }

 private:
  std::vector<Wish> wishes(const char* attribute) {
    std::vector<Wish> all = read_wishes(options_.label(attribute), known_);
    std::vector<std::string> pairs;
    pairs.reserve(all.size());
    for (const Wish& wish : all) pairs.push_back(wish.name + '=' + wish.value);
    if (options_.settings.labels.contains(attribute))
      options_.settings.labels[attribute] = text::join(pairs, ",");
    return all;
  }

  void require(const Wish& wish) {
    posix::Needs& needs = booking_.needs;
    if (auto clause = clause_for(wish, pool_)) return needs.conditions.push_back(std::move(*clause));
    const Use use = wish.complex->use;
    if (use == Use::queue) return void(queues_ = queues_.empty() ? wish.value : queues_);
    if (use == Use::nothing)
      return void(options_.warnings.insert(fmt::format("-l {} has no effect", wish.name)));
    const std::int64_t amount = amount_of(wish);
    const auto lower = [&](std::int64_t& least, std::int64_t next) { least = std::min(least, next); };
    if (use == Use::process_limit) return limit_processes(wish.name, amount);
    if (use == Use::overflow) return void(needs.may_overflow = amount != 0);
    if (amount == infinity || (amount == 0 && use != Use::gpus)) return;
    switch (use) {
      case Use::memory_limit: limit_mib_ = std::max(limit_mib_, in_units(amount, 20)); break;
      case Use::memory: wanted_mib_ = std::max(wanted_mib_, in_units(amount, 20)); break;
      case Use::disk: needs.disk_kib = in_units(amount, 10); break;
      case Use::time_limit: lower(wish.name == "h_rt" ? hard_seconds_ : soft_seconds_, amount); break;
      case Use::gpus: needs.gpus = amount; break;
      case Use::slots: needs.cpus = booking_.slots = amount; break;
      case Use::exclusive: is_exclusive_ = true; break;
      default: needs.others[wish.name] = amount;
    }
  }

  void limit_processes(std::string_view name, std::int64_t amount) {
    const int resource = name.ends_with("_cpu")     ? RLIMIT_CPU
                         : name.ends_with("_stack") ? RLIMIT_STACK
                         : name.ends_with("_core")  ? RLIMIT_CORE
                                                    : RLIMIT_FSIZE;
    booking_.process_limits.push_back(
        {resource, name.starts_with('h'), amount == infinity ? RLIM_INFINITY : static_cast<rlim_t>(amount)});
  }

  void prefer(const Wish& wish) {
    std::optional<std::string> clause = clause_for(wish, pool_);
    if (clause) return add_preference(*clause);
    options_.warnings.insert(
        fmt::format("-soft -l {} has no effect: only a kind of node can be preferred", wish.name));
  }

  void add_preference(const std::string& clause) {
    if (!clause.empty()) preferences_.push_back(fmt::format("(({}) =?= true ? 1 : 0)", clause));
  }

  /// How many slots could start now: on one node, or on all of them.
  std::int64_t free_slots(bool spans_nodes) const {
    std::int64_t slots = 0;
    for (const auto& status : pool_.nodes()) {
      if (!client::takes_jobs(status)) continue;
      const ads::Resources free = ads::free_resources(status);
      std::int64_t here = ads::amount_of(free, "Cpus") - ads::amount_of(status.outside(), "Cpus");
      if (const std::int64_t each = std::max(limit_mib_, wanted_mib_); each > 0)
        here = std::min(here, ads::amount_of(free, "Memory") / each);
      slots = spans_nodes ? slots + std::max<std::int64_t>(here, 0) : std::max(slots, here);
    }
    return slots;
  }

  void count_slots() {
    const std::string name = options_.label(label::parallel_environment);
    if (name.empty()) return;
    const ParallelEnvironment* environment = find_parallel_environment(name);
    if (environment == nullptr) {
      options_.warnings.insert(
          fmt::format("-pe {}: there is no such parallel environment, so it is taken for smp", name));
    }
    const bool spans_nodes = environment != nullptr && environment->spans_nodes;
    const std::int64_t free = free_slots(spans_nodes);
    std::int64_t fewest = infinity, most_now = 0;
    for (const auto& [first, last, step] : parse_slot_ranges(options_.label(label::slot_range))) {
      fewest = std::min<std::int64_t>(fewest, first);
      if (first <= free)
        most_now = std::max(most_now, first + (std::min<std::int64_t>(last, free) - first) / step * step);
    }
    booking_.needs.cpus = booking_.slots = most_now > 0 ? most_now : fewest;
    if (spans_nodes) posix::spread_cores(booking_.needs, booking_.slots, pool_);
  }

  void multiply_by_slots() {
    posix::Needs& needs = booking_.needs;
    const std::int64_t slots = std::min<std::int64_t>(needs.cpus.value_or(booking_.slots), 1 << 24);
    for (auto& [name, amount] : needs.others) amount *= slots;
    for (auto& [resource, is_hard, amount] : booking_.process_limits) {
      if (resource == RLIMIT_CPU && amount < largest_amount) amount *= static_cast<std::uint64_t>(slots);
    }
    // Many sites do not multiply mem_free by the slots, so a request that would work there still must.
    const std::int64_t wanted =
        std::min(wanted_mib_ * slots, std::max(most_on_a_node(pool_, "Memory"), wanted_mib_));
    if (wanted > 0 || limit_mib_ > 0) needs.memory_mib = std::max(wanted, limit_mib_ * slots);
    if (needs.memory_mib) booking_.attributes["MemoryIsOnlyBooked"] = limit_mib_ > 0 ? "undefined" : "true";
    if (is_exclusive_) book_whole_node(slots);
  }

  /// One of the smallest that will do.
  void book_whole_node(std::int64_t slots) {
    std::int64_t cores = infinity;
    for (const auto& status : pool_.nodes()) {
      if (const std::int64_t all = ads::amount_of(status.node().resources(), "Cpus"); all >= slots)
        cores = std::min(cores, all);
    }
    booking_.needs.cpus = cores == infinity ? slots : cores;
    booking_.needs.conditions.emplace_back("TARGET.TotalCpus == RequestCpus");
  }

  void settle_ending() {
    const bool notifies = options_.is_on(label::notifies), has_soft_limit = soft_seconds_ < hard_seconds_;
    if (const std::int64_t seconds = std::min(soft_seconds_, hard_seconds_); seconds != infinity)
      booking_.needs.time = std::chrono::seconds{std::min(seconds, largest_amount)};
    auto& attributes = booking_.attributes;
    attributes["RemoveKillSig"] = notifies ? R"("SIGUSR2")" : R"("SIGKILL")";
    attributes["KillSig"] = has_soft_limit ? R"("SIGUSR1")" : attributes["RemoveKillSig"];
    attributes["JobMaxVacateTime"] = std::to_string(
        has_soft_limit ? std::min(hard_seconds_ - soft_seconds_, notice_seconds) : notice_seconds);
    const bool runs_once = options_.label(label::reruns) == "n";
    attributes["PeriodicRemove"] = runs_once ? would_run_again : "undefined";
    if (runs_once) booking_.needs.conditions.push_back(fmt::format("!({})", would_run_again));
  }

  void choose_queue() {
    const auto choose = [&](const std::string& list) {
      return gridengine::choose_queue(list, booking_.needs, pool_);
    };
    const QueueChoice hard = choose(queues_), master = choose(options_.label(label::master_queues)),
                      soft = choose(options_.label(label::soft_queues));
    booking_.queue = hard.queue ? hard.queue : master.queue ? master.queue : soft.queue;
    if (!hard.clause.empty()) booking_.needs.conditions.push_back(hard.clause);
    add_preference(soft.clause);
    if (master.clause.empty()) return;
    if (booking_.needs.nodes.value_or(1) == 1) return booking_.needs.conditions.push_back(master.clause);
    add_preference(master.clause);
    options_.warnings.insert("-masterq only makes a job of several nodes prefer its hosts");
  }

  Options& options_;
  const protocol::PoolInfo& pool_;
  const std::vector<Complex> known_;
  std::string queues_;
  Booking booking_;
  std::vector<std::string> preferences_;
  /// For each slot.
  std::int64_t limit_mib_ = 0, wanted_mib_ = 0;
  std::int64_t hard_seconds_ = infinity, soft_seconds_ = infinity;
  bool is_exclusive_ = false;
};

}  // namespace

Booking book(Options& options, const protocol::PoolInfo& pool, std::int64_t slots) {
  return Booker{options, pool, slots}.take();
}

std::map<std::string, std::string> unbook(std::string_view resources, const protocol::PoolInfo& pool) {
  const std::vector<Complex> known = complexes(pool);
  std::map<std::string, std::string> edits;
  for (const Wish& wish : read_wishes(resources, known)) {
    switch (wish.complex == nullptr ? Use::nothing : wish.complex->use) {
      case Use::memory:
      case Use::memory_limit: edits.insert({{"RequestMemory", "128"}, {"MemoryIsOnlyBooked", "true"}}); break;
      case Use::disk: edits["RequestDisk"] = "1024"; break;
      case Use::time_limit: edits["AllowedExecuteDuration"] = "undefined"; break;
      case Use::gpus: edits["RequestGPUs"] = "0"; break;
      case Use::slots:
      case Use::exclusive: edits["RequestCpus"] = "1"; break;
      case Use::overflow: edits["WantOverflow"] = "false"; break;
      case Use::own: edits["Request" + wish.name] = "0"; break;
      default: break;
    }
  }
  return edits;
}

}  // namespace roost::gridengine
