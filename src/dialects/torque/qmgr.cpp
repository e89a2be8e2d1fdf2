#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include <fmt/core.h>

#include "dialects/torque/commands.h"
#include "dialects/torque/flags.h"
#include "dialects/torque/node_report.h"
#include "dialects/torque/queue_status.h"
#include "model/hosts.h"
#include "term/output.h"
#include "text/printable.h"
#include "text/strings.h"
#include "text/utf8.h"

namespace roost::torque {
namespace {

constexpr Usage usage{"qmgr", "ac:enz",
                      R"(Shows the pool's settings as Torque's qmgr does. To change them, edit roost.conf.

Usage: qmgr [-a] [-c <directive>] [-e] [-n] [-z] [<server>...]

A directive is `list`, `print` or `active`; then `server`, `queue` or `node`; then names and attributes, each
with commas between, if not all are wanted. Words may be shortened, as in `p s`. A newline or a semicolon ends a
directive. Without -c they are read from standard input, up to `quit`.

  -a              Stop at the first error
  -c <directive>  Carry out this one
  -e              Echo each directive
  -n              Only check the directives
  -z              Print no errors
  --version       The release of Torque that is followed, and roost's own
)"};

constexpr std::size_t longest_line = 1 << 16;

constexpr std::string_view verbs[] = {"list", "print",  "active", "quit", "exit",
                                      "help", "create", "delete", "set",  "unset"};
constexpr std::string_view kinds[] = {"server", "queue", "node"};

/// A directive that cannot be carried out. The next one still is.
struct Refused : std::runtime_error {
  explicit Refused(const std::string& why, int exit_status = 1)
      : std::runtime_error{why}, status{exit_status} {}
  int status;
};

/// The word that `typed` begins, or is the plural of. Empty if there is none.
std::string_view word_for(std::string_view typed, std::span<const std::string_view> words) {
  const auto found = std::ranges::find_if(words, [&](std::string_view word) {
    return text::starts_with_ignoring_case(word, typed) ||
           text::equal_ignoring_case(typed, fmt::format("{}s", word));
  });
  return found == words.end() ? std::string_view{} : *found;
}

/// A line of standard input, with those that a backslash joins to it. Nothing at the end.
std::optional<std::string> read_line() {
  std::string line;
  for (int c = std::getchar(); c != EOF; c = std::getchar()) {
    if (c == '\r') {
      if (const int next = std::getchar(); next != '\n') std::ungetc(next, stdin);
      c = '\n';
    }
    if (c == '\n' && !line.ends_with('\\')) return line;
    if (c == '\n') line.back() = ' ';
    if (c != '\n') line += static_cast<char>(c);
    if (line.size() > longest_line)
      throw std::runtime_error{fmt::format("a line may have {} bytes at most", longest_line)};
  }
  return line.empty() ? std::nullopt : std::optional{line};
}

/// The attributes of a node that an administrator of Torque would have set.
constexpr std::string_view node_settings[] = {"state", "np", "properties", "ntype", "note", "gpus"};

class Session {
 public:
  explicit Session(const Flags& flags) : flags_{flags} {}

  /// Returns whether to go on.
  bool take_line(std::string_view line) {
    line = text::without_byte_order_mark(line);
    for (const std::string_view directive : text::split(line.substr(0, line.find('#')), ";")) {
      if (flags_.find('e')) fmt::print("{}\n", text::printable(directive));
      try {
        if (!carry_out(directive)) return false;
      } catch (const Refused& refusal) {
        term::flush_stdout();
        if (!flags_.find('z')) fmt::print(stderr, "qmgr: {}\n", text::printable(refusal.what()));
        status_ = refusal.status;
        if (flags_.find('a')) return false;
      }
    }
    return true;
  }

  int status() const { return status_; }

 private:
  bool carry_out(std::string_view directive) {
    const std::vector<std::string_view> words = text::split(directive, text::blanks);
    const std::string_view verb = words[0] == "?" ? "help" : word_for(words[0], verbs);
    if (verb == "quit" || verb == "exit") return false;
    if (verb == "help") {
      fmt::print("{}", usage.help);
      return true;
    }
    if (verb.empty()) throw Refused{fmt::format("Illegal operation: {}. Try 'help'.", words[0])};
    if (verb != "list" && verb != "print" && verb != "active") {
      throw Refused{
          fmt::format("`{}` is not supported, since the settings are in roost.conf: edit {}, then run "
                      "`roost reconfigure`. See `man roost.conf`.",
                      verb, pool_.home().config_file())};
    }
    const std::string_view kind = words.size() < 2 ? "" : word_for(words[1], kinds);
    if (kind.empty()) throw Refused{fmt::format("`{}` needs server, queue or node after it", verb)};
    if (flags_.find('n')) return true;
    // A session at a terminal may last, so each directive sees the pool anew.
    nodes_.reset();
    census_.reset();
    server_.reset();

    // The server needs no name, so a lone word after it is an attribute if it can be one.
    auto rest = std::span{words}.subspan(2);
    const bool is_named = !rest.empty() && (kind != "server" || !names_attributes(rest.front()));
    const std::string names{is_named ? rest.front() : ""};
    wanted_ = text::join(rest.subspan(is_named ? 1 : 0), ",");
    if (verb == "active") {
      active_[kind] = names;
    } else {
      for (const std::string& name : objects(kind, is_named ? names : active_[kind]))
        verb == "list" ? list(kind, name) : print(kind, name);
    }
    return true;
  }

