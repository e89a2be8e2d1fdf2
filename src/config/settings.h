#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/detected.h"
#include "macro/diagnostic.h"

namespace roost::config {

inline constexpr std::string_view resource_prefix = "MACHINE_RESOURCE_";

struct Resource {
  /// As the file spells it: "GPUs".
  std::string name;
  std::int64_t count = 0;
  /// Empty if only a count was declared.
  std::vector<std::string> ids;
  bool operator==(const Resource&) const = default;
};

struct MachineAttribute {
  std::string name;
  /// Known to parse.
  std::string expression;
  bool operator==(const MachineAttribute&) const = default;
};

/// What roost.conf says. The table in settings.cpp describes each field and gives its default.
struct Settings {
  std::int64_t cpus = 0;
  bool count_hyperthreads = false;
  std::int64_t memory_mib = 0;
  std::optional<std::int64_t> disk_kib;
  std::vector<Resource> resources;
  std::string execute;
  std::optional<std::chrono::seconds> periodic_interval;
  std::chrono::seconds vacate_time{};
  std::int64_t max_slotless_jobs = 0;
  std::vector<MachineAttribute> machine_attributes;
  /// An expression, known to parse.
  std::string start;
};

struct LoadedSettings {
  Settings settings;
  std::vector<macro::Diagnostic> warnings;
};

/// The file may be absent. Throws macro::Error for a broken file or a value of the wrong type.
LoadedSettings load_settings(const std::string& path, const Detected& detected);

class SettingValue;

/// A row of the table of settings.
struct Setting {
  /// One that ends in `<name>` stands for all that begin as it does.
  std::string_view name;
  /// Another name for it, which counts if the first is not defined.
  std::string_view other_name;
  std::string_view type;
  /// As it would be written in the file. If empty, the field keeps its initial value.
  std::string_view default_text;
  std::string_view description;
  /// Null for one that steers the reading of the files, and has no field.
  void (*store)(Settings&, const SettingValue&) = nullptr;
};

std::span<const Setting> all_settings();
/// By either of its names, in either case. Null if there is none, and for a member of a `<name>` family.
const Setting* find_setting(std::string_view name);
/// Both names of each, families left out.
std::vector<std::string_view> setting_names();

}  // namespace roost::config
