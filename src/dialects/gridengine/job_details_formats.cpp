#include <map>

#include <fmt/core.h>

#include "dialects/gridengine/attributes.h"
#include "dialects/gridengine/hosts.h"
#include "dialects/gridengine/job_details.h"
#include "dialects/gridengine/job_list.h"
#include "dialects/gridengine/options.h"
#include "dialects/gridengine/site.h"
#include "dialects/gridengine/xml_writer.h"
#include "dialects/posix/listing.h"
#include "os/identity.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

using Resources = std::vector<Demands::Resource>;

template <typename Pairs>
std::string assignments(const Pairs& pairs) {
  std::string text;
  for (const auto& [name, value] : pairs)
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", name, value);
  return text;
}

std::string date_text(std::int64_t milliseconds) {
  return text::calendar_time("%a %b %e %H:%M:%S %Y", milliseconds);
}

std::string array_text(const JobDetails& job) {
  if (job.array.size() != 1) return tasks_text(job.array);
  return fmt::format("{}-{}:{}", job.array[0].first, job.array[0].last, job.array[0].step);
}

/// Each line of the list, unless its value is empty.
struct Lines {
  term::Output& out;

  void operator()(std::string_view key, std::string_view value) const {
    if (!value.empty()) out.line(fmt::format("{:27} {}", key, text::printable(value)));
  }
  void unless_zero(std::string_view key, std::int64_t number) const {
    if (number != 0) (*this)(key, std::to_string(number));
  }
  /// `prefix` stands for the hosts that it is for, which is all.
  void path(std::string_view key, std::string_view prefix, const std::string& path) const {
    if (!path.empty()) (*this)(key, std::string{prefix} + path);
  }
};

void write_origin(const Lines& line, const JobDetails& job) {
  line("job_number:", std::to_string(job.set.id()));
  line("exec_file:", fmt::format("job_scripts/{}", job.set.id()));
  line("submission_time:", date_text(job.set.submitted_at()));
  line("owner:", job.set.owner());
  if (const auto account = os::find_account(job.set.owner())) {
    line("uid:", std::to_string(account->uid));
    line("group:", group_of(job.set.owner()));
    line("gid:", std::to_string(account->gid));
  }
  for (const auto& [name, value] : job.origin)
    line(fmt::format("sge_o_{}:", name == "LOGNAME" ? "log_name" : text::lower(name)), value);
}

void write_options(const Lines& line, const JobDetails& job) {
  const Demands& demands = job.demands;
  const auto is_on = [&](const char* option) { return job.label(option) == "y"; };
  if (const std::int64_t start = job.number("DeferralTime"); start > 0 && start < INT64_MAX / 1000)
    line("execution_time:", date_text(start * 1000));
  line("account:", job.label(label::account, "sge"));
  line("cwd:", job.directory());
  line.path("stderr_path_list:", "NONE:NONE:", job.stream(label::error_paths, "Err"));
  line("reserve:", is_on(label::reserves) ? "y" : "");
  line("merge:", is_on(label::merges_streams) ? "y" : "");
  line("hard resource_list:", assignments(demands.hard));
  line("soft resource_list:", assignments(demands.soft));
  line("mail_options:", job.label(label::mail_options));
  line("mail_list:", job.mail_list());
  line("notify:", is_on(label::notifies) ? "TRUE" : "FALSE");
  line("job_name:", job.name);
  line.path("stdout_path_list:", "NONE:NONE:", job.stream(label::output_paths, "Out"));
  line.path("stdin_path_list:", "NONE:NONE:", job.stream(label::input_paths, "In"));
  line.unless_zero("priority:", job.number("JobPrio"));
  line("jobshare:", job.label(label::job_share, "0"));
  line("hard_queue_list:",
       demands.hard_queues.empty() ? job.label("BatchQueue") : text::join(demands.hard_queues, ","));
  line("soft_queue_list:", text::join(demands.soft_queues, ","));
  line("restart:", job.label(label::reruns));
  line.path("shell_list:", "NONE:", job.label(label::shells));
  line.out.line(fmt::format("{:27} {}", "env_list:", text::printable(assignments(job.environment))));
  line("job_args:", text::join(job.arguments, ","));
  line("script_file:", job.program);
  if (!demands.parallel_environment.empty()) {
    line.out.line(text::printable(fmt::format("parallel environment:  {} range: {}",
                                              demands.parallel_environment, demands.slot_range)));
  }
  line("jid_predecessor_list (req):", text::join(demands.predecessors, ","));
  line("jid_predecessor_list:", text::join(demands.awaited, ","));
  line("ja_ad_predecessor_list:", text::join(demands.array_awaited, ","));
  line("master hard_queue_list:", text::join(demands.master_queues, ","));
  line("project:", job.label(label::project));
  line("job-array tasks:", array_text(job));
  line.unless_zero("maximum concurrency:", job.number("JobMaterializeLimit"));
  line("context:", job.label(label::context));
}

