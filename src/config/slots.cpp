#include "config/slots.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "config/families.h"
#include "config/setting_value.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::config {
namespace {

using macro::backquoted;

constexpr std::int64_t most_slots = 4096;
/// Stands for the free space while its size is not known. Halves, thirds and hundredths of it are whole.
constexpr std::int64_t whole_disk = 720'720'000'000;

/// Places in Machine::stock. The disk is last.
constexpr std::size_t cpus = 0, memory = 1;

struct Machine {
  std::vector<Resource> stock;
  bool is_disk_declared = false;

  std::size_t disk() const { return stock.size() - 1; }
  /// A slot is of no use without these.
  static std::int64_t least(std::size_t resource) { return resource == cpus || resource == memory ? 1 : 0; }

  std::int64_t part(std::size_t resource, double share) const {
    const double exact = share * static_cast<double>(stock[resource].count);
    return std::max(static_cast<std::int64_t>(exact + 1e-3), least(resource));
  }

  std::string describe(std::size_t resource, std::int64_t amount) const {
    if (resource == cpus) return text::counted(static_cast<std::size_t>(amount), "CPU");
    if (resource == memory) return fmt::format("{} MiB of memory", amount);
    if (resource != disk()) return fmt::format("{} {}", amount, stock[resource].name);
    if (is_disk_declared) return fmt::format("{} KiB of disk", amount);
    return fmt::format("{:g}% of the disk", 100.0 * static_cast<double>(amount) / whole_disk);
  }

