#include "controller/audit.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "protocol/phases.h"

namespace roost::controller {
namespace {

constexpr std::uint32_t most_of_a_stretch = 8;

using ads::amount_of;

bool share_a_unit(const protocol::Run& a, const protocol::Run& b) {
  const protocol::Resource* ours = ads::find_resource(a.booked(), "GPUs");
  const protocol::Resource* theirs = ads::find_resource(b.booked(), "GPUs");
  return a.node() == b.node() && ours != nullptr && theirs != nullptr &&
         std::ranges::find_first_of(ours->ids(), theirs->ids()) != ours->ids().end();
}

}  // namespace

void require(bool holds, JobId job, const std::string& breach) {
  if (!holds) throw std::logic_error{"job " + to_string(job) + ' ' + breach};
}

std::string excuse_in(const protocol::Explanation& why) {
  return fmt::format(" ({} '{}' on '{}', behind {}.{})", protocol::Obstacle::Kind_Name(why.obstacle().kind()),
                     why.obstacle().subject(), why.node(), why.rival().set(), why.rival().proc());
}

void simulate_seeds(std::size_t usual_count, const std::function<void(std::uint64_t)>& simulation) {
  for (const std::uint64_t seed : test::seeds(usual_count)) {
    // On a line of its own and at once, so that a crash leaves it too.
    fmt::print(stderr, "ROOST_SEED={}\n", seed);
    EXPECT_NO_THROW(simulation(seed)) << "replay it with ROOST_SEED=" << seed;
  }
}

void Audit::check() {
  read_queue();
  check_processes();
  for (const JobId id : runs_) {
    if (checked_runs_.insert(queue_.at(id).run().state().run()).second) check_start(id);
  }
  check_nothing_idles();
}

void Audit::read_queue() {
  protocol::Request request;
  request.mutable_list_jobs();
  const protocol::Reply reply = pool_.call(request);
  queue_.clear();
  runs_.clear();
  for (const protocol::Stretch& jobs : reply.jobs().stretches()) {
    for (std::uint32_t index = 0; index < std::min(jobs.count(), most_of_a_stretch); ++index) {
      const JobId id{jobs.set(), jobs.first() + index};
      require(facts_.wishes.contains(id.set), id, "was never submitted");
      require(queue_.emplace(id, jobs.record()).second, id, "is in the queue twice");
      if (protocol::has_live_run(jobs.record())) runs_.push_back(id);
    }
  }
  for (const auto& [set, wish] : facts_.wishes) {
    for (std::uint32_t proc = 0; proc < std::min<std::uint32_t>(wish.count, most_of_a_stretch); ++proc) {
      if (!queue_.contains({set, proc})) once_finished_.insert({set, proc});
    }
  }
}

/// Since a job has one booking, this also shows that none runs twice at once.
void Audit::check_processes() const {
  for (const auto& [run, process] : pool_.processes()) {
    if (process.state.stage() == launch::RunState::ENDED) continue;
    // A new controller learns of a head start from the node, and ends it if the job has been cancelled since.
    if (!process.warrant.empty() && (!pool_.is_in_service(process.node) || process.is_told_to_stop)) continue;
    const auto job = queue_.find(process.job);
    require(job != queue_.end() && protocol::has_live_run(job->second) &&
                job->second.run().state().run() == run && job->second.run().node() == process.node,
            process.job, "has a process that nothing is booked for");
  }
}

void Audit::check_start(JobId id) const {
  const Wish wish = wish_of(id);
  const protocol::Run& run = queue_.at(id).run();
  Runs earlier = runs_;
  std::erase_if(earlier,
                [&](JobId other) { return queue_.at(other).run().state().run() >= run.state().run(); });
  const auto cap = cap_in_the_way(id, earlier);
  require(!cap, id, "overbooks " + cap.value_or(""));
  std::optional<std::string> lacking = "a slot that exists";
  for (const Place& place : places()) {
    if (place.node.name() == run.node() && place.slot.id() == run.slot()) lacking = lack(id, place, earlier);
  }
  require(!lacking, id, "started on " + run.node() + " without " + lacking.value_or(""));

  const protocol::Resource* cards = ads::find_resource(run.booked(), "GPUs");
  require(amount_of(run.booked(), "Cpus") >= wish.cpus && amount_of(run.booked(), "Memory") >= wish.memory &&
              (cards == nullptr ? 0 : cards->ids_size()) >= wish.gpus,
          id, "got less than it asked for");
  for (const JobId other : earlier)
    require(!share_a_unit(run, queue_.at(other).run()), id, "got another job's GPU");

  for (int proc = 0; wish.after != 0 && proc < facts_.wishes.at(wish.after).count; ++proc) {
    const JobId needed{wish.after, static_cast<std::uint32_t>(proc)};
    require(once_finished_.contains(needed) && (!wish.needs_success || facts_.succeeded.contains(needed)), id,
            "started though it depends on " + to_string(needed));
  }
}

void Audit::check_nothing_idles() {
  const protocol::SchedulerMemory::Reservation reserved = pool_.accounts().reservation();
  const JobId holder{reserved.set(), reserved.proc()};
  require(holder.set == 0 || reserved.node().empty() || !pool_.is_in_service(reserved.node()) ||
              (is_ready(holder) && could_ever_run(holder)),
          holder, "has a reservation that it cannot use");
  for (const auto& [id, record] : queue_) {
    if (!is_ready(id) || cap_in_the_way(id, runs_)) continue;
    for (const Place& place : places()) {
      if (!pool_.is_in_service(place.node.name()) || lack(id, place, runs_)) continue;
      if (!may_wait_beside(id, place, reserved))
        require(false, id, "waits though it fits on " + place.node.name() + excuse_in(pool_.why(id)));
    }
  }
}

/// The only reasons for which the policy leaves room unused.
bool Audit::may_wait_beside(JobId id, const Place& place,
                            const protocol::SchedulerMemory::Reservation& reserved) const {
  const JobId holder{reserved.set(), reserved.proc()};
  if (id == holder) return false;
  if (reserved.node() == place.node.name() && reserved.slot() == place.slot.id()) return true;
  const auto parts = parts_of(id);
  Runs promised = runs_;
  if (holder.set != 0) promised.push_back(holder);
  if (cap_in_the_way(id, promised)) return true;
  return std::ranges::any_of(queue_, [&](const auto& entry) {
    const JobId other = entry.first;
    if (other == id || !is_ready(other) || !could_ever_run(other)) return false;
    if (wish_of(id).is_nice && !wish_of(other).is_nice && !lack(other, place, {})) return true;
    // What comes free under a cap is saved up for a job that needs more of it.
    return std::ranges::any_of(parts_of(other), [&](const auto& part) {
      double used = 0;
      for (const JobId run : promised)
        used += run != other && parts_of(run).contains(part.first) ? parts_of(run).at(part.first).amount : 0;
      return parts.contains(part.first) && used + part.second.amount > part.second.limit;
    });
  });
}

Wish Audit::wish_of(JobId id) const {
  Wish wish = facts_.wishes.at(id.set);
  for (const protocol::Attribute& edit : queue_.at(id).edits()) {
    if (edit.name() == "RequestCpus") wish.cpus = std::stoi(edit.expression());
  }
  return wish;
}

bool Audit::is_ready(JobId id) const {
  const auto job = queue_.find(id);
  if (job == queue_.end() || job->second.phase() != protocol::WAITING || protocol::has_live_run(job->second))
    return false;
  const SetId after = facts_.wishes.at(id.set).after;
  const auto unfinished = queue_.lower_bound({after, 0});
  return unfinished == queue_.end() || unfinished->first.set != after;
}

bool Audit::could_ever_run(JobId id) const {
  return !cap_in_the_way(id, {}) &&
         std::ranges::any_of(places(), [&](const Place& place) { return !lack(id, place, {}); });
}

std::vector<Audit::Place> Audit::places() const {
  std::vector<Place> all;
  for (const protocol::Node& node : facts_.nodes) {
    for (const protocol::Slot& slot : node.slots()) all.push_back({node, slot});
  }
  return all;
}

std::map<std::string, Audit::Part> Audit::parts_of(JobId id) const {
  const Wish wish = wish_of(id);
  const protocol::Policy& policy = facts_.policy;
  std::map<std::string, Part> parts;
  const auto add = [&](const std::string& name, double amount, auto limit) {
    parts[name] = {amount, static_cast<double>(limit)};
  };
  if (wish.licences > 0) add("the licences", wish.licences, policy.concurrency_limits().at("matlab"));
  if (wish.at_once > 0) add("max_materialize of " + std::to_string(id.set), 1, wish.at_once);
  if (wish.is_in_short_queue) add("its queue", 1, policy.queues(0).caps(0).amount());
  if (const auto share = policy.shares().find(wish.user);
      share != policy.shares().end() && !share->second.caps().empty()) {
    add("the cap of " + wish.user, wish.cpus, share->second.caps(0).amount());
  }
  return parts;
}

std::optional<std::string> Audit::cap_in_the_way(JobId id, const Runs& runs) const {
  auto parts = parts_of(id);
  if (parts.empty()) return std::nullopt;
  for (const JobId other : runs) {
    for (const auto& [name, part] : parts_of(other)) {
      if (parts.contains(name)) parts.at(name).amount += part.amount;
    }
  }
  for (const auto& [name, part] : parts) {
    if (part.amount > part.limit) return name;
  }
  return std::nullopt;
}

std::optional<std::string> Audit::lack(JobId id, const Place& place, const Runs& runs) const {
  const Wish wish = wish_of(id);
  if (wish.needs_tape && place.node.attributes().empty()) return "tape";
  if (wish.is_in_short_queue && (place.node.name() != "n1" || wish.cpus > 3)) return "its queue's leave";

  ads::Resources in_slot = place.slot.resources(), on_node = place.node.resources();
  int siblings = 0;
  for (const JobId other : runs) {
    const protocol::Run& run = queue_.at(other).run();
    if (run.node() != place.node.name()) continue;
    siblings += other.set == id.set ? 1 : 0;
    ads::subtract(on_node, run.booked());
    // A run whose slot is no more counts against the first.
    if ((static_cast<int>(run.slot()) > place.node.slots_size() ? 1 : run.slot()) != place.slot.id())
      continue;
    if (!place.slot.is_partitionable()) return "a free static slot";
    ads::subtract(in_slot, run.booked());
  }
  if (wish.per_machine > 0 && siblings >= wish.per_machine) return "room under max_jobs_per_machine";

  // No job here asks for much of it, but one in a static slot has it all, even under a later layout.
  const std::int64_t disk = place.slot.is_partitionable() ? 1 : amount_of(in_slot, "Disk");
  if (disk > std::min(amount_of(in_slot, "Disk"), amount_of(on_node, "Disk"))) return "Disk";

  const std::int64_t kept_cores =
      wish.gpus == 0 ? facts_.policy.cores_kept_per_gpu() * amount_of(on_node, "GPUs") : 0;
  for (const auto& [name, asked] :
       {std::pair{"Cpus", wish.cpus}, {"Memory", wish.memory}, {"GPUs", wish.gpus}}) {
    const std::int64_t taken = place.slot.is_partitionable() ? asked : amount_of(in_slot, name);
    if (asked > amount_of(in_slot, name) || taken > amount_of(on_node, name)) return name;
    const std::int64_t kept =
        kept_cores * amount_of(place.node.resources(), name) / amount_of(place.node.resources(), "Cpus");
    if (name != std::string{"GPUs"} && taken > amount_of(on_node, name) - kept)
      return std::string{name} + " beyond the GPUs' own";
  }
  const auto& free_cards = ads::find_resource(on_node, "GPUs")->ids();
  const auto& own_cards = ads::find_resource(place.slot.resources(), "GPUs")->ids();
  const auto usable = std::ranges::count_if(
      own_cards, [&](const std::string& card) { return std::ranges::count(free_cards, card) > 0; });
  if (usable < (place.slot.is_partitionable() ? wish.gpus : own_cards.size())) return "the slot's own GPUs";
  return std::nullopt;
}

}  // namespace roost::controller
