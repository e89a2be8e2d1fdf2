#include "dag/files.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "dag/limits.h"
#include "macro/input.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::dag {
namespace {

struct Form {
  Keyword keyword;
  std::string_view syntax;
  std::string_view name = syntax.substr(0, syntax.find(' '));
};

/// In the order of Keyword, with the second name of one at the end.
constexpr auto forms = std::to_array<Form>({
    {Keyword::job, "JOB name submit-file [DIR folder] [NOOP] [DONE]"},
    {Keyword::final, "FINAL name submit-file [DIR folder] [NOOP]"},
    {Keyword::service, "SERVICE name submit-file [DIR folder] [NOOP]"},
    {Keyword::provisioner, "PROVISIONER name submit-file [DIR folder] [NOOP]"},
    {Keyword::subdag, "SUBDAG EXTERNAL name dag-file [DIR folder] [NOOP] [DONE]"},
    {Keyword::vars, R"(VARS node [PREPEND|APPEND] name="value"...)"},
    {Keyword::script,
     "SCRIPT [DEFER status seconds] [DEBUG file STDOUT|STDERR|ALL] PRE|POST|HOLD node program [argument...]"},
    {Keyword::pre_skip, "PRE_SKIP node status"},
    {Keyword::retry, "RETRY node count [UNLESS-EXIT status]"},
    {Keyword::abort_dag_on, "ABORT-DAG-ON node status [RETURN status]"},
    {Keyword::priority, "PRIORITY node number"},
    {Keyword::category, "CATEGORY node category"},
    {Keyword::done, "DONE node"},
    {Keyword::save_point_file, "SAVE_POINT_FILE node [file]"},
    {Keyword::parent, "PARENT node... CHILD node..."},
    {Keyword::pin_in, "PIN_IN node number"},
    {Keyword::pin_out, "PIN_OUT node number"},
    {Keyword::connect, "CONNECT splice splice"},
    {Keyword::include, "INCLUDE file"},
    {Keyword::splice, "SPLICE name dag-file [DIR folder]"},
    {Keyword::submit_description, "SUBMIT-DESCRIPTION name {"},
    {Keyword::maxjobs, "MAXJOBS category count"},
    {Keyword::config, "CONFIG file"},
    {Keyword::set_job_attr, "SET_JOB_ATTR name = expression"},
    {Keyword::env, "ENV GET name...` or `ENV SET name=value;name=value"},
    {Keyword::dot, "DOT file [UPDATE|DONT-UPDATE] [OVERWRITE|DONT-OVERWRITE] [INCLUDE header-file]"},
    {Keyword::node_status_file, "NODE_STATUS_FILE file [seconds] [ALWAYS-UPDATE]"},
    {Keyword::jobstate_log, "JOBSTATE_LOG file"},
    {Keyword::reject, "REJECT"},
    {Keyword::job, "NODE"},
});

Keyword keyword_of(const Line& line) {
  const Words words{line, {}};
  const std::string_view typed = words.keyword();
  for (const Form& form : forms) {
    if (typed.size() == form.name.size() && is_keyword(typed, form.name)) return form.keyword;
  }
  std::vector<std::string_view> names;
  names.reserve(std::size(forms));
  for (const Form& form : forms) names.push_back(form.name);
  std::string fix;
  if (typed.find('=') != std::string_view::npos || words.peek().starts_with('=')) {
    fix = "this is a line of a submit file: name that file in a JOB line, or put its lines in `JOB name { }`";
  } else if (is_keyword(typed, "CHILD")) {
    fix = "PARENT and CHILD share a line; end the one before with `\\` to continue it";
  } else if (const auto meant = text::nearest(typed, names)) {
    fix = fmt::format("did you mean `{}`?", *meant);
  }
  words.fail(typed, fmt::format("{} is no keyword of a DAG file", macro::backquoted(typed)), fix);
}

/// Moves the lines between `{` and `}`, or between `@=tag` and `@tag`, into the statement.
void take_inline_description(Statement& statement, macro::Lines& rest, Store& store) {
  Words words = statement.words();
  words.next();
  const std::string_view opening = words.next();
  if (opening != "{" && !(opening.starts_with("@=") && opening.size() > 2)) {
    if (opening.starts_with('{'))
      words.fail(opening, "an inline description begins on the line after its `{`");
    return;
  }
  const std::string closing = opening == "{" ? "}" : fmt::format("@{}", opening.substr(2));

  Description description{Description::Kind::inline_text};
  while (const std::optional<macro::RawLine> raw = rest.next_raw()) {
    if (!description.position) description.position = raw->position;
    const std::string_view content = text::trim(raw->text);
    const std::string_view first = content.substr(0, content.find_first_of(text::blanks));
    if (first != closing) {
      description.text.append(raw->text).push_back('\n');
      continue;
    }
    const auto end = static_cast<std::size_t>(first.data() - raw->text.data()) + first.size();
    macro::SourceText joined = statement.line.origin->slice(statement.line.text);
    joined.append(raw->text.substr(end), raw->position + end);
    statement.line = Line{store.origins.emplace_back(Origin{nullptr, std::move(joined)})};
    statement.inline_description = &store.descriptions.emplace_back(std::move(description));
    return;
  }
  words.fail(opening, "this description is never closed",
             fmt::format("end it with a line that has only `{}`", closing));
}

}  // namespace

