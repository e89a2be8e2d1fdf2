#include "client/job_checks.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/prerequisites.h"
#include "ads/universe.h"
#include "ads/values.h"
#include "classad/evaluate.h"
#include "client/file_checks.h"
#include "client/nodes.h"
#include "client/pitfalls.h"
#include "client/pool_checks.h"
#include "model/codes.h"
#include "submit/job_maker.h"
#include "submit/near_misses.h"
#include "submit/unused.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::client {
namespace {

using classad::Ad;
using macro::Diagnostic;
using macro::Severity;
using submit::Fault;

constexpr std::string_view request_prefix = "Request";

/// Attributes whose text is taken as typed, quotes included.
struct TextSource {
  std::string_view attribute, command;
};
constexpr TextSource text_sources[] = {
    {"In", "input"},
    {"Out", "output"},
    {"Err", "error"},
    {"UserLog", "log"},
    {"TransferInput", "transfer_input_files"},
    {"TransferOutput", "transfer_output_files"},
    {"TransferOutputRemaps", "transfer_output_remaps"},
};

/// The line of the file that most likely set the attribute.
std::string macro_behind(const submit::SetIndex& index, std::string_view attribute) {
  if (std::string custom = fmt::format("MY.{}", attribute); index.find(custom) != nullptr) return custom;
  if (const auto spelling = submit::find_command(attribute)) return std::string{spelling->command->name};
  return fmt::format("request_{}", attribute.substr(std::min(request_prefix.size(), attribute.size())));
}

std::optional<Fault> why_unrunnable(const Ad& job) {
  const auto refuse = [](const char* command, std::string_view universe, std::string fix) {
    return Fault{command, fmt::format("roost cannot run the {} universe", universe), std::move(fix)};
  };
  constexpr const char* by_script = "use `universe = vanilla`, with a script that starts the container";
  if (job.find("WantDocker") != nullptr) return refuse("universe", "docker", by_script);
  if (job.find("WantContainer") != nullptr) {
    return refuse(job.find("DockerImage") != nullptr ? "docker_image" : "container_image", "container",
                  by_script);
  }
  switch (ads::universe_of(job)) {
    case Universe::vanilla:
    case Universe::local:
    case Universe::scheduler: return std::nullopt;
    case Universe::parallel:
      if (ads::integer_of(job, ads::gang_size) == ads::gang_of(job).size) return std::nullopt;
      return Fault{"machine_count", fmt::format("a job can have from 1 to {} slots", ads::largest_gang),
                   "ask for fewer slots, each with more cores in `request_cpus`"};
    case Universe::java:
      return refuse("universe", "java", "use `universe = vanilla`, with java as the executable");
    case Universe::grid: return refuse("universe", "grid", "use `universe = vanilla`");
    case Universe::vm: return refuse("universe", "vm", "use `universe = vanilla`");
  }
  return Fault{"MY.JobUniverse", "there is no such universe", "remove this line"};
}

/// A universe that lacks one of its commands makes no job. Adding it would be no help if roost cannot run
/// that.
Fault root_cause(const submit::Reading::Set& set, JobId job, const Fault& fault) {
  if (!text::equal_ignoring_case(fault.macro, "universe") || fault.within != Fault::Within::whole_value)
    return fault;
  const submit::SetIndex index{set.submission};
  const submit::SetIdentity identity{.id = job.set};
  submit::ParseCache cache;
  const auto given = submit::Draft{index, identity, job.proc, cache}.value("universe");
  const std::string name = given ? text::lower(given->text) : "";
  Ad stand_in;
  const Universe universe = name == "java"   ? Universe::java
                            : name == "grid" ? Universe::grid
                            : name == "vm"   ? Universe::vm
                                             : Universe::vanilla;
  stand_in.set("JobUniverse", static_cast<std::int64_t>(universe));
  if (name == "docker") stand_in.set("WantDocker", true);
  if (name == "container") stand_in.set("WantContainer", true);
  Fault cause = why_unrunnable(stand_in).value_or(fault);
  cause.macro = fault.macro;
  return cause;
}

bool is_for_cluster(const Destination& destination) {
  return destination.pool != nullptr && is_cluster(*destination.pool);
}

class Checker {
 public:
  Checker(const submit::Reading& reading, const submit::Checks& checks, const Destination& destination)
      : reading_{reading},
        checks_{checks},
        destination_{destination},
        files_{checks, is_for_cluster(destination),
               [this](Weight weight, const Fault& fault) { report(weight, fault); }},
        later_files_{checks, is_for_cluster(destination),
                     [this](Weight weight, const Fault& fault) {
                       report(weight == Weight::fatal_now ? Weight::warning : weight, fault);
                     }},
        pitfalls_{reading, [this](Weight weight, const Fault& fault) { report(weight, fault); }},
        pool_{destination, [this](Weight weight, const Fault& fault) { report(weight, fault); }} {}

