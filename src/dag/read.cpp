#include <algorithm>
#include <filesystem>
#include <map>

#include <fmt/core.h>

#include "dag/clauses.h"
#include "dag/dag.h"
#include "dag/dependencies.h"
#include "dag/files.h"
#include "dag/limits.h"
#include "dag/rescue.h"
#include "dag/settings.h"
#include "macro/input.h"
#include "text/nearest.h"

namespace roost::dag {
namespace {

using Nodes = std::vector<NodeIndex>;
using Pins = std::map<int, Nodes>;

/// How the file that splices it sees a splice.
struct Splice {
  macro::Position position;
  /// The nodes without parents, and those without children.
  Nodes first, last;
  Pins pins_in, pins_out;
};

/// The names of one DAG file or splice, with all that it includes.
struct Scope {
  /// What goes before the names of its nodes, and of its categories.
  std::string prefix, category_prefix;
  /// What ALL_NODES stands for.
  Nodes jobs;
  std::map<std::string_view, Splice> splices;
  /// Those of SUBMIT-DESCRIPTION.
  std::map<std::string_view, const Description*> descriptions;
  Pins pins_in, pins_out;

  bool is_splice() const { return !category_prefix.empty(); }
};

Node::Role role_of(Keyword keyword) {
  if (keyword == Keyword::final) return Node::Role::final;
  if (keyword == Keyword::service) return Node::Role::service;
  return keyword == Keyword::provisioner ? Node::Role::provisioner : Node::Role::job;
}

class Builder {
 public:
  Builder(Dag& dag, std::size_t nodes) : dag_{dag}, dependencies_{nodes} {
    dag.nodes.reserve(nodes);
    dag.index = NameIndex{nodes};
  }

  /// Names are declared before anything else is read, so the order of the lines does not matter.
  void add(const File& file, Scope& scope) {
    file.for_each_statement([&](const Statement& statement, const File&) {
      if (statement.keyword == Keyword::submit_description) declare_description(statement, scope);
    });
    file.for_each_statement([&](const Statement& statement, const File&) {
      if (declares_node(statement.keyword)) declare_node(statement, scope, file.folder);
      if (statement.keyword == Keyword::splice) declare_splice(statement, scope);
    });
    file.for_each_statement([&](const Statement& statement, const File& in) { apply(statement, scope, in); });
  }

  void finish() { dag_.graph = dependencies_.to_graph(dag_.nodes); }

 private:
  void declare_description(const Statement& statement, Scope& scope) {
    Words words = statement.words();
    const std::string_view name = words.word("the description's name");
    if (!statement.inline_description) words.fail_syntax(words.peek(), "`{` must come here");
    words.next();
    words.finish();
    if (!scope.descriptions.emplace(name, statement.inline_description).second)
      words.fail(name, fmt::format("there is already a description named {}", macro::backquoted(name)));
  }

  std::string_view take_new_name(Words& words, const Scope& scope) {
    const std::string_view name = words.word("the name");
    if (is_keyword(name, "PARENT") || is_keyword(name, "CHILD") || is_keyword(name, "ALL_NODES"))
      words.fail(name, fmt::format("{} is a keyword, and cannot be a name", macro::backquoted(name)));
    if (const auto node = find(name, scope)) refuse_duplicate(words, name, dag_.nodes[*node].position);
    if (const auto splice = scope.splices.find(name); splice != scope.splices.end())
      refuse_duplicate(words, name, splice->second.position);
    return name;
  }

  [[noreturn]] static void refuse_duplicate(const Words& words, std::string_view name,
                                            const macro::Position& first) {
    words.fail(name,
               fmt::format("{} is already defined, at {}", macro::backquoted(name), first.file_and_line()));
  }

  const Description* take_description(const Statement& statement, Words& words, const Scope& scope) {
    const bool is_subdag = statement.keyword == Keyword::subdag;
    const std::string_view path = words.path(is_subdag ? "the DAG file" : "the submit file");
    if (statement.inline_description != nullptr) return statement.inline_description;
    if (const auto named = scope.descriptions.find(path); !is_subdag && named != scope.descriptions.end())
      return named->second;
    const auto kind = is_subdag ? Description::Kind::subdag : Description::Kind::submit_file;
    std::deque<Description>& all = dag_.store.descriptions;
    if (all.empty() || all.back().kind != kind || all.back().text != path)
      all.push_back({kind, std::string{path}, words.position_of(path)});
    return &all.back();
  }

