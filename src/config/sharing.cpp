#include "config/sharing.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include <fmt/core.h>

#include "config/nodes_file.h"
#include "config/unused.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::config {
namespace {

using macro::backquoted;
using namespace std::chrono_literals;

constexpr double least_weight = 1e-6, most_weight = 1e6;
constexpr std::int64_t most_priority = 1'000'000'000;

/// What may stand before an `=` in a setting such as `weight=2 jobs=100`.
struct Key {
  std::string name;
  std::function<void(const SettingValue&)> store;
};

/// The key that other queues' words for a thing come to: `walltime` is `max_time`.
std::optional<std::string_view> likely_key(std::string_view typed, std::span<const std::string_view> names) {
  static constexpr std::pair<std::string_view, std::string_view> synonyms[] = {
      {"walltime", "time"},      {"runtime", "time"}, {"cores", "cpus"},           {"ncpus", "cpus"},
      {"ram", "memory"},         {"mem", "memory"},   {"hosts", "nodes"},          {"machines", "nodes"},
      {"running", "jobs"},       {"share", "weight"}, {"neednodes", "properties"}, {"features", "properties"},
      {"property", "properties"}};
  std::string word = text::lower(typed);
  for (const auto& [foreign, ours] : synonyms) {
    if (word.ends_with(foreign)) word.replace(word.size() - foreign.size(), foreign.size(), ours);
  }
  std::vector<std::string> guesses{word, "max_" + word, "total_" + word, "default_" + word};
  if (word.starts_with("max_")) guesses.insert(guesses.end(), {word.substr(4), "total_" + word.substr(4)});
  if (const std::size_t at = word.find("_per_user"); at != std::string::npos) {
    const std::size_t start = word.starts_with("max_") && at > 4 ? 4 : 0;
    guesses.push_back("user_" + word.substr(start, at - start));
  }
  for (const std::string& guess : guesses) {
    if (const auto name = std::ranges::find(names, guess); name != names.end()) return *name;
  }
  return text::nearest(word, names);
}

void read_fields(const SettingValue& value, const std::vector<Key>& keys, std::string_view example) {
  std::vector<std::string_view> names;
  names.reserve(keys.size());
  for (const Key& key : keys) names.emplace_back(key.name);
  std::set<std::string_view, text::LessIgnoringCase> seen;
  for (const auto& [typed, text] : value.fields()) {
    const std::string usage = fmt::format("write it as in `{} = {}`", value.name(), example);
    if (typed.empty()) value.fail(text, backquoted(text) + " is not of the form `name=value`", usage);
    const auto key = std::ranges::find(keys, text::lower(typed), &Key::name);
    if (key == keys.end()) {
      const std::optional<std::string_view> meant = likely_key(typed, names);
      value.fail(typed, fmt::format("{} takes no {}", value.name(), backquoted(typed)),
                 meant ? fmt::format("did you mean `{}`?", *meant) : "it takes " + text::join(names, ", "));
    }
    if (!seen.insert(typed).second) value.fail(typed, backquoted(typed) + " is given twice");
    key->store(value.part(typed, text));
  }
}

std::vector<std::string> resource_names(const Settings& settings) {
  std::vector<std::string> names{"Disk"};
  for (const Resource& resource : machine_resources(settings)) names.push_back(resource.name);
  std::rotate(names.begin(), names.begin() + 1, names.begin() + 3);
  std::set<std::string, text::LessIgnoringCase> known{names.begin(), names.end()};
  for (const ListedNode& node : settings.listed_nodes) {
    for (const Resource& resource : node.resources) {
      if (known.insert(resource.name).second) names.push_back(resource.name);
    }
  }
  return names;
}

Key cap_key(const std::string& prefix, const std::string& resource, std::vector<Resource>& caps) {
  return {prefix + text::lower(resource),
          [resource, &caps](const SettingValue& v) { caps.push_back({resource, v.amount(resource)}); }};
}

/// A macro such as QUEUE_NAME or MEMORY_LIMIT may be there for another line's sake.
bool serves_another_line(const SettingValue& value, const Settings& settings) {
  const auto is_it = [&](const MachineAttribute& each) {
    return text::equal_ignoring_case(each.name, value.name());
  };
  return value.is_referred_to() || std::ranges::any_of(settings.machine_attributes, is_it);
}

bool has_fields(const SettingValue& value) { return value.text().find('=') != std::string::npos; }

std::int64_t read_priority(const SettingValue& value) {
  const std::optional<double> number = value.number();
  if (!number || !(std::abs(*number) <= most_priority) || *number != std::floor(*number)) {
    value.fail(value.text(), "a priority must be a whole number, not " + backquoted(value.text()));
  }
  return static_cast<std::int64_t>(*number);
}

std::vector<std::string> read_nodes(const SettingValue& value) {
  std::vector<std::string> patterns;
  for (const std::string_view pattern : value.list()) {
    // A key that lacks its `=` runs on from the list.
    for (const char* kind : {"max_", "total_", "user_", "default_"}) {
      if (!text::starts_with_ignoring_case(pattern, kind)) continue;
      value.fail(pattern, backquoted(pattern) + " is not a node", fmt::format("write `{}=`", pattern));
    }
    patterns.emplace_back(pattern);
  }
  return patterns;
}

std::vector<std::string> read_properties(const SettingValue& value) {
  std::vector<std::string> properties;
  for (const std::string_view word : value.list()) {
    if (!is_property_name(word.substr(word.starts_with('!') ? 1 : 0)))
      value.fail(word, backquoted(word) + " is not a property", std::string{property_rule});
    properties.emplace_back(word);
  }
  return properties;
}

std::vector<Key> queue_keys(Queue& queue, const std::vector<std::string>& resources) {
  std::vector<Key> keys{
      {"nodes", [&](const SettingValue& v) { queue.nodes = read_nodes(v); }},
      {"properties", [&](const SettingValue& v) { queue.properties = read_properties(v); }},
      {"max_time", [&](const SettingValue& v) { queue.time_limit = v.duration(1s); }},
      {"default_time",
       [&](const SettingValue& v) {
         queue.defaults["allowed_execute_duration"] = std::to_string(v.duration(1s).count());
       }},
      {"default_priority",
       [&](const SettingValue& v) { queue.defaults["priority"] = std::to_string(read_priority(v)); }},
      cap_key("total_", "Jobs", queue.caps),
      cap_key("user_", "Jobs", queue.user_caps)};
  for (const std::string& resource : resources) {
    keys.push_back(cap_key("max_", resource, queue.job_limits));
    keys.push_back(cap_key("total_", resource, queue.caps));
    keys.push_back(cap_key("user_", resource, queue.user_caps));
    keys.push_back({"default_" + text::lower(resource), [&](const SettingValue& v) {
                      const bool is_auto =
                          resource == "Memory" && text::equal_ignoring_case(v.text(), "auto");
                      queue.defaults["request_" + text::lower(resource)] =
                          is_auto ? "auto" : std::to_string(v.amount(resource));
                    }});
  }
  return keys;
}

/// Or no job that left it out could run.
void check_defaults(const Queue& queue, const SettingValue& value) {
  const auto check = [&](const std::string& what, const std::string& command, std::int64_t most) {
    if (!queue.defaults.contains(command) ||
        text::to_number<std::int64_t>(queue.defaults.at(command)).value_or(0) <= most)
      return;
    for (const auto& [key, text] : value.fields()) {
      if (text::lower(key) == "default_" + what)
        value.fail(text, fmt::format("default_{0} is more than max_{0}", what));
    }
  };
  if (queue.time_limit != 0s) check("time", "allowed_execute_duration", queue.time_limit.count());
  for (const Resource& limit : queue.job_limits)
    check(text::lower(limit.name), "request_" + text::lower(limit.name), limit.count);
}

}  // namespace

