#include "submit/reading.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "macro/expand.h"
#include "macro/input.h"
#include "macro/reader.h"
#include "submit/commands.h"
#include "submit/limits.h"
#include "submit/new_submission.h"
#include "submit/queue.h"
#include "submit/surroundings.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

constexpr std::size_t queue_word_length = 5;

macro::SourcePtr argument_source(std::string text) {
  return macro::load_text("<command line>", std::move(text));
}

/// A `\` too many makes the queue statement below it the end of a value.
std::optional<macro::Diagnostic> find_swallowed_queue(const macro::Definition& definition) {
  if (definition.value.text().empty()) return std::nullopt;
  const macro::Position last = definition.value.position_at(definition.value.text().size() - 1);
  if (!last || last.source != definition.position.source || last.offset < definition.position.offset)
    return std::nullopt;
  const std::string_view typed =
      last.source->text().substr(0, last.offset + 1).substr(definition.position.offset);
  const std::size_t line_break = typed.rfind('\n');
  if (line_break == std::string_view::npos) return std::nullopt;
  const std::string_view above = text::trim(typed.substr(0, line_break));
  const std::string_view line = text::trim(typed.substr(line_break));
  if (!above.ends_with('\\') ||
      !text::equal_ignoring_case(line.substr(0, line.find_first_of(text::blanks)), "queue"))
    return std::nullopt;
  return macro::Diagnostic{
      macro::Severity::warning, definition.position + (above.size() - 1),
      "this `\\` makes the queue statement below it a part of " + macro::backquoted(definition.name),
      "remove the `\\`"};
}

/// The macros as conditions and queue statements see them, before there is any job.
class ReadingScope final : public macro::ProcessScope {
 public:
  ReadingScope(const macro::Table& table, Predefined& predefined, NameSet& referred_to)
      : table_{table}, predefined_{predefined}, referred_to_{referred_to} {}

  std::optional<macro::Macro> find(std::string_view name) override {
    referred_to_.emplace(name);
    if (const macro::Definition* definition = table_.find(name)) {
      const std::string_view text = definition->value.text();
      return macro::Macro{drops_comments ? macro::without_comment(text) : text};
    }
    for (const std::string_view counter : {"Process", "ProcId", "Step", "Row", "ItemIndex"}) {
      if (text::equal_ignoring_case(name, counter)) return macro::Macro{"0"};
    }
    const std::optional<std::string_view> value = predefined_.find(name);
    return value ? std::optional{macro::Macro{*value, true}} : std::nullopt;
  }

  bool drops_comments = false;

 private:
  const macro::Table& table_;
  Predefined& predefined_;
  NameSet& referred_to_;
};

class Reader {
 public:
  Reader(const Description& description, const ReadingOptions& options)
      : description_{description},
        options_{options},
        blank_{new_submission()},
        predefined_{description, blank_.read_at(), options.configured},
        scope_{table_, predefined_, reading_.referred_to} {}

  Reading read() {
    for (const std::string& line : description_.definitions) read_lines(argument_source(line));
    for (const std::string& line : description_.appended) appended_.push_back(argument_source(line));
    macro::SourcePtr file;
    if (description_.file) {
      file = description_.text           ? macro::load_text(*description_.file, *description_.text)
             : *description_.file == "-" ? macro::load_standard_input()
                                         : macro::load_file(*description_.file);
      read_lines(file, [this](const macro::QueueStatement& statement, macro::Lines& rest) {
        if (description_.queue) {
          throw macro::Error{statement.position,
                             "the file has a queue statement, and the command line gives another",
                             "remove one of them", queue_word_length};
        }
        queue(statement, rest);
      });
    }
    if (description_.queue || ((description_.text || description_.makes_one_job) && queue_statements_ == 0)) {
      read_lines(
          argument_source("queue " + description_.queue.value_or("")),
          [this](const macro::QueueStatement& statement, macro::Lines& rest) { queue(statement, rest); });
    }
    if (queue_statements_ == 0 && swallowed_queue_) {
      swallowed_queue_->severity = macro::Severity::error;
      throw macro::Error{*swallowed_queue_};
    }
    if (swallowed_queue_) reading_.warnings.push_back(*swallowed_queue_);
    if (queue_statements_ == 0) refuse_for_want_of_queue(file);
    record_changes();
    for (const Reading::Set& set : reading_.sets) add_surroundings(set.submission);
    return std::move(reading_);
  }

