#include "macro/reader.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "macro/conditional.h"
#include "macro/expand.h"
#include "macro/include.h"
#include "macro/limits.h"
#include "macro/reference.h"
#include "macro/self_reference.h"
#include "macro/statement.h"
#include "macro/templates.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::macro {
namespace {

constexpr std::string_view template_source_prefix = "<use ";

std::string did_you_mean(std::string_view word, const std::vector<std::string_view>& candidates) {
  const std::optional<std::string_view> nearest = text::nearest(word, candidates);
  return nearest ? fmt::format("did you mean `{}`?", *nearest) : "";
}

/// The lines up to `@tag`.
SourceText read_block(const SourceText& opening_line, std::string_view tag, Lines& lines) {
  const std::string end = fmt::format("@{}", tag);
  SourceText block{"", opening_line.position_at(opening_line.text().size())};
  while (const std::optional<SourceText> line = lines.next()) {
    if (without_comment(line->text()) == end) return block;
    if (!block.text().empty()) block.append("\n", block.position_at(block.text().size()));
    block.append(*line);
  }
  throw Error{opening_line.position_at(opening_line.offset_of(tag)), "this block never ends",
              fmt::format("end it with a line {}", backquoted(end)), tag.size()};
}

class Reader {
 public:
  Reader(const ReadOptions& options, Table& table, Scope& scope, std::vector<Diagnostic>& warnings)
      : options_{options},
        table_{table},
        scope_{scope},
        warnings_{warnings},
        self_references_{table, scope, options.prefixes} {}

  void read(const SourcePtr& source) {
    sources_.push_back(source);
    bytes_read_ += source->text().size();
    Lines lines{source};
    Conditionals conditionals{scope_, table_, warnings_};
    while (const std::optional<SourceText> line = lines.next()) {
      if (sources_.size() > 1) count_included(*line);
      if (conditionals.follow(*line)) continue;
      if (conditionals.active()) {
        carry_out(*line, lines);
      } else if (const auto skipped = parse_assignment(line->text(), options_.dialect);
                 skipped && skipped->is_block) {
        read_block(*line, skipped->rest, lines);
      }
    }
    if (const Position unclosed = conditionals.unclosed()) {
      Diagnostic diagnostic{Severity::error, unclosed, "this `if` has no `endif`", {}, 2};
      // HTCondor submits such a file, since it has acted on `queue` by the time that it would notice.
      if (options_.dialect != Dialect::submit || !has_queued_) throw Error{diagnostic};
      diagnostic.severity = Severity::warning;
      warnings_.push_back(diagnostic);
    }
    sources_.pop_back();
  }

 private:
  void count_included(const SourceText& line) {
    if (++statements_included_ <= max_included_statements) return;
    throw Error{
        line.position_at(0),
        fmt::format("the included files hold more statements than the limit of {}", max_included_statements)};
  }

  void carry_out(const SourceText& line, Lines& lines) {
    const std::string_view whole = line.text();
    const std::string_view directive = whole.substr(whole.starts_with('@') ? 1 : 0);
    const bool is_submit = options_.dialect == Dialect::submit;
    if (const auto arguments = is_submit ? after_keyword(whole, "queue") : std::nullopt) {
      queue(line, *arguments, lines);
    } else if (const auto included = parse_directive(directive, "include")) {
      include(line, *included);
    } else if (const auto used = parse_directive(directive, "use")) {
      use(line, *used);
    } else if (const auto error = parse_directive(whole, "error")) {
      throw Error{message_of(Severity::error, line, *error)};
    } else if (const auto warning = parse_directive(whole, "warning")) {
      warnings_.push_back(message_of(Severity::warning, line, *warning));
    } else if (const auto assignment = parse_assignment(whole, options_.dialect)) {
      define(line, *assignment, lines);
    } else if (is_submit || !whole.starts_with('[') || whole.find('=') != std::string_view::npos) {
      refuse_line(line, options_);  // What is left is an INI file's `[section]`, which means nothing.
    }
  }

  void queue(const SourceText& line, std::string_view arguments, Lines& lines) {
    if (arguments.starts_with('=')) {
      throw Error{line.position_at(line.offset_of(arguments)), "`queue` takes no `=`",
                  "write " + backquoted(fmt::format("queue {}", text::trim(arguments.substr(1))))};
    }
    if (sources_.size() > 1 || !options_.on_queue) {
      throw Error{line.position_at(0), "`queue` can stand only in the submit file itself"};
    }
    has_queued_ = true;
    options_.on_queue({line.position_at(0), line.slice(arguments)}, lines);
  }

  std::string name_of(const SourceText& line, std::string_view typed) {
    const bool is_attribute = typed.starts_with('+');
    if (is_attribute) typed.remove_prefix(1);
    const std::string name = is_name(typed) ? std::string{typed} : expand(line.slice(typed), scope_, table_);
    if (!is_name(name)) {
      throw Error{line.position_at(0), backquoted(name) + " is not a name", {}, typed.size()};
    }
    return is_attribute ? "MY." + name : name;
  }

  void define(const SourceText& line, const Assignment& assignment, Lines& lines) {
    Definition definition{
        .name = name_of(line, assignment.name),
        .value = assignment.is_block ? read_block(line, assignment.rest, lines) : line.slice(assignment.rest),
        .position = line.position_at(0),
    };
    warn_of_false_blanks(definition.value);
    self_references_.resolve(definition);
    const Definition& defined = table_.define(std::move(definition));
    if (table_.size() > max_macros) {
      throw Error{defined.position, fmt::format("there are more macros than the limit of {}", max_macros)};
    }
    if (options_.on_definition) options_.on_definition(defined);
  }

