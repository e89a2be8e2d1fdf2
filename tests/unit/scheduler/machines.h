#pragma once

#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <ostream>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "ads/slot_ads.h"
#include "model/ids.h"
#include "protocol/policy.pb.h"

// Pools and dice for the tests of the scheduler and of the controller.
namespace roost::test {

inline protocol::Resource resource(const std::string& name, std::int64_t amount) {
  protocol::Resource made;
  made.set_name(name);
  made.set_amount(amount);
  return made;
}

/// With one partitionable slot.
inline protocol::Node node(const std::string& name, int cpus, int gpus = 0, int memory = 8192) {
  protocol::Node made;
  made.set_name(name);
  made.set_arch("X86_64");
  made.set_scratch_root("/scratch");
  made.set_vacate_ms(10'000);
  *made.add_resources() = resource("Cpus", cpus);
  *made.add_resources() = resource("Memory", memory);
  *made.add_resources() = resource("Disk", 1'000'000);
  protocol::Resource& cards = *made.add_resources() = resource("GPUs", gpus);
  for (int card = 0; card < gpus; ++card) cards.add_ids("card" + std::to_string(card));
  *made.add_slots() = ads::whole_slot(made);
  return made;
}

/// Cuts the node into equal static slots.
inline protocol::Node in_slots(protocol::Node whole, int count) {
  whole.clear_slots();
  for (int index = 0; index < count; ++index) {
    protocol::Slot& slot = *whole.add_slots();
    slot.set_id(index + 1);
    for (const protocol::Resource& all : whole.resources()) {
      const auto first = static_cast<int>(all.amount() * index / count);
      const auto end = static_cast<int>(all.amount() * (index + 1) / count);
      protocol::Resource& part = *slot.add_resources() = resource(all.name(), end - first);
      for (int unit = first; unit < std::min(end, all.ids_size()); ++unit) part.add_ids(all.ids(unit));
    }
  }
  return whole;
}

/// For a node or a slot.
template <typename Described>
Described with(Described described, const std::string& name, const std::string& expression) {
  protocol::Attribute& attribute = *described.add_attributes();
  attribute.set_name(name);
  attribute.set_expression(expression);
  return described;
}

/// Gives the same numbers with every standard library, which the standard's distributions do not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_{seed} {}

  int between(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }
  bool one_in(int chances) { return between(1, chances) == 1; }
  template <typename Item>
  Item pick(const std::vector<Item>& items) {
    return items.at(random_() % items.size());
  }

 private:
  std::mt19937_64 random_;
};

/// Just ROOST_SEED, if that is set; otherwise the first ROOST_SEEDS, or the usual number.
inline std::vector<std::uint64_t> seeds(std::size_t usual) {
  if (const char* seed = std::getenv("ROOST_SEED")) return {std::stoull(seed)};
  const char* count = std::getenv("ROOST_SEEDS");
  std::vector<std::uint64_t> all(count == nullptr ? usual : std::stoull(count));
  std::iota(all.begin(), all.end(), 1);
  return all;
}

/// Some have GPUs, static slots or the attribute HasTape.
inline std::vector<protocol::Node> random_nodes(Dice& dice, int count) {
  std::vector<protocol::Node> nodes;
  for (int number = 1; number <= count; ++number) {
    const int cpus = dice.pick<int>({2, 4, 4, 8});
    const int gpus = dice.pick<int>({0, 0, 1, 2});
    protocol::Node made = node("n" + std::to_string(number), cpus, gpus, dice.pick<int>({4096, 8192}));
    if (dice.one_in(4)) made = in_slots(made, 2);
    nodes.push_back(dice.one_in(2) ? with(made, "HasTape", "true") : made);
  }
  return nodes;
}

/// It has the concurrency limit `matlab` and the queue `short`, and may cap the user ben.
inline protocol::Policy random_policy(Dice& dice) {
  protocol::Policy policy;
  policy.set_max_slotless_jobs(2);
  policy.set_cores_kept_per_gpu(dice.one_in(3) ? 1 : 0);
  (*policy.mutable_concurrency_limits())["matlab"] = dice.between(1, 4);
  (*policy.mutable_shares())["ada"].set_weight(dice.between(1, 3));
  if (dice.one_in(2)) *(*policy.mutable_shares())["ben"].add_caps() = resource("Cpus", dice.between(2, 6));
  protocol::Queue& queue = *policy.add_queues();
  queue.set_name("short");
  queue.add_nodes("n1");
  *queue.add_job_limits() = resource("Cpus", 3);
  *queue.add_caps() = resource("Jobs", dice.between(1, 3));
  return policy;
}

}  // namespace roost::test

namespace roost {

inline void PrintTo(JobId id, std::ostream* out) { *out << to_string(id); }  // NOLINT: gtest's name

}  // namespace roost
