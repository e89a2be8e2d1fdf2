#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "config/detected.h"
#include "macro/diagnostic.h"
#include "macro/scope.h"
#include "macro/table.h"

namespace roost::config {

/// The name of the source of a definition that a `_CONDOR_` variable made.
inline constexpr std::string_view environment_source = "<Environment>";

struct LoadOptions {
  /// `PREFIX.NAME` goes before `NAME`, and an earlier prefix before a later one. The last is the subsystem.
  std::vector<std::string> prefixes = {"TOOL"};
  /// If absent, sysfs is read when a DETECTED_ macro is first looked up.
  std::optional<Detected> detected;
  /// `_CONDOR_NAME` in the environment goes before the files' `NAME`.
  bool environment_overrides = false;
  /// roost.conf may be absent, and its relative paths start in its own folder, since the daemon and each
  /// command have another working directory.
  bool is_pool_file = false;
};

LoadOptions options_of_daemon(std::optional<Detected> detected);

/// The macros of a configuration file and of the local files that it names, over the built-in ones.
class Configuration : public macro::ProcessScope {
 public:
  /// Throws macro::Error. An empty path reads no file, and one that ends in `|` is a command.
  Configuration(const std::string& path, LoadOptions options);

  std::optional<macro::Macro> find(std::string_view name) override;
  /// None, since each reader has another: `$Ff()` leaves a relative path as it is.
  std::string_view working_directory() override { return {}; }

  /// What the files or the environment say, with prefixes taken into account.
  const macro::Definition* definition(std::string_view name) const;
  /// The text that a name has if nothing defines it: a built-in macro, or a setting's default.
  std::optional<std::string_view> default_text(std::string_view name);
  /// Expanded. Nothing if the name is not defined. Throws macro::Error.
  std::optional<std::string> value(std::string_view name);

  /// Where a path that a setting gives leads.
  std::string resolve(std::string_view path) const;

  /// `NUM_CPUS` for `STARTD.NUM_CPUS`, if that is one of the prefixes.
  std::string_view without_prefix(std::string_view name) const;
  /// Whether the value of some macro refers to it.
  bool is_referred_to(std::string_view name);

  /// Whether find() has given this definition, as for a condition or a setting.
  bool was_read(const macro::Definition& definition) const { return read_.contains(definition.name); }

  const macro::Table& table() const { return table_; }
  /// The main file, if it was there, and then the local ones, in the order read.
  const std::vector<std::string>& files() const { return files_; }
  const std::vector<macro::Diagnostic>& warnings() const { return warnings_; }
  void add_warning(macro::Diagnostic warning) { warnings_.push_back(std::move(warning)); }

 private:
  using Names = std::unordered_set<std::string, macro::NameHash, macro::NameEqual>;

  void read_source(const std::string& name, const macro::Position& named_at);
  void read_local_folders();
  void read_local_files();
  void read_environment();
  macro::Position place_of(std::string_view name) const;
  bool is_true(std::string_view name);
  std::string_view detected_cpus();

  LoadOptions options_;
  std::string root_;
  macro::Table table_, built_in_;
  Names read_;
  std::optional<Names> referred_to_;
  std::vector<std::string> files_;
  std::vector<macro::Diagnostic> warnings_;
  bool is_counting_cpus_ = false;
};

/// What the condor_* commands see: `file`, else the one that CONDOR_CONFIG names, else the pool's roost.conf;
/// and then the `_CONDOR_` variables.
Configuration load_for_tools(std::string_view subsystem = "TOOL", std::string_view local_name = {},
                             std::string_view file = {});

}  // namespace roost::config
