#include "client/pitfalls.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/values.h"
#include "classad/evaluate.h"
#include "macro/lines.h"
#include "model/node_placeholder.h"
#include "model/search_path.h"
#include "os/file.h"
#include "submit/rules.h"
#include "submit/words.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::client {
namespace {

using submit::Fault;
using submit::Given;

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

/// What `#!/usr/bin/env` will look for. Empty for any other program, and if options may steer the search.
std::string sought_by_env(const std::string& program) {
  constexpr std::size_t read_by_kernel = 256;
  struct stat status{};
  if (::stat(program.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  if (::access(program.c_str(), R_OK) != 0) return {};
  const std::string start = os::read_file(program, read_by_kernel);
  if (!start.starts_with("#!")) return {};
  const std::string_view line = text::trim(std::string_view{start}.substr(0, start.find('\n')).substr(2));
  const std::vector<std::string_view> words = text::split(line, text::blanks);
  if (words.size() < 2 || !words[0].ends_with("/env")) return {};
  // Without -S, the rest of the line is one word.
  const std::string_view name =
      words[1] == "-S" && words.size() > 2 ? words[2] : text::trim(line.substr(words[0].size()));
  return std::string{name.starts_with('-') || name.find_first_of("=$\"'") != npos ? "" : name};
}

/// Of the same length, so that places in it hold.
std::string without_node(std::string_view text) {
  return text::replace_all(text, node_placeholder, std::string(node_placeholder.size(), '0'));
}

bool is_shared_by_a_gang(const classad::Ad& job, const char* stream) {
  const ads::Gang gang = ads::gang_of(job);
  return gang.size > 1 && !gang.is_spread &&
         (ads::string_of(job, "Iwd") + ads::string_of(job, stream)).find(node_placeholder) == npos;
}

}  // namespace

struct Pitfalls::Job {
  const classad::Ad& ad;
  std::uint32_t count;
  submit::Draft& draft;

  const protocol::Submission& submission() const { return draft.index().submission(); }
};

Pitfalls::Pitfalls(const submit::Reading& reading, Report report)
    : reading_{reading}, report_{std::move(report)} {
  std::set<macro::SourcePtr> sources;
  for (const macro::Definition& definition : reading.definitions) sources.insert(definition.position.source);
  for (const auto& statement : reading.statements) sources.insert(statement.position.source);
  for (const macro::SourcePtr& source : sources) {
    if (source) submit_files_.insert(identity_of(source->name()));
  }
}

void Pitfalls::check(const submit::JobMaker& maker, std::uint32_t proc, const classad::Ad& ad,
                     std::uint32_t count) {
  submit::Draft draft{maker.index(), maker.identity(), proc, cache_};
  const Job job{ad, count, draft};
  check_lengths(job);

  // Jobs are much alike, so the first of them stand for the rest.
  constexpr std::size_t most_examined = 1000;
  if (++examined_ > most_examined && proc > 0) return;
  check_overwriting(job);
  check_requests(job);
  check_conditions(job);
  if (!job.submission().has_command_line()) {
    check_comments(job);
    check_words(job);
    check_getenv(job);
  }
  check_env_line(job);
}

void Pitfalls::check_lengths(const Job& job) {
  // The kernel's MAX_ARG_STRLEN, which counts the final zero byte.
  const auto limit = 32 * static_cast<std::size_t>(::getpagesize());
  const auto check = [&](const char* command, std::string_view what, const std::vector<std::string>& words) {
    if (std::ranges::all_of(words, [&](const std::string& word) { return word.size() < limit; })) return;
    report_(Weight::fatal_now,
            {command, fmt::format("one {} is longer than the kernel's limit of {} KiB", what, limit >> 10),
             "pass it in a file"});
  };
  if (std::max(length_of(job.ad, "Arguments"), length_of(job.ad, "Args")) >= limit) {
    check(job.draft.text("shell") ? "shell" : "arguments", "argument", submit::job_arguments(job.ad));
  }
  if (length_of(job.ad, "Environment") >= limit) check("environment", "variable", own_variables(job.ad));
}

void Pitfalls::check_overwriting(const Job& job) {
  std::string previous;
  for (const auto& [command, attribute] :
       {std::pair{"log", "UserLog"}, {"output", "Out"}, {"error", "Err"}}) {
    const std::string path = ads::path_of(job.ad, attribute);
    const bool is_device = path.starts_with("/dev/") && !path.starts_with("/dev/shm/");
    if (path.empty() || is_device || path.find("$$(") != npos) continue;
    const std::string file = identity_of(path);
    const auto refuse = [&](std::string_view what) {
      report_(Weight::fatal_now,
              {command, fmt::format("this would ruin {}, the {}", path, what), "name another file"});
    };
    if (submit_files_.contains(file)) {
      refuse("submit file");
    } else if (std::string_view{command} == "log") {
      logs_.insert(file);
    } else if (logs_.contains(file)) {
      refuse("event log");
    } else if (std::exchange(previous, file) != file && (!outputs_.insert(file).second || job.count > 1)) {
      warn_once({command, fmt::format("several jobs write to {}, and will overwrite each other", path),
                 fmt::format("put `{}` in the name", job.submission().has_command_line() ? "{id}"
                                                     : reading_.sets.size() > 1 ? "$(Cluster).$(Process)"
                                                                                : "$(Process)")});
    } else if (is_shared_by_a_gang(job.ad, attribute)) {
      warn_once({command,
                 fmt::format("all of a job's nodes write to {}, and will overwrite each other", path),
                 "put `$(Node)` in the name"});
    }
  }
}

void Pitfalls::check_requests(const Job& job) {
  const Universe universe{ads::integer_of(job.ad, "JobUniverse").value_or(0)};
  const auto check = [&](const std::optional<Given>& given, const std::string& attribute) {
    if (!given) return;
    const std::string name{given->name};
    const double amount = classad::evaluate(attribute, {.my = &job.ad}).as_real().value_or(0);
    if (universe == Universe::local || universe == Universe::scheduler) {
      if (amount == 0 || reading_.referred_to.contains(name)) return;
      warn_once({name, fmt::format("`{}` has no effect, because this universe books nothing", name),
                 "remove it, or write `universe = vanilla`"});
    } else if (attribute == "RequestGPUs" && amount != std::ceil(amount)) {
      if (amount < 1) return;
      warn_once(
          {name,
           fmt::format("only one card can be shared by a fraction, so this takes {}", std::ceil(amount)),
           "give a whole number, and `request_gpu_memory` for a share of each card"});
    } else if (amount != std::ceil(amount) && attribute != "RequestMemory" && attribute != "RequestDisk") {
      warn_once({name, fmt::format("only whole units are booked, so this takes {}", std::ceil(amount)),
                 "give a whole number"});
    }
  };
  check(job.draft.value("request_cpus"), "RequestCpus");
  check(job.draft.value("request_GPUs"), "RequestGPUs");
  check(job.draft.value("request_memory"), "RequestMemory");
  check(job.draft.value("request_disk"), "RequestDisk");
  for (const submit::Name* name : job.draft.index().custom_resources()) {
    check(job.draft.value(*name), submit::request_attribute(*name));
  }
  for (const char* command : {"request_cpus", "request_memory", "request_disk"}) {
    for (const submit::Name* name : job.draft.index().spellings_of(command)) {
      const std::optional<macro::Macro> typed = job.draft.scope().meaning_of(*name);
      const std::string_view text = typed ? macro::without_comment(typed->text) : "";
      if (!text.starts_with("$(") || text.ends_with(":)") || job.draft.value(command)) continue;
      warn_once({std::string{name->spelling}, "this comes to nothing, so the job gets the default",
                 "define the macro, or give it a default as in `$(name:1)`"});
    }
  }
  constexpr double less_than_a_context = 100;
  const std::optional<Given> share = job.draft.value("request_gpu_memory");
  const double mib = share ? text::to_number<double>(share->text).value_or(0) : 0;
  if (share && mib > 0 && mib < less_than_a_context) {
    warn_once({std::string{share->name},
               fmt::format("this is {} MiB, in which no CUDA program fits", share->text),
               fmt::format("did you mean `{}G`?", share->text)});
  }
}

void Pitfalls::check_conditions(const Job& job) {
  // A job gains these as it runs, so its first ad does not have them all.
  static constexpr std::string_view later[] = {
      "JobStatus",       "EnteredCurrentStatus", "JobStartDate",      "JobCurrentStartDate", "CurrentTime",
      "NumJobStarts",    "NumJobCompletions",    "ExitCode",          "ExitSignal",          "ExitBySignal",
      "HoldReason",      "HoldReasonCode",       "HoldReasonSubCode", "MemoryUsage",         "DiskUsage",
      "ResidentSetSize", "RemoteWallClockTime",  "RemoteUserCpu",     "RequestMemory",       "RequestDisk"};
  for (const char* command :
       {"rank", "periodic_hold", "periodic_release", "periodic_remove", "periodic_vacate", "on_exit_hold",
        "on_exit_remove", "retry_until", "leave_in_queue"}) {
    const std::optional<Given> given = job.draft.value(command);
    if (!given) continue;
    const classad::Expr expr = job.draft.expression(*given);
    if (expr.literal() != nullptr && expr.literal()->is_string()) {
      warn_once({std::string{given->name}, "in quotes this is only text, so it has no effect",
                 "leave out the quotes"});
    }
    if (std::string_view{command} == "rank") continue;  // Its names are the machine's.
    for (const classad::Reference& reference : classad::references(expr).attributes) {
      const std::optional<std::string_view> meant = text::nearest(reference.name, later);
      if (!meant || text::edit_distance(reference.name, *meant) != 1 ||
          job.ad.find(reference.name) != nullptr)
        continue;
      warn_once({std::string{given->name}, fmt::format("the job has no attribute `{}`", reference.name),
                 fmt::format("did you mean `{}`?", *meant)});
    }
  }
}

void Pitfalls::check_words(const Job& job) {
  const std::optional<Given> given = job.draft.text("shell") ? std::nullopt : job.draft.text("arguments");
  if (!given) return;
  const std::string_view text = given->text;
  const auto warn = [&](std::size_t offset, std::size_t length, std::string message, std::string fix) {
    warn_once({std::string{given->name}, std::move(message), std::move(fix), Fault::Within::expansion,
               given->indent + offset, length});
  };
  // Pasted from a document. Such a character is more likely data within quotes or within a word.
  const std::optional<macro::Lookalike> odd = macro::find_lookalike(text);
  if (odd && text.substr(0, odd->offset).find('\'') == npos) {
    const bool starts_flag =
        odd->plain == "-" &&
        (odd->offset == 0 || text::is_blank(text[odd->offset - 1]) || text[odd->offset - 1] == '"');
    if (starts_flag || odd->plain == " ") {
      warn(odd->offset, odd->length,
           fmt::format("this is {}, which the program will get as it is", odd->description),
           fmt::format("type a plain `{}` in its place", odd->plain));
    }
  }
  if (text.starts_with('"')) return;
  static constexpr std::string_view operators[] = {">", ">>", "<", "2>", "2>&1", "&>", "|", "&&"};
  for (const std::string_view word : text::split(text, text::blanks)) {
    if (std::ranges::count(operators, word) == 0) continue;
    return warn(static_cast<std::size_t>(word.data() - text.data()), word.size(),
                fmt::format("no shell reads the arguments, so the program gets `{}` as one of them", word),
                "use `input`, `output` and `error`, or give the whole line as `shell = ...`");
  }
}

void Pitfalls::check_getenv(const Job& job) {
  const std::optional<Given> given = job.draft.value("getenv");
  if (!given || std::getenv(given->text.c_str()) != nullptr) return;
  for (const std::string_view truth : {"true", "false"}) {
    if (text::edit_distance(given->text.substr(0, 10), truth) != 1) continue;
    warn_once({std::string{given->name}, "this is read as the name of a variable, which is not set",
               fmt::format("did you mean `{}`?", truth)});
  }
}

void Pitfalls::check_comments(const Job& job) {
  struct Text {
    std::string_view command, attribute;
    bool takes_quotes = false;
  };
  static constexpr Text texts[] = {
      {"arguments", "Args"},
      {"arguments", "Arguments", true},
      {"environment", "Environment", true},
      {"batch_name", "JobBatchName", true},
      {"batch_id", "JobBatchId", true},
      {"job_set_name", "JobSetName", true},
      {"description", "JobDescription", true},
      {"notify_user", "NotifyUser"},
      {"input", "In"},
      {"output", "Out"},
      {"error", "Err"},
      {"log", "UserLog"},
      {"transfer_input_files", "TransferInput"},
      {"transfer_output_files", "TransferOutput"},
      {"transfer_output_remaps", "TransferOutputRemaps"},
  };
  for (const auto& [command, attribute, takes_quotes] : texts) {
    if (ads::string_of(job.ad, attribute).find('#') == npos) continue;
    if (attribute == "Arguments" && job.draft.text("shell")) continue;
    const std::optional<Given> given = job.draft.text(command);
    if (!given) continue;
    const std::string text = without_node(given->text);
    std::size_t from = 0;
    if (takes_quotes && text.starts_with('"')) {
      // Within quotes a `#` is meant, unless it came with some macro.
      job.draft.scope().drop_comments(true);
      const std::string bare = without_node(job.draft.text(command).value_or(Given{}).text);
      job.draft.scope().drop_comments(false);
      from = static_cast<std::size_t>(std::ranges::mismatch(text, bare).in1 - text.begin());
      from -= from < text.size() && from > 0 ? 1U : 0U;
    }
    const std::size_t blank = std::min(text.find(" #", from), text.find("\t#", from));
    if (blank == npos) continue;
    warn_once({std::string{given->name},
               fmt::format("`#` starts no comment here: it is part of the value of {}", given->name),
               "move the comment to a line of its own", Fault::Within::expansion, given->indent + blank + 1});
  }
}

void Pitfalls::check_env_line(const Job& job) {
  const std::string program = ads::path_of(job.ad, "Cmd");
  const std::string search_path = search_path_of(job.ad, job.submission());
  if (search_path.find("$$(") != npos || !scripts_.emplace(program, search_path).second) return;
  const std::string name = sought_by_env(program);
  if (name.empty()) return;
  const std::string start = ads::string_of(job.ad, "Iwd");
  const auto has_it = [&](std::string_view folder) {
    return ::access(submit::full_path(submit::full_path(start, folder), name).c_str(), X_OK) == 0;
  };
  if (name.find('/') != npos ? has_it(".") : std::ranges::any_of(text::split(search_path, ":"), has_it))
    return;
  warn_once({"executable",
             fmt::format("the #! line of {} names {}, which is not on the job's PATH", program,
                         macro::backquoted(name)),
             name.find_first_of(text::blanks) != npos ? "write `env -S` to give the interpreter arguments"
             : job.submission().has_command_line()
                 ? "correct the script's first line"
                 : "correct the script's first line, or give the job your PATH with `getenv = PATH`"});
}

void Pitfalls::warn_once(const Fault& fault) {
  if (said_.emplace(fault.macro, fault.message.substr(0, fault.message.find(' '))).second)
    report_(Weight::warning, fault);
}

}  // namespace roost::client
