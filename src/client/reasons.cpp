#include "client/reasons.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "ads/overflow.h"
#include "client/cards.h"
#include "client/nodes.h"
#include "client/outlook.h"
#include "client/outsiders.h"
#include "client/prospects.h"
#include "model/ids.h"
#include "model/troubles.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::client {
namespace {

using protocol::Cap;
using protocol::Explanation;
using protocol::Obstacle;
using protocol::PoolInfo;

constexpr int most_holders_named = 2;

bool is_in_mib(std::string_view resource) { return resource == "Memory" || resource == "MemoryPerGPU"; }

std::string bare_amount(std::string_view resource, double amount) {
  const auto whole = static_cast<std::int64_t>(amount);
  if (amount == 0) return "none";
  if (is_in_mib(resource)) return text::format_size(whole, text::SizeUnit::mib);
  if (resource == "Disk") return text::format_size(whole, text::SizeUnit::kib);
  if (resource == "Time") return text::format_duration(std::chrono::seconds{whole});
  // A third of a card need not be given to the last digit.
  return fmt::format("{:.15g}", resource == "GPUs" ? std::round(amount * 1000) / 1000 : amount);
}

std::string noun(std::string_view resource) {
  if (resource == "Cpus") return "CPUs";
  if (resource == "Time") return "run time";
  if (resource == "MemoryPerGPU") return "GPU memory";
  return resource == "Memory" || resource == "Disk" ? text::lower(resource) : std::string{resource};
}

/// Exact where a rounded size would read like that which is available.
std::string bare_wanted(const Obstacle& obstacle) {
  const std::string& resource = obstacle.subject();
  std::string rounded = bare_amount(resource, obstacle.wanted());
  if (!is_in_mib(resource) || rounded != bare_amount(resource, obstacle.available())) return rounded;
  return fmt::format("{:.15g}M", obstacle.wanted());
}

std::string wanted(const Obstacle& obstacle) {
  const std::string& resource = obstacle.subject();
  return is_in_mib(resource) ? fmt::format("{} of {}", bare_wanted(obstacle), noun(resource))
                             : named_amount(resource, obstacle.wanted());
}

/// A size is exact where rounding would make it look like enough.
std::string available(const Obstacle& obstacle) {
  const std::string& resource = obstacle.subject();
  std::string rounded = bare_amount(resource, obstacle.available());
  if (rounded != bare_amount(resource, obstacle.wanted())) return rounded;
  const std::string_view unit = is_in_mib(resource)  ? "M"
                                : resource == "Disk" ? "K"
                                : resource == "Time" ? "s"
                                                     : "";
  return fmt::format("{:.15g}{}", obstacle.available(), unit);
}

/// Follows what is available, where that is not the sum over the cards.
std::string_view on_one_card(const Obstacle& obstacle) {
  const bool is_share = obstacle.subject() == "GPUs" && obstacle.wanted() < 1;
  return obstacle.available() > 0 && (is_share || obstacle.subject() == "MemoryPerGPU") ? " on one card" : "";
}

/// Where the obstacle's amounts were counted.
std::string place(const Explanation& why, const PoolInfo& pool) {
  if (const auto outlet = ads::outlet_of_prospect(why.node()))
    return fmt::format("an allocation of {}", *outlet);
  const auto is_divided = [&](const PoolInfo::NodeStatus& status) {
    return status.node().name() == why.node() && status.node().slots_size() > 1;
  };
  const bool is_alone = pool.nodes_size() <= 1;
  if (std::ranges::any_of(pool.nodes(), is_divided))
    return is_alone ? "the closest slot" : fmt::format("the closest slot, on {},", why.node());
  return is_alone ? "the machine" : fmt::format("the closest machine, {},", why.node());
}

std::string owned_job(std::string_view owner, JobId job) {
  return fmt::format("{}{}job {}", owner, owner.empty() ? "" : "'s ", to_string(job));
}

std::string rival(const Explanation& why) {
  return owned_job(why.rival().owner(), {why.rival().set(), why.rival().proc()});
}

/// "the concurrency limit matlab is 3"
std::string cap_phrase(const Cap& cap) {
  const std::string most = named_amount(cap.resource(), cap.limit());
  switch (cap.kind()) {
    case Cap::SET: return fmt::format("its set may run {} at once", most);
    case Cap::USER: return fmt::format("{} may have {} in use at once", cap.name(), most);
    case Cap::GROUP: return fmt::format("the group {} may have {} in use at once", cap.name(), most);
    case Cap::QUEUE: return fmt::format("the queue {} may have {} in use at once", cap.name(), most);
    case Cap::USER_IN_QUEUE: return fmt::format("the queue {} allows each user {} at once", cap.name(), most);
    case Cap::SLOTLESS:
      return fmt::format("MAX_LOCAL_JOBS allows {}{} at once", cap.name().empty() ? "" : "each user ", most);
    case Cap::LEARNING:
      return fmt::format("with request_memory = auto, a new program runs {} at a time", most);
    default: return fmt::format("the concurrency limit {} is {:.15g}", cap.name(), cap.limit());
  }
}

std::string cap_obstacle(const Explanation& why) {
  const Obstacle& obstacle = why.obstacle();
  const Cap& cap = obstacle.cap();
  std::string phrase = cap_phrase(cap);
  if (cap.resource() != "Jobs" && (why.never() || obstacle.wanted() != 1))
    phrase = fmt::format("{}, of which it needs {}", phrase, bare_amount(cap.resource(), obstacle.wanted()));
  return why.has_rival() ? fmt::format("{}, with {} ahead of it", phrase, rival(why)) : phrase;
}

std::string dependency_phrase(const Obstacle& obstacle) {
  const std::string& jobs = obstacle.subject();
  const bool is_set = jobs.find('.') == std::string::npos;
  const char* verb = obstacle.available() > 0 ? "start" : "finish";
  if (!is_set && jobs.find('-') == std::string::npos)
    return fmt::format("job {} has to {} first", jobs, verb);
  return fmt::format("{} {} to {} first, with {} to go", is_set ? "set " + jobs : "jobs " + jobs,
                     is_set ? "has" : "have", verb, named_amount("Jobs", obstacle.wanted()));
}

/// "alice's python (pid 4242) uses 5.9 CPUs"
std::string outsiders_phrase(const Explanation& why, const PoolInfo& pool, int most_named) {
  std::vector<std::string> parts;
  for (const protocol::Outsider& outsider : why.outsiders()) {
    if (std::ssize(parts) == most_named) break;
    const std::string use = outsider_use(outsider, why.obstacle().subject(), node_named(pool, why.node()));
    parts.push_back(fmt::format("{} uses {}", outsider_name(outsider), use.empty() ? "some" : use));
  }
  if (parts.empty()) return "other processes use the rest";
  if (const int others = why.outsiders_size() - most_named; others > 0)
    parts.push_back(fmt::format("and there {} {} more", others == 1 ? "is" : "are", others));
  return text::join(parts, ", ");
}

/// "only 1 card meets Capability >= 8"
std::string unfit_cards(const Obstacle& obstacle) {
  const auto fit = static_cast<std::size_t>(obstacle.available());
  std::string cards = fit == 0 ? "no card" : "only " + text::counted(fit, "card");
  const std::string& demand = obstacle.subject();
  if (demand.empty()) return cards;
  if (const auto mib = memory_demanded(demand))
    return fmt::format("{} with {} of memory", cards, text::exact_size(*mib, text::SizeUnit::mib));
  const auto command = command_behind(demand);
  return fmt::format("{} that {} {}", cards, fit > 1 ? "meet" : "meets",
                     command ? fmt::format("its {}", *command) : demand);
}

std::string in_brackets(std::string_view remark) {
  return remark.empty() ? "" : fmt::format(" ({})", remark);
}

/// A card has a little less memory than its name says, which a rounded size hides.
std::string largest_card(const Obstacle& obstacle, const protocol::Node& node) {
  std::int64_t mib = 0;
  for (const protocol::Card& card : node.cards()) mib = std::max(mib, card.memory_mib());
  if (mib == 0 || obstacle.available() > 0 || !obstacle.subject().starts_with("GlobalMemoryMb >")) return "";
  return "the largest has " + text::exact_size(mib, text::SizeUnit::mib);
}

/// "it needs 4 nodes at once, and only 1 has room for it"
std::string gang_phrase(const Explanation& why) {
  const Obstacle& obstacle = why.obstacle();
  const auto found = static_cast<std::size_t>(obstacle.available());
  const std::string some = found == 0 ? "none" : fmt::format("only {}", found);
  const std::string needs = fmt::format("it needs {:.15g} {} at once", obstacle.wanted(), obstacle.subject());
  if (const auto outlet = ads::outlet_of_prospect(why.node()))
    return fmt::format("{}, and an allocation of {} has {}", needs, *outlet, some);
  const Obstacle* outside = outside_obstacle(why);
  const std::string cause =
      outside == nullptr ? ""
                         : fmt::format(", as processes outside the queue use {}", noun(outside->subject()));
  if (obstacle.subject() != "nodes")
    return fmt::format("{}, and {} room for {}{}", needs, why.never() ? "even the idle pool has" : "there is",
                       some, cause);
  if (why.never()) return fmt::format("{}, and the pool has {} that would do", needs, some);
  return fmt::format("{}, and {} {} room for it{}", needs, some, found > 1 ? "have" : "has", cause);
}

/// For a job that only a node which takes no jobs would do for.
std::string needed_node(const Explanation& why, std::string_view state) {
  return fmt::format("it needs a machine that is {}, such as {}", state, why.node());
}

std::string absence(const Explanation& why) {
  const Obstacle& obstacle = why.obstacle();
  if (obstacle.wanted() != 0) {
    return fmt::format("{} has not reported since the pool was restored, and may be running it",
                       obstacle.subject());
  }
  return fmt::format("it needs a machine that is out of contact, such as {}", obstacle.subject());
}

std::string raw_phrase(const Explanation& why, const PoolInfo& pool) {
  const Obstacle& obstacle = why.obstacle();
  const std::string& subject = obstacle.subject();
  const bool is_of_one_node = pool.nodes_size() > 1 && !why.node().empty();
  switch (obstacle.kind()) {
    case Obstacle::RESERVED:
      return fmt::format("it would fit, but might delay {}, for which the room is reserved", rival(why));
    case Obstacle::WANTED_BY_OTHERS:
      return fmt::format("it is a nice job, and other jobs are waiting for {}", noun(subject));
    case Obstacle::JOBS_PER_MACHINE:
      return fmt::format("its set may run {} on a machine", named_amount("Jobs", obstacle.available()));
    case Obstacle::KEPT_FOR_GPUS:
      return fmt::format("it needs {}, and {} has {} for jobs without a GPU, by CORES_KEPT_PER_GPU",
                         wanted(obstacle), place(why, pool), available(obstacle));
    case Obstacle::IN_USE:
      return fmt::format("it needs {}, and {} has {} free{}", wanted(obstacle), place(why, pool),
                         available(obstacle), on_one_card(obstacle));
    case Obstacle::BEING_LEFT: return "the processes of a job that has ended are still on its GPU";
    case Obstacle::OUTSIDE_USE:
      return fmt::format("it needs {}, and {} has {} free{} while, outside the queue, {}", wanted(obstacle),
                         place(why, pool), available(obstacle), on_one_card(obstacle),
                         outsiders_phrase(why, pool, most_holders_named));
    case Obstacle::GPU_TROUBLE:
      return fmt::format("{} starts no GPU job for now: {}", place(why, pool), subject);
    case Obstacle::UNFIT_CARDS:
      return fmt::format("it needs {}, and {} has {}{}",
                         named_amount("GPUs", std::max(obstacle.wanted(), 1.0)), place(why, pool),
                         unfit_cards(obstacle),
                         in_brackets(largest_card(obstacle, node_named(pool, why.node()))));
    case Obstacle::START: return fmt::format("{} turns it down, by its START setting", place(why, pool));
    case Obstacle::REQUIREMENTS:
      return fmt::format("{} does not meet its requirement {}", place(why, pool), subject);
    case Obstacle::TOO_LITTLE:
      if (subject == "Cpus" && obstacle.available() == 0 && pool.nodes_size() == 1 &&
          why.node() == pool.host())
        return "NUM_CPUS = 0 keeps jobs off the machine, and no node has joined";
      return fmt::format("it asks for {}, and {} has {}{}", wanted(obstacle), place(why, pool),
                         available(obstacle), on_one_card(obstacle));
    case Obstacle::NO_AMOUNT: return fmt::format("its Request{} is not an amount", subject);
    case Obstacle::OUTSIDE_QUEUE: return fmt::format("its queue, {}, has no machine", subject);
    case Obstacle::CAP: return cap_obstacle(why);
    case Obstacle::QUEUE_LIMIT:
      return fmt::format("it asks for {}, and its queue allows a job {}", wanted(obstacle),
                         available(obstacle));
    case Obstacle::NO_SUCH_QUEUE: return fmt::format("there is no queue {}", subject);
    case Obstacle::DEFERRED: return "its deferral_time has not come";
    case Obstacle::NO_NODES:
      return std::string{pool.is_shared() ? keeper_is_away : "the pool has no machine"};
    case Obstacle::DEPENDENCY: return dependency_phrase(obstacle);
    case Obstacle::EARLIER_RUN: return "its last run is still being stopped";
    case Obstacle::DRAINING:
      if (is_of_one_node) return needed_node(why, "drained") + in_brackets(subject);
      return fmt::format("{} is drained{}",
                         pool.nodes_size() > 1 ? "every machine that could run it" : "the machine",
                         in_brackets(subject));
    case Obstacle::TROUBLE:
      if (why.never()) return "it has failed to start on every machine that would do";
      return is_of_one_node ? needed_node(why, "set aside") + in_brackets(subject) : subject;
    case Obstacle::GANG: return gang_phrase(why);
    case Obstacle::NODE_AWAY: return absence(why);
    case Obstacle::OUT_OF_TIME:
      if (obstacle.wanted() == 0) return fmt::format("the time of the allocation {} is up", why.node());
      return fmt::format("it needs {}, and {} has {} left for a job", wanted(obstacle), place(why, pool),
                         available(obstacle));
    case Obstacle::ALLOCATION:
      return fmt::format("it needs an allocation of {}, and {}", subject,
                         next_allocation_phrase(subject, why, pool));
    default: return "";
  }
}

/// " while alice's job 11.0 and 2 more hold 6"
std::string holders_phrase(const Explanation& why) {
  if (why.holders().empty() || why.never()) return "";
  const Obstacle& obstacle = why.obstacle();
  const bool is_gang = obstacle.kind() == Obstacle::GANG;
  const std::string resource = obstacle.kind() == Obstacle::CAP ? obstacle.cap().resource()
                               : is_gang || obstacle.kind() == Obstacle::JOBS_PER_MACHINE
                                   ? "Jobs"
                                   : obstacle.subject();
  const auto verb = [&](bool is_one, double amount) -> std::string {
    if (resource == "Jobs") return is_one ? "is running" : "are running";
    return fmt::format("{} {}", is_one ? "holds" : "hold", bare_amount(resource, amount));
  };
  std::vector<std::string> parts;
  double rest = 0;
  for (const Explanation::Holder& holder : why.holders()) {
    if (parts.size() == most_holders_named) {
      rest += holder.amount();
      continue;
    }
    const std::string more = holder.jobs() > 1 ? fmt::format(" and {} more", holder.jobs() - 1) : "";
    parts.push_back(fmt::format("{}{} {}", owned_job(holder.owner(), {holder.set(), holder.proc()}), more,
                                verb(more.empty(), holder.amount())));
  }
  if (const int others = why.holders_size() - most_holders_named; others > 0)
    parts.push_back(fmt::format("jobs of {} {}", text::counted(others, "other user"), verb(false, rest)));
  const bool follows_limit = obstacle.kind() == Obstacle::CAP && !why.has_rival();
  return ((resource == "Jobs" && !is_gang) || obstacle.kind() == Obstacle::OUTSIDE_USE ? ", and "
          : follows_limit                                                              ? ", of which "
                                                                                       : " while ") +
         text::join(parts, ", ");
}

}  // namespace