void write_tasks(const Lines& line, const JobDetails& job, bool with_binding) {
  for (const auto& [number, started_at, usage, error] : job.tasks) {
    if (!error.empty()) continue;
    const auto peak = static_cast<double>(usage.peak_memory_kib()) * 1024;
    line(
        fmt::format("usage {:9}:", number),
        fmt::format("cpu={0}, mem={1:.5f} GB s, io={2:.5f} GB, vmem={3}, maxvmem={3}",
                    posix::clock_text(static_cast<std::int64_t>(cpu_seconds(usage))), gigabyte_seconds(usage),
                    gigabytes_moved(usage), peak > 0 ? memory_text(peak, 3) : "N/A"));
  }
  for (const JobDetails::Task& task : job.tasks) {
    if (with_binding && task.error.empty()) line(fmt::format("binding {:7}:", task.number), "NONE");
  }
  for (const JobDetails::Task& task : job.tasks)
    line(fmt::format("error reason {:10}:     ", task.number), task.error);
}

/// A list that has items, each of which `write` fills.
template <typename Items, typename Write>
void write_list(XmlWriter& xml, std::string_view list, std::string_view element, const Items& items,
                Write write) {
  if (items.empty()) return;
  xml.open(list);
  for (const auto& item : items) {
    xml.open(element);
    write(item);
    xml.close();
  }
  xml.close();
}

void write_names(XmlWriter& xml, std::string_view list, std::string_view element, std::string_view field,
                 const std::vector<std::string>& names) {
  write_list(xml, list, element, names, [&](const std::string& name) { xml.leaf(field, name); });
}

void write_path(XmlWriter& xml, std::string_view list, const std::string& path) {
  if (path.empty()) return;
  xml.open(list);
  xml.open("path_list");
  xml.leaf("PN_path", path);
  xml.leaf("PN_host", "");
  xml.leaf("PN_file_host", "");
  xml.leaf("PN_file_staging", "false");
  xml.close(2);
}

void write_resources(XmlWriter& xml, std::string_view list, const Resources& resources) {
  write_list(xml, list, "qstat_l_requests", resources, [&](const Demands::Resource& resource) {
    constexpr int integer = 1, string = 2, time = 3, memory = 4;
    const auto amount = parse_memory(resource.value);
    const bool has_unit = amount && text::is_letter(resource.value.back());
    xml.leaf("CE_name", resource.name);
    xml.leaf("CE_valtype", resource.is_time() ? time : has_unit ? memory : amount ? integer : string);
    xml.leaf("CE_stringval", resource.value);
    xml.leaf("CE_doubleval", fmt::format("{}.000000", amount.value_or(0)));
    for (const char* tag : {"CE_relop", "CE_consumable", "CE_dominant"}) xml.leaf(tag, "0");
    xml.leaf("CE_pj_doubleval", "0.000000");
    for (const char* tag : {"CE_pj_dominant", "CE_requestable", "CE_tagged"}) xml.leaf(tag, "0");
  });
}

void write_variables(XmlWriter& xml, std::string_view list, std::string_view element,
                     const std::vector<JobDetails::Variable>& variables) {
  write_list(xml, list, element, variables, [&](const JobDetails::Variable& variable) {
    xml.leaf("VA_variable", variable.name);
    xml.leaf_unless_empty("VA_value", variable.value);
  });
}

void write_ranges(XmlWriter& xml, std::string_view list, std::string_view element,
                  const std::vector<posix::TaskRange>& ranges) {
  write_list(xml, list, element, ranges, [&](const posix::TaskRange& range) {
    xml.leaf("RN_min", range.first);
    xml.leaf("RN_max", range.last);
    xml.leaf("RN_step", range.step);
  });
}

void write_flag(XmlWriter& xml, std::string_view tag, const JobDetails& job, const char* option) {
  xml.leaf(tag, job.label(option) == "y" ? "true" : "false");
}

void write_origin(XmlWriter& xml, const JobDetails& job) {
  xml.leaf("JB_job_number", job.set.id());
  xml.leaf("JB_ar", "0");
  xml.leaf("JB_exec_file", fmt::format("job_scripts/{}", job.set.id()));
  xml.leaf("JB_submission_time", job.set.submitted_at() / 1000);
  xml.leaf("JB_owner", job.set.owner());
  if (const auto account = os::find_account(job.set.owner())) {
    xml.leaf("JB_uid", account->uid);
    xml.leaf("JB_group", group_of(job.set.owner()));
    xml.leaf("JB_gid", account->gid);
  }
}

