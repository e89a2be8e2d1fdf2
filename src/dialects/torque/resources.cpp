#include "dialects/torque/resources.h"

#include <algorithm>

#include <fmt/core.h>

#include "dialects/torque/flags.h"
#include "dialects/torque/node_specs.h"
#include "model/hosts.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

constexpr std::string_view honoured[] = {
    "cput",     "epilogue", "feature",       "file",     "gpus",  "gres",    "host",
    "hostlist", "mem",      "naccesspolicy", "ncpus",    "ngpus", "nice",    "nodes",
    "other",    "overflow", "pcput",         "place",    "pmem",  "ppn",     "procs",
    "prologue", "pvmem",    "select",        "software", "vmem",  "walltime"};

/// Torque and Moab know these, so a script may well have them.
constexpr std::string_view without_effect[] = {"advres",
                                               "arch",
                                               "cpuclock",
                                               "ddisk",
                                               "deadline",
                                               "depend",
                                               "dmem",
                                               "excludenodes",
                                               "flags",
                                               "gattr",
                                               "geometry",
                                               "gmetric",
                                               "jgroup",
                                               "jobflags",
                                               "loglevel",
                                               "maxmem",
                                               "maxproc",
                                               "minpreempttime",
                                               "minprocspeed",
                                               "minwclimit",
                                               "mppdepth",
                                               "mppmem",
                                               "mppnodes",
                                               "mppnppn",
                                               "mppwidth",
                                               "nallocpolicy",
                                               "nmatchpolicy",
                                               "nodect",
                                               "nodeset",
                                               "nodesetdelay",
                                               "nodesetisoptional",
                                               "opsys",
                                               "partition",
                                               "pref",
                                               "procs_bitmap",
                                               "qos",
                                               "queuejob",
                                               "reqattr",
                                               "resfailpolicy",
                                               "rmtype",
                                               "signal",
                                               "size",
                                               "spriority",
                                               "template",
                                               "termtime",
                                               "tpn",
                                               "trig",
                                               "trl",
                                               "ttc",
                                               "var"};

constexpr std::string_view grid_engines[] = {"h_rt",  "s_rt",     "h_vmem",       "s_vmem", "h_rss",
                                             "h_cpu", "mem_free", "virtual_free", "vf",     "slots"};

/// Moab takes a range of times, whose end is the limit. Slurm's days must not pass for the start of one.
std::int64_t read_end_of_range(std::string_view name, std::string_view range) {
  const std::size_t dash = range.find('-');
  if (dash == 0 || dash == std::string_view::npos) return read_seconds(name, range);
  const std::string_view start = range.substr(0, dash), end = range.substr(dash + 1);
  if (std::ranges::count(start, ':') != std::ranges::count(end, ':') ||
      read_seconds(name, start) > read_seconds(name, end))
    refuse_value("-l", fmt::format("{}={}", name, range), "give a time as [[[DD:]HH:]MM:]SS");
  return read_seconds(name, end);
}

bool read_truth(std::string_view name, std::string_view typed) {
  const std::string word = text::lower(typed);
  const bool is_true = word == "true" || word == "yes" || word == "1";
  if (!is_true && word != "false" && word != "no" && word != "0")
    refuse_value("-l", fmt::format("{}={}", name, typed), "give true or false");
  return is_true;
}

/// Reads a list into a booking, a topic at a time. Later topics rest on the earlier ones.
class Booker {
 public:
  Booker(const ResourceList& resources, const protocol::PoolInfo& pool, const posix::Needs& known)
      : resources_{resources}, pool_{pool}, known_{known} {}

  Booking book() {
    book_cores();
    book_places();
    book_sizes();
    book_times();
    for (const char* name : {"gres", "software", "other"}) book_generic(name);
    for (const auto& [name, value] : resources_) {
      if (std::ranges::count(honoured, name) == 0) book_unknown(name, value);
    }
    if (const std::string_view nice = value("nice"); !nice.empty())
      booking_.nice = read_count("nice", nice, -20);
    // It books more cores than it asked for, and its node file is to list only those.
    if (booking_.is_exclusive && !booking_.ranks_per_node) booking_.ranks_per_node = needs_.cpus.value_or(1);
    if (const std::string_view wish = value("overflow"); !wish.empty())
      needs_.may_overflow = read_truth("overflow", wish);
    booking_.prologue = value("prologue");
    booking_.epilogue = value("epilogue");
    return std::move(booking_);
  }

 private:
  std::string_view value(std::string_view name) const {
    const auto entry = resources_.find(name);
    return entry == resources_.end() ? std::string_view{} : entry->second;
  }

  /// Nothing if it is not given, or is 0, which in Torque sets no limit.
  std::optional<std::int64_t> amount(std::string_view name,
                                     std::int64_t (*read)(std::string_view, std::string_view)) const {
    const std::int64_t number = value(name).empty() ? 0 : read(name, value(name));
    return number > 0 ? std::optional{number} : std::nullopt;
  }

  std::optional<std::int64_t> count(std::string_view name) const {
    return amount(
        name, [](std::string_view resource, std::string_view text) { return read_count(resource, text); });
  }

  std::int64_t nodes() const { return needs_.nodes.value_or(known_.nodes.value_or(1)); }

  void book_cores() {
    if (!value("nodes").empty()) book_nodes(booking_, value("nodes"), pool_);
    if (!value("select").empty()) book_chunks(booking_, value("select"), value("place"), pool_);
    if (const auto cores = count("procs"); cores && !needs_.nodes) posix::spread_cores(needs_, *cores, pool_);
    for (const char* name : {"procs", "ncpus"}) {
      if (const auto cores = count(name))
        needs_.cpus = std::max(needs_.cpus.value_or(0), divide_up(*cores, nodes()));
    }
    needs_.cpus = std::max(needs_.cpus, count("ppn"));
    needs_.gpus = std::max({needs_.gpus, count("gpus"), count("ngpus")});
  }

