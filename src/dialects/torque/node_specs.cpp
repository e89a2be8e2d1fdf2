#include "dialects/torque/node_specs.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "dialects/torque/flags.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

/// Far above any machine, and low enough that no product of two overflows.
constexpr std::int64_t largest_count = 1'000'000, largest_kib = std::int64_t{1} << 40;
constexpr std::size_t most_parts = 4096;

/// A card is its job's alone, so each of these is met.
constexpr std::string_view gpu_modes[] = {"default",           "shared",           "exclusive",
                                          "exclusive_process", "exclusive_thread", "reseterr"};

[[noreturn]] void refuse(std::string_view resource, std::string_view value, std::string_view advice) {
  refuse_value("-l", fmt::format("{}={}", resource, value), advice);
}

/// The key is in lower case. A word with no `=` has no value.
std::pair<std::string, std::optional<std::string_view>> split_setting(std::string_view word) {
  const std::size_t equals = word.find('=');
  if (equals == std::string_view::npos) return {text::lower(word), std::nullopt};
  return {text::lower(word.substr(0, equals)), word.substr(equals + 1)};
}

void add_once(std::vector<std::string>& names, std::string_view name) {
  if (std::ranges::count(names, name) == 0) names.emplace_back(name);
}

/// One of the parts that `+` joins. Its amounts are for each of its nodes.
struct Part {
  std::int64_t count = 1;
  std::string host;
  std::int64_t cpus = 1;
  std::optional<std::int64_t> gpus, memory_kib;
  std::vector<std::string> properties;

  bool is_like(const Part& other) const {
    return cpus == other.cpus && gpus == other.gpus && memory_kib == other.memory_kib &&
           properties == other.properties;
  }
};

/// A node that is named twice gives what both ask for.
void add_part(std::vector<Part>& parts, Part part) {
  const auto twin = part.host.empty() ? parts.end() : std::ranges::find(parts, part.host, &Part::host);
  if (twin == parts.end()) return parts.push_back(std::move(part));
  twin->cpus += part.cpus;
  if (part.gpus) twin->gpus = twin->gpus.value_or(0) + *part.gpus;
  if (part.memory_kib) twin->memory_kib = twin->memory_kib.value_or(0) + *part.memory_kib;
  for (const std::string& property : part.properties) add_once(twin->properties, property);
}

std::vector<std::string_view> split_parts(std::string_view resource, std::string_view value) {
  std::vector<std::string_view> parts = text::split(value, "+");
  if (parts.empty()) refuse(resource, value, "it asks for no node");
  if (static_cast<std::size_t>(std::ranges::count_if(value, [](char c) { return c == '+' || c == ':'; })) >
      4 * most_parts)
    refuse(resource, value, fmt::format("it is past the limit of {} words", 4 * most_parts));
  return parts;
}

/// A gang's nodes are alike, so each gets the most that any part asks for.
void book_parts(posix::Needs& needs, const std::vector<Part>& parts, std::string_view resource,
                std::string_view value) {
  std::int64_t nodes = 0;
  for (const Part& part : parts) {
    if (part.host.empty() != parts.front().host.empty())
      refuse(resource, value, "name all of the job's nodes, or none");
    if (!part.host.empty()) needs.hosts.push_back(part.host);
    nodes += part.count;
    needs.cpus = std::max(needs.cpus.value_or(0), part.cpus);
    needs.gpus = std::max(needs.gpus, part.gpus);
    if (part.memory_kib)
      needs.memory_mib = std::max(needs.memory_mib.value_or(0), divide_up(*part.memory_kib, 1024));
    for (const std::string& property : part.properties) add_once(needs.properties, property);
  }
  needs.nodes = static_cast<std::uint32_t>(std::min(nodes, largest_count));
  if (!std::ranges::all_of(parts, [&](const Part& part) { return part.is_like(parts.front()); })) {
    warn(fmt::format("-l {}={}: a job's nodes are alike here, so each gets all that any is asked for",
                     resource, value));
  }
}

bool is_count(std::string_view word) {
  return text::to_number<double>(word).has_value() && !text::is_letter(word.front());
}

