#include "dialects/condor/config_val.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "classad/evaluate.h"
#include "client/own_node.h"
#include "config/built_in.h"
#include "config/configuration.h"
#include "config/name_pattern.h"
#include "config/settings.h"
#include "dialects/condor/flags.h"
#include "macro/expand.h"
#include "macro/templates.h"
#include "os/file.h"
#include "os/identity.h"
#include "term/output.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

constexpr std::string_view edit_the_file = "edit roost.conf, and run condor_reconfig";
constexpr std::string_view only_local = "only this machine's configuration can be read";
constexpr std::string_view see_warnings = "the daemon warns of each line that it does not use";

constexpr Flag flags[] = {
    {"verbose", 1, "", "Also show where each macro is defined, and its raw text"},
    {"raw", 3, "", "Do not expand macros"},
    {"expanded", 2, "", "Expand macros; the default except with -dump"},
    {"evaluate", 2, "", "Evaluate each value as an expression"},
    {"default", 3, "", "Show the value that a name has when no file sets it"},
    {"dump", 1, "", "Show all macros, or those whose names match the patterns"},
    {"summary", 3, "", "Show what the files set, file by file", "detected"},
    {"writeconfig", 2, "<file>", "Write what the files set to one file, or with - print it", "upgrade"},
    {"config", 3, "", "List the files that were read"},
    {"macro", 3, "", "Expand the operands as text, such as '$Fn(EXECUTE)'", "path"},
    {"root-config", 4, "<file>", "Read this file, whatever CONDOR_CONFIG says"},
    {"subsystem", 3, "<name>", "Prefer NAME.X to X"},
    {"local-name", 3, "<name>", "Prefer NAME.X to the subsystem's X"},
    {"master", 2, "", "The same as -subsystem MASTER"},
    {"schedd", 2, "", "The same as -subsystem SCHEDD"},
    {"startd", 2, "", "The same as -subsystem STARTD"},
    {"collector", 3, "", "The same as -subsystem COLLECTOR"},
    {"negotiator", 2, "", "The same as -subsystem NEGOTIATOR"},
    {"owner", 2, "", "Show the user that the pool runs as"},
    {"mixedcase", 2},  // Names are always shown as they were typed.
    alias("info", 1, "verbose"),
    unsupported("name", 1, only_local),
    unsupported("pool", 1, only_local),
    unsupported("address", 1, only_local),
    unsupported("set", 3, edit_the_file),
    unsupported("unset", 3, edit_the_file),
    unsupported("rset", 2, edit_the_file),
    unsupported("runset", 2, edit_the_file),
    unsupported("used", 2, see_warnings),
    unsupported("unused", 3, see_warnings),
    unsupported("tilde", 1, "roost has no account of its own"),
    unsupported("stats", 4, "-dump lists the macros"),
    unsupported("debug", 3, "-verbose shows where a value comes from"),
};

constexpr Usage usage{"condor_config_val",
                      "[options] NAME...\n       condor_config_val use CATEGORY[:TEMPLATE]", flags};

/// In its place among the lines of standard output.
void print_aside(std::string_view line) {
  term::flush_stdout();
  fmt::print(stderr, "{}\n", line);
}

int not_defined(std::string_view name) {
  print_aside("Not defined: " + text::printable(name));
  return 1;
}

bool has_modifier(const CommandLine& line, std::string_view flag, std::string_view only) {
  const std::string_view given = line.find(flag)->modifiers;
  if (!only.starts_with(given)) throw UsageError{fmt::format("-{} takes only :{}", flag, only)};
  return !given.empty();
}

/// As a configuration file would have it.
std::string definition_text(std::string_view name, std::string_view value) {
  if (value.find('\n') == std::string_view::npos) return fmt::format("{} = {}\n", name, value);
  return fmt::format("{} @=end\n   {}\n@end\n", name, text::replace_all(value, "\n", "\n   "));
}

