#include "submit/words.h"

#include <algorithm>
#include <csignal>

#include "classad/evaluate.h"
#include "text/grouped_words.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

struct Signal {
  std::string_view name;
  int number;
};

constexpr Signal signals[] = {
    {"HUP", SIGHUP},   {"INT", SIGINT},       {"QUIT", SIGQUIT}, {"ILL", SIGILL},     {"TRAP", SIGTRAP},
    {"ABRT", SIGABRT}, {"BUS", SIGBUS},       {"FPE", SIGFPE},   {"KILL", SIGKILL},   {"USR1", SIGUSR1},
    {"SEGV", SIGSEGV}, {"USR2", SIGUSR2},     {"PIPE", SIGPIPE}, {"ALRM", SIGALRM},   {"TERM", SIGTERM},
    {"CHLD", SIGCHLD}, {"CONT", SIGCONT},     {"STOP", SIGSTOP}, {"TSTP", SIGTSTP},   {"TTIN", SIGTTIN},
    {"TTOU", SIGTTOU}, {"URG", SIGURG},       {"XCPU", SIGXCPU}, {"XFSZ", SIGXFSZ},   {"IO", SIGIO},
    {"PROF", SIGPROF}, {"VTALRM", SIGVTALRM}, {"PWR", SIGPWR},   {"WINCH", SIGWINCH}, {"SYS", SIGSYS},
};

}  // namespace

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  for (text::GroupedWords reader{text}; std::optional<std::string> word = reader.next();)
    words.push_back(std::move(*word));
  return words;
}

void append_word(std::string& words, std::string_view word) {
  if (!words.empty()) words += ' ';
  if (!word.empty() &&
      std::ranges::none_of(word, [](char c) { return text::GroupedWords::separates(c) || c == '\''; })) {
    words += word;
  } else {
    words.append("'").append(text::replace_all(word, "'", "''")).append("'");
  }
}

std::vector<std::string> job_arguments(const classad::Ad& job) {
  const classad::Value arguments = classad::evaluate("Arguments", {.my = &job});
  if (arguments.is_string()) return split_words(*arguments.as_string());
  const classad::Value old_style = classad::evaluate("Args", {.my = &job});
  if (!old_style.is_string()) return {};
  const auto words = text::split(*old_style.as_string(), " \t\r\n");
  return {words.begin(), words.end()};
}

std::optional<int> signal_number(std::string_view text) {
  if (const auto number = text::to_number<int>(text))
    return *number > 0 && *number < NSIG ? number : std::nullopt;
  if (text::starts_with_ignoring_case(text, "SIG")) text.remove_prefix(3);
  for (const auto& [name, number] : signals) {
    if (text::equal_ignoring_case(name, text)) return number;
  }
  return std::nullopt;
}

std::string signal_name(int number) {
  const auto* signal = std::ranges::find(signals, number, &Signal::number);
  return signal == std::end(signals) ? std::to_string(number) : std::string{"SIG"}.append(signal->name);
}

}  // namespace roost::submit