void read_share(Settings& settings, const SettingValue& value) {
  if (!has_fields(value) && serves_another_line(value, settings)) return;
  const bool is_for_all = text::equal_ignoring_case(value.name(), "SHARE");
  if (is_for_all && value.text().starts_with('/')) {
    value.warn(value.text(), "HTCondor's folder SHARE has no effect in roost, where SHARE sets users' caps");
    return;
  }
  Share share;
  Group group{.name = value.name().substr(value.name().find('_') + 1)};
  std::vector<std::string>& users = group.users;
  std::vector<Key> keys{{"weight",
                         [&](const SettingValue& v) {
                           share.weight = v.real();
                           if (share.weight >= least_weight && share.weight <= most_weight) return;
                           v.fail(v.text(), "a weight must be from 0.000001 to 1000000",
                                  "to stop a user's jobs, write `jobs=0`");
                         }},
                        cap_key("", "Jobs", share.caps)};
  const std::vector<std::string> resources = resource_names(settings);
  for (const std::string& resource : resources) keys.push_back(cap_key("", resource, share.caps));
  if (!is_for_all) {
    keys.push_back(cap_key("total_", "Jobs", group.caps));
    for (const std::string& resource : resources) keys.push_back(cap_key("total_", resource, group.caps));
    keys.push_back({"users", [&](const SettingValue& v) {
                      for (const std::string_view user : v.list()) users.push_back(text::lower(user));
                    }});
  }
  read_fields(value, keys, "weight=2 cpus=32");
  if (is_for_all) {
    settings.default_share = share;
    return;
  }
  if (!group.caps.empty()) {
    if (users.empty())
      value.fail(value.text(), "a `total_` cap is for a group", "list its members, as in `users=ann,bo`");
    settings.groups.push_back(group);
    // Its members may then have lines of their own, and be in other groups.
    if (share.weight == 0 && share.caps.empty()) return;
  }
  if (users.empty()) users.push_back(text::lower(group.name));
  for (const std::string& user : users) {
    if (user.empty())
      value.fail(value.text(), "the user's name is missing", "write SHARE_<user>, or SHARE for everybody");
    if (!settings.shares.emplace(user, share).second)
      value.fail(value.text(), backquoted(user) + " has a share already");
  }
}