void write_options(XmlWriter& xml, const JobDetails& job) {
  const std::string addresses = job.mail_list();
  xml.leaf("JB_account", job.label(label::account, "sge"));
  write_flag(xml, "JB_merge_stderr", job, label::merges_streams);
  write_list(xml, "JB_mail_list", "mail_list", text::split(addresses, ","), [&](std::string_view address) {
    const std::size_t at = address.find('@');
    xml.leaf("MR_user", address.substr(0, at));
    if (at != std::string_view::npos) xml.leaf("MR_host", address.substr(at + 1));
  });
  xml.leaf_unless_empty("JB_project", job.label(label::project));
  write_flag(xml, "JB_notify", job, label::notifies);
  xml.leaf("JB_job_name", job.name);
  write_path(xml, "JB_stdout_path_list", job.stream(label::output_paths, "Out"));
  write_path(xml, "JB_stdin_path_list", job.stream(label::input_paths, "In"));
  xml.leaf("JB_jobshare", job.label(label::job_share, "0"));
  write_resources(xml, "JB_hard_resource_list", job.demands.hard);
  write_resources(xml, "JB_soft_resource_list", job.demands.soft);
  write_names(xml, "JB_hard_queue_list", "destin_ident_list", "QR_name", job.demands.hard_queues);
  write_names(xml, "JB_soft_queue_list", "destin_ident_list", "QR_name", job.demands.soft_queues);
  write_path(xml, "JB_shell_list", job.label(label::shells));
  std::vector<JobDetails::Variable> variables = job.origin;
  for (JobDetails::Variable& variable : variables) variable.name.insert(0, "__SGE_PREFIX__O_");
  variables.insert(variables.end(), job.environment.begin(), job.environment.end());
  write_variables(xml, "JB_env_list", "job_sublist", variables);
  write_names(xml, "JB_job_args", "element", "ST_name", job.arguments);
  xml.leaf("JB_script_file", job.program);
}

void write_task(XmlWriter& xml, const JobDetails::Task& task) {
  constexpr int idle = 0, runs = 128;
  xml.leaf("JAT_status", task.error.empty() ? runs : idle);
  xml.leaf("JAT_task_number", task.number);
  if (task.error.empty()) {
    const auto peak = static_cast<double>(task.usage.peak_memory_kib()) * 1024;
    const std::vector<std::pair<const char*, double>> usage = {{"cpu", cpu_seconds(task.usage)},
                                                               {"mem", gigabyte_seconds(task.usage)},
                                                               {"io", gigabytes_moved(task.usage)},
                                                               {"vmem", peak},
                                                               {"maxvmem", peak}};
    write_list(xml, "JAT_scaled_usage_list", "scaled", usage, [&](const auto& figure) {
      xml.leaf("UA_name", figure.first);
      xml.leaf("UA_value", fmt::format("{:f}", figure.second));
    });
  } else {
    xml.open("JAT_message_list");
    xml.open("ulong_sublist");
    xml.leaf("QIM_type", 1);
    xml.leaf("QIM_message", task.error);
    xml.close(2);
  }
  xml.leaf("JAT_start_time", task.started_at / 1000);
  xml.leaf("JAT_ntix", "0.000000");
}

void write_context(XmlWriter& xml, const std::string& context) {
  std::vector<JobDetails::Variable> variables;
  for (const std::string_view item : text::split(context, ",")) {
    const auto [name, value] = split_pair(item);
    variables.push_back({std::string{name}, std::string{value.value_or("")}});
  }
  write_variables(xml, "JB_context", "context_list", variables);
}

