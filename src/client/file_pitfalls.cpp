#include "client/file_pitfalls.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/values.h"
#include "macro/diagnostic.h"
#include "model/node_placeholder.h"
#include "model/search_path.h"
#include "os/file.h"
#include "submit/rules.h"
#include "submit/words.h"
#include "text/strings.h"

namespace roost::client {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// The same for any two paths to one file, whether or not it exists yet.
std::string identity_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0) return fmt::format("{}:{}", status.st_dev, status.st_ino);
  const std::size_t name = path.rfind('/') + 1;
  if (::stat(path.substr(0, name).c_str(), &status) != 0) return path;
  return fmt::format("{}:{}/{}", status.st_dev, status.st_ino, path.substr(name));
}

std::size_t length_of(const classad::Ad& job, std::string_view attribute) {
  const classad::Expr* expr = job.find(attribute);
  const classad::Value* value = expr != nullptr ? expr->literal() : nullptr;
  return value != nullptr && value->is_string() ? value->as_string()->size() : 0;
}

std::vector<std::string> own_variables(const classad::Ad& job) {
  return submit::split_words(ads::string_of(job, "Environment"));
}

std::string search_path_of(const classad::Ad& job, const protocol::Submission& submission) {
  std::string path = default_search_path;
  const auto take_from = [&](const auto& pairs) {
    for (const std::string& pair : pairs) {
      if (pair.starts_with("PATH=")) path = pair.substr(pair.find('=') + 1);
    }
  };
  take_from(submission.environment());
  take_from(submission.command_line().environment());
  take_from(own_variables(job));
  return path;
}

/// What follows the program's `#!`, if it has one.
std::string interpreter_line(const std::string& program) {
  constexpr std::size_t read_by_kernel = 256;
  struct stat status{};
  if (::stat(program.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  if (::access(program.c_str(), R_OK) != 0) return {};
  const std::string start = os::read_file(program, read_by_kernel);
  if (!start.starts_with("#!")) return {};
  return std::string{text::trim(std::string_view{start}.substr(0, start.find('\n')).substr(2))};
}

/// What `/usr/bin/env` will look for. Empty for any other interpreter, and if options may steer the search.
std::string sought_by_env(std::string_view line) {
  const std::vector<std::string_view> words = text::split(line, text::blanks);
  if (words.size() < 2 || !words[0].ends_with("/env")) return {};
  // Without -S, the rest of the line is one word.
  const std::string_view name =
      words[1] == "-S" && words.size() > 2 ? words[2] : text::trim(line.substr(words[0].size()));
  return std::string{name.starts_with('-') || name.find_first_of("=$\"'") != npos ? "" : name};
}

bool is_shared_by_a_gang(const classad::Ad& job, const char* stream) {
  const ads::Gang gang = ads::gang_of(job);
  return gang.size > 1 && !gang.is_spread &&
         (ads::string_of(job, "Iwd") + ads::string_of(job, stream)).find(node_placeholder) == npos;
}

}  // namespace

FilePitfalls::FilePitfalls(const submit::Reading& reading) {
  std::set<macro::SourcePtr> sources;
  for (const macro::Definition& definition : reading.definitions) sources.insert(definition.position.source);
  for (const auto& statement : reading.statements) sources.insert(statement.position.source);
  for (const macro::SourcePtr& source : sources) {
    if (source) submit_files_.insert(identity_of(source->name()));
  }
}

void FilePitfalls::check_overwriting(const Suspect& job) {
  std::string previous;
  for (const auto& [command, attribute] :
       {std::pair{"log", "UserLog"}, {"output", "Out"}, {"error", "Err"}}) {
    const std::string path = ads::path_of(job.ad, attribute);
    const bool is_device = path.starts_with("/dev/") && !path.starts_with("/dev/shm/");
    if (path.empty() || is_device || path.find("$$(") != npos) continue;
    const std::string file = identity_of(path);
    const auto refuse = [&](std::string_view what) {
      job.refuse({command, fmt::format("this would ruin {}, the {}", path, what), "name another file"});
    };
    if (submit_files_.contains(file)) {
      refuse("submit file");
    } else if (std::string_view{command} == "log") {
      logs_.insert(file);
    } else if (logs_.contains(file)) {
      refuse("event log");
    } else if (ads::integer_of(job.ad, "AppendOutput").value_or(0) != 0) {
      continue;
    } else if (std::exchange(previous, file) != file && (!outputs_.insert(file).second || job.count > 1)) {
      job.warn({command, fmt::format("several jobs write to {}, and will overwrite each other", path),
                fmt::format("put `{}` in the name", job.submission().has_command_line() ? "{id}"
                                                    : job.reading.sets.size() > 1 ? "$(Cluster).$(Process)"
                                                                                  : "$(Process)")});
    } else if (is_shared_by_a_gang(job.ad, attribute)) {
      job.warn({command, fmt::format("all of a job's nodes write to {}, and will overwrite each other", path),
                "put `$(Node)` in the name"});
    }
  }
}

void FilePitfalls::check_env_line(const Suspect& job) {
  const std::string program = ads::path_of(job.ad, "Cmd");
  const std::string search_path = search_path_of(job.ad, job.submission());
  if (search_path.find("$$(") != npos || !scripts_.emplace(program, search_path).second) return;
  const auto& interpreter = job.submission().command_line().interpreter();
  const std::string name =
      sought_by_env(interpreter.empty() ? interpreter_line(program) : text::join(interpreter, " "));
  if (name.empty()) return;
  const std::string start = ads::string_of(job.ad, "Iwd");
  const auto has_it = [&](std::string_view folder) {
    return ::access(submit::full_path(submit::full_path(start, folder), name).c_str(), X_OK) == 0;
  };
  if (name.find('/') != npos ? has_it(".") : std::ranges::any_of(text::split(search_path, ":"), has_it))
    return;
  job.warn({"executable",
            fmt::format("the #! line of {} names {}, which is not on the job's PATH", program,
                        macro::backquoted(name)),
            name.find_first_of(text::blanks) != npos ? "write `env -S` to give the interpreter arguments"
            : job.submission().has_command_line()
                ? "correct the script's first line"
                : "correct the script's first line, or give the job your PATH with `getenv = PATH`"});
}

void check_lengths(const Suspect& job) {
  // The kernel's MAX_ARG_STRLEN, which counts the final zero byte.
  const auto limit = 32 * static_cast<std::size_t>(::getpagesize());
  const auto check = [&](const char* command, std::string_view what, const std::vector<std::string>& words) {
    if (std::ranges::all_of(words, [&](const std::string& word) { return word.size() < limit; })) return;
    job.refuse({command, fmt::format("one {} is longer than the kernel's limit of {} KiB", what, limit >> 10),
                "pass it in a file"});
  };
  if (std::max(length_of(job.ad, "Arguments"), length_of(job.ad, "Args")) >= limit) {
    check(job.draft.text("shell") ? "shell" : "arguments", "argument", submit::job_arguments(job.ad));
  }
  if (length_of(job.ad, "Environment") >= limit) check("environment", "variable", own_variables(job.ad));
}

}  // namespace roost::client