Words Statement::words() const { return {line, forms[static_cast<std::size_t>(keyword)].syntax}; }

const File& Files::load(const std::string& path, const std::string& folder, const macro::Position& named_at) {
  if (const auto known = files_.find({path, folder}); known != files_.end()) {
    grow(known->second.size, named_at);
    return known->second;
  }
  const std::string opened = macro::resolve_path(root_, path);
  enter(opened, named_at);
  const Size before = size_;
  File file{path, folder};
  const Origin& origin = store_.origins.emplace_back(Origin{macro::load_file(opened, named_at)});
  // Comments and inline descriptions count too, since all of the text stays in memory.
  grow({.bytes = origin.file->text().size()}, named_at);
  macro::Lines lines{origin.file};
  while (const std::optional<Line> line = next_line(lines, origin))
    file.statements.push_back(read_statement(*line, lines, folder));
  file.size = {size_.nodes - before.nodes, size_.statements - before.statements, size_.bytes - before.bytes};
  open_.pop_back();
  return files_.try_emplace({path, folder}, std::move(file)).first->second;
}

void Files::enter(const std::string& path, const macro::Position& named_at) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0) {
    const auto again = std::ranges::find(open_, std::pair{status.st_dev, status.st_ino}, &Open::identity);
    std::string loop;
    for (auto file = again; file != open_.end(); ++file) loop += file->path + " -> ";
    if (!loop.empty())
      throw macro::Error{named_at, fmt::format("this file would be a part of itself: {}{}", loop, path)};
  }
  if (open_.size() > max_file_depth)
    throw macro::Error{named_at, fmt::format("files are nested deeper than the limit of {}", max_file_depth)};
  if (files_.size() + open_.size() >= max_files)
    throw macro::Error{named_at, fmt::format("the DAG has more than the limit of {} files", max_files)};
  open_.push_back({{status.st_dev, status.st_ino}, path});
}

/// As Lines::next(), but only a line that is continued is copied.
std::optional<Line> Files::next_line(macro::Lines& lines, const Origin& file) {
  for (macro::Lines before = lines; const std::optional<macro::RawLine> raw = lines.next_raw();
       before = lines) {
    const std::string_view content = text::trim(raw->text);
    if (content.empty() || content.starts_with('#')) continue;
    if (!content.ends_with('\\')) return Line{content, file};
    lines = before;
    if (std::optional<macro::SourceText> joined = lines.next())
      return Line{store_.origins.emplace_back(Origin{nullptr, std::move(*joined)})};
  }
  return std::nullopt;
}

Statement Files::read_statement(const Line& line, macro::Lines& rest, const std::string& folder) {
  Statement statement{keyword_of(line), line};
  const Keyword keyword = statement.keyword;
  grow({declares_node(keyword) ? 1U : 0U, 1}, line.origin->position_of(line.text));
  if (keyword == Keyword::include || keyword == Keyword::splice) {
    statement.file = &load_named(statement, folder);
  } else if ((declares_node(keyword) && keyword != Keyword::subdag) ||
             keyword == Keyword::submit_description) {
    take_inline_description(statement, rest, store_);
  }
  return statement;
}

const File& Files::load_named(const Statement& statement, const std::string& folder) {
  Words words = statement.words();
  const bool is_splice = statement.keyword == Keyword::splice;
  if (is_splice) words.word("the splice's name");
  const std::string_view path = words.path("the file");
  const std::string inner =
      is_splice && words.take("DIR") ? macro::resolve_path(folder, words.path("the folder")) : folder;
  words.finish();
  return load(macro::resolve_path(inner, path), inner, words.position_of(path));
}

void Files::grow(const Size& more, const macro::Position& cause) {
  const auto add = [&](std::size_t& count, std::size_t added, std::size_t most, std::string_view what) {
    count += added;
    if (count <= most) return;
    throw macro::Error{cause, fmt::format("with this the DAG has more than the limit of {} {}", most, what),
                       "a SUBDAG EXTERNAL has limits of its own"};
  };
  add(size_.nodes, more.nodes, max_nodes, "nodes");
  add(size_.statements, more.statements, max_statements, "statements");
  add(size_.bytes, more.bytes, max_text_bytes, "bytes");
}

}  // namespace roost::dag
