#include "client/file_checks.h"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include <fmt/core.h>

#include "macro/lines.h"
#include "model/node_placeholder.h"
#include "os/exists.h"
#include "os/file.h"
#include "os/tree.h"
#include "submit/rules.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::client {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view for_another_processor = "a program for another kind of processor";

/// Empty unless it is a plain string. Any other expression is evaluated when the job starts.
std::string_view string_in(const classad::Ad& job, std::string_view attribute) {
  const classad::Expr* expr = job.find(attribute);
  const classad::Value* value = expr != nullptr ? expr->literal() : nullptr;
  return value != nullptr && value->is_string() ? std::string_view{*value->as_string()} : std::string_view{};
}

bool is_false(const classad::Ad& job, std::string_view attribute) {
  const classad::Expr* expr = job.find(attribute);
  return expr != nullptr && expr->literal() != nullptr && expr->literal()->as_bool() == false;
}

/// `$$(Name)` is filled in from the machine.
bool is_known(std::string_view path) { return !path.empty() && path.find("$$(") == npos; }

std::string folder_of(std::string_view path) {
  return std::string{path.substr(0, std::max<std::size_t>(path.rfind('/'), 1))};
}

/// "does not exist"
std::string trouble(int error) {
  return error == ENOENT ? "does not exist" : fmt::format("cannot be used: {}", std::strerror(error));
}

/// For habits from the shell.
std::string path_fix(std::string_view path, std::string otherwise) {
  if (path.find(" #") != npos || path.find("\t#") != npos) {
    return "`#` starts no comment after a path: move the comment to a line of its own";
  }
  if (path.find_first_of("\"'") != npos) return "write the path without quotes, even if it holds blanks";
  if (path.find("/~") != npos) return "write `$ENV(HOME)` for `~`";
  if (path.find('$') != npos)
    return "write `$ENV(NAME)` for a variable of the shell, and `$(name)` for a macro";
  if (path.find_first_of("*?") != npos) return "no shell expands `*` here: name each file, or the folder";
  if (const auto lookalike = macro::find_lookalike(path))
    return fmt::format("the path holds {}", lookalike->description);
  return otherwise;
}

std::string missing_program_fix(const std::string& path, std::string_view folder, bool stays) {
  const std::string name = path.substr(path.rfind('/') + 1);
  if (const std::string beside = submit::full_path(folder, name);
      !stays && beside != path && os::exists(beside)) {
    return fmt::format("the path starts where you submit, not in initialdir: write `executable = {}`",
                       beside);
  }
  const char* search_path = std::getenv("PATH");
  for (const std::string_view each : text::split(search_path != nullptr ? search_path : "", ":")) {
    const std::string found = submit::full_path(each, name);
    if (found != path && os::exists(found))
      return fmt::format("PATH is not searched: write `executable = {}`", found);
  }
  if (name.find(' ') != npos)
    return path_fix(path, "put the program's arguments on a line `arguments = ...`");
  return path_fix(
      path, stays ? "check the path; with `transfer_executable = false`, a relative one starts in initialdir"
                  : "check the path; a relative one starts in the folder where you submit");
}

/// What a binary file that begins so is, unless it may be a program for this machine.
std::string_view foreign_kind(std::string_view start) {
  if (start.starts_with("MZ")) return "a program for Windows";
  if (start.starts_with("\xcf\xfa\xed\xfe")) return "a program for macOS";
  if (!start.starts_with(ELFMAG) || start.size() < sizeof(Elf32_Ehdr)) return "not a program for Linux";
  Elf32_Ehdr header{};  // The fields that count here lie in the same place in a 64-bit header.
  std::memcpy(&header, start.data(), sizeof header);
#if defined(__x86_64__)
  if (header.e_machine != EM_X86_64 && header.e_machine != EM_386) return for_another_processor;
#elif defined(__aarch64__)
  if (header.e_machine != EM_AARCH64 && header.e_machine != EM_ARM) return for_another_processor;
#endif
  return header.e_type == ET_REL ? "an object file that has not been linked" : "";
}

/// Whether it has been told to hand some files to an emulator or the like.
bool kernel_has_other_formats() {
  std::error_code ignored;
  return std::ranges::any_of(std::filesystem::directory_iterator{"/proc/sys/fs/binfmt_misc", ignored},
                             [](const std::filesystem::directory_entry& entry) {
                               const std::string name = entry.path().filename();
                               // Debian registers compiled Python on nearly every machine.
                               return name != "register" && name != "status" && !name.starts_with("python");
                             });
}

}  // namespace

