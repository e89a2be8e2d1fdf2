#include "dialects/gridengine/site.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "text/strings.h"

namespace roost::gridengine {
namespace {

using Use = Complex::Use;

constexpr std::int64_t infinity = std::numeric_limits<std::int64_t>::max();

constexpr auto environments = std::to_array<ParallelEnvironment>({
    {"make", false},
    {"mpi", true},
    {"mpich", true},
    {"multicore", false},
    {"omp", false},
    {"openmp", false},
    {"openmpi", true},
    {"orte", true},
    {"parallel", false},
    {"serial", false},
    {"shared", false},
    {"shm", false},
    {"shmem", false},
    {"smp", false},
    {"threaded", false},
    {"threads", false},
});

struct Standard {
  std::string_view name, shortcut, type, relation, consumable;
  Use use;
};

constexpr auto standard_complexes = std::to_array<Standard>({
    {"arch", "a", "STRING", "==", "NO", Use::architecture},
    {"calendar", "c", "STRING", "==", "NO", Use::nothing},
    {"cpu", "cpu", "DOUBLE", ">=", "NO", Use::nothing},
    {"display_win_gui", "dwg", "BOOL", "==", "NO", Use::nothing},
    {"exclusive", "excl", "BOOL", "EXCL", "YES", Use::exclusive},
    {"overflow", "overflow", "BOOL", "==", "NO", Use::overflow},
    {"gpu", "gpus", "INT", "<=", "JOB", Use::gpus},
    {"h_core", "h_core", "MEMORY", "<=", "NO", Use::process_limit},
    {"h_cpu", "h_cpu", "TIME", "<=", "NO", Use::process_limit},
    {"h_data", "h_data", "MEMORY", "<=", "YES", Use::memory_limit},
    {"h_fsize", "h_fsize", "MEMORY", "<=", "NO", Use::process_limit},
    {"h_rss", "h_rss", "MEMORY", "<=", "YES", Use::memory_limit},
    {"h_rt", "h_rt", "TIME", "<=", "NO", Use::time_limit},
    {"h_stack", "h_stack", "MEMORY", "<=", "NO", Use::process_limit},
    {"h_vmem", "h_vmem", "MEMORY", "<=", "YES", Use::memory_limit},
    {"hostname", "h", "HOST", "==", "NO", Use::host},
    {"load_avg", "la", "DOUBLE", ">=", "NO", Use::nothing},
    {"load_long", "ll", "DOUBLE", ">=", "NO", Use::nothing},
    {"load_medium", "lm", "DOUBLE", ">=", "NO", Use::nothing},
    {"load_short", "ls", "DOUBLE", ">=", "NO", Use::nothing},
    {"m_core", "core", "INT", "<=", "NO", Use::processors},
    {"m_mem_free", "mfree", "MEMORY", "<=", "YES", Use::memory_limit},
    {"m_socket", "socket", "INT", "<=", "NO", Use::nothing},
    {"m_thread", "thread", "INT", "<=", "NO", Use::processors},
    {"m_topology", "topo", "STRING", "==", "NO", Use::nothing},
    {"m_topology_inuse", "utopo", "STRING", "==", "NO", Use::nothing},
    {"mem_free", "mf", "MEMORY", "<=", "YES", Use::memory},
    {"mem_total", "mt", "MEMORY", "<=", "NO", Use::total_memory},
    {"mem_used", "mu", "MEMORY", ">=", "NO", Use::nothing},
    {"min_cpu_interval", "mci", "TIME", "<=", "NO", Use::nothing},
    {"np_load_avg", "nla", "DOUBLE", ">=", "NO", Use::nothing},
    {"np_load_long", "nll", "DOUBLE", ">=", "NO", Use::nothing},
    {"np_load_medium", "nlm", "DOUBLE", ">=", "NO", Use::nothing},
    {"np_load_short", "nls", "DOUBLE", ">=", "NO", Use::nothing},
    {"num_proc", "p", "INT", "==", "NO", Use::processors},
    {"qname", "q", "STRING", "==", "NO", Use::queue},
    {"ram_free", "ram_free", "MEMORY", "<=", "YES", Use::memory},
    {"rerun", "re", "BOOL", "==", "NO", Use::nothing},
    {"s_core", "s_core", "MEMORY", "<=", "NO", Use::process_limit},
    {"s_cpu", "s_cpu", "TIME", "<=", "NO", Use::process_limit},
    {"s_data", "s_data", "MEMORY", "<=", "YES", Use::memory},
    {"s_fsize", "s_fsize", "MEMORY", "<=", "NO", Use::process_limit},
    {"s_rss", "s_rss", "MEMORY", "<=", "YES", Use::memory},
    {"s_rt", "s_rt", "TIME", "<=", "NO", Use::time_limit},
    {"s_stack", "s_stack", "MEMORY", "<=", "NO", Use::process_limit},
    {"s_vmem", "s_vmem", "MEMORY", "<=", "YES", Use::memory},
    {"seq_no", "seq", "INT", "==", "NO", Use::nothing},
    {"slots", "s", "INT", "<=", "YES", Use::slots},
    {"swap_free", "sf", "MEMORY", "<=", "NO", Use::nothing},
    {"swap_rate", "sr", "MEMORY", ">=", "NO", Use::nothing},
    {"swap_rsvd", "srsv", "MEMORY", ">=", "NO", Use::nothing},
    {"swap_total", "st", "MEMORY", "<=", "NO", Use::nothing},
    {"swap_used", "su", "MEMORY", ">=", "NO", Use::nothing},
    {"tmp_free", "tf", "MEMORY", "<=", "JOB", Use::disk},
    {"tmpdir", "tmp", "STRING", "==", "NO", Use::nothing},
    {"virtual_free", "vf", "MEMORY", "<=", "YES", Use::memory},
    {"virtual_total", "vt", "MEMORY", "<=", "NO", Use::total_memory},
    {"virtual_used", "vu", "MEMORY", ">=", "NO", Use::nothing},
});

/// Evaluates an expression of wildcards as it reads it.
class Matcher {
 public:
  Matcher(std::string_view expression, std::string_view name) : rest_{expression}, name_{name} {}

