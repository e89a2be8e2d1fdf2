#include "dialects/gridengine/queue_views.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "dialects/gridengine/site.h"
#include "text/printable.h"

namespace roost::gridengine {
namespace {

constexpr std::string_view pending_banner =
    " - PENDING JOBS - PENDING JOBS - PENDING JOBS - PENDING JOBS - PENDING JOBS";
constexpr std::string_view finished_banner =
    " --  FINISHED JOBS  -  FINISHED JOBS  -  FINISHED JOBS  -  FINISHED JOBS  --  ";

class FullView {
 public:
  FullView(const Flags& flags, const protocol::PoolInfo& info, const Columns& columns,
           std::span<const QueueInstance> instances, std::span<const JobLine> lines)
      : flags_{flags}, info_{info}, name_width_{columns.queue_width}, columns_{columns}, lines_{lines} {
    columns_.queue_width = 0;
    std::vector<Occupants> occupants = occupants_of(instances, lines, info.policy());
    for (std::size_t at = 0; at < instances.size(); ++at) {
      if (!flags.has("-ne") || !occupants[at].empty())
        shown_.emplace_back(&instances[at], std::move(occupants[at]));
    }
  }

  void write(term::Output& out) const {
    if (!shown_.empty())
      out.line(posix::fit("queuename", name_width_) + " qtype resv/used/tot. load_avg arch          states");
    for (const auto& [instance, occupants] : shown_) {
      out.line(std::string(name_width_ + (columns_.extended ? 159 : 51), '-'));
      write_instance(out, *instance);
      for (const auto& [line, seat] : occupants) write_job(out, columns_, *line, seat);
    }
    std::string_view banner;
    for (const JobLine& line : lines_) {
      if (!line.seats.empty()) continue;
      if (const auto own = line.standing == finished ? finished_banner : pending_banner; own != banner)
        out.line(fmt::format("\n{0:#<76}\n{1}\n{0:#<76}", "", banner = own));
      write_job(out, columns_, line);
    }
  }

  void write(XmlWriter& xml) const {
    xml.open("queue_info");
    for (const auto& [instance, occupants] : shown_) {
      xml.open("Queue-List");
      write_instance(xml, *instance);
      for (const auto& [line, seat] : occupants) write_job(xml, columns_, *line, seat);
      xml.close();
    }
    xml.close();
    xml.open("job_info");
    for (const JobLine& line : lines_) {
      if (line.seats.empty()) write_job(xml, columns_, line);
    }
  }

 private:
  std::vector<Reading> readings(const QueueInstance& instance) const {
    if (!flags_.has("-F")) return {};
    std::vector<Reading> all = readings_of(instance);
    select_readings(all, flags_.list("-F"), info_);
    return all;
  }

  /// Empty unless -explain asks for one that there is.
  std::string explanation(const QueueInstance& instance) const {
    const std::string_view wanted = flags_.value("-explain").value_or("");
    if (wanted.find('a') != std::string_view::npos && !client::is_in_contact(*instance.host))
      return "error: the host is " + client::absence_phrase(*instance.host, client::time_in(info_));
    const std::string& trouble = instance.host->node().trouble();
    if (wanted.find('E') == std::string_view::npos || trouble.empty()) return "";
    return fmt::format("queue {} marked QERROR: {}", instance.queue, text::printable(trouble));
  }

  void write_instance(term::Output& out, const QueueInstance& instance) const {
    const client::NodeStatus& host = *instance.host;
    out.line(fmt::format("{} BIP   {:14} {:8} {:13} {}",
                         posix::fit(posix::one_word(instance.name()), name_width_),
                         fmt::format("0/{}/{}", instance.used, instance.total),
                         client::is_in_contact(host) ? fmt::format("{:.2f}", client::load_of(host)) : "-NA-",
                         architecture_of(host.node()), instance.state()));
    if (const std::string why = explanation(instance); !why.empty()) out.line('\t' + why);
    for (const auto& [source, name, value] : readings(instance))
      out.line(fmt::format("\t{}:{}={}", source, name, text::printable(value)));
  }

  void write_instance(XmlWriter& xml, const QueueInstance& instance) const {
    const client::NodeStatus& host = *instance.host;
    xml.leaf("name", instance.name());
    xml.leaf("qtype", "BIP");
    xml.leaf("slots_used", instance.used);
    xml.leaf("slots_resv", "0");
    xml.leaf("slots_total", instance.total);
    if (client::is_in_contact(host)) xml.leaf("load_avg", fmt::format("{:.5f}", client::load_of(host)));
    xml.leaf("arch", architecture_of(host.node()));
    xml.leaf_unless_empty("state", instance.state());
    xml.leaf_unless_empty("message", explanation(instance));
    for (const auto& [source, name, value] : readings(instance))
      xml.leaf(fmt::format("resource name=\"{}\" type=\"{}\"", term::xml_text(name), source), value);
  }