  bool names_attributes(std::string_view word) {
    const std::string_view first = word.substr(0, word.find(','));
    return first != server().name() &&
           (first.find('_') != std::string_view::npos || !value_of(server_settings(server()), first).empty());
  }

  const Server& server() { return server_ ? *server_ : server_.emplace(pool_); }
  const Census& census() { return census_ ? *census_ : census_.emplace(server()); }
  const std::vector<NodeReport>& nodes() { return nodes_ ? *nodes_ : nodes_.emplace(report_nodes(pool_)); }

  const NodeReport* find_node(std::string_view name) {
    const auto found =
        std::ranges::find_if(nodes(), [&](const NodeReport& node) { return is_same_host(node.name, name); });
    return found == nodes().end() ? nullptr : &*found;
  }

  /// No names, or `@server`, mean all of their kind.
  std::vector<std::string> objects(std::string_view kind, std::string_view names) {
    if (kind == "server") return {server().name()};
    std::vector<std::string> found;
    for (const std::string_view destination : text::split(names.empty() ? "@" : names)) {
      const std::string_view name = queue_of(destination);
      const bool is_queue = kind == "queue";
      if (name.empty() && is_queue) {
        std::ranges::copy(census().queues(), std::back_inserter(found));
      } else if (name.empty()) {
        for (const NodeReport& node : nodes()) {
          if (node.is_for_jobs) found.push_back(node.name);
        }
      } else if (is_queue ? server().has_queue(name) : find_node(name) != nullptr) {
        found.emplace_back(name);
      } else {
        throw Refused{fmt::format("Unknown {} {}", kind, name),
                      exit_status(is_queue ? Refusal::unknown_queue : Refusal::unknown_node)};
      }
    }
    return found;
  }

  /// Asking for a group, such as resources_max, gives all of its members.
  Attributes only_wanted(Attributes attributes) const {
    const std::vector<std::string_view> wanted = text::split(wanted_);
    std::erase_if(attributes, [&](const Attribute& attribute) {
      const std::string_view name = attribute.name;
      return !wanted.empty() && std::ranges::count(wanted, name) == 0 &&
             std::ranges::count(wanted, name.substr(0, name.find('.'))) == 0;
    });
    return attributes;
  }

  Attributes attributes_of(std::string_view kind, const std::string& name) {
    if (kind == "server") return server_attributes(server(), census().of_server());
    if (kind == "queue") return queue_attributes(server(), name, census().of_queue(name));
    return find_node(name)->attributes;
  }

  Attributes settings_of(std::string_view kind, const std::string& name) {
    if (kind == "server") return server_settings(server());
    if (kind == "queue") return queue_settings(server(), name);
    Attributes attributes = attributes_of(kind, name);
    std::erase_if(attributes,
                  [](const Attribute& each) { return std::ranges::count(node_settings, each.name) == 0; });
    return attributes;
  }

  void list(std::string_view kind, const std::string& name) {
    fmt::print("{}{} {}\n", text::upper(kind.front()), kind.substr(1), text::printable(name));
    for (const Attribute& attribute : only_wanted(attributes_of(kind, name)))
      fmt::print("\t{} = {}\n", attribute.name, text::printable(attribute.value));
    fmt::print("\n");
  }

  /// As the directives that would make it so on Torque. The server's come after those of its queues.
  void print(std::string_view kind, const std::string& name) {
    std::string object{kind};
    if (kind == "server") {
      if (wanted_.empty()) {
        fmt::print("#\n# Create queues and set their attributes.\n#\n");
        for (const std::string& queue : census().queues()) print("queue", queue);
      }
      fmt::print("#\n# Set server attributes.\n#\n");
    } else {
      object += ' ' + text::printable(name);
      fmt::print("#\n# Create and define {0}\n#\ncreate {0}\n", object);
    }
    for (const Attribute& attribute : only_wanted(settings_of(kind, name))) {
      const char* sign = "=";
      for (const std::string_view item : text::split(attribute.value, ",")) {
        const char* quote = item.find_first_of(" #;") == std::string_view::npos ? "" : "\"";
        fmt::print("set {} {} {} {}{}{}\n", object, attribute.name, std::exchange(sign, "+="), quote,
                   text::printable(item), quote);
      }
    }
  }

  const Flags& flags_;
  client::Pool pool_;
  std::optional<Server> server_;
  std::optional<Census> census_;
  std::optional<std::vector<NodeReport>> nodes_;
  /// The names that `active` has given, by kind.
  std::map<std::string_view, std::string> active_;
  /// The attributes that the current directive names.
  std::string wanted_;
  int status_ = 0;
};

int run(const Flags& flags) {
  Session session{flags};
  if (const auto directives = flags.find('c')) {
    for (const std::string_view line : text::split(*directives, "\n")) {
      if (!session.take_line(line)) break;
    }
    return session.status();
  }
  const bool prompts = ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0;
  while (true) {
    if (prompts) fmt::print("Qmgr: ");
    term::flush_stdout();
    const std::optional<std::string> line = read_line();
    if (!line || !session.take_line(*line)) return session.status();
  }
}

}  // namespace

int qmgr(std::span<const std::string_view> arguments) { return run_command(usage, arguments, run); }

}  // namespace roost::torque
