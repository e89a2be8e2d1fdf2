#include "cli/reports.h"

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/values.h"
#include "cli/overrun.h"
#include "cli/relay.h"
#include "cli/requests.h"
#include "cli/whereabouts.h"
#include "cli/wording.h"
#include "client/dags.h"
#include "protocol/phases.h"
#include "submit/words.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

constexpr std::uint64_t most_troubles = 10;

double seconds(std::int64_t millis) { return static_cast<double>(millis) / 1000; }

Json requests_json(const classad::Ad& job) {
  Json::Members members;
  for (const auto& [name, amount] : requests_of(job)) members.emplace_back(name, amount_json(name, amount));
  return Json::object(members);
}

Json assigned_json(const protocol::Run& run) {
  Json::Members members;
  for (const protocol::Resource& resource : run.booked()) {
    if (resource.ids().empty()) continue;
    members.emplace_back(resource_name(resource.name()),
                         Json::array({resource.ids().begin(), resource.ids().end()}));
  }
  return Json::object(members);
}

Json booked_json(const protocol::Run& run) {
  Json::Members members;
  for (const protocol::Resource& resource : run.booked()) {
    const double amount =
        static_cast<double>(resource.amount()) * (resource.part() > 0 ? resource.part() : 1);
    members.emplace_back(resource_name(resource.name()), amount_json(resource.name(), amount));
  }
  if (const auto& shares = run.gpus().shares_mib(); !shares.empty() && shares[0] > 0)
    members.emplace_back("gpu_memory", base_amount("Memory", shares[0]));
  return Json::object(members);
}

Json usage_json(const protocol::JobRecord& record) {
  if (!record.has_run()) return {};
  const launch::Usage usage = ads::usage_of(record);
  return Json::object({{"cpu_seconds", seconds(usage.user_cpu_ms() + usage.system_cpu_ms())},
                       {"peak_memory", usage.peak_memory_kib() * 1024},
                       {"bytes_read", usage.bytes_read()},
                       {"bytes_written", usage.bytes_written()},
                       {"peak_threads", usage.peak_threads()},
                       {"gpu_seconds", seconds(usage.gpu_ms())},
                       {"peak_gpu_memory", base_amount("Memory", usage.peak_gpu_memory_mib())}});
}

}  // namespace

Json counts_json(const protocol::Counts& counts) {
  Json::Members members;
  for (const protocol::Phase phase : all_phases)
    members.emplace_back(state_name(phase), count_of(counts, phase));
  return Json::object(members);
}

Json set_json(const protocol::SetInfo& set, std::string_view reason, std::string_view warning) {
  return Json::object({
      {"id", set_id(set)},
      {"set", set.id()},
      {"name", Json::unless_empty(set.name())},
      {"owner", set.owner()},
      {"state", state_name(overall_phase(set.counts()))},
      {"reason", Json::unless_empty(reason)},
      {"warning", Json::unless_empty(warning)},
      {"command", set.command()},
      {"interactive", Json::boolean(set.is_interactive())},
      {"parent", set.parent() == 0 ? Json{} : Json{to_string({set.parent(), 0})}},
      {"submitted_on", set.host()},
      {"job_count", set.job_count()},
      {"counts", counts_json(set.counts())},
      {"submitted_at", Json::time(set.submitted_at())},
      {"finished_at", Json::time(set.finished_at())},
  });
}

