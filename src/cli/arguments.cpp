#include "cli/arguments.h"

#include <unistd.h>

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "cli/command_set.h"
#include "cli/suggestion.h"
#include "cli/wording.h"
#include "macro/diagnostic.h"
#include "os/error.h"
#include "os/exists.h"
#include "os/spawn.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

/// `-` and `-5` are not.
bool is_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && (word[1] == '-' || text::is_letter(word[1]));
}

/// Those of a command whose operands begin with "[drain | resume]".
std::vector<std::string_view> actions_of(const Command& command) {
  const std::string_view first = command.operands.substr(0, command.operands.find(']'));
  return first.find('|') == std::string_view::npos ? std::vector<std::string_view>{}
                                                   : text::split(first, "[ |");
}

bool has_any(std::string_view word, std::string_view characters) {
  return word.find_first_of(characters) != std::string_view::npos;
}

/// Whether the words are flags of the command's, as far as the first shows, then `--` and a command line.
bool lead_to_command_line(const Command& command, std::span<const std::string_view> words) {
  const auto dashes = std::ranges::find(words, "--");
  if (words.end() - dashes < 2 || is_flag(dashes[1])) return false;
  const std::string_view first = words.front().substr(0, words.front().find('='));
  return first == "--" || std::ranges::any_of(command.flags, [&](const Flag& flag) {
           return first.starts_with("--") ? first.substr(2) == flag.name
                                          : is_flag(first) && first[1] == flag.letter;
         });
}

/// Whether the first of the words that follow a flag is its optional value, or else an operand. It is the
/// value if it is nothing like a command or a file, or if there is plainly another.
bool is_optional_value(const Command& command, std::span<const std::string_view> operands,
                       std::span<const std::string_view> words) {
  if (words.empty() || is_flag(words.front())) return false;
  const std::string_view word = words.front();
  const auto rest = words.subspan(1);
  if (has_any(word, rest.empty() && operands.empty() ? "@" : "@ ") && !os::exists(std::string{word}) &&
      (command.takes_command_line || word.find_first_of("@ ") < word.find('=')))
    return true;
  if (command.takes_command_line) return lead_to_command_line(command, rest);
  const auto is_file = [](std::string_view each) { return !is_flag(each) && !has_any(each, "="); };
  return is_file(word) &&
         (std::ranges::any_of(operands, is_file) || (!rest.empty() && is_file(rest.front())));
}

/// `--notify ./hook ./job` cannot be told from `--notify ./wrapper ./job`, nor `--notify ada ./job` from a
/// typo.
void point_out_doubt(const Flag& flag, std::span<const std::string_view> words) {
  if (words.size() < 2 || is_flag(words[0]) || !is_program(words[1])) return;
  const bool is_own_program =
      has_any(words[0], "/") && !words[0].starts_with("/usr/") && !words[0].starts_with("/bin/");
  if (!is_own_program && is_program(words[0])) return;
  note(fmt::format("warning: {} is taken as the job's command; if it is meant for --{}, put `--` after it",
                   quote(words[0]), flag.name));
}

bool is_bare_number(std::string_view value) { return text::to_number<double>(value).value_or(0) > 0; }

}  // namespace

Arguments::Arguments(const Command& command, Words words) : command_{command} {
  while (!words.empty() && !wants_help_) {
    const std::string_view word = words.front();
    if (word == "--") operands_before_dashes_ = operands_.size();
    if (word == "--" || (command.takes_command_line && !is_flag(word))) {
      operands_.insert(operands_.end(), words.begin() + (word == "--" ? 1 : 0), words.end());
      break;
    }
    words = words.subspan(1);
    if (word == "--help" || word == "-h") {
      wants_help_ = true;
    } else if (is_flag(word)) {
      words = take_flag(word, words);
    } else {
      operands_.push_back(word);
    }
  }
  if (!wants_help_ && command.operands.empty() && !operands_.empty()) {
    throw misuse(fmt::format("`roost {}` has no use for {}", command.name, quote(operands_.front())));
  }
}

Arguments::Words Arguments::take_flag(std::string_view word, Words rest) {
  // A value may be attached: `--cpus=4`, `-c4`.
  const bool is_long = word.starts_with("--");
  const bool is_short = !is_long && (word.size() == 2 || text::is_digit(word[2]));
  const std::size_t end = std::min(is_short ? 2 : word.find('='), word.size());
  const Flag& flag = find_flag(word.substr(0, end));
  const std::size_t uses_before = uses_.size();

  if (flag.value.empty()) {
    if (end < word.size()) throw misuse(fmt::format("--{} takes no value", flag.name));
    uses_.push_back({flag.name, {}});
    return rest;
  }
  if (end < word.size()) uses_.push_back({flag.name, word.substr(is_short ? end : end + 1)});
  if (flag.value.starts_with('[')) {
    if (uses_.size() > uses_before) return rest;
    const bool is_next = is_optional_value(command_, operands_, rest);
    if (!is_next && command_.takes_command_line) point_out_doubt(flag, rest);
    uses_.push_back({flag.name, is_next ? rest.front() : ""});
    return rest.subspan(is_next ? 1 : 0);
  }
  const auto wants_more = [&] { return uses_.size() == uses_before || flag.value.ends_with("..."); };
  const auto is_value = [&](std::string_view next) { return flag.takes_any_word || !is_flag(next); };
  for (; wants_more() && !rest.empty() && is_value(rest.front()); rest = rest.subspan(1)) {
    uses_.push_back({flag.name, rest.front()});
  }
  if (uses_.size() == uses_before)
    throw misuse(fmt::format("--{0} needs a value: --{0} {1}", flag.name, flag.value));
  return rest;
}

