#include "simulator/nodes.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/core.h>

#include "classad/expr.h"
#include "cli/arguments.h"
#include "cli/suggestion.h"
#include "config/node_names.h"
#include "simulator/lines.h"
#include "text/printable.h"
#include "text/quantities.h"

namespace roost::simulator {
namespace {

using cli::quote;

constexpr std::int64_t most_units = 1'000'000, most_gpus = 1'000, largest_size = std::int64_t{1} << 40;
constexpr auto keys = std::to_array<cli::KnownName>({{"cpus", "cpu cores ncpus procs ppn"},
                                                     {"memory", "mem ram realmemory"},
                                                     {"disk", "scratch tmpdisk"},
                                                     {"gpus", "gpu ngpus gres"}});

template <typename... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> message, Values&&... values) {
  throw std::invalid_argument{fmt::format(message, std::forward<Values>(values)...)};
}

std::vector<std::string> names_in(std::string_view word, std::size_t earlier) try {
  return config::node_names(word, earlier);
} catch (const config::NodeNamesError& error) {
  refuse("{}{}{}", text::printable(error.what()), error.fix.empty() ? "" : "; ", error.fix);
}

std::int64_t count(std::string_view key, std::string_view value, std::int64_t least, std::int64_t most) {
  const auto number = text::to_number<std::int64_t>(value);
  if (number && *number >= least && *number <= most) return *number;
  refuse("{} takes a whole number from {} to {}, not {}", quote(key), least, most, quote(value));
}

std::int64_t size(std::string_view key, std::string_view value, text::SizeUnit unit) {
  const auto amount = text::to_number<double>(value) ? std::nullopt : text::parse_size(value, unit);
  if (amount && *amount > 0 && *amount <= largest_size) return *amount;
  refuse("{} takes a size with a unit, such as 64G, not {}", quote(key), quote(value));
}

void set_amount(Machine& machine, std::string_view key, std::string_view value) {
  const std::string name = text::lower(key);
  if (name == "cpus" || name == "np") {
    machine.cpus = count(key, value, 1, most_units);
  } else if (name == "memory") {
    machine.memory_mib = size(key, value, text::SizeUnit::mib);
  } else if (name == "disk") {
    machine.disk_kib = size(key, value, text::SizeUnit::kib);
  } else if (name == "gpus") {
    machine.gpus = count(key, value, 0, most_gpus);
  } else if (const auto meant = cli::suggest(name, keys)) {
    refuse("a node has no {}; did you mean `{}`?", quote(key), *meant);
  } else if (classad::is_plain_name(key)) {
    machine.resources.push_back({std::string{key}, count(key, value, 0, most_units)});
  } else {
    refuse("{} cannot name a resource; write `name=amount`, without blanks", quote(key));
  }
}

}  // namespace

void MachineList::add_line(std::string_view line) {
  const std::vector<std::string_view> words = text::split(line.substr(0, line.find('#')), text::blanks);
  if (words.empty()) return;
  Machine machine;
  std::set<std::string, text::LessIgnoringCase> seen;
  for (const std::string_view word : std::span{words}.subspan(1)) {
    const std::string_view key = word.substr(0, word.find('='));
    if (!seen.emplace(text::equal_ignoring_case(key, "np") ? "cpus" : key).second)
      refuse("{} is given twice", quote(key));
    const auto is_key = [&](const cli::KnownName& known) {
      return text::equal_ignoring_case(known.name, word);
    };
    if (key != word) {
      set_amount(machine, key, word.substr(key.size() + 1));
    } else if (std::ranges::any_of(keys, is_key) || !text::is_letter(word.front())) {
      refuse("{} is neither `name=amount` nor the name of a feature", quote(word));
    } else {
      machine.features.emplace_back(word);
    }
  }
  for (std::string& name : names_in(words.front(), machines_.size())) {
    if (!names_.insert(name).second) refuse("there are two nodes named {}", quote(name));
    machines_.emplace_back(machine).name = std::move(name);
  }
}

void MachineList::add_file(const std::string& path) {
  const std::size_t before = machines_.size();
  Lines lines{path};
  while (const auto line = lines.next()) {
    try {
      add_line(*line);
    } catch (const std::invalid_argument& problem) {
      throw lines.error(problem.what());
    }
  }
  if (machines_.size() == before) throw std::runtime_error{fmt::format("{} describes no node", quote(path))};
}

}  // namespace roost::simulator
