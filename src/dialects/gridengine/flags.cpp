#include "dialects/gridengine/flags.h"

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

#include "term/harmless.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

/// Tools read the first line of -help to learn whose formats to expect.
constexpr std::string_view release = "SGE 8.1.9";

constexpr std::string_view last_flags[] = {"--", "-help", "--help"};

bool is_flag(std::string_view word) { return word.starts_with('-'); }

void print_flags(const Usage& usage) {
  std::size_t widest = 0;
  for (const Flag& flag : usage.flags) widest = std::max(widest, flag.name.size() + 1 + flag.value.size());
  for (const auto& [name, value, help] : usage.flags)
    fmt::print("  {:{}}  {}\n", fmt::format("{} {}", name, value), widest, help);
  fmt::print("  {:{}}  Print this\n", "-help", widest);
}

[[noreturn]] void refuse_unknown(const Usage& usage, std::string_view word) {
  constexpr std::string_view only_ours[] = {"qacct", "qconf", "qhost", "qlogin", "qmod", "qrsh"};
  const std::string_view program = usage.program;
  const bool has_operands = usage.place != Operands::none, is_condors = program == "condor_qsub";
  throw Refusal{
      fmt::format("{}: invalid option argument \"{}\"\nThis is {}'s {}{}. Usage: {} -help",
                  has_operands ? program : "error", text::printable(word),
                  is_condors ? "HTCondor" : "Grid Engine", program,
                  is_condors || std::ranges::count(only_ours, program) > 0 ? "" : ", as SGE_ROOT is set",
                  program),
      has_operands ? 2 : 1};
}

/// How many of the words after a flag are its value. There may be fewer.
std::size_t value_words(const Usage& usage, const Flag& flag, std::span<const std::string_view> words) {
  const auto plain = static_cast<std::size_t>(std::ranges::find_if(words, is_flag) - words.begin());
  if (flag.value.ends_with("...")) return plain;
  if (usage.place == Operands::none) return flag.value.empty() ? 0 : std::min<std::size_t>(plain, 1);
  // Here a value may begin with a dash, as a priority does.
  const std::string_view choices =
      flag.value.substr(0, flag.value.starts_with('[') ? flag.value.find(']') : 0);
  const bool has_choice = !words.empty() && std::ranges::count(text::split(choices, "[|"), words.front()) > 0;
  return static_cast<std::size_t>(std::ranges::count(flag.value, '<')) + (has_choice ? 1 : 0);
}

}  // namespace

Flags::Flags(const Usage& usage, std::span<const std::string_view> words) {
  const bool has_operands = usage.place != Operands::none;
  while (!words.empty()) {
    const std::string_view word = words.front();
    const bool is_operand = has_operands && (!is_flag(word) || word == "-");
    if (is_operand && usage.place == Operands::end_the_flags) break;
    words = words.subspan(1);
    if (is_operand) {
      uses_.push_back({"", std::string{word}});
      continue;
    }
    if (const auto* end = std::ranges::find(last_flags, word);
        end != std::end(last_flags) && (has_operands || word != "--")) {
      uses_.push_back({*end, ""});
      // After `--`, qsub reads the script from standard input.
      if (usage.place == Operands::end_the_flags && usage.program.ends_with("qsub")) rest_.emplace_back("-");
      break;
    }
    const auto flag = std::ranges::find(usage.flags, word, &Flag::name);
    if (flag == usage.flags.end()) refuse_unknown(usage, word);
    const std::size_t count = value_words(usage, *flag, words);
    if (count > words.size() || (flag->value.starts_with('<') && count == 0)) {
      throw Refusal{fmt::format("{}{}{} option must have argument", has_operands ? usage.program : "",
                                has_operands ? ": " : "", flag->name),
                    has_operands ? 2 : 1};
    }
    uses_.push_back({flag->name, text::join(words.first(count), ",")});
    words = words.subspan(count);
  }
  rest_.insert(rest_.end(), words.begin(), words.end());
}

void Flags::add_defaults(const Flags& defaults) {
  std::vector<Use> missing = defaults.uses_;
  std::erase_if(missing, [&](const Use& use) { return has(use.name); });
  uses_.insert(uses_.begin(), missing.begin(), missing.end());
}

std::optional<std::string_view> Flags::value(std::string_view name) const {
  const auto use = std::ranges::find(uses_.rbegin(), uses_.rend(), name, &Use::name);
  return use == uses_.rend() ? std::nullopt : std::optional<std::string_view>{use->value};
}

std::vector<std::string> Flags::list(std::string_view name) const {
  std::vector<std::string> items;
  for (const Use& use : uses_) {
    if (use.name != name) continue;
    for (const std::string_view item : text::split(use.value, ",")) items.emplace_back(item);
  }
  return items;
}

int run_command(const Usage& usage, std::span<const std::string_view> words, int (*run)(const Flags&)) try {
  const Flags flags{usage, words};
  if (!flags.has("-help") && !flags.has("--help")) return run(flags);
  const std::string synopsis =
      fmt::format("{} [options]{}{}", usage.program, usage.operands.empty() ? "" : " ", usage.operands);
  flags.has("-help") ? fmt::print("{}\nusage: {}\n", release, synopsis)
                     : fmt::print("{}.\n\nUsage: {}\n\n", usage.summary, synopsis);
  print_flags(usage);
  return 0;
} catch (const Refusal& refusal) {
  std::fflush(stdout);
  fmt::print(stderr, "{}\n", term::harmless(refusal.what()));
  return refusal.status;
}

}  // namespace roost::gridengine
