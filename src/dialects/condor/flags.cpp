#include "dialects/condor/flags.h"

#include <sys/utsname.h>

#include <cstdlib>

#include <fmt/core.h>

#include "model/version.h"
#include "os/error.h"
#include "text/nearest.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

using Words = std::span<const std::string_view>;

constexpr Flag help_flag{"help", 1, "", "Show this help"};
constexpr Flag version_flag{"version", 1, "", "Show the version"};

bool looks_like_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && (text::is_letter(word[1]) || word[1] == '-');
}

const Flag* row_named(std::span<const Flag> flags, std::string_view name) {
  const auto row = std::ranges::find(flags, name, &Flag::name);
  return row == flags.end() ? nullptr : &*row;
}

const Flag* row_for(std::span<const Flag> flags, std::string_view typed) {
  const auto fits = [&](const Flag& flag) {
    return typed.size() >= flag.shortest && flag.name.starts_with(typed);
  };
  if (const Flag* exact = row_named(flags, typed)) return exact;
  if (const auto row = std::ranges::find_if(flags, fits); row != flags.end()) return &*row;
  if (fits(help_flag)) return &help_flag;
  return fits(version_flag) ? &version_flag : nullptr;
}

[[noreturn]] void refuse_unknown(const Usage& usage, std::string_view typed) {
  std::vector<std::string_view> names{help_flag.name, version_flag.name};
  for (const Flag& flag : usage.flags) names.push_back(flag.name);
  auto meant = text::nearest(typed, names);
  for (const std::string_view name : names) {
    if (!meant && !typed.empty() && text::starts_with_ignoring_case(name, typed)) meant = name;
  }
  const std::string advice =
      meant ? fmt::format("did you mean -{}?", *meant) : fmt::format("see {} -help", usage.program);
  throw UsageError{fmt::format("unknown flag -{}; {}", text::printable(typed), advice)};
}

const Flag& resolve(const Usage& usage, std::string_view typed) {
  const Flag* flag = row_for(usage.flags, usage.ignores_case ? text::lower(typed) : std::string{typed});
  if (!flag) refuse_unknown(usage, typed);
  if (!flag->alias_of.empty()) flag = row_named(usage.flags, flag->alias_of);
  if (!flag) std::abort();
  if (!flag->why_unsupported.empty()) {
    throw UsageError{fmt::format("-{} is not supported: {}", flag->name, flag->why_unsupported)};
  }
  return *flag;
}

/// Moves the flag's values off the front of `rest`.
std::vector<std::string_view> take_values(const Flag& flag, Words& rest) {
  const auto plain_words =
      static_cast<std::size_t>(std::ranges::find_if(rest, looks_like_flag) - rest.begin());
  const bool is_optional = flag.values.starts_with('[');
  std::size_t count = text::split(flag.values, " ").size();
  if (flag.values.find("...") != std::string_view::npos) {
    count = plain_words;
  } else if (is_optional) {
    count = std::min(count, plain_words);
  }
  if (count > rest.size() || (count == 0 && !is_optional && !flag.values.empty())) {
    throw UsageError{fmt::format("-{} needs {}", flag.name, flag.values)};
  }
  const Words values = rest.first(count);
  rest = rest.subspan(count);
  return {values.begin(), values.end()};
}

std::string help_line(const Flag& flag, std::span<const Flag> flags) {
  std::string form = fmt::format("-{}", flag.name);
  for (const Flag& other : flags) {
    if (other.alias_of == flag.name) form += fmt::format(", -{}", other.name);
  }
  if (!flag.modifiers.empty()) form += fmt::format("[:{}]", flag.modifiers);
  if (!flag.values.empty()) form += fmt::format(" {}", flag.values);
  constexpr std::size_t width = 28;
  if (form.size() > width) form += fmt::format("\n  {:{}}", "", width);
  return fmt::format("  {:{}}  {}\n", form, width, flag.help);
}

}  // namespace

std::int64_t Argument::number(std::int64_t least) const {
  const auto number = text::to_number<std::int64_t>(value());
  if (!number) {
    throw UsageError{fmt::format("-{} needs a whole number, not '{}'", flag, text::printable(value()))};
  }
  if (*number < least) throw UsageError{fmt::format("-{} must be at least {}", flag, least)};
  return *number;
}

std::optional<CommandLine> CommandLine::parse(const Usage& usage, Words words) {
  CommandLine line{usage.flags};
  bool flags_ended = false;
  while (!words.empty()) {
    std::string_view word = words.front();
    words = words.subspan(1);
    if (flags_ended || !looks_like_flag(word)) {
      line.arguments_.push_back({{}, {}, {word}});
      flags_ended |= usage.takes_command;
      continue;
    }
    if (word == "--") {
      flags_ended = true;
      continue;
    }
    word.remove_prefix(word.starts_with("--") ? 2 : 1);
    const std::string_view name = word.substr(0, word.find(':'));
    const std::string_view modifiers = word.substr(std::min(name.size() + 1, word.size()));
    const Flag& flag = resolve(usage, name);
    if (&flag == &help_flag || &flag == &version_flag) {
      fmt::print("{}", &flag == &help_flag ? help_text(usage) : version_text());
      return std::nullopt;
    }
    if (!modifiers.empty() && flag.modifiers.empty()) {
      throw UsageError{fmt::format("-{} takes nothing after a colon", flag.name)};
    }
    line.arguments_.push_back({flag.name, modifiers, take_values(flag, words)});
  }
  return line;
}

std::vector<std::string_view> CommandLine::operands() const {
  std::vector<std::string_view> operands;
  for (const Argument& argument : arguments_) {
    if (argument.is_operand()) operands.push_back(argument.value());
  }
  return operands;
}

const Argument* CommandLine::find(std::string_view flag) const {
  if (!row_named(flags_, flag)) std::abort();
  const auto last = std::ranges::find(arguments_.rbegin(), arguments_.rend(), flag, &Argument::flag);
  return last == arguments_.rend() ? nullptr : &*last;
}

std::optional<std::string_view> CommandLine::value(std::string_view flag) const {
  const Argument* argument = find(flag);
  return argument ? std::optional{argument->value()} : std::nullopt;
}

std::optional<std::int64_t> CommandLine::number(std::string_view flag, std::int64_t least) const {
  const Argument* argument = find(flag);
  return argument ? std::optional{argument->number(least)} : std::nullopt;
}

std::vector<std::string_view> CommandLine::values(std::string_view flag) const {
  if (!has(flag)) return {};
  std::vector<std::string_view> values;
  for (const Argument& argument : arguments_) {
    if (argument.flag == flag) values.insert(values.end(), argument.values.begin(), argument.values.end());
  }
  return values;
}

std::string help_text(const Usage& usage) {
  std::string help = fmt::format("Usage: {} {}\n\n", usage.program, usage.synopsis);
  for (const Flag& flag : usage.flags) {
    if (!flag.help.empty()) help += help_line(flag, usage.flags);
  }
  for (const Flag& flag : {help_flag, version_flag}) {
    if (!row_named(usage.flags, flag.name)) help += help_line(flag, {});
  }
  return help;
}

Platform platform() {
  utsname system{};
  os::check(::uname(&system), "uname");
  return {text::upper(system.machine), system.sysname};
}

std::string version_text() {
  const auto [arch, system] = platform();
  // Readers of the first line, DAGMan among them, want a date in third place: that of HTCondor's release.
  return fmt::format("$CondorVersion: {} 2026-03-16 BuildID: roost-{} $\n$CondorPlatform: {}-{} $\n",
                     condor_version, version(), arch, system);
}

}  // namespace roost::condor