  void book_places() {
    for (const std::string_view property : text::split(value("feature"), ":&"))
      needs_.properties.emplace_back(property);
    for (const char* name : {"host", "hostlist"}) {
      for (const std::string_view host : text::split(value(name), "+"))
        needs_.hosts.push_back(node_named(pool_, host).value_or(std::string{host}));
    }
    const std::string policy = text::lower(value("naccesspolicy"));
    if (policy == "singlejob" || policy == "singletask" ||
        value("place").find("excl") != std::string_view::npos) {
      booking_.is_exclusive = true;
    } else if (!policy.empty() && policy != "shared") {
      warn(fmt::format("-l naccesspolicy={} has no effect", policy));
    }
  }

  void book_sizes() {
    const auto per_node = [&](const char* of_job, const char* of_process) {
      std::optional<std::int64_t> whole = amount(of_job, read_kib), each = amount(of_process, read_kib);
      if (whole) *whole = divide_up(*whole, nodes() * 1024);
      if (each) *each = divide_up(*each * needs_.cpus.value_or(known_.cpus.value_or(1)), 1024);
      return std::max(whole, each);
    };
    needs_.memory_mib = std::max(needs_.memory_mib, per_node("mem", "pmem"));
    // A job has no more resident than it has mapped, so this stops none that Torque would let be.
    const std::optional<std::int64_t> mapped = per_node("vmem", "pvmem");
    if (!needs_.memory_mib) needs_.memory_mib = mapped;
    needs_.disk_kib = amount("file", read_kib);
  }

  void book_times() {
    const auto seconds = amount("walltime", read_end_of_range);
    if (seconds) needs_.time = std::chrono::seconds{*seconds};
    booking_.cpu_seconds = amount("cput", read_seconds);
    booking_.process_cpu_seconds = amount("pcput", read_seconds);
  }

  /// "matlab", "matlab+2" or "matlab:2", with `%` between several.
  void book_generic(std::string_view resource) {
    for (const std::string_view item : text::split(value(resource), "%")) {
      const std::size_t mark = item.find_first_of("+:");
      const std::string name = text::lower(item.substr(0, mark));
      const std::string_view units = mark == std::string_view::npos ? "1" : item.substr(mark + 1);
      if (name == "gpu" || name == "gpus") {
        needs_.gpus = read_count(resource, units);
      } else if (pool_.policy().concurrency_limits().count(name) > 0) {
        booking_.limits.push_back(fmt::format("{}:{}", name, read_count(resource, units, 1)));
      } else if (!book_own_resource(needs_, name, units, pool_)) {
        warn(
            fmt::format("-l {}={} has no effect, as the pool has no such resource or limit", resource, item));
      }
    }
  }

  void book_unknown(const std::string& name, const std::string& typed) {
    if (book_own_resource(needs_, name, typed, pool_)) return;
    const std::string setting = fmt::format("{}={}", name, typed);
    if (std::ranges::count(without_effect, name) > 0)
      return warn(fmt::format("-l {} has no effect", setting));
    if (std::ranges::count(grid_engines, name) > 0)
      refuse_value("-l", setting,
                   "that is Grid Engine's, and this is Torque's command because SGE_ROOT is not set");
    const std::optional<std::string_view> meant = text::nearest(name, honoured);
    refuse_value(
        "-l", setting,
        meant ? fmt::format("Unknown resource type; did you mean {}?", *meant) : "Unknown resource type");
  }

  const ResourceList& resources_;
  const protocol::PoolInfo& pool_;
  const posix::Needs& known_;
  Booking booking_;
  posix::Needs& needs_ = booking_.needs;
};

}  // namespace

void add_resources(ResourceList& resources, std::string_view list) {
  for (const std::string_view item : text::split(list, ",\n")) {
    const std::size_t equals = item.find('=');
    if (equals == std::string_view::npos) refuse_value("-l", item, "write NAME=VALUE, as in nodes=1:ppn=4");
    const std::string name = text::lower(text::trim(item.substr(0, equals)));
    const std::string_view value = text::trim(item.substr(equals + 1));
    if (value.empty()) continue;
    if (name == "nodes") resources.erase("select");
    if (name == "select") resources.erase("nodes");
    resources.insert_or_assign(name, value);
  }
}

std::string to_label(const ResourceList& resources) {
  std::string label;
  for (const auto& [name, value] : resources)
    label += fmt::format("{}{}={}", label.empty() ? "" : "\n", name, value);
  return label;
}

ResourceList from_label(std::string_view label) {
  ResourceList resources;
  for (const std::string_view item : text::split(label, ",\n")) {
    // Its owner can write anything there, which must not fail anyone's listing.
    if (item.find('=') != std::string_view::npos) add_resources(resources, item);
  }
  return resources;
}

Booking book(const ResourceList& resources, const protocol::PoolInfo& pool, const posix::Needs& known) {
  return Booker{resources, pool, known}.book();
}

std::optional<std::string> node_named(const protocol::PoolInfo& pool, std::string_view name) {
  if (name == "localhost") return pool.host();  // As in the nodes file.
  for (const protocol::PoolInfo::NodeStatus& status : pool.nodes()) {
    if (is_same_host(status.node().name(), name)) return status.node().name();
  }
  // One that has yet to join is no property either.
  for (const protocol::ListedNode& listed : pool.policy().listed_nodes()) {
    if (is_same_host(listed.name(), name)) return listed.name();
  }
  return std::nullopt;
}

}  // namespace roost::torque