  const Flags& flags_;
  const protocol::PoolInfo& info_;
  std::size_t name_width_;
  Columns columns_;
  std::span<const JobLine> lines_;
  std::vector<std::pair<const QueueInstance*, Occupants>> shown_;
};

/// The states that -ext counts slots in, with their names in XML.
constexpr std::pair<char, std::string_view> states[] = {{'s', "suspend_manual"},
                                                        {'A', "suspend_threshold"},
                                                        {'S', "suspend_on_subordinate"},
                                                        {'C', "suspend_calendar"},
                                                        {'u', "unknown"},
                                                        {'a', "load_alarm"},
                                                        {'d', "disabled_manual"},
                                                        {'D', "disabled_calendar"},
                                                        {'c', "ambiguous"},
                                                        {'o', "orphaned"},
                                                        {'E', "error"}};

/// Sums of slots over the instances of a queue.
struct Summary {
  std::string queue;
  std::int64_t used = 0, available = 0, total = 0, out_of_order = 0, in_contact = 0;
  double load = 0;
  std::map<char, std::int64_t> in_state;

  void add(const QueueInstance& instance) {
    used += instance.used;
    available += instance.available;
    total += instance.total;
    if (!instance.state().empty()) out_of_order += instance.total;
    for (const char letter : instance.state()) in_state[letter] += instance.total;
    if (!client::is_in_contact(*instance.host)) return;
    in_contact += instance.total;
    load += client::load_of(*instance.host);
  }

  double load_per_slot() const { return load / static_cast<double>(in_contact); }
};

void write_summaries(XmlWriter& xml, std::vector<Summary>& summaries, bool is_extended) {
  for (Summary& sums : summaries) {
    xml.open("cluster_queue_summary");
    xml.leaf("name", sums.queue);
    if (sums.in_contact > 0) xml.leaf("load", fmt::format("{:.5f}", sums.load_per_slot()));
    xml.leaf("used", sums.used);
    xml.leaf("resv", "0");
    xml.leaf("available", sums.available);
    xml.leaf("total", sums.total);
    xml.leaf("temp_disabled", "0");
    xml.leaf("manual_intervention", sums.out_of_order);
    for (const auto& [letter, tag] : states) {
      if (is_extended) xml.leaf(tag, sums.in_state[letter]);
    }
    xml.close();
  }
}

void write_summaries(term::Output& out, std::vector<Summary>& summaries, bool is_extended,
                     std::size_t width) {
  std::string heading =
      posix::fit("CLUSTER QUEUE", width) + "  CQLOAD   USED    RES  AVAIL  TOTAL aoACDS  cdsuE  ";
  for (const auto& [letter, tag] : states) {
    if (is_extended) heading += fmt::format("{:>{}}", letter, letter == 's' ? 5 : 6);
  }
  out.line(heading);
  out.line(std::string(width + (is_extended ? 116 : 50), '-'));
  for (Summary& sums : summaries) {
    out.write(fmt::format("{} {:>7} {:6} {:6} {:6} {:6} {:6} {:6} ",
                          posix::fit(posix::one_word(sums.queue), width),
                          sums.in_contact > 0 ? fmt::format("{:.2f}", sums.load_per_slot()) : "-NA-",
                          sums.used, 0, sums.available, sums.total, 0, sums.out_of_order));
    for (const auto& [letter, tag] : states) {
      if (is_extended) out.write(fmt::format("{:5} ", sums.in_state[letter]));
    }
    out.line();
  }
}

}  // namespace

std::vector<Occupants> occupants_of(std::span<const QueueInstance> instances, std::span<const JobLine> lines,
                                    const protocol::Policy& policy) {
  std::multimap<std::string_view, std::size_t> on_host;
  for (std::size_t at = 0; at < instances.size(); ++at) on_host.emplace(instances[at].host_name(), at);
  std::vector<Occupants> occupants(instances.size());
  for (const JobLine& line : lines) {
    for (const JobLine::Seat& seat : line.seats) {
      const std::string queue = cluster_queue(policy, line.queue);
      const auto [first, end] = on_host.equal_range(seat.host);
      auto own =
          std::find_if(first, end, [&](const auto& entry) { return instances[entry.second].queue == queue; });
      // The one queue goes by any name, and a job that books no slot may run outside its queue's hosts.
      if (own == end && (policy.queues().empty() || !line.books_slots)) own = first;
      if (own != end) occupants[own->second].emplace_back(&line, &seat);
    }
  }
  return occupants;
}

void write_full_view(term::Output& out, const Flags& flags, const protocol::PoolInfo& info,
                     const Columns& columns, std::span<const QueueInstance> instances,
                     std::span<const JobLine> lines) {
  const FullView view{flags, info, columns, instances, lines};
  if (!flags.has("-xml")) return view.write(out);
  XmlWriter xml{out, "job_info", "qstat"};
  view.write(xml);
  xml.finish();
}

void write_queue_summary(term::Output& out, const Flags& flags, std::size_t name_width,
                         std::span<const QueueInstance> instances) {
  std::vector<Summary> summaries;
  for (const QueueInstance& instance : instances) {
    if (summaries.empty() || summaries.back().queue != instance.queue) summaries.push_back({instance.queue});
    summaries.back().add(instance);
  }
  if (!flags.has("-xml")) return write_summaries(out, summaries, flags.has("-ext"), name_width);
  XmlWriter xml{out, "job_info", "qstat"};
  write_summaries(xml, summaries, flags.has("-ext"));
  xml.finish();
}

}  // namespace roost::gridengine