  void declare_node(const Statement& statement, Scope& scope, const std::string& folder) {
    Words words = statement.words();
    if (statement.keyword == Keyword::subdag && !words.take("EXTERNAL"))
      words.fail_syntax(words.peek(), "EXTERNAL must come here");
    const std::string_view name = take_new_name(words, scope);
    Node node{.name = scope.prefix.empty() ? std::string{name} : scope.prefix + std::string{name},
              .position = words.position_of(name),
              .role = role_of(statement.keyword),
              .description = take_description(statement, words, scope),
              .folder = folder};
    while (!words.at_end()) {
      if (words.take("DIR")) {
        node.folder = macro::resolve_path(folder, words.path("the folder"));
      } else if (words.take("NOOP")) {
        node.is_noop = true;
      } else if (node.role == Node::Role::job && words.take("DONE")) {
        node.is_done = true;
      } else {
        words.finish();
      }
    }
    spend(node.name.size() + node.folder.size(), words);

    const auto index = static_cast<NodeIndex>(dag_.nodes.size());
    if (node.role == Node::Role::job) scope.jobs.push_back(index);
    if (node.role == Node::Role::final) claim(dag_.final_node, index, words, scope);
    if (node.role == Node::Role::provisioner) claim(dag_.provisioner, index, words, scope);
    dag_.index.add(dag_.nodes.emplace_back(std::move(node)).name, index);
  }

  void claim(std::optional<NodeIndex>& only, NodeIndex node, const Words& words, const Scope& scope) {
    const std::string_view kind = words.keyword();
    if (scope.is_splice())
      words.fail(kind, fmt::format("a splice cannot have a {} node", kind), "a SUBDAG EXTERNAL can");
    if (only) {
      words.fail(kind, fmt::format("a DAG has one {} node, which is at {}", kind,
                                   dag_.nodes[*only].position.file_and_line()));
    }
    only = node;
  }

  void declare_splice(const Statement& statement, Scope& outer) {
    Words words = statement.words();
    const std::string_view name = take_new_name(words, outer);
    Scope inner{fmt::format("{}{}+", outer.prefix, name), fmt::format("{}{}+", outer.category_prefix, name)};
    const auto begin = static_cast<NodeIndex>(dag_.nodes.size());
    add(*statement.file, inner);
    spend(inner.prefix.size() + (dag_.nodes.size() - begin) * sizeof(NodeIndex), words);

    Splice splice{words.position_of(name), {}, {}, std::move(inner.pins_in), std::move(inner.pins_out)};
    for (NodeIndex node = begin; node < dag_.nodes.size(); ++node) {
      if (dag_.nodes[node].role != Node::Role::job) continue;
      if (!dependencies_.has_parent(node)) splice.first.push_back(node);
      if (!dependencies_.has_child(node)) splice.last.push_back(node);
    }
    if (splice.first.empty())
      warn(words.warning(name, "this splice has no first node, so its children do not wait for its parents"));
    outer.splices.emplace(name, std::move(splice));
  }

  void apply(const Statement& statement, Scope& scope, const File& file) {
    const Keyword keyword = statement.keyword;
    if (declares_node(keyword) || keyword == Keyword::splice || keyword == Keyword::submit_description)
      return;
    Words words = statement.words();
    const bool is_for_driver =
        keyword == Keyword::config || keyword == Keyword::set_job_attr || keyword == Keyword::env;
    if (is_for_driver && scope.is_splice())
      return warn(words.warning(words.keyword(), fmt::format("{} is ignored in a splice", words.keyword())));

    switch (keyword) {
      case Keyword::config: return;
      case Keyword::reject: words.fail(words.keyword(), "this DAG is marked as one that must not run");
      case Keyword::parent: add_dependencies(statement, words, scope); break;
      case Keyword::connect: connect(statement, words, scope); break;
      case Keyword::pin_in: add_pin(words, scope, scope.pins_in); break;
      case Keyword::pin_out: add_pin(words, scope, scope.pins_out); break;
      case Keyword::done: dag_.nodes[job_named(words.word("the node"), words, scope)].is_done = true; break;
      case Keyword::save_point_file: add_save_point(words, scope, file); break;
      case Keyword::maxjobs: limit_category(words, scope); break;
      default:
        takes_all_nodes(keyword) ? set_property(keyword, words, scope)
                                 : read_dag_setting(keyword, words, dag_);
    }
    words.finish();
  }