  std::vector<Diagnostic> check() {
    // A slip such as `exectuable` explains more than the faults that follow from it.
    if (!reading_.computes_names) submit::refuse_near_misses(reading_, {}, destination_.resources);
    job_.set = destination_.first_set;
    for (const submit::Reading::Set& set : reading_.sets) {
      check_set(set);
      ++job_.set;
    }
    if (reading_.computes_names) submit::refuse_near_misses(reading_, read_, destination_.resources);

    std::vector<Diagnostic> warnings = reading_.warnings;
    for (Diagnostic& diagnostic : submit::find_unsupported(reading_, read_)) {
      if (diagnostic.severity == Severity::error && destination_.pool != nullptr)
        throw macro::Error{diagnostic};
      diagnostic.severity = Severity::warning;
      warnings.push_back(std::move(diagnostic));
    }
    if (checks_.warn_of_unused) {
      std::ranges::move(submit::find_unused(reading_, read_), std::back_inserter(warnings));
      std::ranges::move(submit::find_mistyped_references(reading_), std::back_inserter(warnings));
    }
    for (auto& [diagnostic, repeats] : warnings_) {
      if (repeats > 0) diagnostic.message += fmt::format(", and {} more like it", repeats);
      warnings.push_back(std::move(diagnostic));
    }
    std::ranges::stable_sort(warnings, {},
                             [](const Diagnostic& each) { return each.position ? each.position.line() : 0; });
    return warnings;
  }

 private:
  struct Warning {
    Diagnostic diagnostic;
    std::size_t repeats = 0;
  };

  void check_set(const submit::Reading::Set& set) {
    set_ = &set;
    job_.proc = 0;
    try {
      const submit::JobMaker maker{set.submission, {job_.set, destination_.owner, current_time()}};
      index_ = &maker.index();
      pool_.note_set(job_.set, maker.job_count());
      const bool checks_all_files = checks_.files && !skips_file_checks(maker);
      // The tasks of a script's array differ only in their number, so the first of them and the last stand
      // for all.
      constexpr std::uint32_t most_tasks = 2000;
      const bool is_script = !set.submission->command_line().interpreter().empty();
      while (job_.proc < maker.job_count()) {
        if (is_script && job_.proc >= most_tasks) job_.proc = maker.job_count() - 1;
        const auto [ad, count] = maker.make_run(job_.proc);
        check_job(ad, checks_all_files);
        pitfalls_.check(maker, job_.proc, ad, count);
        job_.proc += count;
      }
      for (const submit::Name& name : index_->names()) {
        if (name.was_read) read_.emplace(name.spelling);
      }
    } catch (const submit::JobError& error) {
      const Fault fault = destination_.pool != nullptr ? root_cause(set, job_, error.fault) : error.fault;
      throw macro::Error{submit::locate(reading_, set, job_, fault)};
    }
  }

  static bool skips_file_checks(const submit::JobMaker& maker) {
    submit::ParseCache cache;
    return submit::Draft{maker.index(), maker.identity(), 0, cache}
        .boolean("skip_filechecks")
        .value_or(false);
  }

  void check_job(const Ad& job, bool checks_all_files) {
    ad_ = &job;
    const auto is_own = [&](const char* name) { return job.find(name) != job.parent()->find(name); };
    if (job_.proc == 0 || is_own("JobUniverse") || is_own(ads::gang_size)) {
      if (const std::optional<Fault> fault = why_unrunnable(job)) report(Weight::fatal_now, *fault);
    }
    if (job_.proc == 0) check_attributes(*job.parent());
    check_attributes(job);
    const bool is_held = ads::integer_of(job, "JobStatus") == static_cast<std::int64_t>(JobStatus::held);
    const std::vector<ads::Prerequisite> prerequisites = ads::prerequisites_of(job);
    pool_.check_prerequisites(job_, prerequisites);
    const bool starts_later = is_held || checks_.starts_later || !prerequisites.empty();
    const auto& interpreter = set_->submission->command_line().interpreter();
    (starts_later ? later_files_ : files_)
        .check(job, interpreter.empty() ? std::string_view{} : interpreter[0], checks_all_files);
    pool_.check_request(job_, job);
  }

  void check_attributes(const Ad& ad) {
    for (const auto& [name, expr] : ad.own_attributes()) {
      const classad::Value* value = expr.literal();
      if (value == nullptr || value->as_real().value_or(0) < 0) {
        check_expression(name, expr);
      } else if (value->is_string()) {
        check_text(name, *value->as_string());
      }
    }
  }