  /// At either end of a value, a no-break space looks like a blank that will be dropped.
  void warn_of_false_blanks(const SourceText& value) {
    constexpr std::string_view space = "\u00a0";
    const std::string& text = value.text();
    if (!text.starts_with(space) && !text.ends_with(space)) return;
    warnings_.push_back({Severity::warning,
                         value.position_at(text.starts_with(space) ? 0 : text.size() - space.size()),
                         "this no-break space is part of the value", "type a plain space in its place"});
  }

  Diagnostic message_of(Severity severity, const SourceText& line, const Directive& directive) {
    const std::string message = expand(line.slice(directive.argument), scope_, table_);
    return {severity, line.position_at(0), message.empty() ? "the file gives no reason" : message};
  }

  void include(const SourceText& line, const Directive& directive) {
    const Position place = line.position_at(line.offset_of(directive.argument));
    const SourcePtr source = load_included(line, directive, options_.folder, scope_, table_);
    if (!source) return;
    if (sources_.size() > max_include_depth) {
      const auto same = [&](const SourcePtr& outer) { return outer->name() == source->name(); };
      throw Error{place,
                  std::ranges::any_of(sources_, same)
                      ? fmt::format("{} includes itself", source->name())
                      : fmt::format("includes are nested deeper than the limit of {}", max_include_depth)};
    }
    if (++files_included_ > max_included_files) {
      throw Error{place, fmt::format("more files are included than the limit of {}", max_included_files)};
    }
    if (bytes_read_ + source->text().size() > max_file_bytes) {
      throw Error{place, fmt::format("with {}, the files are larger together than the limit of {} MiB",
                                     source->name(), max_file_bytes >> 20)};
    }
    read(source);
  }

  void use(const SourceText& line, const Directive& directive) {
    if (options_.dialect == Dialect::submit) {
      throw Error{line.position_at(0), "there are no templates for submit files",
                  "put the shared lines in a file, and write `include : FILE`", 3};
    }
    const std::string category = expand(line.slice(directive.options), scope_, table_);
    if (template_names(category).empty()) {
      throw Error{line.position_at(line.offset_of(directive.options)),
                  backquoted(category) + " is not a category of templates",
                  "the categories are " + text::join(template_categories(), ", "), directive.options.size()};
    }
    const SourceText typed = line.slice(without_comment(directive.argument));
    const std::string list = expand(typed, scope_, table_);
    for (std::size_t at = 0; (at = list.find_first_not_of(", \t", at)) != std::string::npos;) {
      const Position place = list == typed.text() ? typed.position_at(at) : typed.position_at(0);
      const std::size_t name_end = std::min(list.find_first_of(", \t(", at), list.size());
      const std::size_t open = std::min(list.find_first_not_of(" \t", name_end), list.size());
      const std::size_t close = list[open] == '(' ? closing(list, open) : open;
      if (close == std::string::npos) throw Error{place, "the `(` of this template is never closed"};
      use_template(category, list.substr(at, name_end - at),
                   close > open ? list.substr(open + 1, close - open - 1) : "", place);
      at = close > open ? close + 1 : close;
    }
  }

  void use_template(std::string_view category, std::string_view name, std::string_view arguments,
                    const Position& place) {
    const std::optional<Template> found = find_template(category, name);
    if (!found) {
      throw Error{place, fmt::format("{} has no template {}", category, backquoted(name)),
                  did_you_mean(name, template_names(category)), name.size()};
    }
    const std::string full_name = fmt::format("{}:{}", found->category, found->name);
    if (!found->text) {
      warnings_.push_back({Severity::warning,
                           place,
                           fmt::format("HTCondor's template {} has no effect in roost", full_name),
                           {},
                           name.size()});
      return;
    }
    const std::size_t earlier_warnings = warnings_.size();
    read(std::make_shared<const Source>(fmt::format("{}{}>", template_source_prefix, full_name),
                                        with_arguments(*found->text, arguments)));
    for (Diagnostic& warning : std::span{warnings_}.subspan(earlier_warnings)) warning.position = place;
  }

  const ReadOptions& options_;
  Table& table_;
  Scope& scope_;
  std::vector<Diagnostic>& warnings_;
  SelfReferences self_references_;
  /// The file that is being read, last, after those that include it.
  std::vector<SourcePtr> sources_;
  std::size_t bytes_read_ = 0, files_included_ = 0, statements_included_ = 0;
  bool has_queued_ = false;
};

}  // namespace

void read(const SourcePtr& source, const ReadOptions& options, Table& table, Scope& scope,
          std::vector<Diagnostic>& warnings) {
  Reader{options, table, scope, warnings}.read(source);
}

bool read_verbatim(const SourcePtr& source, Table& table, Scope& scope) {
  const SourceText whole{source->text(), {source, 0}};
  const std::optional<Assignment> assignment = parse_assignment(whole.text(), Dialect::submit);
  if (!assignment || assignment->is_block || !is_name(assignment->name)) return false;
  Definition definition{std::string{assignment->name}, whole.slice(assignment->rest), whole.position_at(0)};
  SelfReferences{table, scope, {}}.resolve(definition);
  table.define(std::move(definition));
  return true;
}

bool is_generated(const Definition& definition) {
  return !definition.position || definition.position.source->name().starts_with(template_source_prefix);
}

}  // namespace roost::macro
