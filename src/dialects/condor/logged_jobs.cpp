#include "dialects/condor/logged_jobs.h"

#include <ctime>
#include <map>

#include "dialects/condor/growing_file.h"
#include "dialects/condor/terms.h"
#include "eventlog/reader.h"
#include "model/codes.h"
#include "os/identity.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

using classad::Ad;
using eventlog::EventNumber;

/// From the mark to the end of its line; empty if the text lacks it.
std::string_view after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + mark.size());
  return text::trim(text.substr(0, text.find('\n')));
}

std::optional<std::int64_t> number_after(std::string_view text, std::string_view mark) {
  const std::string_view rest = after(text, mark);
  return text::to_number<std::int64_t>(rest.substr(0, rest.find_first_not_of("-0123456789")));
}

/// Old logs leave out the year, which is then taken to be this one.
std::int64_t time_of(std::string_view record) {
  const std::string stamp{after(record, ") ")};
  for (const char* form : {"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%m/%d %H:%M:%S"}) {
    const std::time_t now = listing_time();
    std::tm time{};
    ::localtime_r(&now, &time);
    if (const char* end = ::strptime(stamp.c_str(), form, &time)) {
      time.tm_isdst = -1;
      return *end == 'Z' ? ::timegm(&time) : std::mktime(&time);
    }
  }
  return 0;
}

void set_if_known(Ad& job, std::string_view name, std::optional<std::int64_t> number) {
  if (number) job.set(name, *number);
}

void end_run(Ad& job, std::int64_t at) {
  const classad::Context context = context_of(job);
  const std::int64_t start = integer_of("ShadowBday", context);
  if (start == 0) return;
  job.set("RemoteWallClockTime",
          static_cast<double>(integer_of("RemoteWallClockTime", context) + at - start));
  job.set("LastRemoteHost", string_of("RemoteHost", context));
  job.erase("RemoteHost");
  job.erase("ShadowBday");
}

void apply(const eventlog::Record& record, Ad& job) {
  const std::string_view text = record.text;
  const std::int64_t at = time_of(text);
  const auto enter = [&](JobStatus status) {
    if (status != JobStatus::running && status != JobStatus::suspended) end_run(job, at);
    job.set("JobStatus", static_cast<std::int64_t>(status));
    job.set("EnteredCurrentStatus", at);
  };
  switch (record.number) {
    case EventNumber::submitted: job.set("QDate", at); return enter(JobStatus::idle);
    case EventNumber::executing:
      job.set("NumJobStarts", integer_of("NumJobStarts", context_of(job)) + 1);
      job.set("JobCurrentStartDate", at);
      job.set("ShadowBday", at);
      job.set("RemoteHost", after(text, "SlotName: "));
      return enter(JobStatus::running);
    case EventNumber::image_size: set_if_known(job, "ImageSize", number_after(text, "updated: ")); return;
    case EventNumber::terminated:
      job.set("CompletionDate", at);
      job.set("ExitBySignal", number_after(text, "(signal ").has_value());
      set_if_known(job, "ExitCode", number_after(text, "(return value "));
      set_if_known(job, "ExitSignal", number_after(text, "(signal "));
      return enter(JobStatus::completed);
    case EventNumber::aborted: job.set("RemoveReason", after(text, "\n")); return enter(JobStatus::removed);
    case EventNumber::held:
      job.set("HoldReason", after(text, "\n"));
      set_if_known(job, "HoldReasonCode", number_after(text, "\n\tCode "));
      set_if_known(job, "HoldReasonSubCode", number_after(text, " Subcode "));
      return enter(JobStatus::held);
    case EventNumber::released:
      for (const char* name : {"HoldReason", "HoldReasonCode", "HoldReasonSubCode"}) job.erase(name);
      return enter(JobStatus::idle);
    case EventNumber::evicted: return enter(JobStatus::idle);
    case EventNumber::suspended: return enter(JobStatus::suspended);
    case EventNumber::unsuspended: return enter(JobStatus::running);
    default: return;
  }
}

}  // namespace

std::vector<Ad> jobs_in_log(const std::string& path) {
  // A log tells none of these, and tables need a word in each column.
  const auto common = std::make_shared<Ad>();
  common->set("Owner", os::current_account().name);
  common->set("Cmd", "???");
  common->set("JobPrio", 0);
  common->set("RemoteWallClockTime", 0.0);

  std::map<JobId, Ad> jobs;
  GrowingFile log{path};
  eventlog::Reader reader;
  const auto take = [&](std::string_view bytes) {
    reader.feed(bytes);
    while (const auto record = reader.next())
      apply(*record, jobs.try_emplace(record->job, common).first->second);
  };
  for (std::string bytes; !(bytes = log.read()).empty();) take(bytes);
  take("\n");  // An editor may have left the last line unended.
  std::vector<Ad> ads;
  for (auto& [id, job] : jobs) {
    job.set("ClusterId", std::int64_t{id.set});
    job.set("ProcId", std::int64_t{id.proc});
    ads.push_back(std::move(job));
  }
  return ads;
}

}  // namespace roost::condor
