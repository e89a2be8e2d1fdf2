#pragma once

#include <chrono>
#include <cstdint>
#include <map>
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

struct Slot {
  /// The n of SLOT_TYPE_n, or 0.
  int type = 0;
  bool is_partitionable = false;
  /// Its part of each of machine_resources().
  std::vector<Resource> resources;
  /// From 0 to 1, since the amount may be known only once the scratch folder is.
  double disk_share = 0;
  /// Those that differ from the machine's, `Start` among them.
  std::vector<MachineAttribute> attributes;
};

/// In a list of caps, the name `Jobs` counts jobs.
struct Share {
  /// 0 if not given.
  double weight = 0;
  std::vector<Resource> caps;
};

/// Users whose running jobs are capped together.
struct Group {
  std::string name;
  /// In lower case.
  std::vector<std::string> users;
  std::vector<Resource> caps;
};

struct Queue {
  std::string name;
  std::vector<std::string> nodes;
  /// Its nodes lack those that begin with `!`.
  std::vector<std::string> properties;
  std::vector<Resource> job_limits, caps, user_caps;
  /// 0 is none.
  std::chrono::seconds time_limit{};
  /// By submit command.
  std::map<std::string, std::string> defaults;
};

/// What NODES_FILE says of one node.
struct ListedNode {
  std::string name;
  std::optional<std::int64_t> cpus, gpus;
  std::vector<std::string> properties;
  /// The pool's own.
  std::vector<Resource> resources;
};

/// For processes outside the queue.
struct OutsiderRules {
  std::chrono::seconds grace{};
  bool counts = false, tells = false;
  /// 0 leaves them as they are.
  std::int64_t niceness = 0;
};

/// What roost.conf says. The table in settings.cpp describes each field and gives its default.
struct Settings {
  /// What jobs may book: the reserves have been taken off.
  std::int64_t cpus = 0, memory_mib = 0;
  bool count_hyperthreads = false;
  std::int64_t reserved_cores = 0, reserved_memory_mib = 0;
  bool pins_jobs = false;
  std::int64_t processes_per_cpu = 0;
  std::string cgroup;
  std::optional<std::int64_t> disk_kib;
  std::vector<Resource> resources;
  std::string execute;
  std::optional<std::chrono::seconds> periodic_interval;
  std::chrono::seconds vacate_time{};
  std::int64_t max_slotless_jobs = 0;
  std::vector<MachineAttribute> machine_attributes;
  /// Expressions, known to parse. The ranks may be empty.
  std::string start, pre_job_rank, post_job_rank;
  /// As declared, or else as detected. Cards always have names, since each job must be told its own.
  std::vector<std::string> gpu_ids;
  /// 0 is never.
  std::chrono::seconds gpu_idle_time{};
  OutsiderRules outsiders;
  /// Slot 1 first.
  std::vector<Slot> slots;

  std::chrono::seconds half_life{};
  std::int64_t cores_kept_per_gpu = 0;
  Share default_share;
  /// By user, in lower case.
  std::map<std::string, Share> shares;
  std::vector<Group> groups;
  /// By name in lower case. `group.` stands for the other names that begin so, and the empty name for the
  /// rest.
  std::map<std::string, double> concurrency_limits;
  std::vector<Queue> queues;
  std::string default_queue;
  std::vector<ListedNode> listed_nodes;
  std::chrono::seconds interactive_idle_limit{};
  std::chrono::seconds keep_completed{};

  /// `host:port`, or empty.
  std::string listen;
  /// Empty for the host's name.
  std::string node_name;
  std::chrono::seconds lease{};

  std::string admin_group;
  std::vector<std::string> allowed_system_accounts;
  std::int64_t max_jobs_per_owner = 0, max_history_jobs = 0;
  /// Not settings, but RESERVED_CORES and NODES_FILE need them.
  std::int64_t threads_per_core = 1;
  bool is_member = false;
};

/// Cpus, Memory, GPUs and then the pool's own: all but Disk.
std::vector<Resource> machine_resources(const Settings& settings);

struct LoadedSettings {
  Settings settings;
  std::vector<macro::Diagnostic> warnings;
};

/// A member is a node of another machine's pool.
enum class Role { controller, member };

/// The file may be absent. Throws macro::Error for a broken file or a value of the wrong type.
LoadedSettings load_settings(const std::string& path, const Detected& detected, Role role = Role::controller);

/// NODE_NAME alone, which takes no look at the hardware. Throws likewise.
std::optional<std::string> load_node_name(const std::string& path);

class SettingValue;

/// A row of the table of settings.
struct Setting {
  /// One with a part such as `<name>` stands for a family.
  std::string_view name;
  /// Another name for it, which counts if the first is not defined.
  std::string_view other_name;
  std::string_view type;
  /// As it would be written in the file. If empty, the field keeps its initial value.
  std::string_view default_text;
  std::string_view description;
  /// Null for one that steers the reading of the files, and for those of slots, which are read together.
  void (*store)(Settings&, const SettingValue&) = nullptr;
  /// What is the pool's counts only on the controller.
  enum Scope { of_machine, of_pool } scope = of_machine;
};

std::span<const Setting> all_settings();
/// By either of its names, in either case. Null if there is none, and for a member of a `<name>` family.
const Setting* find_setting(std::string_view name);
/// Both names of each, families left out.
std::vector<std::string_view> setting_names();

}  // namespace roost::config
