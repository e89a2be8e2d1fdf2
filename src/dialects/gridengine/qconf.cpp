#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include <fmt/core.h>

#include "ads/node_list.h"
#include "ads/slot_ads.h"
#include "dialects/gridengine/commands.h"
#include "dialects/gridengine/hosts.h"
#include "dialects/gridengine/places.h"
#include "dialects/gridengine/site.h"
#include "dialects/posix/listing.h"
#include "submit/limits.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

using client::NodeStatus;
using Names = std::vector<std::string>;

constexpr Flag qconf_flags[] = {
    {"-sql", "", "List the queues"},
    {"-sq", "[<queues>]", "Show queues; while roost.conf defines none, any name is one"},
    {"-spl", "", "List the parallel environments"},
    {"-sp", "<name>", "Show one"},
    {"-sc", "", "List the resources that -l takes"},
    {"-sel", "", "List the hosts that run jobs"},
    {"-se", "<host>", "Show one"},
    {"-sh", "", "Name the controller's host"},
    {"-sss", "", "The same"},
    {"-secl", "", "The same, as the one event client"},
    {"-ss", "", "List the hosts that may submit"},
    {"-shgrpl", "", "List the groups of hosts: @allhosts, and one for each property"},
    {"-shgrp", "<group>", "Show one"},
    {"-shgrp_tree", "<group>", "Show it as a tree"},
    {"-shgrp_resolved", "<group>", "List its hosts"},
    {"-sconf", "[<host>]", "Show the pool's settings, in Grid Engine's terms"},
    {"-ssconf", "", "Show the scheduler's"},
    {"-sm", "", "List the administrators"},
    {"-suserl", "", "List the users who have had jobs"},
    {"-suser", "<users>", "Show some"},
    {"-sul", "", "List the groups of users that roost.conf defines"},
    {"-su", "<groups>", "Show some"},
    {"-sprjl", "", "List the projects: there are none, and -P takes any name"},
    {"-sprj", "<project>", "Show one"},
    {"-so", "", "List the operators: there are none"},
    {"-sconfl", "", "List hosts' own configurations: there are none"},
    {"-scall", "", "List the calendars: there are none"},
    {"-scal", "<calendar>", "Show one"},
    {"-sckptl", "", "List the checkpointing interfaces: there are none"},
    {"-sckpt", "<name>", "Show one"},
    {"-srqsl", "", "List the resource quota sets: there are none, and caps are in roost.conf"},
    {"-srqs", "[<names>]", "Show some"},
    {"-sstree", "", "Show the share tree: there is none, and weights are in roost.conf"},
    {"-sst", "", "The same"},
    {"-sstnode", "<nodes>", "Show a part of it"},
    {"-sds", "", "List detached settings: there are none"},
};
constexpr Usage usage{
    "qconf", "Show the pool's settings, as Grid Engine does; they are changed in roost.conf", qconf_flags};

/// Grid Engine's answers where a site has no such thing, each of which may name the argument.
constexpr std::pair<std::string_view, std::string_view> absent[] = {
    {"-sprjl", "no project list defined"},
    {"-sprj", "{} is not known as a project"},
    {"-so", "no operator defined"},
    {"-sconfl", "no config defined"},
    {"-scall", "no calendar defined"},
    {"-scal", "{} is not a calendar"},
    {"-sckptl", "no ckpt interface definition defined"},
    {"-sckpt", "{} is not a checkpointing interface definition"},
    {"-srqsl", "no resource quota set list defined"},
    {"-srqs", "No resource quota set found"},
    {"-sstree", "no sharetree element"},
    {"-sst", "No sharetree"},
    {"-sstnode", "no sharetree element"},
};

// The keys of each kind of object, in Grid Engine's order. `key=value` has a value that never changes, and a
// bare key is NONE unless one is given.
constexpr std::string_view queue_keys =
    "qname hostlist hostname seq_no=0 load_thresholds suspend_thresholds nsuspend=1 "
    "suspend_interval=00:05:00 priority=0 min_cpu_interval=00:05:00 processors=UNDEFINED qtype ckpt_list "
    "pe_list rerun=TRUE slots tmpdir=/tmp shell=/bin/sh prolog epilog shell_start_mode=unix_behavior "
    "starter_method suspend_method resume_method terminate_method notify=00:00:60 owner_list user_lists "
    "xuser_lists subordinate_list complex_values projects xprojects calendar initial_state=default "
    "s_rt=INFINITY h_rt=INFINITY s_cpu=INFINITY h_cpu=INFINITY s_fsize=INFINITY h_fsize=INFINITY "
    "s_data=INFINITY h_data=INFINITY s_stack=INFINITY h_stack=INFINITY s_core=INFINITY h_core=INFINITY "
    "s_rss=INFINITY h_rss=INFINITY s_vmem=INFINITY h_vmem=INFINITY";
