#include "config/settings.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include <fmt/core.h>

#include "classad/expr.h"
#include "config/address.h"
#include "config/attributes.h"
#include "config/configuration.h"
#include "config/families.h"
#include "config/nodes_file.h"
#include "config/setting_value.h"
#include "config/sharing.h"
#include "config/slots.h"
#include "config/unused.h"
#include "text/strings.h"

namespace roost::config {
namespace {

using macro::backquoted;
using namespace std::chrono_literals;

constexpr std::int64_t highest_niceness = 19;
constexpr std::int64_t most_gpus = 10'000;
constexpr std::int64_t most_cpus = 1'000'000;
constexpr std::int64_t most_of_anything = 1'000'000'000;

std::vector<std::string> resource_ids(const SettingValue& value) {
  if (text::parse_size(value.text(), text::SizeUnit::byte)) {
    value.fail(value.text(), "the count of a resource takes no unit",
               "give a whole number, and request the same way");
  }
  const auto is_id_character = [](char c) {
    return text::is_letter(c) || text::is_digit(c) ||
           std::string_view{"_-.:/@"}.find(c) != std::string_view::npos;
  };
  std::vector<std::string> ids;
  std::set<std::string_view> seen;
  for (const std::string_view id : value.list()) {
    if (!std::ranges::all_of(id, is_id_character) || id == "-" || id == "/") {
      value.fail(id, backquoted(id) + " is not an id", "give a count, or ids such as `CUDA0, CUDA1`");
    }
    if (!seen.insert(id).second) value.fail(id, fmt::format("the id {} is listed twice", backquoted(id)));
    ids.emplace_back(id);
  }
  if (ids.size() == 2 && text::to_number<int>(ids[0]) && std::ranges::all_of(ids[1], text::is_letter)) {
    value.warn(value.text(), "this is read as two ids", fmt::format("for a count, write `{}` alone", ids[0]));
  } else if (ids.size() == 2 && text::to_number<int>(ids[0]) && ids[1].size() == 3 &&
             value.text() == ids[0] + ',' + ids[1] && ids[0].size() < 3 && text::to_number<int>(ids[1])) {
    value.warn(value.text(), "this is read as two ids",
               fmt::format("for a count, write `{}{}`", ids[0], ids[1]));
  }
  return ids;
}

bool is_gpus(const Resource& resource) { return text::equal_ignoring_case(resource.name, "GPUs"); }

void declare_gpus(Settings& settings, const Resource& gpus, const SettingValue& value) {
  const std::size_t detected = std::exchange(settings.gpu_ids, gpus.ids).size();
  while (std::ssize(settings.gpu_ids) < gpus.count)
    settings.gpu_ids.push_back(std::to_string(settings.gpu_ids.size()));
  if (detected == 0) return;
  const std::string cards = text::counted(detected, "GPU");
  if (value.text() == "0") {
    value.warn(value.text(), fmt::format("this is a count, so jobs get none of the machine's {}", cards),
               "for card 0 alone, write `CUDA0`");
  }
  for (std::string_view id : settings.gpu_ids) {
    if (text::starts_with_ignoring_case(id, "CUDA")) id.remove_prefix(4);
    if (text::to_number<std::size_t>(id).value_or(0) < detected) continue;
    return value.warn(value.text(), fmt::format("there is no card {}, as the driver shows {}", id, cards),
                      "count from 0, as nvidia-smi does, or remove this line to offer all");
  }
}

void add_resource(Settings& settings, const SettingValue& value) {
  static constexpr std::pair<std::string_view, std::string_view> standard[] = {
      {"cpus", "NUM_CPUS"}, {"memory", "MEMORY"}, {"disk", "DISK"}};
  Resource resource{.name = value.name().substr(resource_prefix.size())};
  for (const auto& [name, setting] : standard) {
    if (!text::equal_ignoring_case(resource.name, name)) continue;
    value.fail(value.text(), backquoted(resource.name) + " is not a custom resource",
               fmt::format("set {}", setting));
  }
  if (!classad::is_plain_name(resource.name)) {
    value.fail(value.text(), backquoted(resource.name) + " cannot be the name of a resource",
               "use letters, digits and `_`, and begin with a letter");
  }
  if (const std::optional<double> number = value.number()) {
    if (*number < 0 && text::is_digit(value.text()[0])) {
      value.fail(value.text(), backquoted(value.text()) + " comes to less than 0",
                 "there are no ranges: give a count, or list each id");
    }
    resource.count = value.count(is_gpus(resource) ? most_gpus : most_of_anything);
  } else {
    resource.ids = resource_ids(value);
    resource.count = std::ssize(resource.ids);
  }
  if (is_gpus(resource)) declare_gpus(settings, resource, value);
  settings.resources.push_back(std::move(resource));
}

/// Whoever sends a mail reads these afresh, on the submit host.
void read_when_needed(Settings& /*settings*/, const SettingValue& /*value*/) {}

void reserve_cores(Settings& settings, const SettingValue& value) {
  settings.reserved_cores = value.count(most_cpus);
  const std::int64_t cpus =
      settings.reserved_cores * (settings.count_hyperthreads ? settings.threads_per_core : 1);
  if (cpus > 0 && cpus >= settings.cpus)
    value.fail(value.text(),
               fmt::format("this leaves jobs none of the {}", text::counted(settings.cpus, "CPU")));
  settings.cpus -= cpus;
}

void reserve_memory(Settings& settings, const SettingValue& value) {
  settings.reserved_memory_mib = value.size(text::SizeUnit::mib);
  if (settings.reserved_memory_mib > 0 && settings.reserved_memory_mib >= settings.memory_mib)
    value.fail(value.text(), fmt::format("this leaves jobs none of the {} MiB", settings.memory_mib));
  settings.memory_mib -= settings.reserved_memory_mib;
}

void allow_system_accounts(Settings& settings, const SettingValue& value) {
  for (const std::string_view name : value.list()) settings.allowed_system_accounts.emplace_back(name);
}

void read_listen(Settings& settings, const SettingValue& value) try {
  const Address address = parse_address(value.text());
  if (address.port == 0)
    value.warn(value.text(), "with port 0 each start takes another, and nodes lose the controller",
               "choose a port");
  settings.listen = address.text();
} catch (const std::invalid_argument& error) {
  value.fail(
      value.text(), fmt::format("LISTEN must be `host:port`, and {}", error.what()),
      "write this machine's name or address as the nodes know it, and a free port: `$(FULL_HOSTNAME):9620`");
}

void read_node_name(Settings& settings, const SettingValue& value) {
  if (const auto objection = objection_to_node_name(value.text())) value.fail(value.text(), *objection);
  settings.node_name = value.text();
}

// To add a setting, give it a row here, a field in Settings, and the same row in docs/configuration.md.
// Rows are read in order, and the slots are made when NUM_SLOTS is reached.
constexpr Setting settings_table[] = {
    {"NUM_CPUS", "", "count", "$(DETECTED_CPUS)", "CPUs that jobs may book.",
     [](Settings& s, const SettingValue& v) { s.cpus = v.count(most_cpus); }},
    {"COUNT_HYPERTHREAD_CPUS", "", "boolean", "false",
     "Whether `DETECTED_CPUS` counts hardware threads, not physical cores.",
     [](Settings& s, const SettingValue& v) { s.count_hyperthreads = v.boolean(); }},
    {"MEMORY", "", "size (MiB)", "$(DETECTED_MEMORY)", "Memory that jobs may book.",
     [](Settings& s, const SettingValue& v) { s.memory_mib = v.size(text::SizeUnit::mib); }},
    {"RESERVED_CORES", "", "count", "0",
     "Physical cores that no job runs on, kept for people who are logged in. They come off `NUM_CPUS`.",
     reserve_cores},
    {"RESERVED_MEMORY", "", "size (MiB)", "0", "Likewise memory, which comes off `MEMORY`.", reserve_memory},
    {"ASSIGN_CPU_AFFINITY", "", "boolean", "true",
     "Whether each job is pinned to cores of its own. If not, jobs share the cores by weight.",
     [](Settings& s, const SettingValue& v) { s.pins_jobs = v.boolean(); }},
    {"MAX_PROCESSES_PER_CPU", "", "count", "4096",
     "Processes and threads that a job may have for each CPU that it books. 0 is no limit.",
     [](Settings& s, const SettingValue& v) { s.processes_per_cpu = v.count(most_cpus); }},
    {"BASE_CGROUP", "", "path", "",
     "A delegated cgroup v2 folder for the jobs. The system pool has one without this.",
     [](Settings& s, const SettingValue& v) { s.cgroup = v.text(); }},
    {"DISK", "", "size (KiB)", "",
     "Scratch space that jobs may book. If unset, the free space where scratch folders are made.",
     [](Settings& s, const SettingValue& v) { s.disk_kib = v.size(text::SizeUnit::kib); }},
    {"MACHINE_RESOURCE_<name>", "", "count or ids", "",
     "A resource that jobs book with `request_<name>`, such as `GPUs`.", add_resource},
    {"EXECUTE", "", "path", "",
     "The folder for jobs' scratch folders. If unset, one under the pool's own folder.",
     [](Settings& s, const SettingValue& v) { s.execute = v.absolute_path(); }},
    {"START", "", "expression", "True", "Whether the machine takes a job, which is `TARGET`.",
     [](Settings& s, const SettingValue& v) { s.start = v.expression(); }},
    {"NUM_SLOTS", "", "count", "", "Divides the machine evenly into [slots](#slots). If unset, it is one."},
    {"SLOT_TYPE_<n>", "", "amounts", "", "What each slot of type n has, such as `cpus=2, memory=25%`."},
    {"NUM_SLOTS_TYPE_<n>", "", "count", "", "How many slots of type n there are."},
    {"SLOT_TYPE_<n>_PARTITIONABLE", "", "boolean", "",
     "Whether several jobs may share such a slot. If unset, no."},
    {"STARTD_ATTRS", "", "names", "",
     "Macros that become attributes of the machine, for `requirements` and `rank`."},
    {"STARTD_EXPRS", "", "names", "", "The old name of `STARTD_ATTRS`. Both lists count."},
    {"NEGOTIATOR_PRE_JOB_RANK", "", "expression", "",
     "Ranks the slots for a job, which is `TARGET`, before its own `rank`. Higher is better.",
     [](Settings& s, const SettingValue& v) { s.pre_job_rank = v.expression(); }, Setting::of_pool},
    {"NEGOTIATOR_POST_JOB_RANK", "", "expression", "",
     "Likewise, among the slots that the job ranks the same.",
     [](Settings& s, const SettingValue& v) { s.post_job_rank = v.expression(); }, Setting::of_pool},
    {"CORES_KEPT_PER_GPU", "", "count", "0",
     "Cores, with their share of memory, that jobs without GPUs must leave for each free GPU.",
     [](Settings& s, const SettingValue& v) { s.cores_kept_per_gpu = v.count(most_cpus); }, Setting::of_pool},
    {"PRIORITY_HALFLIFE", "", "time", "86400",
     "The time in which fair share forgets half of a user's past use.",
     [](Settings& s, const SettingValue& v) { s.half_life = v.duration(1s); }, Setting::of_pool},
    {"NODES_FILE", "", "path", "",
     "Torque's [list of nodes](#the-nodes-file), with their CPUs, GPUs, properties and other resources.",
     read_nodes_file, Setting::of_pool},
    {"SHARE", "", "fields", "", "The [weight and caps](#shares) of each user.", read_share, Setting::of_pool},
    {"SHARE_<user>", "", "fields", "", "Those of one user, where they differ.", read_share, Setting::of_pool},
    {"QUEUE_<name>", "", "fields", "", "A [queue](#queues), with its nodes, limits and defaults.", read_queue,
     Setting::of_pool},
    {"DEFAULT_QUEUE", "", "name", "", "The queue of jobs that name none. If unset, they are in none.",
     read_default_queue, Setting::of_pool},
    {"<name>_LIMIT", "", "number", "",
     "How much the jobs with `concurrency_limits = <name>` may [hold at once](#concurrency-limits).",
     read_concurrency_limit, Setting::of_pool},
    {"CONCURRENCY_LIMIT_DEFAULT_<group>", "", "number", "",
     "The limit of each name `<group>.x` that has none of its own.", read_default_concurrency_limit,
     Setting::of_pool},
    {"CONCURRENCY_LIMIT_DEFAULT", "", "number", "", "The limit of each other name. If unset, there is none.",
     read_default_concurrency_limit, Setting::of_pool},
    {"PERIODIC_EXPR_INTERVAL", "", "time", "",
     "How often jobs' `periodic_` expressions are evaluated. If unset, roost chooses.",
     [](Settings& s, const SettingValue& v) { s.periodic_interval = v.duration(1s); }, Setting::of_pool},
    {"MachineMaxVacateTime", "KILLING_TIMEOUT", "time", "10",
     "How long a job that is removed or held gets to stop before it is killed.",
     [](Settings& s, const SettingValue& v) { s.vacate_time = v.duration(); }},
    {"GPU_IDLE_TIME", "", "time", "15m",
     "How long a job's GPU may sit idle before its owner is told. 0 is never.",
     [](Settings& s, const SettingValue& v) { s.gpu_idle_time = v.duration(); }},
    {"OUTSIDER_GRACE", "", "time", "10m",
     "How long a process [outside the queue](outsiders.md) may hold a core or a GPU before it is listed.",
     [](Settings& s, const SettingValue& v) { s.outsiders.grace = v.duration(); }},
    {"COUNT_OUTSIDERS", "", "boolean", "true",
     "Whether jobs leave such processes their cores and memory. Use of a GPU always counts.",
     [](Settings& s, const SettingValue& v) { s.outsiders.counts = v.boolean(); }},
    {"TELL_OUTSIDERS", "", "boolean", "false",
     "Whether a process that is listed gets a line on its terminal.",
     [](Settings& s, const SettingValue& v) { s.outsiders.tells = v.boolean(); }},
    {"RENICE_OUTSIDERS", "", "count", "0",
     "The niceness, up to 19, that a process is given once it is listed. 0 leaves it alone.",
     [](Settings& s, const SettingValue& v) { s.outsiders.niceness = v.count(highest_niceness); }},
    {"MAX_LOCAL_JOBS", "", "count", "200", "Jobs of the local and scheduler universes that may run at once.",
     [](Settings& s, const SettingValue& v) { s.max_slotless_jobs = v.count(most_of_anything); },
     Setting::of_pool},
    {"MAX_JOBS_PER_OWNER", "", "count", "10000000",
     "Jobs that one user may have in the queue. 0 is no limit.",
     [](Settings& s, const SettingValue& v) { s.max_jobs_per_owner = v.count(most_of_anything); },
     Setting::of_pool},
    {"MAX_HISTORY_JOBS", "", "count", "1000000",
     "Finished jobs to remember. Past this, whoever has most loses their oldest sets. 0 is no limit.",
     [](Settings& s, const SettingValue& v) { s.max_history_jobs = v.count(most_of_anything); },
     Setting::of_pool},
    {"INTERACTIVE_IDLE_LIMIT", "", "time", "0",
     "How long an [interactive job](interactive.md) may sit idle before it is ended. 0 is for ever.",
     [](Settings& s, const SettingValue& v) { s.interactive_idle_limit = v.duration(); }, Setting::of_pool},
    {"KEEP_COMPLETED", "", "time", "300", "How long Torque's `qstat` lists a job that has finished.",
     [](Settings& s, const SettingValue& v) { s.keep_completed = v.duration(); }, Setting::of_pool},
    {"LISTEN", "", "host:port", "",
     "Where the controller of a [cluster](cluster.md) listens for nodes. If unset, there is no TCP port.",
     read_listen, Setting::of_pool},
    {"NODE_NAME", "", "name", "", "What the pool calls this machine. If unset, its host name.",
     read_node_name},
    {"JOB_DEFAULT_LEASE_DURATION", "", "time", "24h",
     "How long a job carries on while its node has no contact with the controller.",
     [](Settings& s, const SettingValue& v) { s.lease = v.duration(1s); }, Setting::of_pool},
    {"ADMIN_GROUP", "", "name", "roost-admin",
     "The group whose members may change anyone's jobs in the system pool, and drain it.",
     [](Settings& s, const SettingValue& v) { s.admin_group = v.text(); }},
    {"ALLOW_SYSTEM_ACCOUNTS", "", "names", "",
     "System accounts, such as `root`, that may run jobs in the system pool. It must be a plain line of "
     "`roost.conf`.",
     allow_system_accounts},
    {"SENDMAIL", "", "path", "",
     "The program that sends [notifications](notifications.md). If unset, the `sendmail` on the submitter's "
     "`PATH`, or else in `/usr/sbin` or `/usr/lib`.",
     read_when_needed},
    {"MAIL_FROM", "", "address", "", "Whom they come from. If unset, the job's owner.", read_when_needed},
    {"EMAIL_DOMAIN", "", "name", "",
     "What follows the `@` of an address that has none. If unset, `sendmail` decides.", read_when_needed},
    {"LOCAL_CONFIG_DIR", "", "paths", "",
     "Folders whose files are read after this one, in the order of their names."},
    {"LOCAL_CONFIG_DIR_EXCLUDE_REGEXP", "", "pattern",
     R"(^[.#]|(~|\.(pl|py|sh|rpmsave|rpmnew|dpkg-old|dpkg-dist|cfsaved))$)",
     "Names of files that are skipped in those folders."},
    {"LOCAL_CONFIG_FILE", "", "paths", "", "Files that are read after those folders."},
    {"REQUIRE_LOCAL_CONFIG_FILE", "", "boolean", "true",
     "Whether it is an error if one of those files is missing."},
};

bool is_family(const Setting& setting) { return setting.name.find('<') != std::string_view::npos; }

/// The names that a row is read under: the defined members of a family, or else one of its two names.
std::vector<std::string> names_to_read(const Setting& setting, const Configuration& configuration) {
  if (!is_family(setting)) {
    const bool has_other = configuration.definition(setting.name) == nullptr && !setting.other_name.empty() &&
                           configuration.definition(setting.other_name) != nullptr;
    return {std::string{has_other ? setting.other_name : setting.name}};
  }
  std::vector<std::string> names;
  for (const Member& member : members(setting.name, configuration)) names.emplace_back(member.name);
  return names;
}

void read_rows(std::span<const Setting> rows, Settings& settings, Configuration& configuration) {
  for (const Setting& setting : rows) {
    if (setting.store == nullptr) continue;
    for (const std::string& name : names_to_read(setting, configuration)) {
      const SettingValue value{configuration, name};
      if (!value.text().empty() || !setting.default_text.empty()) setting.store(settings, value);
    }
  }
}

void warn_of_pool_settings(Configuration& configuration) {
  for (const Setting& setting : settings_table) {
    if (setting.scope != Setting::of_pool) continue;
    for (const std::string& name : names_to_read(setting, configuration)) {
      const macro::Definition* line = configuration.definition(name);
      if (line == nullptr || configuration.is_referred_to(name)) continue;
      if (configuration.warnings().size() >= max_warnings) return;
      configuration.add_warning({macro::Severity::warning, line->position,
                                 fmt::format("{} is for the whole pool, and has no effect on a node", name),
                                 "set it in the controller's roost.conf", line->name.size()});
    }
  }
}

}  // namespace

std::vector<Resource> machine_resources(const Settings& settings) {
  std::vector<Resource> resources{{"Cpus", settings.cpus},
                                  {"Memory", settings.memory_mib},
                                  {"GPUs", std::ssize(settings.gpu_ids), settings.gpu_ids}};
  std::ranges::remove_copy_if(settings.resources, std::back_inserter(resources), is_gpus);
  return resources;
}

std::span<const Setting> all_settings() { return settings_table; }

const Setting* find_setting(std::string_view name) {
  for (const Setting& setting : settings_table) {
    if (text::equal_ignoring_case(setting.name, name)) return &setting;
    if (!name.empty() && text::equal_ignoring_case(setting.other_name, name)) return &setting;
  }
  return nullptr;
}

std::vector<std::string_view> setting_names() {
  std::vector<std::string_view> names;
  for (const Setting& setting : settings_table) {
    if (!is_family(setting)) names.push_back(setting.name);
    if (!setting.other_name.empty()) names.push_back(setting.other_name);
  }
  return names;
}

LoadedSettings load_settings(const std::string& path, const Detected& detected, Role role) {
  Configuration configuration{path, options_of_daemon(detected)};
  Settings settings{.gpu_ids = detected.gpu_ids,
                    .threads_per_core = std::max<std::int64_t>(
                        detected.threads / std::max<std::int64_t>(detected.cores, 1), 1),
                    .is_member = role == Role::member};
  const auto* const first_of_slots = find_setting("NUM_SLOTS");
  read_rows({std::begin(settings_table), first_of_slots}, settings, configuration);
  settings.slots = divide_machine(settings, configuration);
  read_attributes(settings, configuration);
  read_rows({first_of_slots, std::end(settings_table)}, settings, configuration);
  if (role == Role::member) warn_of_pool_settings(configuration);
  warn_of_unused(configuration);
  return {std::move(settings), configuration.warnings()};
}

std::optional<std::string> load_node_name(const std::string& path) {
  Configuration configuration{path, options_of_daemon(std::nullopt)};
  Settings settings;
  read_rows({find_setting("NODE_NAME"), 1}, settings, configuration);
  return settings.node_name.empty() ? std::nullopt : std::optional{settings.node_name};
}

}  // namespace roost::config