const Flag& Arguments::find_flag(std::string_view typed) const {
  const bool is_long = typed.starts_with("--");
  const std::string_view name = typed.substr(is_long ? 2 : 1);
  for (const Flag& flag : command_.flags) {
    if (is_long ? !name.empty() && (name == flag.name || name == flag.alias)
                : name.size() == 1 && name.front() == flag.letter)
      return flag;
  }

  std::vector<KnownName> known;
  for (const Flag& flag : command_.flags) known.push_back({flag.name, flag.elsewhere});
  known.push_back({"help"});
  const std::string problem = fmt::format("`roost {}` has no flag {}", command_.name, quote(typed));
  if (is_long && std::ranges::count(actions_of(command_), name) > 0)
    throw misuse(fmt::format("{}; did you mean `roost {} {}`?", problem, command_.name, name));
  const auto meant = suggest(name, known);
  throw misuse(meant ? fmt::format("{}; did you mean `--{}`?", problem, *meant) : problem);
}

std::optional<std::string_view> Arguments::value(std::string_view flag) const {
  const auto last =
      std::find_if(uses_.rbegin(), uses_.rend(), [&](const Use& use) { return use.flag == flag; });
  if (last == uses_.rend()) return std::nullopt;
  return last->value;
}

std::optional<std::int32_t> Arguments::number(std::string_view flag, std::int32_t least) const {
  const auto typed = value(flag);
  if (!typed) return std::nullopt;
  const auto number = text::to_number<std::int32_t>(typed->substr(typed->starts_with('+') ? 1 : 0));
  if (number && *number >= least) return number;
  throw bad_value(
      flag, *typed,
      fmt::format("a whole number from {} to {}", least, std::numeric_limits<std::int32_t>::max()));
}

std::optional<std::int64_t> Arguments::size(std::string_view flag, text::SizeUnit unit) const {
  const auto typed = value(flag);
  if (!typed) return std::nullopt;
  if (is_bare_number(*typed))
    throw bad_value(flag, *typed, fmt::format("a unit too, as in {0}M or {0}G", *typed));
  const auto size = text::parse_size(*typed, unit);
  if (size.value_or(0) <= 0) throw bad_value(flag, *typed, "a size such as 512M or 4G");
  return size;
}

std::optional<std::chrono::seconds> Arguments::duration(std::string_view flag) const {
  const auto typed = value(flag);
  if (!typed) return std::nullopt;
  if (is_bare_number(*typed)) {
    throw bad_value(flag, *typed, fmt::format("a unit too, as in {0}s, {0}m or {0}h", *typed));
  }
  const auto duration = text::parse_duration(*typed);
  if (!duration || duration->count() <= 0 || duration->count() > std::numeric_limits<std::int32_t>::max()) {
    throw bad_value(flag, *typed, "a time such as 90s, 45m, 2h, 1d12h or 1:30:00");
  }
  return duration;
}

void Arguments::forbid_together(std::string_view flag, std::string_view other) const {
  if (has(flag) && has(other)) throw misuse(fmt::format("--{} and --{} do not go together", flag, other));
}

std::runtime_error Arguments::misuse(std::string_view message) const {
  return std::runtime_error{fmt::format("{}\nSee `roost help {}`.", message, command_.name)};
}

std::runtime_error bad_value(std::string_view flag, std::string_view value, std::string_view wanted) {
  return std::runtime_error{fmt::format("--{} takes {}, not {}", flag, wanted, quote(value))};
}

std::string quote(std::string_view word) { return text::printable(macro::backquoted(word)); }

int hand_over(const Arguments& arguments) {
  std::vector<std::string> words{os::sibling_program(fmt::format("roost-{}", arguments.command().name))};
  for (const auto& [flag, value] : arguments.uses()) {
    // A switch has no value at all, which differs from an empty one.
    words.push_back(value.data() == nullptr ? fmt::format("--{}", flag)
                                            : fmt::format("--{}={}", flag, value));
  }
  words.emplace_back("--");
  words.insert(words.end(), arguments.operands().begin(), arguments.operands().end());
  ::execv(words.front().c_str(), os::exec_array(words).data());
  os::throw_errno("run", words.front());
}

}  // namespace roost::cli