constexpr std::string_view environment_keys =
    "pe_name slots=9999 user_lists xuser_lists start_proc_args stop_proc_args allocation_rule control_slaves "
    "job_is_first_task=TRUE urgency_slots=min accounting_summary=TRUE qsort_args";
constexpr std::string_view host_keys =
    "hostname load_scaling complex_values load_values processors=0 user_lists xuser_lists projects xprojects "
    "usage_scaling report_variables";
constexpr std::string_view pool_keys =
    "execd_spool_dir mailer=none load_sensor=none prolog=none epilog=none shell_start_mode=unix_behavior "
    "login_shells=none min_uid=0 min_gid=0 user_lists=none xuser_lists=none projects=none xprojects=none "
    "enforce_project=false enforce_user=auto max_unheard reschedule_unknown administrator_mail=none "
    "qmaster_params=none execd_params=none reporting_params=accounting=true finished_jobs=100 "
    "max_aj_instances=0 max_aj_tasks max_u_jobs max_jobs=0 jsv_url=none";
constexpr std::string_view scheduler_keys =
    "algorithm=default schedule_interval=0:0:1 maxujobs queue_sort_method=load job_load_adjustments "
    "load_formula=slots schedd_job_info=true flush_submit_sec=1 flush_finish_sec=1 params=none halftime "
    "max_reservation=1 default_duration=INFINITY";

/// An empty value leaves its key out.
void print_object(std::string_view keys, std::size_t width,
                  const std::map<std::string_view, std::string>& values) {
  for (const std::string_view entry : text::split(keys, " ")) {
    const std::size_t equals = entry.find('=');
    const std::string_view key = entry.substr(0, equals);
    const auto given = values.find(key);
    std::string_view value = equals == std::string_view::npos ? "NONE" : entry.substr(equals + 1);
    if (given != values.end()) value = given->second;
    if (!value.empty()) fmt::print("{:{}} {}\n", key, width, text::printable(value));
  }
}

void print_names(Names names, std::string_view if_none = {}) {
  if (names.empty()) throw Refusal{std::string{if_none}};
  std::ranges::sort(names);
  for (const std::string& name : names) fmt::print("{}\n", text::printable(name));
}

Names host_names(const protocol::PoolInfo& info, std::string_view group, bool must_submit = false) {
  Names names;
  for (const NodeStatus& host : info.nodes()) {
    const bool may_submit = client::is_controller(host) || host.standing().may_submit();
    if (names_node(group, host.node()) && (may_submit || !must_submit)) names.push_back(host.node().name());
  }
  std::ranges::sort(names);
  return names;
}

Names host_groups(const protocol::PoolInfo& info) {
  std::set<std::string> groups{"@allhosts"};
  for (const NodeStatus& host : info.nodes()) {
    for (const std::string& property : ads::properties_of(host.node()))
      groups.insert('@' + text::lower(property));
  }
  return {groups.begin(), groups.end()};
}

Names environment_names() {
  Names names;
  for (const ParallelEnvironment& each : parallel_environments()) names.emplace_back(each.name);
  return names;
}

/// "4", or "1,[a=4],[b=8]" where they differ.
std::string slots_text(std::span<const QueueInstance> instances) {
  if (instances.empty()) return "1";
  const std::int64_t first = instances.front().total;
  if (std::ranges::all_of(instances, [&](const auto& each) { return each.total == first; }))
    return std::to_string(first);
  std::string text = "1";
  for (const QueueInstance& each : instances) text += fmt::format(",[{}={}]", each.host_name(), each.total);
  return text;
}

void print_queue(const protocol::Policy& policy, const std::string& name,
                 std::span<const QueueInstance> instances, bool is_instance) {
  Names hosts;
  for (const QueueInstance& instance : instances) hosts.push_back(instance.host_name());
  const std::string host_list = hosts.empty() ? "NONE" : text::join(hosts, " ");
  std::map<std::string_view, std::string> values = {{"qname", name},
                                                    {"hostlist", is_instance ? "" : host_list},
                                                    {"hostname", is_instance ? host_list : ""},
                                                    {"qtype", "BATCH INTERACTIVE"},
                                                    {"pe_list", text::join(environment_names(), " ")},
                                                    {"slots", slots_text(instances)}};
  if (const auto queue = std::ranges::find(policy.queues(), name, &protocol::Queue::name);
      queue != policy.queues().end()) {
    if (queue->time_limit_ms() != 0) values["h_rt"] = posix::clock_text(queue->time_limit_ms() / 1000);
    if (const auto* memory = ads::find_resource(queue->job_limits(), "Memory"))
      values["h_vmem"] = fmt::format("{}M", memory->amount());
  }
  print_object(queue_keys, 21, values);
}