 private:
  void read_lines(const macro::SourcePtr& source, decltype(macro::ReadOptions::on_queue) on_queue = {}) {
    note_references(source);
    const macro::ReadOptions options{
        .dialect = macro::Dialect::submit,
        .known_names = command_names(),
        .on_queue = std::move(on_queue),
        .on_definition =
            [this](const macro::Definition& definition) {
              if (is_changed_.insert(&definition).second) changed_.push_back(&definition);
              note_references(definition.position.source);
              if (!swallowed_queue_) swallowed_queue_ = find_swallowed_queue(definition);
            },
    };
    macro::read(source, options, table_, scope_, reading_.warnings);
  }

  void note_references(const macro::SourcePtr& source) {
    if (source && scanned_.insert(source).second) note_references(source->text(), source);
  }

  /// Without a source, the text is the fields of a batch.
  void note_references(std::string_view lines, const macro::SourcePtr& source) {
    const char separator = source ? '\n' : '\0';
    for (std::size_t dollar = 0; (dollar = lines.find('$', dollar)) != std::string_view::npos;) {
      const std::size_t start = lines.rfind(separator, dollar) + 1;
      dollar = lines.find(separator, dollar);
      const std::string_view line = lines.substr(start, dollar - start);
      if (source && text::trim(line).starts_with('#')) continue;
      const macro::References found = macro::scan_references(line);
      for (const std::string_view name : found.macros) {
        if (reading_.referred_to.contains(name)) continue;
        reading_.referred_to.emplace(name);
        const auto offset = static_cast<std::size_t>(name.data() - lines.data());
        if (source && lines.substr(0, offset).ends_with("$(") &&
            lines.substr(offset + name.size()).starts_with(')')) {
          reading_.references.emplace_back(name, macro::Position{source, offset});
        }
      }
      for (const std::string_view name : found.environment) variables_.emplace(name);
      reading_.computes_names = reading_.computes_names || found.computed_names;
    }
  }

  [[noreturn]] static void refuse_for_want_of_queue(const macro::SourcePtr& file) {
    const std::size_t end = file ? file->text().find_last_not_of(text::blanks) + 1 : 0;
    throw macro::Error{{file, end},
                       "there is no queue statement, so there are no jobs",
                       "end the file with a line `queue`, or `queue 10` for ten jobs"};
  }

  void queue(const macro::QueueStatement& statement, macro::Lines& rest) {
    if (++queue_statements_ > max_queue_statements) {
      throw macro::Error{
          statement.position,
          fmt::format("there are more queue statements than the limit of {}", max_queue_statements),
          "list the jobs as the items of one statement", queue_word_length};
    }
    for (const macro::SourcePtr& line : appended_) read_lines(line);
    scope_.drops_comments = true;
    Queued queued = gather_items(statement, rest, scope_, table_, reading_.warnings);
    scope_.drops_comments = false;
    if (description_.makes_one_job) keep_only_first_job(queued, statement);
    if (queued.jobs == 0) return;
    count_jobs(queued.jobs, statement);
    if (!queued.batch.literal_fields()) note_references(queued.batch.fields(), nullptr);

    const auto add = [&](const macro::Definition& definition) {
      protocol::Macro& macro = *queued.batch.add_macros();
      macro.set_name(definition.name);
      macro.set_text(definition.value.text());
    };
    if (starts_a_set(statement)) {
      for (const macro::Definition& definition : table_) add(definition);
    } else {
      for (const macro::Definition* definition : changed_) add(*definition);
    }
    record_changes();
    bytes_ += queued.batch.ByteSizeLong();
    if (bytes_ > max_submission_bytes) {
      throw macro::Error{
          statement.position,
          fmt::format("the macros and items are larger than the limit of {} MiB", max_submission_bytes >> 20),
          "submit the jobs in several parts", queue_word_length};
    }
    reading_.statements.push_back({statement.position, reading_.definitions.size()});
    *reading_.sets.back().submission->add_batches() = std::move(queued.batch);
  }