std::string named_amount(std::string_view resource, double amount) {
  const auto count = static_cast<std::size_t>(amount);
  if (resource == "Cpus") return fmt::format("{:.15g} CPU{}", amount, amount == 1 ? "" : "s");
  if (resource == "GPUs" && amount != std::floor(amount))
    return bare_amount(resource, amount) + (amount < 1 ? " of a GPU" : " GPUs");
  if (resource == "GPUs") return text::counted(count, "GPU");
  if (resource == "Jobs") return text::counted(count, "job");
  return fmt::format("{} of {}", bare_amount(resource, amount), noun(resource));
}

std::string obstacle_phrase(const Explanation& why, const PoolInfo& pool) {
  return text::printable(raw_phrase(why, pool));
}

std::string brief_reason(const Explanation& why, const PoolInfo& pool) {
  if (why.never()) return "can never start: " + obstacle_phrase(why, pool);
  const Obstacle& obstacle = why.obstacle();
  switch (obstacle.kind()) {
    case Obstacle::IN_USE:
      return text::printable(fmt::format("needs {}, {} free{}{}", wanted(obstacle), available(obstacle),
                                         on_one_card(obstacle),
                                         why.has_reservation() ? "; has the reservation" : ""));
    case Obstacle::OUTSIDE_USE:
      return text::printable(
          fmt::format("needs {}; outside the queue, {}", wanted(obstacle), outsiders_phrase(why, pool, 1)));
    case Obstacle::GPU_TROUBLE: return text::printable("GPU starts are paused: " + obstacle.subject());
    case Obstacle::GANG:
      return text::printable(fmt::format("needs {:.15g} {}, {} free{}", obstacle.wanted(), obstacle.subject(),
                                         available(obstacle),
                                         why.has_reservation() ? "; has the reservation" : ""));
    case Obstacle::RESERVED: return text::printable("the free room is reserved for " + rival(why));
    case Obstacle::DEFERRED:
      return fmt::format("its start time is {} away",
                         text::format_duration(std::chrono::ceil<std::chrono::seconds>(
                             from_millis(why.expected_start()) - time_in(pool))));
    default: return obstacle_phrase(why, pool);
  }
}