  bool whole() { return either() && rest_.empty(); }

 private:
  static constexpr int deepest = 100;

  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool either() {
    bool holds = both();
    while (take('|')) holds |= both();
    return holds;
  }

  bool both() {
    bool holds = one();
    while (take('&')) holds &= one();
    return holds;
  }

  bool one() {
    bool is_negated = false;
    while (take('!')) is_negated = !is_negated;
    if (depth_ < deepest && take('(')) {
      ++depth_;
      const bool holds = either();
      --depth_;
      return take(')') && holds != is_negated;
    }
    const std::string pattern{rest_.substr(0, rest_.find_first_of("|&)"))};
    rest_.remove_prefix(pattern.size());
    return (::fnmatch(pattern.c_str(), name_.c_str(), 0) == 0) != is_negated;
  }

  std::string_view rest_;
  std::string name_;
  int depth_ = 0;
};

bool is_infinity(std::string_view text) { return text::equal_ignoring_case(text, "infinity"); }

/// Takes a number that is not negative off the front.
std::optional<double> take_number(std::string_view& text) {
  if (text.empty() || (!text::is_digit(text.front()) && text.front() != '.')) return std::nullopt;
  const std::string terminated{text};
  char* end = nullptr;
  const double number = std::strtod(terminated.c_str(), &end);
  if (end == terminated.c_str()) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - terminated.c_str()));
  return number;
}

std::int64_t rounded_up(double number) {
  return number >= static_cast<double>(infinity) ? infinity : static_cast<std::int64_t>(std::ceil(number));
}

}  // namespace

bool is_wildcard(std::string_view text) { return text.find_first_of("*?[|&!(") != std::string_view::npos; }