struct FileChecks::Job {
  const classad::Ad& ad;
  std::string_view folder;
  bool transfers;

  /// The files of a gang's first run stand for the others'.
  std::string path(std::string_view name) const {
    std::string full = submit::full_path(folder, name);
    return full.find('#') == npos ? full : text::replace_all(full, node_placeholder, "0");
  }
};

void FileChecks::check(const classad::Ad& ad, std::string_view interpreter, bool all) {
  const Job job{ad, string_in(ad, "Iwd"), string_in(ad, "ShouldTransferFiles") == "YES"};
  if (!is_known(job.folder)) return;
  check_folder(job);
  interpreter.empty() ? check_program(job) : check_interpreter(job, interpreter);
  if (!all) return;
  check_inputs(job);
  check_output("output", "Out", job, job.transfers);
  check_output("error", "Err", job, job.transfers);
  check_output("log", "UserLog", job, false);
  check_output("dagman_log", "DAGManNodesLog", job, false);
}

void FileChecks::check_folder(const Job& job) {
  if (!is_new('d', job.folder)) return;
  const std::string folder = job.path(job.folder);
  if (::access((folder + "/.").c_str(), X_OK) == 0) return;
  const int error = errno;
  if (error == ENOENT && checks_.starts_later) return;
  fail(Weight::always_fatal, "initialdir", fmt::format("the folder {} {}", folder, trouble(error)),
       error == ENOENT
           ? path_fix(folder, "make it first; a relative path starts in the folder where you submit")
           : "name a folder that you may enter");
}

void FileChecks::check_program(const Job& job) {
  const std::string_view name = string_in(job.ad, "Cmd");
  if (!is_known(name)) return;
  const bool stays = is_false(job.ad, "TransferExecutable");
  const std::string path = job.path(name);
  const bool is_copied = job.transfers && !stays;
  if (!is_new(is_copied ? 'c' : stays ? 's' : 'x', path)) return;

  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    const int error = errno;
    return fail(stays ? Weight::warning : Weight::always_fatal, "executable",
                fmt::format("the program {} {}", path, trouble(error)),
                missing_program_fix(path, job.folder, stays));
  }
  if (!S_ISREG(status.st_mode)) {
    return fail(
        Weight::fatal_now, "executable",
        fmt::format("{} is {}", path, S_ISDIR(status.st_mode) ? "a folder, not a program" : "not a program"),
        "name a script or a compiled program");
  }
  if (status.st_size == 0) {
    return fail(stays ? Weight::fatal_now : Weight::always_fatal, "executable",
                fmt::format("the program {} is empty", path), "save or build it again");
  }
  const bool is_readable = ::access(path.c_str(), R_OK) == 0;
  const bool is_usable = is_copied ? is_readable : ::access(path.c_str(), X_OK) == 0;
  if (is_readable) check_script(path);
  if (!is_usable) {
    fail(Weight::fatal_now, "executable",
         fmt::format("{} is not {}", path, is_copied ? "readable" : "executable"),
         fmt::format("run `chmod +{} {}`", is_copied ? 'r' : 'x', text::shell_word(path)));
  }
}

void FileChecks::check_interpreter(const Job& job, std::string_view name) {
  const std::string path = job.path(name);
  if (!is_new('x', path)) return;
  const int error = ::access(path.c_str(), X_OK) != 0 ? errno : os::is_folder(path) ? EISDIR : 0;
  if (error == 0) return;
  fail(unfit_here_, "executable", fmt::format("the script's interpreter {} {}", path, trouble(error)),
       "name a program by its full path, as in `#!/bin/sh`");
}