std::string reason_sentence(const Explanation& why, const PoolInfo& pool, Time now) {
  const std::string job = "Job " + to_string({why.set(), why.proc()});
  if (why.obstacle().kind() == Obstacle::NONE) return job + " is about to start.";
  if (why.never())
    return fmt::format("{} can never start as things stand: {}.", job, obstacle_phrase(why, pool));
  return text::printable(fmt::format("{} is waiting: {}{}; {}.", job, raw_phrase(why, pool),
                                     holders_phrase(why), outlook(why, now)));
}

std::string tally_phrase(const Explanation::Tally& tally) {
  const Obstacle& obstacle = tally.obstacle();
  const std::string& subject = obstacle.subject();
  const auto lack = [&](std::string_view what) {
    return fmt::format("{}: the job needs {}, and {} {}", what, bare_wanted(obstacle),
                       tally.nodes() > 1 ? "the best has" : "can have", available(obstacle));
  };
  const auto phrase = [&]() -> std::string {
    switch (obstacle.kind()) {
      case Obstacle::RESERVED: return "reserved for a job that is ahead";
      case Obstacle::WANTED_BY_OTHERS: return noun(subject) + " wanted by jobs that are not nice";
      case Obstacle::JOBS_PER_MACHINE: return "at the set's max_jobs_per_machine";
      case Obstacle::KEPT_FOR_GPUS: return lack(noun(subject) + " kept for idle GPUs");
      case Obstacle::IN_USE: return lack("not enough free " + noun(subject));
      case Obstacle::BEING_LEFT: return "an ended job's processes are still on the GPU";
      case Obstacle::OUTSIDE_USE: return lack(noun(subject) + " in use outside the queue");
      case Obstacle::GPU_TROUBLE: return "GPU starts are paused: " + subject;
      case Obstacle::UNFIT_CARDS: return unfit_cards(obstacle);
      case Obstacle::START: return "START turns the job down";
      case Obstacle::REQUIREMENTS: return "not true: " + subject;
      case Obstacle::TOO_LITTLE: return lack(fmt::format("not enough {} even when idle", noun(subject)));
      case Obstacle::OUTSIDE_QUEUE: return "not in the queue " + subject;
      case Obstacle::DRAINING: return "drained" + in_brackets(subject);
      case Obstacle::TROUBLE: return subject;
      case Obstacle::GANG:
        if (subject == "nodes") return "room for the job";
        return fmt::format("room for {} of its {} slots", available(obstacle), bare_wanted(obstacle));
      case Obstacle::OUT_OF_TIME:
        return obstacle.wanted() == 0 ? "its time is up" : lack("not enough time left");
      case Obstacle::NODE_AWAY:
        return obstacle.wanted() == 0 ? "out of contact" : "awaited since the pool was restored";
      default: return fmt::format("Request{} is not an amount there", subject);
    }
  };
  return text::printable(phrase());
}

}  // namespace roost::client
