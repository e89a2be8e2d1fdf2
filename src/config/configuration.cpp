#include "config/configuration.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include "config/built_in.h"
#include "config/home.h"
#include "config/name_pattern.h"
#include "config/setting_value.h"
#include "config/settings.h"
#include "macro/expand.h"
#include "macro/input.h"
#include "macro/limits.h"
#include "macro/reader.h"
#include "os/exists.h"
#include "text/strings.h"

namespace roost::config {
namespace {

/// In the order of their bytes. A folder that is not there is empty.
std::vector<std::string> files_in(const std::string& folder, const std::optional<NamePattern>& excluded) {
  std::vector<std::string> paths;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator{folder, ignored}) {
    if (entry.is_directory(ignored) || (excluded && excluded->matches(entry.path().filename().native()))) {
      continue;
    }
    paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

/// A value that ends in `|` is one command, and any other a list of files.
std::vector<std::string> sources_in(std::string_view value) {
  value = text::trim(macro::without_comment(value));
  if (value.ends_with('|')) return {std::string{value}};
  const std::vector<std::string_view> names = text::split(value);
  return {names.begin(), names.end()};
}

}  // namespace

Configuration::Configuration(const std::string& path, LoadOptions options) : options_{std::move(options)} {
  root_ = std::filesystem::path{path}.parent_path();
  if (!path.empty() && (!options_.is_pool_file || os::exists(path))) read_source(path, {});

  const std::optional<std::string> folders = value("LOCAL_CONFIG_DIR");
  read_local_folders();
  read_local_files();
  if (value("LOCAL_CONFIG_DIR") != folders) read_local_folders();
  if (options_.environment_overrides) read_environment();
}

void Configuration::read_source(const std::string& name, const macro::Position& named_at) {
  if (files_.size() > macro::max_included_files) {
    throw macro::Error{
        named_at, fmt::format("there are more local files than the limit of {}", macro::max_included_files)};
  }
  const macro::SourcePtr source = name.ends_with('|')
                                      ? macro::load_command_output(name.substr(0, name.size() - 1), named_at)
                                      : macro::load_file(name, named_at);
  files_.push_back(name);
  const std::vector<std::string_view> names = setting_names();
  const std::string_view folder = options_.is_pool_file ? root_ : std::string_view{};
  macro::read(source, {.known_names = names, .folder = folder, .prefixes = options_.prefixes}, table_, *this,
              warnings_);
}

void Configuration::read_local_folders() {
  const std::vector<std::string> folders = sources_in(value("LOCAL_CONFIG_DIR").value_or(""));
  if (folders.empty()) return;
  const macro::Position named_at = place_of("LOCAL_CONFIG_DIR");
  const std::string pattern = value("LOCAL_CONFIG_DIR_EXCLUDE_REGEXP").value_or("");
  const std::optional<NamePattern> excluded = pattern.empty() ? std::nullopt : NamePattern::compile(pattern);
  if (!pattern.empty() && !excluded) {
    throw macro::Error{place_of("LOCAL_CONFIG_DIR_EXCLUDE_REGEXP"), "this is not a regular expression"};
  }
  for (const std::string& folder : folders) {
    for (const std::string& path : files_in(resolve(folder), excluded)) read_source(path, named_at);
  }
}

void Configuration::read_local_files() {
  std::string list = value("LOCAL_CONFIG_FILE").value_or("");
  std::vector<std::string> waiting = sources_in(list);
  std::vector<std::string> done;
  while (!waiting.empty()) {
    const std::string& name = done.emplace_back(std::move(waiting.front()));
    waiting.erase(waiting.begin());
    const std::string source = name.ends_with('|') ? name : resolve(name);
    if (name.ends_with('|') || os::exists(source) || is_true("REQUIRE_LOCAL_CONFIG_FILE")) {
      read_source(source, place_of("LOCAL_CONFIG_FILE"));
    }
    // A local file may name others, which then take the place of those that were still to come.
    if (std::string changed = value("LOCAL_CONFIG_FILE").value_or(""); changed != list) {
      list = std::move(changed);
      waiting = sources_in(list);
      std::erase_if(waiting, [&](const std::string& each) { return std::ranges::count(done, each) > 0; });
    }
  }
}

void Configuration::read_environment() {
  constexpr std::string_view prefix = "_CONDOR_";
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view variable = *entry;
    if (!text::starts_with_ignoring_case(variable, prefix)) continue;
    variable.remove_prefix(prefix.size());
    const auto source =
        std::make_shared<const macro::Source>(std::string{environment_source}, std::string{variable});
    macro::read_verbatim(source, table_, *this);
  }
}

std::string Configuration::resolve(std::string_view path) const {
  return macro::resolve_path(options_.is_pool_file ? root_ : std::string_view{}, path);
}

macro::Position Configuration::place_of(std::string_view name) const {
  const macro::Definition* found = definition(name);
  return found != nullptr ? found->value.position_at(0) : macro::Position{};
}

bool Configuration::is_true(std::string_view name) { return SettingValue{*this, name}.boolean(); }

const macro::Definition* Configuration::definition(std::string_view name) const {
  std::string prefixed;
  for (const std::string& prefix : options_.prefixes) {
    prefixed.assign(prefix).append(".").append(name);
    if (const macro::Definition* found = table_.find(prefixed)) return found;
  }
  return table_.find(name);
}

std::string_view Configuration::without_prefix(std::string_view name) const {
  const std::size_t dot = name.find('.');
  const auto begins_it = [&](const std::string& prefix) {
    return text::equal_ignoring_case(name.substr(0, dot), prefix);
  };
  return std::ranges::any_of(options_.prefixes, begins_it) ? name.substr(dot + 1) : name;
}

bool Configuration::is_referred_to(std::string_view name) {
  if (!referred_to_) {
    referred_to_.emplace();
    for (const macro::Definition& each : table_) {
      for (const std::string_view other : macro::scan_references(each.value.text()).macros)
        referred_to_->emplace(other);
    }
  }
  return referred_to_->contains(name);
}

std::optional<macro::Macro> Configuration::find(std::string_view name) {
  if (const macro::Definition* found = definition(name)) {
    read_.insert(found->name);
    return macro::Macro{found->value.text()};
  }
  const std::optional<std::string_view> text = default_text(name);
  return text ? std::optional{macro::Macro{*text}} : std::nullopt;
}

std::optional<std::string_view> Configuration::default_text(std::string_view name) {
  if (text::equal_ignoring_case(name, "DETECTED_CPUS")) return detected_cpus();
  if (const macro::Definition* known = built_in_.find(name)) return known->value.text();
  if (const Setting* setting = find_setting(name); setting != nullptr && !setting->default_text.empty()) {
    return setting->default_text;
  }
  Circumstances circumstances{options_.prefixes, root_, options_.detected};
  const std::optional<std::string> made = built_in_text(name, circumstances);
  if (!made) return std::nullopt;
  return built_in_.define(name, *made).value.text();
}

std::string_view Configuration::detected_cpus() {
  constexpr std::string_view setting = "COUNT_HYPERTHREAD_CPUS";
  if (std::exchange(is_counting_cpus_, true)) {
    throw macro::Error{place_of(setting), fmt::format("macro cycle: {0} -> DETECTED_CPUS -> {0}", setting),
                       "use DETECTED_PHYSICAL_CPUS, or DETECTED_CORES for the threads"};
  }
  const bool counts_threads = is_true(setting);
  is_counting_cpus_ = false;
  return default_text(counts_threads ? "DETECTED_CORES" : "DETECTED_PHYSICAL_CPUS").value_or("");
}

std::optional<std::string> Configuration::value(std::string_view name) {
  const std::optional<macro::Macro> found = find(name);
  if (!found) return std::nullopt;
  const macro::Definition* defined = definition(name);
  return macro::expand(defined != nullptr ? defined->value : macro::SourceText{found->text}, *this, table_,
                       name);
}

/// roostd does the work of all these daemons of HTCondor's.
LoadOptions options_of_daemon(std::optional<Detected> detected) {
  return {.prefixes = {"STARTER", "NEGOTIATOR", "SCHEDD", "STARTD"},
          .detected = std::move(detected),
          .is_pool_file = true};
}

Configuration load_for_tools(std::string_view subsystem, std::string_view local_name, std::string_view file) {
  LoadOptions options{.prefixes = {}, .environment_overrides = true};
  if (!local_name.empty()) {
    options.prefixes = {fmt::format("{}.{}", subsystem, local_name), std::string{local_name}};
  }
  options.prefixes.emplace_back(subsystem);

  if (const char* named = std::getenv("CONDOR_CONFIG"); named != nullptr && file.empty()) file = named;
  options.is_pool_file = file.empty();
  if (options.is_pool_file) return {Home::locate().config_file(), std::move(options)};
  return {file == "ONLY_ENV" ? "" : std::string{file}, std::move(options)};
}

}  // namespace roost::config