  void keep_only_first_job(Queued& queued, const macro::QueueStatement& statement) {
    const std::uint64_t kept = jobs_ == 0 && queued.jobs > 0 ? 1 : 0;
    if (std::exchange(queued.jobs, kept) == kept) return;
    if (!std::exchange(has_dropped_jobs_, true)) {
      reading_.warnings.push_back({macro::Severity::warning, statement.position,
                                   "only the first job is queued, since it is interactive", "",
                                   queue_word_length});
    }
    std::size_t end_of_row = 0;
    for (int i = 0; i < queued.batch.variables_size(); ++i)
      end_of_row = queued.batch.fields().find('\0', end_of_row) + 1;
    queued.batch.mutable_fields()->resize(end_of_row);
    queued.batch.set_steps(1);
  }

  void count_jobs(std::uint64_t more, const macro::QueueStatement& statement) {
    jobs_ += more;
    const std::uint64_t limit = std::min<std::uint64_t>(max_jobs, options_.max_jobs.value_or(max_jobs));
    if (jobs_ <= limit) return;
    throw macro::Error{
        statement.position, fmt::format("this makes more jobs than the limit of {} in one submit", limit),
        limit == max_jobs ? "submit them in several parts" : "raise -maxjobs", queue_word_length};
  }

  /// As in HTCondor, naming another program does.
  bool starts_a_set(const macro::QueueStatement& statement) {
    const macro::Definition* executable = table_.find("executable");
    const std::string_view program = executable != nullptr ? std::string_view{executable->value.text()} : "";
    if (!reading_.sets.empty() && program == program_) return false;
    if (reading_.sets.size() == (options_.single_set ? 1 : max_sets)) {
      throw macro::Error{
          statement.position,
          options_.single_set
              ? "another program starts another cluster, which -single-cluster forbids"
              : fmt::format("another program starts another set, past the limit of {}", max_sets),
          "write `executable = $(program)` once, and set `program` for each job", queue_word_length};
    }
    program_ = program;
    reading_.sets.push_back({std::make_shared<protocol::Submission>(blank_), reading_.statements.size()});
    reading_.sets.back().submission->set_seed(scope_.random());
    return true;
  }

  void record_changes() {
    for (const macro::Definition* definition : changed_) {
      reading_.definitions.push_back(*definition);
      is_changed_.erase(definition);
    }
    changed_.clear();
  }

  void add_surroundings(const std::shared_ptr<protocol::Submission>& submission) {
    predefined_.add_to(*submission, reading_.computes_names ? nullptr : &reading_.referred_to);
    add_environment(submission, reading_.computes_names ? nullptr : &variables_,
                    options_.spell_out_environment);
  }

  const Description& description_;
  const ReadingOptions& options_;
  Reading reading_;
  protocol::Submission blank_;
  Predefined predefined_;
  macro::Table table_;
  ReadingScope scope_;
  std::vector<macro::SourcePtr> appended_;
  std::unordered_set<macro::SourcePtr> scanned_;
  std::unordered_set<std::string> variables_;
  /// Since the last queue statement that made jobs.
  std::vector<const macro::Definition*> changed_;
  std::unordered_set<const macro::Definition*> is_changed_;
  std::optional<macro::Diagnostic> swallowed_queue_;
  std::string program_;
  std::uint64_t jobs_ = 0;
  std::size_t bytes_ = 0, queue_statements_ = 0;
  bool has_dropped_jobs_ = false;
};

}  // namespace

Reading read(const Description& description, const ReadingOptions& options) {
  return Reader{description, options}.read();
}

}  // namespace roost::submit