std::string comment(std::string_view label, std::string_view content) {
  if (content.find('\n') == std::string_view::npos) return fmt::format(" # {}: {}\n", label, content);
  return fmt::format(" # {}: \n #   {}\n", label, text::replace_all(content, "\n", "\n #   "));
}

std::string evaluated(const std::string& expression) {
  try {
    const classad::Value value =
        classad::evaluate(classad::parse(expression, classad::Syntax::old), {.now = std::time(nullptr)});
    return value.is_string() ? *value.as_string() : classad::unparse(value, classad::Syntax::old);
  } catch (const classad::SyntaxError&) {
    return expression;  // Such as a path, which is its own value.
  }
}

/// Built-in macros, and settings that have a default.
std::vector<std::string_view> predefined_names() {
  std::vector<std::string_view> names = config::built_in_names();
  for (const std::string_view name : config::setting_names()) names.push_back(name);
  return names;
}

std::string usual_spelling(std::string_view name) {
  for (const std::string_view known : predefined_names()) {
    if (text::equal_ignoring_case(known, name)) return std::string{known};
  }
  return text::upper(name);
}

struct SummaryOptions {
  bool with_detected = false;
  /// A line that only repeats a default is shown as a comment, and not left out.
  bool comment_defaults = false;
};

class Viewer {
 public:
  Viewer(const CommandLine& line, config::Configuration configuration)
      : line_{line}, configuration_{std::move(configuration)} {}

  int show(std::string_view name) {
    const Entry entry = look_up(name);
    const bool is_raw = line_.has("raw");
    const std::string value = is_raw ? entry.raw.value_or("") : cooked(entry);
    const bool is_verbose = line_.has("verbose");
    const int status = entry.raw && (is_raw || !value.empty()) ? 0 : not_defined(entry.name);
    if (status == 0) fmt::print("{}", is_verbose ? definition_text(entry.name, value) : value + "\n");
    if (!is_verbose) return status;
    if (entry.raw) fmt::print("{}", comment("at", entry.origin));
    if (entry.raw && !is_raw) {
      fmt::print("{}", comment("raw", fmt::format("{} = {}", entry.name, *entry.raw)));
    }
    fmt::print("\n");
    return status;
  }

  void show_expansion(std::string_view text) {
    std::string result = macro::expand(macro::SourceText{text}, configuration_, configuration_.table());
    if (has_modifier(line_, "macro", "path")) result = std::filesystem::path{result}.lexically_normal();
    fmt::print("{}\n", result);
  }

  void dump(const std::vector<std::string_view>& patterns) {
    fmt::print("# Configuration from machine: {}\n", os::host_name());
    if (patterns.empty()) dump_matching("");
    for (const std::string_view pattern : patterns) dump_matching(pattern);
    if (line_.has("verbose")) return;
    fmt::print("# Contributing configuration file(s):\n");
    for (const std::string& file : configuration_.files()) fmt::print("#\t{}\n", file);
  }

  void list_files() const {
    const std::vector<std::string>& files = configuration_.files();
    if (files.empty()) print_aside("No configuration file was read.");
    for (std::size_t i = 0; i < files.size(); ++i) {
      if (i == 0) print_aside("Configuration source:");
      if (i == 1) print_aside(fmt::format("Local configuration source{}:", files.size() > 2 ? "s" : ""));
      fmt::print("\t{}\n", files[i]);
    }
  }

  /// What differs from the defaults, under the name of the file that last set it.
  std::string summary(const SummaryOptions& options) {
    std::string result;
    const auto heading = [&](std::string_view source) {
      result += fmt::format("\n#\n# from {}\n#\n", source);
    };
    if (options.with_detected) {
      heading("<Detected>");
      for (const std::string_view name : config::built_in_names()) {
        if (config::is_detected(name)) {
          result += definition_text(name, configuration_.default_text(name).value_or(""));
        }
      }
    }
    std::string_view last_source;
    for (const macro::Definition* definition : in_file_order()) {
      const bool is_default = configuration_.default_text(definition->name) == definition->value.text();
      if (is_default && !options.comment_defaults) continue;
      const std::string_view source = definition->position.source->name();
      if (std::exchange(last_source, source) != source) heading(source);
      result += (is_default ? "#" : "") + definition_text(definition->name, definition->value.text());
    }
    return result;
  }