void read_queue(Settings& settings, const SettingValue& value) {
  if (!has_fields(value) && serves_another_line(value, settings)) return;
  Queue queue{.name = value.name().substr(value.name().find('_') + 1)};
  if (queue.name.empty()) value.fail(value.text(), "the queue's name is missing", "write QUEUE_<name>");
  if (text::equal_ignoring_case(queue.name, "DEFAULT") && !has_fields(value)) {
    value.fail(value.text(), "this would be a queue named " + backquoted(queue.name),
               "did you mean DEFAULT_QUEUE?");
  }
  const std::vector<std::string> resources = resource_names(settings);
  read_fields(value, queue_keys(queue, resources), "nodes=gpu* max_time=2h");
  check_defaults(queue, value);
  settings.queues.push_back(std::move(queue));
}

void read_default_queue(Settings& settings, const SettingValue& value) {
  const std::vector<std::string_view> words = value.list();
  std::vector<std::string_view> names;
  for (const Queue& queue : settings.queues) {
    if (words.size() == 1 && text::equal_ignoring_case(queue.name, words[0]))
      settings.default_queue = queue.name;
    names.emplace_back(queue.name);
  }
  if (!settings.default_queue.empty()) return;
  const std::optional<std::string_view> meant = text::nearest(value.text(), names);
  value.fail(value.text(), "there is no queue " + backquoted(value.text()),
             meant ? fmt::format("did you mean `{}`?", *meant)
                   : "define it in a line such as `QUEUE_<name> = nodes=*`");
}

void read_concurrency_limit(Settings& settings, const SettingValue& value) {
  static constexpr std::string_view misleading[] = {"time", "walltime", "runtime", "memory", "mem",
                                                    "cpu",  "cpus",     "job",     "jobs",   "user"};
  const std::string name = text::lower(value.name().substr(0, value.name().rfind('_')));
  const bool is_helper = serves_another_line(value, settings);
  if (name.empty() || (is_helper && !(value.number() >= 0))) return;
  if (!is_helper) {
    const std::string meaning =
        fmt::format("{} limits only the jobs that say `concurrency_limits = {}`", value.name(), name);
    const std::string others = "for other limits, see SHARE and QUEUE_<name>";
    if (!value.number()) value.fail(value.text(), meaning + ", and must be a number", others);
    if (std::ranges::count(misleading, name) > 0) value.warn(value.text(), meaning, others);
    if (name == "concurrency") value.warn(value.text(), meaning, "did you mean CONCURRENCY_LIMIT_DEFAULT?");
    if (const auto meant = nearest_lookalike(value.name())) {
      value.warn(value.text(), meaning,
                 fmt::format("if you mean HTCondor's {}, that has no effect in roost", *meant));
    }
  }
  settings.concurrency_limits[name] = value.real();
}

void read_default_concurrency_limit(Settings& settings, const SettingValue& value) {
  std::string group = text::lower(value.name().substr(std::string_view{"CONCURRENCY_LIMIT_DEFAULT"}.size()));
  if (!group.empty()) group = group.substr(1) + '.';
  settings.concurrency_limits[group] = value.real();
}

}  // namespace roost::config
