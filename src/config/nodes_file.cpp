#include "config/nodes_file.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "classad/expr.h"
#include "config/node_names.h"
#include "config/unused.h"
#include "macro/input.h"
#include "macro/lines.h"
#include "model/hosts.h"
#include "os/identity.h"
#include "text/strings.h"

namespace roost::config {
namespace {

using macro::backquoted;
constexpr auto none = std::string_view::npos;

constexpr std::size_t longest_line = 4096, longest_word = 64, most_resources = 50;
/// Of the file with its ranges written out. Every command that asks about the pool is sent all of it.
constexpr std::size_t most_bytes = 2 << 20;
constexpr std::int64_t most_cpus = 1'000'000, most_gpus = 1024, most_of_anything = 1'000'000'000;

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::any_of(text::split(words),
                             [&](std::string_view each) { return text::equal_ignoring_case(each, word); });
}

/// Blanks part them, except within double quotes and around `=`. One that begins with `#` ends the line.
std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (line = text::trim(line); !line.empty() && line.front() != '#';) {
    std::size_t end = 0;
    for (bool is_quoted = false; end < line.size(); ++end) {
      is_quoted ^= line[end] == '"';
      if (is_quoted || !text::is_blank(line[end])) continue;
      if (!text::trim(line.substr(0, end)).ends_with('=') && !text::trim(line.substr(end)).starts_with('='))
        break;
    }
    words.push_back(line.substr(0, end));
    line = text::trim(line.substr(end));
  }
  return words;
}

/// The words that it is given are views into the source.
class Reader {
 public:
  Reader(macro::SourcePtr source, const SettingValue& setting)
      : source_{std::move(source)}, setting_{setting} {}

  std::vector<ListedNode> read() {
    for (std::string_view rest = source_->text(); !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      read_line(text::trim(line));
    }
    return std::move(nodes_);
  }

 private:
  macro::Position place_of(std::string_view word) const {
    return {source_, static_cast<std::size_t>(word.data() - source_->text().data())};
  }

  [[noreturn]] void fail(std::string_view word, std::string message, std::string fix = {}) const {
    macro::refuse_lookalikes(macro::SourceText{word, place_of(word)});
    throw macro::Error{place_of(word), std::move(message), std::move(fix), word.size()};
  }

  /// Once for each word, since a file has the same ones on every line.
  void ignore(std::string_view word, std::string fix = {}) {
    if (ignored_.size() >= max_warnings || !ignored_.insert(word).second) return;
    setting_.warn({macro::Severity::warning, place_of(word), backquoted(word) + " has no effect in roost",
                   std::move(fix), word.size()});
  }

  void read_line(std::string_view line) {
    if (line.empty() || line.front() == '#') return;
    if (line.size() > longest_line)
      fail(line.substr(0, 1), fmt::format("a line may have {} bytes at most", longest_line));
    const std::vector<std::string_view> words = words_of(line);
    std::string_view names = words.front();
    if (names.size() > 3 && text::equal_ignoring_case(names.substr(names.size() - 3), ":ts")) {
      ignore(names.substr(names.size() - 3), "remove it: jobs share every node");
      names.remove_suffix(3);
    }
    ListedNode node;
    keys_.clear();
    for (const std::string_view word : std::span{words}.subspan(1)) {
      const std::size_t sign = word.find('=');
      sign == none ? add_properties(node, word)
                   : read_field(node, text::trim(word.substr(0, sign)), text::trim(word.substr(sign + 1)));
    }
    for (std::string& name : names_in(names)) {
      node.name = std::move(name);
      add_node(node, names, line.size());
    }
  }

  void add_properties(ListedNode& node, std::string_view list) const {
    for (const std::string_view property : text::split(list, ",")) {
      if (!is_property_name(property))
        fail(property, backquoted(property) + " is not a property", std::string{property_rule});
      node.properties.emplace_back(property);
    }
  }

