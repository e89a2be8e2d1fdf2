#include "dialects/torque/launcher.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "dialects/torque/attributes.h"
#include "model/hosts.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

using text::shell_word;

constexpr const char* plain_shell = "/bin/sh";

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_bourne(std::string_view shell) {
  static constexpr std::string_view names[] = {"sh", "ash", "bash", "dash", "ksh", "ksh93", "mksh", "zsh"};
  return std::ranges::count(names, base_name(shell)) > 0;
}

bool is_shell(std::string_view program) {
  return is_bourne(program) || program.ends_with("csh") || program.ends_with("fish");
}

std::string users_shell() {
  const passwd* account = ::getpwuid(::geteuid());
  return account != nullptr && is_shell(account->pw_shell) ? account->pw_shell : plain_shell;
}

/// Where the caller found this command. Empty if that cannot be told, or cannot stand in a PATH.
std::string folder_of_commands() {
  namespace fs = std::filesystem;
  const fs::path typed = program_invocation_name;
  const char* own = std::getenv("PATH");
  const std::string path = typed.has_parent_path() ? typed.parent_path().native() : own != nullptr ? own : "";
  for (const std::string_view folder : text::split(path, ":")) {
    if (std::error_code absent; fs::equivalent(folder / typed.filename(), "/proc/self/exe", absent))
      return fs::absolute(folder);
  }
  return {};
}

/// Of -S's "path[@host],...": the one for any host. Empty if there is none.
std::string chosen_shell(std::string_view list) {
  std::string chosen;
  for (const std::string_view entry : text::split(list, ",")) {
    if (entry.find('@') == std::string_view::npos) {
      chosen = entry;
    } else {
      warn(fmt::format("-S {} has no effect: a job has one shell, wherever it runs", entry));
    }
  }
  return chosen;
}

/// Torque's shell only starts the script, so `#!` decides. But no harm comes of -S reading a script that asks
/// for no more than sh, and -S with what is no shell can mean nothing else.
std::vector<std::string> interpreter(const posix::Script& script, const std::string& shell, bool is_chosen) {
  std::vector<std::string> words = posix::interpreter_of(script);
  if (words.empty() || !is_shell(shell)) return {shell};
  if (is_chosen && is_bourne(shell) && base_name(words.front()) == "sh") words.front() = shell;
  return words;
}

/// A word in which the shell fills in plain variables, and nothing else.
std::string word_with_variables(std::string_view text) {
  std::string word;
  while (const std::optional<Mention> mention = take_mention(text))
    word += fmt::format("{}\"${{{}}}\"", shell_word(mention->before), mention->name);
  return word + shell_word(text);
}

/// The lines that copy "local@host:remote,...". Relative names are from the home folder.
std::string staging(const Options& options, std::string_view direction) {
  const std::string list = options.extra(direction);
  std::string lines;
  for (const std::string_view item : text::split(list, ",")) {
    const std::size_t at = item.find('@'), colon = item.find(':', at);
    if (at == 0 || colon == std::string_view::npos || colon == at + 1 || colon + 1 == item.size())
      refuse_value(fmt::format("-W {}", direction), item, "write LOCAL@HOST:REMOTE");
    const std::string_view host = item.substr(at + 1, colon - at - 1);
    const std::string local = word_with_variables(item.substr(0, at)),
                      remote = word_with_variables(item.substr(colon + 1));
    const auto copy = [&](std::string_view there) {
      return direction == "stagein" ? fmt::format("{} {}", there, local) : fmt::format("{} {}", local, there);
    };
    lines += fmt::format(
        "(cd && case {} in localhost|\"${{ROOST_NODE%%.*}}\") [ {} -ef {} ] || cp -Rp -- {};; *) scp -Brp -- "
        "{};; esac){}\n",
        shell_word(short_host_name(host)), local, remote, copy(remote), copy(shell_word(host) + ':' + remote),
        direction == "stagein" ? " || exit" : "");
  }
  return lines;
}

/// A call with the arguments that Torque gives both, and then `more`.
std::string call(std::string_view resource, const std::string& path, std::string_view more) {
  if (::access(path.c_str(), X_OK) != 0)
    refuse_value(fmt::format("-l {}", resource), path, "that is no program");
  return fmt::format(R"x({} "$PBS_JOBID" "$(id -un)" "$(id -gn)" "$PBS_JOBNAME" {})x", shell_word(path),
                     more);
}

}  // namespace

std::vector<std::string> launcher(const posix::Script& script, const Options& options, const Booking& booking,
                                  const Folders& folders) {
  const std::string chosen = chosen_shell(options.label(attribute::shell_path_list));
  const std::string shell = chosen.empty() ? users_shell() : chosen;

  std::string before = fmt::format("export SHELL={}\n", shell_word(shell)), after;
  // Scripts call qsub, qstat and pbsdsh, and roost may be installed where no profile looks.
  if (const std::string folder = folder_of_commands(); !folder.empty())
    before += fmt::format("command -v qsub >/dev/null || PATH=$PATH:{}\n", shell_word(folder));
  // These two undo what the profile may have done.
  before += fmt::format("PATH=${{{0}-$PATH}}; unset {0}\n", sent_path);
  if (!options.start_folder.empty()) before += "cd \"$PBS_O_INITDIR\" || exit\n";

  const std::string resources = shell_word(text::replace_all(to_label(options.resources), "\n", ","));
  const std::string place = "\"$PBS_QUEUE\" " + shell_word(options.label(attribute::account));
  before += staging(options, "stagein");
  if (!booking.prologue.empty())
    before +=
        call("prologue", folders.resolve(booking.prologue), fmt::format("{} {} || exit\n", resources, place));
  if (booking.process_cpu_seconds) before += fmt::format("ulimit -t {}\n", *booking.process_cpu_seconds);
  if (!booking.epilogue.empty())
    after += call("epilogue", folders.resolve(booking.epilogue),
                  fmt::format("$$ {} '' {} $code\n", resources, place));
  after += staging(options, "stageout");

  // Signals go to all of a job's processes, and what comes after the script is to outlive them.
  const std::string text =
      after.empty()
          ? before + "exec \"$@\""
          : fmt::format("{}trap : HUP INT TERM USR1 USR2\n\"$@\"\ncode=$?\n{}exit $code", before, after);
  // A C shell cannot log in and take a command at once. It reads its cshrc when it runs the script.
  const std::string login = is_bourne(shell) && shell.starts_with('/') ? shell : plain_shell;
  std::vector<std::string> words{login, "-l", "-c", text, std::string{base_name(login)}};
  const std::vector<std::string> reader = options.is_interactive && !options.runs_command
                                              ? posix::interpreter_of(script)
                                              : interpreter(script, shell, !chosen.empty());
  if (reader.front().starts_with('/') && ::access(reader.front().c_str(), X_OK) != 0)
    warn(fmt::format("{}, which is to read the script, is no program on this machine", reader.front()));
  words.insert(words.end(), reader.begin(), reader.end());
  return words;
}

}  // namespace roost::torque
