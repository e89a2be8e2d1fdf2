#include "config/attributes.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "classad/expr.h"
#include "config/families.h"
#include "config/setting_value.h"
#include "config/unused.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::config {
namespace {

using macro::backquoted;
using Names = std::set<std::string, text::LessIgnoringCase>;

constexpr std::size_t most_attributes = 1000;

/// A line such as `SLOT3_Name`, `SLOT_TYPE_2_Name` or `SLOT_TYPE_2`.
struct SlotLine {
  Member member;
  bool is_for_type = false;
  int number = 0;
  std::string_view name;
};

std::vector<SlotLine> slot_lines(const Configuration& configuration) {
  std::vector<SlotLine> lines;
  for (const Member& member : members("SLOT<rest>", configuration)) {
    const bool is_for_type = text::starts_with_ignoring_case(member.part, "_TYPE_");
    const std::string_view rest = member.part.substr(is_for_type ? 6 : 0);
    const std::size_t end = std::min(rest.find('_'), rest.size());
    const std::optional<int> number = text::to_number<int>(rest.substr(0, end));
    if (!number || (end == rest.size() && !is_for_type)) continue;
    lines.push_back({member, is_for_type, *number, rest.substr(std::min(end + 1, rest.size()))});
  }
  return lines;
}

/// The attributes by which slots are told apart and booked.
Names reserved_names(const Settings& settings) {
  Names names{"MyType",          "Name",  "Machine",  "SlotID",       "SlotType",          "SlotTypeID",
              "TotalSlots",      "State", "Activity", "Requirements", "PartitionableSlot", "DynamicSlot",
              "MachineResources"};
  std::vector<Resource> resources = machine_resources(settings);
  resources.push_back({"Disk"});
  for (const Resource& resource : resources) {
    for (const char* prefix : {"", "Total", "TotalSlot", "Assigned"}) names.insert(prefix + resource.name);
  }
  return names;
}

class Reader {
 public:
  Reader(Settings& settings, Configuration& configuration)
      : settings_{settings},
        configuration_{configuration},
        lines_{slot_lines(configuration)},
        reserved_{reserved_names(settings)} {
    for (const SlotLine& line : lines_) set_for_slots_.emplace(line.name);
  }

  void read() {
    const std::vector<std::string> common = listed("");
    for (const std::string& name : common) {
      if (const std::string& value = expression(name); !value.empty())
        settings_.machine_attributes.push_back({name, value});
    }
    std::size_t id = 0;
    for (Slot& slot : settings_.slots) read_slot(slot, ++id, common);
    for (const SlotLine& line : lines_) warn_if_unread(line);
  }

 private:
  void read_slot(Slot& slot, std::size_t id, const std::vector<std::string>& common) {
    if (lines_.empty()) return;
    const std::string own = fmt::format("SLOT{}_", id), of_type = fmt::format("SLOT_TYPE_{}_", slot.type);
    const auto add = [&](const std::string& name, const std::string& otherwise) {
      const std::string &first = expression(own + name), &second = expression(of_type + name);
      const std::string& value = !first.empty() ? first : !second.empty() ? second : otherwise;
      if (!value.empty()) slot.attributes.push_back({name, value});
    };
    add("Start", {});
    for (const std::string& name : common) {
      if (set_for_slots_.contains(name)) add(name, {});
    }
    for (const std::string& prefix : {of_type, own}) {
      for (const std::string& name : listed(prefix)) add(name, expression(name));
    }
  }

  /// Empty if the macro is. Each is read once, so that it draws its warnings once.
  const std::string& expression(const std::string& macro) {
    static const std::string none;
    if (!configuration_.find(macro)) return none;
    const auto [entry, is_new] = expressions_.try_emplace(macro);
    if (is_new) {
      const SettingValue value{configuration_, macro};
      if (!value.text().empty()) entry->second = value.expression();
    }
    return entry->second;
  }

  const std::vector<std::string>& listed(const std::string& prefix) {
    const auto [entry, is_new] = lists_.try_emplace(prefix);
    if (!is_new) return entry->second;
    Names seen{"Start"};
    for (const char* list_name : {"STARTD_ATTRS", "STARTD_EXPRS"}) {
      const SettingValue list{configuration_, prefix + list_name};
      for (const std::string_view name : list.list()) {
        if (seen.size() > most_attributes)
          list.fail(name, fmt::format("a list can have at most {} names", most_attributes));
        if (seen.emplace(name).second && check_name(list, name)) entry->second.emplace_back(name);
      }
    }
    return entry->second;
  }

