#include "client/value_pitfalls.h"

#include <cmath>

#include <fmt/core.h>

#include "ads/overflow.h"
#include "ads/universe.h"
#include "ads/values.h"
#include "classad/evaluate.h"
#include "macro/lines.h"
#include "submit/commands.h"
#include "submit/rules.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::client {
namespace {

using submit::Given;

}  // namespace

void check_requests(const Suspect& job) {
  const Universe universe = ads::universe_of(job.ad);
  const auto check = [&](const std::optional<Given>& given, const std::string& attribute) {
    if (!given) return;
    const std::string name{given->name};
    const double amount = classad::evaluate(attribute, {.my = &job.ad}).as_real().value_or(0);
    if (universe == Universe::local || universe == Universe::scheduler) {
      if (amount == 0 || job.reading.referred_to.contains(name)) return;
      job.warn({name, fmt::format("`{}` has no effect, because this universe books nothing", name),
                "remove it, or write `universe = vanilla`"});
    } else if (attribute == "RequestGPUs" && amount != std::ceil(amount)) {
      if (amount < 1) return;
      job.warn({name,
                fmt::format("only one card can be shared by a fraction, so this takes {}", std::ceil(amount)),
                "give a whole number, and `request_gpu_memory` for a share of each card"});
    } else if (amount != std::ceil(amount) && attribute != "RequestMemory" && attribute != "RequestDisk") {
      job.warn({name, fmt::format("only whole units are booked, so this takes {}", std::ceil(amount)),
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
      job.warn({std::string{name->spelling}, "this comes to nothing, so the job gets the default",
                "define the macro, or give it a default as in `$(name:1)`"});
    }
  }
  constexpr double less_than_a_context = 100;
  const std::optional<Given> share = job.draft.value("request_gpu_memory");
  const double mib = share ? text::to_number<double>(share->text).value_or(0) : 0;
  if (share && mib > 0 && mib < less_than_a_context) {
    job.warn({std::string{share->name},
              fmt::format("this is {} MiB, in which no CUDA program fits", share->text),
              fmt::format("did you mean `{}G`?", share->text)});
  }
}

void check_conditions(const Suspect& job) {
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
      job.warn({std::string{given->name}, "in quotes this is only text, so it has no effect",
                "leave out the quotes"});
    }
    if (std::string_view{command} == "rank") continue;  // Its names are the machine's.
    for (const classad::Reference& reference : classad::references(expr).attributes) {
      const std::optional<std::string_view> meant = text::nearest(reference.name, later);
      if (!meant || text::edit_distance(reference.name, *meant) != 1 ||
          job.ad.find(reference.name) != nullptr)
        continue;
      job.warn({std::string{given->name}, fmt::format("the job has no attribute `{}`", reference.name),
                fmt::format("did you mean `{}`?", *meant)});
    }
  }
}

void check_attribute_names(const Suspect& job) {
  // No command sets these, and `+` takes any name.
  static constexpr std::string_view heeded[] = {
      ads::want_overflow, "TakesNodesHome", "TimeLimitEnds", "MemoryLimitEnds",       "MemoryIsOnlyBooked",
      "CpuIntensity",     "GpuIntensity",   "IOIntensity",   "ParallelShutdownPolicy"};
  for (const submit::Name* name : job.draft.index().custom_attributes()) {
    const std::string_view typed = submit::custom_attribute(name->spelling).value_or("");
    const std::string joined = text::replace_all(typed, "_", "");
    const std::optional<std::string_view> meant = text::nearest(joined, heeded);
    if (!meant || text::edit_distance(joined, *meant) > 1 || job.ad.find(*meant) != nullptr ||
        job.ad.find(typed) == nullptr)
      continue;
    job.warn({std::string{name->spelling}, fmt::format("roost does not read the attribute `{}`", typed),
              fmt::format("did you mean `+{}`?", *meant)});
  }
}

}  // namespace roost::client