bool matches(std::string_view expression, std::string_view name) {
  return expression == name || Matcher{expression, name}.whole();
}

std::string architecture_of(const protocol::Node& node) {
  const std::string arch = text::lower(node.arch());
  return "lx-" + (arch == "x86_64" ? "amd64" : arch == "aarch64" ? "arm64" : arch);
}

std::vector<std::string> queue_names(const protocol::Policy& policy) {
  std::vector<std::string> names;
  for (const protocol::Queue& queue : policy.queues()) names.push_back(queue.name());
  if (names.empty()) names.emplace_back(default_queue);
  return names;
}

std::vector<std::string> find_queues(const protocol::Policy& policy, std::string_view name) {
  if (policy.queues().empty()) return {std::string{is_wildcard(name) ? default_queue : name}};
  const std::string wanted = text::lower(name);
  std::vector<std::string> found;
  for (const std::string_view suffix : {"", ".q"}) {
    for (const protocol::Queue& queue : policy.queues()) {
      if (matches(wanted, text::lower(queue.name()).append(suffix))) found.push_back(queue.name());
    }
    if (!found.empty()) return found;
  }
  if (name == default_queue && !policy.default_queue().empty()) found.push_back(policy.default_queue());
  return found;
}

std::span<const ParallelEnvironment> parallel_environments() { return environments; }

const ParallelEnvironment* find_parallel_environment(std::string_view name) {
  const auto named = [](std::string_view wanted) {
    return std::ranges::find_if(environments, [&](const auto& each) { return matches(wanted, each.name); });
  };
  const std::string lower = text::lower(name);
  if (const auto* found = named(lower); found != environments.end()) return found;
  if (lower.find("mpi") != std::string::npos) return named("mpi");
  const auto* stem = named(lower.substr(0, lower.find_first_of("-_.*0123456789")));
  return stem == environments.end() ? nullptr : stem;
}

std::vector<Complex> complexes(const protocol::PoolInfo& pool) {
  std::vector<Complex> all;
  all.reserve(std::size(standard_complexes));
  for (const auto& [name, shortcut, type, relation, consumable, use] : standard_complexes)
    all.push_back({std::string{name}, std::string{shortcut}, type, relation, consumable, use});
  for (const protocol::PoolInfo::NodeStatus& status : pool.nodes()) {
    for (const protocol::Resource& resource : status.node().resources()) {
      const std::string name = text::lower(resource.name());
      if (name == "cpus" || name == "memory" || name == "disk" || name == "gpus") continue;
      const Complex own{name, name, "INT", "<=", "YES", Use::own};
      const auto same = std::ranges::find(all, name, &Complex::name);
      same == all.end() ? all.push_back(own) : void(*same = own);
    }
  }
  std::ranges::sort(all, {}, &Complex::name);
  return all;
}

std::optional<std::int64_t> parse_memory(std::string_view text) {
  if (is_infinity(text)) return infinity;
  const std::optional<double> number = take_number(text);
  if (!number || text.size() > 1) return std::nullopt;
  if (text.empty()) return rounded_up(*number);
  const std::size_t power = std::string_view{"kmgt"}.find(text::lower(text.front()));
  if (power == std::string_view::npos) return std::nullopt;
  const double base = text.front() == text::lower(text.front()) ? 1000 : 1024;
  return rounded_up(*number * std::pow(base, static_cast<double>(power + 1)));
}

std::optional<std::int64_t> parse_time(std::string_view text) {
  if (is_infinity(text)) return infinity;
  const auto colons = std::ranges::count(text, ':');
  if (text.empty() || (colons != 0 && colons != 2)) return std::nullopt;
  double seconds = take_number(text).value_or(0);
  while (text.starts_with(':')) {
    text.remove_prefix(1);
    seconds = seconds * 60 + take_number(text).value_or(0);
  }
  return text.empty() ? std::optional{rounded_up(seconds)} : std::nullopt;
}

}  // namespace roost::gridengine