void FileChecks::check_script(const std::string& path) {
  constexpr std::size_t read_by_kernel = 256;
  const std::string start = os::read_file(path, read_by_kernel);
  const std::string_view line = std::string_view{start}.substr(0, start.find('\n'));
  const bool has_mark = line.starts_with("\ufeff#!");
  if ((line.starts_with("#!") || has_mark) && line.find('\r') != npos) {
    return fail(
        checks_.allow_crlf_script ? Weight::warning : Weight::always_fatal, "executable",
        fmt::format("the #! line of {} ends in a carriage return (CRLF, as Windows saves text)", path),
        fmt::format("run `dos2unix {0}`, or `sed -i 's/\\r$//' {0}`", text::shell_word(path)));
  }
  if (has_mark) {
    return fail(Weight::fatal_now, "executable",
                fmt::format("{} has a byte order mark before its #! line", path),
                "save it as UTF-8 without a BOM");
  }
  if (!line.starts_with("#!")) {
    if (start.find('\0') != npos) {
      const std::string_view kind = foreign_kind(start);
      if (kind.empty() || kernel_has_other_formats()) return;
      return fail(
          kind == for_another_processor ? unfit_here_ : Weight::fatal_now, "executable",
          fmt::format("{} is {}", path, kind),
          "build it on this machine; or name the program that reads it, and put this file in `arguments`");
    }
    return fail(Weight::fatal_now, "executable", fmt::format("{} is a script with no #! line", path),
                "make its first line `#!/bin/sh`, or whatever should run it");
  }
  const std::vector<std::string_view> words = text::split(line.substr(2), text::blanks);
  const std::string interpreter{words.empty() ? "" : words.front()};
  if (!words.empty() && (!interpreter.starts_with('/') || ::access(interpreter.c_str(), X_OK) == 0)) return;
  fail(words.empty() ? Weight::fatal_now : unfit_here_, "executable",
       words.empty() ? fmt::format("the #! line of {} names no interpreter", path)
                     : fmt::format("the interpreter {}, which the #! line of {} names, {}", interpreter, path,
                                   trouble(errno)),
       "correct the script's first line");
}

void FileChecks::check_inputs(const Job& job) {
  if (const std::string_view input = string_in(job.ad, "In"); input != "/dev/null")
    check_input("input", job, input);
  for (const std::string_view name : text::split(string_in(job.ad, "TransferInput"), ",")) {
    if (name.find("://") == npos) check_input("transfer_input_files", job, name);
  }
}

void FileChecks::check_input(std::string_view command, const Job& job, std::string_view name) {
  if (!is_known(name)) return;
  const std::string path = job.path(name);
  const bool is_stream = command == "input";
  if (!is_new(is_stream ? 'i' : 't', path)) return;
  if (::access(path.c_str(), R_OK) != 0) {
    const int error = errno;
    const bool lacks_comma = !is_stream && name.find(' ') != npos;
    fail(
        Weight::fatal_now, command, fmt::format("the input {} {}", path, trouble(error)),
        error != ENOENT
            ? ""
            : path_fix(path, lacks_comma ? "put commas between the files"
                                         : "a relative path starts in initialdir, or else where you submit"));
  } else if (is_stream && os::is_folder(path)) {
    fail(Weight::fatal_now, command, fmt::format("the input {} is a folder", path), "name a file");
  }
}

void FileChecks::check_output(std::string_view command, std::string_view attribute, const Job& job,
                              bool folder_is_made) {
  const std::string_view name = string_in(job.ad, attribute);
  if (!is_known(name) || name == "/dev/null" || name.find("://") != npos) return;
  const std::string path = job.path(name);

  // A set's outputs are named alike, so the first of them stand for the rest; only their folders are all
  // checked.
  constexpr std::size_t most_outputs = 1000;
  if (outputs_seen_ < most_outputs && is_new('o', path)) {
    ++outputs_seen_;
    if (path.ends_with('/') || os::is_folder(path)) {
      return fail(Weight::fatal_now, command, fmt::format("{} is a folder", path), "name a file in it");
    }
    if (path == job.path(string_in(job.ad, "In")) || path == job.path(string_in(job.ad, "Cmd"))) {
      return fail(Weight::fatal_now, command,
                  fmt::format("this would overwrite {}, which the job needs", path), "name another file");
    }
    if (::access(path.c_str(), W_OK) == 0) return;
    if (errno != ENOENT) return fail(Weight::fatal_now, command, fmt::format("{} {}", path, trouble(errno)));
  }

  const std::string folder = folder_of(path);
  if (!is_new(folder_is_made ? 'm' : 'w', folder) || ::access((folder + "/.").c_str(), W_OK | X_OK) == 0)
    return;
  const int error = errno;
  if ((error == ENOENT && folder_is_made) || ::access(path.c_str(), W_OK) == 0) return;
  fail(Weight::fatal_now, command, fmt::format("the folder {} {}", folder, trouble(error)),
       error == ENOENT ? path_fix(folder, fmt::format("run `mkdir -p {}`", text::shell_word(folder))) : "");
}

bool FileChecks::is_new(char kind, std::string_view path) {
  constexpr std::size_t most_remembered = 10'000;
  key_.assign(1, kind).append(path);
  if (seen_.contains(key_)) return false;
  if (seen_.size() == most_remembered) seen_.clear();
  seen_.insert(key_);
  return true;
}

void FileChecks::fail(Weight weight, std::string_view command, std::string message, std::string fix) {
  report_(weight, {std::string{command}, std::move(message), std::move(fix)});
}

}  // namespace roost::client