void print_queues(client::Pool& pool, const protocol::PoolInfo& info, std::string_view patterns) {
  const protocol::Policy& policy = info.policy();
  if (patterns.empty()) return print_queue(policy, "template", {}, false);
  const std::vector<QueueInstance> all = queue_instances(pool, info);
  for (const std::string_view pattern : text::split(patterns, ",")) {
    const std::size_t at = pattern.find('@');
    bool is_found = false;
    for (const std::string& name : find_queues(policy, at == 0 ? "*" : pattern.substr(0, at))) {
      std::vector<QueueInstance> own = all;
      std::erase_if(own, [&](const QueueInstance& each) {
        return each.queue != cluster_queue(policy, name) ||
               !names_instance(policy, pattern, each.queue, each.host->node());
      });
      is_found |= at == std::string_view::npos || !own.empty();
      if (at == std::string_view::npos) {
        print_queue(policy, name, own, false);
      } else {
        for (const QueueInstance& instance : own) print_queue(policy, name, {&instance, 1}, true);
      }
    }
    if (!is_found)
      throw Refusal{fmt::format("No cluster queue or queue instance matches the phrase \"{}\"", pattern)};
  }
}

void print_environment(const std::string& name) {
  const ParallelEnvironment* found = find_parallel_environment(name);
  if (found == nullptr) throw Refusal{name + " is not a parallel environment"};
  print_object(environment_keys, 18,
               {{"pe_name", name},
                {"allocation_rule", found->spans_nodes ? "$fill_up" : "$pe_slots"},
                {"control_slaves", found->spans_nodes ? "TRUE" : "FALSE"}});
}

void print_complexes(const protocol::PoolInfo& info) {
  constexpr std::string_view row = "{:19} {:10} {:9} {:5} {:11} {:10} {:8} {}\n";
  fmt::print(row, "#name", "shortcut", "type", "relop", "requestable", "consumable", "default", "urgency ");
  fmt::print("#{:-<86}\n", "");
  for (const auto& [name, shortcut, type, relation, consumable, use] : complexes(info)) {
    const char* usual = type == "STRING" || type == "HOST" ? "NONE" : type == "TIME" ? "0:0:0" : "0";
    fmt::print(row, name, shortcut, type, relation, use == Complex::Use::nothing ? "NO" : "YES", consumable,
               use == Complex::Use::slots ? "1" : usual, 0);
  }
  fmt::print("# >#< starts a comment but comments are not saved across edits --------\n");
}

void print_host(const protocol::PoolInfo& info, const std::string& name) {
  if (name == "global") return print_object(host_keys, 21, {{"hostname", name}});
  const NodeStatus* host = find_host(info, name);
  if (host == nullptr) throw Refusal{fmt::format("can't resolve hostname \"{}\"", name)};
  NodeStatus idle = *host;
  idle.clear_runs();
  Names capacities{fmt::format("slots={}", cores_of(idle))}, loads;
  for (const Reading& reading : readings_of(idle)) {
    if (reading.source == "hc") capacities.push_back(reading.name + '=' + reading.value);
  }
  for (const Reading& reading : readings_of(*host)) {
    if (reading.source == "hl") loads.push_back(reading.name + '=' + reading.value);
  }
  print_object(host_keys, 21,
               {{"hostname", host->node().name()},
                {"complex_values", text::join(capacities, ",")},
                {"load_values", text::join(loads, ",")},
                {"processors", std::to_string(cores_of(*host))}});
}

void print_host_group(const protocol::PoolInfo& info, std::string_view flag, std::string_view name) {
  const Names hosts = host_names(info, name);
  if (!name.starts_with('@') || hosts.empty())
    throw Refusal{fmt::format("Host group \"{}\" does not exist", name)};
  if (flag == "-shgrp_tree") return fmt::print("{}\n   {}\n", name, text::join(hosts, "\n   "));
  if (flag == "-shgrp") fmt::print("group_name {}\nhostlist ", name);
  fmt::print("{}\n", text::join(hosts, " "));
}

void print_settings(const protocol::PoolInfo& info, std::string_view host, const Home& home) {
  if (!host.empty() && host != "global") throw Refusal{fmt::format("configuration {} not defined", host)};
  fmt::print("#global:\n");
  print_object(pool_keys, 28,
               {{"execd_spool_dir", home.local()},
                {"max_unheard", "00:05:00"},
                {"reschedule_unknown", posix::clock_text(info.policy().lease_ms() / 1000)},
                {"max_aj_tasks", std::to_string(submit::max_jobs)},
                {"max_u_jobs", std::to_string(info.policy().max_jobs_per_owner())}});
}