  void read_field(ListedNode& node, std::string_view key, std::string_view value) {
    const auto count = [&](std::int64_t most) {
      const auto number = text::to_number<std::int64_t>(value);
      if (number && *number >= 0 && *number <= most) return *number;
      fail(value.empty() ? key : value, fmt::format("{} must be a whole number from 0 to {}, not {}", key,
                                                    most, value.empty() ? "empty" : backquoted(value)));
    };
    if (key.size() > longest_word || !classad::is_plain_name(key))
      fail(key, backquoted(key) + " cannot stand before `=`", "write `name np=4 gpus=2 property`");
    if (is_among(key, "properties")) return add_properties(node, value);
    if (!keys_.insert(key).second) fail(key, backquoted(key) + " is given twice");

    if (is_among(key, "np")) {
      node.cpus = count(most_cpus);
    } else if (is_among(key, "gpus")) {
      node.gpus = count(most_gpus);
    } else if (is_among(key, "cpu cpus ncpus cores procs ppn nps pn jobs")) {
      fail(key, "a node has no " + backquoted(key), "did you mean `np`?");
    } else if (is_among(key, "gpu gups ngpu ngpus")) {
      fail(key, "a node has no " + backquoted(key), "did you mean `gpus`?");
    } else if (is_among(key, "mem memory disk")) {
      ignore(key, "set MEMORY or DISK in that node's roost.conf");
    } else if (is_among(key, "state note")) {
      ignore(key, "use `pbsnodes -o` and `pbsnodes -N`");
    } else if (is_among(key,
                        "ntype num_node_boards num_numa_nodes numa_board_str numa_gpu_node_str "
                        "mom_service_port mom_manager_port power_state ttl acl requestid") ||
               value.empty() || !text::is_digit(value.front())) {
      ignore(key);
    } else if (node.resources.size() >= most_resources) {
      fail(key, fmt::format("a line may give {} resources at most", most_resources));
    } else {
      node.resources.push_back({std::string{key}, count(most_of_anything)});
    }
  }

  std::vector<std::string> names_in(std::string_view word) const try {
    return node_names(word, nodes_.size());
  } catch (const NodeNamesError& error) {
    fail(error.part, error.what(), error.fix);
  }

  void add_node(ListedNode node, std::string_view typed, std::size_t bytes) {
    if (is_among(node.name, "localhost localhost.localdomain")) node.name = own_name();
    bytes_ += bytes;
    if (bytes_ > most_bytes)
      fail(typed,
           fmt::format("with its ranges written out, the file may have {} MiB at most", most_bytes >> 20));

    // As is_same_host() has it, without comparing every pair.
    const std::string name = text::lower(node.name), short_name{short_host_name(name)};
    for (const auto& [earlier, key] :
         {std::pair{&names_, &name}, {&names_, &short_name}, {&short_names_, &name}}) {
      if (!earlier->contains(*key)) continue;
      fail(typed, fmt::format("the node {} is listed already, on line {}", node.name,
                              place_of(earlier->at(*key)).line()));
    }
    names_[name] = short_names_[short_name] = typed;
    nodes_.push_back(std::move(node));
  }

  std::string own_name() const {
    const SettingValue name = setting_.other("NODE_NAME");
    return name.text().empty() ? os::host_name() : name.text();
  }

  macro::SourcePtr source_;
  const SettingValue& setting_;
  std::vector<ListedNode> nodes_;
  /// In lower case, with the word that gave each.
  std::map<std::string, std::string_view> names_, short_names_;
  std::size_t bytes_ = 0;
  /// The keys are those of the line that is being read.
  std::set<std::string_view, text::LessIgnoringCase> ignored_, keys_;
};

}  // namespace

void read_nodes_file(Settings& settings, const SettingValue& value) {
  // One roost.conf may serve all machines, of which only the controller has the file.
  if (settings.is_member) return;
  settings.listed_nodes = Reader{macro::load_file(value.path(), value.position()), value}.read();
}

bool is_property_name(std::string_view word) {
  const auto is_allowed = [](char c) {
    return text::is_letter(c) || text::is_digit(c) || c == '-' || c == '_' || c == '.';
  };
  return !word.empty() && word.size() <= longest_word && std::ranges::all_of(word, is_allowed);
}

}  // namespace roost::config
