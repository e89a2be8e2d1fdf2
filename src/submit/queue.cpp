#include "submit/queue.h"

#include <glob.h>

#include <algorithm>
#include <memory>
#include <unordered_set>

#include <fmt/core.h>

#include "macro/expand.h"
#include "macro/input.h"
#include "macro/reference.h"
#include "os/exists.h"
#include "submit/doubtful_rows.h"
#include "submit/item_table.h"
#include "submit/limits.h"
#include "submit/queue_syntax.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

using Form = QueueParts::Form;
using Items = std::vector<std::string_view>;
using macro::Severity;

constexpr std::size_t npos = std::string_view::npos;

/// Folders end in a slash.
std::vector<std::string> paths_matching(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner{&found, ::globfree};
  if (::glob(pattern.c_str(), GLOB_MARK, nullptr, &found) != 0) return {};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

/// For a lone item that a shell would make many of.
std::string_view shorthand_fix(std::string_view item) {
  if (item.find('*') != npos) return "for the files that fit it, write `matching` in place of `in`";
  const bool is_range = item.find("..") != npos && item.find_first_not_of("0123456789.{}") == npos;
  return is_range && item != ".." ? "for a range, write `from seq 1 10 |`" : "";
}

class Gatherer {
 public:
  Gatherer(const macro::QueueStatement& statement, macro::Lines& rest, macro::Scope& scope,
           const macro::Table& table, std::vector<macro::Diagnostic>& warnings)
      : statement_{statement},
        rest_{rest},
        scope_{scope},
        warnings_{warnings},
        text_{macro::expand(statement.arguments, scope, table)} {}

  Queued gather() {
    try {
      parts_ = parse_queue(text_);
      const std::uint64_t steps = evaluate_count(parts_.count);
      warn_of_empty_count();
      batch_.set_steps(static_cast<std::uint32_t>(steps));
      const std::uint64_t rows = parts_.form == Form::count ? 1 : fill_table();
      return {std::move(batch_), rows * steps};
    } catch (const QueueError& error) {
      if (parts_.form == Form::count) macro::refuse_lookalikes(statement_.arguments);
      throw macro::Error{place_of(error.part), error.what(), error.fix, error.part.size()};
    }
  }

 private:
  void warn_of_empty_count() {
    const std::string_view typed = macro::without_comment(statement_.arguments.text());
    if (parts_.form != Form::count || !parts_.count.empty() || typed.empty()) return;
    warnings_.push_back({Severity::warning, statement_.arguments.position_at(0),
                         macro::backquoted(typed) + " is empty, so this queues one job", "define the macro",
                         typed.size()});
  }

  /// Returns how many rows it has.
  std::size_t fill_table() {
    for (const std::string_view variable : parts_.variables) batch_.add_variables(std::string{variable});
    const Items items = parts_.form == Form::from ? rows() : parts_.form == Form::in ? words() : matches();
    if (batch_.variables().empty()) batch_.add_variables("Item");

    const auto [first, end] = parts_.slice.within(items.size());
    const auto stride = static_cast<std::size_t>(parts_.slice.step);
    const std::size_t count = first < end ? (end - first + stride - 1) / stride : 0;
    if (count * batch_.steps() > max_jobs) return count;  // The caller refuses so many.
    Items chosen;
    for (std::size_t i = first; i < end; i += stride) chosen.push_back(items[i]);
    batch_.set_first_row(static_cast<std::uint32_t>(first));
    batch_.set_row_stride(static_cast<std::uint32_t>(stride));

    const auto columns = static_cast<std::size_t>(batch_.variables_size());
    if (chosen.size() * columns > max_submission_bytes) {
      throw QueueError{parts_.items, fmt::format("the items are larger than the limit of {} MiB",
                                                 max_submission_bytes >> 20)};
    }
    if (parts_.form == Form::from) {
      split_rows(chosen);
    } else {
      for (const std::string_view item : chosen) batch_.mutable_fields()->append(item).append(columns, '\0');
    }
    return chosen.size();
  }

  void split_rows(const Items& rows) {
    const Items variables{batch_.variables().begin(), batch_.variables().end()};
    const RowSplitter splitter{rows, variables.size(), is_sheet_};
    std::optional<Doubt> of_cutting;
    for (const std::string_view row : rows) {
      if (splitter.is_cut_short(row)) {
        throw macro::Error{place_of_item(row), "a quoted cell of this row goes on past the end of the line",
                           "take the line break out of the cell, or close its quotes", row.size()};
      }
      splitter.append_fields(*batch_.mutable_fields(), row);
      if (!of_cutting) of_cutting = doubt_of_cutting(row, splitter);
    }
    warn(of_cutting);
    if (!source_ || rows.empty()) return;

    const QueuedRows queued{rows, variables, splitter, is_sheet_};
    if (!has_doubts_) warn(doubt_of_margins(queued));
    warn(doubt_of_total(queued));
  }

  /// The text between the brackets, which may be many lines. Without brackets, the rest of the statement.
  std::string_view listed() {
    const std::string_view items = parts_.items;
    if (!items.starts_with('(')) return parts_.form == Form::matching ? macro::without_comment(items) : items;
    const std::string_view code = macro::without_comment(items);
    const std::string_view line = code.ends_with(')') || code == "(" ? code : items;
    if (line.ends_with(')')) return line.substr(1, line.size() - 2);

    lines_ = line.substr(1);
    for (std::size_t count = 0; const std::optional<macro::SourceText> next = rest_.next(); ++count) {
      if (next->text().starts_with(')')) {
        warn_of_text_after_list(*next);
        return lines_;
      }
      if (count > max_items) refuse_size();
      lines_.append("\n").append(next->text());
    }
    throw QueueError{items.substr(0, 1), "this list never ends", "end it with `)` on a line of its own"};
  }

  void warn_of_text_after_list(const macro::SourceText& line) {
    const std::string_view after = text::trim(std::string_view{line.text()}.substr(1));
    if (after.empty() || after.starts_with('#')) return;
    warnings_.push_back({Severity::warning, line.position_at(line.offset_of(after)),
                         "what follows the end of a list means nothing", "move it to a line of its own",
                         after.size()});
  }

  Items pieces(std::string_view text, std::string_view separators) const {
    Items found;
    for (std::size_t at = 0; (at = text.find_first_not_of(separators, at)) != npos;) {
      const std::size_t end =
          separators.size() == 1 ? text.find(separators.front(), at) : text.find_first_of(separators, at);
      if (found.size() == max_items) refuse_size();
      found.push_back(text.substr(at, end - at));
      at = end;
    }
    return found;
  }

  [[noreturn]] void refuse_size() const {
    throw QueueError{parts_.items, fmt::format("the list is longer than the limit of {} items", max_items)};
  }

  Items words() {
    const Items items = pieces(listed(), ", \t\n");
    if (std::ranges::count(items, "#") > 0) {
      warnings_.push_back({Severity::warning, place_of(parts_.items),
                           "`#` starts no comment in this list: it and the words after it are items",
                           "move the comment to a line of its own", parts_.items.size()});
    } else if (const std::string_view fix = items.size() == 1 ? shorthand_fix(items.front()) : "";
               !fix.empty()) {
      warnings_.push_back({Severity::warning, place_of(parts_.items),
                           macro::backquoted(items.front()) + " is one item, taken as it is",
                           std::string{fix}, parts_.items.size()});
    }
    return items;
  }

  Items matches() {
    batch_.set_literal_fields(true);
    std::unordered_set<std::string> seen;
    std::string paths;
    for (const std::string_view pattern : pieces(listed(), ", \t\n")) {
      bool has_match = false;
      for (const std::string& path : paths_matching(std::string{pattern})) {
        using enum QueueParts::Matches;
        if (parts_.matches == (path.ends_with('/') ? files : folders)) continue;
        has_match = true;
        if (seen.insert(path).second) paths.append(path).push_back('\0');
      }
      if (has_match) continue;
      warnings_.push_back({Severity::warning,
                           place_of(lines_.empty() ? pattern : parts_.items),
                           "nothing matches " + macro::backquoted(pattern),
                           {},
                           pattern.size()});
    }
    lines_ = std::move(paths);
    return pieces(lines_, {"\0", 1});
  }

  Items rows() {
    is_sheet_ = parts_.is_table;
    if (!parts_.items.starts_with('(')) source_ = load_list();
    Items rows = pieces(source_ ? source_->text() : listed(), "\n");
    std::erase_if(rows, is_empty_row);
    const bool names_separator =
        is_sheet_ && !rows.empty() && rows.front().size() == 5 && rows.front().starts_with("sep=");
    if (names_separator) rows.erase(rows.begin());  // Excel's hint, and no row.
    if (rows.empty()) return rows;
    if (parts_.is_table) {
      if (parts_.variables.empty()) take_variables_from(rows.front());
      rows.erase(rows.begin());
    } else if (source_) {
      const Items variables{batch_.variables().begin(), batch_.variables().end()};
      warn(doubt_of_header(rows.front(), variables, parts_.slice.start.value_or(0) != 0));
    }
    return rows;
  }

  void take_variables_from(std::string_view header) {
    for (std::string& name : header_cells(header)) {
      if (!macro::is_name(name) || static_cast<std::size_t>(batch_.variables_size()) == max_queue_variables) {
        throw macro::Error{place_of_item(header),
                           macro::backquoted(name) + " cannot be the name of a variable",
                           "rename the column, or write `queue a, b from [1:] FILE`", header.size()};
      }
      batch_.add_variables(std::move(name));
    }
  }

  macro::SourcePtr load_list() {
    const macro::Position place = place_of(parts_.items);
    std::string name{parts_.items};
    if (!os::exists(name) && !name.ends_with('|')) name = macro::without_comment(parts_.items);
    if (name == "-") return macro::load_standard_input(place);
    if (name.ends_with('|'))
      return macro::load_command_output(text::trim({name.data(), name.size() - 1}), place);
    is_sheet_ = is_sheet_ || names_a_sheet(name);
    return macro::load_file(name, place);
  }

  /// `part` is a view into the expanded statement.
  macro::Position place_of(std::string_view part) const {
    const auto offset = static_cast<std::size_t>(part.data() - text_.data());
    return macro::locate_in_expansion(statement_.arguments, offset, scope_, macro::Table{});
  }

  macro::Position place_of_item(std::string_view row) const {
    if (!source_) return place_of(parts_.items);
    return {source_, static_cast<std::size_t>(row.data() - source_->text().data())};
  }

  void warn(const std::optional<Doubt>& doubt) {
    if (!doubt) return;
    has_doubts_ = true;
    std::string message{doubt->message};
    if (!source_) message += ": " + macro::backquoted(doubt->row);
    warnings_.push_back({Severity::warning, place_of_item(doubt->row), std::move(message),
                         std::string{doubt->fix}, source_ ? doubt->row.size() : 1});
  }

  const macro::QueueStatement& statement_;
  macro::Lines& rest_;
  macro::Scope& scope_;
  std::vector<macro::Diagnostic>& warnings_;
  std::string text_;
  QueueParts parts_;
  protocol::Batch batch_;
  /// Items are views into one of these two, or into the statement.
  std::string lines_;
  macro::SourcePtr source_;
  bool is_sheet_ = false, has_doubts_ = false;
};

}  // namespace

Queued gather_items(const macro::QueueStatement& statement, macro::Lines& rest, macro::Scope& scope,
                    const macro::Table& table, std::vector<macro::Diagnostic>& warnings) {
  return Gatherer{statement, rest, scope, table, warnings}.gather();
}

}  // namespace roost::submit