  void check_expression(const std::string& name, const classad::Expr& expr) {
    classad::Expr& previous = expressions_[name];
    if (&previous.node() == &expr.node()) return;
    previous = expr;
    const std::string macro = macro_behind(*index_, name);
    for (const std::string& function : classad::unknown_functions(expr)) {
      const std::optional<std::string_view> nearest = text::nearest(function, classad::function_names());
      report(submit::custom_attribute(macro) ? Weight::warning : Weight::fatal_now,
             {macro, "there is no function " + macro::backquoted(function),
              nearest ? fmt::format("did you mean `{}`?", *nearest) : ""});
    }
    const bool is_custom_request = submit::custom_resource(macro) && index_->find(macro) != nullptr &&
                                   !reading_.referred_to.contains(macro);
    const bool is_amount = (name.starts_with(request_prefix) || name.starts_with("Allowed")) &&
                           (submit::find_command(name) || is_custom_request);
    if (is_amount) check_amount(name, macro, expr);
  }

  void check_amount(const std::string& name, const std::string& macro, const classad::Expr& expr) {
    const classad::References uses = classad::references(expr);
    const bool is_constant = uses.attributes.empty() && !uses.is_open_ended;
    if (is_constant && name.starts_with(request_prefix) &&
        classad::evaluate(expr).as_real().value_or(0) < 0) {
      report(Weight::fatal_now, {macro, fmt::format("{} comes to less than 0", name),
                                 "give one amount; `2-4` is a subtraction, not a range"});
    } else if (is_no_amount(name, expr)) {
      // A lone word is surely a slip. A longer expression may yet get a value from the machine.
      report(
          is_constant || classad::is_plain_name(classad::unparse(expr)) ? Weight::fatal_now : Weight::warning,
          {macro, fmt::format("{} comes to no number for this job", name),
           "give an amount; for the value of a macro, write `$(name)`"});
    }
  }

  bool is_no_amount(const std::string& name, const classad::Expr& expr) const {
    const auto is_of_machine = [](const classad::Reference& reference) {
      const auto is_named = [&](std::string_view start) {
        return text::starts_with_ignoring_case(reference.name, start);
      };
      return reference.scope == classad::Reference::Scope::target ||
             std::ranges::any_of(std::array{"Total", "Detected", "Cpus", "Memory", "Disk", "GPUs"}, is_named);
    };
    return !ads::integer_of(*ad_, name) &&
           std::ranges::none_of(classad::references(expr).attributes, is_of_machine);
  }

  void check_text(std::string_view name, std::string_view text) {
    const auto* source = std::ranges::find(text_sources, name, &TextSource::attribute);
    if (source == std::end(text_sources)) return;
    const auto say = [&](Weight weight, const char* message, const char* fix) {
      report(weight, {std::string{source->command}, message, fix});
    };
    const auto holds = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
    if (holds("://")) say(Weight::fatal_now, "roost cannot transfer a URL", "let the job fetch or send it");
    if (text.ends_with('"'))
      say(Weight::warning, "these quotes are part of the file's name", "leave them out, even around blanks");
    if (name == "TransferOutputRemaps" && ads::string_of(*ad_, "ShouldTransferFiles") != "YES") {
      say(Weight::warning, "nothing is remapped, because the job runs in place",
          "write `should_transfer_files = YES`");
    }
  }

  void report(Weight weight, const Fault& fault) {
    if (weight == Weight::always_fatal || (weight == Weight::fatal_now && destination_.pool != nullptr)) {
      throw submit::JobError{fault};
    }
    constexpr std::size_t most_kinds = 20;
    const std::string kind = fault.macro + ' ' + fault.message.substr(0, fault.message.find(' '));
    if (const auto known = kinds_.find(kind); known != kinds_.end()) {
      ++warnings_[known->second].repeats;
    } else if (kinds_.size() < most_kinds) {
      kinds_.emplace(kind, warnings_.size());
      warnings_.push_back({submit::locate(reading_, *set_, job_, fault)});
      warnings_.back().diagnostic.severity = Severity::warning;
    }
  }

  const submit::Reading& reading_;
  const submit::Checks& checks_;
  const Destination& destination_;
  /// For jobs that may start at once, and for the others.
  FileChecks files_, later_files_;
  Pitfalls pitfalls_;
  PoolChecks pool_;
  submit::NameSet read_;
  std::vector<Warning> warnings_;
  std::map<std::string, std::size_t> kinds_;

  // The job at hand.
  const submit::Reading::Set* set_ = nullptr;
  const submit::SetIndex* index_ = nullptr;
  const Ad* ad_ = nullptr;
  JobId job_;

  // What has been checked already.
  std::map<std::string, classad::Expr> expressions_;
};

}  // namespace

std::vector<Diagnostic> check_jobs(const submit::Reading& reading, const submit::Checks& checks,
                                   const Destination& destination) {
  return Checker{reading, checks, destination}.check();
}

}  // namespace roost::client