  bool check_name(const SettingValue& list, std::string_view name) {
    if (!classad::is_plain_name(name))
      list.fail(name, backquoted(name) + " cannot be the name of an attribute");
    if (reserved_.contains(name)) {
      configuration_.find(name);  // Its own line needs no second warning.
      list.warn(name, fmt::format("roost sets {} itself, so it has no effect here", backquoted(name)),
                "NUM_CPUS, MEMORY, DISK and MACHINE_RESOURCE_<name> size the machine; for anything else, "
                "choose another name");
      return false;
    }
    if (expression(std::string{name}).empty() && !set_for_slots_.contains(name)) {
      list.warn(name, backquoted(name) + " has no value, so the machine does not get this attribute",
                fmt::format("add a line `{} = ...`", name));
    }
    return true;
  }

  void warn_if_unread(const SlotLine& line) {
    const macro::Definition& definition = *line.member.definition;
    if (configuration_.was_read(definition) || configuration_.is_referred_to(line.member.name)) return;
    if (configuration_.warnings().size() >= max_warnings || why_unsupported(line.member.name)) return;
    configuration_.find(line.member.name);
    // A count of 0 is how a type is switched off.
    if (line.is_for_type && !has_slot_for(line) &&
        configuration_.definition(count_setting(line.number)) != nullptr)
      return;
    const auto [cause, fix] = has_slot_for(line) ? why_not_an_attribute(line) : why_no_slot(line);
    configuration_.add_warning({macro::Severity::warning, definition.position,
                                fmt::format("{} has no effect: {}", definition.name, cause), fix,
                                definition.name.size()});
  }

  static std::string count_setting(int type) {
    return type == 0 ? "NUM_SLOTS" : fmt::format("NUM_SLOTS_TYPE_{}", type);
  }

  bool has_slot_for(const SlotLine& line) const {
    if (line.is_for_type) return std::ranges::count(settings_.slots, line.number, &Slot::type) > 0;
    return line.number >= 1 && line.number <= std::ssize(settings_.slots);
  }

  std::pair<std::string, std::string> why_no_slot(const SlotLine& line) const {
    if (line.is_for_type) {
      return {fmt::format("there are no slots of type {}", line.number),
              fmt::format("set {}", count_setting(line.number))};
    }
    const std::string cause = fmt::format("there is no slot {}, since the machine has {}", line.number,
                                          text::counted(settings_.slots.size(), "slot"));
    if (line.number < 1) return {cause, "slots are numbered from 1"};
    const int last_type = settings_.slots.empty() ? 0 : settings_.slots.back().type;
    if (last_type != 0) return {cause, "raise " + count_setting(last_type)};
    int highest = 0;
    for (const SlotLine& other : lines_) highest = std::max(highest, other.is_for_type ? 0 : other.number);
    const std::string cpus = highest > settings_.cpus ? fmt::format(" and NUM_CPUS = {}", highest) : "";
    return {cause, fmt::format("set NUM_SLOTS = {}{}", highest, cpus)};
  }

  std::pair<std::string, std::string> why_not_an_attribute(const SlotLine& line) const {
    if (line.name.empty()) return {"types are numbered from 1", "write SLOT_TYPE_1 and NUM_SLOTS_TYPE_1"};
    if (reserved_.contains(line.name) || find_setting(line.name) != nullptr) {
      return {fmt::format("{} cannot be set for one slot", line.name),
              "SLOT_TYPE_<n> gives slots their sizes"};
    }
    std::vector<std::string_view> known{"START", "STARTD_ATTRS"};
    if (line.is_for_type) known.emplace_back("PARTITIONABLE");
    for (const std::string& name : lists_.at("")) known.emplace_back(name);
    const std::optional<std::string_view> meant = text::nearest(line.name, known);
    const std::string_view prefix = line.member.name.substr(0, line.member.name.size() - line.name.size());
    return {backquoted(line.name) + " is not an attribute of the slot",
            meant ? fmt::format("did you mean {}{}?", prefix, *meant)
                  : fmt::format("list {} in STARTD_ATTRS", line.name)};
  }

  Settings& settings_;
  Configuration& configuration_;
  std::vector<SlotLine> lines_;
  Names reserved_, set_for_slots_;
  std::map<std::string, std::string, text::LessIgnoringCase> expressions_;
  /// By prefix, such as `SLOT3_`.
  std::map<std::string, std::vector<std::string>> lists_;
};

}  // namespace

void read_attributes(Settings& settings, Configuration& configuration) {
  Reader{settings, configuration}.read();
}

}  // namespace roost::config
