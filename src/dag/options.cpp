#include "dag/options.h"

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <variant>

#include <fmt/core.h>

#include "macro/diagnostic.h"
#include "macro/input.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::dag {
namespace {

/// A flag without a value, which sets a choice that may be left open.
struct Choice {
  std::optional<bool> Options::* member;
  bool value;
};

struct Flag {
  std::string_view name;
  std::variant<std::string Options::*, int Options::*, std::uint32_t Options::*,
               std::optional<std::uint32_t> Options::*, std::optional<bool> Options::*, bool Options::*,
               Choice>
      place;
};

constexpr Flag flags[] = {
    {"-Config", &Options::config_file},
    {"-UseDagDir", &Options::uses_dag_folder},
    {"-outfile_dir", &Options::output_folder},
    {"-MaxIdle", &Options::max_idle},
    {"-MaxJobs", &Options::max_jobs},
    {"-MaxPre", &Options::max_pre},
    {"-MaxPost", &Options::max_post},
    {"-MaxHold", &Options::max_hold},
    {"-AlwaysRunPost", Choice{&Options::always_runs_post, true}},
    {"-DontAlwaysRunPost", Choice{&Options::always_runs_post, false}},
    {"-suppress_notification", Choice{&Options::suppresses_notification, true}},
    {"-dont_suppress_notification", Choice{&Options::suppresses_notification, false}},
    {"-AutoRescue", &Options::rescues},
    {"-DoRescueFrom", &Options::rescue_from},
    {"-load_save", &Options::save_file},
    {"-DoRecov", &Options::recovers},
    {"-force", &Options::forces},
    {"-Priority", &Options::priority},
    {"-Overflow", &Options::overflows},
    {"-Debug", &Options::debug_level},
};

// What HTCondor's condor_submit_dag tells its own daemon, or has already put in the submit file.
constexpr std::string_view idle_switches[] = {"-f", "-verbose", "-update_submit", "-import_env",
                                              "-AllowVersionMismatch"};
constexpr std::string_view idle_flags[] = {
    "-p",           "-l",          "-Lockfile",     "-CsdVersion", "-dagman", "-notification",
    "-include_env", "-insert_env", "-SubmitMethod", "-BatchName"};

struct Writer {
  const Options& options;
  std::string_view name;
  std::vector<std::string>& words;

  void operator()(bool Options::* member) const {
    if (options.*member) words.emplace_back(name);
  }
  void operator()(Choice choice) const {
    if (options.*choice.member == choice.value) words.emplace_back(name);
  }
  template <typename Value>
  void operator()(Value Options::* member) const {
    if (options.*member != Options{}.*member)
      words.insert(words.end(), {std::string{name}, to_word(options.*member)});
  }

  static std::string to_word(const std::string& text) { return text; }
  static std::string to_word(std::int64_t number) { return std::to_string(number); }
  template <typename Number>
  static std::string to_word(std::optional<Number> number) {
    return std::to_string(*number);
  }
};

struct Reader {
  Options& options;
  std::string_view name;
  std::span<const std::string_view>& rest;

  void operator()(bool Options::* member) const { options.*member = true; }
  void operator()(Choice choice) const { options.*choice.member = choice.value; }
  void operator()(std::string Options::* member) const { options.*member = value(); }
  void operator()(int Options::* member) const { options.*member = number<int>(); }
  template <typename Count>
  void operator()(Count Options::* member) const {
    options.*member = number<std::uint32_t>();
  }

  std::string_view value() const {
    if (rest.empty()) throw std::runtime_error{fmt::format("{} needs a value", name)};
    return std::exchange(rest, rest.subspan(1)).front();
  }
  template <typename Number>
  Number number() const {
    const std::string_view word = value();
    if (const auto number = text::to_number<Number>(word)) return *number;
    throw std::runtime_error{fmt::format("{} needs a number, not `{}`", name, text::printable(word))};
  }
};

}  // namespace

std::vector<std::string> to_arguments(const Options& options) {
  std::vector<std::string> words;
  for (const std::string& file : options.files) words.insert(words.end(), {"-Dag", file});
  for (const Flag& flag : flags) std::visit(Writer{options, flag.name, words}, flag.place);
  return words;
}

Options from_arguments(std::span<const std::string_view> arguments) {
  Options options;
  while (!arguments.empty()) {
    const std::string_view word = std::exchange(arguments, arguments.subspan(1)).front();
    const auto is_named = [&](std::string_view name) { return text::equal_ignoring_case(word, name); };
    const Reader reader{options, word, arguments};
    if (const Flag* flag = std::ranges::find_if(flags, is_named, &Flag::name); flag != std::end(flags)) {
      std::visit(reader, flag->place);
    } else if (is_named("-Dag")) {
      options.files.emplace_back(reader.value());
    } else if (std::ranges::any_of(idle_flags, is_named)) {
      reader.value();
    } else if (std::ranges::none_of(idle_switches, is_named)) {
      throw std::runtime_error{fmt::format("`{}` is no argument of a DAG's driver", text::printable(word))};
    }
  }
  if (options.files.empty()) throw std::runtime_error{"name the DAG file with -Dag"};
  return options;
}

Options for_subdag(const Options& outer, std::string file) {
  return {.files = {std::move(file)},
          .uses_dag_folder = outer.uses_dag_folder,
          .output_folder = outer.output_folder,
          .suppresses_notification = outer.suppresses_notification,
          .rescues = outer.rescues,
          .forces = outer.forces,
          .overflows = outer.overflows,
          .batch_name = outer.batch_name,
          .batch_id = outer.batch_id};
}

std::string working_folder(const Options& options, const std::string& file) {
  return options.uses_dag_folder ? std::filesystem::path{file}.parent_path().string() : "";
}

std::optional<std::string_view> add_assignments(std::string_view list,
                                                std::vector<std::pair<std::string, std::string>>& variables) {
  const bool names_separator = list.find_first_of("!#$%&*+,-/:;<>?@^`|~") == 0;
  for (const std::string_view piece : text::split(list, names_separator ? list.substr(0, 1) : ";")) {
    const std::size_t equals = piece.find('=');
    if (equals == 0 || equals == std::string_view::npos) return piece;
    variables.emplace_back(text::trim(piece.substr(0, equals)), piece.substr(equals + 1));
  }
  return std::nullopt;
}

SideFiles::SideFiles(const Options& options) {
  const std::string& primary = options.files.front();
  submit = primary + ".condor.sub";
  log = primary + ".dagman.log";
  output = primary + ".lib.out";
  error = primary + ".lib.err";
  debug = primary + ".dagman.out";
  if (!options.output_folder.empty())
    debug = macro::resolve_path(options.output_folder, std::filesystem::path{debug}.filename().string());
  nodes_log = primary + ".nodes.log";
  metrics = primary + ".metrics";
  lock = primary + ".lock";
  halt = primary + ".halt";
}

}  // namespace roost::dag