  void set_property(Keyword keyword, Words& words, const Scope& scope) {
    const Property property = keyword == Keyword::category ? read_category(words, scope)
                                                           : read_property(keyword, words, dag_.store);
    if (is_keyword(property.node, "ALL_NODES")) {
      spend(scope.jobs.size() * property.bytes, words);
      for (const NodeIndex node : scope.jobs) property.apply(dag_.nodes[node]);
      return;
    }
    Node& node = dag_.nodes[node_named(property.node, words, scope)];
    const bool suits_final =
        keyword == Keyword::vars || keyword == Keyword::script || keyword == Keyword::pre_skip;
    if (node.role == Node::Role::final && !suits_final)
      words.fail(property.node, fmt::format("the FINAL node takes no {}", words.keyword()));
    property.apply(node);
  }

  /// One whose name begins with `+` is the same in every splice.
  std::uint32_t take_category(Words& words, const Scope& scope) {
    const std::string_view typed = words.word("the category");
    const std::string name = (typed.starts_with('+') ? "" : scope.category_prefix) + std::string{typed};
    spend(name.size(), words);
    const auto [known, is_new] = categories_.try_emplace(name, dag_.categories.size());
    if (is_new) dag_.categories.push_back({name});
    return known->second;
  }

  Property read_category(Words& words, const Scope& scope) {
    const std::string_view node = words.word("the node");
    return {node, [category = take_category(words, scope)](Node& each) { each.category = category; }};
  }

  /// A splice has been read before the lines around it, so the outer limit wins.
  void limit_category(Words& words, const Scope& scope) {
    Category& category = dag_.categories[take_category(words, scope)];
    category.max_jobs = words.number("the count of jobs", 0);
    if (category.max_jobs == 0U)
      warn(words.warning(words.keyword(), "with a limit of 0, no node of this category starts"));
  }

  void add_save_point(Words& words, const Scope& scope, const File& file) {
    const NodeIndex node = job_named(words.word("the node"), words, scope);
    const std::string name = words.at_end()
                                 ? fmt::format("{}-{}.save", dag_.nodes[node].name,
                                               std::filesystem::path{file.path}.filename().string())
                                 : std::string{words.path("the file")};
    dag_.save_points[node] = name;
  }

  void add_dependencies(const Statement& statement, Words& words, const Scope& scope) {
    Nodes parents, children;
    const auto take = [&](std::string_view name, Nodes& nodes, Nodes Splice::* end) {
      const auto splice = scope.splices.find(name);
      if (splice == scope.splices.end()) return nodes.push_back(job_named(name, words, scope));
      const Nodes& ends = splice->second.*end;
      spend_on_edges(ends.size(), words);
      nodes.insert(nodes.end(), ends.begin(), ends.end());
    };
    if (is_keyword(words.peek(), "CHILD")) words.fail_syntax(words.peek(), "the parents are missing");
    for (std::string_view name = words.word("the parent"); !is_keyword(name, "CHILD");
         name = words.word("CHILD"))
      take(name, parents, &Splice::last);
    for (std::string_view name = words.word("the child"); !name.empty(); name = words.next())
      take(name, children, &Splice::first);
    dependencies_.add(parents, children, statement);
  }

  void add_pin(Words& words, const Scope& scope, Pins& pins) {
    const NodeIndex node = job_named(words.word("the node"), words, scope);
    pins[words.number("the pin's number", 1)].push_back(node);
  }

  void connect(const Statement& statement, Words& words, const Scope& scope) {
    const auto take_splice = [&]() -> const Splice& {
      const std::string_view name = words.word("the splice");
      const auto splice = scope.splices.find(name);
      if (splice == scope.splices.end())
        words.fail(name, fmt::format("there is no splice named {}", macro::backquoted(name)));
      return splice->second;
    };
    const Pins& outs = take_splice().pins_out;
    const Splice& input = take_splice();
    const Pins& ins = input.pins_in;
    const auto has_no_gap = [](const Pins& pins) {
      return !pins.empty() && std::cmp_equal(pins.rbegin()->first, pins.size());
    };
    if (outs.size() != ins.size() || !has_no_gap(outs) || !has_no_gap(ins)) {
      words.fail(words.keyword(),
                 "the first splice's PIN_OUT numbers are not the second one's PIN_IN numbers",
                 "number both from 1, without a gap");
    }
    Nodes reached;
    for (const auto& [pin, children] : ins) {
      spend_on_edges(outs.at(pin).size() + children.size(), words);
      dependencies_.add(outs.at(pin), children, statement);
      reached.insert(reached.end(), children.begin(), children.end());
    }
    std::ranges::sort(reached);
    for (const NodeIndex node : input.first) {
      if (std::ranges::binary_search(reached, node)) continue;
      words.fail(words.keyword(), fmt::format("{} has neither a parent nor a PIN_IN",
                                              macro::backquoted(dag_.nodes[node].name)));
    }
  }