void write_scheduling(XmlWriter& xml, const JobDetails& job) {
  constexpr int priority_offset = 1024, binary_job = 64, array_job = 128;
  const Demands& demands = job.demands;
  write_names(xml, "JB_jid_predecessor_list", "job_predecessors", "JRE_job_number", demands.awaited);
  write_names(xml, "JB_ja_ad_predecessor_list", "job_predecessors_ad", "JRE_job_number",
              demands.array_awaited);
  xml.leaf("JB_deadline", "0");
  xml.leaf("JB_execution_time", job.number("DeferralTime"));
  write_flag(xml, "JB_reserve", job, label::reserves);
  xml.leaf("JB_priority", std::clamp<std::int64_t>(job.number("JobPrio"), -1023, 1024) + priority_offset);
  const std::string reruns = job.label(label::reruns);
  xml.leaf("JB_restart", reruns.empty() ? "0" : reruns == "y" ? "1" : "2");
  xml.leaf_unless_empty("JB_pe", demands.parallel_environment);
  if (const auto slots = parse_task_range(demands.slot_range))
    write_ranges(xml, "JB_pe_range", "ranges", {*slots});
  write_list(xml, "JB_jid_request_list", "element", demands.predecessors, [&](const std::string& name) {
    xml.leaf("JRE_job_number", "0");
    xml.leaf("JRE_job_name", name);
  });
  write_ranges(xml, "JB_ja_structure", "task_id_range",
               job.array.empty() ? std::vector<posix::TaskRange>{{1, 1}} : job.array);
  xml.leaf("JB_type", (job.has_script ? 0 : binary_job) + (job.array.empty() ? 0 : array_job));
  xml.leaf("JB_ja_task_concurrency", job.number("JobMaterializeLimit"));
}

struct SharedMessage {
  int number;
  std::string_view words;
  std::vector<std::string> jobs;
};

std::vector<SharedMessage> shared_messages(std::span<const JobDetails> jobs, bool by_cause) {
  std::vector<SharedMessage> shared;
  std::map<std::string_view, std::size_t> places;
  for (const JobDetails& job : jobs) {
    for (const Message& message : job.messages) {
      const std::string_view words = by_cause ? message.cause->of_many : message.words();
      const auto [place, is_new] = places.try_emplace(words, shared.size());
      if (is_new) shared.push_back({message.cause->number, words, {}});
      shared[place->second].jobs.push_back(std::to_string(job.set.id()));
    }
  }
  return shared;
}

constexpr std::string_view no_messages = "There are no messages available";

void write_messages(XmlWriter& xml, std::vector<SharedMessage> messages) {
  const char* list = messages.empty() ? "SME_global_message_list" : "SME_message_list";
  if (messages.empty()) messages.push_back({90, no_messages, {}});
  xml.open("element");
  write_list(xml, list, "element", messages, [&](const SharedMessage& message) {
    write_names(xml, "MES_job_number_list", "ulong_sublist", "ULNG_value", message.jobs);
    xml.leaf("MES_message_number", message.number);
    xml.leaf("MES_message", message.words);
  });
  xml.finish();
}

}  // namespace

void write_details_as_text(term::Output& out, const JobDetails& job, bool with_binding) {
  const Lines line{out};
  out.line(std::string(62, '='));
  write_origin(line, job);
  write_options(line, job);
  if (with_binding) line("binding:", job.demands.binding);
  line("job_type:", job.has_script ? "NONE" : "binary");
  write_tasks(line, job, with_binding);
  std::string_view key = "scheduling info:";
  for (const Message& message : job.messages) line(std::exchange(key, ""), message.words());
}

void write_details_as_xml(term::Output& out, std::span<const JobDetails> jobs) {
  XmlWriter xml{out, "detailed_job_info", "detailed_job_info"};
  write_list(xml, "djob_info", "element", jobs, [&](const JobDetails& job) {
    write_origin(xml, job);
    write_options(xml, job);
    write_list(xml, "JB_ja_tasks", "ulong_sublist", job.tasks,
               [&](const auto& task) { write_task(xml, task); });
    write_context(xml, job.label(label::context));
    xml.leaf_unless_empty("JB_cwd", job.directory());
    write_path(xml, "JB_stderr_path_list", job.stream(label::error_paths, "Err"));
    write_scheduling(xml, job);
  });
  xml.open("messages");
  write_messages(xml, shared_messages(jobs, false));
}

void write_causes(term::Output& out, std::span<const JobDetails> jobs, bool as_xml) {
  constexpr std::size_t ids_in_a_line = 8;
  const std::vector<SharedMessage> messages = shared_messages(jobs, true);
  if (as_xml) {
    XmlWriter xml{out, "message", "message"};
    return write_messages(xml, messages);
  }
  if (messages.empty()) out.line(fmt::format("{:27} {}\n", "scheduling info:", no_messages));
  for (const auto& [number, words, ids] : messages) {
    out.write(fmt::format("\n{}\n", words));
    for (std::size_t at = 0; at < ids.size(); ++at)
      out.write(fmt::format("\t{}{}", ids[at],
                            at + 1 == ids.size()            ? "\n"
                            : (at + 1) % ids_in_a_line == 0 ? ",\n"
                                                            : ","));
  }
}

}  // namespace roost::gridengine