void print_scheduler(const protocol::Policy& policy) {
  constexpr std::int64_t hour_ms = 3'600'000;
  const std::int64_t hours =
      policy.half_life_ms() != 0 ? (policy.half_life_ms() + hour_ms - 1) / hour_ms : 24;
  print_object(scheduler_keys, 33,
               {{"maxujobs", std::to_string(ads::amount_of(policy.default_share().caps(), "Jobs"))},
                {"halftime", std::to_string(hours)}});
}

Names user_names(client::Pool& pool) {
  protocol::Request request;
  request.mutable_accounting();
  const protocol::Reply reply = pool.call(request);
  Names names;
  for (const protocol::Account& account : reply.accounts().accounts()) {
    if (!account.name().starts_with("nice-user.")) names.push_back(account.name());
  }
  return names;
}

void print_users(client::Pool& pool, std::string_view list) {
  const Names known = user_names(pool);
  for (const std::string_view name : text::split(list, ",")) {
    if (std::ranges::count(known, name) == 0) throw Refusal{fmt::format("{} is not known as a user", name)};
    fmt::print("name {}\noticket 0\nfshare 0\ndelete_time 0\ndefault_project NONE\n", text::printable(name));
  }
}

void print_groups(const protocol::Policy& policy, std::string_view list) {
  for (const std::string_view name : text::split(list, ",")) {
    const auto group = std::ranges::find(policy.groups(), name, &protocol::Group::name);
    if (group == policy.groups().end())
      throw Refusal{fmt::format("denied: access list \"{}\" does not exist", name)};
    print_object("name type=ACL fshare=0 oticket=0 entries", 7,
                 {{"name", group->name()}, {"entries", text::join(group->users(), ",")}});
  }
}

void show(client::Pool& pool, const protocol::PoolInfo& info, std::string_view flag,
          const std::string& value) {
  const protocol::Policy& policy = info.policy();
  if (flag == "-sql") return print_names(queue_names(policy));
  if (flag == "-sq") return print_queues(pool, info, value);
  if (flag == "-spl") return print_names(environment_names());
  if (flag == "-sp") return print_environment(value);
  if (flag == "-sc") return print_complexes(info);
  if (flag == "-sel") return print_names(host_names(info, "@allhosts"), "no execution host defined");
  if (flag == "-se") return print_host(info, value);
  if (flag == "-sh" || flag == "-sss") return print_names({info.host()});
  if (flag == "-secl")
    return fmt::print("{:>8} {:15} {:25}\n{:-<50}\n{:8} {:15} {:25}\n", "ID", "NAME", "HOST", "", 1,
                      "scheduler", info.host());
  if (flag == "-ss") return print_names(host_names(info, "@allhosts", true), "no submit host defined");
  if (flag == "-shgrpl") return print_names(host_groups(info));
  if (flag.starts_with("-shgrp")) return print_host_group(info, flag, value);
  if (flag == "-sconf") return print_settings(info, value, pool.home());
  if (flag == "-ssconf") return print_scheduler(policy);
  if (flag == "-suserl") return print_names(user_names(pool), "no user list defined");
  if (flag == "-suser") return print_users(pool, value);
  if (flag == "-su") return print_groups(policy, value);
  if (flag == "-sul") {
    Names names;
    for (const protocol::Group& group : policy.groups()) names.push_back(group.name());
    return print_names(names, "no userset list defined");
  }
  if (flag == "-sm") {
    Names names{info.is_shared() ? "root" : info.user()};
    if (info.is_shared() && !policy.admin_group().empty()) names.push_back('@' + policy.admin_group());
    return print_names(names);
  }
  for (const auto& [own_flag, words] : absent) {
    if (flag == own_flag) throw Refusal{fmt::format(fmt::runtime(words), value)};
  }
}

int show_all(const Flags& flags) {
  if (flags.uses().empty()) throw Refusal{"ERROR! no option argument\nUsage: qconf -help"};
  client::Pool pool;
  const protocol::PoolInfo info = pool.describe();
  for (const auto& [flag, value] : flags.uses()) show(pool, info, flag, value);
  return 0;
}

/// Add, clean, delete, kill, modify, purge, replace and trigger.
bool would_change(std::string_view word) {
  return word.size() > 1 && word[0] == '-' &&
         std::string_view{"aAcdDkmMprRt"}.find(word[1]) != std::string_view::npos;
}

}  // namespace

int qconf(std::span<const std::string_view> words) {
  if (const auto change = std::ranges::find_if(words, would_change); change != words.end()) {
    throw std::runtime_error{
        fmt::format("{} is not supported: settings are changed in {}, then `roost reconfigure`", *change,
                    Home::locate().config_file())};
  }
  return run_command(usage, words, show_all);
}

}  // namespace roost::gridengine