Json job_json(const Job& job, Time now, std::string_view reason, std::string_view warning, const Json& dag) {
  const auto& [id, set, record, ad] = job;
  const bool has_exited = record.phase() == protocol::SUCCEEDED || record.phase() == protocol::FAILED;
  const auto& cores = record.run().confinement().cpus();
  const auto overrun = overrun_of(record);
  const std::vector<std::string> machines = nodes_of_run(record);
  std::vector<Json> argv{ads::string_of(ad, "Cmd")};
  for (const std::string& argument : submit::job_arguments(ad)) argv.emplace_back(argument);
  return Json::object({
      {"id", to_string(id)},
      {"set", id.set},
      {"index", id.proc},
      {"name", Json::unless_empty(ads::string_of(ad, "JobBatchName"))},
      {"owner", set.owner()},
      {"state", state_name(record.phase())},
      {"reason", Json::unless_empty(reason)},
      {"warning", Json::unless_empty(warning)},
      {"out_of_memory", Json::boolean(overrun && overrun->of == Overrun::Of::memory)},
      {"exit_code", has_exited && record.exit().has_code() ? Json{record.exit().code()} : Json{}},
      {"signal", has_exited && record.exit().has_signal() ? Json{record.exit().signal()} : Json{}},
      {"command", command_line(ad)},
      {"argv", Json::array(argv)},
      {"interactive", Json::boolean(set.is_interactive())},
      {"directory", ads::string_of(ad, "Iwd")},
      {"output", Json::unless_empty(stream_path(job, Stream::output))},
      {"error", Json::unless_empty(stream_path(job, Stream::error))},
      {"priority", ads::integer_of(ad, "JobPrio").value_or(0)},
      {"requests", requests_json(ad)},
      {"slots", ads::gang_of(ad).size},
      {"auto_memory", Json::boolean(has_auto_memory(ad))},
      {"time_limit_seconds", ads::integer_of(ad, "AllowedExecuteDuration")},
      {"machine", Json::unless_empty(record.run().node())},
      {"machines", Json::array({machines.begin(), machines.end()})},
      {"allocation", record.run().allocation() == 0 ? Json{} : Json{record.run().allocation()}},
      {"submitted_on", set.host()},
      {"ran_apart", Json::boolean(record.run().state().apart() == launch::RunState::EVERYTHING)},
      {"lost_because", Json::unless_empty(loss_of(record))},
      {"failed_on", Json::array({record.failed_on().begin(), record.failed_on().end()})},
      {"booked", booked_json(record.run())},
      {"assigned", assigned_json(record.run())},
      {"cores", Json::array({cores.begin(), cores.end()})},
      {"starts", record.starts()},
      {"run_seconds", seconds(run_time(record, now).count())},
      {"usage", usage_json(record)},
      {"submitted_at", Json::time(set.submitted_at())},
      {"started_at", Json::time(record.run().started_at())},
      {"finished_at", Json::time(protocol::is_finished(record.phase()) ? record.phase_since() : 0)},
      {"dag_node", Json::unless_empty(ads::string_of(ad, "DAGNodeName"))},
      {"dag", dag},
  });
}

void list_troubles(term::Output& out, Jobs& jobs, const Selection& selection,
                   const protocol::Counts& counts) {
  const std::uint64_t troubles = std::uint64_t{counts.failed()} + counts.held() + counts.cancelled();
  if (troubles == 0) return;
  term::Table table{out, {{}, {}, {}}};
  std::uint64_t listed = 0, seen = 0;
  jobs.for_each(selection, [&](JobId id, const protocol::JobRecord& record) {
    const protocol::Phase phase = record.phase();
    if (phase != protocol::FAILED && phase != protocol::HELD && phase != protocol::CANCELLED) return true;
    // Whoever cancelled a job knows why.
    if (phase != protocol::CANCELLED || lost_its_dependency(record)) {
      table.add({{to_string(id)}, state_cell(phase), {short_command_line(jobs.make(id, record).ad)}},
                {reason_and_remedy(id, record), term::Style::dim});
      ++listed;
    }
    return ++seen < troubles && listed < most_troubles;
  });
  table.finish();
  if (seen < troubles) out.line(fmt::format("and {} more", troubles - seen));
}

void hint_at_next_step(const protocol::SetInfo& set) {
  const bool is_dag = client::is_dag_driver(set);
  const std::string jobs = is_dag ? "the DAG" : text::counted(set.job_count(), "job");
  if (set.counts().held() == set.job_count()) {
    hint(fmt::format("Queued {} on hold. To start: roost release {}", jobs, set_id(set)));
  } else {
    hint(fmt::format("Queued {}. To follow: roost {} {}", jobs,
                     is_dag                 ? "show"
                     : set.job_count() == 1 ? "logs -f"
                                            : "wait",
                     set_id(set)));
  }
}

}  // namespace roost::cli