Part read_node_spec(std::string_view spec, const protocol::PoolInfo& pool) {
  Part part;
  for (bool is_first = true; const std::string_view word : text::split(spec, ":")) {
    const auto [key, value] = split_setting(word);
    if (std::exchange(is_first, false) && is_count(word)) {
      part.count = read_count("nodes", word, 1);
    } else if (value && key == "ppn") {
      if (!value->empty()) part.cpus = read_count(key, *value, 1);
    } else if (value && key == "gpus") {
      if (!value->empty()) part.gpus = read_count(key, *value);
    } else if (value) {
      refuse("nodes", spec, fmt::format("a node has ppn= and gpus=, but no {}=", key));
    } else if (std::optional<std::string> host = node_named(pool, word)) {
      part.host = std::move(*host);
    } else if (!part.gpus || std::ranges::count(gpu_modes, key) == 0) {
      part.properties.emplace_back(word);
    }
  }
  if (!part.host.empty() && part.count > 1) refuse("nodes", spec, "that name is of one node");
  return part;
}

Part read_chunk(std::string_view chunk, Booking& booking, const protocol::PoolInfo& pool) {
  Part part;
  for (bool is_first = true; const std::string_view word : text::split(chunk, ":")) {
    const auto [key, value] = split_setting(word);
    if (std::exchange(is_first, false) && !value) {
      part.count = read_count("select", word, 1);
    } else if (!value || text::equal_ignoring_case(*value, "true")) {
      part.properties.push_back(key);
    } else if (value->empty()) {
      continue;
    } else if (key == "ncpus") {
      part.cpus = read_count(key, *value, 1);
    } else if (key == "ngpus" || key == "gpus") {
      part.gpus = read_count(key, *value);
    } else if (key == "mem" || (key == "vmem" && !part.memory_kib)) {
      if (const std::int64_t kib = read_kib(key, *value); kib > 0) part.memory_kib = kib;
    } else if (key == "host" || key == "vnode") {
      part.host = node_named(pool, *value).value_or(std::string{*value});
    } else if (key == "mpiprocs") {
      booking.ranks_per_node = read_count(key, *value, 1);
    } else if (key == "ompthreads") {
      booking.threads = read_count(key, *value, 1);
    } else if (key != "vmem" && !book_own_resource(booking.needs, key, *value, pool)) {
      warn(fmt::format("{} in -l select has no effect, as no node has such a resource", word));
    }
  }
  return part;
}

/// Puts the same number of chunks on each of at most so many nodes.
void fold(Booking& booking, std::uint32_t most_nodes) {
  posix::Needs& needs = booking.needs;
  const std::uint32_t chunks = *needs.nodes;
  needs.nodes = std::clamp(most_nodes, 1U, chunks);
  while (chunks % *needs.nodes != 0) --*needs.nodes;
  const std::int64_t each = chunks / *needs.nodes;
  for (auto* amount : {&needs.cpus, &needs.gpus, &needs.memory_mib, &booking.ranks_per_node}) {
    if (*amount) **amount *= each;
  }
  for (auto& [name, amount] : needs.others) amount *= each;
}

}  // namespace

std::int64_t read_count(std::string_view resource, std::string_view text, std::int64_t least) {
  const std::optional<std::int64_t> count = text::to_number<std::int64_t>(text);
  if (!count || *count < least || *count > largest_count)
    refuse(resource, text, fmt::format("give a whole number from {} to {}", least, largest_count));
  return *count;
}

std::optional<std::int64_t> parse_bytes(std::string_view text) {
  constexpr std::int64_t bytes_in_word = 8;
  const bool is_in_words = text.ends_with('w') || text.ends_with('W');
  const std::optional<std::int64_t> size =
      text::parse_size(text.substr(0, text.size() - (is_in_words ? 1 : 0)), text::SizeUnit::byte);
  if (!size || *size / 1024 > largest_kib) return std::nullopt;
  return *size * (is_in_words ? bytes_in_word : 1);
}

std::int64_t read_kib(std::string_view resource, std::string_view text) {
  const std::optional<std::int64_t> size = parse_bytes(text);
  if (!size) refuse(resource, text, "give a size such as 512mb or 4gb");
  if (*size > 0 && *size < (1 << 20) && text::is_digit(text.back()))
    warn(fmt::format("-l {0}={1} is {1} bytes; for megabytes, write {1}mb", resource, text));
  return divide_up(*size, 1024);
}

