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

bool is_flag(std::string_view word) { return word.starts_with('-'); }

void print_flags(const Usage& usage) {
  std::size_t widest = 0;
  for (const Flag& flag : usage.flags) widest = std::max(widest, flag.name.size() + 1 + flag.value.size());
  for (const auto& [name, value, help] : usage.flags)
    fmt::print("  {:{}}  {}\n", fmt::format("{} {}", name, value), widest, help);
  fmt::print("  {:{}}  Print this\n", "-help", widest);
}

}  // namespace

Flags::Flags(const Usage& usage, std::span<const std::string_view> words) {
  for (auto word = words.begin(); word != words.end();) {
    const auto flag = std::ranges::find(usage.flags, *word, &Flag::name);
    if (flag == usage.flags.end()) {
      throw Refusal{
          fmt::format("error: invalid option argument \"{}\"\nThis is Grid Engine's {}{}. Usage: {} -help",
                      text::printable(*word), usage.program,
                      usage.program == "qstat" || usage.program == "qselect" ? ", as SGE_ROOT is set" : "",
                      usage.program)};
    }
    const auto first = ++word;
    if (flag->value.ends_with("...")) {
      word = std::find_if(first, words.end(), is_flag);
    } else if (!flag->value.empty() && word != words.end() && !is_flag(*word)) {
      ++word;
    }
    if (flag->value.starts_with('<') && word == first)
      throw Refusal{fmt::format("{} option must have argument", flag->name)};
    uses_.push_back({flag->name, text::join(std::span{first, word}, ",")});
  }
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

int run_command(const Usage& usage, std::span<const std::string_view> words, int (*run)(const Flags&)) {
  if (std::ranges::count(words, "-help") > 0) {
    fmt::print("{}\nusage: {} [options]\n", release, usage.program);
    print_flags(usage);
    return 0;
  }
  if (std::ranges::count(words, "--help") > 0) {
    fmt::print("{}.\n\nUsage: {} [options]\n\n", usage.summary, usage.program);
    print_flags(usage);
    return 0;
  }
  try {
    return run(Flags{usage, words});
  } catch (const Refusal& refusal) {
    std::fflush(stdout);
    fmt::print(stderr, "{}\n", term::harmless(refusal.what()));
    return 1;
  }
}

}  // namespace roost::gridengine