 private:
  struct Entry {
    std::string name;
    std::optional<std::string> raw;
    std::string origin;
    const macro::Definition* definition = nullptr;
  };

  static Entry entry_of(const macro::Definition& definition) {
    const std::string& source = definition.position.source->name();
    return {definition.name, definition.value.text(),
            source == config::environment_source
                ? source
                : fmt::format("{}, line {}", source, definition.position.line()),
            &definition};
  }

  Entry look_up(std::string_view name) {
    const macro::Definition* definition = configuration_.definition(name);
    if (definition != nullptr && !line_.has("default")) return entry_of(*definition);
    return {usual_spelling(name), std::optional<std::string>{configuration_.default_text(name)},
            config::is_detected(name) ? "<Detected>" : "<Default>"};
  }

  std::string cooked(const Entry& entry) {
    const macro::SourceText raw =
        entry.definition != nullptr ? entry.definition->value : macro::SourceText{entry.raw.value_or("")};
    const std::string value = macro::expand(raw, configuration_, configuration_.table(), entry.name);
    return line_.has("evaluate") ? evaluated(value) : value;
  }

  void dump_matching(std::string_view pattern) {
    const std::optional<config::NamePattern> compiled = config::NamePattern::compile(pattern, true);
    if (!compiled) {
      throw UsageError{fmt::format("'{}' is not a regular expression", text::printable(pattern))};
    }
    std::map<std::string_view, Entry, text::LessIgnoringCase> entries;
    for (const std::string_view name : predefined_names()) {
      if (configuration_.definition(name) != nullptr && !line_.has("default")) continue;
      if (compiled->matches(name)) entries[name] = look_up(name);
    }
    for (const macro::Definition& definition : configuration_.table()) {
      if (!line_.has("default") && compiled->matches(definition.name)) {
        entries[definition.name] = entry_of(definition);
      }
    }

    fmt::print("\n");
    if (!pattern.empty()) fmt::print("# Parameters with names that match {}:\n", pattern);
    const bool expands = line_.has("expanded") || line_.has("evaluate");
    for (const auto& [name, entry] : entries) {
      const std::string raw = entry.raw.value_or("");
      fmt::print("{}", definition_text(name, expands ? cooked(entry) : raw));
      if (!line_.has("verbose")) continue;
      fmt::print("{}{}", comment("at", entry.origin),
                 expands ? comment("raw", raw) : comment("expanded", cooked(entry)));
      const std::optional<std::string_view> preset = configuration_.default_text(name);
      if (preset && entry.definition != nullptr) fmt::print("{}", comment("default", *preset));
    }
  }

  std::vector<const macro::Definition*> in_file_order() const {
    std::map<std::string_view, std::size_t> rank;
    for (const std::string& file : configuration_.files()) rank.emplace(file, rank.size());
    std::vector<const macro::Definition*> definitions;
    for (const macro::Definition& definition : configuration_.table()) {
      rank.emplace(definition.position.source->name(), rank.size());
      definitions.push_back(&definition);
    }
    std::ranges::stable_sort(definitions, {}, [&](const macro::Definition* each) {
      return std::pair{rank[each->position.source->name()], each->position.offset};
    });
    return definitions;
  }

  const CommandLine& line_;
  config::Configuration configuration_;
};

