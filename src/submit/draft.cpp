#include "submit/draft.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "classad/effort.h"
#include "classad/evaluate.h"
#include "macro/diagnostic.h"
#include "macro/expand.h"
#include "macro/lines.h"
#include "protocol/submission.pb.h"
#include "submit/limits.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

/// Nothing if it has a leading zero, which the expression language may read otherwise.
std::optional<std::int64_t> plain_integer(std::string_view text) {
  return text.size() > 1 && text.front() == '0' ? std::nullopt : text::to_number<std::int64_t>(text);
}

void refuse_lookalike(const Given& given) {
  const std::optional<macro::Lookalike> found = macro::find_lookalike(given.text);
  if (!found) return;
  given.fail_at(
      found->offset, found->length, fmt::format("this is {}", found->description),
      found->plain.empty() ? "delete it" : fmt::format("type a plain `{}` in its place", found->plain));
}

void require_steps_left() {
  if (classad::steps_left() > 0) return;
  throw JobError{
      {{}, fmt::format("one job's expressions take more than the limit of {} steps", max_job_steps)}};
}

std::string unquoted_text_fix(const Given& given) {
  const bool is_text = given.text.find_first_of("\"()=<>&|?!{}[]") == std::string::npos &&
                       given.text.find_first_of("+*-") != given.text.size() - 1;
  if (!custom_attribute(given.name) || !is_text) return {};
  return "if it is text, put it in double quotes: " + macro::backquoted('"' + given.text + '"');
}

}  // namespace

void Given::fail(std::string message, std::string fix) const {
  throw JobError{{std::string{name}, std::move(message), std::move(fix)}};
}

void Given::fail_at(std::size_t offset, std::size_t length, std::string message, std::string fix) const {
  throw JobError{{std::string{name}, std::move(message), std::move(fix), Fault::Within::expansion,
                  indent + offset, length}};
}

void Given::fail_to_be(std::string_view expected, std::string fix) const {
  refuse_lookalike(*this);
  fail(fmt::format("{} must be {}, and is {}", name, expected, macro::backquoted(text)), std::move(fix));
}

std::size_t Given::one_of(std::initializer_list<std::string_view> words) const {
  const auto* found =
      std::ranges::find_if(words, [&](auto word) { return text::equal_ignoring_case(word, text); });
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  const std::optional<std::string_view> nearest = text::nearest(text::replace_all(text, "\"", ""), words);
  fail_to_be("one of " + text::join(words, ", "), nearest ? fmt::format("did you mean `{}`?", *nearest) : "");
}

classad::Expr ParseCache::parse(const std::string& text, classad::Syntax syntax) {
  constexpr std::size_t most_entries = 32, longest_text = 4096;
  // The price is the same on a hit, so that no result depends on what is cached.
  classad::count_steps(text.size());
  require_steps_left();
  if (text.size() > longest_text) return classad::parse(text, syntax);
  auto& parsed = syntax == classad::Syntax::old ? old_ : current_;
  if (const auto found = parsed.find(text); found != parsed.end()) return found->second;
  if (parsed.size() == most_entries) parsed.clear();
  return parsed.emplace(text, classad::parse(text, syntax)).first->second;
}

std::string Draft::expand(std::string_view text, std::string_view purpose) {
  scope_.begin(purpose);
  std::string result =
      text.find('$') == std::string_view::npos ? std::string{text} : macro::expand(text, scope_, purpose);
  bytes_ += result.size();
  classad::count_steps(result.size() / classad::bytes_per_step);
  if (bytes_ > max_job_bytes) {
    throw JobError{{std::string{purpose},
                    fmt::format("one job is larger than the limit of {} MiB", max_job_bytes >> 20)}};
  }
  return result;
}

std::optional<Given> Draft::expanded(std::string_view name, const macro::Macro& macro) {
  Given given{name};
  try {
    given.text = macro.literal ? std::string{macro.text} : expand(macro.text, name);
  } catch (const macro::ExpansionError& error) {
    throw JobError{{error.macro.empty() ? std::string{name} : error.macro, error.what(), error.fix,
                    Fault::Within::unexpanded_text, error.offset}};
  }
  given.indent = given.text.find_first_not_of(text::blanks);
  if (given.indent == std::string::npos) return std::nullopt;
  given.text.erase(given.text.find_last_not_of(text::blanks) + 1).erase(0, given.indent);
  return given;
}

std::optional<Given> Draft::text(std::string_view command) {
  for (const Name* name : index_.spellings_of(command)) {
    const std::optional<macro::Macro> macro = scope_.meaning_of(*name);
    if (std::optional<Given> given = macro ? expanded(name->spelling, *macro) : std::nullopt) return given;
  }
  return std::nullopt;
}

