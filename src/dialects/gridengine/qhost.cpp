#include <unistd.h>

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "dialects/gridengine/commands.h"
#include "dialects/gridengine/queue_views.h"
#include "dialects/gridengine/site.h"
#include "text/printable.h"

namespace roost::gridengine {
namespace {

using client::NodeStatus;

constexpr Flag qhost_flags[] = {
    {"-F", "[<resources>]...", "Add what each host has left"},
    {"-h", "<hosts>...", "Only these hosts"},
    {"-j", "", "Add the running jobs, with a line for each slot"},
    {"-l", "<resource=value>...", "Only hosts that have so much in all"},
    {"-ncb", "", "Leave out sockets, cores and threads"},
    {"-q", "", "Add each host's queues"},
    {"-u", "<users>...", "As -j, for these users' jobs"},
    {"-xml", "", "Write XML"},
};
constexpr Usage usage{"qhost", "Show the pool's machines, as Grid Engine does", qhost_flags};

struct Figure {
  std::string_view heading, tag;
  std::size_t width;
  std::string value;
};

/// Without a host they are those of `global`, which has none.
std::vector<Figure> figures_of(const NodeStatus* host, bool with_topology) {
  const NodeStatus& known = host != nullptr ? *host : NodeStatus::default_instance();
  const protocol::Hardware& hardware = known.node().hardware();
  const auto size = [](std::int64_t bytes) { return memory_text(static_cast<double>(bytes), 1); };
  const auto if_heard = [&](const std::string& value) { return client::is_in_contact(known) ? value : "-"; };
  std::vector<Figure> figures = {
      {"ARCH", "arch_string", 12, architecture_of(known.node())},
      {"NCPU", "num_proc", 4, std::to_string(cores_of(known))},
      {"NSOC", "m_socket", 4, std::to_string(hardware.numa_nodes())},
      {"NCOR", "m_core", 4, std::to_string(hardware.cores())},
      {"NTHR", "m_thread", 4, std::to_string(hardware.threads())},
      {"LOAD", "load_avg", 5, if_heard(fmt::format("{:.2f}", client::load_of(known)))},
      {"MEMTOT", "mem_total", 7, size(memory_bytes(known))},
      {"MEMUSE", "mem_used", 7, if_heard(size(used_memory_bytes(known)))},
      {"SWAPTO", "swap_total", 7, size(0)},
      {"SWAPUS", "swap_used", 7, if_heard(size(0))}};
  if (!with_topology)
    std::erase_if(figures, [](const Figure& figure) { return figure.tag.starts_with("m_"); });
  for (Figure& figure : figures) {
    if (host == nullptr) figure.value = '-';
  }
  return figures;
}

struct Host {
  std::string name;
  std::vector<Figure> figures;
  std::vector<Reading> readings;
  std::vector<std::pair<const QueueInstance*, Occupants>> queues;
  /// With -q they are under their queues instead.
  Occupants jobs;
};

/// `global` comes first.
std::vector<Host> hosts_of(const protocol::PoolInfo& info, const Flags& flags,
                           std::span<const QueueInstance> instances, std::span<const JobLine> lines) {
  std::set<const NodeStatus*> named;
  for (const std::string& name : flags.list("-h")) {
    const NodeStatus* host = find_host(info, name);
    if (host == nullptr && name != "global")
      throw Refusal{fmt::format("error: can't resolve hostname \"{}\"", text::printable(name))};
    named.insert(host);
  }

  const std::vector<Occupants> occupants = occupants_of(instances, lines, info.policy());
  std::vector<Host> hosts;
  for (const NodeStatus& node : info.nodes()) {
    if ((flags.has("-h") && !named.contains(&node)) || !host_offers(node, flags.list("-l"), info)) continue;
    Host& host = hosts.emplace_back(node.node().name(), figures_of(&node, !flags.has("-ncb")));
    if (flags.has("-F")) host.readings = readings_of(node);
    select_readings(host.readings, flags.list("-F"), info);
    for (std::size_t at = 0; at < instances.size(); ++at) {
      if (instances[at].host == &node) host.queues.emplace_back(&instances[at], occupants[at]);
    }
    if (flags.has("-q")) continue;
    for (const JobLine& line : lines) {
      const auto seat = std::ranges::find(line.seats, host.name, &JobLine::Seat::host);
      if (seat != line.seats.end()) host.jobs.emplace_back(&line, &*seat);
    }
  }
  std::ranges::sort(hosts, {}, &Host::name);
  if (!hosts.empty() || !flags.has("-l"))
    hosts.insert(hosts.begin(), {"global", figures_of(nullptr, !flags.has("-ncb"))});
  return hosts;
}

template <typename Text>
std::string row_of(std::string_view name, const std::vector<Figure>& figures, Text Figure::* text) {
  std::string row = fmt::format("{:23} {:{}}", posix::one_word(name), figures[0].*text, figures[0].width);
  for (const Figure& figure : std::span{figures}.subspan(1))
    row += fmt::format(" {:>{}}", figure.*text, figure.width);
  return row;
}

void write_table(term::Output& out, const std::vector<Host>& hosts) {
  if (hosts.empty()) return;
  const std::string heading = row_of("HOSTNAME", hosts.front().figures, &Figure::heading);
  out.line(heading);
  out.line(std::string(heading.size(), '-'));
  const Columns columns{.each_slot = true, .queue_width = 10, .indent = 3};
  bool has_job_heading = false;
  for (const Host& host : hosts) {
    out.line(row_of(host.name, host.figures, &Figure::value));
    for (const auto& [source, name, value] : host.readings)
      out.line(fmt::format("   {}:{}={}", source, name, value));
    for (const auto& [queue, jobs] : host.queues) {
      out.line(fmt::format("   {:20} BIP   {:13} {}", posix::one_word(queue->queue),
                           fmt::format("0/{}/{}", queue->used, queue->total), queue->state()));
      for (const auto& [line, seat] : jobs)
        write_job(out, {.each_slot = true, .queue_width = 0, .indent = 3}, *line, seat);
    }
    if (!host.jobs.empty() && !std::exchange(has_job_heading, true)) write_heading(out, columns);
    for (const auto& [line, seat] : host.jobs) write_job(out, columns, *line, seat);
  }
}

/// An element such as `queue` and its `queuevalue`s, which repeat its name in the attribute `key`.
void write_group(term::Output& out, std::string_view tag, std::string_view key, std::string_view name,
                 const std::vector<std::pair<std::string_view, std::string>>& values) {
  const std::string escaped = term::xml_text(name);
  out.line(fmt::format(" <{} name='{}'>", tag, escaped));
  for (const auto& [field, markup] : values)
    out.line(
        fmt::format("   <{0}value {1}='{2}' name='{3}'>{4}</{0}value>", tag, key, escaped, field, markup));
  out.line(fmt::format(" </{}>", tag));
}

void write_job_as_xml(term::Output& out, const JobLine& line, const JobLine::Seat& seat) {
  for (std::int64_t slot = 0; slot < seat.slots; ++slot) {
    std::vector<std::pair<std::string_view, std::string>> values = {
        {"priority", fmt::format("'{:f}'", line.rank())},
        {"qinstance_name", term::xml_text(line.instance(seat))},
        {"job_name", term::xml_text(line.name)},
        {"job_owner", term::xml_text(line.owner)},
        {"job_state", line.state},
        {"start_time", std::to_string(line.time / 1000)},
        {"pe_master", slot == 0 && &seat == line.seats.data() ? "MASTER" : "SLAVE"}};
    if (!line.tasks.empty()) values.emplace_back("taskid", tasks_text(line.tasks));
    write_group(out, "job", "jobid", std::to_string(line.id), values);
  }
}

void write_xml(term::Output& out, const std::vector<Host>& hosts) {
  out.line(
      fmt::format("<?xml version='1.0'?>\n<qhost xmlns:xsd=\"{}/qhost/qhost.xsd\">", XmlWriter::schemas));
  for (const Host& host : hosts) {
    out.line(fmt::format(" <host name='{}'>", term::xml_text(host.name)));
    for (const Figure& figure : host.figures)
      out.line(
          fmt::format("   <hostvalue name='{}'>{}</hostvalue>", figure.tag, term::xml_text(figure.value)));
    for (const auto& [source, name, value] : host.readings) {
      out.line(fmt::format("   <resourcevalue name='{}' dominance='{}'>{}</resourcevalue>",
                           term::xml_text(name), source, term::xml_text(value)));
    }
    for (const auto& [queue, jobs] : host.queues) {
      write_group(out, "queue", "qname", queue->queue,
                  {{"qtype_string", "BIP"},
                   {"slots_used", std::to_string(queue->used)},
                   {"slots", std::to_string(queue->total)},
                   {"slots_resv", "0"},
                   {"state_string", queue->state()}});
      for (const auto& [line, seat] : jobs) write_job_as_xml(out, *line, *seat);
    }
    for (const auto& [line, seat] : host.jobs) write_job_as_xml(out, *line, *seat);
    out.line(" </host>");
  }
  out.line("</qhost>");
}

int show_hosts(const Flags& flags) {
  client::Pool pool;
  const protocol::PoolInfo info = pool.describe();
  std::vector<QueueInstance> instances;
  if (flags.has("-q")) instances = queue_instances(pool, info);
  std::vector<JobLine> lines;
  if (flags.has("-j") || flags.has("-u")) {
    const std::vector<std::string> users = flags.has("-u") ? flags.list("-u") : std::vector<std::string>{"*"};
    lines = job_lines(pool, info.policy(), {.users = users, .standings = running | suspended});
  }
  term::Output out{STDOUT_FILENO};
  (flags.has("-xml") ? write_xml : write_table)(out, hosts_of(info, flags, instances, lines));
  out.flush();
  return 0;
}

}  // namespace

int qhost(std::span<const std::string_view> words) { return run_command(usage, words, show_hosts); }

}  // namespace roost::gridengine