/// `CATEGORY` or `CATEGORY:TEMPLATE`.
int show_template(std::string_view what, bool expands) {
  const std::size_t colon = what.find(':');
  const std::string_view category = what.substr(0, colon);
  if (colon == std::string_view::npos && !macro::template_names(category).empty()) {
    fmt::print("use {} accepts\n", text::upper(category));
    for (const std::string_view name : macro::template_names(category)) {
      if (macro::find_template(category, name)->text) fmt::print("  {}\n", name);
    }
    return 0;
  }
  const std::optional<macro::Template> found = macro::find_template(category, what.substr(colon + 1));
  if (!found) return not_defined("use " + text::upper(what));
  std::string lines{text::trim(found->text.value_or("# It has no effect in roost."))};
  if (expands) lines = macro::with_arguments(lines, "");
  fmt::print("use {}:{} {}\n\t{}\n", found->category, found->name, expands ? "expands to" : "is",
             text::replace_all(lines, "\n", "\n\t"));
  return 0;
}

config::Configuration load(const CommandLine& line) {
  std::string_view subsystem = line.value("subsystem").value_or("TOOL");
  for (const std::string_view daemon : {"master", "schedd", "startd", "collector", "negotiator"}) {
    if (line.has(daemon)) subsystem = daemon;
  }
  config::Configuration configuration = config::load_for_tools(
      text::upper(subsystem), line.value("local-name").value_or(""), line.value("root-config").value_or(""));
  for (const macro::Diagnostic& warning : configuration.warnings()) {
    fmt::print(stderr, "{}\n", macro::render(warning));
  }
  return configuration;
}

/// The file here says nothing of what holds for a node's pool.
void warn_of_pool_settings(std::span<const std::string_view> names) try {
  const auto is_of_pool = [](std::string_view name) {
    const config::Setting* setting = config::find_setting(name);
    return setting != nullptr && setting->scope == config::Setting::of_pool;
  };
  const auto name = std::ranges::find_if(names, is_of_pool);
  if (name == names.end() || std::getenv("CONDOR_CONFIG") != nullptr) return;
  client::Pool pool;
  if (const auto own = pool.is_running() ? client::describe_own_node(pool) : std::nullopt) {
    print_aside(
        fmt::format("note: {} is for the whole pool, so what counts is its value on the controller, {}",
                    text::printable(*name), text::printable(own->listens_at())));
  }
} catch (const std::runtime_error&) {
  return;  // This command needs no daemon.
}

void summarize(const CommandLine& line, Viewer& viewer) {
  if (const std::optional<std::string_view> file = line.value("writeconfig")) {
    const std::string body =
        viewer.summary({.comment_defaults = !has_modifier(line, "writeconfig", "upgrade")});
    if (*file == "-") {
      fmt::print("{}", body);
    } else {
      os::write_file(std::string{*file}, body);
    }
  }
  if (line.has("summary")) {
    const std::string body = viewer.summary({.with_detected = has_modifier(line, "summary", "detected")});
    const std::string version = version_text();
    fmt::print("# condor_config_val {}\n{}", version.substr(0, version.find('\n')), body);
  }
}

}  // namespace

int config_val(std::span<const std::string_view> arguments) {
  const std::optional<CommandLine> line = CommandLine::parse(usage, arguments);
  if (!line) return 0;
  const std::vector<std::string_view> operands = line->operands();
  if (operands.size() == 2 && text::equal_ignoring_case(operands[0], "use")) {
    return show_template(operands[1], line->has("expanded"));
  }
  if (operands.empty() &&
      std::ranges::none_of(std::array{"dump", "summary", "writeconfig", "config", "owner"},
                           [&](std::string_view flag) { return line->has(flag); })) {
    throw UsageError{"give the name of a macro, or -dump for all of them; -help lists the options"};
  }

  Viewer viewer{*line, load(*line)};
  if (line->has("owner")) fmt::print("{}\n", os::current_account().name);
  if (line->has("config")) viewer.list_files();
  summarize(*line, viewer);
  if (line->has("dump")) {
    viewer.dump(operands);
    return 0;
  }
  if (!line->has("root-config")) warn_of_pool_settings(operands);
  int status = 0;
  for (const std::string_view operand : operands) {
    if (line->has("macro")) {
      viewer.show_expansion(operand);
    } else {
      status |= viewer.show(operand);
    }
  }
  return status;
}

}  // namespace roost::condor