std::optional<Given> Draft::value(std::string_view command) {
  for (const Name* name : index_.spellings_of(command)) {
    if (std::optional<Given> given = value(*name)) return given;
  }
  return std::nullopt;
}

std::optional<Given> Draft::value(const Name& name) {
  std::optional<macro::Macro> macro = scope_.meaning_of(name);
  if (!macro) return std::nullopt;
  macro->text = macro::without_comment(macro->text);
  std::optional<Given> given = expanded(name.spelling, *macro);
  if (!given || macro::without_comment(given->text).size() == given->text.size()) return given;

  // The comment is some macro's. Cutting it here would also cut what follows the reference, as in `$(n)GB`.
  scope_.drop_comments(true);
  given = expanded(name.spelling, *macro);
  scope_.drop_comments(false);
  return given;
}

const Name* Draft::custom_name(std::string_view attribute) const {
  if (index_.custom_attributes().empty()) return nullptr;
  const Name* name = index_.find(std::string{"MY."}.append(attribute));
  return name != nullptr && !is_reserved(attribute) ? name : nullptr;
}

std::optional<Given> Draft::custom_value(std::string_view attribute) {
  const Name* name = custom_name(attribute);
  return name != nullptr ? value(*name) : std::nullopt;
}

std::optional<bool> Draft::boolean(std::string_view command) {
  const std::optional<Given> given = value(command);
  return given ? std::optional{boolean(*given)} : std::nullopt;
}

std::optional<std::int64_t> Draft::integer(std::string_view command) {
  const std::optional<Given> given = value(command);
  return given ? std::optional{integer(*given)} : std::nullopt;
}

std::optional<classad::Expr> Draft::expression(std::string_view command) {
  const std::optional<Given> given = value(command);
  return given ? std::optional{expression(*given)} : std::nullopt;
}

bool Draft::boolean(const Given& given) {
  std::optional<bool> truth = macro::parse_boolean(given.text);
  if (!truth) truth = constant_of(given).as_bool();
  if (truth) return *truth;
  const std::string for_files = std::string{given.name} + "_files";
  given.fail_to_be("true or false", find_command(for_files) ? fmt::format("did you mean `{}`?", for_files)
                                                            : "write `true` or `false`");
}

std::int64_t Draft::integer(const Given& given) {
  std::optional<std::int64_t> number = text::to_number<std::int64_t>(given.text);
  if (!number) number = constant_of(given).as_integer();
  if (!number)
    given.fail_to_be("a whole number", "give it in digits; for the value of a macro, write `$(name)`");
  return *number;
}

classad::Expr Draft::expression(const Given& given) {
  if (const auto number = plain_integer(given.text)) return classad::Expr{*number};
  try {
    return cache_.parse(given.text, classad::Syntax::old);
  } catch (const classad::SyntaxError& error) {
    given.fail_at(error.offset, 1, error.what(), error.hint.empty() ? unquoted_text_fix(given) : error.hint);
  }
}

classad::Expr Draft::size(const Given& given, text::SizeUnit unit) {
  if (const auto amount = text::parse_size(given.text, unit)) return classad::Expr{*amount};
  const bool is_amount = text::is_digit(given.text.front()) && text::is_letter(given.text.back()) &&
                         given.text.find_first_of("+-*/(?<>=") == std::string::npos;
  if (is_amount) given.fail_to_be("a size", "write it as `512M` or `1.5G`");
  return expression(given);
}

classad::Value Draft::constant(const classad::Expr& expr) const {
  classad::Value value =
      classad::evaluate(expr, {.now = index_.submission().read_at(), .seed = index_.submission().seed()});
  require_steps_left();
  return value;
}

classad::Value Draft::constant_of(const Given& given) {
  try {
    return constant(cache_.parse(given.text, classad::Syntax::old));
  } catch (const classad::SyntaxError&) {
    return classad::Value::error();  // What the command takes says more than why this is no expression.
  }
}

void Draft::set(std::string_view attribute, classad::Expr expr) {
  const Name* custom = custom_name(attribute);
  if (custom == nullptr || !scope_.meaning_of(*custom)) ad_->set(attribute, std::move(expr));
}

void Draft::set_custom(const Name& name) {
  if (!scope_.meaning_of(name)) return;
  const std::optional<Given> given = value(name);
  ad_->set(*custom_attribute(name.spelling), given ? expression(*given) : classad::Expr{});
}

}  // namespace roost::submit