std::int64_t read_seconds(std::string_view resource, std::string_view text) {
  constexpr std::int64_t units[] = {1, 60, 3600, 86400};
  const std::size_t dot = std::min(text.find('.'), text.size());
  std::string_view rest = text.substr(0, dot);
  const bool has_plain_fraction = text.find_first_not_of("0123456789", dot + 1) == std::string_view::npos;
  std::int64_t seconds = 0;
  for (const std::int64_t unit : units) {
    const std::size_t colon = rest.rfind(':');
    const auto number = text::to_number<std::uint32_t>(rest.substr(colon + 1));
    if (!number || !has_plain_fraction) break;
    seconds += *number * unit;
    if (colon == std::string_view::npos) return seconds;
    rest = rest.substr(0, colon);
  }
  refuse(resource, text, "give a time as [[HH:]MM:]SS");
}

void book_nodes(Booking& booking, std::string_view specs, const protocol::PoolInfo& pool) {
  // What follows a `#` is for all of the nodes.
  const std::size_t hash = std::min(specs.find('#'), specs.size());
  for (const std::string_view word : text::split(specs.substr(hash), "#")) {
    if (word == "excl") booking.is_exclusive = true;
    if (word != "excl" && word != "shared") add_once(booking.needs.properties, word);
  }
  std::vector<Part> parts;
  for (const std::string_view spec : split_parts("nodes", specs.substr(0, hash)))
    add_part(parts, read_node_spec(spec, pool));
  book_parts(booking.needs, parts, "nodes", specs);
}

void book_chunks(Booking& booking, std::string_view chunks, std::string_view place,
                 const protocol::PoolInfo& pool) {
  std::vector<Part> parts;
  for (const std::string_view chunk : split_parts("select", chunks))
    add_part(parts, read_chunk(chunk, booking, pool));
  book_parts(booking.needs, parts, "select", chunks);

  const std::size_t hosts = booking.needs.hosts.size();
  auto most_nodes =
      static_cast<std::uint32_t>(hosts > 0 ? hosts : static_cast<std::size_t>(pool.nodes_size()));
  for (const std::string_view word : text::split(place, ":")) {
    if (word == "pack") {
      most_nodes = 1;
    } else if (word == "scatter" || word == "vscatter") {
      most_nodes = *booking.needs.nodes;
    } else if (word == "excl" || word == "exclhost") {
      booking.is_exclusive = true;
    } else if (word != "free" && word != "shared") {
      warn(fmt::format("{} in -l place has no effect", word));
    }
  }
  fold(booking, most_nodes);
}

std::string chunks_of_tasks(std::string_view tasks) {
  std::string count, chunk;
  for (const std::string_view word : text::split(tasks, ":")) {
    const auto [key, value] = split_setting(word);
    if (value && key == "tasks") {
      count = *value;
    } else if (value && (key == "lprocs" || key == "memory" || key == "gpus")) {
      chunk += fmt::format(":{}={}", key == "lprocs" ? "ncpus" : key == "memory" ? "mem" : "ngpus", *value);
    } else if (value && key == "feature") {
      chunk += fmt::format(":{}=true", *value);
    } else if (key != "usecores" && std::ranges::count(gpu_modes, key) == 0) {
      warn(fmt::format("{} in -L has no effect", word));
    }
  }
  if (count.empty()) refuse_value("-L", tasks, "begin it with tasks=N");
  return count + chunk;
}

bool book_own_resource(posix::Needs& needs, std::string_view name, std::string_view amount,
                       const protocol::PoolInfo& pool) {
  for (const protocol::PoolInfo::NodeStatus& status : pool.nodes()) {
    const protocol::Resource* resource = ads::find_resource(status.node().resources(), name);
    if (resource == nullptr) continue;
    if (resource->name() == "Memory" || resource->name() == "Disk" || resource->name() == "Cpus")
      return false;
    needs.others[resource->name()] = read_count(name, amount);
    return true;
  }
  return false;
}

}  // namespace roost::torque