  std::string setting(std::size_t resource) const {
    if (resource == cpus || resource == memory) return resource == cpus ? "NUM_CPUS" : "MEMORY";
    return resource == disk() ? "DISK" : std::string{resource_prefix} + stock[resource].name;
  }
};

/// What a slot asks for of one resource.
struct Demand {
  /// Nothing for `auto`: an even part of what the other slots leave.
  std::optional<std::int64_t> amount;
  /// Where an error points, if the type says anything of it.
  std::optional<SettingValue> written;
};

struct SlotType {
  int number = 0;
  SettingValue count_setting;
  std::int64_t count = 0;
  bool is_partitionable = false;
  std::vector<Demand> demands;
};

bool is_auto(std::string_view word) {
  return text::equal_ignoring_case(word, "auto") || text::equal_ignoring_case(word, "automatic");
}

/// "25%" or "1/4". `$(MEMORY)/4` is no fraction, but a sum that comes to an amount.
std::optional<double> parse_share(std::string_view word) {
  const auto number = [](std::string_view digits) {
    return text::to_number<double>(text::trim(digits)).value_or(NAN);
  };
  if (word.ends_with('%')) {
    const double percent = number(word.substr(0, word.size() - 1));
    return percent >= 0 ? std::optional{percent / 100} : std::nullopt;
  }
  const std::size_t slash = word.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const double share = number(word.substr(0, slash)) / number(word.substr(slash + 1));
  return share >= 0 && share <= 1 ? std::optional{share} : std::nullopt;
}

bool is_proportion(std::string_view word) { return is_auto(word) || parse_share(word); }

Demand read_demand(const SettingValue& value, std::size_t resource, const Machine& machine) {
  if (is_auto(value.text())) return {std::nullopt, value};
  if (const std::optional<double> share = parse_share(value.text())) {
    if (*share > 1) value.fail(value.text(), "a slot cannot have more than 100%");
    return {machine.part(resource, *share), value};
  }
  if (resource == machine.disk() && !machine.is_disk_declared) {
    value.fail(value.text(), "the free space varies, so a slot can have only a share of it",
               "write a share such as `25%`, or set DISK");
  }
  const std::int64_t amount = value.amount(machine.stock[resource].name);
  if (amount < Machine::least(resource))
    value.fail(value.text(), fmt::format("a slot needs at least {}", machine.describe(resource, 1)));
  return {amount, value};
}

/// HTCondor takes any beginning of a standard name: `c`, `mem`.
bool abbreviates(std::string_view key, std::string_view name) {
  return text::starts_with_ignoring_case(name, key);
}

std::optional<std::size_t> find_resource(std::string_view key, const Machine& machine) {
  for (std::size_t resource = 0; resource < machine.stock.size(); ++resource) {
    if (text::equal_ignoring_case(key, machine.stock[resource].name)) return resource;
  }
  if (abbreviates(key, "cpus")) return cpus;
  if (abbreviates(key, "memory") || abbreviates(key, "ram")) return memory;
  if (abbreviates(key, "disk")) return machine.disk();
  return std::nullopt;
}

/// One file may serve machines that lack a resource, so only to ask for an amount of it is an error.
void refuse_unknown(const SettingValue& type, std::string_view key, std::string_view amount,
                    const Machine& machine) {
  if (abbreviates(key, "swap") || abbreviates(key, "virtualmemory")) return;  // Nothing books it.
  std::vector<std::string_view> names;
  names.reserve(machine.stock.size());
  for (const Resource& resource : machine.stock) names.emplace_back(resource.name);
  const std::optional<std::string_view> meant = text::nearest(key, names);
  const std::string message = "the machine has no resource " + backquoted(key);
  const std::string fix = meant ? fmt::format("did you mean `{}`?", *meant)
                                : fmt::format("declare it with {}{}", resource_prefix, key);
  if (!is_proportion(amount) && amount != "0") type.fail(key, message, fix);
  type.warn(key, message, fix);
}

/// "cpus=2, memory=25%, 1/4", where a share without a name goes for the resources that are not named.
std::vector<Demand> read_demands(const SettingValue& type, const Machine& machine) {
  std::vector<Demand> demands(machine.stock.size());
  std::optional<SettingValue> of_the_rest;
  for (auto [key, text] : type.fields()) {
    const std::string_view last_word = text.substr(text.find_last_of(", \t\n") + 1);
    if (key.empty() && !is_proportion(text)) {
      type.fail(text, backquoted(text) + " is not a share of the machine",
                "write a share such as `25%` or `1/4`, or amounts such as `cpus=2, memory=4G`");
    }
    if (key.empty() || (last_word != text && is_proportion(last_word))) {
      const std::string_view share = key.empty() ? text : last_word;
      if (of_the_rest) type.fail(share, "there are two shares without a name");
      of_the_rest = type.part(type.name(), share);
      if (key.empty()) continue;
      text = text.substr(0, text.find_last_not_of(", \t\n", text.size() - share.size() - 1) + 1);
    }
    if (const std::optional<std::size_t> resource = find_resource(key, machine)) {
      if (demands[*resource].written) type.fail(key, machine.stock[*resource].name + " is given twice");
      demands[*resource] = read_demand(type.part(key, text), *resource, machine);
    } else {
      refuse_unknown(type, key, text, machine);
    }
  }
  for (std::size_t resource = 0; of_the_rest && resource < demands.size(); ++resource) {
    if (!demands[resource].written) demands[resource] = read_demand(*of_the_rest, resource, machine);
  }
  return demands;
}

bool is_partitionable(int type, Configuration& configuration) {
  const SettingValue value{configuration, fmt::format("SLOT_TYPE_{}_PARTITIONABLE", type)};
  return value.text().empty() ? type == 0 : value.boolean();
}

/// In the order of their numbers. Without any, there is type 0, whose slots are all alike.
std::vector<SlotType> read_types(const Machine& machine, Configuration& configuration) {
  std::set<int> numbers;
  for (const Member& member : members("NUM_SLOTS_TYPE_<n>", configuration)) {
    if (const auto number = text::to_number<int>(member.part); number > 0) numbers.insert(*number);
  }
  std::vector<SlotType> types;
  for (const int number : numbers) {
    const SettingValue count{configuration, fmt::format("NUM_SLOTS_TYPE_{}", number)};
    const SettingValue shape{configuration, fmt::format("SLOT_TYPE_{}", number)};
    if (count.text().empty() || count.count(most_slots) == 0) continue;
    types.push_back({number, count, count.count(most_slots), is_partitionable(number, configuration),
                     read_demands(shape, machine)});
  }
  const SettingValue count{configuration, "NUM_SLOTS"};
  if (types.empty()) {
    const bool is_divisible = is_partitionable(0, configuration);
    const std::int64_t usual = is_divisible ? 1 : std::min(machine.stock[cpus].count, most_slots);
    return {{0, count, count.text().empty() ? usual : count.count(most_slots), is_divisible,
             std::vector<Demand>(machine.stock.size())}};
  }
  std::int64_t total = 0;
  for (const SlotType& type : types) {
    total += type.count;
    if (total > most_slots)
      type.count_setting.fail(type.count_setting.text(),
                              fmt::format("a machine can have at most {} slots", most_slots));
  }
  if (!count.text().empty() && count.count(most_slots) != total) {
    count.warn(count.text(),
               fmt::format("NUM_SLOTS has no effect, since {} is set", types.front().count_setting.name()));
  }
  return types;
}

/// Each slot's amount of one resource.
std::vector<std::int64_t> deal(std::size_t resource, const std::vector<SlotType>& types,
                               const Machine& machine) {
  const std::int64_t total = machine.stock[resource].count;
  std::int64_t needed = 0, left = total, sharers = 0;
  for (const SlotType& type : types) {
    const auto& [amount, written] = type.demands[resource];
    needed += type.count * amount.value_or(Machine::least(resource));
    left -= type.count * amount.value_or(0);
    sharers += amount ? 0 : type.count;
    // `NUM_CPUS = 0` alone is how to say that no job runs here.
    if (needed <= total || (type.number == 0 && type.count <= 1)) continue;
    const SettingValue& place = amount ? *written : type.count_setting;
    if (place.text().empty()) continue;
    place.fail(place.text(),
               fmt::format("the slots need {}, and the machine has {}", machine.describe(resource, needed),
                           machine.describe(resource, total)),
               fmt::format("lower {}, or raise {}", type.count_setting.name(), machine.setting(resource)));
  }
  // Slots of a type are alike, but no card or licence is left over: the first slots get one more.
  const bool deals_all = resource != cpus && resource != memory && resource != machine.disk();
  std::int64_t spare = deals_all && sharers > 0 ? left % sharers : 0;
  std::vector<std::int64_t> amounts;
  for (const SlotType& type : types) {
    for (std::int64_t made = 0; made < type.count; ++made) {
      const std::optional<std::int64_t> fixed = type.demands[resource].amount;
      amounts.push_back(fixed ? *fixed : left / sharers + (spare-- > 0 ? 1 : 0));
    }
  }
  return amounts;
}

}  // namespace

std::vector<Slot> divide_machine(const Settings& settings, Configuration& configuration) {
  Machine machine{machine_resources(settings), settings.disk_kib.has_value()};
  const std::int64_t disk = settings.disk_kib.value_or(whole_disk);
  machine.stock.push_back({"Disk", disk});
  const std::vector<SlotType> types = read_types(machine, configuration);

  std::vector<Slot> slots;
  for (const SlotType& type : types) {
    slots.insert(slots.end(), static_cast<std::size_t>(type.count), Slot{type.number, type.is_partitionable});
  }
  for (std::size_t resource = 0; resource < machine.stock.size(); ++resource) {
    const Resource& whole = machine.stock[resource];
    const std::vector<std::int64_t> amounts = deal(resource, types, machine);
    auto next_id = whole.ids.begin();
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
      if (resource == machine.disk()) {
        slots[slot].disk_share =
            disk == 0 ? 0 : static_cast<double>(amounts[slot]) / static_cast<double>(disk);
        continue;
      }
      const auto first_id = std::exchange(next_id, next_id + (whole.ids.empty() ? 0 : amounts[slot]));
      slots[slot].resources.push_back({whole.name, amounts[slot], {first_id, next_id}});
    }
  }
  return slots;
}

}  // namespace roost::config