  std::optional<NodeIndex> find(std::string_view name, const Scope& scope) const {
    return scope.prefix.empty() ? dag_.find(name) : dag_.find(scope.prefix + std::string{name});
  }

  NodeIndex node_named(std::string_view name, const Words& words, const Scope& scope) {
    // A large file goes through its nodes in order, and a look-up in a large index mostly misses the cache.
    for (const NodeIndex guess : {last_named_, last_named_ + 1}) {
      if (scope.prefix.empty() && guess < dag_.nodes.size() && dag_.nodes[guess].name == name)
        return last_named_ = guess;
    }
    if (const auto node = find(name, scope)) return last_named_ = *node;
    if (scope.splices.contains(name)) {
      words.fail(name,
                 fmt::format("{} is a splice, which takes no {}", macro::backquoted(name), words.keyword()),
                 "say it of the nodes in its file, or make it a SUBDAG EXTERNAL");
    }
    words.fail(name, fmt::format("there is no node named {}", macro::backquoted(name)),
               likely_fix(name, scope));
  }

  /// One that is in the graph.
  NodeIndex job_named(std::string_view name, const Words& words, const Scope& scope) {
    const NodeIndex node = node_named(name, words, scope);
    if (dag_.nodes[node].role == Node::Role::job) return node;
    words.fail(name,
               fmt::format("a FINAL, SERVICE or PROVISIONER node cannot be named in {}", words.keyword()));
  }

  std::string likely_fix(std::string_view name, const Scope& scope) const {
    constexpr std::size_t most_compared = 10'000, longest_compared = 100;
    if (name.find(',') != std::string_view::npos) return "blanks separate names, not commas";
    std::vector<std::string_view> names;
    for (const NodeIndex node : std::span{scope.jobs}.first(std::min(scope.jobs.size(), most_compared)))
      names.push_back(std::string_view{dag_.nodes[node].name}.substr(scope.prefix.size()));
    for (const auto& [splice, ignored] : scope.splices) names.push_back(splice);
    const auto meant = name.size() <= longest_compared ? text::nearest(name, names) : std::nullopt;
    return meant ? fmt::format("did you mean {}?", macro::backquoted(*meant)) : "declare it in a JOB line";
  }

  void warn(macro::Diagnostic warning) { add_warning(dag_.warnings, std::move(warning)); }

  void spend_on_edges(std::size_t count, const Words& words) {
    spend(count * 8 * sizeof(Graph::Edge), words);
  }

  void spend(std::size_t bytes, const Words& words) {
    expanded_bytes_ += bytes;
    if (expanded_bytes_ <= max_expanded_bytes) return;
    words.fail(words.keyword(),
               fmt::format("with this, splices and ALL_NODES come to more than the limit of {} MiB",
                           max_expanded_bytes >> 20));
  }

  Dag& dag_;
  Dependencies dependencies_;
  std::unordered_map<std::string, std::uint32_t> categories_;
  std::size_t expanded_bytes_ = 0;
  NodeIndex last_named_ = 0;
};

}  // namespace

Dag read(const Options& options, const std::string& folder) {
  Dag dag;
  Files files{folder, dag.store};
  std::vector<const File*> tops;
  tops.reserve(options.files.size());
  for (const std::string& path : options.files)
    tops.push_back(&files.load(path, working_folder(options, path)));

  dag.settings = read_settings(options, tops, folder, dag.warnings);
  Builder builder{dag, files.size().nodes};
  for (std::size_t number = 0; number < tops.size(); ++number) {
    Scope scope{tops.size() > 1 && dag.settings.renames_nodes ? fmt::format("{}.", number) : ""};
    builder.add(*tops[number], scope);
  }
  builder.finish();
  if (dag.nodes.empty()) dag.warnings.push_back({macro::Severity::warning, {}, "the DAG has no nodes"});
  for (auto& [node, path] : dag.save_points) path = save_point_path(options, path);
  return dag;
}

}  // namespace roost::dag
