#include "dag/settings.h"

#include <algorithm>
#include <filesystem>
#include <variant>

#include <fmt/core.h>

#include "config/configuration.h"
#include "macro/input.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::dag {
namespace {

struct Setting {
  std::string_view name;
  std::variant<bool*, std::uint32_t*> place;
};

std::vector<Setting> table_of(Settings& settings) {
  return {
      {"DAGMAN_MAX_JOBS_SUBMITTED", &settings.most.jobs},
      {"DAGMAN_MAX_JOBS_IDLE", &settings.most.idle},
      {"DAGMAN_MAX_PRE_SCRIPTS", &settings.most.pre},
      {"DAGMAN_MAX_POST_SCRIPTS", &settings.most.post},
      {"DAGMAN_MAX_HOLD_SCRIPTS", &settings.most.hold},
      {"DAGMAN_ALWAYS_RUN_POST", &settings.always_runs_post},
      {"DAGMAN_SUBMIT_DEPTH_FIRST", &settings.submits_depth_first},
      {"DAGMAN_RETRY_NODE_FIRST", &settings.retries_node_first},
      {"DAGMAN_SUPPRESS_JOB_LOGS", &settings.suppresses_job_logs},
      {"DAGMAN_SUPPRESS_NOTIFICATION", &settings.suppresses_notification},
      {"DAGMAN_MAX_JOB_HOLDS", &settings.max_job_holds},
      {"DAGMAN_MAX_SUBMIT_ATTEMPTS", &settings.max_submit_attempts},
      {"DAGMAN_DEFAULT_APPEND_VARS", &settings.appends_variables},
      {"DAGMAN_MUNGE_NODE_NAMES", &settings.renames_nodes},
      {"DAGMAN_AUTO_RESCUE", &settings.rescues},
      {"DAGMAN_RESET_RETRIES_UPON_RESCUE", &settings.resets_retries},
      {"DAGMAN_USE_STRICT", &settings.is_strict},
      {"DAGMAN_MAX_RESCUE_NUM", &settings.max_rescue},
  };
}

void assign(const Setting& setting, std::string_view value, const macro::Position& position) {
  const auto number = text::to_number<std::uint32_t>(value);
  const auto truth = number ? std::optional{*number != 0} : macro::parse_boolean(value);
  const bool is_switch = std::holds_alternative<bool*>(setting.place);
  if (is_switch && truth) {
    *std::get<bool*>(setting.place) = *truth;
  } else if (number) {
    *std::get<std::uint32_t*>(setting.place) = *number;
  } else {
    throw macro::Error{position,
                       fmt::format("{} must be {}, and is {}", setting.name,
                                   is_switch ? "true or false" : "a count", macro::backquoted(value))};
  }
}

void take(config::Configuration& configuration, std::span<const Setting> table) {
  for (const Setting& setting : table) {
    const macro::Definition* definition = configuration.definition(setting.name);
    const std::string value = definition != nullptr ? configuration.value(setting.name).value_or("") : "";
    if (!value.empty()) assign(setting, macro::without_comment(value), definition->value.position_at(0));
  }
}

void warn_of_unused(config::Configuration& configuration, std::span<const Setting> table,
                    std::vector<macro::Diagnostic>& warnings) {
  std::vector<std::string_view> names;
  for (const Setting& setting : table) names.push_back(setting.name);
  for (const macro::Definition& definition : configuration.table()) {
    const std::string name = text::upper(configuration.without_prefix(definition.name));
    if (std::ranges::count(names, name) > 0 || configuration.is_referred_to(name)) continue;
    const auto meant = text::nearest(name, names);
    add_warning(warnings, {macro::Severity::warning, definition.position,
                           fmt::format("{} has no effect on a DAG in roost", definition.name),
                           meant ? fmt::format("did you mean `{}`?", *meant) : "", definition.name.size()});
  }
}

struct NamedFile {
  std::string path;
  macro::Position position;
};

NamedFile configuration_file(const Options& options, std::span<const File* const> files) {
  NamedFile only{options.config_file};
  for (const File* top : files) {
    top->for_each_statement([&](const Statement& statement, const File& file) {
      if (statement.keyword != Keyword::config) return;
      Words words = statement.words();
      const std::string_view typed = words.path("the file");
      words.finish();
      const std::string path = macro::resolve_path(file.folder, typed);
      const auto normal = [](const std::string& any) {
        return std::filesystem::absolute(any).lexically_normal();
      };
      if (!only.path.empty() && normal(only.path) != normal(path))
        words.fail(typed, fmt::format("a DAG has one configuration file, which is {}", only.path));
      only = {path, words.position_of(typed)};
    });
  }
  return only;
}

}  // namespace

Settings read_settings(const Options& options, std::span<const File* const> files, const std::string& root,
                       std::vector<macro::Diagnostic>& warnings) {
  Settings settings;
  const std::vector<Setting> table = table_of(settings);
  config::Configuration environment{"", {.prefixes = {"DAGMAN"}, .environment_overrides = true}};
  take(environment, table);

  if (const auto [path, position] = configuration_file(options, files); !path.empty()) {
    const std::string opened = macro::resolve_path(root, path);
    macro::load_file(opened, position);  // So that the fault of a missing one has its line.
    config::Configuration file{opened, {.prefixes = {"DAGMAN"}}};
    take(file, table);
    warnings.insert(warnings.end(), file.warnings().begin(), file.warnings().end());
    warn_of_unused(file, table, warnings);
  }

  Throttles& most = settings.most;
  most = {options.max_jobs.value_or(most.jobs), options.max_idle.value_or(most.idle),
          options.max_pre.value_or(most.pre), options.max_post.value_or(most.post),
          options.max_hold.value_or(most.hold)};
  settings.always_runs_post = options.always_runs_post.value_or(settings.always_runs_post);
  settings.suppresses_notification =
      options.suppresses_notification.value_or(settings.suppresses_notification);
  settings.rescues = options.rescues.value_or(settings.rescues);
  return settings;
}

}  // namespace roost::dag
