#include "macro/input.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "macro/diagnostic.h"
#include "macro/limits.h"
#include "os/child.h"
#include "os/file.h"
#include "text/grouped_words.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::macro {
namespace {

SourcePtr checked(std::string name, std::string bytes, const Position& named_at) {
  const std::size_t first_nul = bytes.find('\0');
  const bool has_wide_mark = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  const bool every_other_is_nul =
      first_nul < 2 && bytes.size() >= 4 && bytes[first_nul + 2] == '\0' && bytes[1 - first_nul] != '\0';
  if (has_wide_mark || every_other_is_nul) {
    throw Error{
        named_at, fmt::format("{} is in UTF-16", name),
        fmt::format("save it as UTF-8, or convert it: iconv -f UTF-16 -t UTF-8 {}", text::shell_word(name))};
  }
  if (first_nul != std::string::npos) {
    throw Error{named_at, fmt::format("{} is a binary file, not text: byte {} is NUL", name, first_nul + 1)};
  }
  if (bytes.size() > max_file_bytes) {
    throw Error{named_at, fmt::format("{} is larger than the limit of {} MiB", name, max_file_bytes >> 20)};
  }
  return std::make_shared<const Source>(std::move(name), std::move(bytes));
}

/// The inside of `"a 'b c'"`. A doubled double quote stands for one.
std::vector<std::string> split_quoted(std::string_view inside) {
  const std::string line = text::replace_all(inside, "\"\"", "\"");
  std::vector<std::string> words;
  for (text::GroupedWords reader{line}; std::optional<std::string> word = reader.next();)
    words.push_back(std::move(*word));
  return words;
}

std::vector<std::string> split_command(std::string_view command) {
  if (command.size() >= 2 && command.starts_with('"') && command.ends_with('"')) {
    return split_quoted(command.substr(1, command.size() - 2));
  }
  const std::vector<std::string_view> words = text::split(command, text::blanks);
  return {words.begin(), words.end()};
}

pid_t spawn(const std::vector<std::string>& words, const os::File& output, const Position& named_at) {
  try {
    const os::File nothing{"/dev/null", O_RDONLY};
    return os::spawn(words, {.input = nothing.fd(), .output = output.fd()});
  } catch (const std::system_error& error) {
    const bool is_here = error.code() == std::errc::no_such_file_or_directory &&
                         words[0].find('/') == std::string::npos && ::access(words[0].c_str(), X_OK) == 0;
    throw Error{named_at, fmt::format("cannot run {}: {}", backquoted(words[0]), error.code().message()),
                is_here ? "write " + backquoted("./" + words[0]) : ""};
  }
}

std::string unreadable_fix(const std::string& path, std::error_code code) {
  if (code == std::errc::is_a_directory) return "name a file in it";
  if (code != std::errc::no_such_file_or_directory) return {};
  if (path.starts_with('"') || path.starts_with('\'')) return "leave out the quotes";
  if (path.starts_with('~')) return "write `$ENV(HOME)` for `~`";
  if (path.find_first_of("*?") != std::string::npos) return "no shell expands `*` here: name one file";
  if (path.find(' ') != std::string::npos)
    return "name one file; to read a command's output, end the line with `|`";
  return path.starts_with('/') ? "check the path"
                               : "check the path; a relative one starts in the folder where you are";
}

}  // namespace

SourcePtr load_file(const std::string& path, const Position& named_at) {
  try {
    return checked(path, os::read_file(path, max_file_bytes + 1), named_at);
  } catch (const std::system_error& error) {
    throw Error{named_at, fmt::format("cannot read {}: {}", path, error.code().message()),
                named_at ? unreadable_fix(path, error.code()) : ""};
  }
}

SourcePtr load_standard_input(const Position& named_at) {
  return checked("<stdin>", os::read_all(STDIN_FILENO, max_file_bytes + 1, "standard input"), named_at);
}

SourcePtr load_command_output(std::string_view command, const Position& named_at) {
  command = text::trim(command);
  const std::vector<std::string> words = split_command(command);
  if (words.empty()) throw Error{named_at, "the command is empty"};

  os::Pipe pipe = os::make_pipe();
  const pid_t child = spawn(words, pipe.write_end, named_at);
  pipe.write_end.close();
  std::string output = os::read_all(pipe.read_end.fd(), max_file_bytes + 1, command);
  const bool endless = output.size() > max_file_bytes;
  if (endless) ::kill(child, SIGKILL);
  const int status = os::wait_for(child);

  if (status != 0 && !endless) {
    const bool expects_shell =
        !command.starts_with('"') && command.find_first_of("|<>;*\"'") != std::string_view::npos;
    throw Error{named_at,
                WIFEXITED(status)
                    ? fmt::format("{} failed with exit status {}", backquoted(command), WEXITSTATUS(status))
                    : fmt::format("{} was ended by signal {}", backquoted(command), WTERMSIG(status)),
                expects_shell ? "no shell reads this line: put it in a script, and name that" : ""};
  }
  return checked("the output of " + backquoted(command), std::move(output), named_at);
}

SourcePtr load_text(std::string name, std::string bytes) {
  return checked(std::move(name), std::move(bytes), {});
}

std::string resolve_path(std::string_view folder, std::string_view path) {
  if (folder.empty() || path.starts_with('/')) return std::string{path};
  while (path.starts_with("./")) path.remove_prefix(2);
  return fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", path);
}

}  // namespace roost::macro
